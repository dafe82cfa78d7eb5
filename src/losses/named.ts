// Keeps the losses that refusals have named, because `--accept-loss` covers only those.
import type { Repository } from "../git/repository.ts";
import { stateFormat } from "../store/format.ts";
import { isText, listOf, someFields } from "../store/shape.ts";
import type { MergeMistakes } from "./lanes.ts";

export const NAMED_LOSSES = stateFormat({
  place: "logs/losses-HASH.json",
  version: 1,
  shape: someFields<{ lane: string; named: string[]; accepted: string[] }>({
    lane: isText,
    named: listOf(isText),
    accepted: listOf(isText),
  }),
  holds: "The hunks that a refusal has named for a lane, and those that `update --accept-loss` has accepted.",
  until: "`gc` finds the lane gone",
  isExpired: (gc, file) => !gc.hasLane(file.read()?.lane ?? ""),
});

/** The keys of the named losses of some lanes. */
export type NamedLosses = readonly { lane: string; named: string[] }[];

const stateOf = (repo: Repository, lane: string) =>
  NAMED_LOSSES.file(repo, lane).read() ?? { lane, named: [], accepted: [] };

export function noteNamed(repo: Repository, lane: string, losses: readonly { key: string }[]): void {
  const state = stateOf(repo, lane);
  const named = [...new Set([...state.named, ...losses.map(({ key }) => key)])];
  if (named.length > state.named.length) NAMED_LOSSES.file(repo, lane).write({ ...state, named });
}

/** What an `--accept-loss` that is given now covers. */
export function namedSoFar(repo: Repository): NamedLosses {
  return NAMED_LOSSES.readAll(repo).map(({ lane, named }) => ({ lane, named }));
}

/** Accepts the lane's named losses for good, as a merge that has them stays in the lane's history. */
export function acceptNamed(repo: Repository, lane: string): void {
  const state = stateOf(repo, lane);
  NAMED_LOSSES.file(repo, lane).write({ ...state, accepted: state.named });
}

/** Those of the lane's `losses` that nobody has accepted, for good or by `given`. */
export function unaccepted<T extends { key: string }>(
  repo: Repository,
  lane: string,
  losses: readonly T[],
  given: NamedLosses = [],
): T[] {
  if (losses.length === 0) return [];
  const accepted = new Set([
    ...stateOf(repo, lane).accepted,
    ...given.find((one) => one.lane === lane)?.named ?? [],
  ]);
  return losses.filter(({ key }) => !accepted.has(key));
}

export function unacceptedMistakes(
  repo: Repository,
  lane: string,
  mistakes: MergeMistakes,
  given?: NamedLosses,
): MergeMistakes {
  // A commit that is no merge may only quote a conflict, so its markers can be accepted.
  const open = new Set(unaccepted(repo, lane, mistakes.markers, given));
  return {
    losses: unaccepted(repo, lane, mistakes.losses, given),
    markers: mistakes.markers.filter((one) => one.isOfMerge || open.has(one)),
  };
}
