// From the kinds of a project to the settings that `init` proposes, and what the user should know of them.
import { basename } from "../deps.ts";
import { listIgnored } from "../git/checkout.ts";
import { ignoredAt, matchPatterns } from "../git/ignore.ts";
import { folderIds } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import type { Config, ConflictRule } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { groupBy } from "../system/collections.ts";
import { refusal, remedy } from "../system/errors.ts";
import { listFolder } from "../system/files.ts";
import { listed, printable } from "../system/text.ts";
import { forgeSettings } from "./forge_settings.ts";
import { distinct, findCaches, findCheck, findSetup, type FoundCheck, linesIn } from "./gate.ts";
import { KINDS } from "./kinds.ts";
import { findParts, foundIn, type Part } from "./parts.ts";
import { inFolder, isSample, lineFor, Project } from "./project.ts";
import { installSteps, unlistedSteps } from "./unlisted_inputs.ts";
import { otherCiCommands } from "./workflows.ts";

const CHECK_TIMEOUT_SECONDS = 1800;

/** Local settings that tests read. Those for production and staging are not proposed for copying. */
const LOCAL_SETTINGS = /^(\.env(\.(test|development))?(\.local)?|\.dev\.vars|\.npmrc)$/;
/** A folder may have such a name too, so one without an ending counts only in capitals. */
const CHANGELOGS = [
  /^(change[-_]?log|changes|history|news|release[-_]?notes)\.(md|markdown|rst|txt|adoc)$/i,
  /^(CHANGELOG|ChangeLog|CHANGES|HISTORY|NEWS)$/,
];
const TESTS = "test/ tests/ __tests__/ spec/ *.test.* *.spec.* *_test.* test_*.py conftest.py".split(" ");
const TEST_SETTINGS = "jest.config.* vitest.config.* .mocharc.* pytest.ini".split(" ");
/** uv and Poetry put a .gitignore into the folder that they make. */
const IGNORES_ITSELF = ["/.venv/"];

export type Settings = Partial<
  Pick<
    Config,
    | "target"
    | "check"
    | "checkTimeout"
    | "guard"
    | "setup"
    | "setupInputs"
    | "setupOutputs"
    | "caches"
    | "copy"
    | "disposable"
    | "conflicts"
    | "forge"
    | "propose"
  >
>;

export interface Proposal {
  kinds: string[];
  settings: Settings;
  /** Where the check is one for each package: the same tests as one command. */
  oneCheck?: string;
  /** The check without the builds before the tests, if it has any. */
  testsAlone?: string;
  /** Patterns for the files that look like tests. They are proposed as a comment. */
  guard?: string[];
  /** Why `setup` will run before every check, if it will. */
  unlistedInput?: string;
  warnings: string[];
}

/** `checkout` is looked at for ignored files. A given `check` replaces the one that would be found. */
export async function propose(
  repo: Repository,
  target: Target,
  checkout: Checkout,
  givenCheck?: string,
): Promise<Proposal> {
  const top = await Project.read(repo, target.tip);
  const unread = brokenManifests(top, target);
  const parts = findParts(top);
  const found: FoundCheck = givenCheck === undefined ? findCheck(parts) : { check: givenCheck, warnings: [] };
  const { setup = "", setupInputs = [], ...outputs } = await findSetup(repo, top, parts);
  const [unlisted] = await unlistedSteps(repo, top, installSteps(top, setup), setupInputs);
  // Where `setup` runs before every check, none is skipped, and each would pay for it.
  const byPackage = unlisted ? undefined : found.byPackage;
  const { disposable, notIgnored } = await writtenByTools(repo, target, parts);
  return {
    kinds: [...new Set(parts.map(({ kind }) => kind.name))],
    settings: {
      check: byPackage ?? found.check,
      checkTimeout: CHECK_TIMEOUT_SECONDS,
      ...setup && { setup, setupInputs, ...outputs },
      // Only the check that was found cleans what it must in them.
      caches: givenCheck === undefined ? findCaches(parts) : undefined,
      copy: localSettings(await listIgnored(repo, checkout)),
      disposable,
      conflicts: conflictRules(top, parts),
      ...forgeSettings(repo, target),
    },
    oneCheck: byPackage && found.check,
    guard: await testPatterns(repo, top),
    testsAlone: found.testsAlone,
    unlistedInput: unlisted?.reason,
    warnings: [
      ...uncommittedManifests(top, checkout, target),
      ...unread,
      ...found.warnings,
      ...await otherCiCommands(repo, target.tip, top, `${setup}\n${found.check ?? ""}`),
      ...notIgnored,
    ],
  };
}

async function testPatterns(repo: Repository, top: Project): Promise<string[] | undefined> {
  const patterns = [...TESTS, ...TEST_SETTINGS];
  const used = new Set((await matchPatterns(repo, patterns, top.files())).values());
  return distinct(patterns.filter((_, at) => used.has(at)));
}

/** Refuses a broken manifest at the top. One in a subfolder may be a template, and only gets a warning. */
function brokenManifests(top: Project, { name }: Target): string[] {
  return (["package.json", "deno.json", "deno.jsonc"] as const).flatMap((file) =>
    top.foldersWith(file).filter(({ folder }) => !isSample(folder)).flatMap((project) => {
      const problem = project.jsonProblem(file);
      if (problem === null) return [];
      const finding = `${printable(project.path(file))} on ${name} cannot be read: ${problem}.`;
      if (project.folder !== "") return [finding];
      const wayOn = remedy(`Correct ${file}, commit it on ${name}, and run the same command again.`);
      throw refusal("bad-manifest", finding, wayOn);
    })
  );
}

/** Of what the tools write: the folders that git ignores, and a warning for each path that it does not. */
async function writtenByTools(
  repo: Repository,
  target: Target,
  parts: Part[],
): Promise<{ disposable?: string[]; notIgnored: string[] }> {
  const written = parts.flatMap(({ project, kind, commands }) =>
    [...foundIn(project, kind.outputs) ?? [], ...commands.writesLockfile ? kind.lockfiles : []]
      .map((line) => ({
        project,
        line,
        name: line.replace(/^\/|\/$/g, ""),
        isLockfile: kind.lockfiles.includes(line),
      }))
      .filter(({ name }) => !project.has(name))
      .map((one) => ({ ...one, path: project.path(one.name) + (one.line.endsWith("/") ? "/" : "") }))
  );
  const ignored = await ignoredAt(repo, target.tip, written.map(({ path }) => path));
  for (const [folder, inner] of groupBy(written, ({ project }) => project.folder)) {
    const [tree] = folder === "" ? [] : await folderIds(repo, [target.tip], folder);
    const paths = inner.map(({ project, path }) => project.relative(path));
    for (const path of tree ? await ignoredAt(repo, tree, paths) : []) ignored.add(`${folder}/${path}`);
  }
  const folders = written.filter(({ path }) => path.endsWith("/") && ignored.has(path));
  const exposed = written.filter(({ line, path }) => !ignored.has(path) && !IGNORES_ITSELF.includes(line));
  return {
    disposable: distinct(folders.flatMap(({ project, line }) => linesIn(project, [line.slice(0, -1)]))),
    notIgnored: exposed.map(({ path, isLockfile }) =>
      `${printable(path)} is not ignored, so a lane that has it counts as having uncommitted work. ` +
      (isLockfile ? "Commit it, or add it to .gitignore." : "Add it to .gitignore.")
    ),
  };
}

/** A folder of such a name is a virtual environment, which leads back to the checkout that it was made in. */
function localSettings(ignored: string[]): string[] | undefined {
  const matching = ignored.filter((path) => LOCAL_SETTINGS.test(basename(path)));
  const names = matching.filter((path) => !path.endsWith("/")).map((path) => basename(path));
  const folders = matching.filter((path) => path.endsWith("/") && names.includes(basename(path)));
  return distinct([...names, ...folders.map((path) => `!${basename(path)}/`)]);
}

function conflictRules(top: Project, parts: Part[]): Config["conflicts"] {
  const rules: [string, ConflictRule][] = CHANGELOGS.flatMap((name) => top.named(name)).map((
    file,
  ) => [file, "union"]);
  for (const { project, kind: { manifests, lockfiles, regenerate } } of parts) {
    for (const file of manifests) if (/\.jsonc?$/.test(file) && project.has(file)) rules.push([file, "json"]);
    for (const file of lockfiles) {
      if (!regenerate || !project.has(file)) continue;
      const pattern = project.folder === "" ? file : lineFor(project.path(file));
      rules.push([pattern, { regenerate: inFolder(project.folder, regenerate) }]);
    }
  }
  return rules.length > 0 ? Object.fromEntries(rules) : undefined;
}

function uncommittedManifests(project: Project, checkout: Checkout, target: Target): string[] {
  // The folder is listed, as a file system that ignores case would find "makefile" for "Makefile".
  const files = listFolder(checkout.path).filter((file) =>
    !project.has(file) && KINDS.some(({ manifests }) => manifests.includes(file))
  );
  return files.length > 0 ? [`Not committed on ${target.name}, and so not read: ${listed(files)}.`] : [];
}
