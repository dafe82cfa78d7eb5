// Finds out who is working in each worktree, from the folders in which processes stand.
import { basename } from "../deps.ts";
import type { Worktree } from "../git/worktrees.ts";
import { groupBy } from "../system/collections.ts";
import { callingProcesses, isInFolder, processName, standingProcesses } from "../system/processes.ts";

/** Outside Linux, each name takes a run of `ps`. */
const MOST_PROCESSES = 5;
const SHELL = /^(ba|z|da|fi|k|t?c)?sh$|^nu$/;

/**
 * By worktree path, the names of the programs that stand in it, shells last. git does not count, nor do the
 * caller's processes in its worktree, `here`. A process in a worktree inside another counts for the inner one.
 */
export function programsByWorktree(
  worktrees: readonly Worktree[],
  here: string | null,
): Map<string, string[]> {
  const innerFirst = worktrees.map(({ path }) => path).sort((a, b) => b.length - a.length);
  const others = standingProcesses().filter(({ folder }) => folder);
  const byPath = groupBy(others, (one) => innerFirst.find((path) => isInFolder(one, path)));
  return new Map(innerFirst.map((path) => {
    const callers = path === here ? callingProcesses() : undefined;
    const names = (byPath.get(path) ?? []).filter(({ pid }) => !callers?.has(pid)).slice(0, MOST_PROCESSES)
      .map(({ pid }) => basename(processName(pid)).replace(/^-/, ""))
      .filter((name) => name !== "" && name !== "git");
    return [path, [...new Set(names)].sort((a, b) => Number(SHELL.test(a)) - Number(SHELL.test(b)))];
  }));
}
