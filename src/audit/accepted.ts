// Remembers the losses that someone chose, so that the same loss is not refused again.
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat } from "../store/format.ts";
import { isText, someFields } from "../store/shape.ts";

interface AcceptedLoss {
  lane: string;
  upTo: string;
  /** Nobody gave `--accept-loss`: a resolution chose other lines in a conflict. */
  isByResolution?: boolean;
  /** Nobody gave `--accept-loss`: another lane of its stack changed those lines before they landed. */
  isByStack?: boolean;
}

export const ACCEPTED_LOSS = stateFormat({
  place: "accepted/HASH.json",
  version: 1,
  shape: someFields<AcceptedLoss>({ lane: isText, upTo: isOid }),
  holds: "For each lane, the commit up to which its losses were accepted.",
  until: "You delete it",
});

/** Records that what the target had lost of the lane by the commit `upTo` was meant to go. */
export function acceptLoss(
  repo: Repository,
  lane: string,
  upTo: string,
  cause: Pick<AcceptedLoss, "isByResolution" | "isByStack"> = {},
): void {
  ACCEPTED_LOSS.file(repo, lane).write({ lane, upTo, ...cause });
}
