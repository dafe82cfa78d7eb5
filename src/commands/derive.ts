// `holdfast derive`: runs the steps. A first Ctrl-C lets the running ones finish, and a second ends them.
import process from "node:process";
import { command } from "../cli/command.ts";
import type { DeriveOptions } from "../derive/settings.ts";
import { derive } from "../library.ts";
import { count, short } from "../system/text.ts";
import { shared } from "./shared.ts";

/** A signal this soon after the first is the same one, passed on by a wrapper such as npx or timeout. */
const ECHO_MS = 50;

export const DERIVE = command({
  name: "derive",
  summary: "Run a command for each commit, and keep the results on a branch.",
  description: [
    "CMD starts without a shell, in a folder that holds the artifacts of the first parent's step. What it " +
    "leaves there is committed on top of the original's files. The same command again runs only the steps " +
    "that are left.",
    "A step is given HOLDFAST_COMMIT, HOLDFAST_PARENTS and HOLDFAST_REPO; the files HOLDFAST_DIFF and " +
    "HOLDFAST_CONTEXT; the folders HOLDFAST_MERGED and, with --checkout, HOLDFAST_SOURCE; and " +
    'HOLDFAST_RESULT, where it may write {"message": "...", "cost": 0.02}.',
    "A failed step, the budget or Ctrl-C stops the run with exit code 3, and all finished steps kept. The " +
    "first Ctrl-C lets the running steps finish, and the second ends them.",
  ],
  operands: { command: { usage: "-- CMD..." } },
  flags: {
    branch: { value: "BRANCH", completes: "branch", help: "The branch that keeps the results (needed)." },
    ref: { value: "REF", completes: "branch", help: "The history to walk (default HEAD)." },
    jobs: { value: "N", number: true, help: "Run at most this many steps at once (default 4)." },
    window: { value: "N", number: true, help: "Put this many commits in HOLDFAST_CONTEXT (default 5)." },
    budget: { value: "USD", number: true, help: "Stop before this run spends more than this." },
    timeout: { value: "SECONDS", number: true, help: "End a step that takes longer than this." },
    retries: { value: "N", number: true, help: "Try a failed step again this many times (default 0)." },
    checkout: "Give each step the commit's files in HOLDFAST_SOURCE.",
    "state-file": { value: "FILE", completes: "file", help: "Keep the state here, not in the git folder." },
    "dry-run": "Show where the work stands, and run nothing.",
    ...shared("wait"),
  },
  asks: true,
  examples: [
    ["holdfast derive --branch changelog -- ./step.sh", "start, or go on from where the last run stopped"],
    ["holdfast derive --branch spec --budget 5 -- ./spec.mjs", "spend at most about five dollars"],
    ["holdfast derive --branch spec --dry-run", "see what is done and what is left"],
  ],
  async run(options: Partial<DeriveOptions> & Pick<DeriveOptions, "command">) {
    const result = await derive({ branch: "", ...options, abandon: secondSignal() });
    const { dollars } = await import("../cost/budget.ts");
    const { branch, tip, total, remaining, ran, spent, cost } = result;
    const answer = result.dryRun
      ? `${remaining} of ${count(total, "step")} would run. Nothing changed.`
      : `${branch} is up to date at ${short(tip ?? "")}: ` +
        `ran ${ran} of ${count(total, "step")} for ${dollars(spent)}, ${dollars(cost)} in all.`;
    return { json: result, lines: [answer] };
  },
});

function secondSignal(): AbortSignal {
  const second = new AbortController();
  let firstAt: number | undefined;
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.on(signal, () => {
      firstAt ??= Date.now();
      if (Date.now() - firstAt > ECHO_MS) second.abort();
    });
  }
  return second.signal;
}
