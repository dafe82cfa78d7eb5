// Writing a checkout's index and files. tests/seam_test.ts lists the few modules that may call each of these.
import fs from "node:fs";
import os from "node:os";
import { join } from "../deps.ts";
import { exists, removeFile } from "../system/files.ts";
import { checkoutFailure } from "./filters.ts";
import { hooksOff } from "./hooks.ts";
import { type LockingCall, runLocking } from "./locks.ts";
import { type Entry, listTreeFiles, nullOid } from "./objects.ts";
import { type Git, type GitCall, gitFailure, type GitResult, nulTerminated } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";
import { type Checkout, gitIn } from "./worktrees.ts";

const MOST_CHECKOUT_WORKERS = 4;

/** Turns off the user's hooks and file monitor, for work in holdfast's own checkouts. */
const withoutHooks = (repo: Repository): GitCall["config"] => ({
  ...hooksOff(repo),
  "core.fsmonitor": "false",
});

/**
 * Takes a checkout from one commit to another. Unlike a hard reset, it refuses to overwrite an edited file.
 * git needs `from` only to tell what is staged, and is quicker without it. Null is for a locked index with nothing staged.
 */
export async function updateCheckout(
  repo: Repository,
  checkout: Checkout,
  { from, to }: { from: string | null; to: string },
  call: GitCall,
  extraConfig: Record<string, string>,
): Promise<void> {
  const git = gitIn(repo, checkout);
  const args = ["read-tree", "-m", "-u", "--no-recurse-submodules", ...from ? [from] : [], to];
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

/** Detaches one of holdfast's own checkouts at `commit`, and discards every change to a tracked file. */
export async function resetHard(repo: Repository, checkout: Checkout, commit: string): Promise<void> {
  const git = gitIn(repo, checkout);
  const config = { ...withoutHooks(repo), "core.sparseCheckout": "false", "core.ignoreStat": "false" };
  const call = { config, ownProcessGroup: true };
  // A check may have switched to a branch, which the reset would then move.
  await git.bytes(["update-ref", "--no-deref", "HEAD", commit], call);
  const args = ["reset", "--quiet", "--hard", "--no-recurse-submodules", commit];
  const result = await git.attempt(args, call);
  if (result.code !== 0) throw checkoutFailure(repo, args, result);
}

/** Stages every change in one of holdfast's own checkouts, new files too. */
export async function stageAll(repo: Repository, checkout: Checkout): Promise<void> {
  const config = { ...withoutHooks(repo), "core.sparseCheckout": "false", "core.safecrlf": "false" };
  await gitIn(repo, checkout).bytes(["add", "--all"], { config, ownProcessGroup: true });
}

/** A call that writes the state of a merge. It may be in a user's lane, where a lock that a kill leaves must be cleared. */
function runMerging(
  repo: Repository,
  checkout: Checkout,
  args: string[],
  call: Omit<LockingCall, "writes">,
): Promise<GitResult> {
  const { gitDir } = checkout;
  return runLocking({ ...repo, git: gitIn(repo, checkout), gitDir }, args, {
    ...call,
    config: { ...withoutHooks(repo), ...call.config },
    writes: ["index", "ORIG_HEAD", "AUTO_MERGE"].map((name) => join(gitDir, name)),
  });
}

async function mustRunMerging(
  repo: Repository,
  checkout: Checkout,
  args: string[],
  input?: string,
): Promise<void> {
  const result = await runMerging(repo, checkout, args, { input });
  if (result.code !== 0) throw gitFailure(args, result);
}

/** In an open merge, stages `paths` as `tree` has them, and overwrites their files. */
export async function stageResolved(
  repo: Repository,
  checkout: Checkout,
  tree: string,
  paths: readonly string[],
): Promise<void> {
  if (paths.length === 0) return;
  const files = new Map(await listTreeFiles(repo, tree));
  const entries = nulTerminated(paths.map((path) => `${files.get(path) ?? `0 ${nullOid(repo)}`}\t${path}`));
  await mustRunMerging(repo, checkout, ["update-index", "-z", "--index-info"], entries);
  for (const path of paths) if (!files.has(path)) removeFile(join(checkout.path, path));
  const input = nulTerminated(paths.filter((path) => files.has(path)));
  await mustRunMerging(repo, checkout, ["checkout-index", "-f", "-u", "-z", "--stdin"], input);
}

/** In an open merge, writes these files as `tree` has them, and makes each unmerged with its three versions. */
export async function stageUnmerged(
  repo: Repository,
  checkout: Checkout,
  tree: string,
  files: readonly { path: string; entries: readonly (Entry | null)[] }[] = [],
): Promise<void> {
  if (files.length === 0) return;
  await stageResolved(repo, checkout, tree, files.map(({ path }) => path));
  const rows = files.flatMap(({ path, entries }) => [
    `0 ${nullOid(repo)}\t${path}`,
    ...entries.flatMap((entry, at) => entry === null ? [] : `${entry} ${at + 1}\t${path}`),
  ]);
  await mustRunMerging(repo, checkout, ["update-index", "-z", "--index-info"], nulTerminated(rows));
}

/** Ends an open merge. The index and the files stay as they are. */
export async function quitMerge(repo: Repository, checkout: Checkout): Promise<void> {
  await mustRunMerging(repo, checkout, ["merge", "--quit"]);
}

/** Writes the tree that a checkout's index holds, less the files in `without`, and returns its id. */
export function writeIndexTree(
  repo: Repository,
  checkout: Checkout,
  without: readonly string[],
): Promise<string> {
  return writeTreeAfter(repo, checkout, async (git, call) => {
    if (without.length === 0) return;
    const input = nulTerminated(without);
    await git.bytes(["update-index", "--force-remove", "-z", "--stdin"], { ...call, input });
  });
}

/** Writes the tree that `git add --all` would stage, less the untracked paths in `without`, and returns its id. */
export function writeFilesTree(
  repo: Repository,
  checkout: Checkout,
  without: readonly string[],
): Promise<string> {
  return writeTreeAfter(
    repo,
    checkout,
    (git, call) => git.bytes(ADD_ALL, { ...call, input: allBut(without) }),
  );
}

/** Stages every change in a lane, but those at or under the paths in `without`. */
export function stageFiles(repo: Repository, checkout: Checkout, without: readonly string[]): Promise<void> {
  return mustRunMerging(repo, checkout, ADD_ALL, allBut(without));
}

/** Stages these paths alone, as they are in the checkout. */
export async function stagePaths(
  repo: Repository,
  checkout: Checkout,
  paths: readonly string[],
): Promise<void> {
  if (paths.length === 0) return;
  await mustRunMerging(repo, checkout, ADD_ALL, nulTerminated(paths.map((path) => `:(literal)${path}`)));
}

const ADD_ALL = ["add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"];

function allBut(paths: readonly string[]): string {
  return nulTerminated([".", ...paths.map((path) => `:(exclude,literal)${path}`)]);
}

/** `change` works on a copy of the index. write-tree stores a cache in the index that it reads, too. */
function writeTreeAfter(
  repo: Repository,
  checkout: Checkout,
  change: (git: Git, call: GitCall) => Promise<unknown>,
): Promise<string> {
  return withTemporaryFolder(repo, async (folder) => {
    const index = join(folder, "index");
    // By the index's time, git knows which files it has to read again.
    fs.cpSync(join(checkout.gitDir, "index"), index, { preserveTimestamps: true, dereference: true });
    const git = gitIn(repo, checkout).with({ env: { GIT_INDEX_FILE: index } });
    const call = {
      config: { ...withoutHooks(repo), "core.splitIndex": "false", "core.safecrlf": "false" },
    };
    await change(git, call);
    return await git.line(["write-tree"], call);
  });
}

/** Runs a plain `git merge` in a checkout of `ours`, whatever the settings say, and stops before the commit. */
export async function startMerge(
  repo: Repository,
  checkout: Checkout,
  { ours, theirs: commit }: { ours: string; theirs: string },
  label: string,
): Promise<void> {
  const args = [
    "merge",
    "--no-commit",
    "--no-ff",
    "--no-squash",
    "--no-autostash",
    "--no-verify-signatures",
    "--no-overwrite-ignore",
    "--no-rerere-autoupdate",
    "--strategy=ort",
    "-m",
    `Merge branch '${label}'`,
    commit,
  ];
  const withOptions = [...repo.settings.subsections("branch", "mergeoptions").keys()];
  const config = {
    "rerere.enabled": "false",
    "submodule.recurse": "false",
    "gc.auto": "0",
    ...Object.fromEntries(withOptions.map((name) => [`branch.${name}.mergeOptions`, ""])),
  };
  // git labels the markers with what this variable says.
  const result = await runMerging(repo, checkout, args, {
    config,
    values: [ours],
    env: { [`GITHEAD_${commit}`]: label },
  });
  if (!exists(join(checkout.gitDir, "MERGE_HEAD"))) throw checkoutFailure(repo, args, result);
}
