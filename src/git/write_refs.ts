// Writing refs. tests/seam_test.ts lists the few modules that may call each of these.
// The repository is flushed first, so that no ref reaches the disk before its objects, or before an earlier ref.
import { flushRepository } from "./durability.ts";
import { runLocking } from "./locks.ts";
import { nullOid } from "./objects.ts";
import { gitFailure, lines } from "./process.ts";
import type { Repository } from "./repository.ts";
import type { Checkout } from "./worktrees.ts";

/** One ref's part in a transaction. */
export interface RefUpdate {
  verb: "create" | "update" | "delete";
  ref: string;
  /** The new tip. For `delete`, the tip that the ref must have, if that matters. */
  oid?: string;
}

/** Moves one ref, only if it is still at `from`. A `from` of null means that it must not exist. */
export async function swapRef(
  repo: Repository,
  { ref, from, to }: { ref: string; from: string | null; to: string },
  reason: string,
): Promise<{ code: number | null; failure: Error | null }> {
  const args = ["update-ref", ref, to, from ?? nullOid(repo), "-m", reason];
  await flushRepository(repo);
  const result = await runLocking(repo, args, { writes: [ref], values: [to] });
  return { code: result.code, failure: result.code === 0 ? null : gitFailure(args, result) };
}

/** Makes all the updates or none, in one git call. With a `reason`, each ref gets a reflog that gives it. */
export async function updateRefs(
  repo: Repository,
  updates: readonly RefUpdate[],
  reason?: string,
): Promise<void> {
  if (updates.length === 0) return;
  const args = ["update-ref", "--stdin", "--no-deref", ...reason ? ["--create-reflog", "-m", reason] : []];
  const commands = updates.map(({ verb, ref, oid }) => [verb, ref, oid].filter(Boolean).join(" "));
  await flushRepository(repo);
  const result = await runLocking(repo, args, {
    input: lines(["start", ...commands, "commit"]),
    writes: updates.map(({ ref }) => ref),
    values: updates.flatMap(({ oid }) => oid ?? []),
  });
  if (result.code !== 0) throw gitFailure(args, result);
}

/** Sets a checkout's ORIG_HEAD, which post-merge hooks read. */
export async function setOrigHead(repo: Repository, { path, gitDir }: Checkout, oid: string): Promise<void> {
  await runLocking({ ...repo, gitDir }, ["update-ref", "ORIG_HEAD", oid], {
    cwd: path,
    env: { GIT_DIR: undefined },
    writes: [`${gitDir}/ORIG_HEAD`],
    values: [oid],
  });
}
