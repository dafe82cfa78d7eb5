// `copy`: bringing ignored files, such as `.env`, from the user's checkout into a new lane or a scratch checkout.
import fs from "node:fs";
import { dirname, join, resolve } from "../deps.ts";
import { listIgnored } from "../git/checkout.ts";
import type { Repository } from "../git/repository.ts";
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

/** A file or folder that `copy` names. */
export interface Copy {
  /** The checkout that has it. */
  source: string;
  path: string;
}

/** What there is to copy into `folder`: from the target's checkout, and else from the main worktree. */
export async function findCopies(repo: Repository, { ref, config }: Target, folder: string): Promise<Copy[]> {
  if (config.copy.length === 0) return [];
  const worktrees = (await listWorktrees(repo)).filter(({ isMissing, path }) =>
    !isMissing && path !== folder
  );
  const sources = new Set([...checkoutsOf(worktrees, ref), ...worktrees.filter(({ isMain }) => isMain)]);
  const isWanted = pathMatcher(config.copy);
  const copies = new Map<string, Copy>();
  for (const source of sources) {
    const ignored = (await listIgnored(repo, source)).map((path) => path.replace(/\/$/, ""));
    // git names an ignored folder as a whole, and the config may name one file in it.
    const inner = config.copy.map((path) => path.replace(/^\.?\/|\/$/g, ""))
      .filter((path) => ignored.some((parent) => isWithin(path, parent)) && exists(join(source.path, path)));
    for (const path of [...ignored.filter(isWanted), ...inner]) {
      if (copies.has(path) || isWithin(folder, join(source.path, path))) continue;
      copies.set(path, { source: source.path, path });
    }
  }
  return [...copies.values()];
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
  if (!isWithin(leadsTo, source)) fs.symlinkSync(leadsTo, to);
  else fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true });
}
