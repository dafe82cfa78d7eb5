// The locks that a landing holds while it works.
import { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import type { Journal } from "./journal.ts";

/** Lets one process at a time work on a landing. `abort` takes only this lock, so it need not wait for the target's. */
export function withLandingLock<T>(context: Context, id: string, work: () => Promise<T>): Promise<T> {
  return withLock(context, landingLockName(id), id, work);
}

/** Lets one landing at a time work on a target. The others wait in the order in which they came. */
export function withTargetLock<T>(
  context: Context,
  target: string,
  id: string,
  work: () => Promise<T>,
  onPoll?: () => boolean,
  isFirst?: boolean,
): Promise<T> {
  return withLock(context, targetLockName(target), id, work, onPoll, isFirst);
}

/** Lets jobs that remove lanes without the target's lock take turns, as each deletes refs and settings. */
export function withTeardownLock<T>(
  { repo, options }: Context,
  { id, target }: Journal,
  work: () => Promise<T>,
): Promise<T> {
  return withLock(new Context(repo, { ...options, wait: undefined }), `teardown on ${target}`, id, work);
}

export function withBothLocks<T>(
  context: Context,
  { id, target }: Journal,
  work: () => Promise<T>,
): Promise<T> {
  return withLandingLock(context, id, () => withTargetLock(context, target, id, work));
}

export function landingLockName(id: string): string {
  return `landing ${id}`;
}

export function targetLockName(target: string): string {
  return `target ${target}`;
}

/** It covers one of the checkouts in which the target's checks run. */
export function slotLockName(target: string, slot: number): string {
  return `checkout ${slot + 1} for checks of ${target}`;
}
