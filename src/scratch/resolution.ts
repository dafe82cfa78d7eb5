// Reading a resolution out of the checkout in which a merge is open, and refusing one that is not finished.
import type { Conflict, Resolution, ResolvedFile } from "../claim/claim.ts";
import { join } from "../deps.ts";
import { type CheckoutState, filesUnlike, readCheckout, readHead } from "../git/checkout.ts";
import { isAncestor, lookUpCommit } from "../git/commits.ts";
import { byPath, type Change, diffTrees } from "../git/diff.ts";
import { type MergeAnswer, mergeCommits } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { writeIndexTree } from "../git/write_checkout.ts";
import { writeCommits } from "../git/write_commits.ts";
import { judgeOfConfig, type RuleJudge } from "../losses/by_rule.ts";
import { describeLosses, type Loss } from "../losses/loss.ts";
import { type NamedLosses, noteNamed, unaccepted } from "../losses/named.ts";
import { restoreLosses } from "../losses/restore.ts";
import { lossesOfResolution } from "../losses/rule.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { type HoldfastError, must, refusal, type Remedy, remedy } from "../system/errors.ts";
import { exists, lstat } from "../system/files.ts";
import { isUtf8, listed, quote } from "../system/text.ts";
import { setupLeftovers } from "./conflict_setup.ts";
import { pathsWithMarkers } from "./markers.ts";
import { regenerate } from "./regenerate.ts";

/** A conflict that waits in a checkout, and the job that it belongs to. */
export interface OpenMerge {
  id: string;
  target: Target;
  /** `ours` in a landing, `theirs` in a merge into a lane. */
  targetSide: "ours" | "theirs";
  checkout: Checkout;
  conflict: Conflict;
  by: "resolve" | "person";
  /** How to say that a change outside the conflict is meant to be taken back. */
  wayToAcceptLoss: string;
  acceptedLosses?: NamedLosses;
}

function unfinished({ conflict, checkout }: OpenMerge, problem: string, advice: string): HoldfastError {
  return refusal(
    "conflict",
    `The merge of ${conflict.lane} in ${checkout.path} ${problem}`,
    remedy(advice),
  );
}

/**
 * What has been staged, with the files regenerated that had to wait for it. Throws unless that is a whole and sound
 * resolution. It changes nothing in the checkout.
 */
export async function readResolution(context: Context, open: OpenMerge): Promise<Resolution> {
  const { repo } = context;
  const { checkout, conflict: { lane, kind, ours, theirs, ruling, paths: left } } = open;
  const before = (await lookUpCommit(repo, ours)).tree;
  // The tree that was saved with the conflict is unreachable, and may have been pruned.
  const merge = must((await mergeCommits(repo, [{ ours, theirs, attributes: before }]))[0]);
  const state = await readCheckout(repo, checkout, { others: true });
  const waiting = await leftToRegenerate(context, open, merge, state);
  await refuseUnstaged(context, open, state, waiting);
  const leftovers = await setupLeftovers(repo, checkout, state.untracked);
  const staged = await writeIndexTree(repo, checkout, [...leftovers.staged, ...waiting]);

  const starts = [ruling?.keeper ? ruling.tree : merge.tree, before];
  const [sinceRules = [], sinceOurs = []] = (await diffTrees(
    repo,
    starts.map((tree) => [tree, staged]),
  )).map((changes) => changes.filter(({ path }) => !waiting.includes(path)));
  const conflicting = new Set([...left, ...ruling?.toRegenerate ?? [], ...merge.conflicts]);
  const edited = new Set(
    [...conflicting].filter((path) => !ruling?.files.some((file) => file.path === path)),
  );
  for (const { path } of sinceRules) edited.add(path);
  const fromOurs = byPath(sinceOurs);

  const marked = await pathsWithMarkers(
    repo,
    checkout,
    [...edited].flatMap((path) => fromOurs.get(path) ?? []),
    theirs,
  );
  if (marked.length > 0) {
    const advice = "Remove them there, and git add the files.";
    throw unfinished(open, `still has conflict markers in ${listed(marked)}.`, advice);
  }
  const unconflicted = [...edited].filter((path) => !conflicting.has(path));
  const settled = (ruling?.files ?? []).filter(({ path, by }) => by !== "remembered" && !edited.has(path));
  await refuseLosses(context, open, staged, new Set([...waiting, ...settled.map(({ path }) => path)]));
  const { tree: after, paths: regenerated } = await withRegenerated(context, open, merge, staged, waiting);
  if (unconflicted.length > 0) context.note(`The resolution also changes ${listed(unconflicted)}.`);
  if (leftovers.staged.length > 0) {
    context.warn(`Made by copy or setup, so not part of the resolution: ${listed(leftovers.staged)}.`);
  }
  const forgotten = state.untracked.filter((path) => !leftovers.untracked.has(path));
  if (forgotten.length > 0) {
    context.warn(`Not added, so not part of the resolution: ${listed(forgotten)}.`);
  }

  const [commit] = await writeCommits(repo, [{
    parents: [ours, theirs],
    tree: after,
    message: `Resolution of ${lane}\n`,
  }]);
  const named: ResolvedFile[] = [
    ...ruling?.files ?? [],
    ...[...edited].map((path) => ({ path, by: open.by })),
    ...regenerated.map((path): ResolvedFile => ({ path, by: "regenerate" })),
  ];
  const files = [...new Map(named.map((file) => [file.path, file])).values()];
  // Where union or json give the target's side, that has the lane's change already.
  const dropped = files.filter(({ path, by }) =>
    conflicting.has(path) && !fromOurs.has(path) && (by === open.by || by === "remembered")
  ).map(({ path }) => path);
  const paths = files.map(({ path }) => path);
  return { lane, kind, before, after, commit: must(commit).oid, paths, dropped, files };
}

/** Throws if `staged` undoes a change that was not in conflict. Rules have written, or will write, the paths `byRules`. */
async function refuseLosses(
  { repo }: Context,
  open: OpenMerge,
  staged: string,
  byRules: Set<string>,
): Promise<void> {
  const { checkout, conflict, targetSide, wayToAcceptLoss } = open;
  const judge: RuleJudge = async (files) => {
    const verdicts = await judgeOfConfig(repo, open.target.config)?.(files) ?? [];
    return files.map(({ path }, at) => byRules.has(path) ? { problem: null } : verdicts[at] ?? null);
  };
  const parents = [conflict.ours, conflict.theirs];
  const { oid: commit } = must((await writeCommits(repo, [{ parents, tree: staged }]))[0]);
  const found = await lossesOfResolution(repo, { commit, target: conflict[targetSide] }, judge);
  const losses = unaccepted(repo, conflict.lane, found, open.acceptedLosses);
  if (losses.length === 0) return;
  noteNamed(repo, conflict.lane, losses);

  const paths = listed(new Set(losses.map(({ path }) => path)));
  const problem = [`takes back changes that were not in conflict: ${paths}.`, ...describeLosses(losses)];
  const advice = `Bring them back there and git add them, or, if that is meant, ${wayToAcceptLoss}.`;
  const error = unfinished(open, problem.join("\n"), advice);
  throw error.with({ remedies: [...await wayToRestore(repo, checkout, staged, losses), ...error.remedies] });
}

/** A command that brings the losses back into the checkout, where there is a safe one. */
async function wayToRestore(
  repo: Repository,
  checkout: Checkout,
  staged: string,
  losses: Loss[],
): Promise<Remedy[]> {
  const { tree, restored, left } = await restoreLosses(repo, staged, losses);
  const [changes = []] = await diffTrees(repo, [[staged, tree]]);
  const isInTheWay = ({ path, from }: Change): boolean => from === null && !!lstat(join(checkout.path, path));
  if (changes.length === 0 || changes.some((change) => isInTheWay(change) || !isUtf8(change.path))) return [];
  const git = `git -C ${quote(checkout.path)} --literal-pathspecs`;
  const paths = changes.map(({ path }) => quote(path)).join(" ");
  const which = left.length === 0 ? "them" : `those in ${listed(new Set(restored.map(({ path }) => path)))}`;
  const command = `${git} restore --source=${tree} --staged --worktree -- ${paths}`;
  return [remedy(command, `brings ${which} back, and keeps the rest of the resolution as it is staged now`)];
}

/** The paths with a `regenerate` rule that nobody has resolved by hand. `git add -A` may have staged their markers. */
async function leftToRegenerate(
  { repo }: Context,
  { checkout, conflict: { ruling, theirs } }: OpenMerge,
  merge: MergeAnswer,
  state: CheckoutState,
): Promise<string[]> {
  const files = (ruling?.toRegenerate ?? []).flatMap((path) => {
    const entry = merge.stages.get(path)?.entries[1];
    return entry ? [{ path, entry, from: entry, to: entry }] : [];
  });
  const marked = await pathsWithMarkers(repo, checkout, files, theirs);
  // git writes no markers into a binary file. It leaves our side there.
  const written = await filesUnlike(repo, checkout, files);
  // A kill can leave the file absent or empty, after its regenerated version was staged.
  const isCutShort = (path: string): boolean =>
    state.edited.has(path) && !lstat(join(checkout.path, path))?.size;
  return files.map(({ path }) => path)
    .filter((path) =>
      marked.includes(path) || isCutShort(path) || (state.unmerged.includes(path) && !written.includes(path))
    );
}

async function refuseUnstaged(
  { repo }: Context,
  open: OpenMerge,
  state: CheckoutState,
  waiting: string[],
): Promise<void> {
  const { checkout, conflict: { theirs } } = open;
  const [unmerged, edited] = [state.unmerged, [...state.edited]].map((paths) =>
    paths.filter((path) => !waiting.includes(path))
  );
  if (unmerged?.length) {
    throw unfinished(
      open,
      `still has unmerged paths: ${listed(unmerged)}.`,
      `Edit them in ${checkout.path}, and git add them.`,
    );
  }
  if (edited?.length) {
    throw unfinished(open, `has edits that are not staged: ${listed(edited)}.`, "Run git add on them there.");
  }
  if (
    !exists(join(checkout.gitDir, "MERGE_HEAD")) &&
    !await isAncestor(repo, theirs, await readHead(repo, checkout))
  ) {
    throw unfinished(open, "was aborted, not resolved.", `Run git merge ${theirs} there, and resolve it.`);
  }
}

async function withRegenerated(
  context: Context,
  open: OpenMerge,
  merge: MergeAnswer,
  staged: string,
  paths: string[],
): Promise<{ tree: string; paths: string[] }> {
  if (paths.length === 0) return { tree: staged, paths };
  const { id, target, targetSide, conflict: { lane } } = open;
  const edits = paths.map((path) => (
    { path, to: must(merge.stages.get(path)).entries[targetSide === "ours" ? 1 : 2] }
  ));
  const { tree } = must((await writeCommits(context.repo, [{ parents: [], tree: staged, edits }]))[0]);
  const result = await regenerate(context, { id, target, lane, tree, paths, merge });
  if (!("reason" in result)) return result;
  const advice = "Fix the cause there, or resolve those files yourself, and git add what you changed.";
  throw unfinished(open, `is not resolved yet. ${result.reason}`, advice);
}
