// Gathers the parts of the status that come from the repository, the slow ones concurrently.
import {
  currentLane,
  detachedLanes,
  type LaneTip,
  unprotectedBranches,
  worktreesByBranch,
} from "../audit/lanes.ts";
import { unfinishedMoves } from "../checkout/move_record.ts";
import { failedCheckOf } from "../checks/blames.ts";
import {
  FORMATS_OF_PAST_JOBS,
  hasWarnedOf,
  STATE_FORMATS,
  stateFiles,
  warnIfUnreadable,
} from "../cleanup/formats.ts";
import { join } from "../deps.ts";
import { listDeriveRuns } from "../derive/runs.ts";
import { branchName, HEADS, readRefs, Refs } from "../git/refs.ts";
import { withDetachedHeads } from "../git/survey.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { halfMadeWorktrees } from "../lane/half_made.ts";
import { openMissions } from "../mission/board/board.ts";
import { REVIEW_GATE } from "../mission/review/gate_trigger.ts";
import { JOURNAL } from "../records/journal.ts";
import { Landings } from "../records/landings.ts";
import { queueRows } from "../records/queue_rows.ts";
import type { Context } from "../repo/context.ts";
import { lockEntries } from "../repo/lock.ts";
import { type NewestTarget, newestTarget, type TargetChoice } from "../repo/newest_target.ts";
import type { Target } from "../repo/target.ts";
import { rewoundWarning } from "../routes/rewound.ts";
import { inBackground } from "../system/async.ts";
import { listFolder } from "../system/files.ts";
import { listRuns } from "../tasks/rows.ts";
import { trashRoot, trashSize } from "../trash/trash.ts";
import { checkoutStatuses, isBeingMoved } from "./checkouts.ts";
import { openLandings } from "./landings.ts";
import { auditAll, laneStatus, NO_LANES } from "./lanes.ts";
import { programsByWorktree } from "./occupants.ts";
import { findOld, oldBranches } from "./old_branches.ts";
import { orWarn } from "./or_warn.ts";
import { findOverlaps } from "./overlaps.ts";
import type { StatusFacts } from "./result.ts";
import { UNDONE_PINS } from "./undone.ts";
import { halfMadeRow, oddWorktrees } from "./worktrees.ts";

/** The trash is measured up to this many files. It may hold whole worktrees, and status must stay quick. */
const MOST_TRASH_FILES = 1000;
/** Beyond this many past jobs, their trash is not measured, and their files are left to `upgrade` to check. */
const MOST_PAST_JOBS = 100;
/** The pins of finished landings are left out: there may be thousands. */
const REFS = [HEADS, "refs/remotes/", "refs/holdfast/open/", "refs/holdfast/derive/", UNDONE_PINS];

export type RepositoryStatus = Omit<StatusFacts, "change" | "roadmap">;

export const NO_REPOSITORY: RepositoryStatus = {
  target: null,
  tip: null,
  failedCheck: null,
  upstream: null,
  landings: [],
  queue: [],
  derives: [],
  runs: [],
  checkouts: [],
  unfinishedMoves: [],
  lanes: [],
  oldBranches: [],
  current: null,
  usesPorts: false,
  overlaps: [],
  worktrees: [],
  missions: [],
  trash: { bytes: 0, isExact: true, jobs: 0 },
};

export async function repositoryStatus(
  context: Context,
  { given, fetch, all }: TargetChoice & { all?: boolean },
  isBuilding: boolean,
): Promise<RepositoryStatus> {
  const { repo } = context;
  const attempt = <T>(fallback: T, work: () => T | Promise<T>): Promise<T> =>
    inBackground(orWarn(context.warn, fallback, work));

  const reading = attempt(new Refs(new Map(), new Map()), () => readRefs(repo, REFS));
  const listing = attempt<Worktree[] | null>(null, () => listWorktrees(repo));
  const [locks, halfMade, runs] = await Promise.all([
    attempt([], () => lockEntries(repo)),
    attempt([], () => halfMadeWorktrees(repo)),
    attempt([], async () => listDeriveRuns(context, await reading)),
  ]);
  const whole = inBackground(
    listing.then((listed) =>
      listed && listed.filter(({ gitDir }) => !halfMade.some((one) => one.gitDir === gitDir))
    ),
  );
  const looking = attempt([], async () => checkoutStatuses(context, await whole ?? [], locks));

  const refs = await reading;
  const view = await attempt(null, () => Landings.read(context, refs));
  const landings = await attempt([], () => view ? openLandings(context, view) : []);
  const queue = await attempt([], () => queueRows(repo));
  const isEmpty = refs.under(HEADS).size === 0;
  if (isEmpty) context.warn("The repository has no branch with a commit yet.");
  const findTarget = (fetch?: boolean): Promise<NewestTarget | null> =>
    attempt(
      null,
      () => isEmpty ? null : newestTarget(context, refs, { given: given ?? landings[0]?.target, fetch }),
    );
  // A fetch that fails is a warning, and the last fetch counts.
  const finding = inBackground(findTarget(fetch).then((found) => found ?? (fetch ? findTarget() : null)));
  const targeting = inBackground(finding.then((found) => found?.target ?? null));
  const branchesOf = (target: Target): LaneTip[] =>
    unprotectedBranches(refs, target).filter(({ name }) => !runs.some((run) => run.branch === name));
  const dating = attempt(new Map<string, number>(), async () => {
    const target = await targeting;
    if (target === null || all) return new Map();
    const worktreesOf = worktreesByBranch(await whole ?? []);
    const isIdle = ({ name }: LaneTip): boolean => worktreesOf(name).length === 0 && !view?.holderOf(name);
    return await findOld(repo, target, branchesOf(target).filter(isIdle));
  });
  const summing = attempt([], async () => {
    const target = await targeting;
    return target ? await oldBranches(repo, target, branchesOf(target), await dating) : [];
  });
  const auditing = attempt(NO_LANES, async () => {
    const target = await targeting;
    if (target === null) return NO_LANES;
    const old = await dating;
    const lanes = branchesOf(target).filter(({ name }) => !old.has(name));
    const worktrees = await whole ?? [];
    const gate = REVIEW_GATE.isNeeded(target, worktrees) ? REVIEW_GATE : undefined;
    return await auditAll(context, target, withDetachedHeads(refs, worktrees), [
      ...lanes,
      ...detachedLanes(worktrees),
    ], gate);
  });
  const gathering = attempt([], async () => {
    const worktrees = await listing;
    return isEmpty || !worktrees
      ? []
      : await openMissions(context, { refs: withDetachedHeads(refs, worktrees), worktrees });
  });

  const worktrees = await whole;
  const targetRef = (await targeting)?.ref;
  const ofLanes = worktrees?.filter(({ ref }) => ref !== targetRef) ?? [];
  const programs = await attempt(new Map(), () => programsByWorktree(ofLanes, repo.top));
  const [target, audited, checkouts, missions, odd, moves, trash] = await Promise.all([
    targeting,
    auditing,
    looking,
    gathering,
    attempt([], () => oddWorktrees(context, { refs, worktrees, halfMade, locks, isBuilding })),
    attempt([], () => unfinishedMoves(repo, worktrees ?? [])),
    attempt(NO_REPOSITORY.trash, () => measureTrash(context)),
  ]);
  await attempt(undefined, () => warnOfBrokenState(context));
  const upstream = (await finding)?.upstream ?? null;
  if (target && upstream?.lacksCommits) {
    const warning = await attempt(null, () => rewoundWarning(context, target, [upstream.tip]));
    if (warning) context.warn(warning);
  }
  const overlaps = await attempt(
    [],
    () => target ? findOverlaps(context, target, audited, checkouts, worktrees ?? []) : [],
  );
  const cutShort = moves.filter(({ ref, id }) =>
    !isBeingMoved(locks, ref) && !landings.some((l) => l.id === id)
  );
  const lanes = audited.rows.map((lane) => laneStatus(lane, checkouts, view?.holderOf(lane.name), programs));
  const here = currentLane(repo, worktrees ?? []);
  return {
    target: target?.name ?? null,
    tip: target?.tip ?? null,
    failedCheck: await attempt(null, () => target && failedCheckOf(repo, target.name, target)),
    upstream,
    landings,
    queue,
    derives: runs.filter(({ unfinished, owner, drift }) => unfinished || drift || owner === "alive"),
    runs: await attempt([], () => listRuns(repo, context.spell, refs)),
    checkouts,
    unfinishedMoves: [...new Set(cutShort.map(({ ref }) => branchName(ref)))],
    lanes,
    oldBranches: await summing,
    current: lanes.some(({ name }) => name === here) ? here : null,
    usesPorts: JSON.stringify(target?.config ?? {}).includes("HOLDFAST_PORT"),
    overlaps,
    worktrees: [...halfMade.map((one) => halfMadeRow(context, one)), ...odd],
    missions,
    trash,
  };
}

function measureTrash({ repo }: Context): RepositoryStatus["trash"] {
  const ids = listFolder(trashRoot(repo));
  const { bytes, isExact } = trashSize(repo, ids.slice(0, MOST_PAST_JOBS), MOST_TRASH_FILES);
  return { bytes, isExact: isExact && ids.length <= MOST_PAST_JOBS, jobs: ids.length };
}

/** A file that is never flushed gets no warning: if a power cut has emptied it, it counts as absent. */
async function warnOfBrokenState(context: Context): Promise<void> {
  const { warn, repo } = context;
  const hasLongPast = [trashRoot(repo), join(JOURNAL.folder(repo), "closed")]
    .some((folder) => listFolder(folder).length > MOST_PAST_JOBS);
  const formats = STATE_FORMATS.filter((format) =>
    format.definition.durable !== false && !(hasLongPast && FORMATS_OF_PAST_JOBS.includes(format))
  );
  for (const file of stateFiles(repo, formats)) {
    if (file.schema.durable === false || hasWarnedOf(context, file)) continue;
    await orWarn(warn, false, () => warnIfUnreadable(context, file));
  }
}
