// The target for commands that do not move it: the remote's, as it was last fetched, where the local branch is merely
// behind. A local branch with commits of its own is used as it is.
import { isAncestor } from "../git/commits.ts";
import { lastFetchOf } from "../git/last_moves.ts";
import { clearStaleGitLocks } from "../git/locks.ts";
import { isNamedRemote } from "../git/push.ts";
import { branchName, branchRef, readRef, readRefs, type Refs } from "../git/refs.ts";
import { fetchTrackingBranch, listRemote } from "../git/remote_tip.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey, type Survey, withDetachedHeads } from "../git/survey.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { refusal, type Remedy, remedy } from "../system/errors.ts";
import { count, quote } from "../system/text.ts";
import { configAt } from "./config.ts";
import type { Context } from "./context.ts";
import { fetchFailed, remoteLimits } from "./remote.ts";
import { aheadAt, resolveTarget, seenFromBranch, type Target, trackedBranch } from "./target.ts";

export const REMOTES = "refs/remotes/";
const OLD_FETCH_MS = 24 * 60 * 60 * 1000;

/** What is known here of the remote's copy of the target. */
export interface Upstream {
  /** Its remote-tracking branch, such as `origin/main`. */
  name: string;
  /** Where that stands. */
  tip: string;
  /** When it was last fetched or pushed, in ISO 8601. Null where git has no record of that. */
  fetchedAt: string | null;
  /** Whether it was used instead of the local branch. */
  isUsed: boolean;
  /** Whether the local branch has commits that it lacks. */
  lacksCommits: boolean;
}

export interface NewestTarget {
  target: Target;
  /** The refs, after any fetch. */
  refs: Refs;
  upstream: Upstream | null;
  /** The target as results name it: as it was given, if that was a remote's branch. */
  label: string;
}

/** The option of the commands that go by the remote's target where the local one is merely behind. */
export interface FetchOption {
  /** Fetches the remote's target first. Without it, the last fetch counts. */
  fetch?: boolean;
}

export interface TargetChoice extends FetchOption {
  given?: string;
  /** Whether `given` may be a remote-tracking branch. */
  allowsRemote?: boolean;
}

export async function newestTarget(
  context: Context,
  refs: Refs,
  choice: TargetChoice,
): Promise<NewestTarget> {
  const { repo } = context;
  const named = choice.allowsRemote && choice.given
    ? await remoteBranchTarget(repo, refs, choice.given)
    : null;
  const local = named?.target ?? await resolveTarget(repo, refs, choice.given);
  const { remote, branch } = named ?? trackedBranch(repo, local.name, local.config);
  if (choice.fetch) {
    if (!await fetchBranch(context, local, remote, branch, { isTarget: true })) {
      context.warn(`${remote} has no branch ${branch}.`);
    }
    return await newestTarget(context, await readRefs(repo), { ...choice, fetch: false });
  }
  // A branch that was made from origin/main tracks it, but origin/main is the remote's copy of main alone.
  const tracksAnother = !named && branch !== local.name && refs.branch(branch) !== undefined;
  if (!local.upstream || tracksAnother) return { target: local, refs, upstream: null, label: local.name };

  const { name, tip } = local.upstream;
  const ref = REMOTES + name;
  const heads = [...refs.links].filter(([, to]) => to === ref).map(([head]) => head);
  const [isBehind, time] = await Promise.all([
    tip !== local.tip && isAncestor(repo, local.tip, tip),
    lastFetchOf(repo, [ref, ...heads], tip),
  ]);
  return {
    target: isBehind ? await aheadAt(repo, local, tip, name) : local,
    refs,
    upstream: {
      name,
      tip,
      fetchedAt: time === null ? null : new Date(time).toISOString(),
      isUsed: isBehind || !!named,
      lacksCommits: tip !== local.tip && !isBehind,
    },
    label: named ? name : local.name,
  };
}

/** What `clean` and `verify` start from. `refs` are those after any fetch, with the detached worktrees' HEADs. */
export async function surveyForAudit(
  context: Context,
  { target, fetch }: FetchOption & { target?: string },
): Promise<NewestTarget & { survey: Survey }> {
  const survey = await readSurvey(context.repo);
  const newest = await newestTarget(context, survey.refs, { given: target, fetch, allowsRemote: true });
  // A lane may have been merged on the remote a minute ago, so here the age of any fetch matters.
  if (newest.upstream) context.note(upstreamLine(newest.label, newest.upstream));
  return { ...newest, survey, refs: withDetachedHeads(newest.refs, survey.worktrees) };
}

/** As `newestTarget`, and tells the caller how old the last fetch is, where that matters. */
export async function announcedTarget(
  context: Context,
  refs: Refs,
  choice: TargetChoice,
): Promise<NewestTarget> {
  const found = await newestTarget(context, refs, choice);
  if (found.upstream && isWorthTelling(found.upstream)) {
    context.note(upstreamLine(found.label, found.upstream));
  }
  return found;
}

/** The last fetch matters where the remote's target is used, or the fetch is old. */
export function isWorthTelling({ isUsed, fetchedAt }: Upstream): boolean {
  return isUsed || fetchedAt === null || Date.now() - Date.parse(fetchedAt) >= OLD_FETCH_MS;
}

export function upstreamLine(target: string, { name, fetchedAt, isUsed }: Upstream): string {
  const seconds = fetchedAt === null ? Infinity : (Date.now() - Date.parse(fetchedAt)) / 1000;
  const age = fetchedAt === null ? "at an unknown time" : ago(seconds);
  const subject = isUsed && target !== name ? `${target} is behind ${name}, which is used instead. It` : name;
  return `${subject} was last fetched ${age}${seconds < 60 ? "" : "; --fetch refreshes it"}.`;
}

function ago(seconds: number): string {
  const units = [["day", 86_400], ["hour", 3600], ["minute", 60]] as const;
  const unit = units.find(([, length]) => seconds >= length);
  return unit ? `${count(Math.floor(seconds / unit[1]), unit[0])} ago` : "just now";
}

/**
 * For `--target origin/main`. A local branch of that very name wins. The target is named after the local branch that
 * tracks it, so that this branch is never taken for a lane.
 */
async function remoteBranchTarget(
  repo: Repository,
  refs: Refs,
  given: string,
): Promise<{ target: Target; remote: string; branch: string } | null> {
  if (refs.branch(branchName(given))) return null;
  const asked = given.startsWith(REMOTES) ? given : REMOTES + given;
  const ref = refs.links.get(asked) ?? asked;
  const tip = refs.tips.get(ref);
  const tracking = ref.slice(REMOTES.length);
  const remote = [...repo.settings.subsections("remote", "url").keys()].find((one) =>
    tracking.startsWith(`${one}/`)
  );
  if (tip === undefined || remote === undefined) return null;

  const branch = tracking.slice(remote.length + 1);
  const config = await configAt(repo, tip, tracking);
  // Lanes that were made from the remote's branch may track it too, so only the default target counts.
  const usual = await resolveTarget(repo, refs).catch(() => null);
  const name = usual?.upstream?.name === tracking ? usual.name : branch;
  return {
    target: { name, ref: branchRef(name), tip, config, upstream: { name: tracking, tip } },
    remote,
    branch,
  };
}

/** For `--fetch`: brings one remote-tracking branch up to date. False where the remote has no such branch. */
export async function fetchBranch(
  context: Context,
  target: Target,
  remote: string,
  branch: string,
  { isTarget = false } = {},
): Promise<boolean> {
  const repo = await seenFromBranch(context.repo, target.ref, await listWorktrees(context.repo));
  if (!isNamedRemote(repo, remote)) {
    throw refusal(
      "fetch-failed",
      `${target.name} has no remote to fetch from.`,
      remedy("Run the same command without --fetch."),
    );
  }
  context.step(`Fetching ${branch} from ${remote}`);
  const limits = remoteLimits(context, target.config);
  await clearStaleGitLocks(context.repo, (message) => context.note(message));
  const result = await fetchTrackingBranch(repo, remote, branch, limits, { isTarget });
  if (result.isOk) return true;
  const tips = result.fault ? result : await listRemote(repo, remote, [branchRef(branch)], limits);
  if (tips instanceof Map) {
    if (tips.size === 0) return false;
    // Callers that fetch at the same moment race for the ref, and the losers fail although it is up to date.
    if (tips.get(branchRef(branch)) === await readRef(repo, `${REMOTES}${remote}/${branch}`)) return true;
  }
  throw fetchFailed(
    remote,
    result,
    remedy("Or run the same command without --fetch, to use the last fetch."),
  );
}

/** The step that must come before a landing can see what the remote's target has. None where the local one has it all. */
export function catchUpRemedies(target: string, upstream: Upstream | null): Remedy[] {
  if (!upstream?.isUsed || target === upstream.name) return [];
  return [remedy(`First, in a checkout of ${target}, run git merge --ff-only ${quote(upstream.name)}.`)];
}
