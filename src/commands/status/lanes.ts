// Formats the lanes of a status as text: one row each if they are few, and grouped by state if they are many.
import { isDetachedLane } from "../../audit/lanes.ts";
import { checkWords } from "../../checks/words.ts";
import type { LaneStatus } from "../../status/lanes.ts";
import { count, listed, short, table, wrapped } from "../../system/text.ts";

const MOST_ROWS = 10;
const MOST_TROUBLED_ROWS = 5;
const MOST_PACKED = 60;
const WIDTH = 110;

export function atMost(most: number, lines: string[]): string[] {
  if (lines.length <= most) return lines;
  return [...lines.slice(0, most - 1), `  and ${lines.length - most + 1} more (--json has them all)`];
}

export function lanesLines(lanes: LaneStatus[], width = WIDTH): string[] {
  if (lanes.length === 0) return [];
  if (lanes.length <= MOST_ROWS) return ["Lanes:", ...rows(lanes)];
  const troubled = [
    ...new Set([
      ...lanes.filter(hasLoss),
      ...lanes.filter(({ failedCheck }) => failedCheck),
      ...lanes.filter(hasConflict),
      ...lanes.filter(isDirty),
    ]),
  ];
  const shown = troubled.slice(0, MOST_TROUBLED_ROWS);
  const rest = [...new Set([...troubled, ...lanes])].slice(shown.length);
  const packed = rest.slice(0, MOST_PACKED);
  return [
    `Lanes (${lanes.length}; +ahead -behind :port, * in flight, ! conflicts):`,
    ...rows(shown),
    ...[...new Set(packed.map(({ state }) => state))].flatMap((state) =>
      packedLines(state, packed.filter((lane) => lane.state === state), width)
    ),
    ...rest.length > packed.length ? [`  and ${rest.length - packed.length} more (--json has them all)`] : [],
  ];
}

const hasLoss = ({ state }: LaneStatus): boolean => state === "reverted" || state === "partial";
const hasConflict = ({ conflicts }: LaneStatus): boolean => conflicts.length > 0;
const isDirty = ({ inFlight }: LaneStatus): boolean => inFlight.length > 0;
const hasPorts = ({ port, worktree }: LaneStatus): boolean => port !== null && worktree !== null;

function rows(lanes: LaneStatus[]): string[] {
  return table(lanes.map((lane) => [lane.name, lane.state, distance(lane), remarks(lane).join("; ")]), "  ");
}

function distance({ ahead, behind }: LaneStatus): string {
  return [ahead && `${ahead} ahead`, behind && `${behind} behind`].filter(Boolean).join(", ");
}

function remarks(lane: LaneStatus): string[] {
  const { inFlight, conflicts, landing, behind, reason } = lane;
  const others = listed(conflicts.map((conflict) => conflict.with), 3);
  const paths = listed(new Set(conflicts.flatMap((conflict) => conflict.paths)), 2);
  return [
    ...isDetachedLane(lane.name) ? [`detached at ${short(lane.tip)}`] : [],
    ...hasLoss(lane) || behind === null ? [reason] : [],
    ...lane.hold ? [`on hold${lane.hold.reason ? `: ${lane.hold.reason}` : ""}`] : [],
    ...lane.unreviewed ? [`held back: ${lane.unreviewed.replace(/: .*/s, "")}`] : [],
    ...lane.failedCheck
      ? [`failed the ${checkWords(lane.failedCheck)}; its log is ${lane.failedCheck.log}`]
      : [],
    ...isDirty(lane) ? [`${count(inFlight.length, "path")} in flight: ${listed(inFlight, 3)}`] : [],
    ...hasConflict(lane) ? [`conflicts with ${others} on ${paths}`] : [],
    ...landing ? [`in landing ${landing}`] : [],
    ...hasPorts(lane) ? [`port ${lane.port}`] : [],
  ];
}

function inBrief(lane: LaneStatus): string {
  const marks = `${isDirty(lane) ? "*" : ""}${hasConflict(lane) ? "!" : ""}${
    lane.unreviewed ? " (unreviewed)" : ""
  }`;
  return [
    lane.name + marks,
    lane.ahead && `+${lane.ahead}`,
    lane.behind && `-${lane.behind}`,
    hasPorts(lane) && `:${lane.port}`,
  ].filter(Boolean)
    .join(" ");
}

function packedLines(state: string, lanes: LaneStatus[], width: number): string[] {
  const [first, ...rest] = lanes.map((lane, at) => inBrief(lane) + (at < lanes.length - 1 ? "," : ""));
  return wrapped([`  ${state}: ${first}`, ...rest], width, "    ");
}
