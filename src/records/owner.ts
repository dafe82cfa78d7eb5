// Whether a process is working on a landing. The landing's lock cannot tell: it is released while a conflict is
// being resolved, and before the outcome is saved. So each such process also keeps a ticket that locks nothing.
import type { Repository } from "../git/repository.ts";
import { livenessOfAny, lockEntries, type LockEntry, withTicket } from "../repo/lock.ts";
import type { Liveness } from "../system/liveness.ts";
import { landingLockName } from "./locks.ts";

const starterName = (id: string): string => `the start of landing ${id}`;
const runnerName = (id: string): string => `the run of landing ${id}`;

/** For `land --detach`, until the new process has taken the landing over. */
export function asStarter<T>(repo: Repository, id: string, work: () => Promise<T>): Promise<T> {
  return withTicket(repo, starterName(id), id, work);
}

export function asRunner<T>(repo: Repository, id: string, work: () => Promise<T>): Promise<T> {
  return withTicket(repo, runnerName(id), id, work);
}

export function hasRunner(repo: Repository, id: string): boolean {
  return lockEntries(repo, runnerName(id)).some(({ liveness }) => liveness !== "dead");
}

/** The tickets of the processes that work on the landing, or did until they were killed. */
export function ownersOf(repo: Repository, id: string): LockEntry[] {
  // A starter leaves only after its runner has come. Read in this order, one of the two is always seen.
  return [starterName(id), runnerName(id), landingLockName(id)].flatMap((name) => lockEntries(repo, name));
}

/** Null where the landing has no process, because the last one ended by itself. */
export function livenessOf(repo: Repository, id: string): Liveness | null {
  return livenessOfAny(ownersOf(repo, id));
}

/** A process on another host counts as running, as it cannot be proven dead. */
export function isRunning(repo: Repository, id: string): boolean {
  return ownersOf(repo, id).some(({ liveness }) => liveness !== "dead");
}
