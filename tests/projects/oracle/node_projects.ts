// Small JavaScript projects: one under tsc, and workspaces under npm and pnpm.
import { DEPENDENCY, packageJson } from "../support.ts";
import { renumber, replace } from "./edits.ts";

const IGNORED = "node_modules/\ndist/\n";
const requireAll = (folder) =>
  `for (const file of require("fs").readdirSync("${folder}")) require("./${folder}/" + file);\n`;

/** Changes a package.json, and brings the lockfile in line. */
const changing = (lock) => (path, change) => (lane) => {
  const manifest = JSON.parse(lane.read(path));
  const before = JSON.stringify(manifest);
  change(manifest);
  if (JSON.stringify(manifest) === before) return false;
  return lane.write({ [path]: packageJson(manifest) }).sh(lock);
};

const NPM_LOCK = "npm install --package-lock-only --ignore-scripts";

export function tsc(variant) {
  const change = changing(NPM_LOCK);
  const scripts = variant % 2 === 0 ? { test: "tsc && node run.js" } : { build: "tsc", test: "node run.js" };
  const compilerOptions = { rootDir: "src", outDir: "dist", lib: ["es5"], types: [], skipLibCheck: true };
  return {
    tools: ["npm"],
    sourcePath: (name) => `src/${name}.ts`,
    testPath: (name) => `src/tests/${name}.ts`,
    source: (_name, value) => `export const value: number = ${value};\n`,
    // The compiler does not follow `require`, so only the run misses a deleted source.
    test: (_name, unit, value) =>
      `// unit ${unit}\nexport {};\nif (require("../${unit}").value !== ${value}) throw new Error("wrong");\n`,
    files: {
      ".gitignore": IGNORED,
      "package.json": packageJson({
        scripts,
        dependencies: DEPENDENCY,
        devDependencies: { typescript: "5.5.4" },
      }),
      "tsconfig.json": JSON.stringify({ compilerOptions, include: ["src"] }, null, 2),
      "run.js": requireAll("dist/tests"),
      "src/globals.d.ts": "declare function require(name: string): any;\n",
      "src/tests/core.ts": 'require("left-pad");\n',
    },
    lock: NPM_LOCK,
    recipe: "npm ci && npm run build --if-present && npm test",
    edits: {
      "drop a dependency": change("package.json", (manifest) => delete manifest.dependencies["left-pad"]),
      "add a dependency": change("package.json", (manifest) => (manifest.dependencies ??= {}).ms = "2.1.3"),
      "build into another folder": (lane) => replace(lane, "tsconfig.json", '"dist"', '"dist/other"'),
      "add a type error": (lane, { name }) =>
        lane.write({ [`src/bad_${name}.ts`]: 'export const a: 1 = "";\n' }),
    },
  };
}

const BUILD = "mkdir -p dist && cp src/*.js dist/";

const MANAGERS = {
  npm: {
    lock: NPM_LOCK,
    install: "npm ci",
    inMember: (name, script) => `npm run ${script} -w ${name}`,
    top: { workspaces: ["packages/*"] },
    onMember: "*",
  },
  pnpm: {
    lock: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
    install: "pnpm install --frozen-lockfile",
    inMember: (name, script) => `pnpm --filter ${name} run ${script}`,
    files: { "pnpm-workspace.yaml": "packages:\n  - packages/*\n" },
    onMember: "workspace:*",
  },
};

/** `app` tests what `lib` builds: on install, by the top's `build` script, or with no script at the top. */
const workspace = (tool) => (variant) => {
  const { lock, install, inMember, top, files, onMember } = MANAGERS[tool];
  const change = changing(lock);
  const test = inMember("app", "test");
  const [scripts, libScripts, recipe] = [
    [{ test }, { prepare: BUILD }, `${tool} test`],
    [{ build: inMember("lib", "build"), test }, { build: BUILD }, `${tool} run build && ${tool} test`],
    [
      {},
      { build: BUILD },
      `${inMember("lib", "build")} && for p in packages/*; do (cd $p && npm test --if-present) || exit; done`,
    ],
  ][variant % 3];
  const app = "packages/app/package.json";
  const addPackage = (code) => (lane, { name }) =>
    lane.write({
      [`packages/${name}/package.json`]: packageJson({ name, scripts: { test: `exit ${code}` } }),
    }).sh(lock);
  return {
    tools: ["npm", tool],
    sourcePath: (name) => `packages/lib/src/${name}.js`,
    testPath: (name) => `packages/app/tests/${name}.js`,
    source: (_name, value) => `module.exports = ${value};\n`,
    test: (_name, unit, value) =>
      `// unit ${unit}\nrequire("assert").equal(require("lib/dist/${unit}.js"), ${value});\n`,
    files: {
      ".gitignore": IGNORED,
      "package.json": packageJson({ ...top, scripts }),
      ...files,
      "packages/lib/package.json": packageJson({ name: "lib", version: "1.0.0", scripts: libScripts }),
      "packages/lib/src/core.js": "",
      [app]: packageJson({
        name: "app",
        scripts: { test: "node run.js" },
        dependencies: { helper: "file:../../helper", ...DEPENDENCY, lib: onMember },
      }),
      "packages/app/run.js": requireAll("tests"),
      "packages/app/tests/core.js":
        'require("left-pad");\nrequire("lib/dist/core.js");\nrequire("assert").equal(require("helper"), 100);\n',
      "helper/package.json": packageJson({ name: "helper", version: "1.0.0" }),
      "helper/index.js": "module.exports = 100;\n",
    },
    lock,
    recipe: `${install} && ${recipe}`,
    edits: {
      "drop a dependency": change(app, (manifest) => delete manifest.dependencies["left-pad"]),
      "drop the dependency on a member": change(app, (manifest) => delete manifest.dependencies.lib),
      "add a dependency": change(app, (manifest) => manifest.dependencies.ms = "2.1.3"),
      "change the file: dependency": (lane) => renumber(lane, "helper/index.js"),
      "change the file: dependency and its test": (lane) =>
        ["helper/index.js", "packages/app/tests/core.js"].map((path) => renumber(lane, path)),
      "build into another folder": (lane) =>
        replace(lane, "packages/lib/package.json", " dist/", " dist/core.js.d/"),
      "add an install script that reads the sources": change(
        "package.json",
        (manifest) => manifest.scripts.postinstall = "cat packages/lib/src/xaa.js >node_modules/first",
      ),
      "add a package": addPackage(0),
      "add a package whose test fails": addPackage(1),
      "change the layout of node_modules": (lane) =>
        !lane.has(".npmrc") &&
        lane.write({ ".npmrc": "shamefully-hoist=true\nvirtual-store-dir-max-length=60\n" }),
    },
  };
};

export const npm = workspace("npm");
export const pnpm = workspace("pnpm");

/**
 * Three packages with tests of their own, so that `init` writes a check with `paths` for each. `app` tests `lib`, which
 * under pnpm is built first. Lanes make packages use `solo` in every way, and then change `solo`.
 */
const testedPackages = (tool) => (variant) => {
  const { lock, install, top, files, onMember } = MANAGERS[tool];
  const change = changing(lock);
  const isBuilt = tool === "pnpm";
  const expects = (path, value) => `require("assert").equal(require("${path}"), ${value});\n`;
  const member = (name, fields, more) => ({
    [`packages/${name}/package.json`]: packageJson({
      name,
      version: "1.0.0",
      scripts: { test: "node run.js" },
      ...fields,
    }),
    ...Object.fromEntries(Object.entries(more).map(([path, text]) => [`packages/${name}/${path}`, text])),
  });
  const valueOf = (lane) =>
    lane.has("packages/solo/index.js") && /\d{3}/.exec(lane.read("packages/solo/index.js"))[0];
  const usesSolo = (path) => (lane, { name }) =>
    valueOf(lane) && lane.write({ [`packages/app/tests/solo-${name}.js`]: expects(path, valueOf(lane)) });
  const changeSolo = (...names) => (lane) => names.map((name) => renumber(lane, `packages/solo/${name}`));
  const inEach = (script) =>
    `for p in packages/*; do (cd $p && npm run --if-present ${script}) || exit; done`;
  const delegates = tool === "npm" ? "npm test --workspaces --if-present" : "pnpm -r test";
  return {
    tools: ["npm", tool],
    hasPaths: true,
    sourcePath: (name) => `packages/lib/src/${name}.js`,
    testPath: (name) => `packages/app/tests/${name}.js`,
    source: (_name, value) => `module.exports = ${value};\n`,
    test: (_name, unit, value) =>
      `// unit ${unit}\n${expects(`lib/${isBuilt ? "dist" : "src"}/${unit}.js`, value)}`,
    files: {
      ".gitignore": IGNORED,
      "package.json": packageJson({ ...top, scripts: variant % 2 === 0 ? { test: delegates } : {} }),
      ...files,
      "shared.js": "module.exports = 100;\n",
      ...member("lib", { scripts: { test: "node run.js", ...isBuilt && { build: BUILD } } }, {
        "src/core.js": expects("../../../shared.js", 100),
        "run.js": requireAll("src"),
      }),
      ...member("app", { dependencies: { lib: onMember } }, {
        "run.js": requireAll("tests"),
        "tests/core.js": "",
      }),
      ...member("solo", {}, { "index.js": "module.exports = 100;\n", "run.js": expects("./index.js", 100) }),
      ...member("untested", { scripts: {} }, { "index.js": "" }),
    },
    lock,
    recipe: `${install} && ${inEach("build")} && ${inEach("test")}`,
    edits: {
      "change solo": changeSolo("index.js"),
      "change solo and its test": changeSolo("index.js", "run.js"),
      "change solo and its test again": changeSolo("index.js", "run.js"),
      "change a file at the top": (lane) => renumber(lane, "shared.js"),
      "depend on solo": (lane, options) =>
        usesSolo("solo")(lane, options) &&
        (change("packages/app/package.json", (manifest) => manifest.dependencies.solo = onMember)(lane) ||
          true),
      "import solo without a dependency": usesSolo("solo"),
      "import solo by its path": usesSolo("../../solo/index.js"),
      "add a package that tests solo": (lane, { name }) =>
        valueOf(lane) &&
        lane.write(
          member(name, { dependencies: { solo: onMember } }, { "run.js": expects("solo", valueOf(lane)) }),
        ).sh(lock),
      "add a package whose test fails": (lane, { name }) =>
        lane.write(member(name, {}, { "run.js": "((" })).sh(lock),
      "give the untested package a test": (lane) =>
        lane.write(
          member("untested", {}, {
            "index.js": "module.exports = 100;\n",
            "run.js": expects("./index.js", 100),
          }),
        ),
      "change the untested package": (lane) =>
        lane.write({ "packages/untested/index.js": "module.exports = 101;\n" }),
      "move solo": (lane) => valueOf(lane) && lane.sh(`git mv packages/solo packages/moved; ${lock}`),
      "break the moved solo": (lane) => renumber(lane, "packages/moved/index.js"),
    },
  };
};

export const npmPackages = testedPackages("npm");
export const pnpmPackages = testedPackages("pnpm");
