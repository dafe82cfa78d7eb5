// This folder has the three routes by which a verified commit reaches the target: local.ts moves the branch here,
// push.ts pushes first, and pull_request/ asks a forge. This file has their one interface.
import type { Checks } from "../checks/checks.ts";
import type { ReviewGate } from "../checks/review_gate.ts";
import type { Proof } from "../claim/proof.ts";
import type { Worktree } from "../git/worktrees.ts";
import type { Classification } from "../preflight.ts";
import type { Journal } from "../records/journal.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { explained, type HoldfastError } from "../system/errors.ts";

export interface Route {
  /** Whether `publish` moves the local target and its checkouts. For a pull request, only its merge does. */
  readonly movesTarget: boolean;
  /** Called in the plan phase, where the push route fetches. Gives the target to build on.
   * Without `fetches`, the last fetch counts for the remote. */
  base(context: Context, target: Target, options: { fetches: boolean }): Promise<Target>;
  /** Saves the journals, and passes the commit point. */
  publish(context: Context, move: TargetMove): Promise<PublishOutcome>;
  /** For a landing that is on disk: finds out what became of a publish that was cut short. */
  recover(context: Context, journal: Journal, options: RouteOptions): Promise<Recovered>;
  /** For `abort`: takes back what has gone out. False where the remote's target has the landing. */
  withdraw(context: Context, journal: Journal): Promise<boolean>;
}

export interface RouteOptions {
  reviewGate?: ReviewGate;
  /** `--keep-edits`. */
  keepEdits?: boolean;
}

/** One move of the target: a landing, a batch of landings, or an undo. */
export interface TargetMove extends RouteOptions {
  verb: "land" | "undo";
  /** As `base` gave it. */
  target: Target;
  proof: Proof;
  /** The caller's journal, and those of its batch's members, as they are to be saved before the commit point. */
  journal: Journal;
  members: Journal[];
  /** The caller's journal on disk. A move that is refused leaves that one. */
  saved: Journal | undefined;
  /** The target's checkouts, as they were a moment ago. */
  inspected: Classification[];
  /** What a pushed commit has to pass. It also gives the `pre-push` hook its checkout. */
  checks: Checks;
  noVerify?: boolean;
}

type Outcome<Kind, Fields> = Readonly<{ kind: Kind; journal: Journal } & Fields>;

/** The local target holds the commit. `followed` are the checkouts that came along from the commit `from`. */
export type OnTarget = Outcome<"on-target", { followed: Worktree[]; from: string }>;

/** Someone else moved the target first, here or on the remote. The commit has to be built again. */
export type Retry = Outcome<"retry", { cause: string }>;

/** The pull request is open, and waits for its reviewers. `notice` says so. */
export type InReview = Outcome<"in-review", { notice: HoldfastError }>;

/** A hook or the server has rejected the push, and nothing has changed. */
export type Rejected = Outcome<"rejected", { error: HoldfastError }>;

/** The job cannot go on. Whether it is still open depends on what is on disk. */
export type Stopped = Outcome<"stopped", { error: HoldfastError }>;

export type PublishOutcome = OnTarget | Retry | InReview | Rejected | Stopped;

/** `settled`: the route has nothing under way, and the local target's history tells the rest. */
export type Recovered = Outcome<"settled", unknown> | OnTarget | InReview | Stopped;

export function stopped(journal: Journal, thrown: unknown): Stopped {
  return { kind: "stopped", journal, error: explained(thrown) };
}
