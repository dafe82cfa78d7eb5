// Who a process is, whether it still lives, and where processes stand.
import fs from "node:fs";
import os from "node:os";
import process from "node:process";
import { basename } from "../deps.ts";
import { sleep } from "./async.ts";
import { OWNER_MARK, OWNER_TOKEN } from "./environment.ts";
import { hasCode } from "./errors.ts";
import { isWithin, listFolder } from "./files.ts";
import { childProcesses } from "./spawn.ts";
import { isRecord } from "./state_file.ts";

/** Enough to tell a process from a later one with the same id, and from one that cannot be seen. */
export interface Identity {
  pid: number;
  started: string;
  host: string;
  machine: string;
  boot: string;
  namespace: string;
  /** LandingTrailers the git processes that it started. */
  token: string;
}

export type Liveness = "alive" | "dead" | "unknown";

const HAS_PROC = process.platform === "linux";

function quietly(read: () => string): string {
  try {
    return read().trim();
  } catch {
    return "";
  }
}

const readQuietly = (path: string): string => quietly(() => fs.readFileSync(path, "utf8"));

function toolOutput(program: string, args: string[]): string {
  const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
  return quietly(() =>
    childProcesses().spawnSync(program, args, { encoding: "utf8", env, maxBuffer: 1 << 28 }).stdout
  );
}

/** When the process started; "zombie" for one that has ended; empty where that cannot be read. */
function startOf(pid: number): string {
  if (!HAS_PROC) {
    const [state = "", ...time] = toolOutput("ps", ["-o", "state=,lstart=", "-p", String(pid)]).split(/\s+/);
    return state.startsWith("Z") ? "zombie" : time.join(" ");
  }
  const stat = readQuietly(`/proc/${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" ? "zombie" : fields[19] ?? "";
}

let own: Identity | undefined;

export function ownIdentity(): Identity {
  return own ??= {
    pid: process.pid,
    started: startOf(process.pid),
    host: readQuietly("/proc/sys/kernel/hostname") || os.hostname(),
    machine: readQuietly("/etc/machine-id"),
    boot: readQuietly("/proc/sys/kernel/random/boot_id"),
    namespace: quietly(() => fs.readlinkSync("/proc/self/ns/pid")),
    token: OWNER_TOKEN,
  };
}

export function isIdentity(value: unknown): value is Identity {
  return isRecord(value) && Number.isInteger(value.pid) && Number(value.pid) > 0 &&
    ["started", "host", "machine", "boot", "namespace", "token"].every((key) =>
      typeof value[key] === "string"
    );
}

/** A process on another host or in another container is `unknown`, never guessed dead. */
export function liveness(other: Identity): Liveness {
  const self = ownIdentity();
  if (other.host !== self.host || other.machine !== self.machine) return "unknown";
  if (other.boot !== self.boot) return other.boot && self.boot && self.machine ? "dead" : "unknown";
  if (other.namespace !== self.namespace) return "unknown";
  try {
    process.kill(other.pid, 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return "dead";
  }
  const started = startOf(other.pid);
  if (started === "zombie") return "dead";
  return started && other.started && started !== other.started ? "dead" : "alive";
}

function visiblePids(): number[] {
  return listFolder("/proc").map(Number).filter(Number.isInteger);
}

function gitChildrenOf(owner: Identity): number[] {
  const commands: [number, string[]][] = HAS_PROC
    ? visiblePids().map((pid) => [pid, readQuietly(`/proc/${pid}/cmdline`).split("\0")])
    : toolOutput("ps", ["-axww", "-o", "pid=,args="]).split("\n").map((line) => {
      const [pid, ...args] = line.trim().split(/\s+/);
      return [Number(pid), args];
    });
  const mark = `${OWNER_MARK}=${owner.token}`;
  return commands.filter(([, args]) => basename(args[0] ?? "") === "git" && args[2] === mark).map(([pid]) =>
    pid
  );
}

/** Lets the git writes that a dead owner left running finish, and ends those that hang. */
export async function outlastChildrenOf(owner: Identity): Promise<void> {
  for (const [patience, signal] of [[5000, "SIGTERM"], [2000, "SIGKILL"], [2000, null]] as const) {
    const deadline = Date.now() + patience;
    let children: number[];
    while ((children = gitChildrenOf(owner)).length > 0 && Date.now() < deadline) await sleep(20);
    if (children.length === 0 || signal === null) return;
    for (const pid of children) signalGroup(pid, signal);
  }
}

/** Signals the process group that `leader` heads, if it is still there. */
export function signalGroup(leader: number, signal: "SIGTERM" | "SIGKILL"): void {
  try {
    process.kill(-leader, signal);
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}

export interface StandingProcess {
  pid: number;
  folder: string;
}

/** The current folder of every process that we are allowed to see. */
export function standingProcesses(): StandingProcess[] {
  if (HAS_PROC) {
    return visiblePids().map((pid) => ({ pid, folder: quietly(() => fs.readlinkSync(`/proc/${pid}/cwd`)) }));
  }
  const listing = toolOutput("lsof", ["-w", "-d", "cwd", "-F", "pn"]);
  return Array.from(listing.matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm), ([, pid, folder = ""]) => ({
    pid: Number(pid),
    folder,
  }));
}

/** The processes in these folders. A git that only passes through, as for someone's `status`, is waited out. */
export async function processesStayingIn(folders: readonly string[]): Promise<StandingProcess[]> {
  for (let tries = 0; folders.length > 0; tries++) {
    const found = standingProcesses().filter(({ folder }) => folders.some((root) => isWithin(folder, root)));
    if (tries === 10 || !found.some(({ pid }) => ["git", ""].includes(basename(processName(pid))))) {
      return found;
    }
    await sleep(50);
  }
  return [];
}

export function processName(pid: number): string {
  return HAS_PROC ? readQuietly(`/proc/${pid}/comm`) : toolOutput("ps", ["-o", "comm=", "-p", String(pid)]);
}
