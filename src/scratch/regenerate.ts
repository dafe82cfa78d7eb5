// The `regenerate` rule: the user's command writes files anew, in a checkout that is kept for this.
import { join } from "../deps.ts";
import { diffTrees } from "../git/diff.ts";
import { stageAll, writeIndexTree } from "../git/write_checkout.ts";
import { writeCommits } from "../git/write_commits.ts";
import type { ConflictRule } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { logsFolder } from "../repo/logs.ts";
import type { Target } from "../repo/target.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { groupBy } from "../system/collections.ts";
import { hasCode, messageOf, must } from "../system/errors.ts";
import { removeFile } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { listed, randomId } from "../system/text.ts";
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
}

/** The new tree and the paths that were written, or why the conflict stays. */
export type Regenerated = { tree: string; paths: string[] } | { reason: string };

const commandOf = (rule: ConflictRule | undefined): string | undefined =>
  typeof rule === "object" ? rule.regenerate : undefined;

/** Runs each command once, for all its paths. */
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
    const run = (): ReturnType<typeof runOne> =>
      runOne(context, { ...job, tree: result.tree, paths }, must(command));
    const outcome = await withLock(context, REGENERATE_CHECKOUT, job.id, run).catch((error: unknown) => {
      if (hasCode(error, "interrupted", "lock-timeout")) throw error;
      return `its command could not be run: ${messageOf(error)}`;
    });
    if (typeof outcome === "string") return failure(job.paths, outcome);
    result = { tree: outcome.tree, paths: [...new Set([...result.paths, ...outcome.paths])] };
  }
  return result;
}

/** Returns the result, or what went wrong. */
async function runOne(
  context: Context,
  { id, target, lane, tree: start, paths }: Regeneration,
  command: string,
): Promise<{ tree: string; paths: string[] } | string> {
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
  const untouched = paths.filter((path) => !changed.includes(path));
  if (untouched.length > 0) {
    return `its command left ${listed(untouched)} as the target has it, which would drop the lane's change.`;
  }
  const marked = await pathsWithMarkers(repo, checkout, changes, commit);
  if (marked.length > 0) return `its command wrote conflict markers into ${listed(marked)}.`;
  const [written] = await writeCommits(repo, [{ parents: [], tree: start, edits: changes }]);
  return { tree: must(written).tree, paths: changed };
}
