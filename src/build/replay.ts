// The rebase strategy: computes the tree that each of a lane's commits has when it is picked onto the chain.
import type { History } from "../audit/history.ts";
import type { Commit } from "../git/commits.ts";
import { diffTrees, type Pair } from "../git/diff.ts";
import { type MergeAnswer, mergeTrees } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";
import { type NewCommit, writeCommits } from "../git/write_commits.ts";
import { inBackground } from "../system/async.ts";
import { HoldfastError, must, remedy } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";
import type { Link } from "./chain.ts";
import type { Guesses } from "./guesses.ts";
import { withWholeFolders } from "./merge_guesser.ts";
import type { Step } from "./steps.ts";

export interface Replay {
  link: Link;
  /** The commits to copy: no merges, and none that has landed before. */
  picks: Commit[];
  /** The tree after each pick. The last one is the tree of the merge. */
  trees: string[];
  /** The paths on which a pick has conflicted. */
  conflicted: Set<string>;
}

const isUnfinished = ({ picks, trees }: Replay): boolean => trees.length < picks.length;

/** Refuses a lane whose picks do not end at the tree of its merge. */
export async function replayLanes(history: History, links: Link[], guesses: Guesses): Promise<Replay[]> {
  const replays = links.map((link): Replay => {
    const { lane, commits } = link.step;
    const landed = lane.copied ? history.ancestors([lane.copied]) : undefined;
    const picks = commits.filter(({ oid, parents }) => parents.length < 2 && !landed?.has(oid));
    return { link, picks, trees: [], conflicted: new Set() };
  });
  await guessTrees(history, replays.filter(canGuessTrees), guesses);
  await pickOneByOne(history, replays.filter(isUnfinished));
  for (const { link, trees, conflicted } of replays) {
    const last = trees.length - 1;
    if (wasResolved(link) && last >= 0) trees[last] = link.tree;
    else if (conflicted.size > 0) {
      trees[last] = await withPathsOf(history.repo, must(trees[last]), link.tree, conflicted);
    }
    const reached = trees.at(-1) ?? link.previous.tree;
    if (reached !== link.tree) throw differsFromMerge(link, "would give another tree than merging it does");
  }
  return replays;
}

/** Starts reading each commit's changes, so that they are ready when the chain is built. */
export function readPicksAhead(history: History, steps: readonly Step[]): void {
  inBackground(history.diffsOf(steps.flatMap(({ commits }) => commits.slice(0, -1).flatMap(ownChange))));
}

function ownChange({ oid, parents }: Commit): Pair[] {
  return parents.length === 1 ? [[must(parents[0]), oid]] : [];
}

function canGuessTrees({ link, picks }: Replay): boolean {
  return link.guessed?.lineMerges.size === 0 && picks.length === link.step.commits.length &&
    picks.every(({ parents }) => parents.length === 1);
}

/** Guesses the picks of lanes that need no line merge. Each must equal the lane's merge up to that commit. */
async function guessTrees(history: History, replays: Replay[], guesses: Guesses): Promise<void> {
  const beforeLast = replays.flatMap((replay) =>
    replay.picks.slice(0, -1).map((pick, at) => ({ replay, pick, at }))
  );
  const diffs = await history.diffsOf(beforeLast.flatMap(({ pick }) => ownChange(pick)));
  const commits = beforeLast.map(({ replay: { link }, at }, position): NewCommit => ({
    parents: [at === 0 ? link.previous.oid : position - 1],
    edits: withWholeFolders(
      must(diffs[position]).withFolders,
      ({ path }) => must(link.guessed).wholeFolders.some((folder) => path.startsWith(folder)),
    ),
  }));
  const written = await writeCommits(history.repo, commits);
  const isRight = await guesses.confirm(
    beforeLast.map(({ replay, pick }, at) => ({
      ours: replay.link.previous.oid,
      theirs: pick.oid,
      tree: must(written[at]).tree,
    })),
  );
  guesses.submit();
  const wrong = new Set(beforeLast.filter((_, at) => !isRight[at]).map(({ replay }) => replay));
  for (const [at, { replay }] of beforeLast.entries()) replay.trees.push(must(written[at]).tree);
  for (const replay of replays) replay.trees = wrong.has(replay) ? [] : [...replay.trees, replay.link.tree];
}

/** Asks git for the other picks. Each lane's start is known, so one call takes the next pick of all lanes. */
async function pickOneByOne(history: History, replays: Replay[]): Promise<void> {
  const { repo } = history;
  const hasRoot = replays.some(({ picks }) => picks.some(({ parents }) => parents.length === 0));
  const emptyTree = hasRoot ? must((await writeCommits(repo, [{ parents: [] }]))[0]).tree : "";
  for (let active = replays; active.length > 0; active = active.filter(isUnfinished)) {
    const answers = await mergeTrees(
      repo,
      active.map(({ link, picks, trees }) => {
        const { parents: [parent], tree } = must(picks[trees.length]);
        const base = parent ? history.tree(parent) : emptyTree;
        return { base, ours: trees.at(-1) ?? link.previous.tree, theirs: tree, attributes: link.attributes };
      }),
    );
    for (const [at, replay] of active.entries()) {
      const answer = must(answers[at]);
      replay.trees.push(answer.isClean ? answer.tree : await resolvedPick(history, replay, answer));
    }
  }
}

function wasResolved({ step }: Link): boolean {
  return step.resolution !== undefined || step.settlement !== undefined;
}

/**
 * The tree of a pick that conflicts. It takes the conflicted paths from the lane's merge, if that was resolved, or
 * if the lane holds a merge of its own, such as that of an `update`, in which the conflict was resolved before.
 */
async function resolvedPick(history: History, replay: Replay, answer: MergeAnswer): Promise<string> {
  const { link, picks, trees, conflicted } = replay;
  if (!wasResolved(link) && !link.step.commits.some(({ parents }) => parents.length > 1)) {
    const where = `${short(must(picks[trees.length]).oid)} on ${listed(answer.conflicts)}`;
    throw differsFromMerge(link, `conflicts at ${where}, though it merges cleanly`);
  }
  for (const path of answer.conflicts) conflicted.add(path);
  return await withPathsOf(history.repo, answer.tree, link.tree, new Set(answer.conflicts));
}

/** `tree`, with `paths` as the tree `source` has them. */
export async function withPathsOf(
  repo: Repository,
  tree: string,
  source: string,
  paths: Set<string>,
): Promise<string> {
  const [changes = []] = await diffTrees(repo, [[tree, source]]);
  const edits = changes.filter(({ path }) => paths.has(path));
  return must((await writeCommits(repo, [{ parents: [], tree, edits }]))[0]).tree;
}

function differsFromMerge({ step }: Link, problem: string): Error {
  return new HoldfastError("rebase-differs", `Rebasing ${step.lane.name} ${problem}.`, {
    remedies: [remedy("Land it with --strategy merge.")],
    details: { lane: step.lane.name },
  });
}
