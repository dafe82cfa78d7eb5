// This folder wraps the runtime: errors, text, files and processes. It knows nothing of landings.
// This file has the error type and the exit codes that every command shares.
import type { ErrorCode } from "./error_codes.ts";
import { quote } from "./text.ts";

/** The exit codes of every command. */
export const EXIT = { done: 0, refused: 1, usage: 2, stopped: 3, leftOut: 4 } as const;

/** What the user can do about an error. It must be safe to follow literally. */
export interface Remedy {
  /** A command, or where none can help, one sentence of advice. */
  action: string;
  /** What the command does. */
  effect?: string;
  /** Where `action` is one or more holdfast commands: the arguments of each. */
  commands?: string[][];
  /** Where `action` is to run the same command again: the flags to add to it. */
  addedFlags?: string[];
  /** Where `action` is a sentence that holds a command: its words, and the command. */
  parts?: (string | Remedy)[];
}

/** What a {@linkcode HoldfastError} carries besides its code and message. */
export interface ErrorOptions {
  /** 1 (the default): refused, nothing changed. 2: wrong usage. 3: stopped with the job open. */
  exitCode?: number;
  /** What the user can do, best first. */
  remedies?: readonly Remedy[];
  /** Keys that join the command's JSON object, such as `id`, `lanes` and `conflict`. */
  details?: Record<string, unknown>;
  /** The error behind this one. */
  cause?: unknown;
}

/** The error of every command that refuses, or that stops with its job open. */
export class HoldfastError extends Error {
  /** A stable name for the kind of fault, such as `conflict`. */
  readonly code: ErrorCode;
  /** The code that the command line exits with. */
  readonly exitCode: number;
  /** What the user can do, best first. */
  readonly remedies: readonly Remedy[];
  /** Keys that join the command's JSON object. */
  readonly details: Readonly<Record<string, unknown>>;

  /** Makes an error of the kind `code`. */
  constructor(code: ErrorCode, message: string, options: ErrorOptions = {}) {
    super(message, { cause: options.cause });
    this.name = "HoldfastError";
    this.code = code;
    this.exitCode = options.exitCode ?? EXIT.refused;
    this.remedies = options.remedies ?? [];
    this.details = options.details ?? {};
  }

  /** A new error of the same kind, with these parts replaced. */
  with(changes: ErrorOptions & { message?: string }): HoldfastError {
    const { message, exitCode, remedies, details, cause } = this;
    const parts = { message, exitCode, remedies, details, cause, ...changes };
    return new HoldfastError(this.code, parts.message, parts);
  }

  /** A new error that also has these keys in `details`. */
  withDetails(details: Record<string, unknown>): HoldfastError {
    return this.with({ details: { ...this.details, ...details } });
  }
}

/** A sentence of advice, or with an `effect` a shell command of another program. */
export function remedy(action: string, effect?: string): Remedy {
  return { action, effect };
}

/** A holdfast command as a remedy. `next` are the commands that follow it. */
export function holdfast(args: readonly string[], effect?: string, ...next: string[][]): Remedy {
  const commands = [[...args], ...next];
  return { action: commands.map((one) => commandText(one)).join(" && "), effect, commands };
}

export function commandText(args: readonly string[]): string {
  return ["holdfast", ...args].map(quote).join(" ");
}

/** The arguments of a command that names lanes. A name such as `--all` goes after `--`, so that it is not a flag. */
export function laneArgs(command: string[], lanes: string[], ...flags: string[]): string[] {
  const needsDashes = lanes.some((name) => name.startsWith("-"));
  return needsDashes ? [...command, ...flags, "--", ...lanes] : [...command, ...lanes, ...flags];
}

/** A sentence that holds a command, such as one to run only on a condition. */
export function sentence(...parts: (string | Remedy)[]): Remedy {
  return { action: parts.map((part) => typeof part === "string" ? part : part.action).join(""), parts };
}

/** The same command, with any more flags. Whoever knows the command line spells it out. */
export function again(addedFlags: string[], effect?: string): Remedy {
  const flags = addedFlags.length > 0 ? ` with ${addedFlags.map(quote).join(" ")}` : "";
  return { action: `Run the same command again${flags}`, effect, addedFlags };
}

export function refusal(code: ErrorCode, message: string, ...remedies: Remedy[]): HoldfastError {
  return new HoldfastError(code, message, { remedies });
}

export function usageError(message: string, ...remedies: Remedy[]): HoldfastError {
  return new HoldfastError("usage", message, { remedies, exitCode: EXIT.usage });
}

export function contradiction(command: string, flag: string, other: string): HoldfastError {
  return usageError(`--${flag} and --${other} contradict each other.`, holdfast([command, "--help"]));
}

export const RUN_AGAIN: Remedy = remedy("Run the same command again.");

export const REPORT_FAULT: Remedy = remedy(
  "This is a fault in holdfast: please report it, with the output of --verbose.",
);

export function interruption(): HoldfastError {
  return refusal("interrupted", "Interrupted.", RUN_AGAIN);
}

/** One of holdfast's codes, or one of the system's, such as `ENOENT`. */
type Code = ErrorCode | `E${Uppercase<string>}`;

export function hasCode(error: unknown, ...codes: Code[]): boolean {
  return error instanceof Error && "code" in error && codes.some((code) => code === error.code);
}

/** A handler for `catch`: gives null for an error with one of these codes, and throws any other again. */
export function nullIfCode(...codes: Code[]): (error: unknown) => null {
  return (error) => {
    if (hasCode(error, ...codes)) return null;
    throw error;
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Turns any thrown value into a `HoldfastError` with a remedy. */
export function explained(error: unknown): HoldfastError {
  if (error instanceof HoldfastError) return error;
  const [code, advice]: [ErrorCode, string] = hasCode(error, "ENOSPC", "EDQUOT", "EFBIG")
    ? ["disk-full", "Free some disk space, then run the same command again."]
    : error instanceof Error && "syscall" in error
    ? ["io", "Check that path and its permissions, then run the same command again."]
    : ["internal", REPORT_FAULT.action];
  return new HoldfastError(code, messageOf(error), { remedies: [remedy(advice)], cause: error });
}

/** Returns `value`, and throws if it is missing. For values that earlier code has guaranteed. */
export function must<T>(value: T | null | undefined, what = "a value"): T {
  if (value === undefined || value === null) throw new Error(`Impossible state: ${what} is missing.`);
  return value;
}
