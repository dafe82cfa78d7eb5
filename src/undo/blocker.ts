// Where a revert conflicts: finds the later commit that is in its way, and the undo that takes that commit back.
import { readLandingTrailers } from "../audit/trailers.ts";
import type { Reversal } from "../claim/branch_proof.ts";
import { readCommits, subjectOf } from "../git/commits.ts";
import { mergeTrees } from "../git/merge.ts";
import { claimedLanes } from "../records/journal.ts";
import { findJournal } from "../records/journal_store.ts";
import type { Context } from "../repo/context.ts";
import { short } from "../system/text.ts";

/** How many of the target's newest commits are tried. */
const MOST_COMMITS = 200;

export interface Blocker {
  /** The commit or its lane, in words. */
  name: string;
  /** The arguments of its undo. Null where no landing on record made the commit. */
  undo: string[] | null;
}

/** The commit since which `reversal` conflicts on any of `paths`, among those from `after` to `tip`. */
export async function findBlocker(
  context: Context,
  { base, theirs }: Reversal,
  { after, tip }: { after: string; tip: string },
  paths: string[],
): Promise<Blocker | null> {
  const { repo } = context;
  const later = await readCommits(repo, [tip, `^${after}`], [
    "--first-parent",
    `--max-count=${MOST_COMMITS}`,
  ]);
  const answers = await mergeTrees(
    repo,
    later.map(({ tree }) => ({ base, theirs, ours: tree, attributes: base })),
  );
  const lastClean = answers.findIndex(({ conflicts }) => !conflicts.some((path) => paths.includes(path)));
  if (lastClean < 0 && later.length === MOST_COMMITS) return null;
  const since = later.slice(0, lastClean < 0 ? undefined : lastClean).reverse();
  const [commit] = since;
  if (!commit) return null;

  const id = readLandingTrailers(commit.message)?.landing;
  const journal = id ? await findJournal(context, id) : undefined;
  const ofNoLane = { name: `${short(commit.oid)} "${subjectOf(commit)}"`, undo: null };
  if (journal?.ending !== "landed") return ofNoLane;
  if (journal.request.mission !== undefined) return { name: `landing ${id}`, undo: ["undo", journal.id] };
  // Of a rebased lane's commits, only the last names the lane's tip.
  const [lane] = since.flatMap(({ message }) => {
    const { original = [], covers = [] } = readLandingTrailers(message) ?? {};
    return journal.lanes.filter(({ tip }) => original.includes(tip) || covers.includes(tip));
  });
  if (!lane || !claimedLanes(journal).includes(lane)) return ofNoLane;
  return { name: `${lane.name} of landing ${id}`, undo: ["undo", journal.id, "--lane", lane.name] };
}
