// holdfast's own checkouts, for checks and conflicts. They live in its state folder, and are never a user's.
import fs from "node:fs";
import { dirname, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { resetHard } from "../git/write_checkout.ts";
import { deleteOwnFolder, exists, makeFolder, removeFile, writeFile } from "../system/files.ts";

/**
 * Lays out an empty worktree as gitrepository-layout(5) describes it. `git worktree add` would do, but a
 * kill in the middle of it breaks git for the whole repository, and this appears in one rename.
 */
export function layOutScratch(
  repo: Repository,
  { path, gitDir }: Checkout,
  commit: string,
  lockReason: string,
): void {
  if (exists(gitDir) && exists(join(path, ".git"))) return;
  const draft = `${path}.admin`;
  [draft, gitDir].forEach(deleteOwnFolder);
  const usesReftable = repo.settings.get("extensions.refstorage") === "reftable";
  const files = {
    commondir: repo.commonDir,
    gitdir: join(path, ".git"),
    locked: lockReason,
    HEAD: usesReftable ? "ref: refs/heads/.invalid" : commit,
  };
  for (const [name, line] of Object.entries(files)) writeFile(join(draft, name), `${line}\n`);
  if (usesReftable) ["reftable", "refs"].forEach((folder) => makeFolder(join(draft, folder)));
  writeFile(join(path, ".git"), `gitdir: ${gitDir}\n`);
  makeFolder(dirname(gitDir));
  fs.renameSync(draft, gitDir);
}

/** Makes a scratch checkout hold exactly `commit`. Ignored files, such as build caches, stay. */
export async function fillScratch(repo: Repository, scratch: Checkout, commit: string): Promise<void> {
  // The caller holds the lock that covers this checkout, so any lock file in it is a dead process's.
  for (const lock of ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "reftable/tables.list.lock"]) {
    removeFile(join(scratch.gitDir, lock));
  }
  await resetHard(repo, scratch, commit);
}
