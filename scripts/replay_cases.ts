// The landings that a repository's history offers.
import type { Clone, Landing } from "./replay_clone.ts";

const LANES_A_BATCH = 6;

export interface Case extends Landing {
  /** Enough to find it again in the history. */
  name: string;
  /** For a single merge: the commit that the maintainers made. */
  merge?: string;
}

type Row = [oid: string, first: string, second: string];

function commitsOf(clone: Clone, ...args: string[]): Row[] {
  const lines = clone.git("rev-list", "--parents", "--reverse", ...args).split("\n").filter(Boolean);
  return lines.map((line) => line.split(" ") as Row);
}

/** At most `most`, at even steps from the oldest to the newest. */
function spread<T>(items: T[], most: number): T[] {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, at) => items[Math.floor(at * items.length / most)] as T);
}

function inBatches(rows: Row[], most: number): [Row, ...Row[]][] {
  const batches = Array.from(
    { length: Math.ceil(rows.length / LANES_A_BATCH) },
    (_, at) => rows.slice(at * LANES_A_BATCH, (at + 1) * LANES_A_BATCH),
  );
  return spread(batches.filter((batch): batch is [Row, ...Row[]] => batch.length > 1), most);
}

const TWO_PARENTS = ["--min-parents=2", "--max-parents=2"];

/** The second parent of a merge, on its first. */
export function singleMerges(clone: Clone, head: string, most: number): Case[] {
  return spread(commitsOf(clone, ...TWO_PARENTS, head), most).map(([oid, target, tip]) => (
    { name: `merge ${oid.slice(0, 10)}`, merge: oid, target, tips: [tip] }
  ));
}

/** The branches that were merged one after another, all on the target as it was before the first. */
export function branchBatches(clone: Clone, head: string, most: number): Case[] {
  return inBatches(commitsOf(clone, ...TWO_PARENTS, "--first-parent", head), most).map((batch) => ({
    name: `the branches merged from ${batch[0][0].slice(0, 10)} on`,
    target: batch[0][1],
    tips: batch.map(([, , tip]) => tip),
  }));
}

/** Commits that followed one another, each cherry-picked onto the parent of the first, where it applies. */
export function commitBatches(clone: Clone, head: string, most: number): Case[] {
  const rows = commitsOf(clone, "--min-parents=1", "--max-parents=1", "--topo-order", head);
  return inBatches(rows, most).map((batch): Case => {
    const [[first, target]] = batch;
    const tips = batch.flatMap(([oid]) => {
      const applies = clone.checkOut(target) && clone.run("git", "cherry-pick", oid).code === 0;
      return applies ? [clone.git("rev-parse", "HEAD")] : [];
    });
    return { name: `the commits from ${first.slice(0, 10)} on`, target, tips };
  }).filter(({ tips }) => tips.length > 1);
}
