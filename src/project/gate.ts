// The keys that decide whether a lane passes: `check`, `setup`, and what stays from one run to the next.
import { matchPatterns } from "../git/ignore.ts";
import type { Repository } from "../git/repository.ts";
import type { CheckSetting } from "../repo/check_config.ts";
import type { Config } from "../repo/config.ts";
import { huskyFolders } from "./node_install.ts";
import { packageChecks } from "./package_checks.ts";
import { foundIn, hasTests, type Part } from "./parts.ts";
import { inFolder, lineFor, type Project } from "./project.ts";
import { installSteps, isOutside } from "./unlisted_inputs.ts";

export interface FoundCheck {
  check?: string;
  /** The check without the builds before the tests, if it has any. */
  testsAlone?: string;
  /** The same tests as named checks, one for each package of a workspace. */
  byPackage?: CheckSetting;
  warnings: string[];
}

/** Runs the tests of every part. A Makefile usually wraps those of its folder, so it is used only if there are none. */
export function findCheck(parts: Part[]): FoundCheck {
  const tested = parts.filter(hasTests);
  const isWrapper = ({ kind, project }: Part): boolean =>
    kind.name === "make" &&
    tested.some((other) => other.kind !== kind && other.project.folder === project.folder && isAtHome(other));
  const used = tested.filter((part) => !isWrapper(part));
  const reasonsOf = (some: Part[]): string[] =>
    some.flatMap(({ tests }) => "missing" in tests ? [tests.missing] : []);
  if (used.length === 0) {
    const reasons = parts.length > 0 ? reasonsOf(parts) : ["The project is of no kind that holdfast knows."];
    return { warnings: [`${reasons.join(" ")} No check is set, so lanes land untested until you set one.`] };
  }
  const check = used.map((part) => commandOf(part, true)).join(" && ");
  const testsAlone = used.map((part) => commandOf(part, false)).join(" && ");
  const usesMake = used.some(({ kind }) => kind.name === "make");
  const warnings = [
    ...usesMake ? [] : reasonsOf(parts.filter(({ kind }) => kind.name !== "make")),
    ...used.flatMap(({ tests }) => "command" in tests && tests.warning ? [tests.warning] : []),
    ...tested.filter(isWrapper).map((part) =>
      `The check does not run "${commandOf(part, false)}". Use that instead if it tests more.`
    ),
  ];
  return {
    check,
    testsAlone: testsAlone === check ? undefined : testsAlone,
    byPackage: byPackage(used),
    warnings,
  };
}

/** The first workspace that can be split gets a check for each package. The other parts stay one check. */
function byPackage(parts: Part[]): CheckSetting | undefined {
  for (const part of parts) {
    const checks = packageChecks(part);
    const rest = parts.filter((other) => other !== part).map((other) => commandOf(other, true)).join(" && ");
    if (checks) return { ...checks, ...rest && { "other projects": rest } };
  }
}

/** False for Go modules that lie only in subfolders, although their command runs at the top. */
function isAtHome({ kind, project }: Part): boolean {
  return kind.manifests.some((file) => project.has(file));
}

function commandOf({ project, tests }: Part, withBuild: boolean): string {
  if ("missing" in tests) return "";
  return inFolder(
    project.folder,
    withBuild && tests.build ? `${tests.build} && ${tests.command}` : tests.command,
  );
}

export async function findSetup(
  repo: Repository,
  top: Project,
  parts: Part[],
): Promise<Pick<Config, "setup" | "setupInputs" | "setupOutputs">> {
  const installing = parts.filter(({ commands }) => commands.setup !== undefined);
  if (installing.length === 0) return {};
  const setup = installing.map(({ project, commands }) =>
    inFolder(project.folder, foundIn(project, commands.setup) ?? "")
  )
    .join(" && ");
  // Files that the project lacks are listed too, as a lane may add one.
  const manifests = installing.flatMap(({ project, kind: { manifests, lockfiles, settings = [] } }) =>
    linesIn(project, [...manifests, ...lockfiles, ...settings])
  );
  // A script may read any file, so its sources are left out, and `setup` runs before every check.
  const sources = installSteps(top, setup).flatMap(({ sources, runsCode }) => runsCode ? [] : sources)
    .filter((path) => path !== "" && !isOutside(path));
  const listed = await matchPatterns(repo, manifests, sources);
  const outputs = installing.flatMap(({ project, kind, commands }) => [
    ...linesIn(project, kind.installed ?? []),
    ...commands.writesLockfile ? kind.lockfiles.map((file) => lineFor(project.path(file))) : [],
    ...kind.language === "JavaScript"
      ? huskyFolders(project).filter((path) => !isOutside(path)).map(lineFor)
      : [],
  ]);
  return {
    setup,
    setupInputs: distinct([...manifests, ...sources.filter((path) => !listed.has(path)).map(lineFor)]),
    setupOutputs: distinct(outputs),
  };
}

export function findCaches(parts: Part[]): string[] | undefined {
  return distinct(
    parts.flatMap(({ project, kind }) => linesIn(project, foundIn(project, kind.caches) ?? [])),
  );
}

/** Lines of an ignore file in the project's folder, as lines of one at the top. */
export function linesIn({ folder }: Project, lines: string[]): string[] {
  return lines.map((line) => folder !== "" && line.startsWith("/") ? lineFor(folder) + line : line);
}

/** Each item once, or undefined for none. */
export function distinct(items: string[]): string[] | undefined {
  return items.length > 0 ? [...new Set(items)] : undefined;
}
