// Lays out lanes as a table that fits a terminal, with each stack drawn as a tree.
import { unicodeWidth } from "../../deps.ts";
import type { LaneStatus } from "../../status/lanes.ts";
import type { StatusResult } from "../../status/result.ts";
import { groupBy } from "../../system/collections.ts";
import { printable, table, truncated } from "../../system/text.ts";

const LONGEST_SUBJECT = 72;
const SHORTEST_SUBJECT = 12;
const SHORTEST_NAME = 20;
/** A deeper stack is indented no further. */
const DEEPEST_LEVEL = 5;

export interface Layout {
  /** The terminal's columns. Without it, no name is cut and no column is dropped. */
  width?: number;
  /** Gives every lane a row, and shows the ports. */
  all?: boolean;
}

interface Column {
  title: string;
  isNumber?: boolean;
  /** Where the terminal is too narrow, the columns with the lowest rank go first. */
  rank: number;
  cellOf(lane: LaneStatus): string | number | null;
}

/** The lane's `state`, or where that has no fault, what keeps it from landing now. */
export function shownState(lane: LaneStatus, target: string | null): string {
  const { state, landing, inFlight, failedCheck, conflicts, undone, parentState } = lane;
  if (landing && state === "ready") return "landing";
  if (undone && state !== "held") return "undone";
  if (state !== "ready" && state !== "empty" && state !== "landed") return state;
  if (inFlight.length > 0) return "dirty";
  if (failedCheck) return failedCheck.guarded ? "guarded" : "failed";
  if (parentState === "rewritten" || parentState === "dropped" || parentState === "outdated") {
    return "outdated";
  }
  return conflicts.some((conflict) => conflict.with === target) ? "conflict" : state;
}

export function laneTable(lanes: LaneStatus[], result: StatusResult, { width, all }: Layout): string[] {
  const rows = asTrees(lanes);
  if (rows.length === 0) return [];
  const showsPorts = all || result.usesPorts;
  const columns: Column[] = [
    { title: "State", rank: Infinity, cellOf: (lane) => shownState(lane, result.target) },
    { title: "Ahead", rank: 6, isNumber: true, cellOf: ({ own }) => own.commits || null },
    { title: "Behind", rank: 4, isNumber: true, cellOf: ({ behind }) => behind || null },
    { title: "Lines", rank: 2, cellOf: linesCell },
    { title: "Age", rank: 3, isNumber: true, cellOf: (lane) => hasCommit(lane) ? age(lane) : null },
    { title: "In use", rank: 5, cellOf: ({ inUseBy: [program = null] }) => program },
    { title: "Port", rank: 1, cellOf: ({ port, worktree }) => showsPorts && worktree ? port : null },
  ];
  let shown = columns.map((column) => ({ rank: column.rank, cells: cellsOf(column, rows) }))
    .filter(({ cells }) => cells.slice(1).some((cell) => cell.trim()));
  const namesIn = (room: number): string[] => [
    "  Lane",
    ...rows.map(({ lane: { name }, lines }) =>
      `${name === result.current ? "@" : " "} ${lines}${withEnd(name, room - 2 - lines.length)}`
    ),
  ];
  const roomFor = (names: string[]): number =>
    shown.reduce((room, { cells }) => room - 2 - widest(cells), width ?? Infinity) - widest(names);

  let names = namesIn(Infinity);
  if (roomFor(names) < 0) names = namesIn(Math.max(SHORTEST_NAME, roomFor([])));
  while (roomFor(names) < 0 && shown.length > 1) {
    const lowest = Math.min(...shown.map(({ rank }) => rank));
    shown = shown.filter(({ rank }) => rank !== lowest);
  }
  const room = Math.min(roomFor(names) - 2, LONGEST_SUBJECT);
  const subjects = rows.map(({ lane }) => hasCommit(lane) ? withStart(lane.subject, room) : "");
  const last = room >= SHORTEST_SUBJECT && subjects.some(Boolean) ? ["Last commit", ...subjects] : [];
  return table(names.map((name, at) => [name, ...shown.map(({ cells }) => cells[at] ?? ""), last[at] ?? ""]));
}

/** Each lane comes after its parent, with the lines that lead to it. */
function asTrees(lanes: LaneStatus[]): { lane: LaneStatus; lines: string }[] {
  const names = new Set<string | null>(lanes.map(({ name }) => name));
  const childrenOf = groupBy(lanes, ({ parent }) => names.has(parent) ? parent : null);
  const rows = new Map<LaneStatus, string>();
  const add = (lane: LaneStatus, lines: string, indent: string): void => {
    if (rows.has(lane)) return;
    rows.set(lane, lines);
    const children = childrenOf.get(lane.name) ?? [];
    for (const child of children) {
      const [branch, below] = child === children.at(-1) ? ["└ ", "  "] : ["├ ", "│ "];
      add(child, indent + branch, (indent + below).slice(0, 2 * (DEEPEST_LEVEL - 1)));
    }
  };
  // Lanes that have taken in each other's commits may each be the other's parent, and so have no root.
  for (const lane of [...childrenOf.get(null) ?? [], ...lanes]) add(lane, "", "");
  return Array.from(rows, ([lane, lines]) => ({ lane, lines }));
}

function cellsOf({ title, isNumber, cellOf }: Column, rows: { lane: LaneStatus }[]): string[] {
  const cells = [title, ...rows.map(({ lane }) => printable(String(cellOf(lane) ?? "")))];
  const width = widest(cells);
  return isNumber ? cells.map((cell) => cell.padStart(width)) : cells;
}

const widest = (cells: string[]): number =>
  cells.reduce((most, cell) => Math.max(most, unicodeWidth(cell)), 0);

/** The tip of a lane with no commit of its own is someone else's. */
const hasCommit = ({ state, own }: LaneStatus): boolean =>
  own.commits > 0 || (state !== "empty" && state !== "held");

function linesCell({ own: { added, deleted } }: LaneStatus): string {
  return [added && `+${added}`, deleted && `-${deleted}`].filter(Boolean).join(" ");
}

function age({ committedAt }: LaneStatus): string {
  const minutes = (Date.now() - Date.parse(committedAt)) / 60_000;
  const units = [["y", 525_600], ["mo", 43_800], ["d", 1440], ["h", 60], ["m", 1]] as const;
  const unit = units.find(([, length]) => minutes >= length);
  return unit ? `${Math.floor(minutes / unit[1])}${unit[0]}` : "now";
}

function withStart(given: string, room: number): string {
  const text = printable(given);
  return unicodeWidth(text) <= room ? text : `${truncated(text, room - 1)}…`;
}

/** Long names mostly differ at their ends, as `agent/task-12` and the folders of detached worktrees do. */
function withEnd(given: string, room: number): string {
  const reversed = (text: string): string => [...text].reverse().join("");
  const text = printable(given);
  return unicodeWidth(text) <= room ? text : `…${reversed(truncated(reversed(text), room - 1))}`;
}
