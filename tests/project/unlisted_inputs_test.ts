// Which manifests make `setup` run although `setupInputs` is the same.
import { assertEquals } from "@std/assert";
import { openRepository } from "../../src/git/repository.ts";
import { unlistedSetupInput } from "../../src/project/unlisted_inputs.ts";
import { test } from "../support/sandbox.ts";

const INPUTS = ["package.json", "pyproject.toml", "*.yaml", ".npmrc"];
const PREPARE = { name: "lib", scripts: { prepare: "tsc" } };
const LIB = { "lib/package.json": { name: "lib" }, "lib/index.js": "" };
const BUILT = { ...LIB, "lib/package.json": PREPARE };
const root = (fields) => ({ "package.json": fields, "index.js": "" });
const prepare = (script) => root({ scripts: { prepare: script } });
const onLib = (spec) => ({ ...LIB, ...root({ dependencies: { lib: spec } }) });
const python = (text) => ({
  "pyproject.toml": `[project]\r\nname = "app"\r\n${text}\r\n`,
  "lib/pyproject.toml": "",
  "lib/lib.py": "",
});
const backend = (name) => `[build-system]\nbuild-backend = "${name}"`;

const LIB_SCRIPT = "lib/package.json has a prepare script";
const ROOT_SCRIPT = "package.json has a prepare script";
const COPY = "package.json installs a copy of lib";
const PYTHON_COPY = "the install copies packages from lib";
const PYTHON_BUILD = "the install builds the Python package in .";

/** Each row has `setup`, the files, the answer, and the patterns that make the answer null. */
const ROWS = {
  "install scripts": [
    ["npm ci", prepare("tsc"), ROOT_SCRIPT, ["*"]],
    ["npm ci", prepare("husky && tsc"), ROOT_SCRIPT],
    ["npm ci", prepare("echo $(cat a) >b"), ROOT_SCRIPT],
    ["npm ci", { "package.json": '\ufeff{"scripts":\r\n{"prepare":"tsc"}}', a: "" }, ROOT_SCRIPT],
    ["npm ci", { ...prepare("patch-package"), "patches/a.patch": "" }, ROOT_SCRIPT, ["/patches"]],
    ["npm ci", { ...root({}), "binding.gyp": "" }, "the install builds binding.gyp"],
    ["npm ci --ignore-scripts", prepare("tsc"), ROOT_SCRIPT],
    ["pnpm install --ignore-scripts && pnpm rebuild", prepare("tsc"), ROOT_SCRIPT],
    ["pnpm install --ignore-scripts --frozen-lockfile", prepare("tsc"), null],
    ["npm ci", prepare("husky"), null],
    ["npm ci", prepare("is-ci || husky install 2>/dev/null || true"), null],
    ["npm ci", prepare("npx -y only-allow pnpm && lefthook install; simple-git-hooks"), null],
    ["npm ci", { "package.json": "{" }, null],
    ["uv sync", prepare("tsc"), null],
  ],
  "the folders that are installed": [
    ["npm ci", { ...BUILT, ...root({ workspaces: ["./lib/"] }) }, LIB_SCRIPT, ["/lib"]],
    ["yarn", { ...BUILT, ...root({ workspaces: { packages: ["{app,lib}"] } }) }, LIB_SCRIPT],
    ["pnpm i", { ...BUILT, ...root({}), "pnpm-workspace.yaml": "packages:\r\n- '**'\r\n" }, LIB_SCRIPT],
    ["pnpm i", { ...BUILT, ...root({}), "pnpm-workspace.yaml": "packages: ['*', '!lib']" }, null],
    ["npm ci", { ...onLib("file:lib"), ...BUILT }, LIB_SCRIPT],
    ["npm ci", { ...BUILT, ...root({}) }, null],
    ["(cd lib && npm ci)", BUILT, LIB_SCRIPT],
    ["npm ci --prefix=./lib", BUILT, LIB_SCRIPT],
    ["make deps", BUILT, LIB_SCRIPT],
    ["make deps", { "test/fixtures/a/package.json": PREPARE, "test/fixtures/a/a.js": "" }, null],
  ],
  "copied packages and patches": [
    ["npm ci", onLib("file:lib"), null],
    ["pnpm install", onLib("link:lib"), null],
    ["pnpm install", onLib("file:./lib"), COPY, ["/lib/"]],
    ["make deps", { ...onLib("file:lib"), "yarn.lock": "" }, COPY],
    ["npm ci", { ...onLib("file:lib"), ".npmrc": "install-links = true" }, COPY],
    ["npm ci", onLib("file:a.tgz"), "package.json installs a copy of a.tgz", ["*.tgz"]],
    ["pnpm install", onLib("file:../lib"), "package.json installs a copy of ../lib"],
    ["pnpm install", { ...LIB, ...root({ pnpm: { overrides: { a: "file:lib" } } }) }, COPY],
    ["pnpm install", { ...onLib("workspace:*"), "pnpm-workspace.yaml": "packages: [lib]" }, null],
    [
      "pnpm install",
      { ...onLib("workspace:*"), "pnpm-workspace.yaml": "packages: [lib]\ninjectWorkspacePackages: true" },
      COPY,
    ],
    ["pnpm i", root({ pnpm: { patchedDependencies: { a: "a.diff" } } }), "the install applies a.diff", [
      "a.diff",
    ]],
    ["yarn", onLib("patch:a@npm%3A1#~/p/a.diff"), "the install applies p/a.diff", ["a.diff"]],
    ["pnpm i", { ...root({}), ".pnpmfile.cjs": "" }, "the install runs .pnpmfile.cjs", [".pnpmfile.cjs"]],
  ],
  "Python packages": [
    ["uv sync", python('[tool.uv.sources]\nlib = { path = "lib" }'), PYTHON_COPY, ["/lib"]],
    ["uv sync", python('[tool.uv.sources]\nlib = { path = "lib", editable = true }'), null],
    ["uv sync", python('[tool.uv.sources]\n# lib = { path = "lib" }'), null],
    ["uv sync", python('dependencies = ["lib @ file:///${PROJECT_ROOT}/lib"]'), PYTHON_COPY],
    ["uv sync", python('[tool.uv]\nfind-links = [\n  "lib",\n]'), PYTHON_COPY],
    ["poetry install", python("[tool.poetry.group.a.dependencies.lib]\npath = 'lib'"), PYTHON_COPY],
    ["poetry install", python('[tool.poetry.dependencies]\nlib = { path = "lib", develop = true }'), null],
    ["pip install -r requirements.txt", { ...python(""), "requirements.txt": "./lib\r\n" }, PYTHON_COPY],
    ["uv sync", python(backend("maturin")), PYTHON_BUILD],
    ["uv sync", python(`${backend("hatchling.build")}\n[tool.hatch.build.hooks.custom]`), PYTHON_BUILD],
    ["uv sync --no-editable", python(backend("uv_build")), PYTHON_BUILD],
    ["uv sync", python(backend("uv_build")), null],
    ["uv sync", { ...python(`readme = "a.md"\n${backend("uv_build")}`), "a.md": "" }, PYTHON_BUILD, ["a.md"]],
  ],
};

async function answers(sandbox, name, setup, files) {
  const texts = Object.entries(files).map((
    [path, content],
  ) => [path, typeof content === "string" ? content : JSON.stringify(content)]);
  const folder = sandbox.repo(name, Object.fromEntries(texts));
  const repo = await openRepository(folder.path);
  return (...more) => unlistedSetupInput(repo, "main", { setup, setupInputs: [...INPUTS, ...more] });
}

for (const [topic, rows] of Object.entries(ROWS)) {
  test(`the inputs that setupInputs lacks are found: ${topic}`, async (sandbox) => {
    for (const [at, [setup, files, reason, covering]] of rows.entries()) {
      const answer = await answers(sandbox, `repo${at}`, setup, files);
      assertEquals(await answer(), reason, `${setup} with ${JSON.stringify(files)}`);
      if (covering) assertEquals(await answer(...covering), null);
    }
  });
}

test("listing a copied folder covers neither a file that is excepted nor a script in it", async (sandbox) => {
  const copied = await answers(sandbox, "copied", "pnpm install", onLib("file:lib"));
  assertEquals(await copied("/lib/*", "!/lib/index.js"), COPY);
  const built = await answers(sandbox, "built", "pnpm install", { ...onLib("file:lib"), ...BUILT });
  assertEquals(await built("/lib"), LIB_SCRIPT);
});
