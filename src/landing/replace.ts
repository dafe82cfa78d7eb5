// A landing that waits at a conflict, once that has been resolved in the lane itself. The same `land` replaces it.
import { commonAncestor, isAncestor } from "../git/commits.ts";
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { claimedLanes, type Journal, mayBeReplaced } from "../records/journal.ts";
import { closeLanding, findJournal } from "../records/journal_store.ts";
import { withLanes, withNewOptions } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";

/** The lane whose conflict the landing waits at, if giving that landing up would take nothing back. */
export function laneInConflict(journal: Journal): string | undefined {
  return journal.phase === "conflict" && mayBeReplaced(journal) ? journal.conflict?.lane : undefined;
}

/** The ids of those `open` landings whose conflicting lane has since been rewritten, or has taken in the other side. */
export async function resolvedInLane(
  repo: Repository,
  open: readonly Journal[],
  refs: Refs,
): Promise<Set<string>> {
  const ids = new Set<string>();
  for (const journal of open) {
    const lanes = claimedLanes(journal);
    const old = lanes.find(({ name }) => name === laneInConflict(journal));
    const tip = old && refs.branch(old.name);
    if (!old || tip === undefined || tip === old.tip) continue;
    if (!await isAncestor(repo, old.tip, tip)) ids.add(journal.id);
    for (const other of [journal.before, ...lanes.flatMap((lane) => lane === old ? [] : lane.tip)]) {
      if (await commonAncestor(repo, [tip, other]) === await commonAncestor(repo, [old.tip, other])) continue;
      ids.add(journal.id);
      break;
    }
  }
  return ids;
}

/** The new landing, with the old one's options where it gives none, and its resolutions of the other lanes. */
export function inPlaceOf(old: Journal, fresh: Journal, hasOwnStrategy: boolean): Journal {
  const { resolutions } = withLanes(old, fresh.lanes);
  const { request } = withNewOptions(old, fresh.request);
  return {
    ...fresh,
    format: old.format,
    replaces: old.id,
    strategy: hasOwnStrategy ? fresh.strategy : old.strategy,
    request: { ...request, callersLane: fresh.request.callersLane },
    resolutions: resolutions.filter(({ lane }) => lane !== old.conflict?.lane),
    // The plan drops the resolution of a parent that is no longer at the tip of its row.
    lanes: [
      ...fresh.lanes,
      ...old.lanes.filter(({ parentOf, isLeftOut, name }) =>
        parentOf && !isLeftOut && !fresh.lanes.some((lane) => lane.name === name)
      ),
    ],
  };
}

/**
 * Aborts the landing that `journal` replaces. This waits until the new landing can no longer be refused, as a refusal
 * changes no other landing. The caller holds the locks of both.
 */
export async function closeReplaced(context: Context, { replaces: id }: Journal): Promise<void> {
  const old = id === undefined ? undefined : await findJournal(context, id);
  const lane = old?.ending === null && laneInConflict(old);
  if (!old || !lane) return;
  const trash = trashConflictWorktrees(context.repo, old.id);
  await closeLanding(context.repo, old, "aborted");
  const where = trash ? ` Its scratch worktree is in the trash: ${trash}` : "";
  context.note(
    `${lane} has changed, so this replaces landing ${old.id}, which stopped at its conflict and counts as aborted.${where}`,
  );
}
