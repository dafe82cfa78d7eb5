// What a worktree is in the middle of: a merge, a rebase and the like, and the branches that this holds.
import { basename, join } from "../deps.ts";
import { mapLimited } from "../system/async.ts";
import { exists, listFolder, readText } from "../system/files.ts";
import { isOid, missingObjects } from "./objects.ts";
import { refStorageOf } from "./ref_storage.ts";
import { branchRef, HEADS } from "./refs.ts";
import type { Repository } from "./repository.ts";

export interface Operation {
  /** "rebase", "merge" and the like. Null where none is under way. */
  operation: string | null;
  /** The branch that a rebase or bisect has detached HEAD from, and will return to. */
  detachedFrom: string | null;
  /** The other branches that a `git rebase --update-refs` will move when it ends. */
  heldRefs: string[];
}

/** These are files in the admin folder, except under reftable, where they are refs. */
const MARKING_REFS = [["CHERRY_PICK_HEAD", "cherry-pick"], ["REVERT_HEAD", "revert"]] as const;

const MARKING_FILES = [
  ["rebase-merge", "rebase"],
  ["rebase-apply", "rebase"],
  ["BISECT_START", "bisect"],
  ["MERGE_HEAD", "merge"],
  ...MARKING_REFS,
] as const;

/** Reads the files in a worktree's admin folder. */
export function readOperation(gitDir: string): Operation {
  const present = new Set(listFolder(gitDir));
  const read = (file: string): string =>
    present.has(file.split("/", 1)[0] ?? file) ? readText(join(gitDir, file))?.trim() ?? "" : "";
  const isAm = present.has("rebase-apply") && exists(join(gitDir, "rebase-apply/applying"));
  // Between two commits of a series, only the list of the remaining steps shows it.
  const nextStep = read("sequencer/todo");
  const series = nextStep === "" ? null : nextStep.startsWith("revert") ? "revert" : "cherry-pick";
  const rebased = [read("rebase-merge/head-name"), read("rebase-apply/head-name")];
  const bisected = read("BISECT_START");
  return {
    operation: isAm ? "git am" : MARKING_FILES.find(([file]) => present.has(file))?.[1] ?? series,
    detachedFrom: rebased.find((name) => name.startsWith(HEADS)) ??
      (bisected === "" || isOid(bisected) ? null : branchRef(bisected)),
    heldRefs: read("rebase-merge/update-refs").split("\n").filter((line) => line.startsWith("refs/")),
  };
}

/** By admin folder, the operations that only refs tell of. Where those are files in it, no git call is needed. */
export async function operationsInReftable(
  repo: Repository,
  gitDirs: string[],
): Promise<Map<string, string>> {
  if (refStorageOf(repo).hasPlainFiles) return new Map();
  if (refStorageOf(repo).isApart) {
    // git 2.56 finds another worktree's refs in such a reftable only from that worktree's own admin folder.
    const found = await mapLimited(
      gitDirs.flatMap((gitDir) => MARKING_REFS.map((mark) => ({ gitDir, mark }))),
      async ({ gitDir, mark: [ref, operation] }) => {
        const { code } = await repo.git.attempt(["rev-parse", "--quiet", "--verify", ref], {
          env: { GIT_DIR: gitDir },
        });
        return code === 0 ? [[gitDir, operation] as const] : [];
      },
    );
    return new Map(found.flat());
  }
  const suspects = gitDirs.flatMap((gitDir) => {
    const prefix = gitDir === repo.commonDir ? "main-worktree" : `worktrees/${basename(gitDir)}`;
    return MARKING_REFS.map(([ref, operation]) => ({ gitDir, operation, ref: `${prefix}/${ref}` }));
  });
  const missing = new Set(await missingObjects(repo, suspects.map(({ ref }) => ref)));
  return new Map(
    suspects.filter(({ ref }) => !missing.has(ref)).map(({ gitDir, operation }) => [gitDir, operation]),
  );
}
