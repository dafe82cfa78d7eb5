// What an audit says about one lane.
import type { ReflogEntry } from "../git/refs.ts";
import type { LaneTip } from "./lanes.ts";
import type { Missing } from "./missing.ts";
import type { Range } from "./ownership.ts";

export interface Audit extends LaneTip {
  state: "ready" | "landed" | "reverted" | "partial" | "empty";
  evidence: string;
  /** How many of its commits have yet to land. */
  ahead: number;
  /** It shares no history with the target. */
  isUnrelated: boolean;
  /** It made none of its commits. Only a trailer can then tell it from a new lane at the same commit. */
  isAdopted: boolean;
  /** The latest range of it that has reached the target. */
  landedRange: Range | null;
  /** What the target lacks of the work that has reached it. Losses that were accepted are here, but not in `state`. */
  lost: Missing[];
  /** Its newest commit that was squashed or rebased in. */
  copied: string | null;
  /** The target's commit that is the copy, where the lane has gone on since. */
  copiedAs?: string;
  /** Its merge base is `copied`: git would pick an older one, as the lane has not merged the target since the copy. */
  mergesFromCopy: boolean;
  /** Its reflog up to its tip, newest entry first. */
  log: readonly ReflogEntry[];
}
