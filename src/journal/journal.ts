// What a landing writes down about itself.
import type { LaneRow, LaneTip } from "../audit/lanes.ts";
import type { Range } from "../audit/ownership.ts";
import type { Claim, Conflict, Resolution } from "../claim/claim.ts";
import type { Published } from "../claim/proof.ts";
import { isOid } from "../git/objects.ts";
import { STRATEGIES, type Strategy } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { isRecord, type StateFormat } from "../system/state_file.ts";
import { randomId } from "../system/text.ts";

/** What has been written ahead. Each phase can be redone. */
export type Phase = "queued" | "planned" | "conflict" | "publishing" | "pushing" | "teardown" | "undoing";

/** How a landing ended. */
export type Ending = "landed" | "aborted" | "undone";

export interface JournalLane extends LaneRow, LaneTip {
  /** It is no part of the claim. */
  isLeftOut: boolean;
  /** For a lane that is left out: it has commits or edits that have not landed. */
  hasWork?: boolean;
  /** For a lane that had landed before this landing: the part that was proven. */
  proven?: Range;
}

/** What the user asked for, saved so that it rules every later phase. */
export interface Request {
  /** The lane names and globs as given. */
  selection: string[];
  all?: boolean;
  exclude: LaneTip[];
  message?: string;
  /** False: none. Absent: the config's. */
  check?: string | false;
  resolve?: string;
  skipFailing?: boolean;
  allowDirty?: boolean;
  allowPatches: string[];
  /** What to do about content that the target had lost before this landing. */
  loss?: "reapply" | "accept";
  /** The same, for content that it lost after this landing had moved it. */
  laterLoss?: "reapply" | "accept";
  keep?: boolean;
  push?: boolean;
  mission?: string;
}

export interface OpenConflict extends Conflict {
  worktree: string;
  /** `--resolve` has had its turn at it. */
  wasHandedOver?: boolean;
}

export interface Journal {
  format: number;
  id: string;
  kind: "land" | "clean";
  startedAt: string;
  endedAt?: string;
  target: string;
  strategy: Strategy;
  request: Request;
  lanes: JournalLane[];
  phase: Phase;
  ending: Ending | null;
  /** The target's tip at the last plan. */
  before: string;
  /** Set from just before the ref moves. Only the target's history says whether it did. */
  candidate: string | null;
  /** What the candidate was verified against. */
  claim?: Claim;
  /** Earlier moves of the same landing, where its content had to be brought back. */
  earlier: Published[];
  conflict: OpenConflict | null;
  resolutions: Resolution[];
  /** The tree that passed the check. */
  checkedTree?: string;
  /** A push has begun, and is not known to have failed. */
  mayBePushed?: boolean;
  undo?: { from: string; to: string; mode: "moved-back" | "reverted" | "nothing" };
  /** What the claim's source, such as a mission, wants remembered. */
  notes?: Record<string, unknown>;
}

export const JOURNAL: StateFormat<Journal> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & Journal =>
    [value.id, value.target, value.phase, value.startedAt].every((text) => typeof text === "string") &&
    STRATEGIES.some((strategy) => strategy === value.strategy) && isOid(value.before) &&
    (value.candidate === null || isOid(value.candidate)) && value.ending !== undefined &&
    isRecord(value.request) && Array.isArray(value.request.selection) &&
    Array.isArray(value.request.exclude) &&
    Array.isArray(value.earlier) && Array.isArray(value.resolutions) && Array.isArray(value.lanes) &&
    value.lanes.every((lane) => isRecord(lane) && typeof lane.name === "string" && isOid(lane.tip)),
};

export function newJournal(
  target: Pick<Target, "name" | "tip">,
  strategy: Strategy,
  request: Request,
  lanes: LaneTip[],
): Journal {
  return {
    format: JOURNAL.version,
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

export function journalLane({ name, tip, hasBranch }: LaneTip): JournalLane {
  return { name, tip, hasBranch, state: "ready", kept: true, reason: "", isLeftOut: false };
}

export function claimedLanes(journal: Pick<Journal, "lanes">): JournalLane[] {
  return journal.lanes.filter(({ isLeftOut }) => !isLeftOut);
}

/** Every move that the landing has made of the target, or has begun to. */
export function movesOf({ earlier, before, candidate }: Journal): Published[] {
  return candidate && candidate !== before ? [...earlier, { before, after: candidate }] : earlier;
}
