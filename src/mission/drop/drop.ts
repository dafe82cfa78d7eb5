// `mission drop`: takes a canceled package's work out of the mission's lanes, so that the others can go on.
// Each step finds out from the repository whether it is still needed, so the same command finishes a killed one.
import { laneRecords, saveLaneRecord } from "../../audit/lane_record.ts";
import { inspectWorktree } from "../../checkout/lane_work.ts";
import { proveNewBranches } from "../../claim/branch_proof.ts";
import { drop } from "../../cleanup/drop.ts";
import { confirmPlan } from "../../confirm.ts";
import { readSignatures } from "../../git/identity.ts";
import { branchRef, HEADS, readRefs } from "../../git/refs.ts";
import { checkoutsOf } from "../../preflight.ts";
import { createBranches, publish } from "../../publish/publish.ts";
import { Landings } from "../../records/landings.ts";
import { withLock } from "../../repo/lock.ts";
import { resolveTarget, type Target } from "../../repo/target.ts";
import { explained, holdfast, must, refusal, remedy, sentence } from "../../system/errors.ts";
import { count, listed, randomId, short } from "../../system/text.ts";
import { LANE_MERGE } from "../../work/lane_merge.ts";
import { mergeIntoLane } from "../../work/merge_in.ts";
import { hasPassed, isClosed } from "../files/states.ts";
import { type NewEvent, withEvents } from "../ledger/append.ts";
import { actorOf, withWriter, type Writer } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { chooseMission, type MissionOptions } from "../reader.ts";
import { reviewedCommit } from "../review/lane_commits.ts";
import { type KnownLane, type LaneGraph, laneIdOf } from "../review/lane_graph.ts";
import { readReviewCoverage } from "../review/unreviewed.ts";
import { laneFields } from "../work/move.ts";
import { dropContext } from "../work/workspace.ts";
import { proveRewrite } from "./rewrite_proof.ts";
import { revertsOf, Rewriter } from "./without_commits.ts";

/** What {@linkcode dropPackage} takes. */
export interface DropPackageOptions extends MissionOptions {
  /** The canceled package's id, such as `WP01`. */
  package: string;
  /** Who drops it. Default: git's user. */
  actor?: string;
}

/** What {@linkcode dropPackage} did. */
export interface DroppedPackage {
  /** The mission's slug. */
  mission: string;
  /** The package's id. */
  package: string;
  /** The lanes that were written anew without its commits. */
  rewritten: string[];
  /** The packages that went back to `for_review`, because their approved commit held the dropped commits. */
  toReview: string[];
  /** The branches that went into the trash: its own lane, and each rewritten lane as it was. */
  trashed: string[];
  /** The id by which `undo` brings those branches back. */
  id: string | null;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

/** Where a canceled package's commits are. */
export interface CanceledWork {
  graph: LaneGraph;
  commits: Set<string>;
  /** The lanes that hold some of the canceled commits, and also have a package that has yet to land. */
  holders: KnownLane[];
  /** The packages whose approved commit has some of them. */
  approvals: string[];
}

export async function canceledWork(mission: Mission, wp: string): Promise<CanceledWork> {
  const { log } = mission;
  const { graph, unreviewed } = await readReviewCoverage(mission);
  const commits = new Set(unreviewed.filter((commit) => commit.wp === wp).map(({ oid }) => oid));
  const hasAny = (tip: string | null): boolean => [...graph.reach([tip])].some((oid) => commits.has(oid));
  const approvals = mission.packageIds().filter((id) =>
    hasPassed(log.stateOf(id)) && hasAny(reviewedCommit(mission, id))
  );
  const holders = graph.lanes.filter(({ branch, packages }) =>
    hasAny(mission.snapshot.tipOf(branch)) &&
    packages.some((id) => !isClosed(log.stateOf(id)) || approvals.includes(id))
  );
  return { graph, commits, holders, approvals };
}

/** Takes a canceled package's commits out of every lane that goes on, and lets its dependents start without it. */
export async function dropPackage(options: DropPackageOptions): Promise<DroppedPackage> {
  const chosen = await chooseMission(options);
  const { context } = chosen.reader;
  const actor = await actorOf(context.repo, options.actor);
  const read = (): Promise<Mission> => withWriter(chosen, "ledger", ({ mission }) => mission);
  const first = await read();
  const wp = first.packageNamed(options.package);
  const shown = await droppable(first, wp);
  await refuseUncommittedWork(first, shown);
  await confirmPlan(context, summary(first, wp, shown));

  return await withLock(context, `mission drop ${chosen.slug}`, randomId(), async () => {
    for (;;) {
      const mission = await read();
      const work = await droppable(mission, wp);
      const tips = await revertInLanes(mission, wp, work);
      const done = await withWriter(chosen, "ledger", async (writer) => {
        const now = await droppable(writer.mission, wp);
        // A lane may have moved, or taken the work in, since the reverts were merged.
        const isReverted = now.holders.every(({ branch }) =>
          tips.get(branch) === writer.mission.snapshot.tipOf(branch)
        );
        return isReverted ? await recordAndRewrite(writer, wp, now, actor) : null;
      });
      if (!done) continue;
      const trashed = await trashBranches(await read(), wp, options);
      return { mission: chosen.slug, package: wp, ...done, ...trashed, warnings: context.warnings };
    }
  });
}

/** Throws unless the package is canceled, and the lanes that have its work are here and in no open landing. */
export async function droppable(mission: Mission, wp: string): Promise<CanceledWork> {
  const { context, snapshot: { refs } } = mission;
  const state = mission.log.stateOf(wp);
  if (state !== "canceled") {
    throw refusal(
      "not-canceled",
      `${wp} is ${state}, and only a canceled package can be dropped.`,
      sentence("If its work is not wanted, first run: ", mission.command(["move", wp, "--to", "canceled"])),
    );
  }
  const work = await canceledWork(mission, wp);
  const absent = work.holders.find(({ branch }) => !refs.branch(branch));
  if (absent) {
    throw refusal(
      "unknown-lane",
      `${absent.branch} has work of ${wp}, but is only on the remote.`,
      mission.command(["start", must(absent.packages[0]), "--recover"], "brings that lane here"),
      mission.command(["drop", wp], "then goes on"),
    );
  }
  (await Landings.read(context, refs)).refuseHeld(
    work.holders.map(({ branch }) => ({ name: branch })),
  );
  return work;
}

/** Refuses before the first lane changes. A merge that holdfast has left open is no obstacle: the drop concludes it. */
export async function refuseUncommittedWork(mission: Mission, { holders }: CanceledWork): Promise<void> {
  for (const { branch } of holders) {
    for (const checkout of checkoutsOf(mission.snapshot.worktrees, branchRef(branch))) {
      if (checkout.operation === "merge" && LANE_MERGE.file(checkout.gitDir).exists()) continue;
      const { uncommitted } = await inspectWorktree(mission.repo, checkout);
      if (!uncommitted) continue;
      throw refusal(
        "dirty-lane",
        `The canceled work cannot be taken out of ${branch} yet: ${uncommitted}.`,
        remedy(`Have its builder commit that work in ${checkout.path}, then run the same command again.`),
      );
    }
  }
}

/** The package's lane, if it is here and only canceled packages are left in it. */
function laneToTrash(mission: Mission, wp: string): string | null {
  const id = laneIdOf(mission, wp);
  const packages = mission.lanes.find((lane) => lane.id === id)?.packages ?? [];
  const isOver = packages.every((other) => isClosed(mission.log.stateOf(other)));
  return id && isOver && mission.snapshot.refs.branch(mission.laneBranch(id)) ? mission.laneBranch(id) : null;
}

function summary(mission: Mission, wp: string, { holders, approvals }: CanceledWork): string[] {
  const lane = laneToTrash(mission, wp);
  return [
    `Drop ${wp} of ${mission.slug}. The packages that depend on it go on without it.`,
    ...holders.map(({ branch }) =>
      `  Rewrite ${branch} without its commits. The old commits go into the trash.`
    ),
    ...approvals.length > 0 ? [`  Send ${listed(approvals)} back to for_review.`] : [],
    ...lane ? [`  Put ${lane} into the trash.`] : [],
  ];
}

/** Takes the work's changes out of each lane that has them. Returns the lanes' new tips. */
async function revertInLanes(
  mission: Mission,
  wp: string,
  { graph, commits, holders }: CanceledWork,
): Promise<Map<string, string>> {
  const tips = new Map<string, string>();
  const rules = { target: await targetWithoutUnion(mission) };
  for (const { branch } of holders) {
    const tip = must(mission.snapshot.tipOf(branch));
    tips.set(branch, tip);
    for (const revert of await revertsOf(mission.repo, graph.history(tip), commits)) {
      const incoming = { name: `the revert of ${wp}`, tip: revert };
      const { after } = await mergeIntoLane(mission.context, branch, incoming, { rules }).catch(
        (thrown: unknown) => {
          const error = explained(thrown);
          const again = mission.command(["drop", wp], "goes on, once it is resolved and staged");
          throw error.code === "conflict" ? error.with({ remedies: [again, ...error.remedies] }) : error;
        },
      );
      tips.set(branch, after);
    }
  }
  return tips;
}

/** The `union` rule keeps the lines of both sides, which in a revert include the canceled ones. */
async function targetWithoutUnion(mission: Mission): Promise<Target> {
  const target = await resolveTarget(mission.repo, mission.snapshot.refs, mission.homeBranch().branch);
  const rules = Object.entries(target.config.conflicts ?? {}).filter(([, rule]) => rule !== "union");
  return { ...target, config: { ...target.config, conflicts: Object.fromEntries(rules) } };
}

/** Where each rewritten lane's old tip is kept until it is in the trash. */
function keptPrefix({ slug }: Mission): string {
  return `dropped/${slug}/`;
}

/**
 * Records the drop in the log, then rewrites the lanes. In that order, no new commit can be mistaken for the dropped
 * package's. The caller holds the ledger's lock, so no review is recorded between the two steps.
 */
async function recordAndRewrite(
  { mission, commit }: Writer,
  wp: string,
  { graph, commits, holders, approvals }: CanceledWork,
  actor: string,
): Promise<Pick<DroppedPackage, "rewritten" | "toReview">> {
  const { repo, context, log, snapshot } = mission;
  const rewriter = new Rewriter(repo, commits, await readSignatures(repo));
  const moves = [];
  for (const lane of holders) {
    const from = must(snapshot.tipOf(lane.branch));
    const to = await rewriter.rewrite(graph.history(from));
    moves.push({
      lane,
      from,
      proof: await proveRewrite(repo, { ref: branchRef(lane.branch), from, to }, commits),
    });
  }

  const events: NewEvent[] = [];
  if (!mission.isDropped(wp)) {
    const own = mission.laneBranch(laneIdOf(mission, wp) ?? "");
    const fields = laneFields(mission, wp, snapshot.tipOf(own) ?? log.lastEvent(wp)?.laneHead ?? null);
    const reason = `Dropped, with ${count(commits.size, "commit")}`;
    events.push({
      ...fields,
      policy: { ...fields.policy, dropped: true },
      to: "canceled",
      actor,
      force: true,
      reason,
    });
  }
  for (const other of approvals) {
    const head = moves.find(({ lane }) => lane.packages.includes(other))?.proof.to ?? null;
    const reason = `Its lane was written anew without the work of ${wp}`;
    events.push({ ...laneFields(mission, other, head), to: "for_review", actor, force: true, reason });
  }
  if (events.length > 0) {
    await commit({ message: `Drop ${wp} of ${mission.slug}`, files: withEvents(mission, events) });
  }

  for (const { lane: { id, branch }, from, proof } of moves) {
    const name = `${keptPrefix(mission)}${id}-${short(from)}`;
    if (!snapshot.refs.branch(name)) {
      await createBranches(
        repo,
        await proveNewBranches(repo, [{ name, tip: from }]),
        `holdfast: keep ${branch}`,
      );
    }
    const record = laneRecords(repo).get(branch);
    if (record) saveLaneRecord(repo, { ...record, base: rewriter.copyOf(record.base) });
    await publish(context, proof, { id: randomId(), isLanding: false, reason: `drop ${wp}` });
  }
  return { rewritten: holders.map(({ branch }) => branch), toReview: approvals };
}

/** Moves the branches to the trash. A lane with uncommitted work or the like is kept, and the drop still succeeds. */
async function trashBranches(
  mission: Mission,
  wp: string,
  options: DropPackageOptions,
): Promise<Pick<DroppedPackage, "trashed" | "id">> {
  const { context, repo } = mission;
  const prefix = keptPrefix(mission);
  const kept = [...(await readRefs(repo)).under(HEADS + prefix).keys()].map((name) => prefix + name);
  const trash = async (lanes: string[], dryRun = false): Promise<Pick<DroppedPackage, "trashed" | "id">> => {
    if (lanes.length === 0) return { trashed: [], id: null };
    const target = mission.homeBranch().branch;
    // The user has already confirmed this removal, as part of the whole plan.
    const { dropped, id, warnings } = await drop(
      { ...options, confirm: undefined, onProgress: undefined, lanes, target, dryRun },
      {},
    );
    warnings.forEach(context.warn);
    return { trashed: dropped, id };
  };
  const lane = laneToTrash(mission, wp);
  const canGo = lane !== null && await trash([lane], true).then(() => true, (thrown: unknown) => {
    const error = explained(thrown);
    if (error.code === "interrupted") throw error;
    context.warn(sentence(`${lane} is kept. To see why, and to give it up: `, holdfast(["drop", lane])));
    return false;
  });
  const result = await trash(canGo ? [lane, ...kept] : kept);
  const planned = mission.laneOf(wp);
  if (canGo && planned) dropContext(mission, planned);
  return result;
}
