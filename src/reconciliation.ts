// The verifier: proves that a candidate holds exactly the claim. It takes only the candidate's id from the
// builder, and reads the rest from git, so a fault in the builder cannot pass.
import { readLandingTrailers } from "./audit/trailers.ts";
import {
  type Claim,
  type ClaimedLane,
  copiedTips,
  resolutionFor,
  settlementFor,
  type StepKind,
} from "./claim/claim.ts";
import { refuseExcluded } from "./claim/exclusion.ts";
import { issueProof, type Proof } from "./claim/proof.ts";
import { unexplainedPaths } from "./claim/resolved.ts";
import { type Commit, lookUpCommit, readCommits, subjectOf } from "./git/commits.ts";
import { byPath, type Change, combinedChanges, diffTrees, type Pair } from "./git/diff.ts";
import {
  changesMergeRules,
  type MergeAnswer,
  mergeCommits,
  mergeTrees,
  type TreeQuestion,
} from "./git/merge.ts";
import type { Repository } from "./git/repository.ts";
import { writeCommits } from "./git/write_commits.ts";
import { must, refusal, remedy } from "./system/errors.ts";
import { listed, printable, short } from "./system/text.ts";

type Graph = Map<string, Commit>;
type LaneCommits = { own: Set<string>; boundary: string[] };

/** The commits of the candidate that merge one lane, or restore its lost content. */
interface Section {
  lane: ClaimedLane;
  kind: StepKind;
  /** The parents of the lane's own commits that are on the target or in an earlier lane. */
  boundary: string[];
  /** The candidate's commit before the section, and the tree of the section's last commit. */
  start: Commit;
  endTree: string;
}

function unproven(problem: string): Error {
  const advice = remedy("Nothing was published. Land the lanes one at a time, and please report this.");
  return refusal("unverified", `The candidate failed verification: ${problem}`, advice);
}

/** Proves that `candidate` is the old tip plus exactly the claim, or throws. */
export async function verifyCandidate(repo: Repository, claim: Claim, candidate: string): Promise<Proof> {
  if (claim.lanes.length === 0) throw unproven("the claim is empty.");
  const tips = claim.lanes.filter(({ isLanded }) => !isLanded).map(({ tip }) => tip);
  const commits = await readCommits(repo, [candidate, ...tips, `^${claim.before}`], ["--boundary"]);
  const graph: Graph = new Map(commits.map((commit) => [commit.oid, commit]));
  const oldTip = graph.get(claim.before) ??
    await lookUpCommit(repo, claim.before);
  graph.set(claim.before, { ...oldTip, isBoundary: true });

  const added = addedCommits(graph, claim.before, candidate);
  const { sections, rest } = splitByLane(graph, claim, added);
  const [ofLanes, ofClosing] = await Promise.all([
    checkContent(repo, graph, claim, sections),
    checkClosing(repo, graph, claim, rest),
    refuseExcluded(repo, claim, candidate),
  ]);
  return issueProof(claim.ref, claim.before, candidate, combinedChanges([...ofLanes, ...ofClosing]));
}

/** The first-parent line from the old tip to the candidate, oldest first. */
function addedCommits(graph: Graph, before: string, candidate: string): Commit[] {
  const line: Commit[] = [];
  for (let oid: string | undefined = candidate; oid !== before; oid = line.at(-1)?.parents[0]) {
    const commit = graph.get(oid ?? "");
    if (!commit || commit.isBoundary) throw unproven(`it does not build on the old tip ${short(before)}.`);
    line.push(commit);
  }
  return line.reverse();
}

/** Returns the commits of `tip` that are new to the target and to `present`, and adds them to `present`. */
function takeCommits(graph: Graph, tip: string, present: Set<string>): LaneCommits {
  const own = new Set<string>();
  const boundary: string[] = [];
  const seen = new Set([tip]);
  for (const oid of seen) {
    const commit = graph.get(oid);
    if (!commit || commit.isBoundary || present.has(oid)) boundary.push(oid);
    else {
      own.add(oid);
      commit.parents.forEach((parent) => seen.add(parent));
    }
  }
  own.forEach((oid) => present.add(oid));
  return { own, boundary };
}

/** Assigns the added commits to lanes, and checks that each claimed commit is merged or has a copy. */
function splitByLane(graph: Graph, claim: Claim, added: Commit[]): { sections: Section[]; rest: Commit[] } {
  const present = new Set<string>();
  for (const tip of copiedTips(claim)) takeCommits(graph, tip, present);
  const sections: Section[] = [];
  let at = 0;
  const before = (position: number): Commit => added[position - 1] ?? must(graph.get(claim.before));
  const take = (belongs: (commit: Commit) => boolean | undefined): Commit[] => {
    const first = at;
    while (added[at] && belongs(must(added[at]))) at++;
    return added.slice(first, at);
  };

  for (const lane of claim.lanes) {
    if (lane.restoration) {
      const commit = added[at];
      const restores = commit?.parents.length === 1 && readLandingTrailers(commit.message)?.restores[0];
      if (!commit || restores !== lane.restoration.of) throw unproven(`it does not restore ${lane.name}.`);
      sections.push({ lane, kind: "restore", boundary: [], start: before(at++), endTree: commit.tree });
    }
    if (lane.isLanded) continue;
    const { own, boundary } = takeCommits(graph, lane.tip, present);
    if (own.size === 0) continue;
    const start = before(at);
    const commits = claim.strategy === "merge"
      ? take(({ parents }) => parents.length === 2 && parents[1] === lane.tip)
      : take(({ parents, message }) =>
        parents.length === 1 && own.has(readLandingTrailers(message)?.original[0] ?? "")
      );
    if (commits.length === 0) throw unproven(`it lacks the lane ${lane.name}.`);
    if (claim.strategy !== "merge") {
      const trailers = commits.flatMap(({ message }) => readLandingTrailers(message) ?? []);
      const copied = new Set(trailers.flatMap(({ original, covers }) => [...original, ...covers]));
      const missing = (claim.strategy === "squash" ? [lane.tip] : [...own]).filter((oid) => !copied.has(oid));
      if (missing.length > 0) {
        throw unproven(`it has no copy of ${listed(missing.map(short))} of ${lane.name}.`);
      }
    }
    sections.push({ lane, kind: "merge", boundary, start, endTree: before(at).tree });
  }
  return { sections, rest: added.slice(at) };
}

/** After the lanes, only a declared closing commit may follow. Returns what it changes. */
async function checkClosing(
  repo: Repository,
  graph: Graph,
  claim: Claim,
  rest: Commit[],
): Promise<Change[][]> {
  const stray = rest.find(({ parents }, at) => !claim.closingPaths || at > 0 || parents.length > 1);
  if (stray) {
    throw unproven(`${short(stray.oid)} "${printable(subjectOf(stray))}" comes from none of the lanes.`);
  }
  const pairs = rest.map(({ parents, tree }): Pair => [must(graph.get(must(parents[0]))).tree, tree]);
  const diffs = await diffTrees(repo, pairs);
  const paths = diffs.flat().map(({ path }) => path);
  const undeclared = paths.filter((path) => !claim.closingPaths?.includes(path));
  if (undeclared.length > 0) {
    throw unproven(`its changes to ${listed(undeclared)} come from none of the lanes.`);
  }
  return diffs;
}

/** Checks that each section has its lane's diff, or else the tree of git's own merge. Returns the diffs. */
async function checkContent(
  repo: Repository,
  graph: Graph,
  claim: Claim,
  sections: Section[],
): Promise<Change[][]> {
  const treeOf = (oid: string): string => must(graph.get(oid), `commit ${oid}`).tree;
  const diffs = await diffTrees(
    repo,
    sections.flatMap(({ lane, boundary, start, endTree }): Pair[] => [
      [start.tree, endTree],
      boundary.length === 1 ? [treeOf(must(boundary[0])), treeOf(lane.tip)] : [endTree, endTree],
    ]),
  );

  let attributes = treeOf(claim.before);
  const toMerge: (Section & { attributes: string })[] = [];
  for (const [at, section] of sections.entries()) {
    const made = must(diffs[2 * at]);
    const canCompare = section.boundary.length === 1 &&
      !resolutionFor(claim, section.lane.name, section.kind);
    if (!canCompare || !areSame(made, must(diffs[2 * at + 1]))) toMerge.push({ ...section, attributes });
    if (changesMergeRules(repo, made)) attributes = section.endTree;
  }

  for (const [at, expected] of (await mergeAgain(repo, claim, toMerge)).entries()) {
    const { lane, kind, endTree } = must(toMerge[at]);
    const settled = settlementFor(claim, lane.name, kind)?.files;
    const { unresolved, differing } = await unexplainedPaths(repo, expected, endTree, settled);
    if (unresolved) throw unproven(`${lane.name} conflicts on ${listed(unresolved)}, with no resolution.`);
    if (differing.length === 0 && (settled || expected.tree === endTree)) continue;
    const paths = listed(differing);
    throw unproven(
      `at ${paths}, it lacks content of ${lane.name}, or has a change that comes from none of the lanes.`,
    );
  }
  return diffs.filter((_, at) => at % 2 === 0);
}

function areSame(made: Change[], claimed: Change[]): boolean {
  const claimedAt = byPath(claimed);
  return made.length === claimed.length &&
    made.every(({ path, from, to }) => claimedAt.get(path)?.from === from && claimedAt.get(path)?.to === to);
}

/** Asks git to merge each section's lane, restoration or resolution onto the section's start. */
async function mergeAgain(
  repo: Repository,
  claim: Claim,
  sections: (Section & { attributes: string })[],
): Promise<MergeAnswer[]> {
  const asTrees = sections.map(({ lane, kind, start: { tree: ours }, attributes }): TreeQuestion | null => {
    const resolution = resolutionFor(claim, lane.name, kind);
    if (resolution) return { base: resolution.before, ours, theirs: resolution.after, attributes };
    if (kind === "merge") return null;
    return { base: must(lane.restoration).base, ours, theirs: must(lane.restoration).tree, attributes };
  });
  const byCommit = sections.filter((_, at) => asTrees[at] === null);
  // Squashed or rebased copies hide a lane's merge bases. A commit with the boundary as parents shows them.
  const starts = claim.strategy === "merge" && copiedTips(claim).length === 0
    ? byCommit.map(({ start }) => start)
    : await writeCommits(
      repo,
      byCommit.map(({ boundary, start }) => ({ parents: boundary, tree: start.tree })),
    );
  const [ofCommits, ofTrees] = await Promise.all([
    mergeCommits(
      repo,
      byCommit.map(({ lane, attributes }, at) => ({
        ours: must(starts[at]).oid,
        theirs: lane.tip,
        attributes,
      })),
    ),
    mergeTrees(repo, asTrees.filter((question) => question !== null)),
  ]);
  return asTrees.map((question) => must((question ? ofTrees : ofCommits).shift()));
}
