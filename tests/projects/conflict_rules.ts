// Five lanes that each add a dependency and a changelog line land unattended, under the real package managers.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { exits } from "../support/sandbox.ts";
import { testWith } from "../support/tools.ts";
import { configured } from "../support/scratch.ts";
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

/** `raise` moves the package `ms` from 2.1.1 to 2.1.3, within its range, and so only in the lockfile. */
const RAISING = {
  npm: {
    lockfile: "package-lock.json",
    regenerate: "npm install --package-lock-only --ignore-scripts",
    raise: "npm update ms",
  },
  pnpm: {
    lockfile: "pnpm-lock.yaml",
    regenerate: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
    raise: "pnpm update --no-save ms",
  },
  cargo: { lockfile: "Cargo.lock", regenerate: "cargo update --workspace", raise: "cargo update ms" },
  uv: { lockfile: "uv.lock", regenerate: "uv lock", raise: "uv lock --upgrade-package ms" },
};

/** Makes a project that has `ms` locked at 2.1.1 while a later version is out. npm's project has no name. */
function lockOldVersion(sandbox, repo, tool) {
  const { lock, files } = TOOLS[tool];
  if (tool === "npm" || tool === "pnpm") {
    const manifest = (ms) => ({ "package.json": packageJson({ name: undefined, dependencies: { ms } }) });
    repo.write(manifest("2.1.1")).sh(lock);
    return repo.write(manifest("^2.1.1")).sh(lock);
  }
  const release = (
    version,
  ) => (tool === "cargo"
    ? { "Cargo.toml": crate("ms").replace("0.1.0", version), "src/lib.rs": "" }
    : { "pyproject.toml": `${pyproject("ms").replace("0.1.0", version)}\n[tool.uv]\npackage = false\n` });
  const ms = sandbox.repo("ms", release("2.1.1"));
  const source = `{ git = "file://${ms.path}" }`;
  const manifest = tool === "cargo"
    ? { "Cargo.toml": `${files["Cargo.toml"]}ms = ${source}\n` }
    : { "pyproject.toml": `${files["pyproject.toml"].replace("[\n]", '[\n    "ms",\n]')}ms = ${source}\n` };
  repo.write(manifest).sh(lock);
  ms.commit(release("2.1.3"));
}

for (const [tool, { lockfile, regenerate, raise }] of Object.entries(RAISING)) {
  const { needs = [tool], from, files, manifest, add, names, frozen } = TOOLS[tool];
  testWith(
    needs,
    `${tool}: a version that a lane raised only in the lockfile lands, and no folder's name`,
    (sandbox) => {
      useToolchains(sandbox);
      if (from) installManager(sandbox, from);
      const conflicts = {
        [manifest ?? "package.json"]: manifest ? "union" : "json",
        [lockfile]: { regenerate },
      };
      const repo = configured(sandbox, { conflicts }, files);
      lockOldVersion(sandbox, repo, tool);
      repo.commit({});
      // These two sort next to each other, so that their lockfiles conflict.
      const [first, second] = manifest ? names.slice(3) : names;
      for (const [name, script] of [["a", `${add} ${first}`], ["b", `${add} ${second}; ${raise}`]]) {
        const lane = repo.lane(name);
        lane.sh(script);
        lane.commit({});
      }
      assertStringIncludes(repo.show("a", lockfile), "2.1.1");
      const { resolutions } = exits(0, repo.json("land", "a", "b")).json;
      assert(resolutions.some(({ by }) => by === "regenerate"));
      assertEquals(
        ["2.1.1", "2.1.3", "regenerated"].map((word) =>
          repo.read(lockfile).replaceAll("^2.1.1", "").includes(word)
        ),
        [false, true, false],
      );
      // To install a package from git, uv would have to build it.
      repo.sh(tool === "uv" ? "uv lock --locked" : frozen);
    },
  );
}

for (const tool of ["npm", "pnpm"]) {
  testWith(
    ["npm"],
    `${tool}: each lane's new package stays at the version that the lane locked`,
    (sandbox) => {
      const { from, files, add, lock, frozen } = TOOLS[tool];
      const { lockfile, regenerate } = RAISING[tool];
      useToolchains(sandbox);
      if (from) installManager(sandbox, from);
      const repo = configured(
        sandbox,
        { conflicts: { "package.json": "json", [lockfile]: { regenerate } } },
        files,
      );
      repo.sh(lock);
      repo.commit({});
      // Each has a later version within the range that is saved for it.
      const pins = { isarray: "2.0.1", "left-pad": "1.1.3", ms: "2.1.1" };
      for (const [name, version] of Object.entries(pins)) {
        const lane = repo.lane(name);
        lane.sh(`${add} ${name}@${version}`);
        lane.commit({ "package.json": lane.read("package.json").replace(`"${version}"`, `"^${version}"`) });
        lane.sh(`${lock}; git commit -qa --amend --no-edit`);
      }
      exits(0, repo.json("land", "--all"));
      repo.sh(frozen);
      for (const [name, version] of Object.entries(pins)) {
        assertEquals(JSON.parse(repo.read(`node_modules/${name}/package.json`)).version, version);
      }
    },
  );
}
