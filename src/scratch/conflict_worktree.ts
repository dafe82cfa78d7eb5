// The checkout in which someone resolves a conflict. It is a locked worktree, so `git gc` keeps what is staged there.
import type { Conflict } from "../claim/claim.ts";
import { basename, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { CONFLICT_ADMIN_NAME, CONFLICT_LOCK_REASON, isScratchAdmin } from "../git/scratch_mark.ts";
import { type Checkout, folderNamedBy } from "../git/worktree_links.ts";
import { stageResolved, stageUnmerged, startMerge } from "../git/write_checkout.ts";
import { trashWorktree } from "../lane/teardown.ts";
import type { OpenConflict, ScratchConflict } from "../records/journal.ts";
import type { Config } from "../repo/config.ts";
import { hasCode } from "../system/errors.ts";
import { deleteWhatIsAllowed, exists, listFolder, writeFile } from "../system/files.ts";
import { linkLeadingOut } from "../system/links.ts";
import { randomId } from "../system/text.ts";
import { removeEmptyScratchFolder, scratchFolder } from "./place.ts";
import { readRecord } from "./record.ts";
import { layOutScratch, ownFolder, resetScratch } from "./scratch.ts";

/** In its admin folder once the conflict has been laid out in full. Until then nobody has worked there. */
const READY_FILE = "holdfast-ready";

/** Where an earlier holdfast put these checkouts. */
const formerConflictsFolder = (repo: Repository): string => join(repo.stateDir, "conflicts");

export function conflictCheckout(repo: Repository, path: string): Checkout {
  return { path, gitDir: join(repo.commonDir, "worktrees", `holdfast-${basename(path)}`) };
}

/** Chooses the path for a conflict's checkout. */
export async function withNewWorktree(
  repo: Repository,
  id: string,
  conflict: Conflict,
  config: Config,
): Promise<ScratchConflict> {
  const worktree = join(await scratchFolder(repo, config), `conflict-${id}-${randomId(4)}`);
  return { ...conflict, worktree };
}

/** The conflict, with the path that its checkout has after any move. Null if it has no finished checkout. */
export function findLaidOut(repo: Repository, conflict: OpenConflict): ScratchConflict | null {
  if (conflict.worktree === null) return null;
  const { gitDir } = conflictCheckout(repo, conflict.worktree);
  const worktree = exists(join(gitDir, READY_FILE)) ? ownFolder(repo, gitDir) : null;
  return worktree === null ? null : { ...conflict, worktree };
}

/** Makes the checkout at the path that `withNewWorktree` chose, with the merge stopped at the conflict. */
export async function layOutConflict(repo: Repository, id: string, conflict: ScratchConflict): Promise<void> {
  const scratch = conflictCheckout(repo, conflict.worktree);
  layOutScratch(repo, {
    ...scratch,
    commit: conflict.ours,
    lockReason: `${CONFLICT_LOCK_REASON}${id} waits for a conflict to be resolved here`,
    record: { conflictSetup: { state: "due" } },
  });
  await resetScratch(repo, scratch, conflict.ours);
  await startMerge(repo, scratch, conflict, conflict.lane);
  const { ruling } = conflict;
  if (ruling) await stageResolved(repo, scratch, ruling.tree, ruling.files.map(({ path }) => path));
  if (ruling) await stageUnmerged(repo, scratch, ruling.tree, ruling.unmerged);
  writeFile(join(scratch.gitDir, READY_FILE), "");
}

/** The admin folder of each conflict's checkout, with its landing. A killed run may have left only the files. */
export function conflictAdmins(repo: Repository): { id: string; gitDir: string }[] {
  const folder = join(repo.commonDir, "worktrees");
  const names = new Set([
    ...listFolder(folder).filter((name) =>
      CONFLICT_ADMIN_NAME.test(name) && isScratchAdmin(join(folder, name))
    ),
    ...listFolder(formerConflictsFolder(repo)).map((name) => `holdfast-${name}`),
  ]);
  return [...names].flatMap((name) => {
    const id = CONFLICT_ADMIN_NAME.exec(name)?.[1];
    return id === undefined ? [] : [{ id, gitDir: join(folder, name) }];
  });
}

/** Sends the landing's conflict checkouts to the trash, with the edits in them. Returns the last one's place. */
export function trashConflictWorktrees(repo: Repository, id: string): string | null {
  const places = conflictAdmins(repo).filter((admin) => admin.id === id).map(({ gitDir }) => {
    const former = join(formerConflictsFolder(repo), basename(gitDir).slice("holdfast-".length));
    try {
      const own = ownFolder(repo, gitDir);
      if (own !== null) dropDisposables({ path: own, gitDir });
      // trashWorktree leaves a folder that is not this repository's where it is.
      const path = own ?? (exists(former) ? former : folderNamedBy(gitDir) ?? former);
      const entry = trashWorktree(repo, id, { path, gitDir });
      removeEmptyScratchFolder(path);
      return exists(entry.elsewhere) ? entry.elsewhere : entry.folder;
    } catch (error) {
      if (!hasCode(error, "EACCES", "EPERM")) throw error;
      // The files are another user's, and stay where they are. Only the admin folder goes.
      const path = folderNamedBy(gitDir);
      trashWorktree(repo, id, { path: `${gitDir}-files`, gitDir });
      return path;
    }
  });
  return places.at(-1) ?? null;
}

/** What setup installed would otherwise lie in the trash once for each conflict. */
function dropDisposables({ path: folder, gitDir }: Checkout): void {
  const setup = readRecord(gitDir)?.conflictSetup;
  for (const path of setup?.state === "done" ? setup.disposable : []) {
    if (linkLeadingOut(folder, path) === null) deleteWhatIsAllowed(join(folder, path));
  }
}
