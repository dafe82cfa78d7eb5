// Tells cheaply, with no git call, whether a status that was read earlier may be out of date.
import { join } from "../deps.ts";
import { refStorageOf } from "../git/ref_storage.ts";
import type { Repository } from "../git/repository.ts";
import { JOURNAL } from "../records/journal.ts";
import { logsFolder } from "../repo/logs.ts";
import { fileStamp, listFolder, walk } from "../system/files.ts";

/**
 * Changes when a branch, an index, a HEAD, a worktree or a landing does. git and holdfast replace each such file by a
 * rename, which changes the time of its folder. An edit that has not been staged does not show.
 */
export function repositoryStamp(repo: Repository): string {
  const { commonDir } = repo;
  const { folder } = refStorageOf(repo);
  const admins = join(commonDir, "worktrees");
  const refFolders = ["refs/heads", "refs/remotes"].map((name) => join(folder, name)).flatMap((root) => [
    root,
    ...[...walk(root)].filter(({ isFolder }) => isFolder).map(({ path }) => join(root, path)),
  ]);
  return [
    commonDir,
    join(folder, "reftable"),
    ...refFolders,
    admins,
    ...listFolder(admins).map((name) => join(admins, name)),
    join(JOURNAL.folder(repo), "open"),
    logsFolder(repo),
  ].map(fileStamp).join();
}
