// One process's hold on a landing, and the locks under which it works.
import type { ClaimSource, Extensions } from "./claim_source.ts";
import type { Context } from "../repo/context.ts";
import { refusal, remedy } from "../system/errors.ts";
import type { Refs } from "../git/refs.ts";
import type { Signatures } from "../git/repository.ts";
import type { Journal } from "../journal/journal.ts";
import { recordLanding } from "../journal/journal_store.ts";
import { withLock } from "../repo/lock.ts";
import type { Plan } from "./plan.ts";
import type { Target } from "../repo/target.ts";

export interface Run {
  context: Context;
  journal: Journal;
  /** The landing is on disk, and open. */
  isRecorded: boolean;
  source?: ClaimSource;
  isLedgerMove?: Extensions["isLedgerMove"];
  /** Read ahead of need. */
  signatures?: Promise<Signatures>;
  /** The target as it was before the queue: its config still holds if it has not moved. */
  seenTarget?: Target;
  /** Leaves out the lane that conflicts. */
  skip?: boolean;
  keepEdits?: boolean;
  /** Changes to the request, applied whenever the journal is read. */
  amend?: (journal: Journal) => void;
  /** For a new landing: a last look once the lock is held. It may throw. */
  onTurn?: (refs: Refs) => Promise<void>;
  /** For a new landing: hears the plan, and may name a finished landing that makes this one needless. */
  onPlan?: (plan: Plan) => Promise<Journal | null>;
}

export async function record(run: Run): Promise<void> {
  await recordLanding(run.context.repo, run.journal);
  run.isRecorded = true;
}

/** Keeps `resume` and `abort` of one landing apart, without waiting for the target's queue. */
export function withLandingLock<T>(context: Context, id: string, work: () => Promise<T>): Promise<T> {
  return withLock(context, `landing ${id}`, id, work);
}

/** The queue of a target. */
export function withTargetLock<T>(
  context: Context,
  target: string,
  id: string,
  work: () => Promise<T>,
): Promise<T> {
  return withLock(context, `target ${target}`, id, work);
}

export async function openSource(
  context: Context,
  extensions: Extensions,
  refs: Refs,
  name: string | undefined,
): Promise<ClaimSource | undefined> {
  if (name === undefined) return undefined;
  if (extensions.openSource) return await extensions.openSource(context, refs, name);
  throw refusal("no-missions", "This build cannot land missions.", remedy("Name the lanes instead."));
}
