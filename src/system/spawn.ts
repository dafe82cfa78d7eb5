// Starting other programs, on whichever runtime this is.
import { Buffer } from "node:buffer";
import type * as ChildProcesses from "node:child_process";
import process from "node:process";

export interface Launch {
  cwd: string;
  env: Record<string, string | undefined>;
  /** Puts it in a process group of its own. */
  detached: boolean;
}

export interface Ended {
  /** Null where a signal ended it. */
  code: number | null;
  signal: string | null;
  stdout: Buffer;
  stderr: Buffer;
}

interface BunRuntime {
  spawn(command: string[], options: Launch & { stdio: [Uint8Array | "ignore", "pipe", "pipe"] }): {
    stdout: ReadableStream;
    stderr: ReadableStream;
    exited: Promise<number>;
    exitCode: number | null;
    signalCode: string | null;
  };
  readableStreamToArrayBuffer(stream: ReadableStream): Promise<ArrayBuffer> | ArrayBuffer;
}

/** The binary's runtime has a way of its own, which saves loading Node's streams and half a millisecond a call. */
const bun = (globalThis as { Bun?: BunRuntime }).Bun;

// A bundler hoists a static import of a built-in to the top, where the binary would always pay for it.
const imported = bun ? null : await import("node:child_process");

export function childProcesses(): typeof ChildProcesses {
  return imported ?? process.getBuiltinModule("node:child_process");
}

/** Runs a program on `input`, and collects all that it prints. */
export function runToEnd(
  program: string,
  args: string[],
  launch: Launch,
  input?: Uint8Array,
): Promise<Ended> {
  return bun ? runOnBun(bun, [program, ...args], launch, input) : runOnNode(program, args, launch, input);
}

async function runOnBun(
  bun: BunRuntime,
  command: string[],
  launch: Launch,
  input?: Uint8Array,
): Promise<Ended> {
  const child = bun.spawn(command, { ...launch, stdio: [input?.length ? input : "ignore", "pipe", "pipe"] });
  // Bun drains the pipes by itself, and more cheaply for as long as nobody asks for them as streams.
  await child.exited;
  const stdout = await bun.readableStreamToArrayBuffer(child.stdout);
  const stderr = await bun.readableStreamToArrayBuffer(child.stderr);
  return {
    code: child.exitCode,
    signal: child.signalCode,
    stdout: Buffer.from(stdout),
    stderr: Buffer.from(stderr),
  };
}

function runOnNode(program: string, args: string[], launch: Launch, input?: Uint8Array): Promise<Ended> {
  return new Promise((done, fail) => {
    const child = childProcesses().spawn(program, args, launch);
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.on("error", fail);
    child.stdout?.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.on("close", (code, signal) => {
      done({ code, signal, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) });
    });
    // It may exit before it has read everything; its exit code tells what happened.
    child.stdin?.on("error", () => {}).end(input);
  });
}
