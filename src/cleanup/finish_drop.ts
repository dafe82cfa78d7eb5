// Removes the lanes of a drop. It is recorded like a landing that moves nothing, so `resume` and `undo` work on it.
import { type LaneRow, rowOf, worktreesByBranch } from "../audit/lanes.ts";
import { confirmPlan } from "../confirm.ts";
import { stagedChanges } from "../git/checkout.ts";
import { commitsOfOperation, commitsOfOwnRefs } from "../git/holders.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import type { Worktree } from "../git/worktrees.ts";
import { writeCommits } from "../git/write_commits.ts";
import { laneTable } from "../landing/plan_summary.ts";
import { tearDown, type Waivers } from "../lane/teardown.ts";
import { claimedLanes, type Journal } from "../records/journal.ts";
import { closeLanding, findJournal, saveAndPinJournal } from "../records/journal_store.ts";
import { Landings } from "../records/landings.ts";
import { withLandingLock, withTeardownLock } from "../records/locks.ts";
import { withLandingFacts } from "../records/result.ts";
import { withClaimedLanes } from "../records/transitions.ts";
import { configAt } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Child } from "../stack/children.ts";
import { mapLimited } from "../system/async.ts";
import { holdfast, refusal } from "../system/errors.ts";

/** What was given up. */
export interface DropResult {
  /** The id that `undo` takes. Null for a dry run. */
  id: string | null;
  /** The branch that the lanes were looked for on. */
  target: string;
  /** Whether it only said what it would do. */
  dryRun: boolean;
  /** The names of the lanes that are gone. Any other changed at the last moment, and was kept. */
  dropped: string[];
  /** Each lane's `state` is that of its commits, and its `reason` says what never landed, or why it was kept. */
  lanes: LaneRow[];
  /** The lanes that stay, and have commits of a dropped one. Absent where an earlier call did the drop. */
  children?: Child[];
  /** Whatever was warned of on the way. */
  warnings: string[];
}

/** Finishes a drop that was cut short. */
export async function resumeDrop(
  context: Context,
  journal: Journal,
  callers?: Waivers["callers"],
): Promise<Journal> {
  await confirmPlan(context, [
    `Finish the drop ${journal.id}, which was cut short:`,
    ...laneTable(journal.lanes),
  ]);
  return await removeLanes(context, journal, callers, false);
}

/** Pins the lanes' commits, then takes the lanes through the teardown gate. It does not wait for the target's queue. */
export async function removeLanes(
  context: Context,
  seen: Journal,
  callers: Waivers["callers"],
  isNew: boolean,
): Promise<Journal> {
  const { repo } = context;
  const { id, request: { allowDirty, unlock } } = seen;
  let isOpen = !isNew;
  const work = async (): Promise<Journal> => {
    const survey = await readSurvey(repo);
    const saved = isNew ? seen : await findJournal(context, id, survey.refs);
    if (saved?.ending === "dropped") return saved;
    if (saved?.ending !== null || saved.phase === "undoing") {
      isOpen = false;
      throw refusal("landing-closed", `The drop ${id} was taken back meanwhile.`, holdfast(["log"]));
    }
    const lanes = claimedLanes(saved);
    if (isNew) (await Landings.read(context, survey.refs)).refuseHeld(lanes);
    const worktrees = lanes.map(({ name }) => name).flatMap(worktreesByBranch(survey.worktrees));
    const keepers = allowDirty ? [...saved.keepers ?? [], ...await writeKeepers(repo, worktrees)] : undefined;
    const journal = { ...saved, keepers };
    const config = await configAt(repo, journal.before, journal.target);
    context.safePoint();
    await saveAndPinJournal(repo, journal);
    isOpen = true;
    const kept = await tearDown(context, {
      id,
      config,
      lanes,
      survey,
      waivers: { allowDirty, unlock, callers },
    });
    const ended = withClaimedLanes(
      journal,
      ({ name, reason }) => ({ kept: kept.has(name), reason: kept.get(name) ?? reason }),
    );
    return await closeLanding(repo, ended, "dropped");
  };
  try {
    return await withLandingLock(context, id, () => withTeardownLock(context, seen, work));
  } catch (error) {
    throw isOpen ? withLandingFacts(context, seen, error, true) : error;
  }
}

export function resultOfDrop({ warnings }: Context, journal: Journal): DropResult {
  const lanes = claimedLanes(journal).map(rowOf);
  const dropped = lanes.filter(({ kept }) => !kept).map(({ name }) => name);
  return { id: journal.id, target: journal.target, dryRun: false, dropped, lanes, warnings };
}

/**
 * `git gc` does not look into the trash, so each worktree gets a "keeper": a commit with its staged files. The
 * keeper's parents are the worktree's HEAD, its own refs, and what a merge or rebase that is under way there has set
 * aside.
 */
async function writeKeepers(repo: Repository, worktrees: readonly Worktree[]): Promise<string[]> {
  const commits = await mapLimited(worktrees, async (worktree) => {
    const { head, gitDir, operation } = worktree;
    if (head === null) return [];
    const setAside = operation ? await commitsOfOperation(repo, gitDir) : [];
    return [{
      parents: [...new Set([head, ...setAside, ...await commitsOfOwnRefs(repo, gitDir)])],
      edits: await stagedChanges(repo, gitDir, head),
    }];
  });
  return (await writeCommits(repo, commits.flat())).map(({ oid }) => oid);
}
