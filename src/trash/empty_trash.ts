// Deleting a job's trash for good. Only `gc` does this.
import { dirname, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import {
  deleteOwnFolder,
  deleteWhatIsAllowed,
  exists,
  listFolder,
  removeFile,
  removeIfEmpty,
  writeFile,
} from "../system/files.ts";
import { trashEntries, trashFolder } from "./trash.ts";

/** An empty file that is written first and deleted last. Half-deleted trash would otherwise look written to. */
const MARK = "emptying";

/** Whether a `gc` has begun to empty this trash, and has not finished. */
export function isBeingEmptied(repo: Repository, id: string): boolean {
  return exists(join(trashFolder(repo, id), MARK));
}

/** Returns the folders that this user may not delete. Until they are gone, the trash counts as being emptied. */
export function emptyTrash(repo: Repository, id: string): string[] {
  const folder = trashFolder(repo, id);
  if (!exists(folder)) return [];
  writeFile(join(folder, MARK), "");
  // Only an entry's note names its folder on another file system, so the entry stays for as long as that folder.
  const stuck = trashEntries(repo, id).filter(({ elsewhere }) => !deleteElsewhere(elsewhere));
  const inside = listFolder(folder).filter((name) => name !== MARK).map((name) => join(folder, name))
    .filter((path) => !stuck.some((entry) => entry.folder === path) && !deleteWhatIsAllowed(path));
  const left = [...stuck.map(({ elsewhere }) => elsewhere), ...inside];
  if (left.length === 0) deleteOwnFolder(folder);
  return left;
}

function deleteElsewhere(path: string): boolean {
  if (!deleteWhatIsAllowed(path)) return false;
  if (listFolder(dirname(path)).every((name) => name === ".gitignore")) {
    removeFile(join(dirname(path), ".gitignore"));
    removeIfEmpty(dirname(path));
  }
  return true;
}
