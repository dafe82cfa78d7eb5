// The `regenerate` rule: the user's command writes files anew, in a checkout that is kept for this.
import { join } from "../deps.ts";
import { diffTrees } from "../git/diff.ts";
import type { MergeAnswer } from "../git/merge.ts";
import { stageAll, writeIndexTree } from "../git/write_checkout.ts";
import { type Edit, writeCommits } from "../git/write_commits.ts";
import type { ConflictRule } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { logsFolder } from "../repo/logs.ts";
import type { Target } from "../repo/target.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { quoted } from "../rules/three_way.ts";
import { groupBy } from "../system/collections.ts";
import { hasCode, messageOf, must } from "../system/errors.ts";
import { removeFile } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { listed, randomId } from "../system/text.ts";
import { cleanCheckout } from "./clean_start.ts";
import { runCommand } from "./command.ts";
import { pathsWithMarkers } from "./markers.ts";
import { otherStarts, readRun, type Run } from "./regenerated.ts";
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
  /** git's merge, in which `paths` conflict. */
  merge: Pick<MergeAnswer, "tree" | "stages">;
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
    { reason: `The regenerate rule cannot resolve ${listed(paths)}: ${problem}`.trimEnd() }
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
    const [written] = await writeCommits(context.repo, [{
      parents: [],
      tree: result.tree,
      edits: outcome.edits,
    }]);
    const all = new Set([...result.paths, ...outcome.edits.map(({ path }) => path)]);
    result = { tree: must(written).tree, paths: [...all] };
  }
  return result;
}

/**
 * A package manager keeps what its lockfile had, so a run from the target's side drops what the lane changed only
 * there. The command then runs from the lane's side, and last from a merge of both.
 * What every run drops, the merged manifests have made obsolete.
 */
async function keepingBothSides(context: Context, job: Regeneration, command: string): Promise<Run | string> {
  const first = await runOne(context, job, command, []);
  if (typeof first === "string" || (first.breach === null && first.undone.size === 0)) return first;
  const runs = [first];
  const avoidable = (run: Run): string | undefined =>
    [...run.undone].find((change) => runs.some(({ undone }) => !undone.has(change)));
  for (const start of await otherStarts(context.repo, job, job.merge)) {
    const run = await runOne(context, job, command, start);
    if (typeof run === "string") continue;
    runs.push(run);
    const best = runs.find((one) => one.breach === null && avoidable(one) === undefined);
    if (best) return best;
  }
  const lost = avoidable(first) ?? [...first.undone][0];
  return first.breach ?? `its command drops a change that one side made, such as to ${quoted(must(lost))}.`;
}

/** Runs the command on the job's tree, with `edits` made first. Returns the result, or what went wrong. */
async function runOne(
  context: Context,
  { id, target, lane, tree, paths, merge }: Regeneration,
  command: string,
  edits: Edit[],
): Promise<Run | string> {
  const { repo } = context;
  const commit = must((await writeCommits(repo, [{ parents: [target.tip], tree, edits }]))[0]).oid;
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
  const [all = []] = await diffTrees(repo, [[tree, await writeIndexTree(repo, checkout, [])]]);
  // Some files look edited in any checkout.
  const changes = all.filter(({ path }) => paths.includes(path) || !state.edited.has(path));
  const changed = changes.map(({ path }) => path);
  const rules = await rulesFor(repo, target.config, changed);
  const foreign = changed.filter((path) => commandOf(rules.get(path)) !== command);
  if (foreign.length > 0) return `its command also changed ${listed(foreign)}, for which it is not the rule.`;
  const gone = changes.filter(({ path, to }) => to === null && paths.includes(path)).map(({ path }) => path);
  if (gone.length > 0) return `its command deleted ${listed(gone)}.`;
  const marked = await pathsWithMarkers(repo, checkout, changes, target.tip);
  if (marked.length > 0) return `its command wrote conflict markers into ${listed(marked)}.`;
  const run = await readRun(repo, changes, merge.stages, checkout.path);
  const isAsItStarted = (path: string): boolean => {
    const [end, start] = [changes, edits].map((list) => list.find((edit) => edit.path === path));
    return end === undefined || end.to === start?.to;
  };
  const untouched = paths.filter(isAsItStarted);
  if (typeof run === "string" || untouched.length === 0) return run;
  const breach = `its command left ${
    listed(untouched)
  } as the target has it, which would drop the lane's change.`;
  return { ...run, breach };
}
