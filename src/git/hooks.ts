// Running the user's hooks.
import type { GitResult } from "./process.ts";
import type { Repository } from "./repository.ts";

/** Runs a hook in the checkout at `folder`, as git would. A hook that is not installed succeeds. */
export function runHook(repo: Repository, folder: string, name: string, args: string[]): Promise<GitResult> {
  return repo.git.attempt(["hook", "run", "--ignore-missing", name, "--", ...args], {
    cwd: folder,
    env: { GIT_DIR: undefined },
  });
}
