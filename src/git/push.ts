// Pushing. Nothing is ever forced.
import { type HookedResult, withHookOutput } from "./hooks.ts";
import { runLocking } from "./locks.ts";
import { branchRef } from "./refs.ts";
import type { Repository } from "./repository.ts";
import { type GitSettings, isTrue } from "./settings.ts";

/** Whether `git push` is set to push submodules' commits too. Of the two keys, git takes the later. */
export function pushesSubmodules({ entries }: GitSettings): boolean {
  const value = entries.findLast(([key]) => key === "push.recursesubmodules" || key === "submodule.recurse")
    ?.[1];
  return value !== "check" && isTrue(value);
}

/** Pushes one commit to one branch. The commit is named by its id, as the local branch may move meanwhile. */
export async function pushCommit(
  repo: Repository,
  remote: string,
  oid: string,
  branch: string,
): Promise<HookedResult> {
  // git pushes submodules only for a commit that is named by a ref, and under "only" it would push nothing else.
  const flags = pushesSubmodules(repo.settings) ? ["--recurse-submodules=check"] : [];
  const args = ["push", "--porcelain", "--quiet", ...flags, "--", remote, `${oid}:${branchRef(branch)}`];
  const isMirror = repo.settings.isOn(`remote.${remote}.mirror`);
  const { isOk, output } = await withHookOutput(repo, (call) =>
    runLocking(repo, args, {
      ...call,
      writes: [`refs/remotes/${remote}/${branch}`],
      values: [oid],
      // ssh and credential helpers may have to ask on the terminal.
      ownProcessGroup: false,
      config: {
        "advice.pushUpdateRejected": "false",
        ...isMirror ? { [`remote.${remote}.mirror`]: "false" } : {},
      },
    }));
  return { isOk, output: output.replace(/^Done$\n?/m, "").trim() };
}

/** What to fetch from in order to see what a push to `remote` will meet: the remote itself, or its push URLs. */
export async function pushAddresses(repo: Repository, remote: string): Promise<string[]> {
  const { settings } = repo;
  const urls = settings.all(`remote.${remote}.url`);
  const mayDiffer = urls.length > 1 || settings.get(`remote.${remote}.pushurl`) !== undefined ||
    (urls.length > 0 && settings.subsections("url", "pushinsteadof").size > 0);
  if (!mayDiffer) return [remote];
  return (await repo.git.line(["remote", "get-url", "--push", "--all", "--", remote])).split("\n");
}
