// Tells the lanes that have work from those that only stand at a commit of the target, or of another branch.
import { subjectOf } from "../git/commits.ts";
import { branchRef, refsContaining } from "../git/refs.ts";
import { mapLimited } from "../system/async.ts";
import type { TracedLane } from "./deliveries.ts";
import type { History } from "./history.ts";
import { readLandingTrailers } from "./trailers.ts";

/** A lane that made no commit has work if it has adopted its tip, or if nothing else holds that. Sets `hasAdoptedTip`. */
export async function lanesWithWork(
  history: History,
  lanes: readonly TracedLane[],
): Promise<Set<TracedLane>> {
  const withWork = new Set(lanes);
  const idle = new Set(lanes.filter(({ tip, ownership }) => ownership.hasNoCommits(tip)));
  if (idle.size === 0) return withWork;
  const others = lanes.filter((lane) => !idle.has(lane)).map(({ tip }) => tip);
  const ofOthers = new Set(history.beyondTarget(others).commits.map(({ oid }) => oid));
  const idleRefs = new Set([...idle].map(({ name }) => branchRef(name)));
  const isHeldElsewhere = async ({ name, tip, ownership }: TracedLane): Promise<boolean> =>
    ofOthers.has(tip) ||
    (ownership.record?.isFresh === true &&
      (await refsContaining(history.repo, tip, "refs/")).some((ref) =>
        /^refs\/(heads|remotes|tags)\//.test(ref) && !idleRefs.has(ref) && !ref.endsWith(`/${name}`)
      ));
  const landedByName = tipsLandedByName(history);
  await mapLimited([...idle], async (lane) => {
    const { name, tip, ownership } = lane;
    const isLanded = landedByName.has(`${tip} ${name}`);
    lane.hasAdoptedTip = isLanded || ownership.wasMovedTo(tip);
    const isEmpty = history.isBeyondTarget(tip)
      ? !isLanded && await isHeldElsewhere(lane)
      : !lane.hasAdoptedTip;
    if (isEmpty) withWork.delete(lane);
  });
  return withWork;
}

/** "TIP NAME" for each tip that the target took in under a lane's name: by a trailer, or in the subject of a merge. */
function tipsLandedByName(history: History): Set<string> {
  return new Set(history.firstParents.flatMap((oid) => {
    const commit = history.commit(oid);
    const trailers = readLandingTrailers(commit.message);
    if (trailers?.lane) {
      return [...trailers.original, ...trailers.covers].map((tip) => `${tip} ${trailers.lane}`);
    }
    const [, merged] = commit.parents;
    return merged ? [...subjectOf(commit).matchAll(/'(\S+)'/g)].map(([, name]) => `${merged} ${name}`) : [];
  }));
}
