// Runs a user's program on our own input and output, and in our process group, so that it has the terminal.
import os from "node:os";
import process from "node:process";
import { type Environment, scrubbedEnvironment, STARTED_BY } from "./environment.ts";
import { childProcesses, endOf } from "./spawn.ts";

export interface AttachedOptions {
  cwd: string;
  /** An undefined value unsets the variable. */
  env: Environment;
  stdout: "stdout" | "stderr";
  /** Sends SIGTERM to the program. */
  signal?: AbortSignal;
}

/** Gives the exit code as a shell does. Rejects with the system's error if the program cannot start. */
export async function runAttached(
  program: string,
  args: string[],
  options: AttachedOptions,
): Promise<number> {
  const { cwd, stdout, signal } = options;
  // We hold no lock meanwhile, so a holdfast that the program starts may wait for ours.
  const env = { ...scrubbedEnvironment(), [STARTED_BY]: process.env[STARTED_BY], PWD: cwd, ...options.env };
  const child = childProcesses().spawn(program, args, {
    cwd,
    env: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined)),
    stdio: [0, stdout === "stdout" ? 1 : 2, 2],
  });
  const end = (): void => void child.kill("SIGTERM");
  signal?.addEventListener("abort", end);
  try {
    const { code, signal: name } = await endOf(child);
    return code ?? 128 + os.constants.signals[name as NodeJS.Signals];
  } finally {
    signal?.removeEventListener("abort", end);
  }
}
