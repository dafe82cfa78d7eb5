// Lists the derive runs that have a state file, for `status`. It writes nothing.
import type { Refs } from "../git/refs.ts";
import type { Context } from "../repo/context.ts";
import { livenessOfLock, lockEntries } from "../repo/lock.ts";
import { mapLimited } from "../system/async.ts";
import { messageOf } from "../system/errors.ts";
import { type Drift, driftOf } from "./drift.ts";
import { DERIVE_STATE, lockName, savedProgressOf, tally } from "./state.ts";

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
  /** How its branch is out of step. Null where it is not, and while it runs. */
  drift: Drift | null;
}

/** In branch order. A state file that cannot be read becomes a warning. */
export async function listDeriveRuns(context: Context, refs: Refs): Promise<DeriveRun[]> {
  const runs = await mapLimited(
    DERIVE_STATE.files(context.repo).map(({ path }) => path).sort(),
    (file) =>
      readRun(context, refs, file).catch((error: unknown) => {
        context.safePoint();
        context.warn(`${file} is unreadable (${messageOf(error)}).`);
        return null;
      }),
  );
  return runs.flatMap((run) => run ?? []);
}

async function readRun({ repo }: Context, refs: Refs, file: string): Promise<DeriveRun | null> {
  const read = DERIVE_STATE.at(file).inspect();
  if (read.kind === "absent") return null;
  if (read.kind === "unreadable") throw new Error(read.reason);
  const { branch, source, total, isFinished, command } = read.state;
  const owner = livenessOfLock(lockEntries(repo), lockName(branch));
  const { tips } = savedProgressOf(file, read.state);
  const drift = owner === "alive"
    ? null
    : await driftOf(repo, refs, { branch, source, tips, unfinished: !isFinished });
  return { branch, ...tally(file, read.state), total, unfinished: !isFinished, command, owner, drift };
}
