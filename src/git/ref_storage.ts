// Where git keeps a repository's refs. Since git 2.54 that may be a folder outside the git folder, named by a URI.
import process from "node:process";
import { basename, join, resolve } from "../deps.ts";
import type { Repository } from "./repository.ts";

interface RefStorage {
  isReftable: boolean;
  /** The folder that has `refs/`, `logs/` and `packed-refs`, or `reftable/`. */
  folder: string;
  /** Whether that is another folder than the common git folder. */
  isApart: boolean;
  /** Whether HEAD and the other refs of a worktree are files in its admin folder. */
  hasPlainFiles: boolean;
}

export function refStorageOf({ settings, commonDir }: Repository): RefStorage {
  const value = process.env.GIT_REFERENCE_BACKEND || settings.get("extensions.refstorage") || "files";
  const [, format, path] = /^(.*?)(?::\/\/(.*))?$/s.exec(value) ?? [];
  const [isReftable, folder] = [format === "reftable", resolve(commonDir, path ?? "")];
  const isApart = folder !== commonDir;
  return { isReftable, folder, isApart, hasPlainFiles: !isReftable && !isApart };
}

/** The folder that has the HEAD and the other own refs of the worktree whose admin folder is `gitDir`. */
export function ownRefsFolder(repo: Repository, gitDir: string): string {
  const { folder, isApart } = refStorageOf(repo);
  if (!isApart) return gitDir;
  return gitDir === repo.commonDir ? folder : join(folder, "worktrees", basename(gitDir));
}
