// Why a lane of a mission may not land: it has canceled work, or is not what was approved.
import type { LaneTip } from "../../audit/lanes.ts";
import { isAncestor } from "../../git/commits.ts";
import { missingObjects } from "../../git/objects.ts";
import { type HoldfastError, must, refusal, type Remedy, remedy, sentence } from "../../system/errors.ts";
import { listed, short } from "../../system/text.ts";
import type { Lane } from "../files/lanes_file.ts";
import type { Mission } from "../mission.ts";
import { hasOwnCommits, laneTip } from "../review/lane_commits.ts";
import { described, packagesOf, type ReviewCoverage, unreviewedBelow } from "../review/unreviewed.ts";

export function noCommits(mission: Mission, wp: string): HoldfastError {
  const hasBranch = laneTip(mission, mission.laneOf(wp)) !== null;
  return refusal(
    "no-commits",
    `${wp} is approved, but has no commit of its own in ${mission.laneOf(wp)?.id ?? "any lane"}.`,
    remedy("Commit its work in its lane, and have that approved."),
    ...hasBranch
      ? []
      : [mission.command(["close"], "or, if the mission was merged by other means, record that")],
    mission.command(["move", wp, "--to", "canceled"], "or, if it needs no code, land without it"),
  );
}

export function refuseCanceledWork(mission: Mission, review: ReviewCoverage, { name, tip }: LaneTip): void {
  const canceled = unreviewedBelow(review, tip).filter(({ isCanceled, isMergedIn }) =>
    isCanceled && !isMergedIn
  );
  if (canceled.length === 0) return;
  const [owners, isLedger] = [packagesOf(canceled), name === mission.coordination];
  throw refusal(
    "excluded-commit",
    `${name} would bring in work of the canceled ${listed(owners)}: ${described(canceled)}.`,
    ...isLedger
      ? [remedy("Rebuild that branch without those commits.")]
      : owners.map((wp) => mission.command(["drop", wp], "takes that work out of the mission's lanes")),
    remedy(`If that work is wanted after all, have a reviewer approve ${listed(owners)} with --force.`),
  ).withDetails({ commits: canceled.map(({ oid }) => oid), ...isLedger ? {} : { packages: owners } });
}

/** Refuses unless the lane at `tip` has each approved commit of its packages, and nothing else that needs a review. */
export async function refuseUnapproved(
  mission: Mission,
  review: ReviewCoverage,
  lane: Lane,
  { name, tip }: LaneTip,
): Promise<void> {
  const { repo } = mission;
  for (const wp of lane.packages) {
    const head = mission.log.lastEvent(wp)?.laneHead ?? tip;
    const isThere = head === tip ||
      ((await missingObjects(repo, [head])).length === 0 && await isAncestor(repo, head, tip));
    if (!isThere) {
      const message = `${wp} was approved at ${short(head)}, which ${name} no longer has.`;
      throw refusal("unreviewed", message, approveAgain(mission, wp));
    }
    if (!await hasOwnCommits(mission, wp, head)) throw noCommits(mission, wp);
  }
  const found = unreviewedBelow(review, tip).filter(({ isMergedIn }) => !isMergedIn);
  if (found.length === 0) return;
  const late = found.filter(({ wp }) => wp !== null && lane.packages.includes(wp));
  const error = late.length > 0
    ? refusal(
      "unreviewed",
      `${name} has commits that came after its approval: ${described(late)}.`,
      approveAgain(mission, must(late[0]?.wp)),
    )
    : refusal(
      "unreviewed",
      `${name} has work of ${mission.log.withStates(packagesOf(found))} that is not approved: ${
        described(found)
      }.`,
      mission.command(["board"], "shows what has yet to be reviewed"),
    );
  throw error.withDetails({ commits: found.map(({ oid }) => oid) });
}

export function approveAgain(mission: Mission, wp: string): Remedy {
  const command = mission.command(["move", wp, "--to", "approved"]);
  return sentence("Have a reviewer look at the lane, and approve it again: ", command, " --review-ref REF");
}
