// Reading a resolution out of a conflict's checkout, and refusing one that is not finished.
import type { Resolution } from "../claim/claim.ts";
import { join } from "../deps.ts";
import { checkedOutBytes, readCheckout, readHead } from "../git/checkout.ts";
import { isAncestor, lookUpCommits } from "../git/commits.ts";
import { byPath, type Change, diffTrees } from "../git/diff.ts";
import { mergeCommits } from "../git/merge.ts";
import { isRegularFile, nullOid, oidOf, readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { writeIndexTree } from "../git/write_checkout.ts";
import { writeCommits } from "../git/write_commits.ts";
import type { Journal, OpenConflict } from "../journal/journal.ts";
import type { Context } from "../repo/context.ts";
import { type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { exists, lstat, native } from "../system/files.ts";
import { FILE_SIZE_LIMIT } from "../system/state_file.ts";
import { listed } from "../system/text.ts";
import { setupLeftovers } from "./conflict_setup.ts";
import { conflictCheckout } from "./conflict_worktree.ts";
import { Buffer } from "node:buffer";
import fs from "node:fs";

/** What has been staged in the conflict's worktree. Throws unless that is a whole and sound resolution. */
export async function readResolution(
  context: Context,
  journal: Journal,
  conflict: OpenConflict,
): Promise<Resolution> {
  const { repo } = context;
  const { lane, kind, ours, theirs, worktree } = conflict;
  const scratch = conflictCheckout(repo, worktree);
  const unfinished = (problem: string, advice: string): HoldfastError =>
    refusal("conflict", `The conflict of ${lane} in ${worktree} ${problem}.`, remedy(advice));

  const state = await readCheckout(repo, scratch, { others: true });
  if (state.unmerged.length > 0) {
    throw unfinished(
      `still has unmerged paths: ${listed(state.unmerged)}`,
      "Edit them there, and git add them.",
    );
  }
  if (state.edited.size > 0) {
    throw unfinished(`has edits that are not staged: ${listed(state.edited)}`, "Run git add on them there.");
  }
  if (
    !exists(join(scratch.gitDir, "MERGE_HEAD")) &&
    !await isAncestor(repo, theirs, await readHead(repo, scratch))
  ) {
    throw unfinished("was called off, not resolved", `Run git merge ${theirs} there, and resolve it.`);
  }
  const leftovers = await setupLeftovers(repo, scratch, state.untracked);
  const after = await writeIndexTree(repo, scratch, leftovers.staged);

  const sides = await lookUpCommits(repo, [ours, theirs, journal.before]);
  const treeOf = (oid: string): string => must(sides.get(oid)).tree;
  // The tree in the journal is unreachable, and may have been pruned.
  const merged = must((await mergeCommits(repo, [{ ours, theirs, attributes: treeOf(ours) }]))[0]).tree;
  const [edits = [], ...against] = await diffTrees(
    repo,
    [merged, treeOf(ours), treeOf(theirs), treeOf(journal.before)].map((tree) => [tree, after]),
  );
  const paths = [...new Set([...conflict.paths, ...edits.map(({ path }) => path)])];
  const fromOurs = byPath(against[0] ?? []);

  const marked = await pathsWithMarkers(
    repo,
    scratch,
    paths.flatMap((path) => fromOurs.get(path) ?? []),
    theirs,
  );
  if (marked.length > 0) {
    throw unfinished(
      `still has conflict markers in ${listed(marked)}`,
      "Remove them there, and git add the files.",
    );
  }
  const unconflicted = edits.map(({ path }) => path).filter((path) => !conflict.paths.includes(path));
  const takenBack = unconflicted.filter((path) =>
    against.some((changes) => !changes.some((c) => c.path === path))
  );
  if (takenBack.length > 0 && journal.request.loss !== "accept") {
    throw unfinished(
      `takes back changes that were not in conflict: ${listed(takenBack)}`,
      "Bring them back there and git add them, or, if that is meant, resume with --accept-loss.",
    );
  }
  if (unconflicted.length > 0) context.note(`The resolution also changes ${listed(unconflicted)}.`);
  if (leftovers.staged.length > 0) {
    context.warn(`Made by copy or setup, so not part of the resolution: ${listed(leftovers.staged)}.`);
  }
  const forgotten = state.untracked.filter((path) => !leftovers.untracked.has(path));
  if (forgotten.length > 0) {
    context.warn(`Not added, so not part of the resolution: ${listed(forgotten)}.`);
  }

  const [commit] = await writeCommits(repo, [{
    parents: [ours, theirs],
    tree: after,
    message: `Resolution of ${lane}\n`,
  }]);
  const dropped = conflict.paths.filter((path) => !fromOurs.has(path));
  return { lane, kind, before: treeOf(ours), after, commit: must(commit).oid, paths, dropped };
}

function markerLines(content: Uint8Array | null | undefined): string[] {
  const text = Buffer.from(content ?? []).toString("latin1");
  return text.match(/^(<{7,}|>{7,}|\|{7,})( .*)?(?=\r?$)|^={7}(?=\r?$)/gm) ?? [];
}

/** Files with marker lines that neither side had. A document may quote some. */
async function pathsWithMarkers(
  repo: Repository,
  checkout: Checkout,
  changes: Change[],
  theirs: string,
): Promise<string[]> {
  const files = changes.filter(({ to }) => isRegularFile(to));
  const sidesOf = ({ path, from }: Change): string[] => [oidOf(from ?? nullOid(repo)), `${theirs}:${path}`];
  const blobs = await readObjects(repo, files.flatMap((file) => [oidOf(must(file.to)), ...sidesOf(file)]));
  const marked: string[] = [];
  for (const [at, file] of files.entries()) {
    const [staged, ...sides] = blobs.slice(3 * at, 3 * at + 3).map((blob) => markerLines(blob?.content));
    // A filter such as git-lfs stores something else than the file's text, so the file is read too.
    const path = join(checkout.path, file.path);
    const stats = lstat(path);
    const onDisk = stats?.isFile() && stats.size <= FILE_SIZE_LIMIT
      ? markerLines(fs.readFileSync(native(path)))
      : [];
    const known = new Set(sides.flat());
    const hasNew = (): boolean => [...must(staged), ...onDisk].some((line) => !known.has(line));
    for (const side of hasNew() ? sidesOf(file) : []) {
      for (const line of markerLines(await checkedOutBytes(repo, checkout, file.path, side))) known.add(line);
    }
    if (hasNew()) marked.push(file.path);
  }
  return marked;
}
