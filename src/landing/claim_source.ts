// How a feature, such as a mission, supplies a landing. The core knows features only through this.
import type { Exclusion } from "../claim/claim.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Entry } from "../git/objects.ts";
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Written } from "../git/write_commits.ts";
import type { Journal } from "../journal/journal.ts";
import type { LaneTip } from "../audit/lanes.ts";
import type { Target } from "../repo/target.ts";

export interface Edit {
  path: string;
  to: Entry | null;
}

export interface ClaimSource {
  /** Its full name. The journal keeps it as `request.mission`, and the source is opened by it again. */
  name: string;
  /** The target, where `--target` and an open landing say nothing. */
  target: string | undefined;
  /** The lanes in order, at the commits to land, and what must stay out. Asked anew at each plan; it may refuse. */
  derive(target: Target, journal: Journal): Promise<{ lanes: LaneTip[]; excluded: Exclusion[] }>;
  /** One last commit on the candidate, so that code and status land in one move. */
  closing(candidate: Written, journal: Journal): Promise<{ message: string; edits: Edit[] } | null>;
  /**
   * A last look at its own branch, where that is not the target. It may refuse. It names the branch if only its
   * own files have moved there since the plan, and the landing then rebuilds with no second check.
   */
  beforePublish(journal: Journal): Promise<string | null>;
  /** Runs after the publish, and again on each resume. It may change `journal.lanes`, and says which lanes stay. */
  beforeTeardown(journal: Journal): Promise<Map<string, string>>;
  /** Runs once `journal.lanes` say which lanes are gone. */
  afterTeardown(journal: Journal): Promise<void>;
  /** For an undo by revert: the paths that it takes back itself, and its edits to the target at `tip`. */
  undoEdits(journal: Journal, tip: string): Promise<{ paths: string[]; edits: Edit[] }>;
}

export interface Finding {
  code: string;
  message: string;
  /** What `doctor --fix` does about it, where it can do anything safely. */
  fix?: () => Promise<void>;
  /** What a person can do. */
  remedy?: string;
  /** Worth knowing, but no fault. */
  isNote?: boolean;
}

/** What the features add to the core's commands. */
export interface Extensions {
  openSource?(context: Context, refs: Refs, name: string): Promise<ClaimSource>;
  /** Whether only status files moved, so that a landing may rebuild with no second check. */
  isLedgerMove?(repo: Repository, config: Config, from: string, to: string): Promise<boolean>;
  /** Those of these branches that `--all` and `clean` must pass over, each with the reason. */
  reserved?(context: Context, branches: readonly string[]): Promise<Map<string, string>>;
  examine?(context: Context, refs: Refs): Promise<Finding[]>;
}
