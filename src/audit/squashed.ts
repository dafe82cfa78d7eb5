// Remembers a lane that a forge has squashed together with other changes to the same lines. No commit of the target
// shows its content alone, and none has a trailer for it, so only the landing that proved it can say that it arrived.
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat, type StateOf } from "../store/format.ts";
import { fields, isText } from "../store/shape.ts";

const isSquashedLane = fields({
  lane: isText,
  tip: isOid,
  /** The commit of the target on which the landing proved that tip. */
  by: isOid,
  landing: isText,
});

export const SQUASHED_LANE = stateFormat({
  place: "squashed/HASH.json",
  version: 1,
  shape: isSquashedLane,
  holds:
    "For a lane that a forge squashed with other changes to its lines: the commit on which it was proven.",
  until: "`gc`, once the lane and its landing are gone",
  isExpired(gc, file) {
    const squashed = file.read();
    return squashed !== undefined && !gc.hasLane(squashed.lane) && !gc.isKept(squashed.landing);
  },
});

export function rememberSquashed(repo: Repository, squashed: StateOf<typeof SQUASHED_LANE>): void {
  SQUASHED_LANE.file(repo, squashed.lane).write(squashed);
}
