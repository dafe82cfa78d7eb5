// A landing fixes its lanes' tips when it begins. This finds the lanes whose authors have taken those commits away since.
import type { LaneTip } from "../audit/lanes.ts";
import { isAncestor } from "../git/commits.ts";
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { landArguments, landForReview } from "../records/commands.ts";
import { isOnlyQueued, type Journal } from "../records/journal.ts";
import { mapLimited } from "../system/async.ts";
import { holdfast, type HoldfastError, refusal } from "../system/errors.ts";
import { listed } from "../system/text.ts";

export const REWRITTEN = "it was amended, rebased or reset after the landing began";

/** The names of the lanes that no longer have the tip. A lane that has only gone on, or is deleted, is not among them. */
export async function rewrittenLanes(
  repo: Repository,
  lanes: readonly LaneTip[],
  refs: Refs,
): Promise<string[]> {
  const moved = lanes.flatMap(({ name, tip, hasBranch }) => {
    const now = hasBranch ? refs.lane(name) : undefined;
    return now === undefined || now === tip ? [] : [{ name, tip, now }];
  });
  const stillHas = await mapLimited(moved, ({ tip, now }) => isAncestor(repo, tip, now));
  return moved.filter((_, at) => !stillHas[at]).map(({ name }) => name);
}

export function rewrittenError(journal: Journal, lanes: string[], isOpen: boolean): HoldfastError {
  const effect = "lands the work as it is now";
  return refusal(
    "lane-rewritten",
    `${listed(lanes)}: ${REWRITTEN}, so its old commits do not land. ${journal.target} has not moved.`,
    journal.review
      ? holdfast(landForReview(journal), effect)
      : isOpen && !isOnlyQueued(journal)
      ? holdfast(["abort", journal.id], effect, landArguments(journal))
      : holdfast(landArguments(journal), effect),
  );
}
