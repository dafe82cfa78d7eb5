// The rebase strategy: the tree of each commit of a lane, replayed on what came before the lane.
import { ahead } from "../system/async.ts";
import type { Link } from "./chain.ts";
import { must, refusal, remedy } from "../system/errors.ts";
import type { Commit } from "../git/commits.ts";
import { diffTrees, type Pair } from "../git/diff.ts";
import { type MergeAnswer, mergeTrees } from "../git/merge.ts";
import { type NewCommit, writeCommits } from "../git/write_commits.ts";
import type { Guesses } from "./guesses.ts";
import type { History } from "../audit/history.ts";
import { withWholeFolders } from "./merge_guesser.ts";
import type { Step } from "./steps.ts";
import { listed, short } from "../system/text.ts";

export interface Replay {
  link: Link;
  /** The commits to copy: no merges, and none that has landed before. */
  picks: Commit[];
  /** The tree after each pick. The last one is the tree of the merge. */
  trees: string[];
}

export async function replayLanes(
  history: History,
  links: readonly Link[],
  guesses: Guesses,
): Promise<Replay[]> {
  const replays = links.map((link): Replay => {
    const { lane, commits } = link.step;
    const landed = lane.copied ? history.ancestors([lane.copied]) : undefined;
    return {
      link,
      picks: commits.filter(({ oid, parents }) => parents.length < 2 && !landed?.has(oid)),
      trees: [],
    };
  });
  await guessTrees(history, replays.filter(isPlainRun), guesses);
  await pickOneByOne(history, replays.filter(({ picks, trees }) => trees.length < picks.length));
  for (const replay of replays) {
    const { link, trees } = replay;
    if (link.step.resolution && trees.length > 0) trees[trees.length - 1] = link.tree;
    const reached = trees.at(-1) ?? link.previous.tree;
    if (reached !== link.tree) throw differsFromMerge(link, "would give another tree than merging it does");
  }
  return replays;
}

/** Has git list what each commit changes while the chain is still being built. */
export function readPicksAhead(history: History, steps: readonly Step[]): void {
  ahead(history.diffsOf(steps.flatMap(({ commits }) => commits.slice(0, -1).flatMap(ownChange))));
}

function ownChange({ oid, parents }: Commit): Pair[] {
  return parents.length === 1 ? [[must(parents[0]), oid]] : [];
}

function isPlainRun({ link, picks }: Replay): boolean {
  return link.draft?.lineMerges.size === 0 && picks.length === link.step.commits.length &&
    picks.every(({ parents }) => parents.length === 1);
}

/** Where a lane meets no other change, each pick gives what merging the lane up to it gives. git confirms that. */
async function guessTrees(history: History, replays: Replay[], guesses: Guesses): Promise<void> {
  const inner = replays.flatMap((replay) =>
    replay.picks.slice(0, -1).map((pick, at) => ({ replay, pick, at }))
  );
  const diffs = await history.diffsOf(inner.flatMap(({ pick }) => ownChange(pick)));
  const commits = inner.map(({ replay: { link }, at }, position): NewCommit => ({
    parents: [at === 0 ? link.previous.oid : position - 1],
    edits: withWholeFolders(
      must(diffs[position]).withFolders,
      ({ path }) => must(link.draft).wholeFolders.some((folder) => path.startsWith(folder)),
    ),
  }));
  const written = await writeCommits(history.repo, commits);
  const verdicts = await guesses.judge(
    inner.map(({ replay, pick }, at) => ({
      ours: replay.link.previous.oid,
      theirs: pick.oid,
      tree: must(written[at]).tree,
    })),
  );
  guesses.submit();
  const wrong = new Set(inner.filter((_, at) => !verdicts[at]).map(({ replay }) => replay));
  for (const [at, { replay }] of inner.entries()) replay.trees.push(must(written[at]).tree);
  for (const replay of replays) replay.trees = wrong.has(replay) ? [] : [...replay.trees, replay.link.tree];
}

/** Every lane knows the tree that it starts from, so the lanes take their n-th pick together. */
async function pickOneByOne(history: History, replays: Replay[]): Promise<void> {
  const { repo } = history;
  const hasRoot = replays.some(({ picks }) => picks.some(({ parents }) => parents.length === 0));
  const emptyTree = hasRoot ? must((await writeCommits(repo, [{ parents: [] }]))[0]).tree : "";
  for (
    let active = replays;
    active.length > 0;
    active = active.filter((r) => r.trees.length < r.picks.length)
  ) {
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

/** A lane is resolved once, as a whole. Each pick that conflicts takes those paths from that resolution. */
async function resolvedPick(
  history: History,
  { link, picks, trees }: Replay,
  answer: MergeAnswer,
): Promise<string> {
  if (!link.step.resolution) {
    const pick = short(must(picks[trees.length]).oid);
    throw differsFromMerge(
      link,
      `conflicts at ${pick} on ${listed(answer.conflicts)}, though it merges cleanly`,
    );
  }
  const [towards = []] = await diffTrees(history.repo, [[answer.tree, link.tree]]);
  const edits = towards.filter(({ path }) => answer.conflicts.includes(path));
  return must((await writeCommits(history.repo, [{ parents: [], tree: answer.tree, edits }]))[0]).tree;
}

function differsFromMerge({ step }: Link, problem: string): Error {
  const error = refusal(
    "rebase-differs",
    `Rebasing ${step.lane.name} ${problem}.`,
    remedy("Land it with --strategy merge."),
  );
  error.details = { lane: step.lane.name };
  return error;
}
