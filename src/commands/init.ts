// `holdfast init`: proposes a holdfast.jsonc for the project, and reports what was written.
import { type Call, command } from "../cli/command.ts";
import type { InitOptions, InitResult } from "../init/init.ts";
import { init } from "../library.ts";
import { holdfast, type HoldfastError, refusal, sentence } from "../system/errors.ts";
import { shared } from "./shared.ts";

export const INIT = command({
  name: "init",
  summary: "Write a holdfast.jsonc that fits the project, and try its check.",
  description: [
    "It knows npm, pnpm, yarn, bun, Deno, uv, Poetry, pytest, cargo, go, CMake and make, also in subfolders. " +
    "It shows the file and asks, writes it into the target's checkout, and runs its setup and check on the " +
    "target's tip. It exits 1 if they fail. It commits nothing.",
    "It never overwrites a config. One that is not on the target yet is kept and tried, so you can edit " +
    "the file and run init again.",
  ],
  flags: {
    check: { value: "CMD", help: "Use this shell command as the check." },
    "dry-run": "Only print what it would write today, also where a config exists.",
    ...shared("target", "wait"),
  },
  asks: true,
  examples: [
    ["holdfast init", "find the project's tests, and try them"],
    ["holdfast init --check ./run-tests", "for a project of another kind"],
  ],
  async run(options: InitOptions, { spell }: Call) {
    const result = await init(options);
    const { target, path, text, written, trial, next } = result;
    const json = { ...result, next: next.map(spell) };
    if (options.dryRun) return { json, lines: [text.trimEnd()], summary: ["Nothing was written."] };
    if (trial?.log) return { json, error: await failedTrial(result, trial.outcome, trial.log) };
    const took = trial && trial.seconds >= 1 ? `, in ${trial.seconds} s` : "";
    return {
      json,
      summary: [
        `${written ? "Wrote" : "Kept"} ${path}.`,
        trial ? `Its check passes on ${target}${took}.` : "It has no check to try.",
        `The file takes effect once it is committed on ${target}:`,
        "",
        ...json.next.map((step) => `  ${step}`),
      ],
    };
  },
});

async function failedTrial(
  { target, path, written }: InitResult,
  outcome: string,
  log: string,
): Promise<HoldfastError> {
  const tail = (await import("../system/shell.ts")).tailOf(log);
  return refusal(
    "check-failed",
    `${written ? "Wrote" : "Kept"} ${path}, but on ${target} its check ${outcome}. ` +
      `With this config, nothing would land.\n${tail && `${tail}\n`}The whole log is ${log}`,
    sentence(
      `Correct that file, or fix the tests on ${target}. Then this tries it, and keeps the file: `,
      holdfast(["init"]),
    ),
  );
}
