// `copy`: bringing ignored files, such as `.env`, from the user's checkout into a new lane or a scratch checkout.
import fs from "node:fs";
import { basename, dirname, join, resolve } from "../deps.ts";
import { listIgnored } from "../git/checkout.ts";
import type { Checkout } from "../git/worktree_links.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { checkoutsOf } from "../preflight.ts";
import type { Context } from "../repo/context.ts";
import { findNamed } from "../repo/patterns.ts";
import type { Target } from "../repo/target.ts";
import {
  deleteOwnFolder,
  fileStamp,
  isWithin,
  listFolder,
  lstat,
  makeFolder,
  realPath,
  refuseOversized,
  walk,
} from "../system/files.ts";
import { linkLeadingOut } from "../system/links.ts";

/** The file in which Claude Code and other tools list the ignored files that a new worktree needs. */
const INCLUDE_FILE = ".worktreeinclude";

/** A file or folder that `copy` names. */
export interface Copy {
  /** The checkout that has it. */
  source: string;
  path: string;
}

/**
 * What there is to copy into `folder`, by `copy` and `.worktreeinclude`: from the target's checkout, and else from the
 * main worktree.
 */
export async function findCopies(context: Context, { ref, config }: Target, folder: string): Promise<Copy[]> {
  const { repo } = context;
  const worktrees = (await listWorktrees(repo)).filter(({ isMissing, path }) =>
    !isMissing && path !== folder
  );
  const sources = new Set([...checkoutsOf(worktrees, ref), ...worktrees.filter(({ isMain }) => isMain)]);
  const lists = [config.copy, readIncludeFile(context, [...sources])].filter(({ length }) => length > 0);
  const checkouts = [folder, ...worktrees.map(({ path }) => path)];
  const copies = new Map<string, Copy>();
  for (const source of lists.length > 0 ? sources : []) {
    const ignored = (await listIgnored(repo, source)).map((path) => path.replace(/\/$/, ""));
    for (const patterns of lists) {
      // `*.pem` must not pick files out of .venv, so an ignored folder is entered only if a pattern names it.
      const folderNames = new Set(patterns.flatMap((line) => line.trim().split("/").slice(0, -1)));
      const mayEnter = (path: string): boolean => folderNames.has(basename(path));
      for (const named of await findNamed(repo, source.path, ignored, patterns, mayEnter)) {
        for (const path of withoutCheckouts(source.path, named, checkouts)) {
          if (!copies.has(path)) copies.set(path, { source: source.path, path });
        }
      }
    }
  }
  return [...copies.values()];
}

/** The lines of the first `.worktreeinclude` in `checkouts`. */
function readIncludeFile(context: Context, checkouts: Checkout[]): string[] {
  for (const checkout of checkouts) {
    const path = realPath(join(checkout.path, INCLUDE_FILE));
    const stats = lstat(path);
    if (!stats?.isFile()) continue;
    refuseOversized(path, stats.size);
    const text = new TextDecoder().decode(fs.readFileSync(path));
    // git would take either for one long line that matches nothing.
    if (!/\0|^[^\n]*\r[^\n]+$/.test(text)) return text.split(/\r?\n/);
    context.warn(`${path} is not UTF-8 text with LF or CRLF line ends, so nothing that it names was copied.`);
    break;
  }
  return [];
}

/** Changes whenever a file at or under `path` of `root` is written, added or removed. */
export function stampOf(root: string, path: string): string {
  const whole = realPath(join(root, path));
  const files = lstat(whole)?.isDirectory()
    ? [...walk(whole)].filter(({ isFolder }) => !isFolder).map((file) => file.path).sort()
    : [""];
  return JSON.stringify([path, files.map((file) => [file, fileStamp(join(whole, file))])]);
}

/** `path`, or if it holds checkouts, as `.claude` may, all else in it. */
export function withoutCheckouts(root: string, path: string, checkouts: string[]): string[] {
  const whole = join(root, path);
  const inside = checkouts.filter((checkout) => isWithin(checkout, whole));
  if (inside.length === 0) return [path];
  if (inside.includes(whole)) return [];
  return listFolder(whole).flatMap((name) => withoutCheckouts(root, `${path}/${name}`, inside));
}

/** Copies into `folder`. What is there already is kept or replaced; `replace` is only for the check's checkout. */
export function copyInto(
  context: Context,
  folder: string,
  copies: Copy[],
  existing: "keep" | "replace",
): void {
  for (const copy of copies) {
    const [from, to] = [join(copy.source, copy.path), join(folder, copy.path)];
    const link = linkLeadingOut(folder, copy.path);
    if (link !== null) {
      // Often the link leads to the very file, and nothing is missing.
      if (realPath(to) === realPath(from)) continue;
      context.warn(`${copy.path} was not copied: ${link} is a link that leads out of ${folder}.`);
      continue;
    }
    makeFolder(dirname(to));
    if (existing === "replace") deleteOwnFolder(to);
    copyMissing(copy.source, from, to);
  }
}

/** It enters only real folders of the destination, so it writes through no link. */
function copyMissing(source: string, from: string, to: string): void {
  const [original, present] = [lstat(from), lstat(to)];
  if (present?.isDirectory() && original?.isDirectory()) {
    for (const name of listFolder(from)) copyMissing(source, join(from, name), join(to, name));
  }
  if (present || !original) return;
  const leadsTo = original.isSymbolicLink() ? resolve(dirname(from), fs.readlinkSync(from)) : source;
  // A relative link to something outside the checkout would lead nowhere from the new place.
  if (!isWithin(leadsTo, source)) return fs.symlinkSync(leadsTo, to);
  // Where the file system can, a copy shares its blocks with the original until one of them is written.
  fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true, mode: fs.constants.COPYFILE_FICLONE });
}
