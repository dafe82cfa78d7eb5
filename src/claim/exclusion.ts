// `--exclude`: finds the commits of an excluded branch, and refuses a landing that would bring one in.
import { History } from "../audit/history.ts";
import type { LaneTip } from "../audit/lanes.ts";
import { readOwnership } from "../audit/ownership.ts";
import { readLandingTrailers } from "../audit/trailers.ts";
import { type Commit, readCommits, subjectOf } from "../git/commits.ts";
import { byPath, changesBetween, diffCommits, type Pair, patchIds } from "../git/diff.ts";
import { branchName } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { HoldfastError, must, remedy } from "../system/errors.ts";
import { printable, short } from "../system/text.ts";
import type { Claim, Exclusion } from "./claim.ts";

/** Lists each excluded branch's own commits: those that are not on the target, and not a claimed lane's. */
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
    const firstParents = new Set(history.isBeyondTarget(tip) ? [tip] : []);
    for (const oid of firstParents) {
      const [parent] = history.commit(oid).parents;
      if (parent && history.isBeyondTarget(parent)) firstParents.add(parent);
    }
    const contained = claimed.map((lane) => lane.tip).filter((oid) => oid !== tip && commits.includes(oid));
    const below = history.ancestors(contained.filter((oid) => firstParents.has(oid)));
    const mergedIn = history.ancestors(contained);
    // History cannot show which of two branches made the commits that they share, so the reflogs are asked.
    const isOfClaimedLane = (oid: string): boolean =>
      ownershipOf(name).owns(oid) !== true &&
      (below.has(oid) || (mergedIn.has(oid) && !firstParents.has(oid)) ||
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
  const [incoming, excluded] = await Promise.all([
    readCommits(repo, [...tips, `^${claim.before}`]),
    readCommits(repo, [...branchOf.keys()], ["--no-walk=unsorted"]),
  ]);
  const describe = (commit: Commit): string =>
    `${short(commit.oid)} "${printable(subjectOf(commit))}" of the excluded branch ` +
    branchOf.get(commit.oid);
  const lanesWith = (oid: string): string => {
    const parentsOf = new Map(incoming.map((commit) => [commit.oid, commit.parents]));
    const lanes = claim.lanes.filter(({ tip }) => {
      const seen = new Set([tip]);
      for (const next of seen) parentsOf.get(next)?.forEach((parent) => seen.add(parent));
      return seen.has(oid);
    });
    return lanes.map(({ name }) => name).join(", ") || "the candidate";
  };

  const reachable = incoming.filter(({ oid }) => branchOf.has(oid));
  if (reachable[0]) {
    const commits = reachable.slice(0, 8).map(describe).join(", ");
    const target = branchName(claim.ref);
    throw new HoldfastError("excluded-commit", `${lanesWith(reachable[0].oid)} would bring in ${commits}.`, {
      remedies: [remedy(`Land without that lane, or make a new one from ${target} without those commits.`)],
      details: { commits: reachable.map(({ oid }) => oid) },
    });
  }

  const isWaived = (oid: string): boolean => claim.allowedPatches.includes(oid);
  const ofLanes = incoming.filter(({ message }) => readLandingTrailers(message)?.landing !== claim.id);
  for (const { commit, copy } of await samePatches(repo, claim, excluded, ofLanes, candidate)) {
    if (isWaived(commit.oid) || (copy && isWaived(copy.oid))) continue;
    const source = copy ? `${short(copy.oid)} in ${lanesWith(copy.oid)}` : "The landing";
    throw new HoldfastError("excluded-patch", `${source} makes the same change as ${describe(commit)}.`, {
      remedies: [remedy(`Land without that change, or, if it is meant, add --allow-patch ${commit.oid}.`)],
      details: { commits: [commit.oid, ...copy ? [copy.oid] : []] },
    });
  }
}

interface Match {
  commit: Commit;
  /** The incoming commit with the same patch. Absent where only the candidate's whole diff shows it. */
  copy?: Commit;
}

/** Finds the excluded changes that an incoming commit repeats, or that the candidate's diff contains. */
async function samePatches(
  repo: Repository,
  claim: Claim,
  excluded: Commit[],
  incoming: Commit[],
  candidate: string | undefined,
): Promise<Match[]> {
  const hasOneParent = ({ parents }: Commit): boolean => parents.length === 1;
  const patchOf = ({ oid, parents }: Commit): Pair => [must(parents[0]), oid];
  const patches = [
    ...excluded.filter(hasOneParent).map((commit) => ({ commit, pair: patchOf(commit) })),
    ...claim.excluded.flatMap(({ commits }) =>
      asOneChange(excluded.filter(({ oid }) => commits.includes(oid)))
    ),
  ];
  const copies = incoming.filter(hasOneParent);
  const ids = await patchIds(repo, [...patches.map(({ pair }) => pair), ...copies.map(patchOf)]);
  const matches = patches.flatMap(({ commit }, at): Match[] =>
    copies.filter((_, position) => ids[at] && ids[patches.length + position] === ids[at])
      .map((copy) => ({ commit, copy }))
  );
  if (candidate === undefined) return matches;

  const total = byPath(await changesBetween(repo, claim.before, candidate));
  const diffs = await diffCommits(repo, patches.map(({ pair }) => pair));
  const contained = patches.filter(({ commit }, at) =>
    !matches.some((match) => match.commit === commit) && diffs[at]?.length &&
    diffs[at].every(({ path, from, to }) => total.get(path)?.to === to && total.get(path)?.from === from)
  );
  return [...matches, ...contained.map(({ commit }) => ({ commit }))];
}

/** The diff that squashing the commits would give, if there are several with one tip and one base. */
function asOneChange(commits: Commit[]): { commit: Commit; pair: Pair }[] {
  const oids = new Set(commits.map(({ oid }) => oid));
  const parents = new Set(commits.flatMap((commit) => commit.parents));
  const tips = commits.filter(({ oid }) => !parents.has(oid));
  const forks = [...parents].filter((oid) => !oids.has(oid));
  if (commits.length < 2 || !tips[0] || !forks[0] || tips.length > 1 || forks.length > 1) return [];
  return [{ commit: tips[0], pair: [forks[0], tips[0].oid] }];
}
