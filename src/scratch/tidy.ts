// What `gc` may take of the scratch checkouts.
import { join } from "../deps.ts";
import { HEADS, type Refs } from "../git/refs.ts";
import type { Context } from "../repo/context.ts";
import { deleteOwnFolder, exists, listFolder, removeIfEmpty } from "../system/files.ts";
import { fileKey } from "../system/text.ts";
import {
  checkAdmin,
  checksFolder,
  deleteCheckCheckout,
  formerCheckFolders,
  sandboxedAdmin,
} from "./check_checkout.ts";
import { readRecord } from "./record.ts";

export interface UnusedCheckout {
  /** The branch whose lock covers it. Null if that branch is gone and its name is not known. */
  target: string | null;
  remove(): void;
}

/** The checkouts of checks whose target is gone, and those that an earlier holdfast left. With `all`, every one. */
export function unusedCheckCheckouts(context: Context, refs: Refs, all: boolean): UnusedCheckout[] {
  const { repo } = context;
  const keys = listFolder(checksFolder(repo));
  if (keys.length === 0) return [];
  const branches = new Map([...refs.under(HEADS).keys()].map((name) => [fileKey(name), name]));
  return keys.flatMap((key) => {
    const targetFolder = join(checksFolder(repo), key);
    const gitDir = checkAdmin(targetFolder);
    const due = all || !branches.has(key) ? [gitDir, sandboxedAdmin(gitDir)].filter(exists) : [];
    if (due.length === 0 && formerCheckFolders(targetFolder).length === 0) return [];
    const remove = (): void => {
      formerCheckFolders(targetFolder).forEach(deleteOwnFolder);
      for (const admin of due) deleteCheckCheckout(context, admin);
      removeIfEmpty(targetFolder);
    };
    return [{ target: branches.get(key) ?? readRecord(gitDir)?.target ?? null, remove }];
  });
}
