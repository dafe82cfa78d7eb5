// Five lanes that each add a dependency and a changelog line land unattended, under the real package managers.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { exits } from "../support/sandbox.ts";
import { testWith } from "../support/tools.ts";
import { initialise, installManager, packageJson, useToolchains } from "./support.ts";

const FROM_NPM = ["is-number@7.0.0", "isarray@2.0.5", "left-pad@1.3.0", "ms@2.1.3", "picocolors@1.1.1"];
const LOCAL = ["one", "two", "three", "four", "five"];

const TEST = { test: "node check.cjs" };
const NODE_FILES = {
  ".gitignore": "node_modules/\n",
  "package.json": packageJson({ scripts: TEST }),
  "check.cjs": 'for (const name in require("./package.json").dependencies) require(name);\n',
};
const crate = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
const pyproject = (name) => `[project]\nname = "${name}"\nversion = "0.1.0"\nrequires-python = ">=3.8"\n`;
const localFiles = (filesOf) => Object.assign({}, ...LOCAL.map(filesOf));

/** `manifest` gets the `union` rule, beside those that `init` proposes. Cargo and uv take folders, so they work offline. */
const TOOLS = {
  npm: { files: NODE_FILES, lock: "npm install", add: "npm install", names: FROM_NPM, frozen: "npm ci" },
  pnpm: {
    needs: ["npm"],
    from: "pnpm@9.15.9",
    files: NODE_FILES,
    lock: "pnpm install",
    add: "pnpm add",
    names: FROM_NPM,
    frozen: "pnpm install --frozen-lockfile",
  },
  "yarn classic": {
    needs: ["npm"],
    from: "yarn@1.22.22",
    files: NODE_FILES,
    lock: "yarn install",
    add: "yarn add",
    names: FROM_NPM,
    frozen: "yarn install --frozen-lockfile",
  },
  yarn: {
    needs: ["npm"],
    from: "@yarnpkg/cli-dist@4.9.2",
    files: { ...NODE_FILES, ".gitignore": ".pnp.*\n.yarn/\n" },
    lock: "yarn install",
    add: "yarn add",
    names: FROM_NPM,
    frozen: "yarn install --immutable",
  },
  bun: {
    needs: ["npm"],
    from: "bun@1.5.0",
    files: { ...NODE_FILES, "package.json": packageJson({ scripts: TEST, dependencies: { once: "1.4.0" } }) },
    lock: "bun install",
    add: "bun add",
    names: FROM_NPM,
    frozen: "bun install --frozen-lockfile",
  },
  deno: {
    needs: ["npm"],
    files: {
      "deno.json": `${
        JSON.stringify(
          { tasks: { test: "deno check main.ts" }, imports: { once: "npm:once@1.4.0" } },
          null,
          2,
        )
      }\n`,
      "main.ts": "",
    },
    lock: "deno install",
    add: "deno add --npm",
    names: FROM_NPM,
    frozen: "deno install --frozen",
  },
  cargo: {
    files: {
      ".gitignore": "/target/\n",
      "Cargo.toml": `${crate("app")}\n[dependencies]\n`,
      "src/lib.rs": "",
      ...localFiles((name) => ({ [`${name}/Cargo.toml`]: crate(name), [`${name}/src/lib.rs`]: "" })),
    },
    manifest: "Cargo.toml",
    lock: "cargo update --workspace",
    add: "cargo add --path",
    names: LOCAL,
    frozen: "cargo check --locked",
  },
  uv: {
    files: {
      ".gitignore": "/.venv/\n__pycache__/\n",
      "pyproject.toml": `${pyproject("app")}dependencies = [\n]\n\n[tool.uv.sources]\n`,
      ...localFiles((name) => ({
        [`${name}/pyproject.toml`]: `${pyproject(name)}\n[tool.uv]\npackage = false\n`,
      })),
    },
    manifest: "pyproject.toml",
    lock: "uv lock",
    add: "uv add --no-sync --no-workspace",
    names: LOCAL.map((name) => `./${name}`),
    frozen: "uv sync --locked",
  },
};

for (
  const [tool, { needs = [tool], from, files, manifest, lock, add, names, frozen }] of Object.entries(TOOLS)
) {
  testWith(needs, `${tool}: five lanes that each add a dependency and a changelog line land`, (sandbox) => {
    useToolchains(sandbox);
    if (from) installManager(sandbox, from);
    const repo = sandbox.repo("repo", { ...files, "CHANGELOG.md": "# Changes\n\n- First\n" });
    repo.sh(`${lock}; git add --all; git commit --quiet --message lock`);
    if (manifest) {
      const { text } = exits(0, repo.json("init", "--dry-run", "--check", frozen)).json;
      repo.write({ "holdfast.jsonc": text.replace('"conflicts": {', `$&"${manifest}": "union",`) });
    }
    initialise(repo);

    for (const [at, name] of names.entries()) {
      const lane = repo.lane(`add-${at}`);
      lane.sh(`${add} ${name}; ${lock}`);
      lane.commit({ "CHANGELOG.md": `# Changes\n\n- Use ${name}\n- First\n` });
    }
    const { resolutions } = exits(0, repo.json("land", "--all")).json;
    for (const rule of ["union", "regenerate", manifest ? "union" : "json"]) {
      assert(resolutions.some(({ by }) => by === rule), `${rule} was not needed`);
    }
    assertEquals(
      repo.read("CHANGELOG.md"),
      `# Changes\n\n${names.map((name) => `- Use ${name}\n`).join("")}- First\n`,
    );
    const { path: lockfile } = resolutions.find(({ by }) => by === "regenerate");
    for (const name of names) assertStringIncludes(repo.read(lockfile), name.replace(/^\.\/|@.*/, ""));
    repo.sh(frozen);
    assertEquals([repo.status(), repo.branches()], ["", ["main"]]);
  });
}
