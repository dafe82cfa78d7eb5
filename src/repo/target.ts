// This folder holds what every job starts from: the open repository, its config, its target and its locks.
// This file decides which branch is the target.
import { branchName, branchRef, HEADS, readReflogs, type Refs } from "../git/refs.ts";
import { type Repository, seenFrom } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import { refusal, remedy } from "../system/errors.ts";
import { closest, listed, quote } from "../system/text.ts";
import { callersConfig, type Config, CONFIG_FILE, configAt } from "./config.ts";

const USUAL_NAMES = ["main", "master", "trunk"];

export interface Target {
  name: string;
  ref: string;
  tip: string;
  /** The config as committed at `tip`, so that a lane cannot change the check that it has to pass. */
  config: Config;
  /** All refs, as they were when `resolveTarget` read it. */
  refs?: Refs;
  /** Its remote-tracking branch, as it was last fetched. */
  upstream?: { name: string; tip: string };
  /** Where the local branch is, if it is merely behind and `tip` is the remote's. */
  localTip?: string;
  /** For a landing that pushes, once it has fetched. `tips`: where the remote's branch stood then, at each address that has it. */
  pushTo?: { remote: string; branch: string; tips: string[]; hasTip: boolean };
}

export function localTipOf({ localTip, tip }: Target): string {
  return localTip ?? tip;
}

/** Whether the target's remote-tracking branch is the one for `to`. */
export function tracks({ upstream }: Target, to: { remote: string; branch: string }): boolean {
  return upstream?.name === `${to.remote}/${to.branch}`;
}

/** The target at `tip`, which a remote has and the local branch is behind. `label` names that branch in errors. */
export async function aheadAt(repo: Repository, target: Target, tip: string, label: string): Promise<Target> {
  return { ...target, tip, localTip: localTipOf(target), config: await configAt(repo, tip, label) };
}

/** `given` is the first of: `--target`, the open landing's, the mission's. */
export async function resolveTarget(repo: Repository, refs: Refs, given?: string): Promise<Target> {
  const name = await targetName(repo, refs, given);
  const tip = refs.branch(name);
  if (tip === undefined) throw unknownTarget(refs, name);
  const config = await configAt(repo, tip, name);
  if (repo.git.onDemand && config.remoteTimeout) repo.git.onDemand.stallSeconds = config.remoteTimeout;
  return { name, ref: branchRef(name), tip, config, refs, upstream: upstreamOf(repo, refs, name, config) };
}

/** The remote's branch that `git pull` would bring into the target. */
export function trackedBranch(
  { settings }: Repository,
  target: string,
  config: Config,
): { remote: string; branch: string } {
  return {
    remote: settings.get(`branch.${target}.remote`) ?? config.remote,
    branch: branchName(settings.get(`branch.${target}.merge`) ?? target),
  };
}

function upstreamOf(repo: Repository, refs: Refs, target: string, config: Config): Target["upstream"] {
  const { remote, branch } = trackedBranch(repo, target, config);
  const name = `${remote}/${branch}`;
  const tip = refs.tips.get(`refs/remotes/${name}`);
  return tip === undefined ? undefined : { name, tip };
}

export async function targetName(repo: Repository, refs: Refs, given?: string): Promise<string> {
  const name = branchName(given ?? await defaultTarget(repo, refs));
  return branchName(refs.links.get(branchRef(name)) ?? name);
}

async function defaultTarget(repo: Repository, refs: Refs): Promise<string> {
  const { target, remote } = await callersConfig(repo);
  if (target !== undefined) return target;
  const remoteHead = refs.links.get(`refs/remotes/${remote}/HEAD`)?.slice(`refs/remotes/${remote}/`.length);
  if (remoteHead && refs.tips.has(branchRef(remoteHead))) return remoteHead;
  const found = USUAL_NAMES.filter((name) => refs.branch(name) !== undefined);
  if (remoteHead) return await renamedTo(repo, remoteHead, found) ?? remoteHead;
  if (found[0] && found.length === 1) return found[0];
  throw refusal(
    "no-target",
    found.length > 1
      ? `The target is not clear: it could be any of ${listed(found)}.`
      : `The target is not clear: there is no branch ${USUAL_NAMES.join(", ")}.`,
    remedy(`Name it with --target BRANCH, or as "target" in ${CONFIG_FILE}.`),
  );
}

/** Which of `branches` was once called `name`, by its reflog. Renaming a default branch leaves origin/HEAD stale. */
async function renamedTo(repo: Repository, name: string, branches: string[]): Promise<string | undefined> {
  const logs = await readReflogs(repo, branches.map(branchRef));
  return branches.find((branch) =>
    logs.get(branchRef(branch))?.some(({ message }) =>
      message.endsWith(`renamed ${branchRef(name)} to ${branchRef(branch)}`)
    )
  );
}

/** The repository as git sees it from the checkout of `ref`, else from the main worktree, else from the caller's. */
export async function seenFromBranch(
  repo: Repository,
  ref: string,
  worktrees: readonly Worktree[],
): Promise<Repository> {
  const present = worktrees.filter(({ isMissing }) => !isMissing);
  const checkout = present.find((worktree) => worktree.ref === ref) ?? present.find(({ isMain }) => isMain);
  return checkout ? await seenFrom(repo, checkout) : repo;
}

function unknownTarget(refs: Refs, name: string): Error {
  const remote = [...refs.under("refs/remotes/").keys()].find((ref) =>
    ref.slice(ref.indexOf("/") + 1) === name
  );
  const meant = closest(name, refs.under(HEADS).keys());
  const owner = remote?.slice(0, -`/${name}`.length);
  const isRemotesHead = refs.links.get(`refs/remotes/${owner}/HEAD`) === `refs/remotes/${remote}`;
  if (remote && owner && isRemotesHead && USUAL_NAMES.some((usual) => refs.branch(usual))) {
    return refusal(
      "no-target",
      `There is no branch ${name} to use as the target. ${owner}/HEAD names it, but may be stale.`,
      remedy(
        `git fetch ${quote(owner)} && git remote set-head --auto ${quote(owner)}`,
        "learns the remote's default branch",
      ),
      remedy(`If that is still ${name}, check it out once. Or name the target with --target BRANCH.`),
    );
  }
  return refusal(
    "no-target",
    `There is no branch ${name} to use as the target.${meant ? ` Did you mean ${meant}?` : ""}`,
    remote
      ? remedy(`git branch --track -- ${quote(name)} ${quote(remote)}`, "makes it from the remote's branch")
      : remedy("Name a branch that has commits with --target BRANCH."),
  );
}
