// For `status`: lists the derive runs that have a state file, and whether each branch is out of step. It writes
// nothing.
import { isAncestor, readCommits } from "../git/commits.ts";
import { missingObjects } from "../git/objects.ts";
import { type Refs, resolveCommit } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Context } from "../repo/context.ts";
import { livenessOfLock, lockEntries } from "../repo/lock.ts";
import { mapLimited } from "../system/async.ts";
import { messageOf } from "../system/errors.ts";
import { count, short } from "../system/text.ts";
import { ANCHOR_SEARCH_LIMIT, goOnRemedy } from "./derived_branch.ts";
import { SourceGraph } from "./graph.ts";
import { originalOf } from "./message.ts";
import { continuation } from "./settings.ts";
import { DERIVE_STATE, doneAndCost, lockName, savedProgressOf } from "./state.ts";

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

async function readRun({ repo, spell }: Context, refs: Refs, file: string): Promise<DeriveRun | null> {
  const read = DERIVE_STATE.at(file).inspect();
  if (read.kind === "absent") return null;
  if (read.kind === "unreadable") throw new Error(read.reason);
  const { branch, source, total, isFinished, command } = read.state;
  const owner = livenessOfLock(lockEntries(repo), lockName(branch));
  const { tips } = savedProgressOf(file, read.state);
  const drift = owner === "alive"
    ? null
    : await driftOf(repo, refs, { branch, source, tips, unfinished: !isFinished });
  return {
    branch,
    ...doneAndCost(file, read.state),
    total,
    unfinished: !isFinished,
    command: spell(continuation(command)),
    owner,
    drift,
  };
}

/** How a derived branch is out of step. */
export interface Drift {
  /**
   * `behind`: the source has commits with no step. `moved`: the branch is not where the last run left it.
   * `rewritten`: the source no longer has the commit of the last step. `broken`: the source or the last step is gone.
   */
  kind: "behind" | "moved" | "rewritten" | "broken";
  /** The same in words. */
  reason: string;
  /** The command that must come before `derive` can go on, if there is one. */
  remedy: string | null;
}

interface LastRun {
  branch: string;
  source: string;
  /** The tips that the branch may have if nobody else has moved it. */
  tips: (string | null)[];
  unfinished: boolean;
}

/** A deleted branch is not out of step: deleting it is the way to start over, or to give it up. */
async function driftOf(repo: Repository, refs: Refs, run: LastRun): Promise<Drift | null> {
  const { branch, source, tips, unfinished } = run;
  const is = (kind: Drift["kind"], reason: string, remedy: string | null = null): Drift => ({
    kind,
    reason,
    remedy,
  });
  const tip = refs.branch(branch);
  if (tip === undefined && !unfinished) return null;
  const head = await resolveCommit(repo, source);
  if (head === null) return is("broken", `its source, ${source}, no longer exists`);
  if (tip === undefined) return null;

  const newest = await readCommits(repo, [tip], ["--first-parent", `--max-count=${ANCHOR_SEARCH_LIMIT}`]);
  const anchor = newest.map(({ message }) => originalOf(message)).find((original) => original !== null);
  if (!anchor) return is("broken", "its last commits are not steps");
  if ((await missingObjects(repo, [anchor])).length > 0 || !await isAncestor(repo, anchor, head)) {
    const way = await goOnRemedy(repo, await SourceGraph.read(repo, head), branch, tip);
    return is(
      "rewritten",
      `its last step is for ${short(anchor)}, which ${source} no longer has`,
      way?.action,
    );
  }
  const left = unfinished ? 0 : (await readCommits(repo, [head, `^${anchor}`])).length;
  const behind = left > 0 ? `${source} has ${count(left, "commit")} with no step` : null;
  if (tips.includes(tip)) return behind === null ? null : is("behind", behind);
  return is("moved", `it was moved to ${short(tip)} after the last run${behind ? `, and ${behind}` : ""}`);
}
