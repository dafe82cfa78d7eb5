// Runs every git call that reaches a remote. Such a call ends when the server stalls, asks nothing without a
// terminal, and returns output without the credentials that a URL may hold.
import fs from "node:fs";
import { join } from "../deps.ts";
import type { Environment } from "../system/environment.ts";
import { interruption } from "../system/errors.ts";
import { lstat, readText } from "../system/files.ts";
import { signalWithDescendants } from "../system/processes.ts";
import { decode, withoutCredentials } from "../system/text.ts";
import { runLocking } from "./locks.ts";
import type { GitCall, GitResult } from "./process.ts";
import { hasTerminal, NO_PROMPTS } from "./prompts.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";

/** How long a remote is waited for. */
export interface RemoteLimits {
  /** The call is ended once nothing has moved for this long. */
  stallSeconds: number;
  signal?: AbortSignal;
  /** Does not prompt, even on a terminal. */
  isUnattended?: boolean;
}

export interface RemoteCall {
  limits: RemoteLimits;
  /** The local refs that the call may write, and the object ids that it may give them. See `runLocking`. */
  writes?: string[];
  values?: string[];
  config?: Record<string, string>;
}

export type RemoteFault = "stalled" | "unreachable" | "credentials";

export interface RemoteResult {
  isOk: boolean;
  stdout: string;
  /** What git, hooks and the server printed on both streams, without progress meters. */
  output: string;
  /** Why it failed, where the connection was the cause. */
  fault?: RemoteFault;
}

const LOOK_EVERY_MS = 200;
const KILL_AFTER_MS = 2000;

/** What git, curl and ssh say when a connection was never made, or the login failed. */
const FAULTS: [RemoteFault, RegExp][] = [
  ["credentials", /Authentication failed|could not read (Username|Password)|returned error: 40[13]/],
  ["credentials", /Permission denied \(|Host key verification failed|unable to get password/],
  [
    "unreachable",
    /Could not resolve (host|proxy)|Failed to connect|ssh: connect to|unable to (connect|look up)/,
  ],
];

const METER =
  /^(remote: )?((Enumerating|Counting|Compressing|Writing|Receiving|Unpacking) objects|Resolving deltas|Delta compression|Total \d+ \(|Done$)/;

/** `args` of a fetch or a push should have `--progress`, which shows that a slow transfer is moving. */
export function callRemote(repo: Repository, args: string[], call: RemoteCall): Promise<RemoteResult> {
  const { limits, writes, values, config } = call;
  if (limits.signal?.aborted) throw interruption();
  const mayPrompt = !limits.isUnattended && hasTerminal();
  return withTemporaryFolder(repo, async (outputFolder) => {
    const activity = new RemoteActivity(outputFolder, args[0] === "push");
    const result = await untilStalled(limits, activity, (onStart) => {
      const options: GitCall = {
        outputFolder,
        onStart,
        config,
        // The messages are read below, so they must be in English.
        env: {
          ...activity.variables,
          LANGUAGE: "en",
          ...!mayPrompt && { ...NO_PROMPTS, SSH_ASKPASS_REQUIRE: "never" },
        },
        // Its own process group has no terminal, so ssh cannot open /dev/tty.
        ownProcessGroup: !mayPrompt,
      };
      const privateTrace = join(outputFolder, "events");
      return writes
        ? runLocking(repo, args, { ...options, writes, values, privateTrace })
        : repo.git.attempt(args, options);
    });
    if (result !== "stalled") return resultOf(result);
    const output = `Nothing came from it or went to it for ${limits.stallSeconds} s.`;
    return { isOk: false, stdout: "", output, fault: "stalled" };
  });
}

/** Runs git, and ends it and all that it started if it stalls or the caller is interrupted. */
async function untilStalled(
  { stallSeconds, signal }: RemoteLimits,
  activity: RemoteActivity,
  run: (onStart: (pid: number) => void) => Promise<GitResult>,
): Promise<GitResult | "stalled"> {
  let pid: number | undefined;
  let movedAt = performance.now();
  let endedAt: number | undefined;
  const watch = setInterval(() => {
    const now = performance.now();
    if (pid === undefined) return;
    if (endedAt !== undefined) {
      if (now - endedAt > KILL_AFTER_MS) signalWithDescendants(pid, "SIGKILL");
      return;
    }
    if (activity.hasMoved()) movedAt = now;
    if (!signal?.aborted && now - movedAt < stallSeconds * 1000) return;
    endedAt = now;
    signalWithDescendants(pid, "SIGTERM");
  }, LOOK_EVERY_MS);
  try {
    const result = await run((started) => pid = started);
    if (endedAt === undefined || result.code === 0) return result;
  } catch (error) {
    if (endedAt === undefined) throw error;
  } finally {
    clearInterval(watch);
  }
  if (signal?.aborted) throw interruption();
  return "stalled";
}

function resultOf({ code, stdout: bytes, stderr }: GitResult): RemoteResult {
  const stdout = withoutCredentials(decode(bytes));
  const lines = `${stdout.trim()}\n${withoutCredentials(stderr)}`.split(/[\r\n]+/)
    .map((line) => line.trimEnd()).filter((line) => !METER.test(line));
  const own = lines.filter((line) => !line.startsWith("remote:")).join("\n");
  const fault = code === 0 ? undefined : FAULTS.find(([, words]) => words.test(own))?.[0];
  return { isOk: code === 0, stdout, output: lines.join("\n").trim(), fault };
}

/** An empty packet. A server sends these for as long as its hook runs, also where the hook hangs. */
const KEEP_ALIVE = /^.*packet: .*< \\1\n/gm;

/** Tells a slow remote from one that has stalled, by what git prints and traces. This works for every transport. */
class RemoteActivity {
  private printed = 0;

  /** `folder` holds git's `stdout` and `stderr`, and takes the traces. */
  constructor(private readonly folder: string, private readonly isPush: boolean) {}

  /** What git's environment needs. */
  get variables(): Environment {
    return {
      GIT_TRACE_PACKET: this.file("packets"),
      GIT_TRACE_PACKFILE: this.file("pack"),
      // This trace names the URL, with its credentials. After a kill only a push's folder is found again.
      GIT_TRACE2_PERF: this.isPush ? this.file("children") : undefined,
      // Without a parent, git traces itself at depth 0.
      GIT_TRACE2_PARENT_SID: undefined,
    };
  }

  /** Whether anything has happened since the last call. */
  hasMoved(): boolean {
    const before = this.printed;
    this.printed = this.sizeOf("stdout") + this.sizeOf("stderr");
    const hasPackets = (readText(this.file("packets")) ?? "").replace(KEEP_ALIVE, "") !== "";
    const hasPackData = this.sizeOf("pack") > 0;
    // git appends to its traces, so emptying them keeps a large transfer from filling the disk.
    for (const name of ["packets", "pack"]) if (this.sizeOf(name) > 0) fs.truncateSync(this.file(name));
    return this.printed > before || hasPackets || hasPackData || this.isInPrePushHook();
  }

  /** The user's own hooks may be silent for as long as they like. The server is not being waited for then. */
  private isInPrePushHook(): boolean {
    const trace = readText(this.file("children")) ?? "";
    return [...trace.matchAll(/\bd0 \|.*\| child_start .*\[(ch\d+)\] class:hook hook:pre-push/g)]
      .some(([, child]) => !new RegExp(`\\bd0 \\|.*\\| child_exit .*\\[${child}\\]`).test(trace));
  }

  private file(name: string): string {
    return join(this.folder, name);
  }

  private sizeOf(name: string): number {
    return lstat(this.file(name))?.size ?? 0;
  }
}
