// This folder has the record that a landing keeps of itself, from which any later command can finish or undo it.
// This file has its shape. A journal is read-only: transitions.ts makes the next one, and journal_store.ts saves it.
import type { LaneRow, LaneTip } from "../audit/lanes.ts";
import type { Range } from "../audit/ownership.ts";
import type { Claim, Conflict, Resolution, ResolvedFile } from "../claim/claim.ts";
import type { CompletedMove } from "../claim/proof.ts";
import { isOid } from "../git/objects.ts";
import type { Refs } from "../git/refs.ts";
import type { NamedLosses } from "../losses/named.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { type Forge, STRATEGIES, type Strategy } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { stateFormat } from "../store/format.ts";
import { fields, isText, listOf, oneOf, orNull, someFields } from "../store/shape.ts";
import { randomId } from "../system/text.ts";

/** The step that the landing was about to take when it saved its journal. Each step can safely be taken again. */
export type Checkpoint =
  | "queued"
  | "planned"
  | "conflict"
  | "publishing"
  | "offering"
  | "review"
  // Only for late_push.ts, where the local target has moved first. A landing with --push stays in `publishing`.
  | "pushing"
  | "teardown"
  | "undoing";

/** How a landing ended. A drop never ends as `landed`, so nothing takes its lanes for landed. */
export type Ending = "landed" | "dropped" | "aborted" | "undone";

/** Commits of a mission that no approval covers. */
export interface UnreviewedWork {
  /** The lane that has them. */
  lane: string;
  /** The mission's slug. */
  mission: string;
  /** The packages whose work they are. */
  packages: string[];
  /** Newest first. */
  commits: string[];
}

export interface JournalLane extends Readonly<LaneRow & LaneTip> {
  /** The landing does not land it. */
  readonly isLeftOut: boolean;
  /** For a parent that was not named: the lanes for which it lands, up to `tip`. It is kept. */
  readonly parentOf?: string[];
  /** It has a parent or a child, which may have taken out some of its lines. */
  readonly isInStack?: boolean;
  /** For a lane that is left out: it has commits or edits that have not landed. */
  readonly hasWork?: boolean;
  /** For a lane that is left out because it conflicts: where. */
  readonly conflictPaths?: string[];
  /** It is left out because `undo --lane` took it back. */
  readonly isTakenBack?: boolean;
  /** The paths at which its conflicts were resolved, in the last build. */
  readonly resolved?: ResolvedFile[];
  /** For a lane that had landed before this landing: the part that was proven. */
  readonly proven?: Range;
  /** What it lands with `--unreviewed`. */
  readonly unreviewed?: UnreviewedWork[];
}

/** The options of a request that lower the gate. */
export type Waiver =
  | "check"
  | "noVerify"
  | "newGate"
  | "allowGuarded"
  | "unreviewed"
  | "allowRewound"
  | "loss";

/** The options of the command, saved so that a resumed landing does the same. */
export interface SavedOptions {
  /** The lane names and globs as given. */
  readonly selection: string[];
  readonly all?: boolean;
  readonly exclude: LaneTip[];
  readonly message?: string;
  /** False: none. Absent: the config's. */
  readonly check?: string | false;
  /** A `check` that was given for earlier commits. It now runs beside the config's. */
  readonly alsoCheck?: string;
  readonly fresh?: boolean;
  readonly newGate?: boolean;
  readonly allowGuarded?: boolean;
  readonly noVerify?: boolean;
  /** The waivers that earlier commands gave, and the lanes' tips that they cover. */
  readonly inherited?: { waivers: Waiver[]; tips: string[] };
  readonly resolve?: string;
  readonly forgetResolutions?: boolean;
  /** For a landing that runs elsewhere than its caller works, as a detached one does: the caller's lane. */
  readonly callersLane?: string;
  readonly skipFailing?: boolean;
  readonly allowDirty?: boolean;
  readonly unlock?: boolean;
  readonly allowPatches: string[];
  /** What to do about content that the target had lost before this landing. */
  readonly loss?: "reapply" | "accept";
  /** With `loss: "accept"`: the hunks that refusals had named when the flag was given. */
  readonly acceptedLosses?: NamedLosses;
  /** The same as `loss`, for content that it lost after this landing had moved it. */
  readonly laterLoss?: "reapply" | "accept";
  readonly keep?: boolean;
  readonly first?: boolean;
  readonly push?: boolean;
  /** No flag has chosen between `push`, `pr` and neither. */
  readonly isRouteByConfig?: boolean;
  readonly allowRewound?: boolean;
  readonly deleteRemote?: boolean;
  /** It lands through a pull request. `push` is then not set. */
  readonly pr?: boolean;
  /** For an open pull request: the lanes as a later `land` found them, which the request is to be built from again. */
  readonly update?: readonly JournalLane[];
  readonly mission?: string;
  /** Only the mission's packages that are ready. */
  readonly approved?: boolean;
  /** The mission's approvals when the command was given. The landing may have been planned before any later one. */
  readonly approvals?: readonly string[];
  readonly unreviewed?: boolean;
}

/** A candidate that has reached the remote for review, and what it was built from. */
export interface PushedCandidate extends Pick<Journal, "before" | "lanes" | "resolutions"> {
  readonly candidate: string;
}

/** A landing's pull request. It is saved before the first push. */
export interface SavedPullRequest {
  readonly forge?: Forge;
  readonly branch: string;
  /** The request's page, or else the page that opens it. */
  readonly url: string | null;
  /** The ref at which the forge keeps the request's last commit. It is known once the request is known to exist. */
  readonly ref?: string;
  /** Every candidate that the landing has pushed, or begun to. Any other commit on the branch is someone else's. */
  readonly sent: readonly string[];
  /** The last of them that is known to have arrived. */
  readonly offer?: PushedCandidate;
  /** How far the `propose` command has come. */
  readonly proposal?: "begun" | "ended";
}

export interface OpenConflict extends Conflict {
  /** The scratch worktree. Null where the caller was told to resolve the conflict in its own lane. */
  readonly worktree: string | null;
  /** The `--resolve` command has been run on it. */
  readonly wasHandedOver?: boolean;
}

export type ScratchConflict = OpenConflict & { readonly worktree: string };

export interface Journal {
  readonly format: number;
  readonly id: string;
  readonly kind: "land" | "clean" | "drop";
  readonly startedAt: string;
  readonly endedAt?: string;
  readonly target: string;
  readonly strategy: Strategy;
  readonly request: SavedOptions;
  readonly lanes: readonly JournalLane[];
  readonly phase: Checkpoint;
  readonly ending: Ending | null;
  /** The target's tip at the last plan. */
  readonly before: string;
  /** The commit that the target is moved to. It is saved first, so only the target's history says if the move happened. */
  readonly candidate: string | null;
  /** The candidate for which the post-merge hook has run. */
  readonly hookRanFor?: string;
  /** What the candidate was verified against. */
  readonly claim?: Claim;
  /** Earlier moves of the same landing, where its content had to be brought back. */
  readonly earlier: CompletedMove[];
  readonly conflict: OpenConflict | null;
  readonly resolutions: Resolution[];
  /** For a landing that shares one move of the target with others: who made the move, from where and to where. */
  readonly batch?: { leader: string; before: string; tip: string; size: number };
  /** How each named check stood when the candidate had passed. */
  readonly checks?: CheckRow[];
  /** What the batch's leader found to warn this landing's caller of. */
  readonly warnings?: string[];
  /** The landing whose conflict was resolved in the lane, and whose place this one takes. */
  readonly replaces?: string;
  /** `land --detach` has handed it to a process of its own. */
  readonly isDetached?: boolean;
  /** For a clean: the remote-tracking ref on which its lanes were proven, where that was not the local target. */
  readonly provenOn?: string;
  /** The remote's branches that `--delete-remote` has deleted. */
  readonly deletedRemote?: string[];
  /** How far the push of the candidate came. Absent where the local target moves first, or alone. */
  readonly push?: "begun" | "done";
  /** A push has begun, and is not known to have failed. */
  readonly mayBePushed?: boolean;
  readonly review?: SavedPullRequest;
  readonly undo?: { from: string; to: string; mode: "moved-back" | "reverted" | "nothing"; pushes?: boolean };
  /** The lanes that the open undo takes back, where it leaves the others. */
  readonly undoLanes?: string[];
  /** For a drop: commits that keep `git gc` from pruning what only the trashed worktrees refer to. */
  readonly keepers?: string[];
  /** Data that a mission keeps with its landing. */
  readonly notes?: Record<string, unknown>;
}

/** Only a landing by pull request has format 2. A reader of format 1 would resume it by moving the target. */
export const JOURNAL = stateFormat({
  place: "landings/{open,closed}/ID.json",
  version: 2,
  shape: someFields<Journal>({
    id: isText,
    target: isText,
    phase: isText,
    startedAt: isText,
    strategy: oneOf(...STRATEGIES),
    before: isOid,
    candidate: orNull(isOid),
    ending: orNull(isText),
    request: fields({ selection: Array.isArray, exclude: Array.isArray }),
    earlier: Array.isArray,
    resolutions: Array.isArray,
    lanes: listOf(fields({ name: isText, tip: isOid })),
  }),
  versionOf: ({ format }) => format,
  holds: "A landing's journal. Only that of a pull request has format 2.",
  until: "`gc`",
});

export function newJournal(
  target: Pick<Target, "name" | "tip">,
  strategy: Strategy,
  request: SavedOptions,
  lanes: LaneTip[],
): Journal {
  return {
    format: request.pr ? 2 : 1,
    id: randomId(),
    kind: "land",
    startedAt: new Date().toISOString(),
    target: target.name,
    strategy,
    request,
    lanes: lanes.map(journalLane),
    phase: "queued",
    ending: null,
    before: target.tip,
    candidate: null,
    earlier: [],
    conflict: null,
    resolutions: [],
  };
}

export function journalLane({ name, tip, hasBranch, earlierTips }: LaneTip): JournalLane {
  return { name, tip, hasBranch, earlierTips, state: "ready", kept: true, reason: "", isLeftOut: false };
}

/** The tip that must hold the journal's lanes. */
export function targetTipOf({ provenOn, target }: Journal, refs: Refs): string | undefined {
  return (provenOn ? refs.tips.get(provenOn) : undefined) ?? refs.branch(target);
}

/** The lanes that the landing is to land: all but those that it leaves out. */
export function claimedLanes(journal: Pick<Journal, "lanes">): JournalLane[] {
  return journal.lanes.filter(({ isLeftOut }) => !isLeftOut);
}

/** The claimed lanes, without the parents that land only for their sake. */
export function askedLanes(journal: Pick<Journal, "lanes">): JournalLane[] {
  return claimedLanes(journal).filter(({ parentOf }) => !parentOf);
}

/** It did what it was asked to, and `undo` can take that back. */
export function isFinished({ ending }: Journal): boolean {
  return ending === "landed" || ending === "dropped";
}

/** For each conflict that someone or a rule has resolved: its lane, and the paths at which nothing of that was taken. */
export function resolvedConflicts({ resolutions, claim }: Journal): Pick<Resolution, "lane" | "dropped">[] {
  return [...resolutions, ...claim?.settlements ?? [], ...claim?.overruled ?? []];
}

/** A detached landing that has not met a conflict or begun to publish. An ordinary one has no journal at that stage. */
export function isOnlyQueued({ isDetached, phase, ending }: Journal): boolean {
  return isDetached === true && phase === "queued" && ending === null;
}

/** The landing has pushed for review, and has not seen the merge yet. */
export function hasOpenPullRequest({ review, phase, ending }: Journal): boolean {
  return review !== undefined && phase !== "teardown" && ending === null;
}

/** The landing is built on the remote's tip, and ends with its work there. */
export function goesToRemote({ push, pr }: SavedOptions): boolean {
  return push === true || pr === true;
}

/** The landing has moved the target before, and now brings back content that a later commit took out. */
export function isRestoring({ earlier }: Pick<Journal, "earlier">): boolean {
  return earlier.length > 0;
}

/** Every move that the landing has made of the target, or has begun to. */
export function movesOf({ earlier, before, candidate }: Journal): CompletedMove[] {
  return candidate && candidate !== before ? [...earlier, { before, after: candidate }] : earlier;
}

/** Nothing of it has gone out, and a later `land` would take its lanes as they are then. A mission takes reviewed commits. */
export function mayBeReplaced({ earlier, review, request, mayBePushed }: Journal): boolean {
  return earlier.length === 0 && !review && !mayBePushed && request.mission === undefined;
}
