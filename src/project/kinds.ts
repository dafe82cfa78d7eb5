// The kinds of project that `init` knows, as one table.
import { packageScript } from "./package_scripts.ts";
import type { Manifest, Project, Tests } from "./project.ts";
import { poetryInstall, poetryTests, pytest, uvSync, uvTests } from "./python_commands.ts";
import {
  cargoCaches,
  cargoTests,
  cmakeFolder,
  cmakeTests,
  denoTests,
  goTests,
  makeTests,
} from "./test_commands.ts";

/** A committed file or folder, or a pattern in the text of a file. */
type Sign = string | [file: Manifest, pattern: RegExp];

/** A value, or the way to find it in a project. */
export type Found<T> = T | ((project: Project) => T);

export interface Commands {
  setup?: Found<string>;
  check: (project: Project) => Tests;
  /** A lockfile that the tool cannot be kept from writing. */
  writesLockfile?: true;
}

export interface Kind {
  name: string;
  /** Kinds of one language are alternatives: a project has at most one of them. */
  language: string;
  /** The project must have one of these files. */
  manifests: string[];
  /** Where these are given, it must also show one of them, or name this kind in `packageManager`. */
  signs?: Sign[];
  /** Matches the `packageManager` field of package.json. */
  packageManager?: RegExp;
  lockfiles: string[];
  /** Brings a lockfile in line with the manifests, and keeps the versions that still fit. */
  regenerate?: string;
  /** The commands for a project with a committed lockfile. */
  locked?: Commands;
  /** The commands for any other. Where the tool allows it, they write no lockfile. */
  unlocked: Commands;
  /** What `setup` reads besides the manifests and lockfiles. */
  settings?: string[];
  /** What `setup` and the tests write and can write again, as lines of an ignore file. */
  outputs?: Found<string[]>;
  /** What `setup` makes, as lines of an ignore file. */
  installed?: string[];
  /** What the tests may keep, as lines of an ignore file. Nothing there may come from the project's sources. */
  caches?: Found<string[]>;
  /** Its runner fails where it finds no test, so a subfolder counts only if a path in it speaks of tests. */
  needsTests?: true;
}

/** For an install that can leave a package that is no longer listed, where the tests would still find it. */
function afresh(install: string): string {
  return `rm -rf node_modules && ${install}`;
}

const PYTEST_FILES = ["pytest.ini", "conftest.py"];
const PYTHON_SETTINGS: Manifest[] = ["setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
const NODE = {
  language: "JavaScript",
  manifests: ["package.json"],
  outputs: ["node_modules/"],
  installed: ["node_modules"],
};
const PYTHON = {
  language: "Python",
  manifests: ["pyproject.toml"],
  outputs: ["/.venv/", "__pycache__/"],
  installed: ["/.venv", "*.egg-info"],
  needsTests: true as const,
};

/** Without a terminal, pnpm gives up where it would ask whether to empty node_modules. */
const PNPM_INSTALL = "pnpm install --config.confirmModulesPurge=false";
const NPM_MEMBERS = {
  inMembers: (script: string) => `npm run ${script} --workspaces --if-present`,
  ignoresOrder: true as const,
};
const NPM = packageScript({ tool: "npm", ...NPM_MEMBERS });
const PNPM = packageScript({ tool: "pnpm", inMembers: (script) => `pnpm --recursive run ${script}` });
const YARN = packageScript({
  tool: "yarn",
  inMembers: (script) => `yarn workspaces foreach --all --topological-dev run ${script}`,
});
// yarn 1's own `workspaces run` fails on a member that lacks the script.
const YARN_CLASSIC = packageScript({ tool: "yarn", ...NPM_MEMBERS });
const BUN = packageScript({ tool: "bun", inMembers: (script) => `bun run --filter '*' ${script}` });

/** Within a language, `packageManager` decides, then a committed lockfile, then the order here. */
export const KINDS: Kind[] = [{
  ...NODE,
  name: "pnpm",
  signs: ["pnpm-lock.yaml", "pnpm-workspace.yaml"],
  packageManager: /^pnpm@/,
  lockfiles: ["pnpm-lock.yaml"],
  regenerate: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
  locked: { setup: `${PNPM_INSTALL} --frozen-lockfile`, check: PNPM },
  unlocked: { setup: `${PNPM_INSTALL} --no-lockfile`, check: PNPM },
  settings: ["pnpm-workspace.yaml", ".npmrc", ".pnpmfile.cjs", "*.patch"],
}, {
  ...NODE,
  name: "yarn",
  signs: [".yarnrc.yml", ["yarn.lock", /^__metadata:/m]],
  packageManager: /^yarn@(?!1\.)/,
  lockfiles: ["yarn.lock"],
  regenerate: "yarn install --mode=update-lockfile",
  locked: { setup: "yarn install --immutable", check: YARN },
  unlocked: { setup: "yarn install --no-immutable", check: YARN, writesLockfile: true },
  settings: [".yarnrc.yml", "*.patch", "/.yarn/releases", "/.yarn/plugins", "/.yarn/cache"],
  installed: ["node_modules", "/.pnp.*", "/.yarn/cache", "/.yarn/install-state.gz", "/.yarn/unplugged"],
  outputs: (project) => [
    project.matches(".yarnrc.yml", /^nodeLinker:\s*["']?(node-modules|pnpm)/m) ? "node_modules/" : ".pnp.cjs",
    ".yarn/install-state.gz",
  ],
}, {
  ...NODE,
  name: "yarn classic",
  signs: ["yarn.lock", ".yarnrc"],
  packageManager: /^yarn@1\./,
  lockfiles: ["yarn.lock"],
  regenerate: "yarn install --ignore-scripts",
  locked: { setup: afresh("yarn install --frozen-lockfile"), check: YARN_CLASSIC },
  unlocked: { setup: afresh("yarn install --no-lockfile"), check: YARN_CLASSIC },
  settings: [".yarnrc", ".npmrc"],
}, {
  ...NODE,
  name: "bun",
  signs: ["bun.lock", "bun.lockb", "bunfig.toml"],
  packageManager: /^bun@/,
  lockfiles: ["bun.lock", "bun.lockb"],
  regenerate: "bun install --lockfile-only --ignore-scripts",
  locked: { setup: afresh("bun install --frozen-lockfile"), check: BUN },
  unlocked: { setup: afresh("bun install --no-save"), check: BUN },
  settings: ["bunfig.toml", ".npmrc", "*.patch"],
}, {
  name: "deno",
  language: "JavaScript",
  manifests: ["deno.json", "deno.jsonc", "package.json"],
  signs: ["deno.json", "deno.jsonc", "deno.lock"],
  lockfiles: ["deno.lock"],
  regenerate: "deno install",
  locked: { setup: "deno install --frozen", check: denoTests("deno test -A --frozen") },
  unlocked: { setup: "deno install --no-lock", check: denoTests("deno test -A --no-lock") },
  outputs: (project) => project.has("package.json") ? ["node_modules/"] : [],
  installed: ["node_modules"],
  needsTests: true,
}, {
  ...NODE,
  name: "npm",
  packageManager: /^npm@/,
  lockfiles: ["package-lock.json", "npm-shrinkwrap.json"],
  regenerate: "npm install --package-lock-only --ignore-scripts",
  locked: { setup: "npm ci", check: NPM },
  unlocked: { setup: afresh("npm install --no-package-lock"), check: NPM },
  settings: [".npmrc"],
}, {
  ...PYTHON,
  name: "uv",
  signs: ["uv.lock", "uv.toml", ["pyproject.toml", /^\[tool\.uv[\].]|"uv_build"/m]],
  lockfiles: ["uv.lock"],
  regenerate: "uv lock",
  locked: { setup: uvSync(" --locked"), check: uvTests(" --locked") },
  unlocked: {
    // uv cannot sync without writing a lockfile. `git clean` removes it only while it is untracked.
    setup: (project) => `${uvSync("")(project)} && git clean -fq uv.lock`,
    check: uvTests(""),
    writesLockfile: true,
  },
  settings: ["uv.toml", ".python-version"],
}, {
  ...PYTHON,
  name: "poetry",
  signs: ["poetry.lock", "poetry.toml", ["pyproject.toml", /^\[tool\.poetry[\].]/m]],
  lockfiles: ["poetry.lock"],
  locked: { setup: poetryInstall, check: poetryTests },
  unlocked: {
    setup: (project) => `${poetryInstall(project)} && git clean -fq poetry.lock`,
    check: poetryTests,
    writesLockfile: true,
  },
  settings: ["poetry.toml"],
}, {
  name: "pytest",
  language: "Python",
  manifests: ["pyproject.toml", ...PYTEST_FILES, ...PYTHON_SETTINGS],
  signs: [
    ...PYTEST_FILES,
    ["pyproject.toml", /pytest/],
    ...PYTHON_SETTINGS.map((file): Sign => [file, /pytest/]),
  ],
  lockfiles: [],
  unlocked: { check: pytest },
  needsTests: true,
  outputs: ["__pycache__/"],
}, {
  name: "cargo",
  language: "Rust",
  manifests: ["Cargo.toml"],
  lockfiles: ["Cargo.lock"],
  regenerate: "cargo update --workspace",
  locked: { check: cargoTests(" --locked") },
  unlocked: { check: cargoTests(""), writesLockfile: true },
  outputs: ["/target/"],
  caches: cargoCaches,
}, {
  name: "go",
  language: "Go",
  manifests: ["go.mod"],
  lockfiles: [],
  unlocked: { check: goTests },
}, {
  name: "cmake",
  language: "C",
  manifests: ["CMakeLists.txt"],
  lockfiles: [],
  unlocked: { check: cmakeTests },
  outputs: (project) => "command" in cmakeTests(project) ? [`/${cmakeFolder(project)}/`] : [],
}, {
  name: "make",
  language: "any",
  manifests: ["GNUmakefile", "makefile", "Makefile"],
  lockfiles: [],
  unlocked: { check: makeTests },
}];

export function hasLockfile(project: Project, kind: Kind): boolean {
  return kind.lockfiles.some((file) => project.has(file));
}

/** The kinds that a project is of: at most one for each language. */
export function kindsOf(project: Project): Kind[] {
  const { packageManager } = project.json("package.json");
  const isNamed = (kind: Kind): boolean => kind.packageManager?.test(String(packageManager)) ?? false;
  const shows = (sign: Sign): boolean =>
    typeof sign === "string" ? project.has(sign) : project.matches(...sign);
  const possible = KINDS.filter((kind) =>
    kind.manifests.some(shows) && (isNamed(kind) || (kind.signs?.some(shows) ?? true))
  );
  return possible.filter((kind) => {
    const rivals = possible.filter(({ language }) => language === kind.language);
    return kind === (rivals.find(isNamed) ?? rivals.find((one) => hasLockfile(project, one)) ?? rivals[0]);
  });
}
