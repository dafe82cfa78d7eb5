// `holdfast derive`: runs the steps. A first Ctrl-C lets the running ones finish, and a second ends them.
import process from "node:process";
import { derive } from "../derive/derive.ts";
import { dollars } from "../derive/summary.ts";
import { count, short } from "../system/text.ts";
import type { Call, Outcome } from "./spec.ts";

/** A signal this soon after the first is the same one, passed on by a wrapper such as npx or timeout. */
const ECHO_MS = 50;

export async function run(call: Call): Promise<Outcome> {
  const result = await derive({
    ...call.common,
    branch: call.text("branch") ?? "",
    command: call.trailing,
    ref: call.text("ref"),
    jobs: call.number("jobs"),
    window: call.number("window"),
    budget: call.number("budget"),
    timeout: call.number("timeout"),
    retries: call.number("retries"),
    checkout: call.isOn("checkout"),
    dryRun: call.isOn("dry-run"),
    stateFile: call.text("state-file"),
    abandon: secondSignal(),
  });
  const { branch, tip, total, remaining, ran, spent, cost } = result;
  const answer = result.dryRun
    ? `${remaining} of ${count(total, "step")} would run. Nothing changed.`
    : `${branch} is up to date at ${short(tip ?? "")}: ` +
      `ran ${ran} of ${count(total, "step")} for ${dollars(spent)}, ${dollars(cost)} in all.`;
  return { json: result, lines: [answer] };
}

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
