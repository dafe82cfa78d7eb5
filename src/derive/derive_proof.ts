// Verifies a step's commit by reading it back from git, before the derived branch moves to it.
import { issueProof, type Proof } from "../claim/proof.ts";
import { isAncestor, lookUpCommits } from "../git/commits.ts";
import type { ObjectStore } from "../git/object_store.ts";
import type { Repository } from "../git/repository.ts";
import type { EntriesByPath } from "../git/trees.ts";
import { foldersAbove } from "../system/files.ts";
import { readArtifacts } from "./artifacts.ts";
import { originalOf } from "./message.ts";

/** What the builder says that a step's commit holds. */
export interface StepClaim {
  original: string;
  derived: string;
  parents: string[];
  artifacts: EntriesByPath;
}

function refuseUnless(holds: boolean, derived: string, what: string): void {
  if (!holds) throw new Error(`The derived commit ${derived} fails its check: ${what}.`);
}

/** Throws unless the commit is the original's tree plus exactly the artifacts, on the claimed parents. */
export async function verifyStep(store: ObjectStore, claim: StepClaim): Promise<void> {
  const { derived, artifacts } = claim;
  const [commit, original] = await Promise.all([store.readCommit(derived), store.readCommit(claim.original)]);
  refuseUnless(originalOf(commit.message) === original.oid, derived, "it names another original");
  refuseUnless(commit.parents.join() === claim.parents.join(), derived, "it has other parents");

  const found = await readArtifacts(store, derived);
  const isSame = found.size === artifacts.size &&
    [...found].every(([path, to]) => artifacts.get(path) === to);
  refuseUnless(isSame, derived, "its artifacts are not what the step left");

  const folders = new Set([...artifacts.keys()].flatMap(foldersAbove));
  const isCovered = (path: string): boolean =>
    folders.has(path) || [path, ...foldersAbove(path)].some((place) => artifacts.has(place));
  const changes = await store.diff(original.tree, commit.tree);
  refuseUnless(changes.every(({ path }) => isCovered(path)), derived, "it lacks files of its original");
}

/** Verifies a step that has just run, and returns the proof that lets the branch move to it. */
export async function proveStep(
  store: ObjectStore,
  ref: string,
  tip: string | null,
  claim: StepClaim,
): Promise<Proof> {
  await verifyStep(store, claim);
  refuseUnless(
    tip === null || claim.parents.includes(tip),
    claim.derived,
    "it does not follow the branch's tip",
  );
  return issueProof(ref, tip, claim.derived);
}

/** The same for a step that an earlier run finished, but did not put on the branch. */
export async function proveEarlierStep(
  repo: Repository,
  ref: string,
  tip: string | null,
  { original, derived }: Pick<StepClaim, "original" | "derived">,
): Promise<Proof> {
  const message = (await lookUpCommits(repo, [derived])).get(derived)?.message ?? "";
  refuseUnless(originalOf(message) === original, derived, "it names another original");
  refuseUnless(
    tip === null || await isAncestor(repo, tip, derived),
    derived,
    "it does not follow the branch's tip",
  );
  return issueProof(ref, tip, derived);
}
