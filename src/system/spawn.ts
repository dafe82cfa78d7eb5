// Starts other programs, on Bun, Node or Deno.
// A program's hook or filter may leave a job in the background, which keeps the program's output open.
// Nothing here waits for such a job.
import { Buffer } from "node:buffer";
import type * as ChildProcesses from "node:child_process";
import fs from "node:fs";
import process from "node:process";
import { join } from "../deps.ts";

export interface Launch {
  cwd: string;
  env: Record<string, string | undefined>;
  /** Puts the program in a process group of its own. */
  detached: boolean;
}

export interface Streams {
  input?: Uint8Array;
  /**
   * Collects the output in files in this folder instead of pipes. This is for a program that shares its
   * stdout with the user's commands, and for one whose background jobs must be able to print after we exit.
   */
  outputFolder?: string;
  /** An open file that the program inherits, and so holds open until it ends. */
  inherited?: number;
  /** Is told the process id, for a caller that may have to end the program. */
  onStart?: (pid: number) => void;
}

export interface Ended {
  /** Null where a signal ended it. */
  code: number | null;
  signal: string | null;
  stdout: Buffer;
  stderr: Buffer;
}

/** Where stdout, stderr and any further descriptors of the program lead. */
type Outputs = ("pipe" | number)[];

interface BunRuntime {
  unsafe?: { setJITPolicy?(scale: number): void };
  spawn(command: string[], options: Launch & { stdio: [Uint8Array | "ignore", ...Outputs] }): {
    pid: number;
    stdout: ReadableStream<Uint8Array>;
    stderr: ReadableStream<Uint8Array>;
    exited: Promise<number>;
    exitCode: number | null;
    signalCode: string | null;
  };
  readableStreamToArrayBuffer(stream: ReadableStream): Promise<ArrayBuffer> | ArrayBuffer;
}

/** How long stderr is still read after the program has exited, if a background job keeps it open. */
const STDERR_GRACE_MS = 200;

/** The binary runs on Bun, whose own spawn saves loading Node's streams and half a millisecond a call. */
const bun = (globalThis as { Bun?: BunRuntime }).Bun;

// A bundler hoists a static import of a built-in to the top, where the binary would always pay for it.
const imported = bun ? null : await import("node:child_process");

/** The binary delays its JIT compiler, because most commands are short. One with much to compute calls this. */
export function expectLongComputation(): void {
  bun?.unsafe?.setJITPolicy?.(1);
}

export function childProcesses(): typeof ChildProcesses {
  return imported ?? process.getBuiltinModule("node:child_process");
}

/** Runs a program, and collects what it prints. */
export async function runToEnd(
  program: string,
  args: string[],
  launch: Launch,
  { input, outputFolder, inherited, onStart }: Streams = {},
): Promise<Ended> {
  const run = (outputs: Outputs): Promise<Ended> => {
    if (inherited !== undefined) outputs.push(inherited);
    return bun
      ? runOnBun(bun, [program, ...args], launch, { input, onStart }, outputs)
      : runOnNode(program, args, launch, { input, onStart }, outputs);
  };
  if (outputFolder === undefined) return await run(["pipe", "pipe"]);

  const [stdout, stderr] = [join(outputFolder, "stdout"), join(outputFolder, "stderr")];
  const files = [stdout, stderr].map((path) => fs.openSync(path, "a"));
  try {
    return { ...await run([...files]), stdout: fs.readFileSync(stdout), stderr: fs.readFileSync(stderr) };
  } finally {
    for (const file of files) fs.closeSync(file);
  }
}

async function runOnBun(
  bun: BunRuntime,
  command: string[],
  launch: Launch,
  { input, onStart }: Streams,
  outputs: Outputs,
): Promise<Ended> {
  const child = bun.spawn(command, { ...launch, stdio: [input?.length ? input : "ignore", ...outputs] });
  onStart?.(child.pid);
  // Bun drains the pipes by itself, and more cheaply for as long as nobody asks for them as streams.
  await child.exited;
  const ending = { code: child.exitCode, signal: child.signalCode };
  if (outputs[0] !== "pipe") return { ...ending, stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };

  const stdout = Buffer.from(await bun.readableStreamToArrayBuffer(child.stdout));
  const reader = child.stderr.getReader();
  const grace = setTimeout(() => reader.cancel(), STDERR_GRACE_MS);
  const stderr: Uint8Array[] = [];
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) stderr.push(chunk.value);
  clearTimeout(grace);
  return { ...ending, stdout, stderr: Buffer.concat(stderr) };
}

async function runOnNode(
  program: string,
  args: string[],
  launch: Launch,
  { input, onStart }: Streams,
  outputs: Outputs,
): Promise<Ended> {
  const child = childProcesses().spawn(program, args, { ...launch, stdio: ["pipe", ...outputs] });
  if (child.pid !== undefined) onStart?.(child.pid);
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  child.stdout?.on("data", (chunk: Buffer) => stdout.push(chunk));
  child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
  // It may exit before it has read everything; its exit code tells what happened.
  child.stdin?.on("error", () => {}).end(input);
  return { ...await endOf(child), stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) };
}

/** Resolves once the child has exited and all of its stdout has been read. Rejects if it could not start. */
export function endOf(child: ChildProcesses.ChildProcess): Promise<Pick<Ended, "code" | "signal">> {
  return new Promise((done, fail) => {
    let grace: ReturnType<typeof setTimeout> | undefined;
    child.on("error", fail);
    child.on("exit", () => grace = setTimeout(() => child.stderr?.destroy(), STDERR_GRACE_MS));
    child.on("close", (code, signal) => {
      clearTimeout(grace);
      done({ code, signal });
    });
  });
}
