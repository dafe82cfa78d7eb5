// Pushes to a remote. No branch is ever moved by force.
import { type PrePush, withPrePush } from "./pre_push.ts";
import { branchName, branchRef } from "./refs.ts";
import { callRemote, type RemoteLimits, type RemoteResult } from "./remote.ts";
import type { Repository } from "./repository.ts";
import { type GitSettings, isTrue } from "./settings.ts";

/** Whether `git push` is set to push submodules' commits too. Of the two keys, git takes the later. */
export function pushesSubmodules({ entries }: GitSettings): boolean {
  const value = entries.findLast(([key]) => key === "push.recursesubmodules" || key === "submodule.recurse")
    ?.[1];
  return value !== "check" && isTrue(value);
}

/** Pushes one commit to one branch. The commit is named by its id, as the local branch may move meanwhile. */
export function pushCommit(
  repo: Repository,
  remote: string,
  oid: string,
  branch: string,
  limits: RemoteLimits,
  prePush?: PrePush,
): Promise<PushResult> {
  return pushToRef(repo, remote, oid, branchRef(branch), [], limits, prePush);
}

/** The same for any ref, by its full name, with further flags of `git push`. */
export function pushToRef(
  repo: Repository,
  remote: string,
  oid: string,
  ref: string,
  flags: string[],
  limits: RemoteLimits,
  prePush?: PrePush,
): Promise<PushResult> {
  // git pushes submodules only for a commit that is named by a ref, and under "only" it would push nothing else.
  const submodules = pushesSubmodules(repo.settings) ? ["--recurse-submodules=check"] : [];
  return withPrePush(
    repo,
    prePush,
    (ofHook, config) => push(repo, remote, [ref], oid, [...submodules, ...ofHook, ...flags], limits, config),
  );
}

/** Deletes a remote's branches in one push, each only if it is at the given tip there. `deleted` names those that went. */
export async function deleteAtTips(
  repo: Repository,
  remote: string,
  tips: ReadonlyMap<string, string>,
  limits: RemoteLimits,
): Promise<PushResult & { deleted: string[] }> {
  const leases = [...tips].map(([branch, tip]) => `--force-with-lease=${branchRef(branch)}:${tip}`);
  const flags = [...leases, "--no-follow-tags", "--recurse-submodules=no"];
  const result = await push(repo, remote, [...tips.keys()].map(branchRef), "", flags, limits);
  // git lists the outcome of each ref only where one has failed.
  const rows = result.stdout.split("\n");
  const isDeleted = (branch: string): boolean =>
    result.isOk || rows.some((row) => row.startsWith(`-\t:${branchRef(branch)}\t`));
  return { ...result, deleted: [...tips.keys()].filter(isDeleted) };
}

/** What a server says while another push holds the lock of a ref's file, or that of its reftable. */
const LOCKED = /^remote: .*cannot lock (ref .*File exists|references)/m;

export interface PushResult extends RemoteResult {
  /**
   * The push failed, and certainly changed nothing. After any other failure, only the server's answer may have been
   * lost.
   */
  isRejected: boolean;
  /** It was rejected because another push held the lock of the ref there. */
  wasLocked: boolean;
}

async function push(
  repo: Repository,
  remote: string,
  refs: string[],
  oid: string,
  flags: string[],
  limits: RemoteLimits,
  config: Record<string, string> = {},
): Promise<PushResult> {
  const args = [
    "push",
    "--porcelain",
    "--quiet",
    "--progress",
    ...flags,
    "--",
    remote,
    ...refs.map((ref) => `${oid}:${ref}`),
  ];
  const isMirror = repo.settings.isOn(`remote.${remote}.mirror`);
  const result = await callRemote(repo, args, {
    limits,
    // A URL has no remote-tracking branch, and must not be written down.
    writes: isNamedRemote(repo, remote) ? refs.map((ref) => `refs/remotes/${remote}/${branchName(ref)}`) : [],
    values: [oid],
    config: {
      ...config,
      "advice.pushUpdateRejected": "false",
      ...isMirror && { [`remote.${remote}.mirror`]: "false" },
    },
  });
  const isRejected = result.fault === "credentials" || result.fault === "unreachable" ||
    /^fatal: the receiving end does not support/m.test(result.output) ||
    result.stdout.split("\n").some((row) =>
      /^!.*rejected\]/.test(row) && refs.some((ref) => row.includes(`:${ref}\t`))
    );
  const wasLocked = isRejected && LOCKED.test(result.output);
  return { ...result, isRejected, wasLocked };
}

export function isNamedRemote({ settings }: Repository, remote: string): boolean {
  return settings.get(`remote.${remote}.url`) !== undefined;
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
