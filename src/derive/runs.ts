// Lists the derive runs that have a state file, for `status`. It writes nothing, and starts no git process.
import { join } from "../deps.ts";
import type { Context } from "../repo/context.ts";
import { livenessOfLock, lockEntries } from "../repo/lock.ts";
import { messageOf } from "../system/errors.ts";
import { walk } from "../system/files.ts";
import { readState } from "../system/state_file.ts";
import { DERIVE_STATE, lockName, statesFolder, tally } from "./state.ts";

/** The last run on one derived branch. */
export interface DeriveRun {
  /** The derived branch. */
  branch: string;
  /** The steps that are finished. */
  done: number;
  /** The commits that the history had when the run started. */
  total: number;
  /** Dollars, over all runs. */
  cost: number;
  /** Whether it has not reached the end: it stopped, was killed, or still runs. */
  unfinished: boolean;
  /** The command line that continues it. */
  command: string;
  /** Whether a process is at work on it: `unknown` for one on another host, null where none is on record. */
  owner: "alive" | "dead" | "unknown" | null;
}

/** In branch order. A state file that cannot be read becomes a warning. */
export function listDeriveRuns(context: Context): DeriveRun[] {
  const folder = statesFolder(context.repo);
  const files = [...walk(folder)].filter(({ path, isFolder }) => !isFolder && path.endsWith(".json"));
  return files.map(({ path }) => join(folder, path)).sort().flatMap((file) => {
    try {
      return readRun(context, file) ?? [];
    } catch (error) {
      context.warn(`${file} is unreadable (${messageOf(error)}).`);
      return [];
    }
  });
}

function readRun({ repo }: Context, file: string): DeriveRun | null {
  const read = readState(file, DERIVE_STATE);
  if (read.kind === "absent") return null;
  if (read.kind === "unreadable") throw new Error(read.reason);
  const { branch, total, isFinished, command } = read.state;
  const owner = livenessOfLock(lockEntries(repo), lockName(branch));
  return { branch, ...tally(file, read.state), total, unfinished: !isFinished, command, owner };
}
