// Turns the words by which a user names lanes into their names. A worktree's folder stands for its lane.
import { currentLane, isLaneGlob, laneNameOf } from "../audit/lanes.ts";
import { basename, dirname, join, resolve } from "../deps.ts";
import { branchName } from "../git/refs.ts";
import type { Survey } from "../git/survey.ts";
import type { Context } from "../repo/context.ts";
import { refusal, remedy } from "../system/errors.ts";
import { realPath } from "../system/files.ts";
import { trashEntries } from "../trash/trash.ts";
import type { Journal } from "./journal.ts";
import { listLandings } from "./journal_store.ts";

/** No branch's name starts with a dot or a slash, or ends in a slash. */
const ONLY_A_PATH = /^[./]|\/$/;

/** A branch beats a folder of the same name. `.` is the worktree in which the caller stands. */
export async function laneWords(
  context: Context,
  { refs, worktrees }: Survey,
  words: readonly string[],
): Promise<string[]> {
  const { repo } = context;
  let past: Journal[] | undefined;
  const isBranch = (word: string): boolean =>
    refs.branch(branchName(word)) !== undefined ||
    [...refs.under("refs/remotes/").keys()].some((name) =>
      name === word || name.slice(name.indexOf("/") + 1) === word
    );
  const nameOf = async (word: string): Promise<string> => {
    if (word === "" || isBranch(word)) return word;
    const path = word === "." ? repo.top ?? repo.cwd : realPathOfGone(resolve(repo.cwd, word));
    const worktree = worktrees.find((one) => one.path === path);
    if (worktree) return laneNameOf(worktree);
    if (isLaneGlob(word) && !ONLY_A_PATH.test(word)) return word;
    // The same command again names a worktree that has been removed.
    for (const { id, lanes } of past ??= await listLandings(context, refs, "all")) {
      const name = lanes.find((lane) => lane.name === word || lane.name === path)?.name ??
        trashEntries(repo, id).find((entry) => entry.path === path)?.lane;
      if (name) return name;
    }
    return ONLY_A_PATH.test(word) ? path : word;
  };
  const names: string[] = [];
  for (const word of words) names.push(await nameOf(word));
  return names;
}

/** Resolves the links that lead to a folder, also if the folder itself is gone. */
function realPathOfGone(path: string): string {
  return realPath(join(realPath(dirname(path)), basename(path)));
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
