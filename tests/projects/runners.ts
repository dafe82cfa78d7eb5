// From `init` to a resolved conflict, under real test runners.
import { assertEquals, assertMatch } from "@std/assert";
import fs from "node:fs";
import { parseConfig } from "../../src/repo/config.ts";
import { exits, Folder } from "../support/sandbox.ts";
import { testWith } from "../support/tools.ts";
import {
  assertDroppedDependencyFails,
  DEPENDENCY,
  initialise,
  packageJson,
  startLane,
  useToolchains,
} from "./support.ts";

const COMMONJS = {
  source: ["add.js", (sum) => `require("left-pad");\nexports.add = (a, b) => ${sum};\n`],
  test: (name) => ({
    [`test/${name}.test.js`]: `const { add } = require("../add.js");\n` +
      `it("${name}", () => require("node:assert").equal(add(2, 3), 5));\n`,
  }),
};

const node = (test, devDependencies) => ({
  ".gitignore": "node_modules/\n",
  "package.json": packageJson({ scripts: { test }, dependencies: DEPENDENCY, devDependencies }),
});

/**
 * Each project has one function, `add`. `source` is its file and its text for a given sum, and `test` makes a
 * test file. `failure` and `twoPassed` match the runner's own output. `lock` writes the lockfile.
 */
const PROJECTS = {
  Jest: {
    ...COMMONJS,
    tools: ["npm"],
    files: node("jest --passWithNoTests", { jest: "29.7.0" }),
    lock: "npm install --package-lock-only",
    failure: /Tests: +\d failed/,
    twoPassed: /Tests: +2 passed/,
  },
  Vitest: {
    tools: ["npm"],
    files: node("vitest", { vitest: "3.2.4", vite: "6.3.5" }),
    source: ["add.mjs", (sum) => `import "left-pad";\nexport const add = (a, b) => ${sum};\n`],
    test: (name) => ({
      [`${name}.test.mjs`]: `import { expect, it } from "vitest";\nimport { add } from "./add.mjs";\n` +
        `it("${name}", () => expect(add(2, 3)).toBe(5));\n`,
    }),
    failure: /Tests +\d failed/,
    twoPassed: /Tests +2 passed/,
  },
  mocha: {
    ...COMMONJS,
    tools: ["npm"],
    files: node("mocha", { mocha: "11.7.5" }),
    failure: /\d failing/,
    twoPassed: /2 passing/,
  },
  pytest: {
    tools: ["pytest"],
    files: { ".gitignore": "__pycache__/\n", "pyproject.toml": "[tool.pytest.ini_options]\n" },
    source: ["src/sums.py", (sum) => `def add(a, b):\n    return ${sum}\n`],
    test: (name) => ({
      [`tests/test_${name}.py`]: `from sums import add\n\ndef test_${name}():\n    assert add(2, 3) == 5\n`,
    }),
    failure: /\d failed/,
    twoPassed: /2 passed/,
  },
  cargo: {
    tools: ["cargo"],
    files: {
      ".gitignore": "/target\n",
      "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
    },
    lock: "cargo generate-lockfile",
    source: ["src/lib.rs", (sum) => `pub fn add(a: i32, b: i32) -> i32 {\n    ${sum}\n}\n`],
    test: (name) => ({ [`tests/${name}.rs`]: `#[test]\nfn ${name}() { assert_eq!(sums::add(2, 3), 5); }\n` }),
    failure: /test result: FAILED/,
    twoPassed: /test first \.\.\. ok[^]*test second \.\.\. ok/,
  },
};

for (const [runner, project] of Object.entries(PROJECTS)) {
  testWith(
    project.tools,
    `${runner} passes a green lane, stops a red one, and runs in a conflict`,
    (sandbox) => {
      useToolchains(sandbox);
      const [file, text] = project.source;
      const adding = (sum) => ({ [file]: text(sum) });
      const repo = sandbox.repo("sums", { ...project.files, ...adding("a + b"), ...project.test("first") });
      if (project.lock) repo.sh(`${project.lock}; git add --all; git commit --quiet --message lock`);
      initialise(repo);
      const { check } = parseConfig(fs.readFileSync(repo.file("holdfast.jsonc")), "the config");

      startLane(repo, "green").commit(project.test("second"));
      repo.lane("red", adding("a - b"));
      const { lanes } = exits(4, repo.json("land", "--all", "--skip-failing")).json;
      assertEquals(lanes.map(({ name, state }) => [name, state]), [["green", "landed"], ["red", "failed"]]);
      assertMatch(fs.readFileSync(/log is (.*)/.exec(lanes[1].reason)[1], "utf8"), project.failure);
      assertEquals(repo.read(file), text("a + b"));

      repo.lane("swap", adding("b + a"));
      repo.commit(adding("a + b + 0"));
      const conflict = new Folder(sandbox, exits(3, repo.json("land", "swap")).json.conflict.worktree);
      conflict.write(adding("b + a + 0")).git("add", file);
      assertMatch(conflict.sh(`(${check}) 2>&1`), project.twoPassed);
      exits(0, conflict.json("resume"));
      assertEquals([repo.read(file), repo.status()], [text("b + a + 0"), ""]);

      if (!repo.has("package.json")) return;
      // The main checkout has the package, and the check must not find it there.
      repo.write({ "node_modules/left-pad/index.js": "" });
      assertDroppedDependencyFails(repo, repo.lane("drop"), project.lock);
    },
  );
}
