// Which commits would be lost if holdfast's pins, a worktree's admin folder or a whole object store were deleted.
import { basename, join } from "../deps.ts";
import { listFolder, readText, walk, writeFile } from "../system/files.ts";
import { isOid } from "./objects.ts";
import { type Git, lines } from "./process.ts";
import { ownRefsFolder, refStorageOf } from "./ref_storage.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";
import { quotePath } from "./write_commits.ts";

const rowsOf = (text: string): string[] => text.split("\n").slice(0, -1);

/**
 * Those of `commits` that no branch, tag, stash, other shared ref or worktree's HEAD has in its history.
 * Pins and reflogs do not count, because they expire. A commit that is gone already is left out.
 */
export async function commitsWithoutHolder(repo: Repository, commits: string[]): Promise<string[]> {
  if (commits.length === 0) return [];
  const holders = ["--exclude=refs/holdfast/*", "--exclude=refs/worktree/*", "--all"];
  const listing = await repo.git.text(["rev-list", "--ignore-missing", "--stdin", "--not", ...holders], {
    input: lines(new Set(commits)),
  });
  const unheld = new Set(rowsOf(listing));
  return commits.filter((commit) => unheld.has(commit));
}

/** `commits` and their ancestors, as far as no branch, tag or remote's branch has them. */
export async function commitsOnNoBranch(repo: Repository, commits: string[]): Promise<Set<string>> {
  if (commits.length === 0) return new Set();
  const args = ["rev-list", "--stdin", "--not", "--branches", "--tags", "--remotes"];
  return new Set(rowsOf(await repo.git.text(args, { input: lines(commits) })));
}

/**
 * The commits that `revisions` name in the worktree whose admin folder is `gitDir`. That folder may lie in the trash,
 * and have been `formerGitDir`.
 */
async function commitsIn(
  repo: Repository,
  gitDir: string,
  revisions: string[],
  formerGitDir = gitDir,
): Promise<string[]> {
  if (formerGitDir !== gitDir && refStorageOf(repo).isApart) {
    // git finds refs that lie apart by the admin folder's name, so it is given an empty folder of the former name.
    return await withTemporaryFolder(repo, (folder) => {
      const standIn = join(folder, basename(formerGitDir));
      writeFile(join(standIn, "HEAD"), "ref: refs/heads/.invalid\n");
      writeFile(join(standIn, "commondir"), `${repo.commonDir}\n`);
      return commitsIn(repo, standIn, revisions);
    });
  }
  const env = { GIT_DIR: gitDir, GIT_COMMON_DIR: repo.commonDir, GIT_WORK_TREE: gitDir };
  return rowsOf(
    await repo.git.text(["rev-list", "--no-walk", "--ignore-missing", ...revisions, "--"], { env }),
  );
}

/** The commits of a worktree's own refs, under `refs/worktree/`. git is asked only if there is a sign of any. */
export async function commitsOfOwnRefs(
  repo: Repository,
  gitDir: string,
  formerGitDir = gitDir,
): Promise<string[]> {
  const ownRefs = refStorageOf(repo).isApart ? ownRefsFolder(repo, formerGitDir) : gitDir;
  const [files, tables] = [join(ownRefs, "refs/worktree"), join(ownRefs, "reftable")];
  const inTables = listFolder(tables).some((file) => readText(join(tables, file))?.includes("worktree/"));
  // git does not list the ref files of an admin folder that has been moved. They are never packed.
  const inFiles = Array.from(walk(files)).filter(({ isFolder }) => !isFolder)
    .map(({ path }) => readText(join(files, path))?.trim()).filter(isOid);
  const revisions = inTables ? ["--glob=refs/worktree/*"] : inFiles;
  return revisions.length > 0 ? await commitsIn(repo, gitDir, revisions, formerGitDir) : [];
}

const REFS_OF_OPERATIONS = ["MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
const FILES_OF_OPERATIONS = [
  ...["rebase-merge", "rebase-apply"].flatMap((folder) =>
    ["orig-head", "onto", "autostash"].map((file) => `${folder}/${file}`)
  ),
  "MERGE_HEAD",
  "BISECT_START",
  "sequencer/head",
];

/** The commits that a merge, a rebase or the like needs to go on, or to be called off. */
export async function commitsOfOperation(repo: Repository, gitDir: string): Promise<string[]> {
  const inFiles = FILES_OF_OPERATIONS.flatMap((file) => readText(join(gitDir, file))?.split("\n") ?? []);
  return await commitsIn(repo, gitDir, [...REFS_OF_OPERATIONS, ...inFiles.filter(isOid)]);
}

/** The commit of a trashed worktree's HEAD, unless that is known to be on a branch. */
export async function detachedHead(
  repo: Repository,
  gitDir: string,
  formerGitDir: string,
): Promise<string[]> {
  if (!refStorageOf(repo).hasPlainFiles) return await commitsIn(repo, gitDir, ["HEAD"], formerGitDir);
  return [readText(join(gitDir, "HEAD"))?.trim()].filter(isOid);
}

/** Runs git in any git folder, such as a submodule's, even if the checkout that it names is gone. */
function gitInStore(repo: Repository, store: string): Git {
  return repo.git.with({ cwd: store, env: { GIT_DIR: store, GIT_WORK_TREE: store } });
}

/**
 * The newest of the commits that the refs and stashes of the git folder `store` hold, and that neither its
 * remotes' branches nor the refs of the git folder `other` do.
 */
export async function commitsOnlyIn(repo: Repository, store: string, other: string): Promise<string[]> {
  const git = gitInStore(repo, store);
  const [stashes, known] = await Promise.all([
    git.text(["rev-list", "--ignore-missing", "--walk-reflogs", "refs/stash", "--"]),
    gitInStore(repo, other).text(["rev-list", "--no-walk", "--all"]),
  ]);
  const listing = await git.text(["rev-list", "--parents", "--stdin", "--all", "--not", "--remotes"], {
    input: stashes + lines(rowsOf(known).map((commit) => `^${commit}`)),
    env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: quotePath(join(other, "objects")) },
  });
  const rows = rowsOf(listing).map((row) => row.split(" "));
  const parents = new Set(rows.flatMap((row) => row.slice(1)));
  return rows.flatMap(([commit = ""]) => parents.has(commit) ? [] : [commit]);
}
