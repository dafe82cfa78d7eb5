// Appends events to a mission's log, and computes status.json from the result.
import { isRecord } from "../system/state_file.ts";
import { decode } from "../system/text.ts";
import { byTime, type EventLog, parseLog, type Row, timeOf } from "./events.ts";
import { type FileTexts, LOG, SNAPSHOT } from "./file_names.ts";
import type { Mission } from "./mission.ts";
import {
  collectFault,
  jsonOf,
  jsonText,
  mergedFile,
  parsedOrRefused,
  withSortedKeys,
} from "./source_file.ts";
import { countStates, type PackageState } from "./states.ts";

export interface NewEvent {
  wp: string;
  to: PackageState;
  actor: string;
  force?: boolean;
  reason?: string;
  review?: { reviewer: string; verdict: "approved" | "changes_requested"; reference: string };
  isOnTarget?: boolean;
  /** Extra keys for the event's `policy_metadata`. */
  policy?: Row;
}

/** The parts of a mission that appending to its log reads or changes. */
type MissionLog = Pick<Mission, "slug" | "id" | "folder" | "files" | "log">;

const CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

export function ulid(milliseconds = Date.now()): string {
  const time = Array.from(milliseconds.toString(32).padStart(10, "0"), (digit) => parseInt(digit, 32));
  const digits = [...time, ...crypto.getRandomValues(new Uint8Array(16))];
  return digits.map((digit) => CROCKFORD[digit % 32]).join("");
}

export function timestamp(milliseconds = Date.now()): string {
  return new Date(milliseconds).toISOString().replace("Z", "000+00:00");
}

/** A time for a new event that sorts after every row, both as a time and as text, which spec-kitty compares. */
function nextEventTime(log: EventLog): number {
  const stamps = log.rows.map(({ row }) => String(row.at)).filter((at) => !Number.isNaN(timeOf(at)));
  let moment = stamps.reduce((latest, at) => Math.max(latest, Math.floor(timeOf(at) / 1000) + 1), Date.now());
  const greatest = stamps.reduce((a, b) => a > b ? a : b, "");
  if (timestamp(moment) <= greatest) moment = Date.parse(`${greatest.slice(0, 16)}Z`);
  while (timestamp(moment) <= greatest) moment += 1000;
  return moment;
}

function eventRows(mission: MissionLog, events: readonly NewEvent[]): Row[] {
  const { log, slug, id } = mission;
  const moment = nextEventTime(log);
  const earlier = [...log.histories.values()].flat();
  const highest = earlier.reduce((most, { lamport }) => Math.max(most, lamport ?? 0), 0);
  return events.map(({ wp, to, actor, force = false, reason, review, isOnTarget, policy }, at) => ({
    event_id: ulid(moment + at),
    mission_slug: slug,
    ...(id ? { mission_id: id } : {}),
    wp_id: wp,
    from_lane: events.slice(0, at).findLast((other) => other.wp === wp)?.to ??
      (log.histories.has(wp) ? log.stateOf(wp) : "genesis"),
    to_lane: to,
    at: timestamp(moment + at),
    actor,
    force,
    execution_mode: isOnTarget ? "direct_repo" : "worktree",
    reason: reason ?? null,
    review_ref: review?.reference ?? null,
    evidence: review?.verdict === "approved" ? { review } : null,
    ...(review ? { review_result: review } : {}),
    policy_metadata: { ...policy, lamport: highest + at + 1 },
  }));
}

/** Returns the mission with `lines` appended to its log. The earlier bytes do not change. */
export function withLines(mission: MissionLog, lines: readonly string[]): MissionLog {
  const before = logText(mission);
  const newline = before.includes("\r\n") ? "\r\n" : "\n";
  const gap = /^\ufeff?$/.test(before) || before.endsWith("\n") ? "" : newline;
  const file = mergedFile(mission.folder, LOG, before + gap + lines.map((line) => line + newline).join(""));
  const log = parsedOrRefused(mission.slug, (problems) => parseLog(file, problems));
  return { ...mission, files: new Map(mission.files).set(LOG, file), log };
}

function logText({ files }: MissionLog): string {
  return decode(files.get(LOG)?.bytes ?? new Uint8Array());
}

/** The new text of the log, with `events` appended, and of status.json. */
export function withEvents(mission: MissionLog, events: readonly NewEvent[]): FileTexts {
  const lines = eventRows(mission, events).map((row) => JSON.stringify(withSortedKeys(row)));
  const after = withLines(mission, lines);
  return { [LOG]: logText(after), [SNAPSHOT]: snapshotText(after) };
}

/** The text of status.json. Keys that only spec-kitty computes keep their earlier values. */
function snapshotText(mission: MissionLog): string {
  const { log } = mission;
  const file = mission.files.get(SNAPSHOT);
  const earlier = (file && collectFault([], () => jsonOf(file))) ?? {};
  const packages = isRecord(earlier.work_packages) ? earlier.work_packages : {};
  const events = [...log.histories.values()].flat().sort(byTime);
  const entries = [...log.histories].map(([wp, history]) => {
    const [last, kept] = [history.at(-1), packages[wp]];
    return [wp, {
      ...(isRecord(kept) ? kept : {}),
      lane: last?.to,
      actor: last?.row.actor,
      last_transition_at: last?.at,
      last_event_id: last?.id,
      force_count: history.filter(({ row }) => row.force === true).length,
      ...(last?.row.review_result ? { review_result: last.row.review_result } : {}),
    }];
  });
  return jsonText(withSortedKeys({
    ...earlier,
    mission_slug: earlier.mission_slug || mission.slug,
    materialized_at: events.at(-1)?.at ?? "",
    event_count: events.length,
    last_event_id: events.at(-1)?.id ?? null,
    summary: countStates([...log.histories.keys()].map((wp) => log.stateOf(wp))),
    work_packages: Object.fromEntries(entries),
  }));
}
