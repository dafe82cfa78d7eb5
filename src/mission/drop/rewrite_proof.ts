// Verifies a lane's new history before it replaces the old one.
import { issueProof, type Proof } from "../../claim/proof.ts";
import { lookUpCommits, readCommits } from "../../git/commits.ts";
import { branchName } from "../../git/refs.ts";
import type { Repository } from "../../git/repository.ts";
import { refusal, REPORT_FAULT } from "../../system/errors.ts";

/** Proves that `to` has exactly the files of `from`, and none of the `unwanted` commits. */
export async function proveRewrite(
  repo: Repository,
  { ref, from, to }: { ref: string; from: string; to: string },
  unwanted: ReadonlySet<string>,
): Promise<Proof> {
  const tips = await lookUpCommits(repo, [from, to]);
  const beyond = new Set((await readCommits(repo, [...unwanted, `^${to}`])).map(({ oid }) => oid));
  const fault = tips.get(from)?.tree !== tips.get(to)?.tree
    ? "it would change files"
    : [...unwanted].some((oid) => !beyond.has(oid))
    ? "it still has a canceled commit"
    : null;
  if (fault === null) return issueProof(ref, from, to);
  throw refusal(
    "unverified",
    `The new history of ${branchName(ref)} was not published: ${fault}.`,
    REPORT_FAULT,
  );
}
