// Writing a checkout's index and files. tests/seam_test.ts lists the few modules that may call each of these.
import fs from "node:fs";
import os from "node:os";
import { join } from "../deps.ts";
import { exists } from "../system/files.ts";
import { type Entry, nullOid } from "./objects.ts";
import { type GitCall, gitFailure, nulTerminated } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";
import { type Checkout, gitIn } from "./worktrees.ts";

const MOST_CHECKOUT_WORKERS = 4;

/** Turns off the user's hooks and file monitor, for work in holdfast's own checkouts. */
const WITHOUT_HOOKS: GitCall = { config: { "core.hooksPath": "/dev/null", "core.fsmonitor": "false" } };

/** Takes a checkout from one commit to another. Unlike a hard reset, it refuses to overwrite an edited file. */
export async function readTwoTrees(
  repo: Repository,
  checkout: Checkout,
  { from, to }: { from: string; to: string },
  call: GitCall,
  extraConfig: Record<string, string>,
): Promise<void> {
  const git = gitIn(repo, checkout);
  const args = ["read-tree", "-m", "-u", "--no-recurse-submodules", from, to];
  // git writes many files in parallel only if it is told to.
  const config = {
    "checkout.workers": repo.settings.get("checkout.workers") ??
      String(Math.min(MOST_CHECKOUT_WORKERS, os.availableParallelism())),
  };
  const first = await git.attempt(args, { ...call, config: { ...config, ...extraConfig } });
  if (first.code === 0) return;
  // A file that was only touched looks edited until the index is refreshed.
  await git.attempt(["update-index", "-q", "--refresh"], call);
  if ((await git.attempt(args, { ...call, config })).code !== 0) throw gitFailure(args, first);
}

/** Puts entries into the index, and leaves the files alone. A null entry removes its path. */
export async function stageEntries(
  repo: Repository,
  checkout: Checkout,
  entries: readonly { path: string; to: Entry | null }[],
  call: GitCall,
): Promise<void> {
  const input = nulTerminated(entries.map(({ path, to }) => `${to ?? `0 ${nullOid(repo)}`}\t${path}`));
  await gitIn(repo, checkout).bytes(["update-index", "-z", "--index-info"], { ...call, input });
}

/** Writes absent files from the index: those at `paths`, or all. It overwrites none. */
export async function checkOutFromIndex(
  repo: Repository,
  checkout: Checkout,
  paths: string[] | "all",
  call: GitCall = { ownProcessGroup: true },
): Promise<void> {
  const git = gitIn(repo, checkout);
  if (paths === "all") await git.bytes(["checkout-index", "--all"], call);
  else await git.bytes(["checkout-index", "-u", "-z", "--stdin"], { ...call, input: nulTerminated(paths) });
}

/** Detaches one of holdfast's own checkouts at `commit`, and discards all but its ignored files. */
export async function resetHard(repo: Repository, checkout: Checkout, commit: string): Promise<void> {
  const git = gitIn(repo, checkout);
  const call = { config: { ...WITHOUT_HOOKS.config, "core.sparseCheckout": "false" }, ownProcessGroup: true };
  // A check may have switched to a branch, which the reset would then move.
  await git.bytes(["update-ref", "--no-deref", "HEAD", commit], call);
  await git.bytes(["reset", "--quiet", "--hard", "--no-recurse-submodules", commit], call);
  await git.bytes(["clean", "-ffdq"], call);
}

/** Writes the tree that a checkout's index holds, and returns its id. */
export function writeIndexTree(repo: Repository, checkout: Checkout): Promise<string> {
  // write-tree stores a cache in the index that it reads, and a refusal must leave the real one as it is.
  return withTemporaryFolder(repo, (folder) => {
    const index = join(folder, "index");
    fs.copyFileSync(join(checkout.gitDir, "index"), index);
    return gitIn(repo, checkout).line(["write-tree"], { ...WITHOUT_HOOKS, env: { GIT_INDEX_FILE: index } });
  });
}

/** Runs a plain `git merge`, whatever the settings say, and stops before the commit. */
export async function startMerge(
  repo: Repository,
  checkout: Checkout,
  commit: string,
  label: string,
): Promise<void> {
  const plainly = [
    "--no-commit",
    "--no-ff",
    "--no-squash",
    "--no-autostash",
    "--no-verify-signatures",
    "--no-overwrite-ignore",
  ];
  const args = [
    "merge",
    ...plainly,
    "--no-rerere-autoupdate",
    "--strategy=ort",
    "-m",
    `Merge branch '${label}'`,
    commit,
  ];
  const config = {
    ...WITHOUT_HOOKS.config,
    "rerere.enabled": "false",
    "submodule.recurse": "false",
    "gc.auto": "0",
  };
  // git labels the markers with what this variable says.
  const result = await gitIn(repo, checkout).attempt(args, {
    config,
    ownProcessGroup: true,
    env: { [`GITHEAD_${commit}`]: label },
  });
  if (!exists(join(checkout.gitDir, "MERGE_HEAD"))) throw gitFailure(args, result);
}
