// What the user's git settings mean for a landing's plan.
import { pushAddresses } from "../git/push.ts";
import type { Worktree } from "../git/worktrees.ts";
import { pushDestination, shownDestination, shownRemote } from "../publish/destination.ts";
import { type MergeJob, settingsNotObeyed, signatureProblem } from "../publish/merge_settings.ts";
import { goesToRemote, type Journal } from "../records/journal.ts";
import type { Context } from "../repo/context.ts";
import { seenFromBranch } from "../repo/target.ts";
import type { Plan } from "./make_plan.ts";

/** Adds to the plan where it pushes and which settings it does not obey, and refuses what git would refuse. */
export async function withGitSettings(
  context: Context,
  { request, strategy }: Journal,
  plan: Plan,
  worktrees: Worktree[],
): Promise<Plan> {
  const { target, claim } = plan;
  const repo = await seenFromBranch(context.repo, target.ref, worktrees);
  const to = goesToRemote(request) ? pushDestination(repo.settings, target) : undefined;
  const job: MergeJob = {
    repo,
    branch: target.name,
    how: strategy,
    hasOwnMessage: !!(request.message ?? target.config.message),
    remote: to?.remote,
  };
  const gitNotes = await settingsNotObeyed(context, job);
  if (to) {
    const urls = (await pushAddresses(repo, to.remote)).filter((address) => address !== to.remote);
    const at = urls.length > 0 ? `, at ${urls.map(shownRemote).join(" and ")}` : "";
    if (target.localTip) {
      gitNotes.push(
        `${target.name} is behind here, so this builds on the remote's tip. holdfast update --fetch brings that into a lane.`,
      );
    }
    const what = request.pr
      ? `open a pull request into ${to.branch} on ${shownRemote(to.remote)}`
      : `push ${target.name} to ${shownDestination(to, target)}`;
    gitNotes.push(`Then ${what}${at}.`);
  }
  const incoming = claim.lanes.filter(({ isLanded }) => !isLanded);
  return { ...plan, gitNotes, problem: plan.problem ?? await signatureProblem(job, target.tip, incoming) };
}
