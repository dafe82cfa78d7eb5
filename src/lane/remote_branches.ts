// `--delete-remote`: deletes the remote's branches of landed lanes. It runs before the lanes are removed here, while
// their settings still say where they were pushed, and can safely run again after a kill.
import { auditLanes } from "../audit/audit.ts";
import type { LaneTip } from "../audit/lanes.ts";
import { deleteRemoteBranch, isNamedRemote, pushAddresses } from "../git/push.ts";
import { branchRef } from "../git/refs.ts";
import { listRemote } from "../git/remote_tip.ts";
import type { Repository } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import { pushDestination } from "../publish/destination.ts";
import { remoteTargetTip } from "../publish/push.ts";
import { protectedBy } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { describeFailure, fetchFailed, reachOf } from "../repo/remote.ts";
import { seenFromBranch, type Target } from "../repo/target.ts";
import { messageOf, must } from "../system/errors.ts";
import { quote, short } from "../system/text.ts";

/** A lane's branch on a remote. */
interface RemoteBranch {
  lane: LaneTip;
  remote: string;
  branch: string;
}

export interface RemoteDeletion {
  target: Target;
  lanes: readonly LaneTip[];
  worktrees: readonly Worktree[];
  /** The remote's target is known to hold these lanes. Otherwise it is fetched, and they are audited there. */
  isPushed: boolean;
}

/** Returns those that were deleted, such as `origin/fix`. One that has to stay is only warned of: the work has landed. */
export async function deleteRemoteBranches(context: Context, job: RemoteDeletion): Promise<string[]> {
  const repo = await seenFromBranch(context.repo, job.target.ref, job.worktrees);
  const reach = reachOf(context, job.target.config);
  const deleted: string[] = [];
  const branches = await deletable(context, repo, job).catch((error: unknown) => {
    context.safePoint();
    context.warn(`No branch was deleted on the remote. ${messageOf(error)}`);
    return [];
  });
  for (const { lane, remote, branch } of branches) {
    context.step(`Deleting ${branch} on ${remote}`);
    const result = await deleteRemoteBranch(repo, remote, branch, lane.tip, reach);
    if (result.isOk) {
      deleted.push(`${remote}/${branch}`);
      context.note(`Deleted ${branch} on ${remote}, which was at ${short(lane.tip)}.`);
      continue;
    }
    const again = `git push ${quote(`--force-with-lease=${branch}:${lane.tip}`)} ${quote(remote)} ${
      quote(`:${branch}`)
    }`;
    const cause = result.fault ? describeFailure(remote, result)[0] : result.output;
    context.warn(`${branch} could not be deleted on ${remote}. To try again: ${again}\n${cause}`);
    if (!result.fault) continue;
    // Each further push would fail in the same way, and may take as long.
    context.warn("No further branch was tried.");
    break;
  }
  return deleted;
}

/** The lanes' branches that are on a remote at exactly the verified tip, and whose work the remote's target holds. */
async function deletable(
  context: Context,
  repo: Repository,
  { target, lanes, isPushed }: RemoteDeletion,
): Promise<RemoteBranch[]> {
  const home = pushDestination(repo.settings, target);
  const isProtected = protectedBy(target.config);
  const wanted = lanes.map((lane) => remoteBranchOf(repo, lane, target, home.remote)).filter((
    { remote, branch },
  ) =>
    isNamedRemote(repo, remote) && !isProtected(branch) && branch !== home.branch && branch !== target.name
  );
  const atTip: RemoteBranch[] = [];
  for (const remote of new Set(wanted.map(({ remote }) => remote))) {
    const ofRemote = wanted.filter((one) => one.remote === remote);
    const address = must((await pushAddresses(repo, remote))[0]);
    const refs = ofRemote.map(({ branch }) => branchRef(branch));
    const tips = await listRemote(repo, address, refs, reachOf(context, target.config));
    if (!(tips instanceof Map)) throw fetchFailed(remote, tips);
    for (const one of ofRemote) {
      const tip = tips.get(branchRef(one.branch));
      if (tip === one.lane.tip) atTip.push(one);
      else if (tip) {
        context.warn(kept(one, `it is at ${short(tip)}, and ${short(one.lane.tip)} is what landed`));
      }
    }
  }
  if (isPushed || atTip.length === 0) return atTip;

  const tip = await remoteTargetTip(context, target);
  const landed = tip === null
    ? new Set()
    : await lanesHeldBy(context.repo, tip, atTip.map(({ lane }) => lane));
  for (const one of atTip.filter(({ lane }) => !landed.has(lane.name))) {
    context.warn(kept(one, `the remote's ${home.branch} does not have its work yet`));
  }
  return atTip.filter(({ lane }) => landed.has(lane.name));
}

/** The names of the lanes that have landed on `tip`, or are empty and part of its history. */
async function lanesHeldBy(repo: Repository, tip: string, lanes: LaneTip[]): Promise<Set<string>> {
  const { history, audits } = await auditLanes(repo, tip, lanes);
  const held = audits.filter((one) =>
    one.state === "landed" || (one.state === "empty" && !history.isBeyondTarget(one.tip))
  );
  return new Set(held.map(({ name }) => name));
}

/** Only a branch of the lane's own name counts. Its upstream may be the target, or a branch that it was made from. */
function remoteBranchOf(
  { settings }: Repository,
  lane: LaneTip,
  { config }: Target,
  usual: string,
): RemoteBranch {
  const { name, hasBranch } = lane;
  if (hasBranch) {
    const keys = [`branch.${name}.pushremote`, "remote.pushdefault", `branch.${name}.remote`];
    const remote = keys.map((key) => settings.get(key)).find((value) => value && value !== ".");
    return { lane, remote: remote ?? usual, branch: name };
  }
  // A lane that only a remote has may be named with that remote.
  const owner = [...settings.subsections("remote", "url").keys()].find((remote) =>
    name.startsWith(`${remote}/`)
  );
  return { lane, remote: owner ?? config.remote, branch: owner ? name.slice(owner.length + 1) : name };
}

function kept({ remote, branch }: RemoteBranch, reason: string): string {
  return `${branch} stays on ${remote}: ${reason}.`;
}
