// Finds the worktrees that need attention. It only reports them.
import { laneRecords } from "../audit/lane_record.ts";
import { linkProblem } from "../checkout/lane_work.ts";
import { branchName, branchRef, type Refs } from "../git/refs.ts";
import type { Worktree } from "../git/worktrees.ts";
import { type HalfMade, laneLockName } from "../lane/half_made.ts";
import type { Context } from "../repo/context.ts";
import type { LockEntry } from "../repo/lock.ts";
import { holdfast } from "../system/errors.ts";
import { recoverRemedy } from "../work/lane_path.ts";
import { orphans } from "../work/start.ts";

/** A worktree that needs attention. */
export interface OddWorktree {
  /**
   * `stray`: on no branch, or not started by holdfast while a staged change is in execute or verify.
   * `missing`: git knows it, but its folder is gone. `orphaned`: a lane that `start` made has lost its
   * worktree, or never got it. `half-made`: its making was cut short. `not-set-up`: its `setup` failed or was cut short.
   */
  kind: "stray" | "missing" | "orphaned" | "half-made" | "not-set-up";
  /** Its folder. */
  path: string;
  /** Its branch, if it has one. */
  branch: string | null;
  /** What is the matter with it. */
  reason: string;
  /** The command that repairs it, or says how to. Null where the state may be intended. */
  remedy: string | null;
}

export interface WorktreeFacts {
  refs: Refs;
  /** Null where git cannot list them. */
  worktrees: Worktree[] | null;
  halfMade: HalfMade[];
  locks: LockEntry[];
  /** Whether a staged change is in execute or verify. Any other worktree may then hold part of it. */
  isBuilding: boolean;
}

const REPAIR = holdfast(["doctor", "--fix"]);

export function halfMadeRow({ spell }: Context, { gitDir, path, lane }: HalfMade): OddWorktree {
  const remedy = spell(lane === null ? REPAIR : recoverRemedy(lane));
  return {
    kind: "half-made",
    path: path ?? gitDir,
    branch: lane,
    reason: "its making was cut short",
    remedy,
  };
}

export async function oddWorktrees(context: Context, facts: WorktreeFacts): Promise<OddWorktree[]> {
  const { refs, worktrees, halfMade, locks, isBuilding } = facts;
  if (worktrees === null) return [];
  const records = laneRecords(context.repo);
  const atWork = new Set(
    locks.filter(({ liveness }) => liveness !== "dead").map(({ caller }) => caller?.name),
  );
  const lost = (await orphans(context, refs, worktrees)).filter((name) =>
    !atWork.has(laneLockName(name)) && !halfMade.some(({ lane }) => lane === name)
  );
  const found = worktrees.filter(({ isMain }) => !isMain).flatMap((worktree): OddWorktree[] => {
    const { path, ref, isMissing } = worktree;
    const branch = ref && branchName(ref);
    if (branch !== null && atWork.has(laneLockName(branch))) return [];
    if (isMissing) return [{ kind: "missing", path, branch, ...whyMissing(context, worktree, lost) }];
    if (branch !== null && (!isBuilding || records.has(branch))) return [];
    const reason = branch === null ? "it is on no branch" : "holdfast did not start it";
    return [{ kind: "stray", path, branch, reason, remedy: null }];
  });
  const orphaned = lost.flatMap((branch): OddWorktree[] => {
    const record = records.get(branch);
    if (!record || found.some((one) => one.branch === branch)) return [];
    const hasWorktree = worktrees.some(({ ref }) => ref === branchRef(branch));
    const reason = hasWorktree
      ? "its setup failed, or was cut short"
      : record.isReady
      ? "it was removed, and its branch is left"
      : "its start was cut short";
    return [{
      kind: hasWorktree ? "not-set-up" : "orphaned",
      path: record.path,
      branch,
      reason,
      remedy: context.spell(recoverRemedy(branch)),
    }];
  });
  return [...found, ...orphaned];
}

function whyMissing(
  { spell }: Context,
  worktree: Worktree,
  lost: string[],
): Pick<OddWorktree, "reason" | "remedy"> {
  const { ref, locked, link } = worktree;
  if (link === "absent" && locked !== null) {
    return { reason: "it is locked, so its drive may be away", remedy: null };
  }
  const problem = linkProblem(worktree);
  if (problem) {
    return { reason: problem, remedy: spell(link === "broken" ? REPAIR : holdfast(["doctor"])) };
  }
  const isLane = ref !== null && lost.includes(branchName(ref));
  return {
    reason: "its folder is gone",
    remedy: spell(isLane ? recoverRemedy(branchName(ref)) : holdfast(["doctor"])),
  };
}
