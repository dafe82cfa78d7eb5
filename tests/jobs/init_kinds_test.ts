// What `init` proposes for each kind of project. No tool runs here; `deno task test:projects` runs real ones.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { KINDS } from "../../src/project/kinds.ts";
import { parseConfig } from "../../src/repo/config.ts";
import { exits, test } from "../support/sandbox.ts";

const IGNORED = "node_modules/\n.pnp.*\n.yarn/\n.venv/\n__pycache__/\n/target\n";
const manifest = (fields) => ({ "package.json": JSON.stringify({ scripts: { test: "mocha" }, ...fields }) });
const scripts = (table) => manifest({ scripts: table });
const NODE = manifest();
const UV = { "pyproject.toml": '[dependency-groups]\ndev = ["pytest>=8"]\n\n[tool.uv]\n' };
const AFRESH = "rm -rf node_modules &&";
const NPM_INSTALL = `${AFRESH} npm install --no-package-lock`;

let made = 0;

/** The config that `init` proposes for a repository of these files, with `kinds` and `warnings`. */
function proposed(sandbox, files, untracked = {}) {
  const repo = sandbox.repo(`repo${made++}`, { ".gitignore": IGNORED, ...files }).write(untracked);
  const { text, kinds, warnings } = exits(0, repo.json("init", "--dry-run")).json;
  return { ...parseConfig(new TextEncoder().encode(text), "the proposal"), kinds, warnings };
}

/** The kind, the project's files, and the setup and check that it should get. */
const ROWS = [
  ["npm", { ...NODE, "package-lock.json": "{}" }, "npm ci", "npm test"],
  ["npm", { ...NODE, "npm-shrinkwrap.json": "{}", "deno.json": "{}" }, "npm ci", "npm test"],
  ["npm", NODE, NPM_INSTALL, "npm test"],
  ["npm", { ...manifest({ packageManager: "npm@10.0.0" }), "yarn.lock": "" }, NPM_INSTALL, "npm test"],
  ["pnpm", { ...NODE, "pnpm-lock.yaml": "" }, "pnpm install --frozen-lockfile", "pnpm test"],
  ["pnpm", manifest({ packageManager: "pnpm@9.1.0" }), "pnpm install --no-lockfile", "pnpm test"],
  ["yarn", { ...NODE, "yarn.lock": "__metadata:\r\n" }, "yarn install --immutable", "yarn test"],
  ["yarn", manifest({ packageManager: "yarn@4.1.0" }), "yarn install --no-immutable", "yarn test"],
  [
    "yarn classic",
    { ...NODE, "yarn.lock": "# v1\n" },
    `${AFRESH} yarn install --frozen-lockfile`,
    "yarn test",
  ],
  [
    "yarn classic",
    manifest({ packageManager: "yarn@1.22.22" }),
    `${AFRESH} yarn install --no-lockfile`,
    "yarn test",
  ],
  [
    "bun",
    { ...NODE, "bun.lock": "" },
    `${AFRESH} bun install --frozen-lockfile`,
    "bun run test",
  ],
  ["bun", { ...scripts({}), "bunfig.toml": "" }, `${AFRESH} bun install --no-save`, "bun test"],
  ["deno", { "deno.json": "{}", "deno.lock": "{}" }, "deno install --frozen", "deno test -A --frozen"],
  ["deno", { "deno.json": "{}" }, "deno install --no-lock", "deno test -A --no-lock"],
  ["deno", { "deno.jsonc": '// x\n{"tasks": {"test": "x"},}' }, "deno install --no-lock", "deno task test"],
  ["uv", { ...UV, "uv.lock": "" }, "uv sync --locked", "uv run --locked python -B -m pytest"],
  ["uv", UV, "uv sync && git clean -fq uv.lock", "uv run python -B -m pytest"],
  [
    "uv",
    { "pyproject.toml": "[project]\n", "uv.lock": "" },
    "uv sync --locked",
    "uv run --locked --with pytest python -B -m pytest",
  ],
  [
    "uv",
    { "pyproject.toml": '[project.optional-dependencies]\r\ntest = [\r\n"pytest"]\r\n', "uv.lock": "" },
    "uv sync --locked",
    "uv run --locked --all-extras python -B -m pytest",
  ],
  ["pytest", { "pytest.ini": "" }, undefined, "python3 -B -m pytest"],
  ["pytest", { "tox.ini": "[pytest]\n", "src/a.py": "" }, undefined, "PYTHONPATH=src python3 -B -m pytest"],
  ["cargo", { "Cargo.toml": "", "Cargo.lock": "" }, undefined, "cargo test --workspace --locked"],
  ["cargo", { "Cargo.toml": "" }, undefined, "cargo test --workspace"],
  ["go", { "go.mod": "module a\n" }, undefined, "go test ./..."],
  ["make", { Makefile: "\ufeffall test: a.c\r\n\tcc a.c\r\ncheck:\r\n" }, undefined, "make test"],
  ["make", { GNUmakefile: "test := 1\ncheck::\n", Makefile: "test:\n" }, undefined, "make check"],
];

for (const { name } of KINDS) {
  test(`init proposes the commands of ${name}`, (sandbox) => {
    const rows = ROWS.filter(([kind]) => kind === name);
    assert(rows.length > 0);
    for (const [kind, files, setup, check] of rows) {
      const config = proposed(sandbox, files);
      assertEquals([config.kinds, config.setup, config.check], [[kind], setup, check]);
    }
  });
}

test("a test script that cannot pass or never ends is not made the check", (sandbox) => {
  const checkOf = (table) => proposed(sandbox, scripts(table)).check;
  assertEquals(checkOf({ test: "vitest" }), "CI=true npm test");
  assertEquals(checkOf({ test: "react-scripts test" }), "CI=true npm test");
  assertEquals(checkOf({ test: "vitest run" }), "npm test");
  assertEquals(checkOf({ test: "jest --watchAll=false" }), "npm test");
  assertEquals(checkOf({ test: "jest --watch", "test:ci": "jest" }), "npm run test:ci");
  for (
    const [files, reason] of [
      [scripts({ test: 'echo "Error: no test specified" && exit 1' }), 'has no "test" script'],
      [scripts({ test: "jest --watchAll" }), "waits for changes"],
      [{ Makefile: ".PHONY: test\nunittest:\n" }, 'has no target "test" or "check"'],
      [{ "pyproject.toml": "[tool.black]\n" }, "no kind that holdfast knows"],
    ]
  ) {
    const { check, warnings } = proposed(sandbox, files);
    assertEquals(check, undefined);
    assertMatch(warnings.join(), new RegExp(`${reason}.*lanes land untested`));
  }
});

test("a project of several kinds runs the tests of each, and make only if there are no others", (sandbox) => {
  const several = proposed(sandbox, { ...NODE, ...UV, "uv.lock": "", "go.mod": "", Makefile: "test:\n" });
  assertEquals(several.kinds, ["npm", "uv", "go", "make"]);
  assertEquals(several.setup, `${NPM_INSTALL} && uv sync --locked`);
  assertEquals(several.check, "npm test && uv run --locked python -B -m pytest && go test ./...");
  assertStringIncludes(several.warnings.join(), 'does not run "make test"');
  const wrapped = proposed(sandbox, { ...scripts({}), Makefile: "test:\n" });
  assertEquals([wrapped.setup, wrapped.check, wrapped.warnings], [NPM_INSTALL, "make test", []]);
});

test("setupInputs is left unset where an install builds from other files", (sandbox) => {
  const inputsWith = (prepare) => proposed(sandbox, scripts({ test: "mocha", prepare })).setupInputs;
  assertEquals(inputsWith("husky"), ["package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"]);
  assertEquals(inputsWith("tsc"), undefined);
});

test("only ignored outputs are disposable, and the others are warned of", (sandbox) => {
  const files = { ...NODE, "Cargo.toml": "" };
  const tidy = proposed(sandbox, { ...files, "Cargo.lock": "" });
  assertEquals([tidy.disposable, tidy.warnings], [["node_modules", "/target"], []]);
  const untidy = proposed(sandbox, { ...files, ".gitignore": "" }, { ".gitignore": IGNORED });
  assertEquals(untidy.disposable, []);
  assertEquals(
    untidy.warnings.map((warning) => warning.split(" is not ignored")[0]),
    ["node_modules/", "target/", "Cargo.lock"],
  );
});

test("conflicts has a rule for the changelog, and for each JSON manifest and lockfile that is committed", (sandbox) => {
  const files = { ...NODE, "pnpm-lock.yaml": "", "Cargo.toml": "", "History.md": "", "news/a.md": "" };
  assertEquals(proposed(sandbox, files).conflicts, {
    "History.md": "union",
    "package.json": "json",
    "pnpm-lock.yaml": { regenerate: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts" },
  });
  assertEquals(proposed(sandbox, { "go.mod": "" }).conflicts, undefined);
});

test("copy names the ignored local settings that exist, and no others", (sandbox) => {
  const { copy } = proposed(sandbox, { ".gitignore": ".env*\n*.db\n", ".npmrc": "", "api/a": "" }, {
    ".env.local": "",
    "api/.env.test": "",
    ".env.production": "",
    ".env/bin/python": "",
    "data.db": "",
    ".dev.vars": "",
  });
  assertEquals(copy, [".env.local", ".env.test"]);
});

test("a manifest is read as committed, with a BOM and CRLF too, and a broken one is named", (sandbox) => {
  const windows = { "package.json": '\ufeff{\r\n"scripts": { "test": "mocha" }\r\n}\r\n' };
  assertEquals(proposed(sandbox, windows, { "package.json": "{" }).check, "npm test");
  const { check, warnings } = proposed(sandbox, {}, NODE);
  assertEquals([check, warnings[0]], [undefined, "Not committed on main, and so not read: package.json."]);
  for (const [file, text] of [["package.json", "{"], ["package.json", "[]"], ["deno.json", "{,}"]]) {
    const repo = sandbox.repo(`repo${made++}`, { [file]: text });
    const { error } = exits(1, sandbox.unchangedBy(() => repo.json("init"))).json;
    assertEquals(error.code, "bad-manifest");
    assertStringIncludes(error.message, `${file} on main`);
  }
});
