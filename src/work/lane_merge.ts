// A merge that conflicts in a lane's own worktree: opening it, and concluding it once it is resolved and staged.
// A replay that conflicts is opened as such a merge too. A record in the worktree's admin folder tells it from a merge that the user began.
import { proveMoveBack, proveReplay, proveUpdate } from "../claim/branch_proof.ts";
import type { Conflict, ResolvedFile, Ruling } from "../claim/claim.ts";
import { rememberOpenMerge } from "../conflicts/memory.ts";
import { describeConflict, readSides, runResolver, type Side } from "../conflicts/report.ts";
import { join } from "../deps.ts";
import { listUntrackedFiles, readCheckout, readHead, uncommittedPaths } from "../git/checkout.ts";
import { lookUpCommit } from "../git/commits.ts";
import { diffTrees } from "../git/diff.ts";
import { readSignatures } from "../git/identity.ts";
import { type MergeAnswer, mergeCommits } from "../git/merge.ts";
import { missingObjects } from "../git/objects.ts";
import { branchRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import { quitMerge, stageResolved, stageUnmerged, startMerge } from "../git/write_checkout.ts";
import { writeUserCommits } from "../git/write_commits.ts";
import { acceptNamed } from "../losses/named.ts";
import { commitMessageHook } from "../publish/hooks.ts";
import { publishStaged, runPostMergeHook } from "../publish/publish.ts";
import type { UpdateLog } from "../records/updates.ts";
import type { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import type { Target } from "../repo/target.ts";
import { setAside } from "../scratch/conflict_setup.ts";
import { readResolution } from "../scratch/resolution.ts";
import { checkoutFormat } from "../store/format.ts";
import { isText, someFields } from "../store/shape.ts";
import { writeAtomically } from "../system/atomic_write.ts";
import { again, EXIT, hasCode, holdfast, HoldfastError, laneArgs, must, remedy } from "../system/errors.ts";
import { exists, lstat, readText } from "../system/files.ts";
import { isRecord, listed, quote } from "../system/text.ts";
import { recoverRemedy } from "./lane_path.ts";
import { type Replay, writeReplay } from "./replay.ts";

/** The branch that is merged into a lane. */
export interface Incoming {
  name: string;
  tip: string;
  /** Set where the lane is replayed on it instead. */
  replay?: Replay;
}

interface LaneMerge {
  incoming: Incoming;
  conflict: Conflict;
  /** `opening`: what the rules settled may not be staged yet. `handed-over`: the `resolve` command has run. */
  state: "opening" | "open" | "handed-over";
  /** The commit that concludes it, once that is written. */
  after?: string;
}

export const LANE_MERGE = checkoutFormat({
  place: "holdfast-merge.json",
  version: 2,
  // A reader of format 1 would conclude a replay as a merge.
  versionOf: ({ incoming }: LaneMerge) => incoming.replay ? 2 : 1,
  shape: someFields<LaneMerge>({ incoming: isRecord, conflict: isRecord, state: isText }),
  holds: "The conflict that `update` has left open in a lane.",
  until: "`update` finds the merge ended",
});

export interface LaneMergeJob {
  context: Context;
  id: string;
  lane: string;
  /** Its config has the rules, and the `resolve` command. */
  target: Target;
  checkout: Worktree;
  noVerify?: boolean;
  log?: UpdateLog;
}

export interface ConcludedMerge {
  incoming: Incoming;
  before: string;
  after: string;
  files: ResolvedFile[];
}

const mergeHead = ({ gitDir }: Worktree): string => join(gitDir, "MERGE_HEAD");

/** Writes the merge commit, or the replayed commits, that bring the lane from `from` to `tree`. Returns the new tip. */
export async function commitMerge(
  { context, id, lane, noVerify, target }: Omit<LaneMergeJob, "checkout" | "target"> & { target?: Target },
  from: string,
  { name, tip, replay }: Incoming,
  tree: string,
): Promise<string> {
  const { repo } = context;
  if (replay) {
    return await writeReplay(context, { lane, replay, onto: tip, tree, rules: { id, target: must(target) } });
  }
  const text = `Merge branch '${name}' into ${lane}\n`;
  const hook = noVerify ? undefined : await commitMessageHook(context, branchRef(lane));
  const commit = { parents: [from, tip], tree, message: await hook?.(text, lane) ?? text };
  return must((await writeUserCommits(repo, [commit], await readSignatures(repo)))[0]).oid;
}

/** audit/ownership.ts reads these. A replay is not logged as a rebase, since it drops the parent's old hunks on purpose. */
export function reflogReason({ name, tip, replay }: Incoming): string {
  return replay ? `replay to follow ${name} onto ${tip}` : `merge ${name}`;
}

export function conflictOf(
  lane: string,
  { ours, theirs, tree, conflicts }: MergeAnswer,
  ruling?: Ruling,
): Conflict {
  return { lane, kind: "merge", paths: ruling?.left ?? conflicts, ruling, ours, theirs, tree };
}

function withMergeLock<T>({ context, lane, id }: LaneMergeJob, work: () => Promise<T>): Promise<T> {
  return withLock(context, `merge into ${lane}`, id, work);
}

function save({ checkout }: LaneMergeJob, merge: LaneMerge): LaneMerge {
  LANE_MERGE.file(checkout.gitDir).write(merge);
  return merge;
}

/** Opens the merge in the lane. Throws the conflict, unless the `resolve` command settles it. */
export function openLaneMerge(
  job: LaneMergeJob,
  incoming: Incoming,
  answer: MergeAnswer,
  ruling: Ruling,
): Promise<ConcludedMerge> {
  const { context: { repo }, lane, checkout } = job;
  return withMergeLock(job, async () => {
    if (!incoming.replay) await rememberOpenMerge(repo, { lane, incoming: incoming.tip, ruling }, answer);
    const conflict = conflictOf(lane, answer, ruling);
    const opening = save(job, { incoming, conflict, state: "opening" });
    await startMerge(repo, checkout, answer, incoming.name);
    const merge = await finishOpening(job, opening);
    if (!await handOver(job, merge)) throw await laneConflict(repo, incoming, conflict, checkout.path);
    return await conclude(job, merge, "resolve");
  });
}

/** Goes on with the merge that an earlier command opened in the lane. Null where there is none. */
export async function resumeLaneMerge(
  job: LaneMergeJob,
  { ask, acceptLoss }: { ask?: (plan: string[]) => Promise<void>; acceptLoss?: boolean },
): Promise<ConcludedMerge | null> {
  const { context, lane, checkout } = job;
  if (!LANE_MERGE.file(checkout.gitDir).exists()) return null;
  return await withMergeLock(job, async () => {
    const saved = LANE_MERGE.file(checkout.gitDir).read();
    const head = await readHead(context.repo, checkout);
    const merging = readText(mergeHead(checkout))?.trim();
    const isOpen = saved && (merging === saved.incoming.tip || merging === saved.conflict.theirs);
    // A replay is not finished by `git commit`, which makes a merge of it.
    const isCommittedReplay = saved?.incoming.replay && await isMergeOf(context.repo, head, saved);
    if (!saved || (head !== saved.conflict.ours && !isCommittedReplay)) {
      // A kill came between the move of the branch and the end of the merge.
      if (isOpen && (head === saved.after || await isMergeOf(context.repo, head, saved))) {
        await quitMerge(context.repo, checkout);
      }
    } else if (
      isCommittedReplay || (isOpen && (saved.state !== "opening" || mergedAt(checkout) !== undefined))
    ) {
      const { name, replay } = saved.incoming;
      await ask?.([
        `Conclude the open ${replay ? `replay of ${lane} on ${name}` : `merge of ${name} into ${lane}`}.`,
      ]);
      if (acceptLoss) acceptNamed(context.repo, lane);
      const merge = saved.state === "opening" && !isCommittedReplay ? await finishOpening(job, saved) : saved;
      return await conclude(job, merge, await handOver(job, merge) ? "resolve" : "person");
    } else if (saved.state === "opening" && (isOpen || !merging)) await clearKilledMerge(job, saved);
    LANE_MERGE.file(checkout.gitDir).remove();
    return null;
  });
}

async function isMergeOf(
  repo: Repository,
  commit: string,
  { conflict, incoming }: LaneMerge,
): Promise<boolean> {
  const { parents } = await lookUpCommit(repo, commit);
  return parents.join() === [conflict.ours, incoming.tip].join();
}

/** When git finished the merge. git writes MERGE_MSG last. */
function mergedAt({ gitDir }: Worktree): number | undefined {
  return lstat(join(gitDir, "MERGE_MSG"))?.mtimeMs;
}

/** Takes away what a git that was killed in the merge has written. It is set aside, as someone may have edited it. */
async function clearKilledMerge(
  { context, checkout }: LaneMergeJob,
  { conflict: { ours, theirs }, incoming }: LaneMerge,
): Promise<void> {
  const { repo } = context;
  const { tree } = await lookUpCommit(repo, ours);
  const merge = must(
    (await mergeCommits(repo, [{ ours, theirs: incoming.replay ? theirs : incoming.tip, attributes: tree }]))[
      0
    ],
  );
  const [changes = []] = await diffTrees(repo, [[tree, merge.tree]]);
  const state = await readCheckout(repo, checkout);
  const dirty = new Set([...uncommittedPaths(state), ...await listUntrackedFiles(repo, checkout)]);
  const paths = [...new Set([...merge.conflicts, ...changes.map(({ path }) => path)])].filter((path) =>
    dirty.has(path)
  );
  if (paths.length > 0) {
    const place = setAside(checkout, paths);
    context.warn(
      `A merge was killed, and starts again. What it had written is in ${place}: ${listed(paths)}.`,
    );
    await stageResolved(repo, checkout, tree, paths);
  }
  await quitMerge(repo, checkout);
}

async function finishOpening(job: LaneMergeJob, merge: LaneMerge): Promise<LaneMerge> {
  const { context: { repo }, checkout } = job;
  const { tree, files, unmerged } = must(merge.conflict.ruling);
  // `theirs` may be a stand-in commit that only gave git the right merge base. The merge commit must have the real
  // parent.
  writeAtomically(mergeHead(checkout), `${merge.incoming.tip}\n`);
  // A file that was written after the merge was staged before a kill, or has been edited since.
  const isAsMerged = (path: string): boolean => {
    const stats = lstat(join(checkout.path, path));
    return !stats?.size || stats.mtimeMs <= (mergedAt(checkout) ?? 0);
  };
  await stageResolved(repo, checkout, tree, files.map(({ path }) => path).filter(isAsMerged));
  await stageUnmerged(repo, checkout, tree, unmerged?.filter(({ path }) => isAsMerged(path)));
  return save(job, { ...merge, state: "open" });
}

/** Runs the config's `resolve` command, once for a merge. Returns whether it ran and passed. */
async function handOver(job: LaneMergeJob, merge: LaneMerge): Promise<boolean> {
  const { context, id, target, checkout } = job;
  const { incoming, conflict, state } = merge;
  if (target.config.resolve === undefined || state === "handed-over") return false;
  const problem = await runResolver(context, target.config.resolve, {
    id,
    target: target.name,
    headline: `${causeOf(incoming, conflict)}.`,
    conflict,
    sides: await sidesOf(context.repo, incoming, conflict),
    worktree: checkout.path,
  });
  save(job, { ...merge, state: "handed-over" });
  if (problem !== null) context.warn(problem);
  return problem === null;
}

/** Verifies what is staged, and commits it. */
async function conclude(
  job: LaneMergeJob,
  merge: LaneMerge,
  by: "resolve" | "person",
): Promise<ConcludedMerge> {
  const { context, id, lane, target, checkout } = job;
  const { repo } = context;
  const { incoming } = merge;
  const head = await readHead(repo, checkout);
  // The `resolve` command may have made the commit itself.
  const hasMergeCommit = await isMergeOf(repo, head, merge);
  if (hasMergeCommit && incoming.replay) await reopen(job, merge, head);
  const isCommitted = hasMergeCommit && !incoming.replay;
  const conflict = await withoutPruned(repo, {
    ...merge.conflict,
    ...isCommitted && { theirs: incoming.tip },
  });
  const { ours: from, theirs } = conflict;
  const { after: tree, files = [] } = await readResolution(context, {
    id,
    target,
    targetSide: "theirs",
    checkout,
    conflict,
    by,
    wayToAcceptLoss: `conclude the merge with ${
      context.spell(holdfast(laneArgs(["update"], [lane], "--accept-loss")))
    }`,
  }).catch(async (error: unknown) => {
    if (!(error instanceof HoldfastError) || !hasCode(error, "conflict")) throw error;
    const stop = await laneConflict(repo, incoming, conflict, checkout.path);
    throw stop.with({
      message: `${error.message}\n${stop.message}`,
      remedies: [...error.remedies, ...exists(mergeHead(checkout)) ? stop.remedies : []],
    });
  });

  let to = head;
  if (isCommitted) job.log?.note(lane, from, to);
  else {
    to = await commitMerge(job, from, incoming, tree);
    const update = { from, to, incoming: incoming.tip, incomingWithCopies: theirs, resolved: files };
    const proof = await (incoming.replay ? proveReplay : proveUpdate)(repo, {
      ref: branchRef(lane),
      ...update,
    });
    await stageResolved(
      repo,
      checkout,
      tree,
      files.filter(({ by }) => by === "regenerate").map(({ path }) => path),
    );
    if (incoming.replay) save(job, { ...merge, state: "handed-over", after: to });
    job.log?.note(lane, from, to);
    await publishStaged(context, proof, { id, reason: reflogReason(incoming) });
    await quitMerge(repo, checkout);
    if (!incoming.replay) await runPostMergeHook(context, [checkout], from);
  }
  LANE_MERGE.file(checkout.gitDir).remove();
  return { incoming, before: from, after: to, files };
}

/** Takes the merge commit `head` off the lane, and leaves its files staged, as they were before `git commit`. */
async function reopen(
  { context, id, lane, checkout }: LaneMergeJob,
  { incoming, conflict: { ours } }: LaneMerge,
  head: string,
): Promise<void> {
  writeAtomically(mergeHead(checkout), `${incoming.tip}\n`);
  const proof = proveMoveBack(branchRef(lane), head, ours, [{ before: ours, after: head }]);
  await publishStaged(context, proof, { id, reason: `undo update ${id}` });
}

/** No ref keeps the rules' tree. If `git gc` has taken it, their files count as resolved by hand. */
async function withoutPruned(repo: Repository, conflict: Conflict): Promise<Conflict> {
  const { ruling } = conflict;
  if (!ruling?.keeper || (await missingObjects(repo, [ruling.keeper])).length === 0) return conflict;
  return { ...conflict, ruling: { ...ruling, keeper: null, files: [] } };
}

function causeOf(incoming: Incoming, { lane, paths }: Conflict): string {
  return `${lane} conflicts with ${incoming.name} on ${listed(paths)}`;
}

function sidesOf(repo: Repository, incoming: Incoming, { lane, ours, paths }: Conflict): Promise<Side[]> {
  return readSides(repo, paths, { name: lane, tip: ours }, [incoming]);
}

/** The error for a conflict that is open in `worktree`, or that the lane has no worktree for. */
export async function laneConflict(
  repo: Repository,
  incoming: Incoming,
  conflict: Conflict,
  worktree: string | null,
): Promise<HoldfastError> {
  const { lane, paths, ruling } = conflict;
  const cause = causeOf(incoming, conflict);
  const sides = await sidesOf(repo, incoming, conflict);
  const details = { conflict: { lane, paths, worktree } };
  if (worktree === null) {
    const report = describeConflict({
      ...conflict,
      ruling: ruling && { ...ruling, files: [], toRegenerate: [] },
    }, sides);
    return new HoldfastError(
      "conflict",
      `${cause}, and has no worktree to resolve that in. Nothing changed.\n${report}`,
      {
        remedies: [recoverRemedy(lane, "gives it one; then update again")],
        details,
      },
    );
  }
  const git = `git -C ${quote(worktree)}`;
  const what = incoming.replay ? "replay" : "merge";
  return new HoldfastError(
    "conflict",
    `${cause}.\n${
      describeConflict(conflict, sides)
    }\nThe ${what} is open in ${worktree}: edit those files, and git add them.`,
    {
      exitCode: EXIT.stopped,
      remedies: [
        ruling
          ? again([], `checks the resolution, and concludes the ${what}`)
          : remedy(`${git} commit --no-edit`, "concludes the merge, once it is resolved"),
        remedy(`${git} merge --abort`, "aborts it"),
      ],
      details,
    },
  );
}
