// The remote's side of a landing. Nothing is ever forced.
import { isAncestor } from "../git/commits.ts";
import { pushAddresses, pushCommit } from "../git/push.ts";
import { branchRef, readRefs } from "../git/refs.ts";
import type { Reach } from "../git/remote.ts";
import { fetchTip, type RemoteAnswer } from "../git/remote_tip.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { Context } from "../repo/context.ts";
import { fetchFailed, reachOf } from "../repo/remote.ts";
import { seenFromBranch, type Target } from "../repo/target.ts";
import { mapLimited } from "../system/async.ts";
import { refusal, type Remedy, remedy } from "../system/errors.ts";
import { quote, short } from "../system/text.ts";
import { type Destination, pushDestination, shownDestination, shownRemote } from "./destination.ts";

/** git runs in the target's checkout, where `git push` would find its hooks, settings and relative URLs. */
async function locate(context: Context, target: Target): Promise<{ repo: Repository; to: Destination }> {
  const repo = await seenFromBranch(context.repo, target.ref, await listWorktrees(context.repo));
  return { repo, to: pushDestination(repo.settings, target) };
}

/** Where the branch stands at each address that the push goes to. */
async function askRemote(
  repo: Repository,
  to: Destination,
  reach: Reach,
): Promise<(RemoteAnswer & { address: string })[]> {
  return await mapLimited(
    await pushAddresses(repo, to.remote),
    async (address) => ({
      address,
      ...await fetchTip(repo, address, branchRef(to.branch), reach),
    }),
    1,
  );
}

function pullAdvice(target: Target, address: string, { branch }: Destination): Remedy {
  const pull = `git pull --no-rebase ${quote(shownRemote(address))} ${quote(branch)}`;
  return remedy(`In a checkout of ${target.name}, run ${pull}, and try again.`);
}

export async function refuseIfRemoteIsAhead(context: Context, target: Target): Promise<void> {
  const { repo, to } = await locate(context, target);
  context.step(`Fetching ${to.branch} from ${shownRemote(to.remote)}`);
  for (const answer of await askRemote(repo, to, reachOf(context, target.config))) {
    const { address, tip } = answer;
    if (answer.tip === undefined) {
      throw fetchFailed(address, answer.failure, remedy("Or add --no-push, to land only here."));
    }
    if (tip === null && address === to.remote) await refuseFormerDefaultBranch(repo, to);
    if (!tip || await isAncestor(repo, tip, target.tip)) continue;
    throw refusal(
      "remote-ahead",
      `${shownRemote(address)} is ahead: its ${to.branch}, at ${
        short(tip)
      }, has commits that this one lacks.`,
      pullAdvice(target, address, to),
    );
  }
}

/** For a branch that the remote lacks. If it was the default there, it was probably renamed, and must not come back. */
async function refuseFormerDefaultBranch(repo: Repository, { remote, branch }: Destination): Promise<void> {
  const head = `refs/remotes/${remote}/HEAD`;
  if ((await readRefs(repo, [head])).links.get(head) !== `refs/remotes/${remote}/${branch}`) return;
  throw refusal(
    "no-destination",
    `${remote}/HEAD names ${branch}, but ${remote} has no such branch any more. It may have been renamed, ` +
      "and a push would make it again.",
    remedy(
      `git fetch ${quote(remote)} && git remote set-head --auto ${quote(remote)}`,
      "learns the remote's default branch",
    ),
    remedy(`git remote set-head --delete ${quote(remote)}`, `lets the push make ${branch} there`),
  );
}

/** Pushes the target's tip, which holds `landed`. */
export async function pushTarget(context: Context, target: Target, landed: string): Promise<void> {
  const { repo, to } = await locate(context, target);
  const where = shownDestination(to, target);
  context.step(`Pushing ${target.name} to ${where}`);
  const { isOk, output } = await pushCommit(
    repo,
    to.remote,
    target.tip,
    to.branch,
    reachOf(context, target.config),
  );
  if (isOk && output) context.note(output);
  if (isOk) return;

  // An earlier try may have got through, and someone else may have built on it since.
  const answers = await mapLimited(
    await askRemote(repo, to, reachOf(context, target.config)),
    async ({ address, tip }) => ({
      address,
      tip,
      hasLanding: !!tip && await isAncestor(repo, landed, tip),
      isAhead: !!tip && !await isAncestor(repo, tip, target.tip),
    }),
  );
  if (answers.every(({ hasLanding }) => hasLanding)) {
    return context.note(`${where} has this landing, although git push reported a failure:\n${output}`);
  }
  const ahead = answers.find(({ hasLanding, isAhead }) => isAhead && !hasLanding);
  const error = refusal(
    "push-failed",
    `${target.name} has landed here, but the push to ${where} failed: ` +
      (ahead?.tip ? `${shownRemote(ahead.address)} has moved on to ${short(ahead.tip)}.` : output),
    ...ahead ? [pullAdvice(target, ahead.address, to)] : [],
  );
  const mayHaveArrived = answers.some(({ tip, hasLanding }) => tip === undefined || hasLanding);
  error.details = { pushed: mayHaveArrived ? null : false };
  throw error;
}
