// A hold marks a lane whose work is not finished. The lane does not land until the hold is released.
import type { Repository } from "../git/repository.ts";
import { stateFormat } from "../store/format.ts";
import { fields, isText, orNull } from "../store/shape.ts";
import { holdfast, type HoldfastError, laneArgs, refusal, sentence } from "../system/errors.ts";
import { listed } from "../system/text.ts";

/** Why and since when a lane is on hold. */
export interface Hold {
  /** What was given with `--reason`. */
  reason: string | null;
  /** In ISO 8601. */
  since: string;
}

export const HOLD = stateFormat({
  place: "holds/HASH.json",
  version: 1,
  shape: fields({ lane: isText, reason: orNull(isText), since: isText }),
  holds: "That a lane is on hold, and why.",
  until: "`hold --release`, or the lane is removed",
});

/** A file that cannot be read still holds its lane. */
export function holdOn(repo: Repository, lane: string): Hold | null {
  const file = HOLD.file(repo, lane);
  const { kind, state } = file.inspect();
  if (kind === "absent") return null;
  return { reason: state?.reason ?? null, since: state?.since ?? new Date(file.writtenAt()).toISOString() };
}

/** `holdOn`, for many lanes. Where no lane is on hold, it looks up no file. */
export function holdsIn(repo: Repository): (lane: string) => Hold | null {
  return HOLD.files(repo).length > 0 ? (lane) => holdOn(repo, lane) : () => null;
}

/** A lane that is on hold already keeps its date, and its reason unless another is given. */
export function putOnHold(repo: Repository, lane: string, given: Partial<Hold> = {}): Hold {
  const old = holdOn(repo, lane);
  const hold = {
    reason: given.reason?.trim() || (old?.reason ?? null),
    since: old?.since ?? given.since ?? new Date().toISOString(),
  };
  HOLD.file(repo, lane).write({ lane, ...hold });
  return hold;
}

export function releaseHold(repo: Repository, lane: string): void {
  HOLD.file(repo, lane).remove();
}

export function holdWords({ reason }: Hold): string {
  return `on hold${reason === null ? "" : `: ${reason}`}`;
}

/** `problems` has one sentence for each lane that may not land. */
export function onHoldError(problems: string[], held: string[], target: string): HoldfastError {
  return refusal(
    "on-hold",
    [...problems.slice(0, 20), `${target} has not moved.`].join("\n"),
    sentence(
      `Leave ${listed(held)} to whoever works there. Only once that work is finished: `,
      holdfast(laneArgs(["hold"], held, "--release")),
    ),
  ).withDetails({ held });
}
