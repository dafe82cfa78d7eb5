// `holdfast exec`: runs a command in lanes, and exits as the command did.
import process from "node:process";
import { type Call, command, type Outcome } from "../cli/command.ts";
import { exec } from "../library.ts";
import { isTerminal, STDERR, STDIN } from "../system/streams.ts";
import { listed } from "../system/text.ts";
import type { ExecOptions, ExecResult } from "../work/exec.ts";
import { LANES, shared } from "./shared.ts";

export const EXEC = command({
  name: "exec",
  summary: "Run a command in lanes, with your terminal and their ports.",
  description: [
    "CMD starts without a shell, at the top of each lane in turn, with HOLDFAST_LANE and HOLDFAST_PORT. With no " +
    "name it takes the current lane.",
    "A failure does not stop the other lanes. The exit code is that of the first run that failed.",
  ],
  operands: { ...LANES, command: { usage: "-- CMD..." } },
  flags: { all: "Take every branch with a linked worktree.", ...shared("target") },
  examples: [
    ["holdfast exec fix-login -- claude", "work in a lane with an agent"],
    ["holdfast exec --all -- git status --short", "see what is uncommitted in each lane"],
  ],
  run: (options: ExecOptions, call: Call) => runInLanes(options, call),
});

export async function runInLanes(options: ExecOptions, call: Call): Promise<Outcome & { json: ExecResult }> {
  const result = await exec({
    ...options,
    stdout: call.json ? "stderr" : "stdout",
    abandon: signalToPassOn(),
    onLane({ name }, total) {
      call.endStep();
      if (total > 1 || options.all) options.onProgress?.({ kind: "note", message: `==> ${name}` });
    },
  });
  const { lanes, exitCode } = result;
  const failed = lanes.filter((run) => run.exitCode !== 0).map((run) => `${run.name} (exit ${run.exitCode})`);
  return {
    exitCode,
    json: result,
    summary: [
      ...lanes.length === 0 ? ["No branch has a linked worktree."] : [],
      ...lanes.length > 1 && failed.length > 0 ? [`It failed in ${listed(failed)}.`] : [],
    ],
  };
}

/** A terminal gives Ctrl-C to the command too, which may take it for a key and go on. */
function signalToPassOn(): AbortSignal {
  const stop = new AbortController();
  const atTerminal = isTerminal(STDIN) || isTerminal(STDERR);
  for (const signal of ["SIGTERM", "SIGHUP", ...atTerminal ? [] : ["SIGINT"]]) {
    process.on(signal, () => stop.abort());
  }
  return stop.signal;
}
