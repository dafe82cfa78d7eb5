// Takes an `update` back: each of its lanes returns to where the update found it.
import { laneRecordOf, saveLaneRecord } from "../audit/lane_record.ts";
import { currentLane } from "../audit/lanes.ts";
import { proveMoveBack } from "../claim/branch_proof.ts";
import { confirmPlan } from "../confirm.ts";
import { missingObjects } from "../git/objects.ts";
import { branchName, branchRef } from "../git/refs.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { laneInConflict } from "../landing/replace.ts";
import { finishInterruptedMove, hasInterruptedMove, publish } from "../publish/publish.ts";
import { claimedLanes } from "../records/journal.ts";
import { Landings } from "../records/landings.ts";
import { laneWords } from "../records/lane_words.ts";
import {
  isUnmovedSince,
  listUpdates,
  saveUpdate,
  type UpdatedTip,
  type UpdateRecord,
} from "../records/updates.ts";
import type { Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import { setAdopted } from "../stack/adoption.ts";
import { holdfast, must, nullIfCode, refusal, remedy } from "../system/errors.ts";
import { listed, short } from "../system/text.ts";
import { markIfInputsChange, runDueSetups } from "../work/lane_setup.ts";
import { cleanCheckoutsOf } from "../work/movable_lane.ts";
import type { UndoResult } from "./restore_lanes.ts";

/**
 * The update that `undo` means, and which of its lanes. `word` is an id or a lane, and by default the caller's lane.
 * Null where a landing is meant: any of a lane that is named, or one that came after the caller's latest update.
 */
export async function updateMeant(
  context: Context,
  word: string | undefined,
  laneFlags: string[] = [],
): Promise<{ record: UpdateRecord; names?: string[] } | null> {
  const { repo } = context;
  const updates = listUpdates(repo);
  if (updates.length === 0) return null;
  const survey = await readSurvey(repo);
  const namesOf = async (words: string[]): Promise<string[]> =>
    (await laneWords(context, survey, words)).map(branchName);
  const byId = updates.find(({ id }) => id === word);
  if (byId) return { record: byId, names: laneFlags.length > 0 ? await namesOf(laneFlags) : undefined };
  if (laneFlags.length > 0 || (word === undefined && repo.scratch !== null)) return null;

  const [lane] = word === undefined ? [currentLane(repo, survey.worktrees)] : await namesOf([word]);
  const record = updates.find(({ lanes }) => lanes.some(({ name }) => name === lane));
  if (!lane || !record) return null;
  const since = word === undefined ? record.movedAt : "";
  const hasLandedSince = (await (await Landings.read(context, survey.refs)).all()).some((journal) =>
    journal.ending !== "aborted" && (journal.endedAt ?? journal.startedAt) > since &&
    (journal.target === lane || claimedLanes(journal).some(({ name }) => name === lane))
  );
  return hasLandedSince ? null : { record, names: [lane] };
}

export async function undoUpdate(
  context: Context,
  record: UpdateRecord,
  names?: string[],
): Promise<UndoResult> {
  const { repo } = context;
  const { id } = record;
  const lanes = lanesToMoveBack(record, names);
  const before = await readSurvey(repo);
  for (const ref of lanes.map(({ name }) => branchRef(name))) {
    if (hasInterruptedMove(repo, ref, before.worktrees)) await finishInterruptedMove(context, ref, id);
  }
  const survey = await readSurvey(repo);
  const { refs, worktrees } = survey;
  await refuseChangedLanes(context, survey, record, lanes);
  const moves = [];
  for (const lane of lanes) {
    const from = must(refs.branch(lane.name));
    const clean = from === lane.before ? null : await cleanCheckoutsOf(repo, lane.name, from, worktrees);
    moves.push({ ...lane, from, checkouts: clean?.checkouts ?? [] });
  }
  await confirmPlan(context, [
    `Undo the update ${id}:`,
    ...moves.map(({ name, from, before }) => `  Move ${name} back from ${short(from)} to ${short(before)}.`),
  ]);

  const target = await resolveTarget(repo, refs, record.target).catch(nullIfCode("no-target"));
  for (const { name, from, before: to, origin, adopted, checkouts } of moves) {
    if (from !== to) {
      if (target) await markIfInputsChange(repo, target.config, checkouts, { from, to });
      const proof = proveMoveBack(branchRef(name), from, to, [{ before: to, after: from }]);
      await publish(context, proof, { id, isLanding: false, reason: `undo update ${id}` });
    }
    const own = laneRecordOf(repo, name);
    if (own && origin) saveLaneRecord(repo, { ...own, base: origin.base, parent: origin.parent });
    if (adopted) setAdopted(repo, name, adopted);
  }
  const after = record.lanes.map((lane) => lanes.includes(lane) ? { ...lane, isUndone: true } : lane);
  saveUpdate(repo, { ...record, isFinished: true, lanes: after });
  if (target) await runDueSetups(context, target, lanes.map(({ name }) => name));
  const tip = target?.tip ?? null;
  return {
    id,
    kind: "update",
    target: record.target,
    outcome: "undone",
    mode: "nothing",
    before: tip,
    after: tip,
    lanes: lanes.map(({ name, before }) => (
      { name, tip: before, state: "ready", kept: true, reason: `it is back at ${short(before)}` }
    )),
    remaining: after.filter(({ isUndone }) => !isUndone).map(({ name }) => name),
    pushed: false,
    trash: null,
    warnings: context.warnings,
  };
}

function lanesToMoveBack({ id, lanes }: UpdateRecord, names?: string[]): UpdatedTip[] {
  const status = holdfast(["status"], "shows the lanes");
  const unknown = names?.find((name) => !lanes.some((lane) => lane.name === name));
  if (unknown !== undefined) {
    const moved = listed(lanes.map(({ name }) => name));
    throw refusal("unknown-lane", `The update ${id} did not move ${unknown}. It moved ${moved}.`, status);
  }
  const open = lanes.filter(({ name, isUndone }) => !isUndone && (names?.includes(name) ?? true));
  if (open.length > 0) return open;
  throw refusal("nothing-open", `There is nothing to undo. The update ${id} was undone.`, status);
}

/** Moving a lane back that has gone on would drop its newer commits. */
async function refuseChangedLanes(
  context: Context,
  { refs }: Survey,
  { id }: UpdateRecord,
  lanes: UpdatedTip[],
): Promise<void> {
  const changed = lanes.filter((lane) => !isUnmovedSince(lane, refs.branch(lane.name)));
  if (changed.length > 0) {
    const others = lanes.filter((lane) => !changed.includes(lane)).flatMap(({ name }) => ["--lane", name]);
    const later = listUpdates(context.repo).find((update) =>
      update.id !== id &&
      update.lanes.some(({ name, tips, isUndone }) =>
        !isUndone && changed.some((lane) => lane.name === name) && tips.includes(refs.branch(name) ?? "")
      )
    );
    const rows = changed.slice(0, 20).map(({ name, before }) =>
      `  ${name} ${refs.branch(name) ? "has moved since" : "is gone"}; before the update it was at ${
        short(before)
      }`
    );
    throw refusal(
      "undo-conflict",
      [`The update ${id} cannot be taken back without losing later work. Nothing changed.`, ...rows].join(
        "\n",
      ),
      ...later ? [holdfast(["undo", later.id], "takes a later update back first")] : [],
      ...others.length > 0 ? [holdfast(["undo", id, ...others], "takes back only the other lanes")] : [],
      remedy("To work on from an old commit, give it to holdfast start as the --base of a new lane."),
    );
  }
  (await Landings.read(context, refs)).refuseHeld(
    lanes,
    ({ journal }, lane) => !!journal && (journal.phase === "review" || laneInConflict(journal) === lane),
  );
  const missing = await missingObjects(context.repo, lanes.map(({ before }) => before));
  if (missing.length === 0) return;
  throw refusal(
    "unknown-commits",
    `git has pruned the commits from before the update ${id}: ${listed(missing.map(short))}.`,
    remedy("Restore those commits, from a remote or a backup, and run the same command again."),
  );
}
