// Deleting a job's trash for good. Only `gc` does this.
import { dirname, join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import {
  deleteOwnFolder,
  exists,
  listFolder,
  removeFile,
  removeIfEmpty,
  writeFile,
} from "../system/files.ts";
import { trashEntries, trashFolder } from "./trash.ts";

/** An empty file that is written first and deleted last. Half-deleted trash would otherwise look written to. */
const MARK = "emptying";

/** Whether a `gc` was killed while it emptied this trash. */
export function isBeingEmptied(repo: Repository, id: string): boolean {
  return exists(join(trashFolder(repo, id), MARK));
}

export function emptyTrash(repo: Repository, id: string): void {
  const folder = trashFolder(repo, id);
  if (!exists(folder)) return;
  writeFile(join(folder, MARK), "");
  for (const { elsewhere } of trashEntries(repo, id)) {
    deleteOwnFolder(elsewhere);
    if (listFolder(dirname(elsewhere)).every((name) => name === ".gitignore")) {
      removeFile(join(dirname(elsewhere), ".gitignore"));
      removeIfEmpty(dirname(elsewhere));
    }
  }
  for (const name of listFolder(folder)) if (name !== MARK) deleteOwnFolder(join(folder, name));
  deleteOwnFolder(folder);
}
