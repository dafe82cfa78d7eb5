// `holdfast check`: runs the check without landing, and reports the result.
import { checkLines } from "../checks/words.ts";
import { command, type Outcome } from "../cli/command.ts";
import type { CheckOptions } from "../landing/check_command.ts";
import type { CheckEachResult } from "../landing/check_each.ts";
import { check, checkEach } from "../library.ts";
import { EXIT, holdfast, laneArgs, refusal } from "../system/errors.ts";
import { count, duration, short, table } from "../system/text.ts";
import { laneLines } from "./landing_text.ts";
import { LANES, shared } from "./shared.ts";

export const CHECK = command({
  name: "check",
  summary: "Run the check on what would land, and land nothing.",
  description: [
    "It builds what land would build, and runs the target's check on that. With no names it takes the current " +
    "lane; outside any lane, the target alone. It exits 0 if the check passes, and otherwise 1.",
    "If you have edited holdfast.jsonc and not committed it, the edited file is tried.",
  ],
  operands: LANES,
  flags: {
    each: "Check each lane alone, and print a table. Exits 4 if only some pass.",
    all: "Take the lanes that land --all would take.",
    ...shared("target", "strategy", "message"),
    check: { value: "CMD", help: "Run this shell command instead of the check of holdfast.jsonc." },
    ...shared("fresh", "new-gate", "allow-guarded"),
    ...shared("uncommitted"),
    "allow-dirty": "Check the commits of a lane that also has uncommitted work.",
    ...shared("reapply", "accept-loss", "wait"),
  },
  examples: [
    ["holdfast check", "see whether the current lane would pass"],
    ["holdfast check --uncommitted", "the same, with the edits that are not committed yet"],
    ["holdfast check api docs", "check two lanes together"],
    ["holdfast check --each 'try-*'", "compare several attempts at one task"],
  ],
  async run({ each, ...options }: CheckOptions & { each?: boolean }) {
    if (each) return eachOutcome(await checkEach(options));
    const result = await check(options);
    const { target, before, lanes } = result;
    const added = lanes.filter(({ state }) => state === "ready").length;
    const what = `${target} (at ${short(before)}) ${added > 0 ? `with ${count(added, "lane")}` : "alone"}`;
    return {
      json: result,
      lines: [
        `The check passed on ${what}.`,
        ...laneLines(lanes).map((line) => `  ${line}`),
        ...checkLines(result.checks),
      ],
      summary: added > 0 ? ["Nothing was landed."] : [],
    };
  },
});

function eachOutcome(result: CheckEachResult): Outcome {
  const { target, each } = result;
  const rows = each.map(({ name, result, seconds, change, log, error }) => [
    name,
    result,
    seconds === null ? "" : duration(seconds),
    change ? `${count(change.files, "file")}, +${change.added} -${change.deleted}` : "",
    result === "failed" && log ? log : result === "empty" ? "" : error?.message.split("\n")[0] ?? "",
  ]);
  const passed = each.filter(({ result }) => result === "passed").length;
  const lines = table([["lane", "result", "time", "change"], ...rows]);
  if (passed === 0) {
    const remedies = each.slice(0, 1).map(({ name }) =>
      holdfast(laneArgs(["check"], [name]), `shows why ${name} does not`)
    );
    return {
      json: result,
      lines,
      error: refusal("check-failed", `No lane passes alone on ${target}.`, ...remedies),
    };
  }
  return {
    exitCode: passed < each.length ? EXIT.leftOut : EXIT.done,
    json: result,
    lines,
    summary: [`${passed} of ${count(each.length, "lane")} passed alone on ${target}. Nothing was landed.`],
  };
}
