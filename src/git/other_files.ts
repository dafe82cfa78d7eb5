// A checkout's untracked files, for `copy` and `setup`.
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

/** The untracked or ignored paths that the file `rules` matches, read as an ignore file. A whole folder is one entry. */
export async function listMatchingOthers(
  repo: Repository,
  checkout: Checkout,
  rules: string,
): Promise<string[]> {
  const args = ["ls-files", "--others", "--ignored", "--directory", `--exclude-from=${rules}`, "-z"];
  return (await gitIn(repo, checkout).fields(args)).map((path) => path.replace(/\/$/, ""));
}
