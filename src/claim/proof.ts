// The pass that the publish seam asks for. Only verifiers issue one: `reconciliation.ts` and `*_proof.ts`.
import type { Change, CommitDiff } from "../git/diff.ts";

/** A verifier's word that `ref` may move from exactly `from` (null: it must not exist) to `to`. */
export interface Proof {
  readonly ref: string;
  readonly from: string | null;
  readonly to: string;
  /** What the move changes, if the verifier has read that from git anyway. */
  readonly diff?: CommitDiff;
}

const issued = new WeakSet<Proof>();

export function issueProof(ref: string, from: string | null, to: string, changes?: Change[]): Proof {
  const proof = Object.freeze({ ref, from, to, diff: changes && from ? { from, to, changes } : undefined });
  issued.add(proof);
  return proof;
}

export function demandProof(proof: Proof): void {
  if (!issued.has(proof)) throw new Error(`No verifier has passed the move of ${proof.ref}.`);
}

/** One move of a branch that has been made. */
export interface Published {
  before: string;
  after: string;
}
