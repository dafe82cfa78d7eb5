// The kinds of project that `init` knows, as one table.
import type { Manifest, Project } from "./project.ts";
import { denoTests, makeTests, packageScript, pytest, type Tests } from "./test_commands.ts";

/** A committed file or folder, or a pattern in the text of a file. */
type Sign = string | [file: Manifest, pattern: RegExp];

export interface Commands {
  setup?: string;
  check: string | ((project: Project) => Tests);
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
  outputs?: string[] | ((project: Project) => string[]);
}

/** For an install that can leave a package that is no longer listed, where the tests would still find it. */
function afresh(install: string): string {
  return `rm -rf node_modules && ${install}`;
}

const PYTEST_FILES = ["pytest.ini", "conftest.py"];
const PYTHON_SETTINGS: Manifest[] = ["setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
const NODE = { language: "JavaScript", manifests: ["package.json"], outputs: ["node_modules/"] };

/** Within a language, `packageManager` decides, then a committed lockfile, then the order here. */
export const KINDS: Kind[] = [{
  ...NODE,
  name: "pnpm",
  signs: ["pnpm-lock.yaml", "pnpm-workspace.yaml"],
  packageManager: /^pnpm@/,
  lockfiles: ["pnpm-lock.yaml"],
  regenerate: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
  locked: { setup: "pnpm install --frozen-lockfile", check: packageScript("pnpm") },
  unlocked: { setup: "pnpm install --no-lockfile", check: packageScript("pnpm") },
  settings: ["pnpm-workspace.yaml", ".npmrc", ".pnpmfile.cjs", "*.patch"],
}, {
  ...NODE,
  name: "yarn",
  signs: [".yarnrc.yml", ["yarn.lock", /^__metadata:/m]],
  packageManager: /^yarn@(?!1\.)/,
  lockfiles: ["yarn.lock"],
  regenerate: "yarn install --mode=update-lockfile",
  locked: { setup: "yarn install --immutable", check: packageScript("yarn") },
  unlocked: { setup: "yarn install --no-immutable", check: packageScript("yarn"), writesLockfile: true },
  settings: [".yarnrc.yml", "*.patch"],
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
  locked: { setup: afresh("yarn install --frozen-lockfile"), check: packageScript("yarn") },
  unlocked: { setup: afresh("yarn install --no-lockfile"), check: packageScript("yarn") },
  settings: [".yarnrc", ".npmrc"],
}, {
  ...NODE,
  name: "bun",
  signs: ["bun.lock", "bun.lockb", "bunfig.toml"],
  packageManager: /^bun@/,
  lockfiles: ["bun.lock", "bun.lockb"],
  regenerate: "bun install --lockfile-only --ignore-scripts",
  locked: { setup: afresh("bun install --frozen-lockfile"), check: packageScript("bun") },
  unlocked: { setup: afresh("bun install --no-save"), check: packageScript("bun") },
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
}, {
  ...NODE,
  name: "npm",
  packageManager: /^npm@/,
  lockfiles: ["package-lock.json", "npm-shrinkwrap.json"],
  regenerate: "npm install --package-lock-only --ignore-scripts",
  locked: { setup: "npm ci", check: packageScript("npm") },
  unlocked: { setup: afresh("npm install --no-package-lock"), check: packageScript("npm") },
  settings: [".npmrc"],
}, {
  name: "uv",
  language: "Python",
  manifests: ["pyproject.toml"],
  signs: ["uv.lock", "uv.toml", ["pyproject.toml", /^\[tool\.uv[\].]|"uv_build"/m]],
  lockfiles: ["uv.lock"],
  regenerate: "uv lock",
  locked: { setup: "uv sync --locked", check: pytest("uv run --locked") },
  // uv cannot sync without writing a lockfile. `git clean` removes it only while it is untracked.
  unlocked: { setup: "uv sync && git clean -fq uv.lock", check: pytest("uv run"), writesLockfile: true },
  settings: ["uv.toml", ".python-version"],
  outputs: ["/.venv/", "__pycache__/"],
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
  unlocked: { check: pytest() },
  outputs: ["__pycache__/"],
}, {
  name: "cargo",
  language: "Rust",
  manifests: ["Cargo.toml"],
  lockfiles: ["Cargo.lock"],
  regenerate: "cargo update --workspace",
  locked: { check: "cargo test --workspace --locked" },
  unlocked: { check: "cargo test --workspace", writesLockfile: true },
  outputs: ["/target/"],
}, {
  name: "go",
  language: "Go",
  manifests: ["go.mod"],
  lockfiles: [],
  unlocked: { check: "go test ./..." },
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
