// `copy`: bringing ignored files, such as `.env`, from the user's checkout into a new lane or a scratch checkout.
import fs from "node:fs";
import { dirname, join, resolve } from "../deps.ts";
import { listIgnored } from "../git/checkout.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { checkoutsOf } from "../preflight.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import {
  deleteOwnFolder,
  exists,
  isWithin,
  listFolder,
  lstat,
  makeFolder,
  realPath,
} from "../system/files.ts";
import { pathMatcher } from "../system/glob.ts";
import { linkLeadingOut } from "../system/links.ts";
import { findIncludeFile, includedPaths } from "./worktree_include.ts";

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
  const includeFile = findIncludeFile(context, [...sources]);
  if (config.copy.length === 0 && includeFile === null) return [];
  const checkouts = [folder, ...worktrees.map(({ path }) => path)];
  const isWanted = pathMatcher(config.copy);
  const copies = new Map<string, Copy>();
  for (const source of sources) {
    const ignored = (await listIgnored(repo, source)).map((path) => path.replace(/\/$/, ""));
    // git names an ignored folder as a whole, and the config may name one file in it.
    const inner = config.copy.map((path) => path.replace(/^\.?\/|\/$/g, ""))
      .filter((path) => ignored.some((parent) => isWithin(path, parent)) && exists(join(source.path, path)));
    const included = includeFile ? await includedPaths(context, includeFile, source, ignored) : [];
    for (const named of [...ignored.filter(isWanted), ...inner, ...included]) {
      for (const path of withoutCheckouts(source.path, named, checkouts)) {
        if (!copies.has(path)) copies.set(path, { source: source.path, path });
      }
    }
  }
  return [...copies.values()];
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
