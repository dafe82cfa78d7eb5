// Explaining a checkout that failed in one of the user's filters, such as git-crypt's or git-lfs's.
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { gitFailure, type GitResult } from "./process.ts";
import type { Repository } from "./repository.ts";

/** The error for a git call that could not write a checkout's files. */
export function checkoutFailure(repo: Repository, args: string[], result: GitResult): HoldfastError {
  const filters = ["smudge", "clean", "process", "required"].flatMap((key) => [
    ...repo.settings.subsections("filter", key).keys(),
  ]);
  // git's last line names the filter, in whatever language it speaks.
  const words = result.stderr.trim().split("\n").at(-1)?.split(/[\s'"«»]+/) ?? [];
  const filter = filters.find((name) => words.includes(name));
  if (filter === undefined) return gitFailure(args, result);
  return refusal(
    "filter-failed",
    `git's filter "${filter}" failed in another checkout of this repository. A filter that keeps its key in ` +
      `the main checkout's git folder, as git-crypt does, finds none there. git said:\n${result.stderr.trim()}`,
    remedy(
      `Make the filter "${filter}" work in a linked worktree, then run the same command again. ` +
        "It can find a shared key under the folder that git rev-parse --git-common-dir prints.",
    ),
  );
}
