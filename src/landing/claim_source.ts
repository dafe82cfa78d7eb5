// What missions plug into a landing. landing/ does not import mission/, and knows it only through these types.
import type { LaneTip } from "../audit/lanes.ts";
import type { ReviewGate } from "../checks/review_gate.ts";
import type { Exclusion } from "../claim/claim.ts";
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Edit, Written } from "../git/write_commits.ts";
import type { Journal, SavedOptions } from "../records/journal.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import type { Remedy } from "../system/errors.ts";

export interface Derived {
  lanes: LaneTip[];
  excluded: Exclusion[];
  /** The lanes in which other packages are still being built. Their uncommitted work is no reason to refuse. */
  inUse: string[];
  /** The landing has something to record, even if every lane is on the target already. */
  hasClosing: boolean;
}

export interface Closing {
  /** Null where there is nothing to commit. */
  commit: { message: string; edits: Edit[] } | null;
  /** What the source wants kept in the journal. */
  notes: Journal["notes"];
}

export interface ClaimSource {
  /** Its full name. The journal keeps it as `request.mission`, and the source is opened by it again. */
  name: string;
  /** The target, where `--target` and an open landing say nothing. */
  target: string | undefined;
  /** An id for each decision that lets work land, as of when the source was opened. */
  approvals: string[];
  /** The lanes in order, at the commits to land, and what must stay out. Asked anew at each plan; it may refuse. */
  derive(target: Target, journal: Journal): Promise<Derived>;
  /** A last commit for the candidate, which marks packages done, so that code and status land in one move. */
  closing(candidate: Written, journal: Journal): Promise<Closing>;
  /**
   * Reads the mission's ledger branch again, and refuses if an approval was withdrawn. Returns that branch if
   * only status files changed on it since the plan. The landing is then built again, with no second check.
   */
  beforePublish(journal: Journal): Promise<string | null>;
  /** Runs after the publish, and again on each resume. Returns the next journal, and why each lane that must stay does. */
  beforeTeardown(journal: Journal): Promise<{ journal: Journal; kept: Map<string, string> }>;
  /** Runs once `journal.lanes` say which lanes are gone. */
  afterTeardown(journal: Journal): Promise<void>;
  /** For an undo by revert: the paths that it takes back itself, and its edits to the target at `tip`. */
  undoEdits(journal: Journal, tip: string): Promise<{ paths: string[]; edits: Edit[] }>;
  /** Runs once an undo has restored the target, and again on each resume of it. */
  afterUndo(journal: Journal): Promise<void>;
}

export interface Finding {
  code: string;
  message: string;
  /** What `doctor --fix` does about it, where it can do anything safely. */
  fix?: () => void | Promise<void>;
  /** What a person can do. */
  remedy?: string | Remedy;
  /** Worth knowing, but no fault. */
  isNote?: boolean;
}

/** What the features add to the core's commands. */
export interface Extensions {
  openSource(context: Context, refs: Refs, name: string): Promise<ClaimSource>;
  /** Whether only status files moved, so that a landing may rebuild with no second check. */
  isLedgerMove?(repo: Repository, config: Config, from: string, to: string): Promise<boolean>;
  /** Those of these branches that `--all` and `clean` must pass over, each with the reason. */
  reserved?(
    context: Context,
    branches: readonly string[],
    request?: SavedOptions,
  ): Promise<Map<string, string>>;
  reviewGate?: ReviewGate;
  /** After an `update` of `branch`, or its stop at a conflict: says what has become of the lane's approvals. */
  reportApprovals?(context: Context, branch: string, hasConflict: boolean): Promise<void>;
  examine?(context: Context, refs: Refs): Promise<Finding[]>;
}

/** The mission `name` as a source, if the landing has one. */
export async function openSource(
  context: Context,
  extensions: Extensions,
  refs: Refs,
  name: string | undefined,
): Promise<ClaimSource | undefined> {
  return name === undefined ? undefined : await extensions.openSource(context, refs, name);
}
