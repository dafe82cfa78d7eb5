// The verifier of a move that replaces a branch's own commits with the copies that a forge has made of them.
import { auditLanes } from "../audit/audit.ts";
import { isAncestor } from "../git/commits.ts";
import { branchName } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { issueProof, type Proof } from "./proof.ts";

/** Proves that `from` has landed on `to`, by itself or as part of `carrier`. Null where it has not. */
export async function proveCopied(
  repo: Repository,
  { ref, from, to }: { ref: string; from: string; to: string },
  carrier: string,
): Promise<Proof | null> {
  if (!await isAncestor(repo, from, carrier)) return null;
  const tips = [from, carrier].map((tip) => ({ name: branchName(ref), tip, hasBranch: false }));
  const { audits } = await auditLanes(repo, to, tips);
  return audits.some(({ state }) => state === "landed") ? issueProof(ref, from, to) : null;
}
