// Formats the status of a staged change, and the roadmap, as text.
import { basename } from "../../deps.ts";
import type { ChangeStatus } from "../../status/change/change.ts";
import type { RoadmapPhase } from "../../status/change/documents.ts";
import type { Mismatch } from "../../status/change/slices.ts";
import { count, listed } from "../../system/text.ts";

const LONGEST_QUOTE = 200;
const MOST_IDS = 40;

const MISMATCHES: Record<Mismatch["kind"], string> = {
  unmarked: "committed, but not marked complete in the plan",
  uncommitted: "marked complete in the plan, but no commit says so",
  unplanned: "committed, but not in the plan",
};

export function changeLines(change: ChangeStatus): string[] {
  const { name, stage, artifacts, blocked, missing } = change;
  return [
    `Active change: ${name}`,
    `Stage: ${stage}`,
    `Artifacts loaded: ${artifacts.map((path) => basename(path)).join(", ") || "none"}`,
    `What was done: ${whatWasDone(change)}`,
    `What comes next: ${whatComesNext(change)}`,
    ...labelled("Blocked", blocked.map(clipped)),
    ...labelled("Execution ledger", commitLines(change)),
    ...labelled("Review verdicts", verdicts(change)),
    ...labelled("Missing state", missing),
  ];
}

export function roadmapLines(phases: RoadmapPhase[]): string[] {
  const open = phases.filter(({ status }) => status !== "done");
  const texts = open.map(({ id, name, status }) => `phase ${id}, ${clipped(name)}, is ${status}`);
  const more = texts.length > 3 ? [`and ${texts.length - 3} more`] : [];
  return open.length > 0 ? [`Roadmap: ${[...texts.slice(0, 3), ...more].join("; ")}`] : [];
}

function labelled(label: string, lines: string[]): string[] {
  return lines.map((line, at) => at === 0 ? `${label}: ${line}` : `  ${line}`);
}

function clipped(text: string): string {
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE).replace(/\s\S*$/, "")} ...` : text;
}

function named(ids: string[]): string {
  return `${ids.length === 1 ? "slice" : "slices"} ${listed(ids, MOST_IDS)}`;
}

function whatWasDone({ slices, slicesDone, artifacts, doneBy }: ChangeStatus): string {
  const last = slices.findLast(({ done }) => done);
  if (slices.length === 0) {
    return artifacts.length > 0 ? "the artifacts above are written" : "nothing on record";
  }
  const sign = doneBy === "plan" ? "marked complete" : "committed";
  if (!last) return `${count(slices.length, "slice")} planned, none ${sign}`;
  const which = slicesDone.length === slices.length && slices.length > 1
    ? `all ${slices.length} slices`
    : named(slicesDone);
  return `${which}, by the ${doneBy}${last.title ? `; the last is ${last.id}, ${clipped(last.title)}` : ""}`;
}

function whatComesNext({ complete, next, slices, nextSlice }: ChangeStatus): string {
  if (next === null) return complete ? "nothing, the change is verified" : "not known, as the stage is not";
  const title = slices.find(({ id }) => id === nextSlice)?.title;
  if (next.action === "auto-execute" && nextSlice !== null) {
    return `${next.action}, from slice ${nextSlice}${title ? `, ${clipped(title)}` : ""}`;
  }
  return `${next.action}, as ${next.reason}`;
}

function commitLines(
  { doneBy, slices, slicesDone, mismatches, inFlight, nextSlice }: ChangeStatus,
): string[] {
  if (doneBy === "plan" || slicesDone.length + mismatches.length + inFlight.length === 0) return [];
  const left = slices.filter(({ done }) => !done).map(({ id }) => id);
  const evidence = slices.findLast(({ done, evidence }) => done && evidence);
  return [
    [
      ...slicesDone.length > 0 ? [`commits for ${named(slicesDone)}`] : [],
      ...left.length > 0 ? [`no commit for ${named(left)}`] : [],
    ].join("; ") || "no slice commits",
    ...Object.entries(MISMATCHES).flatMap(([kind, text]) => {
      const ids = mismatches.filter((mismatch) => mismatch.kind === kind).map(({ slice }) => slice);
      return ids.length > 0 ? [`mismatch, ${named(ids)}: ${text}`] : [];
    }),
    ...evidence ? [`evidence of slice ${evidence.id}: ${clipped(evidence.evidence ?? "")}`] : [],
    ...inFlight.length > 0
      ? [`uncommitted${nextSlice ? ` for slice ${nextSlice}` : ""}: ${listed(inFlight)}`]
      : [],
  ];
}

function verdicts({ review }: ChangeStatus): string[] {
  if (review === null) return [];
  const { verdict, concern, action } = review;
  return [
    `engineering: ${verdict}`,
    ...concern ? [`concern: ${clipped(concern)}`] : [],
    ...action ? [`action: ${clipped(action)}`] : [],
  ];
}
