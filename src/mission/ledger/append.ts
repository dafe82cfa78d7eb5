// Appends events to a mission's log, and computes status.json from the result.
import { decode } from "../../system/text.ts";
import { type EventLog, parseLog, type Row, timeOf } from "../files/events.ts";
import { type FileTexts, LOG, SNAPSHOT } from "../files/file_names.ts";
import { mergedFile, parsedOrRefused, withSortedKeys } from "../files/source_file.ts";
import type { PackageState } from "../files/states.ts";
import { statusText } from "../files/status_file.ts";
import type { Mission } from "../mission.ts";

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
type MissionLog = Pick<Mission, "slug" | "id" | "folder" | "meta" | "files" | "log">;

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

/** A package's first event. spec-kitty works only on a package that has one, and wants it to lead to planned. */
export function seedEvent({ wp, isOnTarget }: Pick<NewEvent, "wp" | "isOnTarget">): NewEvent {
  return { wp, to: "planned", actor: "holdfast", isOnTarget };
}

/** Puts a seed before the first event of each package that the log does not know yet. */
function withSeeds(log: EventLog, events: readonly NewEvent[]): NewEvent[] {
  const known = new Set(log.histories.keys());
  return events.flatMap((event) => {
    const needsSeed = !known.has(event.wp) && event.to !== "planned";
    known.add(event.wp);
    return needsSeed ? [seedEvent(event), event] : [event];
  });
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
  const lines = eventRows(mission, withSeeds(mission.log, events)).map((row) =>
    JSON.stringify(withSortedKeys(row))
  );
  const after = withLines(mission, lines);
  return { [LOG]: logText(after), [SNAPSHOT]: statusText(after) };
}
