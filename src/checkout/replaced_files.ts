// git checks that files are unedited and then replaces them, and what is written in between would be lost.
// So each has a second name in the trash for that time.
import fs from "node:fs";
import { join } from "../deps.ts";
import {
  deleteOwnFolder,
  lstat,
  makeFolder,
  native,
  removeFile,
  removeIfEmpty,
  writeFile,
} from "../system/files.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { randomId } from "../system/text.ts";
import { trashFolder } from "./trash.ts";

/** Freeing this many files takes longer than the rest of a sync, so that is left to `gc`. */
const MANY = 100;
/** But a file this large is not worth its space. */
const LARGE_BYTES = 256 * 1024;

/** Adding a name to a small folder is quicker. */
const FILES_A_SUBFOLDER = 64;

interface Twin {
  path: string;
  twin: string;
  before: fs.Stats;
}

export class ReplacedFiles {
  private readonly twins: Twin[] = [];
  private readonly folder: string;

  constructor(
    private readonly repo: Repository,
    private readonly id: string,
    private readonly checkout: Checkout,
    paths: string[],
  ) {
    this.folder = join(trashFolder(repo, id), `replaced-${randomId(4)}`);

    for (const [at, path] of paths.entries()) {
      const file = `${checkout.path}/${path}`;
      const subfolder = `${this.folder}/${Math.floor(at / FILES_A_SUBFOLDER)}`;
      if (at % FILES_A_SUBFOLDER === 0) makeFolder(subfolder);
      const twin = `${subfolder}/${at}`;
      const before = lstat(file);
      if (!before?.isFile()) continue;
      try {
        fs.linkSync(native(file), twin);
      } catch {
        // Another file system, or one without hard links: git's own check is then all there is.
        break;
      }
      this.twins.push({ path, twin, before });
    }
  }

  /** A new link changes a file's ctime. git need not mind that, unless one had changed since the index was written. */
  get gitConfig(): Record<string, string> {
    const indexed = lstat(join(this.checkout.gitDir, "index"))?.mtimeMs ?? 0;
    return this.twins.length > 0 && this.twins.every(({ before }) => before.ctimeMs <= indexed)
      ? { "core.trustctime": "false" }
      : {};
  }

  /** Drops the second names. Returns where each file now lies that was written to and then replaced. */
  release(): string[] {
    const rescued: string[] = [];

    for (const { path, twin, before } of this.twins) {
      const after = lstat(twin);
      if (
        after && after.nlink <= before.nlink &&
        (after.mtimeMs !== before.mtimeMs || after.size !== before.size)
      ) {
        const kept = join(trashFolder(this.repo, this.id), `written-late-${randomId(4)}`, path);
        writeFile(kept, fs.readFileSync(twin));
        rescued.push(kept);
      }
      if (before.size >= LARGE_BYTES || (after?.nlink ?? 0) > before.nlink) removeFile(twin);
    }
    if (this.twins.length < MANY) deleteOwnFolder(this.folder);
    removeIfEmpty(trashFolder(this.repo, this.id));
    return rescued;
  }
}
