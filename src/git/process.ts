// This folder makes every git call. Its files build git's arguments, parse its output, and export typed
// functions. This file starts the git process.
import type { Buffer } from "node:buffer";
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { type Environment, OWNER_MARK, OWNER_TOKEN, scrubbedEnvironment } from "../system/environment.ts";
import { hasCode, HoldfastError, interruption, refusal, remedy, RUN_AGAIN } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import type { Lifelines } from "../system/lifeline.ts";
import { childProcesses, endOf, type Launch, runToEnd } from "../system/spawn.ts";
import { decode, encode, quote, withoutCredentials } from "../system/text.ts";
import type { OnDemandFetches } from "./on_demand.ts";

/** A path at which nothing can exist. */
const NOWHERE = "/dev/null/none";

export interface GitCall {
  input?: string | Uint8Array;
  cwd?: string;
  /** An undefined value unsets the variable. */
  env?: Environment;
  config?: Record<string, string>;
  /** Runs in a process group of its own, so that Ctrl-C or a kill of ours cannot tear its write. */
  ownProcessGroup?: boolean;
  /** Needed wherever a hook or merge driver shares git's stdout. See `Streams`. */
  outputFolder?: string;
  onStart?: (pid: number) => void;
}

export interface GitResult {
  /** Null where a signal ended it. */
  code: number | null;
  stdout: Buffer;
  stderr: string;
}

/** Hides the index from a call that only reads or writes objects. Loading a large one is slow. */
export const WITHOUT_INDEX: GitCall = { env: { GIT_INDEX_FILE: "/nonexistent/holdfast-no-index" } };

/** The same, and buffers the output. For calls with many records, which git would flush one by one. */
export const IN_BULK: GitCall = { env: { ...WITHOUT_INDEX.env, GIT_FLUSH: "0" } };

/** Set for every git call: history is read as it is stored, and a read takes no lock. */
export const HOLDFASTS_VARIABLES: Environment = {
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_GRAFT_FILE: NOWHERE,
  GIT_OPTIONAL_LOCKS: "0",
};

export function gitFailure(args: string[], result: Pick<GitResult, "code" | "stderr">): HoldfastError {
  const said = result.stderr.trim() || (result.code === null ? "it was killed" : `exit code ${result.code}`);
  return refusal(
    "git-failed",
    `git ${args.find((arg) => !arg.startsWith("-"))} failed: ${withoutCredentials(said)}`,
    remedy("Fix what git reports, then run the same command again."),
  );
}

export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: Environment,
    private readonly onCall?: (commandLine: string) => void,
    private readonly lifelines?: Lifelines,
    /** Only in a partial clone. */
    readonly onDemand?: OnDemandFetches,
  ) {}

  static at(cwd: string, onCall?: (commandLine: string) => void): Git {
    return new Git(cwd, { ...scrubbedEnvironment(), ...HOLDFASTS_VARIABLES }, onCall);
  }

  /** The same git, in another folder or with more variables. */
  with({ cwd = this.cwd, env }: Pick<GitCall, "cwd" | "env">): Git {
    return new Git(cwd, { ...this.env, ...env }, this.onCall, this.lifelines, this.onDemand);
  }

  /** The same git, but its calls in their own process group hold our lifeline open until they end. */
  holding(lifelines: Lifelines, onDemand?: OnDemandFetches): Git {
    return new Git(this.cwd, this.env, this.onCall, lifelines, onDemand);
  }

  /** Starts git with its pipes open, for callers that talk to it. */
  start(args: string[], call: GitCall = {}): ChildProcessWithoutNullStreams {
    const child = childProcesses().spawn("git", ...this.prepare(args, call));
    // git may exit before it has read everything; its exit code tells what happened.
    child.stdin?.on("error", () => {});
    const unwatch = child.pid && this.onDemand?.watch(child.pid, (error) => child.stdout.destroy(error));
    if (unwatch) child.on("exit", unwatch);
    return child;
  }

  /** Runs git on our own input and output. Returns its exit code, or null where a signal ended it. */
  async attach(args: string[], call: GitCall = {}): Promise<number | null> {
    const [words, launch] = this.prepare(args, call);
    return (await endOf(childProcesses().spawn("git", words, { ...launch, stdio: "inherit" }))).code;
  }

  /** Runs git, whatever its exit code. */
  async attempt(args: string[], call: GitCall = {}): Promise<GitResult> {
    const input = typeof call.input === "string" ? encode(call.input) : call.input;
    const inherited = call.ownProcessGroup ? this.lifelines?.forChild : undefined;
    let unwatch: (() => void) | undefined;
    let stall: HoldfastError | undefined;
    const onStart = (pid: number): void => {
      unwatch = this.onDemand?.watch(pid, (error) => stall = error);
      call.onStart?.(pid);
    };
    const streams = { input, inherited, outputFolder: call.outputFolder, onStart };
    try {
      const { code, signal, stdout, stderr } = await runToEnd("git", ...this.prepare(args, call), streams);
      if (stall) throw stall;
      if (!call.ownProcessGroup && (signal === "SIGINT" || signal === "SIGTERM")) throw interruption();
      return { code, stdout, stderr: stderr.toString() };
    } catch (error) {
      throw hasCode(error, "ENOENT") ? notStarted(call.cwd ?? this.cwd) : error;
    } finally {
      unwatch?.();
    }
  }

  private prepare(args: string[], call: GitCall): [args: string[], launch: Launch] {
    const config = call.ownProcessGroup ? { [OWNER_MARK]: OWNER_TOKEN, ...call.config } : call.config ?? {};
    const settings = Object.entries(config).flatMap(([key, value]) => ["-c", `${key}=${value}`]);
    const env = { ...this.env, ...call.env };
    for (const name in env) if (env[name] === undefined) delete env[name];
    this.onCall?.(`git ${args.map(withoutCredentials).map(quote).join(" ")}`);
    return [[...settings, ...args], {
      cwd: call.cwd ?? this.cwd,
      env,
      detached: call.ownProcessGroup ?? false,
    }];
  }

  /** Runs git, and throws unless it succeeds. */
  async bytes(args: string[], call?: GitCall): Promise<Buffer> {
    const result = await this.attempt(args, call);
    if (result.code !== 0) throw gitFailure(args, result);
    return result.stdout;
  }

  async text(args: string[], call?: GitCall): Promise<string> {
    return decode(await this.bytes(args, call));
  }

  async line(args: string[], call?: GitCall): Promise<string> {
    return (await this.text(args, call)).replace(/\n$/, "");
  }

  /** Output that is a list of NUL-terminated fields. */
  async fields(args: string[], call?: GitCall): Promise<string[]> {
    return (await this.text(args, call)).split("\0").slice(0, -1);
  }

  /** For commands that answer "no" with exit code 1: their output, or null. */
  async answer(args: string[], call?: GitCall): Promise<string | null> {
    const result = await this.attempt(args, call);
    if (result.code !== 0 && result.code !== 1) throw gitFailure(args, result);
    return result.code === 0 ? decode(result.stdout).replace(/\n$/, "") : null;
  }
}

function notStarted(cwd: string): HoldfastError {
  return exists(cwd)
    ? refusal(
      "no-git",
      "git could not be started: it is not on the PATH.",
      remedy("Install git 2.39 or later, and put it on the PATH."),
    )
    : refusal(
      "no-folder",
      `${cwd} was removed while this command ran.`,
      RUN_AGAIN,
    );
}

/** Input with one item a line. */
export function lines(items: Iterable<string>): string {
  return Array.from(items, (item) => `${item}\n`).join("");
}

/** Input with each item ended by NUL. */
export function nulTerminated(items: Iterable<string>): string {
  return Array.from(items, (item) => `${item}\0`).join("");
}
