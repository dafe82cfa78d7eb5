// A checkout's untracked files, as `setup` leaves them.
import type { Repository } from "./repository.ts";
import { type Checkout, gitIn } from "./worktrees.ts";

/** Everything that is not tracked, ignored or not. A folder with no tracked file is one entry, even if empty. */
export async function listOtherPaths(repo: Repository, checkout: Checkout): Promise<string[]> {
  const paths = await gitIn(repo, checkout).fields(["ls-files", "--others", "--directory", "-z"]);
  return paths.map((path) => path.replace(/\/$/, ""));
}

/** What is neither tracked nor ignored. A folder with no tracked file is one entry, and ends in a slash. */
export function listUntracked(repo: Repository, checkout: Checkout): Promise<string[]> {
  const args = ["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z"];
  return gitIn(repo, checkout).fields(args);
}
