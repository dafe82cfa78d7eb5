// The scratch worktree in which someone resolves a conflict, and reading the resolution out of it.
import type { Conflict, Resolution } from "../claim/claim.ts";
import { basename, join } from "../deps.ts";
import { readCheckout, readHead } from "../git/checkout.ts";
import { isAncestor, lookUpCommits } from "../git/commits.ts";
import { byPath, type Change, diffTrees } from "../git/diff.ts";
import { mergeCommits } from "../git/merge.ts";
import { isRegularFile, nullOid, oidOf, readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { startMerge, writeIndexTree } from "../git/write_checkout.ts";
import { writeCommits } from "../git/write_commits.ts";
import type { Journal, OpenConflict } from "../journal/journal.ts";
import { trashWorktree } from "../lane/teardown.ts";
import type { Context } from "../repo/context.ts";
import { type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { deleteOwnFolder, exists, listFolder, writeFile } from "../system/files.ts";
import { listed, randomId } from "../system/text.ts";
import { fillScratch, layOutScratch } from "./scratch.ts";

/** In its admin folder once the conflict has been laid out in full. Until then nobody has worked there. */
const READY_FILE = "holdfast-ready";

const conflictsFolder = (repo: Repository): string => join(repo.stateDir, "conflicts");

function checkoutAt(repo: Repository, path: string): Checkout {
  return { path, gitDir: join(repo.commonDir, "worktrees", `holdfast-${basename(path)}`) };
}

export function withNewWorktree(repo: Repository, id: string, conflict: Conflict): OpenConflict {
  return { ...conflict, worktree: join(conflictsFolder(repo), `${id}-${randomId(4)}`) };
}

/** The landing in whose conflict worktree the caller stands. */
export function landingOfScratch(repo: Repository): string | null {
  const prefix = `${conflictsFolder(repo)}/`;
  return repo.cwd.startsWith(prefix) ? repo.cwd.slice(prefix.length).split("-", 1)[0] ?? null : null;
}

export function isLaidOut(repo: Repository, { worktree }: OpenConflict): boolean {
  return exists(join(checkoutAt(repo, worktree).gitDir, READY_FILE)) && exists(join(worktree, ".git"));
}

export async function layOutConflict(repo: Repository, id: string, conflict: OpenConflict): Promise<void> {
  const scratch = checkoutAt(repo, conflict.worktree);
  [scratch.gitDir, scratch.path].forEach(deleteOwnFolder);
  layOutScratch(
    repo,
    scratch,
    conflict.ours,
    `holdfast landing ${id} waits for a conflict to be resolved here`,
  );
  await fillScratch(repo, scratch, conflict.ours);
  await startMerge(repo, scratch, conflict.theirs, conflict.lane);
  writeFile(join(scratch.gitDir, READY_FILE), "");
}

/** Sends the landing's conflict worktrees to the trash, with whatever is in them. Returns the last one's place. */
export function trashConflictWorktrees(repo: Repository, id: string, except?: string): string | null {
  const names = [
    ...listFolder(conflictsFolder(repo)),
    ...listFolder(join(repo.commonDir, "worktrees")).map((name) => name.replace(/^holdfast-/, "")),
  ];
  const paths = [...new Set(names)].filter((name) => name.startsWith(`${id}-`)).map((name) =>
    join(conflictsFolder(repo), name)
  );
  const entries = paths.filter((path) => path !== except).map((path) =>
    trashWorktree(repo, id, checkoutAt(repo, path), null)
  );
  return entries.at(-1)?.folder ?? null;
}

/** What has been staged in the conflict's worktree. Throws unless that is a whole and sound resolution. */
export async function readResolution(
  context: Context,
  journal: Journal,
  conflict: OpenConflict,
): Promise<Resolution> {
  const { repo } = context;
  const { lane, kind, ours, theirs, worktree } = conflict;
  const scratch = checkoutAt(repo, worktree);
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
  const after = await writeIndexTree(repo, scratch);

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

  const marked = await pathsWithMarkers(repo, paths.flatMap((path) => fromOurs.get(path) ?? []), theirs);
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
  if (state.untracked.length > 0) {
    context.warn(`Not added, so not part of the resolution: ${listed(state.untracked)}.`);
  }

  const [commit] = await writeCommits(repo, [{
    parents: [ours, theirs],
    tree: after,
    message: `Resolution of ${lane}\n`,
  }]);
  const dropped = conflict.paths.filter((path) => !fromOurs.has(path));
  return { lane, kind, before: treeOf(ours), after, commit: must(commit).oid, paths, dropped };
}

/** Files with marker lines that neither side had: a document may quote some. */
async function pathsWithMarkers(repo: Repository, changes: Change[], theirs: string): Promise<string[]> {
  const files = changes.filter(({ to }) => isRegularFile(to));
  const blobs = await readObjects(
    repo,
    files.flatMap((
      { path, from, to },
    ) => [oidOf(must(to)), oidOf(from ?? nullOid(repo)), `${theirs}:${path}`]),
  );
  const markers = (at: number): string[] =>
    blobs[at]?.content.toString("latin1").match(/^(<{7,}|>{7,}|\|{7,})( .*)?(?=\r?$)|^={7}(?=\r?$)/gm) ?? [];
  return files.filter((_, at) => {
    const known = new Set([...markers(3 * at + 1), ...markers(3 * at + 2)]);
    return markers(3 * at).some((marker) => !known.has(marker));
  }).map(({ path }) => path);
}
