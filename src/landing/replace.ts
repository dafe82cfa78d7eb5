// A landing that waits at a conflict which has been resolved in the lane itself. The same `land` takes its place.
import type { LaneTip } from "../audit/lanes.ts";
import { commonAncestor } from "../git/commits.ts";
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { claimedLanes, type Journal } from "../records/journal.ts";
import { closeLanding, findJournal } from "../records/journal_store.ts";
import { withLandingLock } from "../records/locks.ts";
import { withLanes, withNewOptions } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { mayBeReplaced } from "./conflict.ts";
import { type Asked, isSameLanding } from "./same_landing.ts";

/** The lane whose conflict the landing waits at, if giving that landing up would take nothing back. */
export function laneInConflict(journal: Journal): string | undefined {
  return journal.phase === "conflict" && mayBeReplaced(journal) ? journal.conflict?.lane : undefined;
}

/** The open landing of the same lanes, if the one that conflicts has since taken in the target or another of them. */
export async function findOutgrown(
  repo: Repository,
  open: readonly Journal[],
  { asked, target, lanes, refs }: { asked: Asked; target: string; lanes: LaneTip[]; refs: Refs },
): Promise<Journal | undefined> {
  for (const journal of open) {
    const old = claimedLanes(journal).find(({ name }) => name === laneInConflict(journal));
    const tip = old && refs.branch(old.name);
    if (!old || tip === undefined || tip === old.tip) continue;
    const moved = { ...journal, lanes: journal.lanes.map((lane) => lane === old ? { ...lane, tip } : lane) };
    if (!isSameLanding(moved, asked, target, lanes, refs)) continue;
    for (
      const other of [
        journal.before,
        ...claimedLanes(journal).flatMap((lane) => lane === old ? [] : lane.tip),
      ]
    ) {
      if (await commonAncestor(repo, [tip, other]) !== await commonAncestor(repo, [old.tip, other])) {
        return journal;
      }
    }
  }
  return undefined;
}

/** The new landing, with the old one's options where it gives none, and its resolutions of the other lanes. */
export function inPlaceOf(old: Journal, fresh: Journal, hasOwnStrategy: boolean): Journal {
  const { resolutions } = withLanes(old, fresh.lanes);
  const { request } = withNewOptions(old, fresh.request);
  return {
    ...fresh,
    format: old.format,
    strategy: hasOwnStrategy ? fresh.strategy : old.strategy,
    request: { ...request, callersLane: fresh.request.callersLane },
    resolutions: resolutions.filter(({ lane }) => lane !== old.conflict?.lane),
  };
}

/** Aborts the landing, unless someone has gone on with it. Its conflict's checkout goes to the trash. */
export function giveWay(context: Context, { id, conflict }: Journal): Promise<boolean> {
  return withLandingLock(context, id, async () => {
    const saved = await findJournal(context, id);
    if (saved?.ending !== null || laneInConflict(saved) !== conflict?.lane) return false;
    const trash = trashConflictWorktrees(context.repo, id);
    await closeLanding(context.repo, saved, "aborted");
    const where = trash ? ` Its scratch worktree is in the trash: ${trash}` : "";
    context.note(
      `${conflict?.lane} has taken in the other side, so this takes the place of landing ${id}.${where}`,
    );
    return true;
  });
}
