// The remote's side of a landing: the tip to build on, the push, and what became of it. Nothing is ever forced.
import { proveFastForward } from "../claim/branch_proof.ts";
import { demandProof, type Proof } from "../claim/proof.ts";
import { isAncestor } from "../git/commits.ts";
import type { PrePush } from "../git/pre_push.ts";
import { pushAddresses, pushCommit, type PushResult } from "../git/push.ts";
import { branchRef, readRefs } from "../git/refs.ts";
import { fetchTip, fetchTrackingBranch, type RemoteAnswer } from "../git/remote_tip.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { Context } from "../repo/context.ts";
import { describeFailure, fetchFailed, remoteLimits } from "../repo/remote.ts";
import { aheadAt, resolveTarget, seenFromBranch, type Target, tracks } from "../repo/target.ts";
import { mapLimited, sleep } from "../system/async.ts";
import { type HoldfastError, must, refusal, type Remedy, remedy } from "../system/errors.ts";
import { quote, short } from "../system/text.ts";
import { type Destination, pushDestination, shownDestination, shownRemote } from "./destination.ts";
import { hookRemedies } from "./hooks.ts";
import { publish, withMoveLock } from "./publish.ts";

const PAUSES_FOR_LOCK_MS = [300, 1000, 3000];

/** Where a target is pushed. git runs in the target's checkout, where it finds its hooks, settings and relative URLs. */
interface PushSite {
  context: Context;
  target: Target;
  repo: Repository;
  to: Destination;
}

async function pushSiteOf(context: Context, target: Target): Promise<PushSite> {
  const repo = await seenFromBranch(context.repo, target.ref, await listWorktrees(context.repo));
  return { context, target, repo, to: pushDestination(repo.settings, target) };
}

/** Where the branch stands at each address that the push goes to. A remote may have several. */
async function askRemote(
  { context, target, repo, to }: PushSite,
): Promise<(RemoteAnswer & { address: string })[]> {
  context.step(`Fetching ${to.branch} from ${shownRemote(to.remote)}`);
  const limits = remoteLimits(context, target.config);
  return await mapLimited(
    await pushAddresses(repo, to.remote),
    async (address) => ({ address, ...await fetchTip(repo, address, branchRef(to.branch), limits) }),
    1,
  );
}

/** The same, but refuses unless each address answers. */
async function remoteTips(site: PushSite): Promise<{ address: string; tip: string | null }[]> {
  return (await askRemote(site)).map((answer) => {
    if (answer.tip !== undefined) return answer;
    throw fetchFailed(answer.address, answer.failure, remedy("Or land with --no-push, to land only here."));
  });
}

function pullAdvice({ target, to }: PushSite, address: string): Remedy {
  const pull = `git pull --no-rebase ${quote(shownRemote(address))} ${quote(to.branch)}`;
  return remedy(`In a checkout of ${target.name}, run ${pull}, and try again.`);
}

function diverged(site: PushSite, address: string, tip: string): HoldfastError {
  return refusal(
    "remote-ahead",
    `${site.target.name} has diverged from ${site.to.branch} on ${shownRemote(address)}, at ${short(tip)}: ` +
      "each has commits that the other lacks.",
    pullAdvice(site, address),
  );
}

/** Fetches, and returns the target to build on: at the remote's tip, or at the local one where that holds it. */
export async function onRemoteTip(context: Context, target: Target): Promise<Target> {
  const site = await pushSiteOf(context, target);
  const { repo, to } = site;
  const tips = await remoteTips(site);
  let base = target.tip;
  for (const { address, tip } of tips) {
    if (tip === null && address === to.remote) await refuseFormerDefaultBranch(repo, to);
    if (tip === null || tip === base || await isAncestor(repo, tip, base)) continue;
    if (!await isAncestor(repo, base, tip)) throw diverged(site, address, tip);
    base = tip;
  }
  const label = `${to.branch} of ${shownRemote(to.remote)}`;
  const pushTo = {
    ...to,
    tips: tips.flatMap(({ tip }) => tip ?? []),
    hasTip: tips.every(({ tip }) => tip === base),
  };
  return { ...base === target.tip ? target : await aheadAt(repo, target, base, label), pushTo };
}

/** The tip of the branch that the target is pushed to, with its commits fetched. Null where there is none. */
export async function remoteTargetTip(context: Context, target: Target): Promise<string | null> {
  const answer = must((await askRemote(await pushSiteOf(context, target)))[0]);
  if (answer.tip === undefined) throw fetchFailed(answer.address, answer.failure);
  return answer.tip;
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

/**
 * `lost-race`: someone else pushed first. `rejected`: a hook or the server said no, or was never reached.
 * `unknown`: the push may have arrived, or may yet.
 */
export interface PushFailure {
  kind: "lost-race" | "rejected" | "unknown";
  cause: string;
  remedies: Remedy[];
}

/** Pushes a verified candidate, unless the remote is there already. Null once the remote has it. */
export async function pushProven(
  context: Context,
  target: Target,
  proof: Proof,
  prePush: PrePush | undefined,
): Promise<PushFailure | null> {
  demandProof(proof);
  const site = await pushSiteOf(context, target);
  if (proof.to !== target.tip || !target.pushTo?.hasTip) {
    return await push(site, proof.to, proof.to, prePush);
  }
  await updateTrackingBranch(site, proof.to);
  return null;
}

/** Pushes the tip of a target that already holds `landed` here. Null once the remote has that commit. */
export async function pushTarget(
  context: Context,
  target: Target,
  landed: string,
  prePush: PrePush | undefined,
): Promise<PushFailure | null> {
  return await push(await pushSiteOf(context, target), target.tip, landed, prePush);
}

async function push(
  site: PushSite,
  commit: string,
  landed: string,
  prePush: PrePush | undefined,
): Promise<PushFailure | null> {
  const { context, target, repo, to } = site;
  const where = shownDestination(to, target);
  context.step(`Pushing ${target.name} to ${where}`);
  const send = (): Promise<PushResult> =>
    pushCommit(repo, to.remote, commit, to.branch, remoteLimits(context, target.config), prePush);
  let result = await send();
  // Whether the push that holds the lock has won shows only once it has ended.
  for (const pause of PAUSES_FOR_LOCK_MS) if (result.wasLocked) result = await sleep(pause).then(send);
  if (result.isOk && result.output) context.note(result.output);
  if (result.isOk) return null;

  // The push may have got through although its answer did not, and someone else may have built on it since.
  const answers = await mapLimited(await askRemote(site), async ({ address, tip }) => ({
    address,
    tip,
    hasLanding: !!tip && await isAncestor(repo, landed, tip),
    isAhead: !!tip && !await isAncestor(repo, tip, commit),
  }));
  if (answers.every(({ hasLanding }) => hasLanding)) {
    context.note(`${where} has this landing, although git push reported a failure:\n${result.output}`);
    await updateTrackingBranch(site, commit);
    return null;
  }
  const isUnanswered = answers.some(({ tip }) => tip === undefined);
  const mayHaveArrived = answers.some(({ hasLanding }) => hasLanding) ||
    (isUnanswered && (!result.isRejected || answers.length > 1));
  const ahead = answers.find(({ hasLanding, isAhead }) => isAhead && !hasLanding);
  if (ahead?.tip && !mayHaveArrived) {
    const cause = `${shownRemote(ahead.address)} has moved on to ${short(ahead.tip)}.`;
    return { kind: "lost-race", cause, remedies: [pullAdvice(site, ahead.address)] };
  }
  const [cause, advice] = result.fault
    ? describeFailure(to.remote, result)
    : [`git says:\n${result.output}`, remedy("Fix what it reports, then run the same command again.")];
  // A server that has stalled may still be working on the push.
  return {
    kind: mayHaveArrived || result.fault === "stalled" ? "unknown" : "rejected",
    cause,
    remedies: [
      advice,
      ...hookRemedies(prePush, result),
    ],
  };
}

/** A push that git saw succeed does this itself. The landing does not depend on it, so a failure is ignored. */
async function updateTrackingBranch({ context, target, repo, to }: PushSite, tip: string): Promise<void> {
  if (!tracks(target, to) || target.upstream?.tip === tip) return;
  await fetchTrackingBranch(repo, to.remote, to.branch, remoteLimits(context, target.config));
}

/** The tip of the remote's branch, if that holds `commit`. Refuses where the remote cannot be asked. */
export async function findOnRemote(
  context: Context,
  target: Target,
  commit: string,
): Promise<{ tip: string; isEverywhere: boolean } | null> {
  const site = await pushSiteOf(context, target);
  const holders = await mapLimited(
    await remoteTips(site),
    async ({ tip }) => tip !== null && await isAncestor(site.repo, commit, tip) ? tip : null,
  );
  const tip = holders.find((one) => one !== null);
  if (!tip) return null;
  await updateTrackingBranch(site, tip);
  return { tip, isEverywhere: !holders.includes(null) };
}

/** Fast-forwards the local target and its checkouts to `tip`, which the remote has. */
export function fastForwardTarget(context: Context, id: string, name: string, tip: string): Promise<void> {
  const { repo } = context;
  return withMoveLock(context, branchRef(name), id, async () => {
    const target = await resolveTarget(repo, await readRefs(repo), name);
    if (await isAncestor(repo, tip, target.tip)) return;
    if (!await isAncestor(repo, target.tip, tip)) {
      const site = await pushSiteOf(context, target);
      throw diverged(site, site.to.remote, tip);
    }
    const proof = await proveFastForward(repo, target.ref, target.tip, tip);
    await publish(context, proof, { id, isLanding: true, reason: `land ${id}` });
  });
}
