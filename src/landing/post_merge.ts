// A landing's post-merge hook, which runs once for each move of the target however often the landing is resumed.
import type { Worktree } from "../git/worktrees.ts";
import { runPostMergeHook } from "../publish/publish.ts";
import type { Journal } from "../records/journal.ts";
import { saveJournalFile } from "../records/journal_store.ts";
import type { Context } from "../repo/context.ts";
import { must } from "../system/errors.ts";

/** Returns the journal, which is saved if a hook ran. A kill before that runs the hook again, rather than never. */
export async function runPostMergeOnce(
  context: Context,
  journal: Journal,
  checkouts: Worktree[],
  oldTip: string,
): Promise<Journal> {
  if (journal.hookRanFor === journal.candidate) return journal;
  const isSquash = journal.strategy === "squash";
  if (!await runPostMergeHook(context, checkouts, oldTip, { isSquash })) return journal;
  const next = { ...journal, hookRanFor: must(journal.candidate) };
  saveJournalFile(context.repo, next);
  return next;
}
