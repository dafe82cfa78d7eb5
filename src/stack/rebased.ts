// `git rebase main` in a stacked lane copies the parent's commits too. This file finds those copies.
import type { History } from "../audit/history.ts";
import type { Stops } from "../audit/ownership.ts";
import type { Commit } from "../git/commits.ts";
import { mergeTrees } from "../git/merge.ts";
import { must } from "../system/errors.ts";

export interface Copy {
  copy: Commit;
  original: Commit;
}

/** A rebase keeps a commit's author, the author's date, and the message. */
export const copyKeyOf = ({ author, message }: Commit): string => `${author}\n${message}`;

/** The lane's commits that look like ones which it had taken from others, and no longer has. Parents first. */
export function likelyCopies(history: History, tip: string, { taken }: Stops): Copy[] {
  const isPlain = ({ parents }: Commit): boolean => parents.length === 1;
  const present = history.beyondTarget(tip).commits;
  const former = history.beyondTarget([...taken], new Set(present.map(({ oid }) => oid))).commits;
  const originals = new Map(former.filter(isPlain).map((commit) => [copyKeyOf(commit), commit]));
  return (originals.size > 0 ? present : []).filter(isPlain).flatMap((copy) => {
    const original = originals.get(copyKeyOf(copy));
    return original ? [{ copy, original }] : [];
  });
}

/** The ids of the copies that make just the original's change. Any other has work of the lane that was rebased. */
export async function exactCopies(history: History, copies: readonly Copy[]): Promise<Set<string>> {
  if (copies.length === 0) return new Set();
  const treeBefore = ({ parents }: Commit): string => history.tree(must(parents[0]));
  const picks = await mergeTrees(
    history.repo,
    copies.map(({ copy, original }) => (
      { base: treeBefore(original), ours: treeBefore(copy), theirs: original.tree }
    )),
  );
  return new Set(copies.filter(({ copy }, at) => picks[at]?.tree === copy.tree).map(({ copy }) => copy.oid));
}
