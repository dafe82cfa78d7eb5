// A merge that conflicts in a lane's own worktree: opening it, and concluding it once it is resolved and staged.
// A record in the worktree's admin folder tells it from a merge that the user began.
import { proveUpdate } from "../claim/branch_proof.ts";
import type { Conflict, ResolvedFile, Ruling } from "../claim/claim.ts";
import { confirmPlan } from "../confirm.ts";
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

/** The branch that is merged into a lane. */
export interface Incoming {
  name: string;
  tip: string;
}

interface LaneMerge {
  incoming: Incoming;
  conflict: Conflict;
  /** `opening`: what the rules settled may not be staged yet. `handed-over`: the `resolve` command has run. */
  state: "opening" | "open" | "handed-over";
}

export const LANE_MERGE = checkoutFormat({
  place: "holdfast-merge.json",
  version: 1,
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
}

export interface ConcludedMerge {
  incoming: Incoming;
  before: string;
  after: string;
  files: ResolvedFile[];
}

const mergeHead = ({ gitDir }: Worktree): string => join(gitDir, "MERGE_HEAD");

/** The message as the `commit-msg` hook leaves it. */
export async function laneMergeMessage(
  { context, lane, noVerify }: Pick<LaneMergeJob, "context" | "lane" | "noVerify">,
  incoming: Incoming,
): Promise<string> {
  const message = `Merge branch '${incoming.name}' into ${lane}\n`;
  const hook = noVerify ? undefined : await commitMessageHook(context, branchRef(lane));
  return await hook?.(message, lane) ?? message;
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
    await rememberOpenMerge(repo, { lane, incoming: incoming.tip, ruling }, answer);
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
  { asks = false, acceptLoss = false },
): Promise<ConcludedMerge | null> {
  const { context, lane, checkout } = job;
  if (!LANE_MERGE.file(checkout.gitDir).exists()) return null;
  return await withMergeLock(job, async () => {
    const saved = LANE_MERGE.file(checkout.gitDir).read();
    const head = await readHead(context.repo, checkout);
    const merging = readText(mergeHead(checkout))?.trim();
    const isOpen = saved && (merging === saved.incoming.tip || merging === saved.conflict.theirs);
    if (head !== saved?.conflict.ours) {
      // A kill came between the move of the branch and the end of the merge.
      if (isOpen && await isMergeOf(context.repo, head, saved)) await quitMerge(context.repo, checkout);
    } else if (isOpen && (saved.state !== "opening" || mergedAt(checkout) !== undefined)) {
      if (asks) {
        await confirmPlan(context, [`Conclude the open merge of ${saved.incoming.name} into ${lane}.`]);
      }
      if (acceptLoss) acceptNamed(context.repo, lane);
      const merge = saved.state === "opening" ? await finishOpening(job, saved) : saved;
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
  { conflict: { ours }, incoming }: LaneMerge,
): Promise<void> {
  const { repo } = context;
  const { tree } = await lookUpCommit(repo, ours);
  const merge = must((await mergeCommits(repo, [{ ours, theirs: incoming.tip, attributes: tree }]))[0]);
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
  const isCommitted = await isMergeOf(repo, head, merge);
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
  if (!isCommitted) {
    const commit = { parents: [from, incoming.tip], tree, message: await laneMergeMessage(job, incoming) };
    to = must((await writeUserCommits(repo, [commit], await readSignatures(repo)))[0]).oid;
    const update = { from, to, incoming: incoming.tip, incomingWithCopies: theirs, resolved: files };
    const proof = await proveUpdate(repo, { ref: branchRef(lane), ...update });
    await stageResolved(
      repo,
      checkout,
      tree,
      files.filter(({ by }) => by === "regenerate").map(({ path }) => path),
    );
    await publishStaged(context, proof, { id, reason: `merge ${incoming.name}` });
    await quitMerge(repo, checkout);
    await runPostMergeHook(context, [checkout], from);
  }
  LANE_MERGE.file(checkout.gitDir).remove();
  return { incoming, before: from, after: to, files };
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
  return new HoldfastError(
    "conflict",
    `${cause}.\n${
      describeConflict(conflict, sides)
    }\nThe merge is open in ${worktree}: edit those files, and git add them.`,
    {
      exitCode: EXIT.stopped,
      remedies: [
        ruling
          ? again([], "checks the resolution, and concludes the merge")
          : remedy(`${git} commit --no-edit`, "concludes the merge, once it is resolved"),
        remedy(`${git} merge --abort`, "calls it off"),
      ],
      details,
    },
  );
}
