// Shows that a process lives to those who share a folder and a kernel with it, but cannot see its process id,
// as in another container. The process holds a named pipe open, and the kernel closes it however the process
// ends. The owner holds the reading end, and its children that must be waited for hold the writing end.
import fs from "node:fs";
import process from "node:process";
import { join } from "../deps.ts";
import { hasCode } from "./errors.ts";
import { listFolder, lstat, makeFolder, removeFile } from "./files.ts";
import { applySharing } from "./sharing.ts";
import { runToEnd } from "./spawn.ts";
import { randomId } from "./text.ts";

const { O_NONBLOCK, O_RDONLY, O_WRONLY } = fs.constants;

/** A pipe has its draft name only for an instant. An older draft was left by a kill. */
const DRAFT_EXPIRES_MS = 60_000;

/** ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs, by their numbers in statfs(2). */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];

/** What others need in order to find a lifeline. */
export interface LifelineMark {
  /** The pipe's name in the folder. */
  file: string;
  /** Its device and inode. Through another mount, or in a copy, the same name may be another pipe. */
  inode: string;
}

export interface OpenPipe {
  mark: LifelineMark;
  reader: number;
  writer: number;
}

const inodeOf = ({ dev, ino }: fs.Stats): string => `${dev}:${ino}`;

/** One folder of lifelines: ours, while we hold it, and those of other processes. */
export class Lifelines {
  private holders = 0;
  private opening: Promise<void> = Promise.resolve();
  private own: OpenPipe | null = null;

  constructor(private readonly folder: string) {}

  /** The descriptor that a child inherits in order to count for `hasChildren`. */
  get forChild(): number | undefined {
    return this.own?.writer;
  }

  /** Holds our lifeline while `work` runs. Calls that overlap share one. There is no mark where none can be made. */
  async hold<T>(work: (mark: LifelineMark | undefined) => Promise<T>): Promise<T> {
    if (this.holders++ === 0) this.opening = this.open();
    try {
      await this.opening;
      return await work(this.own?.mark);
    } finally {
      if (--this.holders === 0) this.close();
    }
  }

  /** Whether the folder is known to lie on a disk of this machine. */
  isOnLocalDisk(): boolean {
    return process.platform === "linux" && LOCAL_FILE_SYSTEMS.includes(fs.statfsSync(this.folder).type >>> 0);
  }

  /** Whether the owner still lives. Null where the pipe gives no answer. */
  isHeld(mark: LifelineMark): boolean | null {
    const path = this.pathOf(mark);
    return path === null ? null : hasReader(path);
  }

  /** Whether a child of a dead owner still runs. */
  hasChildren(mark: LifelineMark): boolean {
    const path = this.pathOf(mark);
    return path !== null && hasWriter(path);
  }

  /** Removes the pipes of dead owners, except those that `stillNamed` finds in a record. */
  removeAbandoned(stillNamed: () => (LifelineMark | undefined)[]): void {
    const isInTheMaking = (file: string): boolean =>
      file.endsWith(".tmp") && Date.now() - (lstat(join(this.folder, file))?.mtimeMs ?? 0) < DRAFT_EXPIRES_MS;
    const abandoned = listFolder(this.folder).filter((file) =>
      /\.fifo(\.tmp)?$/.test(file) && !isInTheMaking(file) && hasReader(join(this.folder, file)) === false
    );
    if (abandoned.length === 0) return;
    const needed = new Set(stillNamed().map((mark) => mark?.file));
    for (const file of abandoned) if (!needed.has(file)) removeFile(join(this.folder, file));
  }

  private pathOf({ file, inode }: LifelineMark): string | null {
    const path = join(this.folder, file);
    const stats = lstat(path);
    return stats?.isFIFO() && inodeOf(stats) === inode ? path : null;
  }

  private async open(): Promise<void> {
    // Only Linux has containers that share its kernel.
    if (process.platform !== "linux") return;
    this.own = await openNewPipe(this.folder, `${randomId(12)}.fifo`);
  }

  private close(): void {
    if (!this.own) return;
    const { mark, reader, writer } = this.own;
    this.own = null;
    for (const descriptor of [reader, writer]) fs.closeSync(descriptor);
    removeFile(join(this.folder, mark.file));
  }
}

/** Makes a named pipe, and opens both ends. Null without `mkfifo`, or on a file system that has no pipes. */
export async function openNewPipe(folder: string, file: string): Promise<OpenPipe | null> {
  const draft = join(folder, `${file}.tmp`);
  makeFolder(folder);
  // The runtimes have no call that makes a named pipe.
  await runToEnd("mkfifo", [draft], { cwd: folder, env: process.env, detached: false }).catch(() => {});
  if (!lstat(draft)?.isFIFO()) return null;
  const reader = fs.openSync(draft, O_RDONLY | O_NONBLOCK);
  const writer = fs.openSync(draft, O_WRONLY | O_NONBLOCK);
  applySharing(draft);
  fs.renameSync(draft, join(folder, file));
  return { mark: { file, inode: inodeOf(fs.fstatSync(reader)) }, reader, writer };
}

/** Opening a pipe to write, without waiting, fails with ENXIO where nobody reads it. See fifo(7). */
function hasReader(path: string): boolean | null {
  try {
    fs.closeSync(fs.openSync(path, O_WRONLY | O_NONBLOCK));
    return true;
  } catch (error) {
    return hasCode(error, "ENXIO") ? false : null;
  }
}

/** Reading an empty pipe, without waiting, fails with EAGAIN only where somebody could write to it. See pipe(7). */
function hasWriter(path: string): boolean {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(path, O_RDONLY | O_NONBLOCK);
    return fs.readSync(descriptor, new Uint8Array(1)) > 0;
  } catch (error) {
    return hasCode(error, "EAGAIN");
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}
