// A landing after the target has moved: verify the real ref, push, tear down, close. Each step can be redone.
import type { Config } from "../repo/config.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import type { Context } from "../repo/context.ts";
import { explained, must, refusal } from "../system/errors.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRefs, type Refs } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { claimedLanes, type Journal } from "../journal/journal.ts";
import { closeLanding, saveJournal } from "../journal/journal_store.ts";
import { resumeRemedy } from "./landing_result.ts";
import type { Run } from "./landing_run.ts";
import type { WorktreeState } from "../checkout/lane_work.ts";
import { contentGone, lostSince } from "./later_loss.ts";
import { pushTarget } from "../publish/push.ts";
import { tearDown } from "../lane/teardown.ts";
import { listed } from "../system/text.ts";

/** The target's real tip, proven to hold the landing. */
async function verifiedTip(context: Context, journal: Journal, refs: Refs): Promise<string> {
  const tip = refs.branch(journal.target);
  if (tip === undefined || !await isAncestor(context.repo, must(journal.candidate), tip)) {
    throw refusal(
      "target-moved",
      `${journal.target} has been moved to where it no longer holds this landing. No lane was removed.`,
      resumeRemedy(journal.id, "land again on the new tip"),
    );
  }
  const lost = journal.request.laterLoss === "accept" ? [] : await lostSince(context, journal, tip);
  if (lost.length > 0) throw contentGone(journal, lost);
  return tip;
}

/** `config` is the one that ruled the landing, whatever the lanes have made of the file. */
export async function finish(run: Run, config: Config, earlier: WorktreeState[] = []): Promise<void> {
  const { context, journal, source } = run;
  const { repo } = context;
  for (const lane of claimedLanes(journal)) lane.state = "landed";
  const keptBySource = await source?.beforeTeardown(journal);
  if (journal.request.push) {
    await push(run, config, await verifiedTip(context, journal, await readRefs(repo)));
  }

  journal.phase = "teardown";
  saveJournal(repo, journal);
  context.safePoint();
  context.step("Removing the landed lanes");
  const survey = await readSurvey(repo);
  await verifiedTip(context, journal, survey.refs);
  const kept = new Map(keptBySource);
  for (const { lane, dropped } of journal.resolutions.filter(({ dropped }) => dropped.length > 0)) {
    kept.set(lane, `the resolution took none of its changes to ${listed(dropped)}`);
  }
  const lanes = claimedLanes(journal);
  if (journal.request.keep) {
    for (const { name } of lanes) {
      kept.set(name, "this landing keeps its lanes; holdfast clean removes them");
    }
  }
  const going = lanes.filter(({ name, hasBranch }) => hasBranch && !kept.has(name));
  const teardown = { id: journal.id, config, lanes: going, survey, earlier };
  for (const [name, reason] of await tearDown(context, teardown)) kept.set(name, reason);
  for (const lane of lanes) {
    lane.kept = lane.hasBranch && kept.has(lane.name);
    lane.reason = lane.hasBranch ? kept.get(lane.name) ?? "" : "it has no local branch";
  }
  if (journal.conflict || journal.resolutions.length > 0 || lanes.length < journal.lanes.length) {
    trashConflictWorktrees(repo, journal.id);
  }
  await source?.afterTeardown(journal);
  await closeLanding(repo, journal, "landed", survey.refs);
  run.isRecorded = false;
}

async function push({ context, journal }: Run, config: Config, tip: string): Promise<void> {
  const wasPushed = journal.mayBePushed;
  Object.assign(journal, { phase: "pushing", mayBePushed: true });
  saveJournal(context.repo, journal);
  try {
    context.safePoint();
    await pushTarget(
      context,
      { name: journal.target, ref: branchRef(journal.target), tip, config },
      must(journal.candidate),
    );
  } catch (thrown) {
    const error = explained(thrown);
    if (error.details.pushed === false && !wasPushed) {
      saveJournal(context.repo, { ...journal, mayBePushed: false });
    }
    error.details.pushed = false;
    error.remedies.push(resumeRemedy(journal.id, "push again, then remove the lanes"));
    error.remedies.push({ action: `holdfast undo ${journal.id}`, effect: "take the landing back here" });
    throw error;
  }
}
