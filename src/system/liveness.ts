// Whether the process that wrote a lock or a similar record still runs.
import fs from "node:fs";
import os from "node:os";
import process from "node:process";
import { sleep } from "./async.ts";
import { OWNER_TOKEN } from "./environment.ts";
import { hasCode } from "./errors.ts";
import type { LifelineMark, Lifelines } from "./lifeline.ts";
import { bootId, gitChildrenOf, quietly, readQuietly, signalGroup, startTimeOf } from "./processes.ts";
import { isRecord } from "./text.ts";

/** Enough to tell a process from a later one with the same id, and from one that cannot be seen. */
export interface Identity {
  pid: number;
  started: string;
  host: string;
  machine: string;
  /** The same for all processes of one running kernel, in any container. */
  boot: string;
  /** The namespace in which `pid` counts. */
  namespace: string;
  /** Marks the git processes that it started. */
  token: string;
  lifeline?: LifelineMark;
  /** Whether it wrote this record to a disk of its own machine, and not over a network. */
  isOnLocalDisk?: boolean;
}

export type Liveness = "alive" | "dead" | "unknown";

/** Read once per process, because it describes the process, and on macOS reading it starts two programs. */
let own: Identity | undefined;

/** The part of our identity that cannot change while we run. */
function ownProcess(): Identity {
  return own ??= {
    pid: process.pid,
    started: startTimeOf(process.pid),
    host: readQuietly("/proc/sys/kernel/hostname") || os.hostname(),
    machine: readQuietly("/etc/machine-id"),
    boot: bootId(),
    namespace: quietly(() => fs.readlinkSync("/proc/self/ns/pid")),
    token: OWNER_TOKEN,
  };
}

/** Runs `work` with our identity, for records that `work` removes again before it ends. */
export function withIdentity<T>(lifelines: Lifelines, work: (owner: Identity) => Promise<T>): Promise<T> {
  return lifelines.hold((lifeline) =>
    work({ ...ownProcess(), lifeline, isOnLocalDisk: lifelines.isOnLocalDisk() })
  );
}

export function isIdentity(value: unknown): value is Identity {
  if (!isRecord(value)) return false;
  const { pid, lifeline } = value;
  return Number.isInteger(pid) && Number(pid) > 0 &&
    ["started", "host", "machine", "boot", "namespace", "token"].every((key) =>
      typeof value[key] === "string"
    ) &&
    (lifeline === undefined || isRecord(lifeline) && typeof lifeline.file === "string");
}

/** An owner is `dead` only on proof. A host's name is no proof: names change, and containers share them. */
export function liveness(other: Identity, lifelines: Lifelines): Liveness {
  const self = ownProcess();
  if (other.token === self.token) return "alive";
  const looksLikeThisHost = other.host === self.host && other.machine === self.machine;
  if (!other.boot || !self.boot) {
    return looksLikeThisHost && other.namespace === self.namespace ? livenessByPid(other) : "unknown";
  }
  if (other.boot !== self.boot) {
    // Only one kernel at a time can mount a local disk, so the owner's kernel has stopped.
    const hasRestarted = (other.isOnLocalDisk && lifelines.isOnLocalDisk()) ||
      (looksLikeThisHost && self.machine);
    return hasRestarted ? "dead" : "unknown";
  }
  if (other.namespace === self.namespace) return livenessByPid(other);
  const isHeld = other.lifeline ? lifelines.isHeld(other.lifeline) : null;
  return isHeld === null ? "unknown" : isHeld ? "alive" : "dead";
}

function livenessByPid(other: Identity): Liveness {
  try {
    process.kill(other.pid, 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return "dead";
  }
  const started = startTimeOf(other.pid);
  if (started === "zombie") return "dead";
  return started && other.started && started !== other.started ? "dead" : "alive";
}

/**
 * Waits for the git writes that a dead owner left running, and ends those that hang.
 * Those in another container cannot be ended from here, and are only waited for.
 */
export async function outlastChildrenOf(owner: Identity, lifelines: Lifelines): Promise<void> {
  const unseen = owner.namespace === ownProcess().namespace ? undefined : owner.lifeline;
  const isBusy = (): boolean =>
    gitChildrenOf(owner.token).length > 0 || (unseen !== undefined && lifelines.hasChildren(unseen));
  for (const [patience, signal] of [[5000, "SIGTERM"], [2000, "SIGKILL"], [2000, null]] as const) {
    for (const deadline = Date.now() + patience; Date.now() < deadline; await sleep(20)) {
      if (!isBusy()) return;
    }
    if (signal) { for (const pid of gitChildrenOf(owner.token)) signalGroup(pid, signal); }
  }
}
