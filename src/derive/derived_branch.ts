// Reads from a derived branch's commits which steps are done, without any state file.
import { type Commit, readCommits } from "../git/commits.ts";
import type { Repository } from "../git/repository.ts";
import { type HoldfastError, refusal, type Remedy, remedy } from "../system/errors.ts";
import { quote, short } from "../system/text.ts";
import type { SourceGraph } from "./graph.ts";
import { costOf, originalOf } from "./message.ts";

export const ANCHOR_SEARCH_LIMIT = 100;

export interface DerivedBranch {
  tip: string;
  /** The original of the newest step on the tip's first-parent line. */
  anchor: string;
  commitsBeyondAnchor: number;
  /** By original, the commit that its children build on: its step, or the last manual commit on top of that. */
  bases: Map<string, string>;
  commits: Set<string>;
  cost: number;
}

export async function readDerivedBranch(
  repo: Repository,
  graph: SourceGraph,
  branch: string,
  tip: string,
): Promise<DerivedBranch> {
  const history = await readCommits(repo, [tip], ["--topo-order", "--reverse"]);
  // A source commit is never a step, whatever its message quotes.
  const stepOf = (commit: Commit): string | null => graph.has(commit.oid) ? null : originalOf(commit.message);
  const nearestSteps = new Map<string, { original: string; fixes: number }>();
  const bases = new Map<string, string>();
  let cost = 0;
  for (const commit of history) {
    const original = stepOf(commit);
    const below = nearestSteps.get(commit.parents[0] ?? "");
    const nearest = original ? { original, fixes: 0 } : below && { ...below, fixes: below.fixes + 1 };
    if (!nearest) continue;
    nearestSteps.set(commit.oid, nearest);
    bases.set(nearest.original, commit.oid);
    if (original) cost += costOf(commit.message);
  }
  const top = nearestSteps.get(tip);
  if (!top || top.fixes >= ANCHOR_SEARCH_LIMIT) throw noAnchor(branch, top !== undefined);
  if (!graph.has(top.original)) {
    throw lostAnchor(branch, tip, top.original, await goOnRemedy(repo, graph, branch, tip));
  }
  const commits = new Set(nearestSteps.keys());
  return { tip, anchor: top.original, commitsBeyondAnchor: top.fixes, bases, commits, cost };
}

/**
 * After the source was rewritten: how to move the branch back to its newest step whose original is still there, with
 * the fixes by hand on top of that step. Null if there is no such step, or it is the last one.
 */
export async function goOnRemedy(
  repo: Repository,
  graph: SourceGraph,
  branch: string,
  tip: string,
): Promise<Remedy | null> {
  const line = await readCommits(repo, [tip], ["--first-parent"]);
  const originals = line.map(({ message }) => originalOf(message));
  const at = originals.findIndex((original) => original !== null && graph.has(original));
  const stale = originals.findLastIndex((original, position) => original !== null && position < at);
  const [original, from] = [originals[at], line[stale + 1]];
  if (!original || !from || stale < 0) return null;
  const kept = `${branch}-before-${short(tip)}`;
  return remedy(
    `git branch --force ${quote(kept)} ${tip} && git branch --force ${quote(branch)} ${from.oid}`,
    `goes on from ${short(from.oid)}, the step for ${short(original)}, and keeps the later steps on ${kept}`,
  );
}

function noAnchor(branch: string, isTooDeep: boolean): HoldfastError {
  return refusal(
    "no-anchor",
    `No "Original:" line of a step is in the last ${ANCHOR_SEARCH_LIMIT} commits of ${branch}, ` +
      "so it cannot be continued as a derived branch.",
    remedy("Name a branch that does not exist yet with --branch."),
    ...(isTooDeep ? [remedy("Or squash the commits that were made by hand on top of its last step.")] : []),
  );
}

function lostAnchor(branch: string, tip: string, anchor: string, goOn: Remedy | null): HoldfastError {
  return refusal(
    "anchor-outside-history",
    `The last step on ${branch} was for ${short(anchor)}, which is not in the history being derived. ` +
      "That history was rewritten, or is another one.",
    ...goOn ? [goOn] : [],
    remedy("If that was not meant, restore the missing commits, or name a history that has them with --ref."),
    remedy(
      `Or delete the branch, to start again and pay for every step again: git branch -D ${quote(branch)} ` +
        `(its tip is ${short(tip)}).`,
    ),
  );
}
