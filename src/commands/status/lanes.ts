// Formats the lanes of a status as text: a table, the names of the lanes that get no row, and notes.
import { isDetachedLane } from "../../audit/lanes.ts";
import { checkWords } from "../../checks/words.ts";
import type { LaneStatus } from "../../status/lanes.ts";
import type { StatusResult } from "../../status/result.ts";
import { groupBy } from "../../system/collections.ts";
import { listed, short } from "../../system/text.ts";
import { atMost, fitted, labelled } from "./lines.ts";
import { laneTable, type Layout, shownState } from "./table.ts";

const MOST_ROWS = 20;
const MOST_NAMED = 60;
const MOST_NOTES = 12;
const PARENT = {
  ahead: "has newer commits",
  rewritten: "was amended, rebased or reset",
  dropped: "was dropped",
  outdated: "is outdated",
};

export function lanesLines(result: StatusResult, layout: Layout): string[] {
  const { lanes, target } = result;
  const shown = layout.all || lanes.length <= MOST_ROWS ? lanes : worthARow(result);
  const hasRow = new Set(shown);
  const rest = lanes.filter((lane) => !hasRow.has(lane));
  const named = [...groupBy(rest, (lane) => shownState(lane, target))].flatMap(([state, alike]) => {
    const names = listed(alike.map(({ name }) => name), Math.ceil(MOST_NAMED * alike.length / rest.length));
    return fitted(`  ${alike.length} ${state}: `, names, layout.width);
  });
  return [
    ...laneTable(shown, result, layout),
    ...rest.length > 0 ? [`${shown.length > 0 ? "Other lanes" : "Lanes"} (--all gives each a row):`] : [],
    ...named,
    ...oldLines(result, layout),
  ];
}

function oldLines({ oldBranches }: StatusResult, { width }: Layout): string[] {
  const rows = [true, false].flatMap((isMerged) => {
    const names = oldBranches.filter((one) => one.isMerged === isMerged).map(({ name }) => name);
    const label = `${names.length} ${isMerged ? "merged" : "not merged, or squashed"}`;
    return names.length > 0 ? fitted(`  ${label}: `, listed(names, 5), width) : [];
  });
  return rows.length > 0 ? ["Old branches, not looked into (--all does):", ...rows] : [];
}

/** Of many lanes, those that have a worktree or need a look, in their own order. */
function worthARow({ lanes, current }: StatusResult): LaneStatus[] {
  const byNeed = [
    ({ name }: LaneStatus) => name === current,
    (lane: LaneStatus) => hasLoss(lane) || lane.failedCheck !== null,
    ({ worktree, conflicts }: LaneStatus) => worktree !== null && conflicts.length > 0,
    ({ inFlight, inUseBy }: LaneStatus) => inFlight.length > 0 || inUseBy.length > 0,
    ({ worktree }: LaneStatus) => worktree !== null,
  ].flatMap((needsRow) => lanes.filter(needsRow));
  const chosen = new Set([...new Set(byNeed)].slice(0, MOST_ROWS));
  return lanes.filter((lane) => chosen.has(lane));
}

const hasLoss = ({ state, undone }: LaneStatus): boolean =>
  (state === "reverted" || state === "partial") && !undone;

/** What the table has no room for. The caller's own lane comes first, and lanes with only edits come last. */
export function noteLines(result: StatusResult, { width, all }: Layout): string[] {
  const order = (lane: LaneStatus): number =>
    lane.name === result.current ? 0 : hasLoss(lane) || lane.failedCheck ? 1 : lane.inFlight[0] ? 3 : 2;
  const shared = new Set(result.overlaps.flatMap(({ paths }) => paths));
  const notes = result.lanes.toSorted((a, b) => order(a) - order(b))
    .map((lane) => ({ label: lane.name, text: notesOf(lane, result.target, shared).join("; ") }))
    .filter(({ text }) => text);
  if (notes.length === 0) return [];
  return ["Notes:", ...atMost(all ? Infinity : MOST_NOTES, notes, (some) => labelled(some, width))];
}

/** A conflict between lanes on the `shared` paths is left to the overlaps. */
function notesOf(lane: LaneStatus, target: string | null, shared: Set<string>): string[] {
  const { name, inFlight, landing, behind, reason, hold, unreviewed, failedCheck, undone } = lane;
  const conflicts = lane.conflicts.filter((conflict) =>
    conflict.with === target || !conflict.paths.every((path) => shared.has(path))
  );
  const others = listed(conflicts.map((conflict) => conflict.with), 3);
  const paths = listed(new Set(conflicts.flatMap((conflict) => conflict.paths)), 2);
  return [
    isDetachedLane(name) && `on no branch, at ${short(lane.tip)}`,
    (hasLoss(lane) || behind === null) && reason,
    lane.parentState && lane.parentState !== "current" &&
    `its parent ${lane.parent} ${PARENT[lane.parentState]}`,
    undone && `its landing ${undone} was undone`,
    hold && `on hold${hold.reason ? `: ${hold.reason}` : ""}`,
    unreviewed && `held back: ${unreviewed.replace(/: .*/s, "")}`,
    failedCheck?.guarded
      ? "changes guarded files, and needs a person's approval"
      : failedCheck && `failed the ${checkWords(failedCheck)}; its log is ${failedCheck.log}`,
    inFlight.length > 0 && `uncommitted: ${listed(inFlight, 3)}`,
    conflicts.length > 0 && `conflicts with ${others} on ${paths}`,
    landing && `in landing ${landing}`,
  ].flatMap((note) => note || []);
}
