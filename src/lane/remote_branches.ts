// `--delete-remote`: deletes the remote's branches of landed lanes. It runs before the lanes are removed here, while
// their settings still say where they were pushed, and can safely run again after a kill.
import { auditLanes } from "../audit/audit.ts";
import type { LaneTip } from "../audit/lanes.ts";
import { deleteAtTips, pushAddresses } from "../git/push.ts";
import { branchRef } from "../git/refs.ts";
import { listRemote } from "../git/remote_tip.ts";
import type { Repository } from "../git/repository.ts";
import type { Worktree } from "../git/worktrees.ts";
import { pushDestination, shownRemote } from "../publish/destination.ts";
import { remoteTargetTip } from "../publish/push.ts";
import { protectedBy } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { describeFailure, fetchFailed, remoteLimits } from "../repo/remote.ts";
import { seenFromBranch, type Target } from "../repo/target.ts";
import { groupBy } from "../system/collections.ts";
import { messageOf, must } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";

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

/** Keeps git's command line short. */
const MOST_IN_ONE_PUSH = 200;

/** Returns those that were deleted, such as `origin/fix`. One that has to stay is only warned of: the work has landed. */
export async function deleteRemoteBranches(context: Context, job: RemoteDeletion): Promise<string[]> {
  const repo = await seenFromBranch(context.repo, job.target.ref, job.worktrees);
  const branches = await deletable(context, repo, job).catch((error: unknown) => {
    context.safePoint();
    context.warn(`No branch was deleted on the remote. ${messageOf(error)}`);
    return [];
  });
  const deleted: string[] = [];
  for (const [remote, ofRemote] of groupBy(branches, ({ remote }) => remote)) {
    const name = shownRemote(remote);
    context.step(`Deleting branches on ${name}`);
    while (ofRemote.length > 0) {
      const tips = new Map(
        ofRemote.splice(0, MOST_IN_ONE_PUSH).map(({ branch, lane }) => [branch, lane.tip]),
      );
      const result = await deleteAtTips(repo, remote, tips, remoteLimits(context, job.target.config));
      for (const branch of result.deleted) {
        deleted.push(`${name}/${branch}`);
        context.note(`Deleted ${branch} on ${name}, which was at ${short(must(tips.get(branch)))}.`);
        tips.delete(branch);
      }
      if (tips.size === 0) continue;
      // After a failed connection, each further push would fail too, and may take as long.
      const left = [...tips.keys(), ...result.fault ? ofRemote.splice(0).map(({ branch }) => branch) : []];
      const cause = result.fault ? describeFailure(remote, result)[0] : result.output;
      context.warn(
        `${listed(left)} could not be deleted on ${name}. To try again, name such a lane to ` +
          `holdfast clean --delete-remote.\n${cause}`,
      );
    }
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
  const wanted = lanes.map((lane) => remoteBranchOf(repo, lane, target, home.remote))
    .filter(({ branch }) => !isProtected(branch) && branch !== home.branch && branch !== target.name);
  const atTip: RemoteBranch[] = [];
  for (const [remote, ofRemote] of groupBy(wanted, ({ remote }) => remote)) {
    const address = must((await pushAddresses(repo, remote))[0]);
    const refs = ofRemote.map(({ branch }) => branchRef(branch));
    const tips = await listRemote(repo, address, refs, remoteLimits(context, target.config));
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
  return `${branch} stays on ${shownRemote(remote)}: ${reason}.`;
}
