// `update --restore`: commits to a lane the hunks that its merges, rebases or resets have taken back.
import { auditBranch } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import { proveFastForward } from "../claim/branch_proof.ts";
import { confirmPlan } from "../confirm.ts";
import { readSignatures } from "../git/identity.ts";
import { branchRef } from "../git/refs.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { notBefore, writeUserCommits } from "../git/write_commits.ts";
import { judgeOfConfig } from "../losses/by_rule.ts";
import type { LaneToJudge } from "../losses/lane_merges.ts";
import { findMistakes, type MergeMistakes } from "../losses/lanes.ts";
import { describeLosses } from "../losses/loss.ts";
import { unacceptedMistakes } from "../losses/named.ts";
import { restoreLosses } from "../losses/restore.ts";
import { commitMessageHook } from "../publish/hooks.ts";
import { finishInterruptedMove, hasInterruptedMove, publish } from "../publish/publish.ts";
import type { UpdateLog } from "../records/updates.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { must, refusal, remedy } from "../system/errors.ts";
import { count, listed, randomId, short } from "../system/text.ts";
import { markIfInputsChange } from "./lane_setup.ts";
import { cleanCheckoutsOf } from "./movable_lane.ts";

/** The mistakes at the lane's tip that nobody has accepted. */
export async function mistakesInLane(
  history: History,
  lane: Audit & LaneToJudge,
  { config }: Target,
): Promise<MergeMistakes> {
  const { repo } = history;
  const found = await findMistakes(history, lane.ahead > 0 ? [lane] : [], {
    judge: judgeOfConfig(repo, config),
  });
  return unacceptedMistakes(repo, lane.name, found.get(lane.name) ?? { losses: [], markers: [] });
}

/** The lane's new tip, and the paths that the commit changes. None where nothing is missing. */
export async function restoreInLane(
  context: Context,
  { history, audit, target }: { history: History; audit: Audit; target: Target },
  { noVerify, log }: { noVerify?: boolean; log: UpdateLog },
): Promise<{ after: string; restored: string[] }> {
  const { repo } = context;
  const { name: lane, tip: from } = audit;
  const [id, ref, worktrees] = [randomId(), branchRef(lane), await listWorktrees(repo)];
  if (hasInterruptedMove(repo, ref, worktrees)) await finishInterruptedMove(context, ref, id);
  const { losses } = await mistakesInLane(history, audit, target);
  if (losses.length === 0) return { after: from, restored: [] };

  const { checkouts } = await cleanCheckoutsOf(repo, lane, from, worktrees);
  const { tree, restored, left } = await restoreLosses(repo, history.tree(from), losses);
  const byHand =
    `${lane} has changed the same lines since, or a rule refuses the file, so these need a person:`;
  if (restored.length === 0) {
    throw refusal(
      "taken-back",
      [byHand, ...describeLosses(left)].join("\n"),
      remedy(`Make those changes again in ${lane}, and commit.`),
    );
  }
  const rows = describeLosses(restored);
  await confirmPlan(context, [
    `Commit ${count(restored.length, "change")} to ${lane} (at ${short(from)}) again:`,
    ...rows,
  ]);

  const paths = [...new Set(restored.map(({ path }) => path))];
  const causes = new Set(restored.map(({ merge }) => short(merge.commit)));
  const text = `Revert the loss of ${count(restored.length, "change")} in ${listed(causes, 3)}\n`;
  const hook = noVerify ? undefined : await commitMessageHook(context, ref);
  const commit = { parents: [from], tree, message: await hook?.(text, lane) ?? text };
  const who = notBefore(await readSignatures(repo), [history.commit(from)]);
  const to = must((await writeUserCommits(repo, [commit], who))[0]).oid;
  await markIfInputsChange(repo, target.config, checkouts, { from, to });
  const proof = await proveFastForward(repo, ref, from, to);
  log.note(lane, from, to);
  await publish(context, proof, { id, isLanding: false, reason: "restore" });
  if (left.length > 0) {
    // A restored hunk may have satisfied a rule too.
    const now = await auditBranch(repo, target.tip, lane, to);
    const { losses: still } = await mistakesInLane(now.history, now.audit, target);
    if (still.length > 0) context.warn([byHand, ...describeLosses(still)].join("\n"));
  }
  return { after: to, restored: paths };
}
