// What `--accept-loss` remembers, so that the same loss is not refused again.
import { join } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { readState, type StateFormat, writeState } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";

export interface AcceptedLoss {
  format: number;
  lane: string;
  /** What the target had lost of the lane by this commit was meant to go. */
  upTo: string;
}

export const ACCEPTED_LOSS: StateFormat<AcceptedLoss> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & AcceptedLoss =>
    typeof value.lane === "string" && isOid(value.upTo),
};

function pathOf(repo: Repository, lane: string): string {
  return join(repo.stateDir, "accepted", `${fileKey(lane)}.json`);
}

export function acceptLoss(repo: Repository, lane: string, upTo: string): void {
  const accepted: AcceptedLoss = { format: ACCEPTED_LOSS.version, lane, upTo };
  writeState(pathOf(repo, lane), accepted);
}

/** The commit up to which the lane's losses are accepted. An unreadable file accepts nothing. */
export function acceptedUpTo(repo: Repository, lane: string): string | undefined {
  const read = readState(pathOf(repo, lane), ACCEPTED_LOSS);
  return read.kind === "read" ? read.state.upTo : undefined;
}
