// Which commits an excluded branch stands for, and whether any of them rides in with a lane.
import type { Claim, Exclusion } from "./claim.ts";
import { HoldfastError, must, remedy } from "../system/errors.ts";
import { type Commit, readCommits, subjectOf } from "../git/commits.ts";
import { byPath, changesBetween, diffCommits, type Pair, patchIds } from "../git/diff.ts";
import { branchName } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { History } from "../audit/history.ts";
import type { LaneTip } from "../audit/lanes.ts";
import { readOwnership } from "../audit/ownership.ts";
import { printable, short } from "../system/text.ts";
import { readLandingTrailers } from "../audit/trailers.ts";

/** An excluded branch's commits: those that neither the target nor a claimed lane that it was built on has. */
export async function exclusionsOf(
  repo: Repository,
  target: string,
  excluded: readonly LaneTip[],
  claimed: readonly LaneTip[],
): Promise<Exclusion[]> {
  if (excluded.length === 0) return [];
  const all = [...excluded, ...claimed];
  const [history, ownershipOf] = await Promise.all([
    History.read(repo, target, all.map(({ tip }) => tip)),
    readOwnership(repo, all.filter(({ hasBranch }) => hasBranch).map(({ name }) => name)),
  ]);
  return excluded.map(({ name, tip }) => {
    const commits = history.beyondTarget(tip).commits.map(({ oid }) => oid);
    const line = new Set<string>();
    for (
      let oid: string | undefined = tip;
      oid && history.isUnlanded(oid);
      oid = history.commit(oid).parents[0]
    ) {
      line.add(oid);
    }
    const foundations = claimed.filter((lane) => lane.tip !== tip && commits.includes(lane.tip));
    const below = history.ancestors(foundations.filter((lane) => line.has(lane.tip)).map((lane) => lane.tip));
    const mergedIn = history.ancestors(foundations.map((lane) => lane.tip));
    // Two branches that share commits look the same from either side. Only the reflogs tell who made them.
    const isOfClaimedLane = (oid: string): boolean =>
      ownershipOf(name).owns(oid) !== true &&
      (below.has(oid) || (mergedIn.has(oid) && !line.has(oid)) ||
        claimed.some((lane) => ownershipOf(lane.name).owns(oid) === true));
    return { name, commits: commits.filter((oid) => !isOfClaimedLane(oid)) };
  });
}

/** Throws if an excluded commit, or its patch, is in a claimed lane or in `candidate`. */
export async function refuseExcluded(repo: Repository, claim: Claim, candidate?: string): Promise<void> {
  const branchOf = new Map(
    claim.excluded.flatMap(({ name, commits }) => commits.map((oid) => [oid, name] as const)),
  );
  if (branchOf.size === 0) return;
  const tips = [...claim.lanes.map(({ tip }) => tip), ...candidate ? [candidate] : []];
  const [incoming, barred] = await Promise.all([
    readCommits(repo, [...tips, `^${claim.before}`]),
    readCommits(repo, [...branchOf.keys()], ["--no-walk=unsorted"]),
  ]);
  const describe = (commit: Commit): string =>
    `${short(commit.oid)} "${printable(subjectOf(commit))}" of the excluded branch ${
      branchOf.get(commit.oid)
    }`;
  const carriersOf = (oid: string): string => {
    const parentsOf = new Map(incoming.map((commit) => [commit.oid, commit.parents]));
    const carriers = claim.lanes.filter(({ tip }) => {
      const seen = new Set([tip]);
      for (const next of seen) parentsOf.get(next)?.forEach((parent) => seen.add(parent));
      return seen.has(oid);
    });
    return carriers.map(({ name }) => name).join(", ") || "the candidate";
  };

  const reachable = incoming.filter(({ oid }) => branchOf.has(oid));
  if (reachable[0]) {
    const message = `${carriersOf(reachable[0].oid)} would bring in ${
      reachable.slice(0, 8).map(describe).join(", ")
    }.`;
    throw new HoldfastError("excluded-commit", message, {
      remedies: [
        remedy(
          `Land without that lane, or make a new one from ${branchName(claim.ref)} without those commits.`,
        ),
      ],
      details: { commits: reachable.map(({ oid }) => oid) },
    });
  }

  const isWaived = (oid: string): boolean => claim.allowedPatches.includes(oid);
  const ofLanes = incoming.filter(({ message }) => readLandingTrailers(message)?.landing !== claim.id);
  for (const { commit, copy } of await samePatches(repo, claim, barred, ofLanes, candidate)) {
    if (isWaived(commit.oid) || (copy && isWaived(copy.oid))) continue;
    const carrier = copy ? `${short(copy.oid)} in ${carriersOf(copy.oid)}` : "The landing";
    throw new HoldfastError("excluded-patch", `${carrier} makes the same change as ${describe(commit)}.`, {
      remedies: [remedy(`Land without that change, or, if it is meant, add --allow-patch ${commit.oid}.`)],
      details: { commits: [commit.oid, ...copy ? [copy.oid] : []] },
    });
  }
}

interface Match {
  commit: Commit;
  /** Absent where the change is spread over several commits, or hidden in a larger one. */
  copy?: Commit;
}

async function samePatches(
  repo: Repository,
  claim: Claim,
  barred: Commit[],
  incoming: Commit[],
  candidate: string | undefined,
): Promise<Match[]> {
  const isPlain = ({ parents }: Commit): boolean => parents.length === 1;
  const patchOf = ({ oid, parents }: Commit): Pair => [must(parents[0]), oid];
  const plain = barred.filter(isPlain);
  const suspects = [
    ...plain.map((commit) => ({ commit, pair: patchOf(commit) })),
    ...claim.excluded.flatMap(({ commits }) =>
      asOneChange(barred.filter(({ oid }) => commits.includes(oid)))
    ),
  ];
  const copies = incoming.filter(isPlain);
  const ids = await patchIds(repo, [...suspects.map(({ pair }) => pair), ...copies.map(patchOf)]);
  const matches = suspects.flatMap(({ commit }, at): Match[] =>
    copies.filter((_, position) => ids[at] && ids[suspects.length + position] === ids[at])
      .map((copy) => ({ commit, copy }))
  );
  if (candidate === undefined) return matches;

  const total = byPath(await changesBetween(repo, claim.before, candidate));
  const diffs = await diffCommits(repo, suspects.map(({ pair }) => pair));
  const hidden = suspects.filter(({ commit }, at) =>
    !matches.some((match) => match.commit === commit) && diffs[at]?.length &&
    diffs[at].every(({ path, from, to }) => total.get(path)?.to === to && total.get(path)?.from === from)
  );
  return [...matches, ...hidden.map(({ commit }) => ({ commit }))];
}

/** A straight run of commits as the one change that squashing it would give. */
function asOneChange(commits: Commit[]): { commit: Commit; pair: Pair }[] {
  const oids = new Set(commits.map(({ oid }) => oid));
  const parents = new Set(commits.flatMap((commit) => commit.parents));
  const tips = commits.filter(({ oid }) => !parents.has(oid));
  const forks = [...parents].filter((oid) => !oids.has(oid));
  if (commits.length < 2 || !tips[0] || !forks[0] || tips.length > 1 || forks.length > 1) return [];
  return [{ commit: tips[0], pair: [forks[0], tips[0].oid] }];
}
