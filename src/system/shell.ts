// Running users' commands so that none outlives us, not even after a SIGKILL.
import fs from "node:fs";
import { type Environment, scrubbedEnvironment } from "./environment.ts";
import { hasCode, interruption, refusal, remedy } from "./errors.ts";
import { openToAppend } from "./files.ts";
import { signalGroup } from "./processes.ts";
import { childProcesses } from "./spawn.ts";

/** Our end of its input closes however we die, and the watcher then ends the whole process group. */
const WATCHED = `exec 3<&0 </dev/null; (trap '' TERM; read -r _ <&3; kill -s KILL 0) & "$@" 3<&-`;
const GRACE_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface ProgramOptions {
  cwd: string;
  /** Users' text reaches a command only here, never as shell text. */
  env?: Environment;
  /** The file that takes its output. */
  log: string;
  timeoutSeconds?: number;
  signal?: AbortSignal;
}

export interface ProgramResult {
  passed: boolean;
  /** "exited with 2", "timed out after 30 s". */
  outcome: string;
}

export function runShell(command: string, options: ProgramOptions): Promise<ProgramResult> {
  return runProgram(["/bin/sh", "-c", command], options);
}

/** Runs a program with exactly these arguments, and ends whatever it leaves running. */
export async function runProgram(argv: string[], options: ProgramOptions): Promise<ProgramResult> {
  if (options.signal?.aborted) throw interruption();
  const log = openToAppend(options.log);
  const env = Object.entries({ ...scrubbedEnvironment(), PWD: options.cwd, ...options.env });
  const child = childProcesses().spawn("/bin/sh", ["-c", WATCHED, "holdfast", ...argv], {
    cwd: options.cwd,
    env: Object.fromEntries(env.filter(([, value]) => value !== undefined)),
    stdio: ["pipe", log, log],
    detached: true,
  });
  const send = (signal: "SIGTERM" | "SIGKILL"): void => {
    if (child.pid !== undefined) signalGroup(child.pid, signal);
  };
  const timers: ReturnType<typeof setTimeout>[] = [];
  const stop = (): void => {
    send("SIGTERM");
    timers.push(setTimeout(() => send("SIGKILL"), GRACE_MS));
  };
  let timedOut = false;
  if (options.timeoutSeconds !== undefined) {
    timers.push(setTimeout(() => {
      timedOut = true;
      stop();
    }, Math.min(options.timeoutSeconds * 1000, LONGEST_TIMER_MS)));
  }
  options.signal?.addEventListener("abort", stop);
  try {
    const code = await new Promise<number | null>((done, fail) => child.on("exit", done).on("error", fail));
    if (options.signal?.aborted) throw interruption();
    if (timedOut) return { passed: false, outcome: `timed out after ${options.timeoutSeconds} s` };
    return { passed: code === 0, outcome: code === null ? "was killed" : `exited with ${code}` };
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
    throw refusal(
      "no-shell",
      "There is no /bin/sh to run the command with.",
      remedy("Install a POSIX shell."),
    );
  } finally {
    options.signal?.removeEventListener("abort", stop);
    timers.forEach(clearTimeout);
    send("SIGKILL");
    child.stdin?.destroy();
    fs.closeSync(log);
  }
}

/** The last lines of a log, to show beside a failure. */
export function tailOf(log: string, lineCount = 12): string {
  const descriptor = fs.openSync(log, "r");
  try {
    const { size } = fs.fstatSync(descriptor);
    const bytes = new Uint8Array(Math.min(size, 4096));
    fs.readSync(descriptor, bytes, 0, bytes.length, size - bytes.length);
    const text = new TextDecoder().decode(bytes).replace(/\p{Cc}\[[\d;]*[A-Za-z]/gu, "").trimEnd();
    return text.split(/\r?\n/).slice(-lineCount).map((line) => `  ${line}`.trimEnd()).join("\n");
  } finally {
    fs.closeSync(descriptor);
  }
}
