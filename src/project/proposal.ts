// From the kinds of a project to the settings that `init` proposes, and what the user should know of them.
import { basename } from "../deps.ts";
import { listIgnored } from "../git/checkout.ts";
import { ignoredAt } from "../git/ignore.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import type { Config, ConflictRule } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { refusal, remedy } from "../system/errors.ts";
import { listFolder } from "../system/files.ts";
import { listed } from "../system/text.ts";
import { forgeSettings } from "./forge_settings.ts";
import { type Commands, hasLockfile, type Kind, KINDS, kindsOf } from "./kinds.ts";
import { Project } from "./project.ts";
import type { Tests } from "./test_commands.ts";

const CHECK_TIMEOUT_SECONDS = 1800;
const WORKTREES = "../{repo}.worktrees";

/** Local settings that tests read. Those for production and staging are not proposed for copying. */
const LOCAL_SETTINGS = /^(\.env(\.(test|development))?(\.local)?|\.dev\.vars|\.npmrc)$/;
/** An install runs these scripts of package.json, and they may build from any file of the project. */
const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];
/** Scripts that only install git hooks or name the package manager. */
const BUILDS_NOTHING = /^(husky|lefthook|simple-git-hooks|(npx )?only-allow)( \w+)?$/;
/** A folder may have such a name too, so one without an ending counts only in capitals. */
const CHANGELOGS = [
  /^(change[-_]?log|changes|history|news|release[-_]?notes)\.(md|markdown|rst|txt|adoc)$/i,
  /^(CHANGELOG|ChangeLog|CHANGES|HISTORY|NEWS)$/,
];
/** uv puts a .gitignore into the folder that it makes. */
const IGNORES_ITSELF = ["/.venv/"];

export type Settings = Partial<
  Pick<
    Config,
    | "target"
    | "check"
    | "checkTimeout"
    | "setup"
    | "setupInputs"
    | "copy"
    | "disposable"
    | "conflicts"
    | "worktrees"
    | "forge"
    | "propose"
  >
>;

export interface Proposal {
  kinds: string[];
  settings: Settings;
  warnings: string[];
}

/** A kind, as it applies to one project. */
interface Part {
  kind: Kind;
  commands: Commands;
  tests: Tests;
  outputs: string[];
}

/** `checkout` is looked at for ignored files. A given `check` replaces the one that would be found. */
export async function propose(
  repo: Repository,
  target: Target,
  checkout: Checkout,
  givenCheck?: string,
): Promise<Proposal> {
  const project = await Project.read(repo, target.tip);
  for (const file of ["package.json", "deno.json", "deno.jsonc"] as const) {
    const problem = project.jsonProblem(file);
    if (problem === null) continue;
    throw refusal(
      "bad-manifest",
      `${file} on ${target.name} cannot be read: ${problem}.`,
      remedy(`Correct ${file}, commit it on ${target.name}, and run the same command again.`),
    );
  }
  const parts = kindsOf(project).map((kind) => partOf(project, kind));
  const found = givenCheck === undefined ? findCheck(parts) : { check: givenCheck, warnings: [] };
  const installing = parts.filter(({ commands }) => commands.setup !== undefined);
  const outputs = parts.flatMap((part) => part.outputs);
  const lockfiles = parts.flatMap(({ kind, commands }) => commands.writesLockfile ? kind.lockfiles : []);
  const written = [...outputs, ...lockfiles].filter((line) => !project.has(line.replace(/^\/|\/$/g, "")));
  const ignored = await ignoredAt(repo, target.tip, written.map(pathOf));
  const isIgnored = (line: string): boolean => ignored.has(pathOf(line));
  const notIgnored = written.filter((line) => !isIgnored(line) && !IGNORES_ITSELF.includes(line));
  const localFiles = (await listIgnored(repo, checkout)).filter((path) => !path.endsWith("/"));
  return {
    kinds: parts.map(({ kind }) => kind.name),
    settings: {
      check: found.check,
      checkTimeout: CHECK_TIMEOUT_SECONDS,
      setup: installing.map(({ commands }) => commands.setup).join(" && ") || undefined,
      setupInputs: buildsOnInstall(project)
        ? undefined
        : distinct(installing.flatMap(({ kind }) => inputsOf(kind))),
      copy: distinct(localFiles.map((path) => basename(path)).filter((name) => LOCAL_SETTINGS.test(name))),
      disposable: distinct(
        outputs.filter((line) => line.endsWith("/") && isIgnored(line)).map((line) => line.slice(0, -1)),
      ),
      conflicts: conflictRules(project, parts.map(({ kind }) => kind)),
      worktrees: WORKTREES,
      ...forgeSettings(repo, target),
    },
    warnings: [
      ...uncommittedManifests(project, checkout, target),
      ...found.warnings,
      ...notIgnored.map((line) =>
        `${pathOf(line)} is not ignored, so a lane that has it counts as having uncommitted work. ` +
        (lockfiles.includes(line) ? "Commit it, or add it to .gitignore." : "Add it to .gitignore.")
      ),
    ],
  };
}

function partOf(project: Project, kind: Kind): Part {
  const commands = kind.locked && hasLockfile(project, kind) ? kind.locked : kind.unlocked;
  const { check } = commands;
  return {
    kind,
    commands,
    tests: typeof check === "string" ? { command: check } : check(project),
    outputs: typeof kind.outputs === "function" ? kind.outputs(project) : kind.outputs ?? [],
  };
}

/** Runs the tests of every language. A Makefile usually wraps those, so it is used only if there are none. */
function findCheck(parts: Part[]): { check?: string; warnings: string[] } {
  const commandsOf = (some: Part[]): string =>
    some.flatMap(({ tests }) => "command" in tests ? [tests.command] : []).join(" && ");
  const reasonsOf = (some: Part[]): string[] =>
    some.flatMap(({ tests }) => "missing" in tests ? [tests.missing] : []);
  const languages = parts.filter(({ kind }) => kind.name !== "make");
  const make = commandsOf(parts.filter(({ kind }) => kind.name === "make"));
  const check = commandsOf(languages);
  if (check) {
    const unused = make ? [`The check does not run "${make}". Use that instead if it tests more.`] : [];
    return { check, warnings: [...reasonsOf(languages), ...unused] };
  }
  if (make) return { check: make, warnings: [] };
  const reasons = parts.length > 0 ? reasonsOf(parts) : ["The project is of no kind that holdfast knows."];
  return { warnings: [`${reasons.join(" ")} No check is set, so lanes land untested until you set one.`] };
}

function conflictRules(project: Project, kinds: Kind[]): Config["conflicts"] {
  const rules: [string, ConflictRule][] = CHANGELOGS.flatMap((name) => project.named(name)).map((
    file,
  ) => [file, "union"]);
  for (const { manifests, lockfiles, regenerate } of kinds) {
    for (const file of manifests) if (/\.jsonc?$/.test(file) && project.has(file)) rules.push([file, "json"]);
    for (const file of lockfiles) if (regenerate && project.has(file)) rules.push([file, { regenerate }]);
  }
  return rules.length > 0 ? Object.fromEntries(rules) : undefined;
}

function buildsOnInstall(project: Project): boolean {
  const scripts = project.entries("package.json", "scripts");
  return INSTALL_SCRIPTS.some((name) => name in scripts && !BUILDS_NOTHING.test(String(scripts[name])));
}

/** Files that the project lacks are listed too, as a lane may add one. */
function inputsOf({ manifests, lockfiles, settings = [] }: Kind): string[] {
  return [...manifests, ...lockfiles, ...settings];
}

function uncommittedManifests(project: Project, checkout: Checkout, target: Target): string[] {
  // The folder is listed, as a file system that ignores case would find "makefile" for "Makefile".
  const files = listFolder(checkout.path).filter((file) =>
    !project.has(file) && KINDS.some(({ manifests }) => manifests.includes(file))
  );
  return files.length > 0 ? [`Not committed on ${target.name}, and so not read: ${listed(files)}.`] : [];
}

/** The path at the top of the project that a line of an ignore file stands for. */
function pathOf(line: string): string {
  return line.replace(/^\//, "");
}

/** Each item once, or undefined for none. */
function distinct(items: string[]): string[] | undefined {
  return items.length > 0 ? [...new Set(items)] : undefined;
}
