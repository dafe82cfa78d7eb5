// Giving a lane its worktree.
import fs from "node:fs";
import { dirname, join, relative } from "../deps.ts";
import { addLockedWorktree, unlockWorktree } from "../git/add_worktree.ts";
import { setSetting } from "../git/config.ts";
import { checkoutFailure } from "../git/filters.ts";
import { branchRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type Checkout, writeLinks } from "../git/worktree_links.ts";
import { adminFolders, listWorktrees, type Worktree } from "../git/worktrees.ts";
import { checkOutFromIndex } from "../git/write_checkout.ts";
import type { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import {
  deleteOwnFolder,
  exists,
  isWithin,
  readText,
  realPath,
  removeIfEmpty,
  writeFile,
} from "../system/files.ts";
import { START_MARK } from "./half_made.ts";
import { INSIDE } from "./lane_place.ts";

export async function addWorktree(context: Context, name: string, path: string): Promise<void> {
  const { repo } = context;
  context.step(`Checking ${name} out`);
  // While git makes one worktree, it cannot list them to make another.
  await withLock(context, "new worktrees", name, async () => {
    hideFromEnclosingCheckout(repo, await listWorktrees(repo), path);
    const result = await addLockedWorktree(repo, path, name, START_MARK + name);
    const made = adminFolders(repo).find((admin) => admin.path === realPath(path));
    if (!made || !exists(join(made.gitDir, "index"))) throw checkoutFailure(repo, ["worktree"], result);
    if (result.code !== 0) context.warn(`The post-checkout hook failed in ${path}. ${result.stderr}`.trim());
    else if (result.stderr.trim()) context.note(result.stderr.trim());
    await unlockWorktree(repo, path);
  });
}

/** A lane inside another checkout would otherwise show there as untracked. */
function hideFromEnclosingCheckout(repo: Repository, worktrees: Worktree[], path: string): void {
  const outer =
    worktrees.filter((worktree) => isWithin(dirname(path), worktree.path)).sort((a, b) =>
      b.path.length - a.path.length
    )[0];
  if (!outer) return;
  const inner = relative(outer.path, path);
  const rule = `/${(inner.startsWith(`${INSIDE}/`) ? INSIDE : inner).replace(/[\\*?[ ]/g, "\\$&")}/`;
  const file = join(repo.commonDir, "info", "exclude");
  const text = readText(file) ?? "";
  if (text.split(/\r?\n/).includes(rule)) return;
  if (!exists(file)) writeFile(file, "");
  fs.appendFileSync(file, `${text === "" || text.endsWith("\n") ? "" : "\n"}${rule}\n`);
}

/** Makes the folder of a worktree again from its index, so that staged work comes back too. */
export async function refillWorktree(repo: Repository, { path, gitDir }: Checkout): Promise<void> {
  const draft = `${path}.holdfast-draft`;
  deleteOwnFolder(draft);
  writeFile(join(draft, ".git"), `gitdir: ${gitDir}\n`);
  await checkOutFromIndex(repo, { path: draft, gitDir }, "all");
  hideFromEnclosingCheckout(repo, await listWorktrees(repo), path);
  writeLinks({ path, gitDir }, { path: draft, gitDir });
  removeIfEmpty(path);
  fs.renameSync(draft, path);
}

/** As `git switch` does for a branch that it makes from the remote's. */
export async function trackRemote(repo: Repository, name: string, remote: string): Promise<void> {
  await setSetting(repo, `branch.${name}.remote`, remote);
  await setSetting(repo, `branch.${name}.merge`, branchRef(name));
}
