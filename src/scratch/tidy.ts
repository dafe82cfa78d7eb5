// What `gc` may take of the scratch checkouts.
import { join } from "../deps.ts";
import { HEADS, type Refs } from "../git/refs.ts";
import { slotLockName } from "../records/locks.ts";
import type { Context } from "../repo/context.ts";
import { deleteOwnFolder, listFolder, lstat, removeIfEmpty } from "../system/files.ts";
import { fileKey } from "../system/text.ts";
import { checkAdminsIn, checksFolder, deleteCheckCheckout, formerCheckFolders } from "./check_checkout.ts";
import { readRecord } from "./record.ts";
import { REGENERATE_CHECKOUT } from "./regenerate.ts";

export interface UnusedCheckout {
  /** The lock that covers it. Null if its branch is gone and the name is not known. */
  lock: string | null;
  remove(): void;
}

/**
 * The checkouts of checks whose target is gone, those that an earlier holdfast left, and those beyond a target's first
 * whose last run `isOld`. With `all`, every one.
 */
export function unusedCheckCheckouts(
  context: Context,
  refs: Refs,
  { all, isOld }: { all: boolean; isOld(time: number): boolean },
): UnusedCheckout[] {
  const { repo } = context;
  const keys = listFolder(checksFolder(repo));
  if (keys.length === 0) return [];
  const branches = new Map([...refs.under(HEADS).keys()].map((name) => [fileKey(name), name]));
  return keys.flatMap((key) => {
    const targetFolder = join(checksFolder(repo), key);
    const unused = (name: string | undefined, slot: number, remove: () => void): UnusedCheckout => ({
      lock: name === REGENERATE_CHECKOUT ? name : name === undefined ? null : slotLockName(name, slot),
      remove: () => {
        remove();
        removeIfEmpty(targetFolder);
      },
    });
    const due = checkAdminsIn(targetFolder).filter(({ gitDir, slot }) =>
      all || !branches.has(key) || (slot > 0 && isOld(lstat(join(gitDir, "HEAD"))?.mtimeMs ?? 0))
    );
    const former = formerCheckFolders(targetFolder);
    return [
      ...former.length > 0 ? [unused(branches.get(key), 0, () => former.forEach(deleteOwnFolder))] : [],
      ...due.map(({ gitDir, slot }) =>
        unused(
          branches.get(key) ?? readRecord(gitDir)?.target,
          slot,
          () => deleteCheckCheckout(context, gitDir),
        )
      ),
    ];
  });
}
