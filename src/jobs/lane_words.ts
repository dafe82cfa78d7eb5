// Turns the words by which a user names lanes into their names. A worktree's folder stands for its lane.
import { currentLane, isLaneGlob, laneNameOf } from "../audit/lanes.ts";
import { resolve } from "../deps.ts";
import { branchName } from "../git/refs.ts";
import type { Survey } from "../git/survey.ts";
import { listLandings } from "../journal/journal_store.ts";
import type { Context } from "../repo/context.ts";
import { refusal, remedy } from "../system/errors.ts";
import { realPath } from "../system/files.ts";

/** No branch's name starts with a dot or a slash, or ends in a slash. */
const ONLY_A_PATH = /^[./]|\/$/;

/** A branch beats a folder of the same name. `.` is the worktree in which the caller stands. */
export async function laneWords(
  context: Context,
  { refs, worktrees }: Survey,
  words: readonly string[],
): Promise<string[]> {
  const { repo } = context;
  let recorded: Set<string> | undefined;
  const names: string[] = [];
  const isOnRemote = (word: string): boolean =>
    [...refs.under("refs/remotes/").keys()].some((name) => name === word || name.endsWith(`/${word}`));
  for (const word of words) {
    if (word === "" || refs.branch(branchName(word)) !== undefined || isOnRemote(word)) {
      names.push(word);
      continue;
    }
    const path = word === "." ? repo.top ?? repo.cwd : realPath(resolve(repo.cwd, word));
    const worktree = worktrees.find((one) => one.path === path);
    if (worktree || ONLY_A_PATH.test(word) || isLaneGlob(word)) {
      names.push(worktree ? laneNameOf(worktree) : ONLY_A_PATH.test(word) ? path : word);
      continue;
    }
    // The same command again names a detached worktree that has been removed.
    recorded ??= new Set(
      (await listLandings(context, refs, "all")).flatMap(({ lanes }) => lanes.map(({ name }) => name)),
    );
    names.push(recorded.has(path) ? path : word);
  }
  return names;
}

/** The same, but with no words it takes the lane in which the caller stands. */
export async function namedOrCurrent(
  context: Context,
  survey: Survey,
  words: readonly string[] = [],
  advice = "Name the lane.",
): Promise<string[]> {
  if (words.length > 0) return await laneWords(context, survey, words);
  const current = currentLane(context.repo, survey.worktrees);
  if (current !== null) return [current];
  throw refusal("no-lane", "No lane was named, and you are not on a branch.", remedy(advice));
}
