// Formats the results of land, drop, resume, undo and abort as text.
import type { LaneRow } from "../audit/lanes.ts";
import { stateWord } from "../audit/words.ts";
import { CALLER_IS_INSIDE } from "../checkout/words.ts";
import { checkLines } from "../checks/words.ts";
import type { ResolvedPath } from "../claim/claim.ts";
import type { DropResult } from "../cleanup/finish_drop.ts";
import type { Outcome } from "../cli/command.ts";
import { HOW_RESOLVED } from "../conflicts/words.ts";
import type { LandResult } from "../records/result.ts";
import type { Child } from "../stack/children.ts";
import { childWords, waysAfterDrop } from "../stack/stale.ts";
import { EXIT, holdfast, must, type Remedy, sentence } from "../system/errors.ts";
import { count, listed, short, table } from "../system/text.ts";
import type { UndoResult } from "../undo/restore_lanes.ts";

export function laneLines(lanes: readonly LaneRow[]): string[] {
  return table(lanes.map(({ name, state, reason }) => [name, stateWord(state), reason]));
}

const MOST_RESOLUTIONS = 60;

/** Names each path whose conflict was resolved, and what resolved it. */
export function resolutionLines(
  resolutions: readonly ResolvedPath[] = [],
  heading = "Conflicts resolved:",
): string[] {
  if (resolutions.length === 0) return [];
  const rows = resolutions.slice(0, MOST_RESOLUTIONS).map((
    { lane, path, by },
  ) => [`${path} in ${lane}`, HOW_RESOLVED[by]]);
  const more = resolutions.length - rows.length;
  return [heading, ...table(rows, "  "), ...more > 0 ? [`  and ${count(more, "more path")}`] : []];
}

/** The lane with a `reason` that says whether it was removed or kept. */
export function withFate(lane: LaneRow, removed = "removed"): LaneRow {
  if (!lane.kept) return { ...lane, reason: [removed, lane.reason].filter(Boolean).join(": ") };
  return lane.state === "landed" ? { ...lane, reason: `kept: ${lane.reason}` } : lane;
}

export const wayBack = (id: string): Remedy => sentence("To take it back: ", holdfast(["undo", id]));

export function landedOutcome(result: LandResult): Outcome {
  const { id, target, before, after, lanes, leftOut, pushed, pullRequest } = result;
  const landed = count(lanes.filter(({ state }) => state === "landed").length, "lane");
  const hasMoved = after !== before && after !== null;
  // A lane that was gone before has a reason which says so.
  const hasRemovedLane = lanes.some(({ kept, reason }) => !kept && reason === "");
  const how = pushed && !pullRequest ? ", pushed" : "";
  const headline = !hasMoved
    ? `${target} already has ${landed}, at ${short(before)}.`
    : `Landed ${landed} on ${target}: ${short(before)} -> ${short(after)}${how}.`;
  return {
    exitCode: leftOut.length > 0 ? EXIT.leftOut : EXIT.done,
    json: result,
    lines: [
      headline,
      ...laneLines(lanes.map((lane) => withFate(lane))).map((line) => `  ${line}`),
      ...resolutionLines(result.resolutions),
      ...checkLines(result.checks),
    ],
    summary: [
      ...leftOut.length > 0 ? [`Left out, with work that has not landed: ${listed(leftOut)}.`] : [],
      ...pullRequest ? [`It was merged by the pull request ${pullRequest.url ?? pullRequest.branch}`] : [],
      ...lanes.filter(({ state, reason }) => state === "landed" && reason === CALLER_IS_INSIDE).map((
        { name },
      ) => sentence("To remove the lane, leave its folder and run: ", holdfast(["clean", "--", name]))),
      ...!pullRequest && (hasMoved || hasRemovedLane) ? [wayBack(must(id))] : [],
    ],
  };
}

export function droppedOutcome(result: DropResult): Outcome {
  const { id, dryRun, dropped, lanes, children = [] } = result;
  const amount = count(dropped.length, "lane");
  const fate = dryRun ? "to be dropped" : "dropped";
  return {
    exitCode: dropped.length < lanes.length ? EXIT.leftOut : EXIT.done,
    json: result,
    lines: table(
      lanes.map(({ name, tip, kept, reason }) => [name, short(tip), kept ? "kept" : fate, reason]),
    ),
    summary: [
      id ? sentence(`Dropped ${amount}. `, wayBack(id)) : `${amount} would be dropped.`,
      ...children.flatMap((child) => [childWords(child), ...id ? waysOn(child) : []]),
    ],
  };
}

function waysOn({ name, parent, above }: Child): Remedy[] {
  const [without, adopt] = waysAfterDrop(name, parent, above);
  return [sentence("  To leave them out: ", without), sentence("  ", adopt)];
}

export function undoneOutcome(result: UndoResult): Outcome {
  const { id, target, outcome, mode, after, lanes, trash } = result;
  if (result.kind === "update") {
    return {
      json: result,
      lines: [`Undid the update ${id}:`, ...table(lanes.map(({ name, reason }) => [name, reason]), "  ")],
    };
  }
  const at = short(after ?? "");
  const fate =
    { "moved-back": `is back at ${at}`, reverted: `has a revert, ${at}`, nothing: "was not moved" }[mode];
  const what = result.remaining.length > 0 ? `${listed(lanes.map(({ name }) => name))} of ` : "";
  // What was undone without moving the target may be a clean or a drop.
  const isLanding = outcome === "aborted" || mode !== "nothing";
  const isReverted = lanes.some(({ state }) => state === "reverted");
  return {
    json: result,
    lines: [
      `${outcome === "aborted" ? "Aborted" : "Undid"} ${what}${
        isLanding ? "landing " : ""
      }${id}: ${target} ${fate}${result.pushed ? ", pushed" : ""}.`,
      ...outcome === "undone" ? laneLines(lanes).map((line) => `  ${line}`) : [],
      ...isReverted ? ["Landing those lanes again takes --reapply."] : [],
    ],
    summary: trash ? [`The conflict's worktree, with any resolution, is in the trash: ${trash}`] : [],
  };
}
