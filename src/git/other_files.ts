// A checkout's untracked files, for `setup`.
import type { Repository } from "./repository.ts";
import { type Checkout, gitIn } from "./worktrees.ts";

/** What is neither tracked nor ignored. A folder with no tracked file is one entry, and ends in a slash. */
export function listUntracked(repo: Repository, checkout: Checkout): Promise<string[]> {
  const args = ["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z"];
  return gitIn(repo, checkout).fields(args);
}
