// The git calls of a pull request.
import { type Commit, readCommits } from "./commits.ts";
import type { PrePush } from "./pre_push.ts";
import { type PushResult, pushToRef } from "./push.ts";
import { callRemote, type RemoteLimits } from "./remote.ts";
import type { Repository } from "./repository.ts";

export interface ReviewPush {
  oid: string;
  ref: string;
  /** Each must be one line. */
  options: string[];
  /** The branch is replaced only if it is at this commit. Null: it must not exist. Absent for a ref that is no branch. */
  replaces?: string | null;
  prePush: PrePush | undefined;
}

export function pushForReview(
  repo: Repository,
  remote: string,
  { oid, ref, options, replaces, prePush }: ReviewPush,
  limits: RemoteLimits,
): Promise<PushResult> {
  // An option on the command line makes git drop the configured ones. An empty value ends the list before it.
  const configured = repo.settings.all("push.pushoption");
  const all = [...options, ...configured.slice(configured.lastIndexOf("") + 1)];
  const flags = [
    "--no-follow-tags",
    ...replaces === undefined ? [] : [`--force-with-lease=${ref}:${replaces ?? ""}`],
    ...all.map((option) => `--push-option=${option}`),
  ];
  return pushToRef(repo, remote, oid, ref, flags, limits, prePush);
}

/** The remote's refs that match `pattern` and stand at one of `oids`. None without an answer. */
export async function findRemoteRefs(
  repo: Repository,
  remote: string,
  pattern: string,
  oids: readonly string[],
  limits: RemoteLimits,
): Promise<string[]> {
  const { stdout } = await callRemote(repo, ["ls-remote", "--", remote, pattern], { limits });
  const rows = stdout.split("\n").map((row) => row.split("\t"));
  return rows.flatMap(([oid = "", ref = ""]) => oids.includes(oid) ? [ref] : []);
}

/** The commits of `tip` that none of `others` has, oldest first and without merges. */
export function ownCommits(repo: Repository, tip: string, others: readonly string[]): Promise<Commit[]> {
  const revisions = [tip, ...others.map((oid) => `^${oid}`)];
  return readCommits(repo, revisions, ["--no-merges", "--topo-order", "--reverse"]);
}

/** Whether the message of any commit after `from`, up to `to`, holds `text`. */
export async function isMentionedBetween(
  repo: Repository,
  from: string,
  to: string,
  text: string,
): Promise<boolean> {
  const options = ["--max-count=1", "--fixed-strings", `--grep=${text}`];
  return (await readCommits(repo, [to, `^${from}`], options)).length > 0;
}
