// The states that a landing passes through. Each phase takes one state and returns the next.
import type { Audited } from "../audit/audit.ts";
import type { Built } from "../build/build.ts";
import type { WorktreeState } from "../checkout/lane_work.ts";
import type { Candidate } from "../checks/candidate.ts";
import type { Checks } from "../checks/checks.ts";
import type { Slots } from "../checks/slots.ts";
import type { Claim, Conflict } from "../claim/claim.ts";
import type { Proof } from "../claim/proof.ts";
import { readSignatures } from "../git/identity.ts";
import type { Refs } from "../git/refs.ts";
import type { Signatures } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Classification } from "../preflight.ts";
import type { Journal, SavedOptions } from "../records/journal.ts";
import type { QueueEntry } from "../records/queue_entry.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { Retries } from "../routes/retry.ts";
import type { InReview, Retry, Route, Stopped } from "../routes/route.ts";
import { inBackground } from "../system/async.ts";
import { HoldfastError } from "../system/errors.ts";
import type { ClaimSource, Extensions } from "./claim_source.ts";
import type { Plan } from "./make_plan.ts";
import type { AskedLanes } from "./same_landing.ts";

/** What stays the same from phase to phase. */
export interface Landing {
  readonly context: Context;
  /** Only `land` goes all the way. The others stop before the publish, and save nothing. */
  readonly purpose: "land" | "check" | "dry-run" | "show-plan";
  /** Its journal was on disk before the target's lock was taken. */
  readonly isResumed: boolean;
  /** When the command began, in milliseconds. */
  readonly beganAt: number;
  /** The target's config is an edited one that is not committed. */
  readonly isTrial?: boolean;
  /** For `holdfast check`, which takes its slots before it plans. */
  readonly slots?: Slots;
  /** Who commits. git is asked at the start, so that the answer is there when the build needs it. */
  readonly signatures: Promise<Signatures>;
  /** The mission that is being landed, if any. */
  readonly source?: ClaimSource;
  readonly isLedgerMove?: Extensions["isLedgerMove"];
  /** Absent where nothing can be published. */
  readonly reviewGate?: Extensions["reviewGate"];
  /** `--keep-edits`. */
  readonly keepEdits?: boolean;
  readonly retries: Retries;
}

export function makeLanding(context: Context, settings: Partial<Landing> = {}): Landing {
  return {
    context,
    purpose: "land",
    isResumed: false,
    beganAt: Date.now(),
    retries: new Retries(),
    signatures: inBackground(readSignatures(context.repo)),
    ...settings,
  };
}

/** What the `land` command found out before it waited for the target's lock. */
export interface BeforeLock {
  readonly asked: AskedLanes;
  readonly target: Target;
  /** The landings that were open then. */
  readonly open: readonly Journal[];
  /** The audit of the lanes against that target, which ran during the wait. */
  readonly audit?: Promise<Audited>;
  /** The inspection of that target's checkouts. It counts only if there was no wait, in which files may be edited. */
  readonly earlyInspection?: Promise<Classification[]>;
  /** Finds a finished landing of the same lanes at the same tips. */
  findFinished(): Promise<Journal | undefined>;
}

type StateOf<Kind, Fields = unknown> = Readonly<{ kind: Kind; journal: Journal } & Fields>;

/** A new landing. Nothing of it is on disk. */
export type Begun = StateOf<"begun", { beforeLock: BeforeLock }>;

/** A landing that is on disk, with the options that the resuming command adds. */
export type Reopened = StateOf<"reopened", {
  changes?: Partial<SavedOptions>;
  skipsConflict?: boolean;
  /** The `resolve` command has just run on its conflict, and passed. */
  isByResolver?: boolean;
}>;

export type Unplanned = StateOf<"unplanned", {
  target: Target;
  worktrees: Worktree[];
  /** Where the lanes are now. Absent where their tips were read just now. */
  refs?: Refs;
  /** The inspection of the target's checkouts, which runs beside the plan and the build. */
  inspection: Promise<Classification[]>;
  /** Only for a new landing. */
  beforeLock?: BeforeLock;
  /** Leaves out the lane whose conflict is open. */
  skipsConflict?: boolean;
}>;

/** For a job that only looks at what a landing would give, and so inspects no checkout. */
export function unplanned(journal: Journal, target: Target, worktrees: Worktree[]): Unplanned {
  return {
    kind: "unplanned",
    journal,
    target,
    worktrees,
    refs: target.refs,
    inspection: Promise.resolve([]),
  };
}

export type Planned = StateOf<"planned", {
  plan: Plan;
  inspection: Promise<Classification[]>;
  checks: Checks;
  route: Route;
}>;

/** A lane conflicts, and may not be left out. */
export type Conflicted = StateOf<"conflicted", { conflict: Conflict; target: Target }>;

/** The candidate is built and verified, and would harm no checkout. */
export type Verified = StateOf<
  "verified",
  {
    planned: Planned;
    claim: Claim;
    built: Built;
    proof: Proof;
    /** It takes no members, because the remote has rejected the batch that it led. */
    goesAlone?: boolean;
  }
>;

/** A waiter whose candidate is built on that of the landing before it in a batch. */
export interface Member {
  entry: QueueEntry;
  verified: Verified;
  candidate: Candidate;
}

/** The candidate may be published. `members` are the landings that passed with it. */
export type Checked = StateOf<"checked", { verified: Verified; members: Member[]; hasRunCheck: boolean }>;

/** The target holds the candidate. `config` is the target's from before the landing, which lanes cannot change. */
export type Moved = StateOf<"moved", { config: Config; worktreeStates: WorktreeState[] }>;

export type Landed = StateOf<"landed">;

/** A conflict waits in its checkout for someone to resolve it. */
export type Unresolved = StateOf<"unresolved", { error: HoldfastError; target: Target }>;

/** While a new landing waited, another landing of its lanes was opened. The command has to look again. */
export type Superseded = StateOf<"superseded">;

/** The states that no phase follows. */
export type End = Landed | Unresolved | InReview | Stopped | Superseded;

export type State =
  | Begun
  | Reopened
  | Unplanned
  | Planned
  | Conflicted
  | Verified
  | Checked
  | Retry
  | Moved
  | End;
