// What the system says of other processes: when they started, what they run, and in which folder they stand.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import process from "node:process";
import { basename } from "../deps.ts";
import { sleep } from "./async.ts";
import { OWNER_MARK } from "./environment.ts";
import { hasCode } from "./errors.ts";
import { isWithin, listFolder } from "./files.ts";
import { childProcesses } from "./spawn.ts";
import { decode } from "./text.ts";

const HAS_PROC = process.platform === "linux";

/** What `read` gives, or the empty string if it fails. */
export function quietly(read: () => string): string {
  try {
    return read().trim();
  } catch {
    return "";
  }
}

export const readQuietly = (path: string): string => quietly(() => fs.readFileSync(path, "utf8"));

export function toolOutput(program: string, args: string[]): string {
  // macOS has lsof and sysctl in /usr/sbin, which the PATH of a cron job or an app may lack.
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/bin:/bin:/usr/sbin`, LC_ALL: "C", TZ: "UTC" };
  return quietly(() =>
    childProcesses().spawnSync(program, args, { encoding: "utf8", env, maxBuffer: 1 << 28 }).stdout
  );
}

/** When the process started; "zombie" for one that has ended; empty where that cannot be read. */
export function startTimeOf(pid: number): string {
  if (!HAS_PROC) {
    const [state = "", ...time] = toolOutput("ps", ["-o", "state=,lstart=", "-p", String(pid)]).split(/\s+/);
    return state.startsWith("Z") ? "zombie" : time.join(" ");
  }
  const fields = statFields(pid);
  return fields[0] === "Z" ? "zombie" : fields[19] ?? "";
}

/** The fields of /proc/PID/stat that follow the program's name. */
function statFields(pid: number): string[] {
  const stat = readQuietly(`/proc/${pid}/stat`);
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

export function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return true;
  }
  return startTimeOf(pid) === "zombie";
}

function processTable(): { pid: number; parent: number; group: number }[] {
  const rows = HAS_PROC
    ? visiblePids().map((pid) => [pid, ...statFields(pid).slice(1, 3)])
    : toolOutput("ps", ["-ax", "-o", "pid=,ppid=,pgid="]).split("\n").map((line) => line.trim().split(/\s+/));
  return rows.map(([pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
  }));
}

/** This process and its ancestors. */
function selfAndAncestors(table: ReturnType<typeof processTable>): Set<number> {
  const parents = new Map(table.map(({ pid, parent }) => [pid, parent]));
  const found = new Set([process.pid]);
  for (const pid of found) found.add(parents.get(pid) ?? pid);
  return found;
}

/** This process, the shell and others that started it, and the rest of its pipeline. */
export function callingProcesses(): Set<number> {
  const table = processTable();
  const own = table.find(({ pid }) => pid === process.pid)?.group;
  return new Set([
    ...selfAndAncestors(table),
    ...table.filter(({ group }) => group === own).map(({ pid }) => pid),
  ]);
}

/** This process, its ancestors, and the children of those that stand in `folder`, such as an agent's tool servers. */
export function callersWithHelpers(folder: string): Set<number> {
  const table = processTable();
  const callers = selfAndAncestors(table);
  const inside = standingProcesses().filter((one) => callers.has(one.pid) && isInFolder(one, folder));
  const helpers = table.filter(({ parent }) => inside.some(({ pid }) => pid === parent));
  return new Set([...callers, ...helpers.map(({ pid }) => pid)]);
}

/** An id that is new each time the kernel starts. Empty where there is none. */
export function bootId(): string {
  return HAS_PROC
    ? readQuietly("/proc/sys/kernel/random/boot_id")
    : toolOutput("sysctl", ["-n", "kern.bootsessionuuid"]);
}

function visiblePids(): number[] {
  return listFolder("/proc").map(Number).filter(Number.isInteger);
}

/** The git processes that a holdfast has marked with `token`. */
export function gitChildrenOf(token: string): number[] {
  const commands: [number, string[]][] = HAS_PROC
    ? visiblePids().map((pid) => [pid, argumentsOf(pid)])
    : toolOutput("ps", ["-axww", "-o", "pid=,args="]).split("\n").map((line) => {
      const [pid, ...args] = line.trim().split(/\s+/);
      return [Number(pid), args];
    });
  const mark = `${OWNER_MARK}=${token}`;
  return commands.filter(([, args]) => basename(args[0] ?? "") === "git" && args[2] === mark).map(([pid]) =>
    pid
  );
}

/** Signals the process group that `leader` heads, if it is still there. */
export function signalGroup(leader: number, signal: "SIGTERM" | "SIGKILL"): void {
  signalIfThere(-leader, signal);
}

/** A process and all below it, parents first. */
export function withDescendants(root: number): number[] {
  const table = processTable();
  const family = new Set([root]);
  for (const member of family) {
    for (const { pid, parent } of table) if (pid && parent === member) family.add(pid);
  }
  return [...family];
}

/** Signals a process and all below it. This is for one that may share our own process group. */
export function signalWithDescendants(root: number, signal: "SIGTERM" | "SIGKILL"): void {
  for (const pid of withDescendants(root)) signalIfThere(pid, signal);
}

/** Its command line. Only Linux tells. */
export const argumentsOf = (pid: number): string[] => readQuietly(`/proc/${pid}/cmdline`).split("\0");

/** How many bytes it has read from files and pipes. Only Linux tells; elsewhere this is empty. */
export const bytesReadBy = (pid: number): string =>
  /rchar: (\d+)/.exec(readQuietly(`/proc/${pid}/io`))?.[1] ?? "";

function signalIfThere(pid: number, signal: "SIGTERM" | "SIGKILL"): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}

export interface ProcessInFolder {
  pid: number;
  folder: string;
}

/** The current folder of every process that we are allowed to see. */
export function standingProcesses(): ProcessInFolder[] {
  if (HAS_PROC) {
    return visiblePids().map((pid) => ({ pid, folder: quietly(() => fs.readlinkSync(`/proc/${pid}/cwd`)) }));
  }
  const listing = toolOutput("lsof", ["-w", "-d", "cwd", "-F", "pn"]);
  return Array.from(listing.matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm), ([, pid, folder = ""]) => ({
    pid: Number(pid),
    folder: withoutLsofEscapes(folder),
  }));
}

const LSOF_ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", "\\": "\\" };

/** In the C locale, lsof writes each byte beyond ASCII as `\xHH`, and a backslash or a line break as C does. */
function withoutLsofEscapes(name: string): string {
  return name.replace(
    /(?:\\x[0-9a-f]{2})+|\\(.)/g,
    (found, letter?: string) =>
      letter ? LSOF_ESCAPES[letter] ?? found : decode(Buffer.from(found.replaceAll("\\x", ""), "hex")),
  );
}

/** Whether the process stands in `folder` or below. On macOS, names that differ in case or Unicode form are the same. */
export function isInFolder(standing: ProcessInFolder, folder: string): boolean {
  const plain = (path: string): string => HAS_PROC ? path : path.normalize().toLowerCase();
  return isWithin(plain(standing.folder), plain(folder));
}

/** The processes that stand in these folders. Waits briefly for git processes, such as an editor's `git status`, to end. */
export async function processesStayingIn(folders: readonly string[]): Promise<ProcessInFolder[]> {
  for (let tries = 0; folders.length > 0; tries++) {
    const found = standingProcesses().filter((one) => folders.some((root) => isInFolder(one, root)));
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
