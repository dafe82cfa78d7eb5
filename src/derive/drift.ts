// For `status`: whether a derived branch is out of step with its source, or with its state file.
import { isAncestor, readCommits } from "../git/commits.ts";
import { missingObjects } from "../git/objects.ts";
import { type Refs, resolveCommit } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { count, short } from "../system/text.ts";
import { ANCHOR_SEARCH_LIMIT, goOnRemedy } from "./derived_branch.ts";
import { Graph } from "./graph.ts";
import { originalOf } from "./message.ts";

/** How a derived branch is out of step. */
export interface Drift {
  /**
   * `behind`: the source has commits with no step. `moved`: the branch is not where the last run left it.
   * `rewritten`: the source no longer has the commit of the last step. `broken`: the source or the last step is gone.
   */
  kind: "behind" | "moved" | "rewritten" | "broken";
  /** The same in words. */
  reason: string;
  /** The command that must come before `derive` can go on, if there is one. */
  remedy: string | null;
}

export interface LastRun {
  branch: string;
  source: string;
  /** The tips that the branch may have if nobody else has moved it. */
  tips: (string | null)[];
  unfinished: boolean;
}

/** A deleted branch is not out of step: deleting it is the way to start over, or to give it up. */
export async function driftOf(repo: Repository, refs: Refs, run: LastRun): Promise<Drift | null> {
  const { branch, source, tips, unfinished } = run;
  const is = (kind: Drift["kind"], reason: string, remedy: string | null = null): Drift => ({
    kind,
    reason,
    remedy,
  });
  const tip = refs.branch(branch);
  if (tip === undefined && !unfinished) return null;
  const head = await resolveCommit(repo, source);
  if (head === null) return is("broken", `its source, ${source}, no longer exists`);
  if (tip === undefined) return null;

  const newest = await readCommits(repo, [tip], ["--first-parent", `--max-count=${ANCHOR_SEARCH_LIMIT}`]);
  const anchor = newest.map(({ message }) => originalOf(message)).find((original) => original !== null);
  if (!anchor) return is("broken", "its last commits are not steps");
  if ((await missingObjects(repo, [anchor])).length > 0 || !await isAncestor(repo, anchor, head)) {
    const way = await goOnRemedy(repo, await Graph.read(repo, head), branch, tip);
    return is(
      "rewritten",
      `its last step is for ${short(anchor)}, which ${source} no longer has`,
      way?.action,
    );
  }
  const left = unfinished ? 0 : (await readCommits(repo, [head, `^${anchor}`])).length;
  const behind = left > 0 ? `${source} has ${count(left, "commit")} with no step` : null;
  if (tips.includes(tip)) return behind === null ? null : is("behind", behind);
  return is("moved", `it was moved to ${short(tip)} after the last run${behind ? `, and ${behind}` : ""}`);
}
