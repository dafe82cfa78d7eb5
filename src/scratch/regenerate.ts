// The `regenerate` rule: the user's command writes files anew, in a checkout that is kept for this.
import { join } from "../deps.ts";
import { diffTrees } from "../git/diff.ts";
import type { Stages } from "../git/merge.ts";
import { type Entry, isRegularFile, listTreeFiles, modeOf, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { stageAll, writeIndexTree } from "../git/write_checkout.ts";
import { type Edit, writeCommits } from "../git/write_commits.ts";
import type { ConflictRule } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { logsFolder } from "../repo/logs.ts";
import type { Target } from "../repo/target.ts";
import { changesUndone, lockfileBreach, withoutCheckout } from "../rules/lockfile.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { mapThree, quoted } from "../rules/three_way.ts";
import { groupBy } from "../system/collections.ts";
import { hasCode, messageOf, must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT, removeFile } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { listed, printable, randomId } from "../system/text.ts";
import { cleanCheckout } from "./clean_start.ts";
import { runCommand } from "./command.ts";
import { pathsWithMarkers } from "./markers.ts";
import { watchingSharedGit } from "./shared_git.ts";

/** The name of the checkout and of its lock. It is kept like that of a target's checks, and no branch has this name. */
export const REGENERATE_CHECKOUT = "regenerated files";

export interface Regeneration {
  id: string;
  target: Target;
  lane: string;
  /** It has every other path resolved, and the target's side of `paths`. */
  tree: string;
  paths: string[];
  /** The versions of `paths` in the merge. Without them, nothing shows what a side had changed. */
  stages?: ReadonlyMap<string, Stages>;
}

interface Run {
  tree: string;
  paths: string[];
  /** Why the run's files are no merge of the sides, if they are none. */
  breach: string | null;
  /** The changes of either side that the files lack. */
  undone: Set<string>;
  /** The edits that put the other side's files in place of those that the run started from. */
  otherSide: Edit[];
}

/** The new tree and the paths that were written, or why the conflict stays. */
export type Regenerated = { tree: string; paths: string[] } | { reason: string };

const commandOf = (rule: ConflictRule | undefined): string | undefined =>
  typeof rule === "object" ? rule.regenerate : undefined;

/** Runs each command for all its paths. */
export async function regenerate(context: Context, job: Regeneration): Promise<Regenerated> {
  const rules = await rulesFor(context.repo, job.target.config, job.paths);
  const byCommand = groupBy(job.paths, (path) => commandOf(rules.get(path)));
  const failure = (paths: string[], problem: string): Regenerated => (
    { reason: `The regenerate rule does not settle ${listed(paths)}: ${problem}`.trimEnd() }
  );
  if (byCommand.has(undefined)) {
    return failure(must(byCommand.get(undefined)), "the config no longer has it.");
  }

  let result = { tree: job.tree, paths: job.paths };
  for (const command of new Set(Array.from(rules.values(), commandOf))) {
    const paths = must(byCommand.get(command));
    const run = (): Promise<Run | string> =>
      keepingBothSides(context, { ...job, tree: result.tree, paths }, must(command));
    const outcome = await withLock(context, REGENERATE_CHECKOUT, job.id, run).catch((error: unknown) => {
      if (hasCode(error, "interrupted", "lock-timeout")) throw error;
      return `its command could not be run: ${messageOf(error)}`;
    });
    if (typeof outcome === "string") return failure(job.paths, outcome);
    result = { tree: outcome.tree, paths: [...new Set([...result.paths, ...outcome.paths])] };
  }
  return result;
}

/**
 * A package manager keeps what its lockfile had, so a run from the target's side drops what the lane changed only
 * there. A run from the lane's side tells such a loss from a change that the merged manifests force.
 */
async function keepingBothSides(context: Context, job: Regeneration, command: string): Promise<Run | string> {
  const first = await runOne(context, job, command);
  if (typeof first === "string" || (first.breach === null && first.undone.size === 0)) return first;
  if (first.otherSide.length === 0) return must(first.breach);
  const [start] = await writeCommits(context.repo, [{ parents: [], tree: job.tree, edits: first.otherSide }]);
  const second = await runOne(context, { ...job, tree: must(start).tree }, command);
  if (typeof second === "string") return first.breach ?? second;
  const lossesOf = (run: Run, other: Run): string[] =>
    [...run.undone].filter((one) => !other.undone.has(one));
  if (first.breach === null && lossesOf(first, second).length === 0) return first;
  if (second.breach === null && lossesOf(second, first).length === 0) return second;
  return first.breach ?? second.breach ??
    `its command drops a change of one side or the other, such as ${
      quoted(must(lossesOf(first, second)[0]))
    }.`;
}

/** Returns the result, or what went wrong. */
async function runOne(
  context: Context,
  { id, target, lane, tree: start, paths, stages }: Regeneration,
  command: string,
): Promise<Run | string> {
  const { repo } = context;
  const commit = must((await writeCommits(repo, [{ parents: [target.tip], tree: start }]))[0]).oid;
  const { checkout, state } = await cleanCheckout(context, REGENERATE_CHECKOUT, target, commit);
  const log = join(logsFolder(repo), `${id}-regenerate-${randomId(4)}.log`);
  const env = {
    HOLDFAST_ID: id,
    HOLDFAST_TARGET: target.name,
    HOLDFAST_LANE: lane,
    HOLDFAST_CONFLICTS: paths.join("\n"),
  };
  const options = { cwd: checkout.path, env, log, timeoutSeconds: target.config.checkTimeout };
  const { passed, outcome } = await watchingSharedGit(
    context,
    { what: "the regenerate command", folder: checkout.path, isScratch: true },
    () => runCommand(context, `Regenerating ${listed(paths, 3)} for ${lane}`, command, options),
  );
  if (!passed) return `its command ${outcome}. The log is ${log}\n${tailOf(log)}`;
  removeFile(log);

  await stageAll(repo, checkout);
  const [all = []] = await diffTrees(repo, [[start, await writeIndexTree(repo, checkout, [])]]);
  // Some files look edited in any checkout.
  const changes = all.filter(({ path }) => paths.includes(path) || !state.edited.has(path));
  const changed = changes.map(({ path }) => path);
  const rules = await rulesFor(repo, target.config, changed);
  const foreign = changed.filter((path) => commandOf(rules.get(path)) !== command);
  if (foreign.length > 0) return `its command also changed ${listed(foreign)}, for which it is not the rule.`;
  const gone = changes.filter(({ path, to }) => to === null && paths.includes(path)).map(({ path }) => path);
  if (gone.length > 0) return `its command deleted ${listed(gone)}.`;
  const marked = await pathsWithMarkers(repo, checkout, changes, commit);
  if (marked.length > 0) return `its command wrote conflict markers into ${listed(marked)}.`;

  const edits: Edit[] = [...changes];
  const run: Run = {
    tree: start,
    paths: [...new Set([...paths, ...changed])],
    breach: null,
    undone: new Set(),
    otherSide: [],
  };
  const untouched = paths.filter((path) => !changed.includes(path));
  if (untouched.length > 0) {
    run.breach = `its command left ${
      listed(untouched)
    } as the target has it, which would drop the lane's change.`;
  }
  const atStart = new Map(await listTreeFiles(repo, start));
  for (const path of run.paths) {
    const from = atStart.get(path) ?? null;
    const { to } = changes.find((change) => change.path === path) ?? { to: from };
    const sides = paths.includes(path) ? stages?.get(path)?.entries : undefined;
    if (sides) run.otherSide.push({ path, to: sides[sides[1] === from ? 2 : 1] });
    const entries = sides ?? [from, from, from];
    const texts = await plainTexts(repo, [...entries, to]);
    if (!texts || !isRegularFile(to)) continue;
    const versions = mapThree([0, 1, 2], (at) => must(texts[at]));
    const text = withoutCheckout(versions, must(texts[3]), checkout.path);
    if (text === null) {
      return `its command wrote the name of holdfast's checkout, ${checkout.path}, into ${listed([path])}.`;
    }
    if (text !== texts[3]) edits.push({ path, to: { mode: modeOf(to), text } });
    const breach = lockfileBreach(versions, text);
    if (breach !== null) run.breach ??= printable(`in ${path}, ${breach}.`);
    for (const change of changesUndone(versions, text)) run.undone.add(change);
  }
  return { ...run, tree: must((await writeCommits(repo, [{ parents: [], tree: start, edits }]))[0]).tree };
}

/** An absent file reads as empty. Null if one is binary, or too large to read. */
async function plainTexts(repo: Repository, entries: (Entry | null)[]): Promise<string[] | null> {
  const oids = entries.filter(isRegularFile).map(oidOf);
  const texts = await readSmallTexts(repo, oids, { each: FILE_SIZE_LIMIT, total: Infinity });
  const all = entries.map((entry) => entry === null ? "" : texts.get(oidOf(entry)));
  return all.every((text) => text !== undefined) ? all : null;
}
