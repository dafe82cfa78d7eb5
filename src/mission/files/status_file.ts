// Computes status.json, a summary of the log. spec-kitty's audit compares it with its own, key by key.
import { isRecord } from "../../system/text.ts";
import type { Mission } from "../mission.ts";
import { byTime, type Row, type Transition } from "./events.ts";
import { SNAPSHOT } from "./file_names.ts";
import { collectFault, jsonOf, jsonText, textOrNull, withSortedKeys } from "./source_file.ts";
import { countStates } from "./states.ts";

/** The text of status.json. What spec-kitty computes from rows other than moves keeps its earlier value. */
export function statusText(
  { slug, meta, files, log }: Pick<Mission, "slug" | "meta" | "files" | "log">,
): string {
  const file = files.get(SNAPSHOT);
  const earlier = (file && collectFault([], () => jsonOf(file))) ?? {};
  const kept = isRecord(earlier.work_packages) ? earlier.work_packages : {};
  const events = [...log.histories.values()].flat().sort(byTime);
  const name = textOrNull(events[0]?.row.mission_slug) ?? textOrNull(events[0]?.row.feature_slug) ?? slug;
  const number = /^\s*(\d+)\s*$/.exec(String(meta.mission_number)) ?? /^(\d+)-/.exec(name);
  const packages = [...log.histories].map(([wp, history]) => [wp, packageEntry(history, kept[wp])]);
  // spec-kitty also lists a package that has notes in the log, but no move.
  const unmoved = Object.entries(kept).filter(([, entry]) =>
    isRecord(entry) && entry.lane === "uninitialized"
  );
  return jsonText(withSortedKeys({
    ...earlier,
    mission_slug: name,
    mission_number: number ? String(Number(number[1])) : "",
    mission_type: textOrNull(meta.mission_type)?.trim() ?? "",
    materialized_at: events.at(-1)?.at ?? "",
    event_count: events.length,
    last_event_id: events.at(-1)?.id ?? null,
    summary: countStates([...log.histories.keys()].map((wp) => log.stateOf(wp))),
    work_packages: Object.fromEntries([...unmoved, ...packages]),
  }));
}

function packageEntry(history: readonly Transition[], kept: unknown): Row {
  const last = history.at(-1);
  const actor = last?.row.actor;
  // A move out of in_review that has no verdict clears the one before it.
  const review = history.findLast(({ from, row }) => row.review_result || from === "in_review");
  return {
    ...isRecord(kept) ? kept : {},
    lane: last?.to,
    actor: isRecord(actor) ? actor.tool || actor.role || "" : actor,
    last_transition_at: last?.at,
    last_event_id: last?.id,
    force_count: history.filter(({ row }) => row.force === true).length,
    ...review ? { review_result: review.row.review_result ?? null } : {},
  };
}
