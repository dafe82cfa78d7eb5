// Formats a status as text. Empty parts are left out.
import { checkWords } from "../../checks/words.ts";
import type { DeriveRun } from "../../derive/runs.ts";
import { tally } from "../../mission/files/states.ts";
import { isWorthTelling, upstreamLine } from "../../repo/newest_target.ts";
import type { CheckoutStatus } from "../../status/checkouts.ts";
import type { OpenLanding } from "../../status/landings.ts";
import type { StatusResult } from "../../status/result.ts";
import type { OddWorktree } from "../../status/worktrees.ts";
import { groupBy } from "../../system/collections.ts";
import { count, listed, printable, short } from "../../system/text.ts";
import { runLines } from "../task_text.ts";
import { changeLines, roadmapLines } from "./change.ts";
import { lanesLines, noteLines } from "./lanes.ts";
import { atMost, fitted } from "./lines.ts";
import { overlapLines } from "./overlaps.ts";
import { queueLines } from "./queue.ts";
import type { Layout } from "./table.ts";

const MOST_ROWS = 5;
const MOST_QUEUE_ROWS = 12;

export function statusLines(result: StatusResult, layout: Layout = {}): string[] {
  const { target, queue, landings, derives, checkouts, lanes, missions, change, failedCheck, next } = result;
  const laneNames = new Set(lanes.map(({ name }) => name));
  const heading = targetLines(result);
  const jobs = [
    ...failedCheck
      ? [
        `${target} fails the ${
          checkWords(failedCheck)
        }: it ${failedCheck.outcome}. The log is ${failedCheck.log}`,
      ]
      : [],
    ...queueLines(queue, MOST_QUEUE_ROWS),
    ...landings.filter(({ id }) => !queue.some((row) => row.id === id)).map(landingLine),
    ...result.runs.flatMap((run) => runLines(run, MOST_QUEUE_ROWS)),
    ...derives.map(deriveLine),
    ...checkouts.flatMap(lagLines),
    ...result.unfinishedMoves.map((branch) => `Cut short: a move of ${branch}`),
    ...atMost(
      MOST_ROWS,
      checkouts.flatMap((one) => checkoutLine(one, laneNames.has(one.branch ?? one.path))),
      (some) => some,
    ),
  ];
  const ofLanes = lanesLines(result, layout);
  const findings = [
    ...noteLines(result, layout),
    ...overlapLines(result.overlaps, layout.width),
    ...worktreeLines(result.worktrees.filter(({ kind, path }) => kind !== "stray" || !laneNames.has(path))),
    ...atMost(MOST_ROWS, missions, (some) => some.map(missionLine)),
    ...trashLines(result.trash),
    ...change ? changeLines(change) : [],
    ...roadmapLines(result.roadmap),
    ...change?.complete ? ["Change status: complete"] : [],
  ];
  const advice = next
    ? [`Next: ${next.action}`, ...fitted("Why:  ", next.reason, layout.width ?? Infinity)]
    : [];
  const isAllQuiet = [jobs, ofLanes, findings, advice, result.warnings].every(({ length }) => length === 0);
  const parts = [[...heading, ...jobs, ...isAllQuiet ? ["Nothing is open."] : []], ofLanes, findings, advice];
  // A newline in a name must not start a line of its own.
  return parts.flatMap((part) => part.length > 0 ? ["", ...part] : []).slice(1).map(printable);
}

function targetLines({ target, tip, upstream }: StatusResult): string[] {
  if (!target || !tip) return [];
  return [
    `Target: ${target} at ${short(tip)}`,
    ...upstream && isWorthTelling(upstream) ? [upstreamLine(target, upstream)] : [],
    ...upstream?.lacksCommits ? [`${target} has commits that are not pushed to ${upstream.name}.`] : [],
  ];
}

function ownerText(owner: OpenLanding["owner"]): string {
  const texts = { alive: "running", dead: "its process is dead", unknown: "its process is on another host" };
  return owner === null ? "stopped" : texts[owner];
}

function landingLine(
  { id, target, phase, owner, lanes, conflict, pullRequest, stoppedBy }: OpenLanding,
): string {
  const what = conflict
    ? `${conflict.lane} conflicts on ${listed(conflict.paths, 3)}`
    : listed(lanes.map(({ name }) => name), 5);
  if (stoppedBy) {
    return `Landing ${id} on ${target} has stopped (${what}): ${stoppedBy.message.split("\n")[0]}`;
  }
  if (conflict && owner === null) {
    return `Open landing ${id} on ${target}: it stopped at a conflict of ${conflict.lane}, on ${
      listed(conflict.paths, 3)
    }`;
  }
  if (phase === "review" && pullRequest) {
    return `Landing ${id} on ${target} is in review (${what}): ${pullRequest.url ?? pullRequest.branch}`;
  }
  return `Open landing ${id} on ${target} (phase: ${phase}; ${ownerText(owner)}): ${what}`;
}

function deriveLine({ branch, done, total, cost, owner, unfinished, drift, command }: DeriveRun): string {
  if (drift && (!unfinished || drift.kind !== "moved")) {
    const way = drift.remedy ?? (drift.kind === "behind" || drift.kind === "moved" ? command : null);
    return `Derived branch ${branch} is out of step: ${drift.reason}${way ? `. To go on: ${way}` : ""}`;
  }
  const spent = cost > 0 ? `, $${cost.toFixed(2)} so far` : "";
  return `Derive of ${branch} (${ownerText(owner)}): ${done} of ${count(total, "step")}${spent}`;
}

function lagLines({ lag }: CheckoutStatus): string[] {
  return lag?.message.split("\n").map((line, at) => at === 0 ? `Lagging: ${line}` : `  ${line}`) ?? [];
}

/** A line about a checkout, if anything is unusual. A lane's uncommitted files are in the lane's row. */
function checkoutLine(checkout: CheckoutStatus, isLane: boolean): string[] {
  const { path, branch, inFlight, operation, indexLocked } = checkout;
  const facts = [
    ...operation ? [`a ${operation} is under way`] : [],
    ...indexLocked ? ["a git process holds its index.lock, or was killed"] : [],
    ...inFlight.length > 0 && !isLane ? [`uncommitted: ${listed(inFlight, 3)}`] : [],
  ];
  return facts.length > 0 ? [`Checkout ${path} (${branch ?? "detached"}): ${facts.join("; ")}`] : [];
}

function worktreeLines(worktrees: OddWorktree[]): string[] {
  return [...groupBy(worktrees, ({ reason }) => reason)].flatMap(([reason, alike]) => {
    const names = listed(alike.map(({ branch, path }) => branch ?? path), 5);
    return alike.length > 2
      ? `${alike.length} worktrees (${names}): for each, ${reason}`
      : alike.map(({ path, branch }) => `Worktree ${path}${branch ? ` (${branch})` : ""}: ${reason}`);
  });
}

function missionLine({ slug, progress, counts, heldUpBy }: StatusResult["missions"][number]): string {
  return `Mission ${slug}: ${Math.floor(progress)}% (${tally(counts)})${
    heldUpBy ? `, held up: ${heldUpBy.replace(/\s*\n\s*/g, " ")}` : ""
  }`;
}

function trashLines({ bytes, isExact }: StatusResult["trash"]): string[] {
  if (bytes === 0) return [];
  return [`Trash: ${isExact ? "" : "more than "}${size(bytes)} (holdfast gc empties what has expired)`];
}

function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 4);
  return power === 0 ? count(bytes, "byte") : `${(bytes / 1000 ** power).toFixed(1)} ${"kMGT"[power - 1]}B`;
}
