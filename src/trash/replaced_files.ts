// Saves an edit that is made while git syncs a checkout. git checks that a file is unedited and replaces it a
// moment later, so each file that it may replace gets a hard link in the trash until the sync is over.
import fs from "node:fs";
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import {
  deleteOwnFolder,
  listFolder,
  lstat,
  makeFolder,
  native,
  removeFile,
  removeIfEmpty,
  writeFile,
} from "../system/files.ts";
import { randomId } from "../system/text.ts";
import { trashFolder } from "./trash.ts";

/** Deleting the last link to this many files takes longer than the rest of a sync, so `gc` does it. */
const MANY = 100;
/** A file this large is always deleted at once, to free its space. */
const LARGE_BYTES = 256 * 1024;

/** The links are spread over subfolders, because adding a name to a small folder is quicker. */
const FILES_A_SUBFOLDER = 64;

/** Folders in a job's trash that start with this hold edits that were saved. */
const SAVED_EDITS = "written-late-";

interface LinkedFile {
  path: string;
  link: string;
  before: fs.Stats;
}

/** The folders in a job's trash that hold such edits. */
export function savedEdits(repo: Repository, id: string): string[] {
  const folder = trashFolder(repo, id);
  return listFolder(folder).filter((name) => name.startsWith(SAVED_EDITS)).map((name) => join(folder, name));
}

export class ReplacedFiles {
  private constructor(
    private readonly repo: Repository,
    private readonly id: string,
    private readonly checkout: Checkout,
    private readonly folder: string,
    private readonly linked: LinkedFile[],
  ) {}

  /** Other threads make the links while this one reads the next files' times. */
  static async link(
    repo: Repository,
    id: string,
    checkout: Checkout,
    paths: string[],
  ): Promise<ReplacedFiles> {
    const folder = join(trashFolder(repo, id), `replaced-${randomId(4)}`);
    const linked = await Promise.all(paths.map((path, at) => {
      const file = `${checkout.path}/${path}`;
      const subfolder = `${folder}/${Math.floor(at / FILES_A_SUBFOLDER)}`;
      if (at % FILES_A_SUBFOLDER === 0) makeFolder(subfolder);
      const link = `${subfolder}/${at}`;
      const before = lstat(file);
      if (!before?.isFile()) return null;
      // On another file system, or one without hard links, git's own check is all there is.
      return new Promise<LinkedFile | null>((done) =>
        fs.link(native(file), link, (error) => done(error ? null : { path, link, before }))
      );
    }));
    return new ReplacedFiles(repo, id, checkout, folder, linked.filter((file) => file !== null));
  }

  /** Tells git to ignore the ctimes that the new links changed, unless a file had changed since the index was written. */
  get gitConfig(): Record<string, string> {
    const indexed = lstat(join(this.checkout.gitDir, "index"))?.mtimeMs ?? 0;
    return this.linked.length > 0 && this.linked.every(({ before }) => before.ctimeMs <= indexed)
      ? { "core.trustctime": "false" }
      : {};
  }

  /** Deletes the links. A file that was edited and then replaced is copied to the trash; returns those copies. */
  release(): string[] {
    const rescued: string[] = [];

    for (const { path, link, before } of this.linked) {
      const after = lstat(link);
      if (
        after && after.nlink <= before.nlink &&
        (after.mtimeMs !== before.mtimeMs || after.size !== before.size)
      ) {
        const kept = join(trashFolder(this.repo, this.id), SAVED_EDITS + randomId(4), path);
        writeFile(kept, fs.readFileSync(link));
        rescued.push(kept);
      }
      if (before.size >= LARGE_BYTES || (after?.nlink ?? 0) > before.nlink) removeFile(link);
    }
    if (this.linked.length < MANY) deleteOwnFolder(this.folder);
    removeIfEmpty(trashFolder(this.repo, this.id));
    return rescued;
  }
}
