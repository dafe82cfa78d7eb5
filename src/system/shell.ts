// Running users' commands so that none outlives us, not even after a SIGKILL.
import fs from "node:fs";
import { type Environment, scrubbedEnvironment } from "./environment.ts";
import { hasCode, interruption, refusal, remedy } from "./errors.ts";
import { lstat, openToAppend } from "./files.ts";
import { signalGroup } from "./processes.ts";
import { childProcesses } from "./spawn.ts";

/**
 * Runs the command beside a watcher that reads a pipe from holdfast. If holdfast dies, the pipe closes and the
 * watcher kills the process group.
 */
const WATCHED = `exec 3<&0 </dev/null; (trap '' TERM; read -r _ <&3; kill -s KILL 0) & "$@" 3<&-`;
const GRACE_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const REPORT_EVERY_MS = 1000;
const TAIL_BYTES = 16_384;
const LONGEST_LAST_LINE = 200;

/** How a command that is still running is doing. */
export interface Running {
  seconds: number;
  /** The seconds since it last printed anything. */
  silentSeconds: number;
  /** Empty until it prints something. */
  lastLine: string;
}

export interface ProgramOptions {
  cwd: string;
  /** Users' text reaches a command only here, never as shell text. */
  env?: Environment;
  /** The file that takes its output. */
  log: string;
  timeoutSeconds?: number;
  signal?: AbortSignal;
  /** Called every second. */
  onRunning?: (running: Running) => void;
}

export interface ProgramResult {
  passed: boolean;
  /** "exited with 2", "timed out after 30 s". */
  outcome: string;
  /** Only after a timeout: how it was doing then. */
  timedOut?: Running;
}

export function runShell(command: string, options: ProgramOptions): Promise<ProgramResult> {
  return runProgram(["/bin/sh", "-c", command], options);
}

/** Runs a program with exactly these arguments, and ends whatever it leaves running. */
export async function runProgram(argv: string[], options: ProgramOptions): Promise<ProgramResult> {
  if (options.signal?.aborted) throw interruption();
  const log = openToAppend(options.log);
  const look = watchLog(options.log);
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
  const reports = setInterval(() => options.onRunning?.(look()), REPORT_EVERY_MS);
  let timedOut: Running | undefined;
  if (options.timeoutSeconds !== undefined) {
    timers.push(setTimeout(() => {
      timedOut = look();
      stop();
    }, Math.min(options.timeoutSeconds * 1000, LONGEST_TIMER_MS)));
  }
  options.signal?.addEventListener("abort", stop);
  try {
    const code = await new Promise<number | null>((done, fail) => child.on("exit", done).on("error", fail));
    if (options.signal?.aborted) throw interruption();
    if (timedOut) return { passed: false, outcome: `timed out after ${options.timeoutSeconds} s`, timedOut };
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
    clearInterval(reports);
    send("SIGKILL");
    child.stdin?.destroy();
    fs.closeSync(log);
  }
}

/** Returns a function that tells what has been added to the log since this call. */
function watchLog(log: string): () => Running {
  const startedAt = performance.now();
  const offset = lstat(log)?.size ?? 0;
  let last = { size: offset, at: startedAt, line: "" };
  return () => {
    const now = performance.now();
    const size = lstat(log)?.size ?? last.size;
    if (size !== last.size) last = { size, at: now, line: lastLineOf(log, offset) };
    const since = (time: number): number => Math.round((now - time) / 1000);
    return { seconds: since(startedAt), silentSeconds: since(last.at), lastLine: last.line };
  };
}

export function lastLineOf(log: string, offset = 0): string {
  // A progress bar draws itself again after a carriage return.
  return (readTail(log, offset).split(/[\r\n]/).at(-1) ?? "").trim().slice(0, LONGEST_LAST_LINE);
}

/** The last lines of a log, to show beside a failure. Stack frames are left out: they would hide which test failed. */
export function tailOf(log: string, lineCount = 12): string {
  const lines = readTail(log, 0).split(/\r?\n/).filter((line) => !/^\s+at .*[\d>\]]\)?$/.test(line));
  return lines.slice(-lineCount).map((line) => `  ${line}`.trimEnd()).join("\n");
}

/** The end of a log, from `offset` at the earliest, without colours and cursor movements. */
function readTail(log: string, offset: number): string {
  const descriptor = fs.openSync(log, "r");
  try {
    const { size } = fs.fstatSync(descriptor);
    const bytes = new Uint8Array(Math.min(Math.max(size - offset, 0), TAIL_BYTES));
    fs.readSync(descriptor, bytes, 0, bytes.length, size - bytes.length);
    return new TextDecoder().decode(bytes).replace(/\p{Cc}\[[\d;?]*[A-Za-z]/gu, "").trimEnd();
  } finally {
    fs.closeSync(descriptor);
  }
}
