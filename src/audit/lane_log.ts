// A lane's reflog: its branch's, or for a detached worktree that of its HEAD.
import { basename } from "../deps.ts";
import { branchRef, readReflogs, type ReflogEntry } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { adminFolders } from "../git/worktrees.ts";
import { isDetachedLane } from "./lanes.ts";

/** By lane, the ref under which git logs it. The main worktree on a detached HEAD is left out. */
export function loggedRefs(repo: Repository, names: readonly string[]): Map<string, string> {
  const admins = names.some(isDetachedLane) ? adminFolders(repo) : [];
  const heads = new Map(admins.map(({ path, gitDir }) => [path, `worktrees/${basename(gitDir)}/HEAD`]));
  return new Map(names.flatMap((name) => {
    const ref = isDetachedLane(name) ? heads.get(name) : branchRef(name);
    return ref ? [[name, ref]] : [];
  }));
}

/** By lane, newest entry first. */
export async function readLaneLogs(
  repo: Repository,
  names: readonly string[],
): Promise<Map<string, ReflogEntry[]>> {
  const refs = loggedRefs(repo, names);
  const logs = await readReflogs(repo, [...refs.values()]);
  return new Map(Array.from(refs, ([name, ref]) => {
    const log = logs.get(ref) ?? [];
    return [name, isDetachedLane(name) ? sinceCheckout(log) : log];
  }));
}

/** A detached lane begins at its last checkout, as a branch that was made there would. A new worktree logs no message. */
function sinceCheckout(log: ReflogEntry[]): ReflogEntry[] {
  const at = log.findIndex(({ message }) => message === "" || message.startsWith("checkout: "));
  const start = log[at];
  return start ? [...log.slice(0, at), { ...start, message: "branch: Created from HEAD" }] : log;
}
