// What an audit says about one lane.
import type { Change } from "../git/diff.ts";
import type { LaneTip } from "./lanes.ts";
import type { Range } from "./ownership.ts";

export interface Audit extends LaneTip {
  state: "ready" | "landed" | "reverted" | "partial" | "empty";
  evidence: string;
  /** How many of its commits have yet to land. */
  ahead: number;
  /** It shares no history with the target. */
  isUnrelated: boolean;
  /** The part of it that has reached the target. */
  landed: Range | null;
  /** The changes of that part that are gone again. */
  lost: Change[];
  /** Its newest commit that was squashed or rebased in. */
  copied: string | null;
  /** It goes on from `copied`, and has not merged the copy since. */
  mergesFromCopy: boolean;
}
