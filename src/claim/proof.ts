// A proof is what publish/ needs before it moves a ref. Only `reconciliation.ts` and `*_proof.ts` issue one.
import { type Change, combinedChanges, type CommitDiff } from "../git/diff.ts";
import { must } from "../system/errors.ts";

/** States that `ref` may move from exactly `from` to `to`. Where `from` is null, it must not exist. */
export interface Proof {
  readonly ref: string;
  readonly from: string | null;
  readonly to: string;
  /** What the move changes, if the verifier has read that from git anyway. */
  readonly diff?: CommitDiff;
}

/** Tells a real proof from an object that merely has its shape. */
const issued = new WeakSet<Proof>();

export function issueProof(ref: string, from: string | null, to: string, changes?: Change[]): Proof {
  const proof = Object.freeze({ ref, from, to, diff: changes && from ? { from, to, changes } : undefined });
  issued.add(proof);
  return proof;
}

export function demandProof(proof: Proof): void {
  if (!issued.has(proof)) throw new Error(`No verifier has passed the move of ${proof.ref}.`);
}

/** A move of a branch that has happened. */
export interface CompletedMove {
  before: string;
  after: string;
}

/** One proof for moves of one ref that follow each other without a gap. */
export function joinProofs(proofs: readonly Proof[]): Proof {
  proofs.forEach(demandProof);
  const { ref, from } = must(proofs[0], "a proof");
  if (proofs.some((proof, at) => proof.ref !== ref || (at > 0 && proof.from !== proofs[at - 1]?.to))) {
    throw new Error(`The moves of ${ref} do not follow each other.`);
  }
  const diffs = proofs.flatMap(({ diff }) => diff ? [diff.changes] : []);
  return issueProof(
    ref,
    from,
    must(proofs.at(-1)).to,
    diffs.length === proofs.length ? combinedChanges(diffs) : undefined,
  );
}
