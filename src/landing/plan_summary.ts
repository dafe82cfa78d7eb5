// The plan in words, as it is shown before the question.
import type { LaneRow } from "../audit/lanes.ts";
import { stateWord } from "../audit/words.ts";
import { checksOf } from "../checks/gate.ts";
import { claimedLanes, type Journal } from "../records/journal.ts";
import { count, short, table } from "../system/text.ts";
import type { Plan } from "./make_plan.ts";

const MOST_ROWS = 60;

export const DELETES_REMOTE = "Their branches on the remote are deleted, and undo does not restore those.";

export function laneTable(lanes: readonly LaneRow[], most = MOST_ROWS): string[] {
  const rows = table(
    lanes.slice(0, most).map(({ name, tip, state, reason }) => [name, short(tip), stateWord(state), reason]),
    "  ",
  );
  return lanes.length > most ? [...rows, `  and ${count(lanes.length - most, "more lane")}`] : rows;
}

export function planSummary(journal: Journal, { target, lanes, gitNotes = [] }: Plan): string[] {
  const { request, strategy } = journal;
  const check = checksOf(request, target.config).map(({ name, run }) => name ?? run).join(", ");
  const claimed = claimedLanes({ lanes });
  return [
    `Land ${count(claimed.length, "lane")} on ${target.name} (at ${short(target.tip)}) by ${strategy}:`,
    ...laneTable(claimed),
    ...claimed.length < lanes.length
      ? ["Left out:", ...laneTable(lanes.filter(({ isLeftOut }) => isLeftOut))]
      : [],
    ...check ? [`Check first: ${check}`] : [],
    ...gitNotes,
    request.keep
      ? "The lanes are kept."
      : request.pr
      ? "The lanes are removed once the request is merged."
      : "Landed lanes are then removed; holdfast undo brings them back.",
    ...claimed.some(({ parentOf }) => parentOf) && !request.keep
      ? ["A parent that was not named is kept."]
      : [],
    ...request.deleteRemote ? [DELETES_REMOTE] : [],
  ];
}
