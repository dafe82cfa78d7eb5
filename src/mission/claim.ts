// Works out what a mission's landing claims: the approved packages at their reviewed commits.
import type { LaneTip } from "../audit/lanes.ts";
import type { Exclusion } from "../claim/claim.ts";
import { join } from "../deps.ts";
import { type Commit, isAncestor, readCommits, subjectOf } from "../git/commits.ts";
import { missingObjects } from "../git/objects.ts";
import { mapLimited } from "../system/async.ts";
import { HoldfastError, must, refusal, type Remedy, remedy } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { listed, printable, short } from "../system/text.ts";
import { refuseUnfinished } from "./accept.ts";
import { canceledWork } from "./canceled.ts";
import { auditDone, type DoneWork } from "./done.ts";
import { byTime } from "./events.ts";
import { inDependencyOrder } from "./graph.ts";
import { hasOwnCommits, laneTip } from "./lane_commits.ts";
import type { Lane } from "./lanes_file.ts";
import type { Mission } from "./mission.ts";

export interface MissionClaim {
  /** In dependency order. */
  lanes: LaneTip[];
  /** The commits of the canceled packages. */
  excluded: Exclusion[];
  /** The packages that the landing makes done. */
  approved: string[];
}

export interface ClaimOptions {
  /** The tip that the landing builds on. */
  target: string;
  /** True once the landing is planned. A commit added to a lane after that keeps the lane, and is not refused. */
  isUnderWay: boolean;
}

export async function deriveClaim(mission: Mission, options: ClaimOptions): Promise<MissionClaim> {
  mission.refuseBroken();
  mission.ledgerBranch();
  refuseOpenMerge(mission);
  refuseUnfinished(mission);
  const approved = mission.packageIds().filter((wp) => mission.log.stateOf(wp) === "approved");
  const withoutLane = approved.find((wp) => !mission.laneOf(wp) && !mission.worksOnTarget(wp));
  if (withoutLane) throw noCommits(mission, withoutLane);

  // A package can be marked done before its code is on the target. It must then land like an approved one.
  const done = await auditDone(mission, options.target);
  const toLand = [...approved, ...done.filter(({ audit }) => audit.state === "ready").map(({ wp }) => wp)];
  const all = new Map(mission.codeLanes().map((lane) => [lane.id, lane]));
  const wanted = inDependencyOrder([...all.keys()], (id) => all.get(id)?.dependsOn ?? [])
    .flatMap((id) => all.get(id) ?? [])
    .map((lane) => ({ ...lane, packages: lane.packages.filter((wp) => toLand.includes(wp)) }))
    .filter(({ packages }) => packages.length > 0);
  if (wanted.length === 0) return { lanes: landedLanes(mission, done), excluded: [], approved };

  const heads = await mapLimited(
    wanted,
    async (lane) => ({ lane, head: await headOf(mission, lane, options) }),
  );
  const lanes = heads.map(({ head }) => head);
  const excluded = await refuseCanceledWork(mission, lanes);
  for (const { lane, head } of heads) await refuseUnreviewed(mission, lane, head);
  return { lanes, excluded, approved };
}

/** For a mission with nothing left to land: the lanes that have landed, so that they are verified again. */
function landedLanes(mission: Mission, done: DoneWork[]): LaneTip[] {
  const lanes = new Map(done.map(({ audit: { name, tip, hasBranch } }) => [name, { name, tip, hasBranch }]));
  if (lanes.size > 0) return [...lanes.values()];
  throw refusal(
    "nothing-to-land",
    `The mission ${mission.slug} has nothing to land: none of its lanes has an approved package.`,
    remedy(mission.command("board"), "see where its packages stand"),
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

export function noCommits(mission: Mission, wp: string): HoldfastError {
  return refusal(
    "no-commits",
    `${wp} is approved, but has no commit of its own in ${mission.laneOf(wp)?.id ?? "any lane"}.`,
    remedy("Commit its work in its lane, and have that approved."),
    remedy(
      mission.command("move", wp, "--to", "canceled"),
      "or, if it needs no code, land without it",
    ),
  );
}

/** The lane's tip, or its last approved commit if the branch is gone or the landing is already planned. */
async function headOf(mission: Mission, lane: Lane, { isUnderWay }: ClaimOptions): Promise<LaneTip> {
  const name = mission.laneBranch(lane.id);
  const latest = lane.packages.flatMap((wp) => mission.log.lastEvent(wp) ?? []).sort(byTime).at(-1)
    ?.laneHead;
  const tip = (isUnderWay ? latest : null) ?? laneTip(mission, lane) ?? latest;
  if (!tip) throw noCommits(mission, must(lane.packages[0]));
  if ((await missingObjects(mission.repo, [tip])).length > 0) {
    throw refusal(
      "unknown-lane",
      `${name} was approved at ${short(tip)}, which is not in this repository.`,
      remedy("Fetch that branch, then run the same command again."),
    );
  }
  return mission.laneAt(name, tip);
}

function described(commits: Commit[]): string {
  return listed(commits.map((commit) => `${short(commit.oid)} "${printable(subjectOf(commit))}"`));
}

async function refuseUnreviewed(mission: Mission, lane: Lane, { name, tip }: LaneTip): Promise<void> {
  const { repo, context } = mission;
  const { packages } = lane;
  const review = (wp: string): Remedy => {
    const command = mission.command("move", wp, "--to", "approved");
    return remedy(`Have a reviewer look at the lane, and approve it again: ${command} --review-ref REF`);
  };
  const reviewed: string[] = [];
  for (const wp of packages) {
    const recorded = mission.log.lastEvent(wp)?.laneHead;
    if (!recorded) {
      context.warn(
        `The approval of ${wp} names no commit, so it is taken to hold for the tip of ${lane.id}.`,
      );
    }
    const head = recorded ?? tip;
    const isThere = head === tip ||
      ((await missingObjects(repo, [head])).length === 0 && await isAncestor(repo, head, tip));
    if (!isThere) {
      throw refusal(
        "unreviewed",
        `${wp} was approved at ${short(head)}, which ${name} no longer has.`,
        review(wp),
      );
    }
    if (!await hasOwnCommits(mission, wp, head)) throw noCommits(mission, wp);
    reviewed.push(head);
  }
  if (reviewed.includes(tip)) return;
  const since = await readCommits(repo, [tip, ...reviewed.map((head) => `^${head}`)], ["--first-parent"]);
  const message = `${name} has commits that came after its approval: ${described(since)}.`;
  throw refusal("unreviewed", message, review(packages.at(-1) ?? ""))
    .withDetails({ commits: since.map(({ oid }) => oid) });
}

/** Refuses a lane with a canceled package's commit. Returns all such commits, to be checked for copies. */
async function refuseCanceledWork(mission: Mission, lanes: LaneTip[]): Promise<Exclusion[]> {
  const canceled = await canceledWork(mission, lanes);
  if (canceled.length === 0) return [];
  const commits = new Map(canceled.flatMap(({ wp, commits }) => commits.map((oid) => [oid, wp] as const)));
  const ledger = mission.ledgerBranch();
  for (const { name, tip } of [...lanes, { name: ledger.branch, tip: ledger.tip }]) {
    const incoming = await readCommits(mission.repo, [tip, `^${mission.homeBranch().tip}`]);
    const offending = incoming.filter(({ oid }) => commits.has(oid));
    if (offending.length === 0) continue;
    const owners = listed(new Set(offending.flatMap(({ oid }) => commits.get(oid) ?? [])));
    throw refusal(
      "excluded-commit",
      `${name} would bring in work of the canceled ${owners}: ${described(offending)}.`,
      remedy("Rebuild that branch without those commits, and have it approved again."),
      remedy(`If that work is wanted after all, have a reviewer approve ${owners} with --force.`),
    ).withDetails({ commits: offending.map(({ oid }) => oid) });
  }
  return canceled.map(({ name, commits }) => ({ name, commits }));
}
