// The changes that a journal goes through. Each function returns the next journal, and saves nothing.
import type { LaneState } from "../audit/lanes.ts";
import type { Claim, Resolution } from "../claim/claim.ts";
import { listed } from "../system/text.ts";
import {
  claimedLanes,
  isRestoring,
  type Journal,
  type JournalLane,
  movesOf,
  type OpenConflict,
  type SavedOptions,
} from "./journal.ts";
import { inheritedWaivers } from "./waivers.ts";

/** `lanes` are as the plan found them on the target's tip `before`. */
export function toPlanned(journal: Journal, lanes: readonly JournalLane[], before: string): Journal {
  return {
    ...journal.review ? withLanes(journal, lanes) : journal,
    phase: "planned",
    lanes,
    before,
    candidate: null,
    batch: undefined,
    checks: undefined,
    push: undefined,
    provenOn: undefined,
  };
}

export function toConflict(journal: Journal, conflict: OpenConflict): Journal {
  const reason = `it conflicts on ${listed(conflict.paths)}`;
  return { ...withLane(journal, conflict.lane, { state: "conflict", reason }), phase: "conflict", conflict };
}

export function toPublishing(journal: Journal, claim: Claim, candidate: string): Journal {
  return { ...journal, phase: "publishing", claim, candidate };
}

/** For a landing that must move the target once more, to bring back content that a later commit took out. */
export function toRestoring(journal: Journal): Journal {
  return { ...journal, phase: "planned", earlier: movesOf(journal), candidate: null, conflict: null };
}

export function toPushBegun(journal: Journal): Journal {
  return { ...journal, push: "begun", mayBePushed: true };
}

export function toPushDone(journal: Journal): Journal {
  return { ...journal, push: "done" };
}

/** For a landing whose push did not arrive, and which has to be built again. */
export function toUnpushed(journal: Journal, { mayBePushed }: { mayBePushed: boolean }): Journal {
  return {
    ...journal,
    phase: "planned",
    candidate: null,
    push: undefined,
    mayBePushed: mayBePushed || isRestoring(journal),
  };
}

/** For a landing that moved the local target before it was pushed. */
export function toLatePush(journal: Journal): Journal {
  return { ...journal, phase: "pushing", mayBePushed: true };
}

export function toTeardown(journal: Journal): Journal {
  return { ...journal, phase: "teardown" };
}

export function toUndoing(journal: Journal, undo: NonNullable<Journal["undo"]>): Journal {
  return { ...journal, phase: "undoing", ending: null, undo };
}

/** For a landing of which some lanes have been taken back. The others stay landed, and a new undo can begin. */
export function toPartlyUndone(journal: Journal): Journal {
  return { ...journal, phase: "teardown", undo: undefined, undoLanes: undefined };
}

/** Replaces any earlier resolution of the same conflict. */
export function withResolution(journal: Journal, resolution: Resolution): Journal {
  const others = journal.resolutions.filter(({ lane, kind }) =>
    lane !== resolution.lane || kind !== resolution.kind
  );
  return { ...journal, resolutions: [...others, resolution] };
}

/** For a pull request whose lanes may have gone on. A resolution would leave its lane's newer commits out, so it goes. */
export function withLanes(journal: Journal, lanes: readonly JournalLane[]): Journal {
  const tips = new Map(journal.lanes.map(({ name, tip }) => [name, tip]));
  const moved = new Set(lanes.filter(({ name, tip }) => tips.get(name) !== tip).map(({ name }) => name));
  return { ...journal, lanes, resolutions: journal.resolutions.filter(({ lane }) => !moved.has(lane)) };
}

/** Applies `change` to each lane that is not left out. */
export function withClaimedLanes(
  journal: Journal,
  change: (lane: JournalLane) => Partial<JournalLane> | null,
): Journal {
  return {
    ...journal,
    lanes: journal.lanes.map((lane) => lane.isLeftOut ? lane : { ...lane, ...change(lane) }),
  };
}

export function withLane(journal: Journal, name: string, change: Partial<JournalLane>): Journal {
  return withClaimedLanes(journal, (lane) => lane.name === name ? change : null);
}

/** The change that leaves out a lane which has work. */
export function leftOut(state: LaneState, reason: string): Partial<JournalLane> {
  return { state, reason, isLeftOut: true, hasWork: true };
}

/** Leaves out the lane `name`, as `how` says, and skips the lanes that are `stacked` on it. A parent that no lane needs any more goes too. */
export function withoutLane(
  journal: Journal,
  name: string,
  how: Partial<JournalLane>,
  stacked: ReadonlySet<string>,
): Journal {
  const skipped = leftOut("skipped", `it is stacked on ${name}, which is left out`);
  const rest = withClaimedLanes(
    journal,
    (lane) => lane.name === name ? how : stacked.has(lane.name) ? skipped : null,
  );
  const claimed = new Set(claimedLanes(rest).map((lane) => lane.name));
  const needless = { ...leftOut("skipped", "it would land only as a parent"), hasWork: false };
  return withClaimedLanes(
    rest,
    ({ parentOf }) => parentOf?.every((child) => !claimed.has(child)) ? needless : null,
  );
}

/** Takes in the options of a `resume`, or of the same `land` again. The target, strategy and lanes cannot change. */
export function withNewOptions(journal: Journal, changes: Partial<SavedOptions>): Journal {
  const { request: old, conflict } = journal;
  const { update, selection = [], all, approved, approvals } = changes;
  const request: SavedOptions = {
    ...old,
    check: changes.check ?? old.check,
    fresh: old.fresh || changes.fresh,
    newGate: old.newGate || changes.newGate,
    allowGuarded: old.allowGuarded || changes.allowGuarded,
    noVerify: old.noVerify || changes.noVerify,
    inherited: inheritedWaivers(journal, changes),
    resolve: changes.resolve ?? old.resolve,
    message: changes.message ?? old.message,
    loss: changes.loss ?? old.loss,
    acceptedLosses: changes.acceptedLosses ?? old.acceptedLosses,
    laterLoss: changes.laterLoss ?? old.laterLoss,
    forgetResolutions: old.forgetResolutions || changes.forgetResolutions,
    skipFailing: old.skipFailing || changes.skipFailing,
    allowDirty: old.allowDirty || changes.allowDirty,
    unreviewed: old.unreviewed || changes.unreviewed,
    keep: old.keep || changes.keep,
    first: old.first || changes.first,
    // The command that updates a pull request may select its lanes in another way.
    ...update && { update, selection, all, approved, approvals },
    deleteRemote: old.deleteRemote || changes.deleteRemote,
    push: changes.push ?? old.push,
    isRouteByConfig: changes.selection && !changes.isRouteByConfig ? undefined : old.isRouteByConfig,
    allowRewound: old.allowRewound || changes.allowRewound,
    allowPatches: [...new Set([...old.allowPatches, ...changes.allowPatches ?? []])],
    exclude: [
      ...old.exclude,
      ...changes.exclude?.filter(({ tip }) => !old.exclude.some((one) => one.tip === tip)) ?? [],
    ],
  };
  return {
    ...journal,
    request,
    conflict: conflict && changes.resolve !== undefined ? { ...conflict, wasHandedOver: false } : conflict,
  };
}
