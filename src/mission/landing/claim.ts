// Works out what a mission's landing claims: the approved packages at their reviewed commits.
import type { LaneTip } from "../../audit/lanes.ts";
import type { Exclusion } from "../../claim/claim.ts";
import { join } from "../../deps.ts";
import { isAncestor } from "../../git/commits.ts";
import { missingObjects } from "../../git/objects.ts";
import { groupBy } from "../../system/collections.ts";
import { HoldfastError, must, refusal, remedy } from "../../system/errors.ts";
import { exists } from "../../system/files.ts";
import { short } from "../../system/text.ts";
import { byTime } from "../files/events.ts";
import type { Lane } from "../files/lanes_file.ts";
import type { Mission } from "../mission.ts";
import { inDependencyOrder } from "../planning/graph.ts";
import { laneTip, packageLaneAt, reviewedCommit } from "../review/lane_commits.ts";
import {
  packagesOf,
  readReviewCoverage,
  type ReviewCoverage,
  unreviewedBelow,
} from "../review/unreviewed.ts";
import { refuseUnfinished } from "./accept.ts";
import { noCommits, refuseCanceledWork, refuseUnapproved } from "./claim_refusals.ts";
import { auditDone, type DoneWork } from "./done.ts";

export interface MissionClaim {
  /** In dependency order. */
  lanes: LaneTip[];
  /** The commits of the canceled packages. */
  excluded: Exclusion[];
  /** The packages that the landing makes done. */
  packages: string[];
  /** The packages that are neither done nor canceled after the landing. If there are any, the mission goes on. */
  remaining: string[];
  /** What the user should be told about the claim. */
  warnings: string[];
}

export interface ClaimOptions {
  /** The tip that the landing builds on. */
  target: string;
  /** `--approved`: takes only what is ready, and does not wait for the other packages. */
  approved?: boolean;
  /** `--unreviewed`: also takes the work of packages that are not approved. */
  unreviewed?: boolean;
  /** The lanes of a landing that is already planned. A lane with a newer commit lands as planned, and is kept. */
  planned?: readonly LaneTip[];
}

/** What each step of deriving a claim reads. */
interface Inputs extends ClaimOptions {
  mission: Mission;
  review: ReviewCoverage;
}

export async function deriveClaim(mission: Mission, options: ClaimOptions): Promise<MissionClaim> {
  const { log } = mission;
  mission.refuseBroken();
  const ledger = mission.ledgerBranch();
  refuseOpenMerge(mission);
  if (!options.approved && !options.unreviewed) refuseUnfinished(mission);
  const review = await readReviewCoverage(mission, { target: options.target });
  const inputs = { ...options, mission, review };

  const approved = mission.packageIds().filter((wp) => log.stateOf(wp) === "approved");
  const begun = packagesOf(review.unreviewed.filter(({ isFormer }) => !isFormer));
  const unapproved = options.unreviewed ? mission.unfinished().filter((wp) => begun.includes(wp)) : [];
  // A package can be marked done before its code is on the target. It must then land like an approved one.
  const done = await auditDone(mission, options.target);
  const doneEarly = done.filter(({ audit }) => audit.state === "ready").map(({ wp }) => wp);
  const wanted = [...approved, ...unapproved, ...doneEarly];
  const { taken, lanes, waits } = options.approved
    ? await whatIsReady(inputs, wanted)
    : { taken: wanted, lanes: await headsOf(inputs, wanted), waits: [] };

  const unnamed = taken.filter((wp) => !mission.worksOnTarget(wp) && !log.lastEvent(wp)?.laneHead);
  const warnings = [
    ...unnamed.map((wp) =>
      `The approval of ${wp} names no commit, so it covers what ${mission.laneOf(wp)?.id} had by its date.`
    ),
    ...waits.map(({ message }) => `Not in this landing: ${message}`),
  ];
  const packages = taken.filter((wp) => !doneEarly.includes(wp));
  const remaining = [...mission.unfinished(), ...approved].filter((wp) => !taken.includes(wp));
  const claim = { lanes, excluded: [], packages, remaining, warnings };
  if (lanes.length === 0) {
    if (waits[0]) throw waits[0];
    return { ...claim, lanes: landedLanes(mission, done.filter(({ wp }) => !doneEarly.includes(wp))) };
  }
  if (options.unreviewed) return claim;
  if (remaining.length === 0) refuseCanceledWork(mission, review, mission.laneAt(ledger.branch, ledger.tip));
  return { ...claim, excluded: canceledWork(review) };
}

/** For `--approved`: leaves out each lane that would be refused, and each package whose dependencies are not in. */
async function whatIsReady(
  inputs: Inputs,
  wanted: string[],
): Promise<{ taken: string[]; lanes: LaneTip[]; waits: HoldfastError[] }> {
  const { mission, planned } = inputs;
  const waits: HoldfastError[] = [];
  const taken = new Set(planned ? await asPlanned(inputs, planned, wanted) : wanted);
  const isIn = (wp: string): boolean =>
    taken.has(wp) || (mission.log.stateOf(wp) === "done" && !wanted.includes(wp));
  for (;;) {
    const early = [...taken].find((wp) => !mission.prerequisitesOf(wp).every(isIn));
    if (early) {
      waits.push(waitsFor(mission, early, mission.prerequisitesOf(early).filter((wp) => !isIn(wp))));
      taken.delete(early);
      continue;
    }
    const lanes: LaneTip[] = [];
    const size = taken.size;
    for (const lane of lanesOf(mission, [...taken])) {
      try {
        lanes.push(await approvedHead(inputs, lane));
      } catch (error) {
        if (!(error instanceof HoldfastError) || planned || error.code === "interrupted") throw error;
        waits.push(error);
        for (const wp of lane.packages) taken.delete(wp);
      }
    }
    if (taken.size === size) return { taken: [...taken], lanes, waits };
  }
}

/** Those of `wanted` that the planned lanes hold. A later approval waits for the next landing. */
async function asPlanned(
  { mission, review }: Inputs,
  planned: readonly LaneTip[],
  wanted: string[],
): Promise<string[]> {
  const withdrawn = packagesOf(planned.flatMap(({ tip }) => unreviewedBelow(review, tip)));
  if (withdrawn.length > 0) {
    throw refusal(
      "not-approved",
      `An approval that this landing needs was taken back: ${mission.log.withStates(withdrawn)}.`,
      mission.command(["board"], "see what is left"),
    );
  }
  const held: string[] = [];
  for (const wp of wanted) {
    const lane = planned.find(({ name }) => name === mission.laneBranch(mission.laneOf(wp)?.id ?? ""));
    const commit = reviewedCommit(mission, wp);
    const isHeld = lane && commit && await isAncestor(mission.repo, commit, lane.tip).catch(() => false);
    if (isHeld || mission.worksOnTarget(wp)) held.push(wp);
  }
  return held;
}

function waitsFor(mission: Mission, wp: string, dependencies: string[]): HoldfastError {
  return refusal(
    "dependencies",
    `${wp} waits for ${mission.log.withStates(dependencies)}.`,
    ...mission.dropRemedies(dependencies),
    mission.command(["board"], "see what is left"),
  );
}

/** The lanes of these packages in dependency order, each with only these packages. */
function lanesOf(mission: Mission, packages: string[]): Lane[] {
  const withoutLane = packages.find((wp) => !mission.laneOf(wp) && !mission.worksOnTarget(wp));
  if (withoutLane) throw noCommits(mission, withoutLane);
  const all = new Map(mission.codeLanes().map((lane) => [lane.id, lane]));
  return inDependencyOrder([...all.keys()], (id) => all.get(id)?.dependsOn ?? [])
    .flatMap((id) => all.get(id) ?? [])
    .map((lane) => ({ ...lane, packages: lane.packages.filter((wp) => packages.includes(wp)) }))
    .filter((lane) => lane.packages.length > 0);
}

async function headsOf(inputs: Inputs, packages: string[]): Promise<LaneTip[]> {
  const heads: LaneTip[] = [];
  for (const lane of lanesOf(inputs.mission, packages)) {
    heads.push(await (inputs.unreviewed ? headOf : approvedHead)(inputs, lane));
  }
  return heads;
}

async function approvedHead(inputs: Inputs, lane: Lane): Promise<LaneTip> {
  const head = await headOf(inputs, lane);
  refuseCanceledWork(inputs.mission, inputs.review, head);
  await refuseUnapproved(inputs.mission, inputs.review, lane, head);
  return head;
}

/**
 * The commit to land for a lane: its tip, or its last approved commit if the branch is gone or holds a later
 * package's work.
 */
async function headOf(
  { mission, review, planned, approved, unreviewed }: Inputs,
  lane: Lane,
): Promise<LaneTip> {
  const name = mission.laneBranch(lane.id);
  const latest = lane.packages.flatMap((wp) => mission.log.lastEvent(wp) ?? []).sort(byTime).at(-1)?.laneHead;
  const fixed = planned?.find((other) => other.name === name)?.tip;
  const isStillApproved = fixed !== undefined && unreviewedBelow(review, fixed).length === 0 &&
    (!latest || await isAncestor(mission.repo, latest, fixed).catch(() => false));
  const hasGoneOn = approved &&
    mission.laneOf(must(lane.packages[0]))?.packages.some((wp) =>
      !lane.packages.includes(wp) && !["planned", "done"].includes(mission.log.stateOf(wp)) &&
      !mission.isDropped(wp)
    );
  const tip = (isStillApproved || unreviewed ? fixed : null) ?? (planned || hasGoneOn ? latest : null) ??
    laneTip(mission, lane) ?? latest;
  if (!tip) throw noCommits(mission, must(lane.packages[0]));
  if ((await missingObjects(mission.repo, [tip])).length > 0) {
    throw refusal(
      "unknown-lane",
      `${name} was approved at ${short(tip)}, which is not in this repository.`,
      remedy("Fetch that branch, then run the same command again."),
    );
  }
  return await packageLaneAt(mission, must(lane.packages[0]), tip);
}

/** The canceled packages' commits, by lane. The verifier also refuses a copy of one. */
function canceledWork({ unreviewed }: ReviewCoverage): Exclusion[] {
  const commits = unreviewed.filter(({ isCanceled, isFormer, parents }) =>
    isCanceled && !isFormer && parents.length < 2
  );
  return Array.from(
    groupBy(commits, ({ lane }) => lane.branch),
    ([name, own]) => ({ name, commits: own.map(({ oid }) => oid) }),
  );
}

/** For a mission with nothing left to land: the lanes that have landed, so that they are verified again. */
function landedLanes(mission: Mission, done: DoneWork[]): LaneTip[] {
  const lanes = new Map(done.map(({ audit: { name, tip, hasBranch } }) => [name, { name, tip, hasBranch }]));
  if (lanes.size > 0) return [...lanes.values()];
  throw refusal(
    "nothing-to-land",
    `The mission ${mission.slug} has nothing to land: none of its lanes has an approved package.`,
    mission.command(["board"], "see where its packages stand"),
  );
}

function refuseOpenMerge({ id, slug, snapshot: { worktrees } }: Mission): void {
  const files = worktrees.flatMap(({ path }) =>
    [id ?? slug, slug].map((name) => join(path, ".kittify/runtime/merge", name, "state.json"))
  );
  const open = files.find(exists);
  if (!open) return;
  throw refusal(
    "spec-kitty-merge",
    `spec-kitty has a merge of ${slug} open: ${open} exists.`,
    remedy("Finish or abort that merge with spec-kitty, then run the same command again."),
  );
}
