// Parses status.events.jsonl, and orders each package's events. The last one gives the package's state.
import { isOid } from "../../git/objects.ts";
import { groupBy } from "../../system/collections.ts";
import { isRecord, listed, parseJson } from "../../system/text.ts";
import {
  collectFault,
  CONFLICT_MARKER,
  Fault,
  type MissionProblem,
  type SourceFile,
  textOf,
  textOrNull,
  withSortedKeys,
} from "./source_file.ts";
import { type PackageState, stateNamed } from "./states.ts";

export type Row = Record<string, unknown>;

/** An event that moves a package to another state. */
export interface Transition {
  id: string;
  wp: string;
  from: PackageState | null;
  to: PackageState;
  at: string;
  /** Microseconds since 1970. */
  time: number;
  /** A counter that holdfast raises with each event that it writes. It orders events when clocks disagree. */
  lamport: number | null;
  /** The lane's tip when the event was written. */
  laneHead: string | null;
  actor: string;
  /** Its line in the file, from 0. */
  position: number;
  policy: Row;
  row: Row;
}

export class EventLog {
  constructor(
    /** Every distinct row, transition or not, in the order of the file. */
    readonly rows: { key: string; line: string; row: Row }[],
    /** Each package's transitions in causal order. The last one decides. */
    readonly histories: Map<string, Transition[]>,
  ) {}

  historyOf(wp: string): Transition[] {
    return this.histories.get(wp) ?? [];
  }

  lastEvent(wp: string): Transition | undefined {
    return this.historyOf(wp).at(-1);
  }

  lastApproval(wp: string): Transition | undefined {
    return this.historyOf(wp).findLast(({ to }) => to === "approved");
  }

  stateOf(wp: string): PackageState {
    return this.lastEvent(wp)?.to ?? "planned";
  }

  /** Lists packages for a message: "WP01 (planned), WP02 (blocked)". */
  withStates(packages: string[]): string {
    return listed(packages.map((wp) => `${wp} (${this.stateOf(wp)})`));
  }
}

const STAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d+))?(Z|[+-]\d\d:?\d\d)?$/;

/** Microseconds since 1970, or NaN. A time without a zone is UTC. */
export function timeOf(stamp: unknown): number {
  const [, day, clock, fraction = "", zone = "Z"] = STAMP.exec(String(stamp)) ?? [];
  return Date.parse(`${day}T${clock}${zone}`) * 1000 + Number(fraction.slice(0, 6).padEnd(6, "0"));
}

export function parseLog(file: SourceFile | undefined, problems: MissionProblem[]): EventLog {
  const rows = new Map<string, EventLog["rows"][number]>();
  const transitions: Transition[] = [];
  const lines = file ? collectFault(problems, () => textOf(file))?.split("\n") ?? [] : [];
  for (const [position, raw] of lines.entries()) {
    const line = raw.trim();
    if (!file || line === "") continue;
    const fault = (message: string): Fault => new Fault(file, position + 1, message);
    collectFault(problems, () => {
      const row = parseRow(line, fault);
      const key = textOrNull(row.event_id) ?? line;
      const earlier = rows.get(key);
      if (earlier && !isSameRow(earlier.row, row)) {
        throw fault(`the event ${key} is there twice, with two bodies`);
      }
      if (earlier) return;
      if (isTransition(row)) transitions.push(transitionOf(row, position, fault));
      rows.set(key, { key, line, row });
    });
  }
  const histories = groupBy(transitions, ({ wp }) => wp);
  for (const [wp, events] of histories) histories.set(wp, inHistoryOrder(events));
  return new EventLog([...rows.values()], histories);
}

export function isSameRow(a: Row, b: Row): boolean {
  return JSON.stringify(withSortedKeys(a)) === JSON.stringify(withSortedKeys(b));
}

function parseRow(line: string, fault: (message: string) => Fault): Row {
  const row = parseJson(line);
  if (isRecord(row)) return row;
  if (row !== undefined) throw fault("this line is not a JSON object");
  const isMarker = CONFLICT_MARKER.test(line) || /^(={7}$|\|{7})/.test(line);
  throw fault(isMarker ? "it has conflict markers" : "this line is torn, or is not JSON");
}

function isTransition(row: Row): boolean {
  const isRetrospective = typeof row.type === "string" && row.type.startsWith("Retrospective");
  return !(row.kind === "annotation" || "event_type" in row || "event_name" in row || isRetrospective);
}

function transitionOf(row: Row, position: number, fault: (message: string) => Fault): Transition {
  const text = (key: string): string => {
    const value = textOrNull(row[key]);
    if (value === null) throw fault(`this event has no ${key}`);
    return value;
  };
  const [id, wp, at, to] = [text("event_id"), text("wp_id"), text("at"), stateNamed(text("to_lane"))];
  if (!to) throw fault(`${JSON.stringify(row.to_lane)} is not a state`);
  const time = timeOf(at);
  if (Number.isNaN(time)) throw fault(`${JSON.stringify(at)} is not an ISO time`);
  const policy = isRecord(row.policy_metadata) ? row.policy_metadata : {};
  const lamport = Number.isSafeInteger(policy.lamport) ? Number(policy.lamport) : null;
  const laneHead = isOid(policy.lane_head) ? policy.lane_head : null;
  const from = stateNamed(row.from_lane) ?? null;
  const actor = actorName(row.actor);
  return { id, wp, from, to, at, time, lamport, laneHead, actor, position, policy, row };
}

function actorName(actor: unknown): string {
  return isRecord(actor) ? Object.values(actor).filter(textOrNull).join(":") : String(actor ?? "");
}

export function byTime(a: Transition, b: Transition): number {
  return a.time - b.time || (a.id < b.id ? -1 : a.id > b.id ? 1 : 0);
}

/** Whether this is the event by which holdfast enters a package in the log. */
export function isSeed({ row, to, lamport }: Transition): boolean {
  return row.from_lane === "genesis" && to === "planned" && lamport !== null;
}

/** A seed always comes first. Another clone may have moved the package before the seed was written here. */
function inHistoryOrder(events: Transition[]): Transition[] {
  return [...events.filter(isSeed), ...inCausalOrder(events.filter((event) => !isSeed(event)))];
}

/** Sorts events by time, except that those with a `lamport` counter keep the counter's order among themselves. */
function inCausalOrder(events: Transition[]): Transition[] {
  const dated = events.toSorted(byTime);
  const counted = dated.filter(({ lamport }) => lamport !== null)
    .sort((a, b) => (a.lamport ?? 0) - (b.lamport ?? 0) || a.position - b.position);
  let next = 0;
  const ordered = dated.map((event) => event.lamport === null ? event : counted[next++] ?? event);

  // A rejection that stands below an approval in the file comes after it, whatever the timestamps say.
  const last = ordered.at(-1);
  if (last?.to !== "approved") return ordered;
  const unseen = events.filter(({ position, lamport }) =>
    position > last.position && !(lamport !== null && last.lamport !== null && lamport < last.lamport)
  );
  return unseen.some((event) => event.to === "blocked" || event.to === "canceled" || isSentBack(event))
    ? [...ordered.filter((event) => !unseen.includes(event)), ...unseen]
    : ordered;
}

/** Whether a review sent the package back to be worked on. */
export function isSentBack({ from, to, row }: Transition): boolean {
  if (isRecord(row.review_result) && row.review_result.verdict === "changes_requested") return true;
  const wasUnderReview = from === "for_review" || from === "in_review" || from === "approved";
  return wasUnderReview && (to === "in_progress" || to === "planned");
}
