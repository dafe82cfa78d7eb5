// Has git make merges again, and takes the conflict markers out of what git makes.
import type { History } from "../audit/history.ts";
import { diffTrees, type Pair } from "../git/diff.ts";
import { type MergeAnswer, mergeCommits } from "../git/merge.ts";
import { changesMergeRules } from "../git/merge_folder.ts";
import { writeCommits } from "../git/write_commits.ts";
import { must } from "../system/errors.ts";
import { linesOf } from "./lines.ts";

/** A commit that joins lines of work, or that stands where a reset or a rebase has joined them. */
export interface Merge {
  kind: "merge" | "reset" | "rebase";
  commit: string;
  /** After a reset or a rebase: the lane's old tip, and its new base. */
  parents: string[];
}

export interface Side {
  /** Several for the first side of an octopus. */
  tips: string[];
  tree: string;
}

export interface Remerged {
  merge: Merge;
  sides: [ours: Side, theirs: Side];
  /** The newest merge base. */
  base: Side;
  answer: MergeAnswer;
  /** The paths on which the parents of an octopus conflict before the last is merged. */
  earlierConflicts: string[];
}

/** Leaves out merges of unrelated histories. No merge driver runs: a file that needs one counts as in conflict. */
export async function remerge(history: History, merges: readonly Merge[]): Promise<Remerged[]> {
  const sideOf = (...tips: string[]): Side => ({ tips, tree: history.tree(must(tips[0])) });
  const done: Remerged[] = [];
  let open = merges.map((merge) => {
    const ours = must(merge.parents[0]);
    return { merge, ours, side: sideOf(ours), earlierConflicts: [] as string[] };
  });
  // An octopus takes one round for each parent after the first.
  for (let round = 1; open.length > 0; round++) {
    const related = open.flatMap((one) => {
      const theirs = must(one.merge.parents[round]);
      const base = mergeBase(history, one.side.tips, theirs);
      return base ? [{ ...one, theirs, base }] : [];
    });
    const answers = await mergeAsMade(history, related);
    const unfinished = related.flatMap(({ merge, side, theirs, base, earlierConflicts }, at) => {
      const sides: Remerged["sides"] = [side, sideOf(theirs)];
      const remerged = { merge, sides, base: sideOf(base), answer: must(answers[at]), earlierConflicts };
      if (round + 1 < merge.parents.length) return [remerged];
      done.push(remerged);
      return [];
    });
    const joined = await writeCommits(
      history.repo,
      unfinished.map(({ answer: { ours, theirs, tree } }) => ({ parents: [ours, theirs], tree })),
    );
    open = unfinished.map(({ merge, answer, earlierConflicts }, at) => ({
      merge,
      ours: must(joined[at]).oid,
      side: { tips: merge.parents.slice(0, round + 1), tree: answer.tree },
      earlierConflicts: [...earlierConflicts, ...answer.conflicts],
    }));
  }
  return done;
}

/**
 * git merged with the attributes of the first parent. Each set of attributes takes git calls of its own, so the target's
 * stand in wherever they are the same, or give the merge's own tree.
 */
async function mergeAsMade(
  history: History,
  merges: readonly { merge: Merge; ours: string; theirs: string; side: Side }[],
): Promise<MergeAnswer[]> {
  const { repo } = history;
  const ofTarget = history.tree(history.target);
  const ask = (some: typeof merges, attributesOf: (side: Side) => string): Promise<MergeAnswer[]> =>
    mergeCommits(
      repo,
      some.map(({ ours, theirs, side }) => ({ ours, theirs, attributes: attributesOf(side) })),
      {
        runsDrivers: false,
      },
    );
  const answers = await ask(merges, () => ofTarget);
  const edited = merges.filter(({ merge }, at) => answers[at]?.tree !== history.tree(merge.commit));
  const diffs = await diffTrees(repo, edited.map(({ side }): Pair => [ofTarget, side.tree]));
  const others = edited.filter((_, at) => changesMergeRules(repo, must(diffs[at])));
  const anew = await ask(others, ({ tree }) => tree);
  return merges.map((one, at) => must(anew[others.indexOf(one)] ?? answers[at]));
}

/** Whether the history holds the commit, and all that lies between the commit and the target's tip. */
export function isRead(history: History, oid: string): boolean {
  return history.isBeyondTarget(oid) || history.arrival(oid) < history.firstParents.length;
}

/** The newest commit that one of `ours` shares with `theirs`. */
export function mergeBase(history: History, ours: string[], theirs: string): string | undefined {
  const ofOurs = history.ancestors(ours);
  const shared = [...history.ancestors([theirs])].filter((oid) => ofOurs.has(oid) && isRead(history, oid));
  return history.newestOf(shared)[0];
}

/** A file of git's merge, with one side taken in each conflict. */
export interface OneSided {
  text: string;
  /** The lines that were in conflict. */
  regions: { start: number; end: number }[];
}

/** `own` is that side's version of the file. Null where git wrote no markers. */
export function takeSide(merged: string, answer: MergeAnswer, side: 0 | 1, own: string): OneSided | null {
  // git labels markers with the commits' ids, so no quoted marker passes for one.
  const block = new RegExp(`^(<+) ${answer.ours}.*\r?\n([^]*?)^>+ ${answer.theirs}.*\r?\n`, "gm");
  const regions: OneSided["regions"] = [];
  let [text, at, line] = ["", 0, 0];
  for (const { 0: whole, 1: opening = "", 2: inside = "", index } of merged.matchAll(block)) {
    const before = merged.slice(at, index);
    const taken = sectionOf(linesOf(inside), opening.length, side, own);
    const start = line + linesOf(before).length;
    line = start + linesOf(taken).length;
    regions.push({ start, end: line });
    text += before + taken;
    at = index + whole.length;
  }
  if (regions.length === 0) return null;
  // git ends a conflict's last line, also where the file had not.
  const isOpenEnded = at === merged.length && regions.at(-1)?.start !== line && !own.endsWith("\n");
  return { text: isOpenEnded ? text.replace(/\r?\n$/, "") : text + merged.slice(at), regions };
}

/** A heading's underline can look like the separator, so this takes the longest section that the side's file has. */
function sectionOf(lines: string[], size: number, side: 0 | 1, own: string): string {
  const separator = new RegExp(`^(={${size}}|\\|{${size}} .*)\r?\n`);
  const cuts = [...lines.keys()].filter((at) => separator.test(must(lines[at])));
  const sections = side === 0
    ? cuts.reverse().map((at) => lines.slice(0, at).join(""))
    : cuts.map((at) => lines.slice(at + 1).join(""));
  return sections.find((section) => own.includes(section.replace(/\r?\n$/, ""))) ?? sections.at(-1) ?? "";
}
