// The events that a mission's landing writes, and those that its undo writes.
import type { Journal } from "../../records/journal.ts";
import { isRecord, listed } from "../../system/text.ts";
import { type NewEvent, withEvents } from "../ledger/append.ts";
import { actorOf, withWriter } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import type { ChosenMission } from "../reader.ts";
import { laneFields } from "../work/move.ts";
import type { MissionClaim } from "./claim.ts";
import { noCommits } from "./claim_refusals.ts";
import { approvalOf, revertDoneEvent } from "./done.ts";

/** A `done` event for each of the packages, unless the landing left its lane out. */
export async function doneEvents(
  mission: Mission,
  journal: Journal,
  { packages }: Pick<MissionClaim, "packages">,
): Promise<NewEvent[]> {
  const actor = await actorOf(mission.repo);
  return packages.flatMap((wp): NewEvent[] => {
    const name = mission.laneBranch(mission.laneOf(wp)?.id ?? "");
    const lane = journal.lanes.find((row) => row.name === name);
    if (lane?.state === "empty") throw noCommits(mission, wp);
    if (lane?.isLeftOut) return [];
    const isApproved = mission.log.stateOf(wp) === "approved";
    const unreviewed = !isApproved || lane?.unreviewed?.some((work) => work.packages.includes(wp)) ||
      undefined;
    const event = laneFields(mission, wp, lane?.tip ?? null);
    return [{
      ...event,
      policy: { ...event.policy, landing: journal.id, target_branch: journal.target, unreviewed },
      to: "done",
      actor,
      force: !isApproved,
      reason: `Landed on ${journal.target}${unreviewed ? " with --unreviewed" : ""}`,
      review: isApproved ? approvalOf(mission, wp) : undefined,
    }];
  });
}

/** Events that revert each `done` event of the landing, unless its package has moved since. */
export async function undoneEvents(mission: Mission, journal: Journal): Promise<NewEvent[]> {
  const actor = await actorOf(mission.repo);
  return [...mission.log.histories.keys()]
    .filter((wp) => mission.log.lastEvent(wp)?.policy.landing === journal.id)
    .map((wp) => revertDoneEvent(mission, wp, actor, `Landing ${journal.id} was undone`));
}

/**
 * A mission that goes on keeps its coordination branch, so its `done` events cannot be in the landing's commits.
 * These notes for the journal name each package with its last event, and `recordDone` writes them after the publish.
 */
export function doneToRecord({ log }: Mission, done: NewEvent[]): Journal["notes"] {
  return { done: Object.fromEntries(done.map(({ wp }) => [wp, log.lastEvent(wp)?.id])) };
}

/** Skips a package that has moved since the notes were made, so a second run writes nothing. */
export async function recordDone(chosen: ChosenMission, journal: Journal): Promise<void> {
  const noted = journal.notes?.done;
  if (!isRecord(noted)) return;
  await withWriter(chosen, "ledger", async ({ mission, commit }) => {
    const packages = Object.keys(noted).filter((wp) => mission.log.lastEvent(wp)?.id === noted[wp]);
    if (packages.length === 0) return;
    const files = withEvents(mission, await doneEvents(mission, journal, { packages }));
    await commit({ message: `Mark ${listed(packages)} of ${mission.slug} done`, files });
  });
}

/** Reverts what `recordDone` wrote. */
export async function takeBackRecordedDone(chosen: ChosenMission, journal: Journal): Promise<void> {
  if (!isRecord(journal.notes?.done)) return;
  await withWriter(chosen, "ledger", async ({ mission, commit }) => {
    const events = await undoneEvents(mission, journal);
    if (events.length === 0) return;
    const message = `Take back done for ${listed(events.map(({ wp }) => wp))} of ${mission.slug}`;
    await commit({ message, files: withEvents(mission, events) });
  });
}
