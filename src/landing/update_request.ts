// A `land` for a pull request that is open already. It brings the request up to date, or finishes it after the merge.
import type { LaneTip } from "../audit/lanes.ts";
import type { Refs } from "../git/refs.ts";
import { claimedLanes, hasOpenRequest, type Journal } from "../records/journal.ts";
import type { LandResult } from "../records/result.ts";
import type { Context } from "../repo/context.ts";
import { hasCode } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import type { Extensions } from "./claim_source.ts";
import { resumeLanding } from "./resume.ts";

/** `--all` passes over the lanes of open requests, but for a request that `--all` opened, which it updates. */
export function withoutThoseInReview(
  context: Context,
  open: readonly Journal[],
  lanes: LaneTip[],
): LaneTip[] {
  const others = open.filter((journal) => hasOpenRequest(journal) && !journal.request.all);
  const held = new Set(others.flatMap(claimedLanes).map(({ name }) => name));
  if (held.size > 0) context.note(`In review, and so not part of --all: ${listed([...held])}.`);
  return lanes.filter(({ name }) => !held.has(name));
}

/** The request's lanes that the command did not find, such as one whose branch was deleted. They stay in it. */
export function lanesNotFound(open: Journal, found: readonly LaneTip[], refs: Refs): LaneTip[] {
  const names = new Set(found.map(({ name }) => name));
  return claimedLanes(open).filter(({ name }) => !names.has(name))
    .map((lane) => ({ ...lane, hasBranch: lane.hasBranch && refs.lane(lane.name) !== undefined }));
}

/**
 * `wanted` is the journal that the command would begin with if no request were open. `startOver` runs the command
 * again, for work that came too late for a request that has been merged.
 */
export async function updateRequest<Next>(
  context: Context,
  open: Journal,
  wanted: Journal,
  { extensions, detach, startOver }: { extensions: Extensions; detach?: boolean; startOver(): Promise<Next> },
): Promise<LandResult | Next> {
  const changes = { ...wanted.request, update: wanted.lanes };
  const result = await resumeLanding(context, open.id, extensions, { changes, detach });
  const offered = new Map((open.review?.offer ?? open).lanes.map(({ name, tip }) => [name, tip]));
  const hasLateWork = claimedLanes(wanted).some(({ name, tip }) =>
    result.leftOut.includes(name) && offered.get(name) !== tip
  );
  if (result.after === null || !hasLateWork) return result;
  context.note(
    `The request of landing ${open.id} was merged, and is finished. The newer work needs another.`,
  );
  return await startOver().catch((error: unknown) => {
    if (hasCode(error, "nothing-to-land")) return result;
    throw error;
  });
}
