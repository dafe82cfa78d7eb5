// Commits what an agent has left in its lane, as `git add --all` and `git commit` would, and safely under a kill.
import { proveFastForward } from "../claim/branch_proof.ts";
import { join } from "../deps.ts";
import { readCheckout, readHead, uncommittedPaths } from "../git/checkout.ts";
import { lookUpCommit } from "../git/commits.ts";
import { installedHooks, runHook } from "../git/hooks.ts";
import { readSignatures } from "../git/identity.ts";
import { branchRef } from "../git/refs.ts";
import { type Repository, seenFrom } from "../git/repository.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { stageFiles, stagePaths, writeIndexTree } from "../git/write_checkout.ts";
import { notBefore, writeUserCommits } from "../git/write_commits.ts";
import { untrackedNonWork } from "../lane/uncommitted.ts";
import { checkoutsOf } from "../preflight.ts";
import { commitMessageHook } from "../publish/hooks.ts";
import { publishStaged } from "../publish/publish.ts";
import type { Context } from "../repo/context.ts";
import { sleep } from "../system/async.ts";
import { hasCode, must, refusal } from "../system/errors.ts";
import { exists, fileStamp, isWithin, lstat, removeFile } from "../system/files.ts";
import { standingProcesses } from "../system/processes.ts";
import { randomId } from "../system/text.ts";

/** A lock of git's that stays unchanged for this long, with no process in the lane, was left by a killed git. */
const LOCK_PATIENCE_MS = 1000;

export async function worktreeOfLane(repo: Repository, lane: string): Promise<Worktree | undefined> {
  return checkoutsOf(await listWorktrees(repo), branchRef(lane))[0];
}

/** What is uncommitted in a lane that no agent has entered: each path, with its file's stamp. */
export async function uncommittedStamps(repo: Repository, lane: string): Promise<Record<string, string>> {
  const worktree = must(await worktreeOfLane(repo, lane), `the worktree of ${lane}`);
  const paths = uncommittedPaths(await readCheckout(repo, worktree, { others: true }));
  return Object.fromEntries(paths.map((path) => [path, fileStamp(join(worktree.path, path))]));
}

/** Removes the locks of a git that was killed with the agent. */
export async function clearAgentsLocks(repo: Repository, { path, gitDir, ref }: Worktree): Promise<void> {
  const locks = [join(gitDir, "index"), join(gitDir, "HEAD"), join(repo.commonDir, ref ?? "")]
    .map((file) => `${file}.lock`).filter(exists);
  if (locks.length === 0) return;
  const stamps = locks.map(fileStamp);
  await sleep(LOCK_PATIENCE_MS);
  if (standingProcesses().some(({ folder }) => isWithin(folder, path))) return;
  locks.filter((lock, at) => fileStamp(lock) === stamps[at]).forEach(removeFile);
}

export interface Leftovers {
  message: string;
  /** When the agent's turn began and ended, in milliseconds. */
  turn: { from: number; to: number };
  leftBySetup?: Record<string, string>;
}

/** A task's title is seldom a conventional commit's subject, so the `commit-msg` hook is offered that form too. */
async function acceptedMessage(context: Context, ref: string, message: string): Promise<string> {
  const hook = await commitMessageHook(context, ref);
  if (!hook) return message;
  const conventional = `chore: ${
    message.replace(/^./u, (first) => first.toLowerCase()).replace(/\.+\n/, "\n")
  }`;
  return await hook(message, "the changes").catch((refused: unknown) =>
    hasCode(refused, "hook-failed")
      ? hook(conventional, "the changes").catch(() => Promise.reject(refused))
      : Promise.reject(refused)
  );
}

/** An open merge is only staged, as `update` has to verify it. Throws `hook-failed` where a hook refuses the commit. */
export async function commitLeftovers(
  context: Context,
  worktree: Worktree,
  { message, turn, leftBySetup = {} }: Leftovers,
): Promise<void> {
  const { repo } = context;
  const state = await readCheckout(repo, worktree, { others: true });
  if (uncommittedPaths(state).length === 0 || (worktree.operation ?? "merge") !== "merge") return;
  const fileOf = (path: string): string => join(worktree.path, path);
  const isUntouched = (path: string): boolean => {
    const writtenAt = lstat(fileOf(path))?.mtimeMs ?? turn.from;
    return writtenAt < turn.from || writtenAt > turn.to;
  };
  // A conflict that the agent has not touched stays one, as a binary file shows no markers. Newer git stages an
  // unmerged path even where a pathspec excludes it, so until then only the touched conflicts are staged.
  const touched = state.unmerged.filter((path) => !isUntouched(path));
  if (touched.length < state.unmerged.length) return await stagePaths(repo, worktree, touched);
  await stageFiles(repo, worktree, [
    ...await untrackedNonWork(repo, worktree),
    ...Object.keys(leftBySetup).filter((path) =>
      path.endsWith("/") || fileStamp(fileOf(path)) === leftBySetup[path]
    ),
  ]);
  if (worktree.operation) return;

  const head = await lookUpCommit(repo, await readHead(repo, worktree));
  let tree = await writeIndexTree(repo, worktree, []);
  if (tree === head.tree) return;
  const inLane = await seenFrom(repo, worktree);
  if ((await installedHooks(inLane, ["pre-commit"])).length > 0) {
    const { isOk, output } = await runHook(inLane, "pre-commit", []);
    if (!isOk) throw refusal("hook-failed", `The pre-commit hook refuses the changes.\n${output}`.trimEnd());
    tree = await writeIndexTree(repo, worktree, []);
  }
  const ref = must(worktree.ref);
  const commit = { parents: [head.oid], tree, message: await acceptedMessage(context, ref, message) };
  const { oid } = must(
    (await writeUserCommits(repo, [commit], notBefore(await readSignatures(inLane), [head])))[0],
  );
  await publishStaged(context, await proveFastForward(repo, ref, head.oid, oid), {
    id: randomId(),
    reason: "commit",
  });
}
