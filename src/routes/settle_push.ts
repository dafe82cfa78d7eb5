// A landing that was cut short at its push, or just after. What became of the push is read from the remote.
import { isAncestor } from "../git/commits.ts";
import { readRefs } from "../git/refs.ts";
import { finishInterruptedMove } from "../publish/publish.ts";
import { bringAlong, findOnRemote } from "../publish/push.ts";
import type { Journal } from "../records/journal.ts";
import { saveAndPinJournal, saveJournalFile } from "../records/journal_store.ts";
import { toPushDone, toUnpushed } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import { must } from "../system/errors.ts";

/** Whether the remote has the candidate of a landing that began its push. Refuses where the remote cannot be asked. */
export async function hasPushArrived(context: Context, journal: Journal): Promise<boolean> {
  if (journal.push !== "begun") return journal.push === "done";
  const target = await resolveTarget(context.repo, await readRefs(context.repo), journal.target);
  return await findOnRemote(context, target, must(journal.candidate)) !== null;
}

/**
 * If the remote has the candidate, brings the local target along. If not, the journal goes back to before its publish.
 * Returns the journal as it was saved. The caller holds the target's lock.
 */
export async function settlePush(context: Context, journal: Journal, keepEdits?: boolean): Promise<Journal> {
  const { repo } = context;
  const { id, push, request, phase } = journal;
  if (push === undefined || phase !== "publishing") return journal;
  const candidate = must(journal.candidate);
  const target = await resolveTarget(repo, await readRefs(repo), journal.target);
  await finishInterruptedMove(context, target.ref, id, { keepEdits });
  const isHere = await isAncestor(repo, candidate, target.tip);
  if (push === "done" && isHere) return journal;

  // --no-push is the way on where the remote is gone for good.
  const isGivenUp = push === "begun" && !request.push;
  const found = isGivenUp ? null : await findOnRemote(context, target, candidate);
  if (found === null) {
    const unpushed = toUnpushed(journal, { mayBePushed: isGivenUp });
    await saveAndPinJournal(repo, unpushed);
    return unpushed;
  }
  // Where a remote has several push URLs and only some took the push, the finish phase pushes to the rest.
  const pushed = found.isEverywhere ? toPushDone(journal) : { ...journal, push: undefined };
  if (found.isEverywhere) saveJournalFile(repo, pushed);
  if (!isHere) await bringAlong(context, id, target.name, found.tip);
  return pushed;
}
