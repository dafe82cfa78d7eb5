// Runs `git diff` as a user would, so that their diff settings, colours and pager apply.
import process from "node:process";
import { gitFailure } from "./process.ts";
import type { Repository } from "./repository.ts";

export interface UserDiff {
  from: string;
  to: string;
  /** Default: the patch. */
  format?: "stat" | "name-only";
  /** Pathspecs, from the caller's folder. */
  paths: string[];
}

function argumentsOf({ from, to, format, paths }: UserDiff, ...options: string[]): string[] {
  return ["diff", ...options, ...format ? [`--${format}`] : [], from, to, "--", ...paths];
}

const folderOf = ({ scratch, top, cwd }: Repository): string | undefined => top && !scratch ? cwd : undefined;

/** Prints to our own output, through the pager where that is a terminal. */
export async function showDiff(repo: Repository, diff: UserDiff): Promise<void> {
  const env = { GIT_EXTERNAL_DIFF: process.env.GIT_EXTERNAL_DIFF };
  const code = await repo.git.attach(argumentsOf(diff), { cwd: folderOf(repo), env });
  // A signal ends git where the reader has stopped reading.
  if (code !== 0 && code !== null) throw gitFailure(["diff"], { code, stderr: "" });
}

/** The same text, for a program: with no colour and no external diff tool. */
export function readDiff(repo: Repository, diff: UserDiff): Promise<string> {
  return repo.git.text(argumentsOf(diff, "--no-color", "--no-ext-diff"), { cwd: folderOf(repo) });
}

/** A changed file. */
export interface FileStat {
  /** From the top of the repository. */
  path: string;
  /** The path that it had, if it was renamed. */
  renamedFrom: string | null;
  /** The lines added. Null for a binary file. */
  added: number | null;
  /** The lines deleted. Null for a binary file. */
  deleted: number | null;
}

export async function readFileStats(repo: Repository, diff: UserDiff): Promise<FileStat[]> {
  const args = argumentsOf(
    { ...diff, format: undefined },
    "--numstat",
    "-z",
    "--find-renames",
    "--no-relative",
  );
  const output = await repo.git.text(args, { cwd: folderOf(repo) });
  const lines = (text?: string): number | null => text === "-" ? null : Number(text);
  return Array.from(
    output.matchAll(/(\d+|-)\t(\d+|-)\t(?:\0([^\0]*)\0)?([^\0]*)\0/g),
    ([, added, deleted, renamedFrom = null, path = ""]) => ({
      path,
      renamedFrom,
      added: lines(added),
      deleted: lines(deleted),
    }),
  );
}
