// This folder has the commands that remove or repair: `clean`, `drop`, `gc` and `doctor`.
// This file is `clean`, which removes the lanes that are proven landed. It is recorded as a landing that moves
// nothing, so it can be undone.
import { auditLanes, rowOfAudit } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import { holdOn, holdWords } from "../audit/holds.ts";
import {
  detachedLanes,
  isDetachedLane,
  type LaneRow,
  refuseTooManyLanes,
  rowOf,
  selectLanes,
  unknownLane,
  unprotectedBranches,
} from "../audit/lanes.ts";
import { confirmPlan } from "../confirm.ts";
import type { Refs } from "../git/refs.ts";
import { withoutKeepingObjects } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { runLanding } from "../landing/driver.ts";
import { finish } from "../landing/finish.ts";
import { DELETES_REMOTE, laneTable } from "../landing/plan_summary.ts";
import { makeLanding } from "../landing/states.ts";
import { reasonsToKeep, type Waivers } from "../lane/teardown.ts";
import { claimedLanes, type Journal, newJournal, type SavedOptions } from "../records/journal.ts";
import { listLandings, saveAndPinJournal } from "../records/journal_store.ts";
import { landedLanes, Landings } from "../records/landings.ts";
import { laneWords } from "../records/lane_words.ts";
import { withBothLocks } from "../records/locks.ts";
import { withLandingFacts } from "../records/result.ts";
import { withClaimedLanes } from "../records/transitions.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import {
  catchUpRemedies,
  type FetchOption,
  type NewestTarget,
  REMOTES,
  surveyForAudit,
  type Upstream,
} from "../repo/newest_target.ts";
import { holdfast, laneArgs, refusal, remedy, sentence } from "../system/errors.ts";
import { count } from "../system/text.ts";

/** What to clean. */
export interface CleanOptions extends CommonOptions, FetchOption {
  /** Branch names, globs or worktrees' folders. Default: every lane. An empty lane goes only if it is named. */
  lanes?: string[];
  /** A local branch, or a remote's such as `origin/main`. Default: as for `land`. */
  target?: string;
  /** Also removes lanes that were merged and then reverted, in whole or in part. */
  acceptLoss?: boolean;
  /** Also deletes each lane's branch on the remote, if it is at the verified tip and the remote's target has its work. */
  deleteRemote?: boolean;
  /** Only says what would be removed. */
  dryRun?: boolean;
}

/** What was removed, and what was not. */
export interface CleanResult {
  /** The id that `undo` takes. Null where nothing was removed. */
  id: string | null;
  /** The branch that the lanes were looked for on. */
  target: string;
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream: Upstream | null;
  /** Whether it only said what it would do. */
  dryRun: boolean;
  /** Each lane that was looked at. `kept` is false for those removed. */
  lanes: LaneRow[];
  /** The remote's branches that were deleted, such as `origin/fix`. */
  deletedRemote: string[];
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function clean(
  options: CleanOptions,
  extensions: Extensions,
  waivers?: Pick<Waivers, "callers">,
): Promise<CleanResult> {
  const context = await Context.open(options);
  const { repo } = context;
  const { acceptLoss = false, dryRun = false, deleteRemote } = options;
  const newest = await surveyForAudit(context, options);
  const { survey, refs, target, upstream, label } = newest;
  const words = await laneWords(context, survey, options.lanes ?? []);
  const result = (id: string | null, lanes: LaneRow[], deletedRemote: string[] = []): CleanResult => (
    { id, target: label, upstream, dryRun, lanes, deletedRemote, warnings: context.warnings }
  );

  const landings = await Landings.read(context, refs);
  const cutShort = landings.open.find(({ kind, phase, target: name }) =>
    kind === "clean" && phase !== "undoing" && name === target.name
  );
  if (cutShort && !dryRun) {
    await confirmPlan(context, [
      `Finish the clean ${cutShort.id}, which was cut short:`,
      ...laneTable(cutShort.lanes),
    ]);
    const { journal: finished } = await runLanding(makeLanding(context, { isResumed: true }), {
      kind: "reopened",
      journal: cutShort,
      changes: { deleteRemote },
    });
    const rest = await clean({ ...options, lanes: words, fetch: false }, extensions, waivers);
    const others = rest.lanes.filter(({ name }) => !finished.lanes.some((lane) => lane.name === name));
    return result(rest.id ?? finished.id, [...finished.lanes.map(rowOf), ...others], [
      ...finished.deletedRemote ?? [],
      ...rest.deletedRemote,
    ]);
  }

  const selection = selectLanes(refs, target, words);
  const removed = selection.unmatched.length > 0 ? landedLanes(await landings.all(), target.name) : undefined;
  const { lanes: gone, unmatched: [unknown] } = selectLanes(refs, target, selection.unmatched, removed);
  if (unknown !== undefined) throw unknownLane(refs, unknown);
  landings.refuseHeld(selection.lanes);
  const lanes = words.length > 0
    ? [...selection.lanes, ...deleteRemote ? gone : []]
    : [...unprotectedBranches(refs, target), ...detachedLanes(survey.worktrees)].filter(({ name }) =>
      !landings.holderOf(name)
    );
  refuseTooManyLanes(lanes.length);

  context.step("Looking at the lanes");
  const { audits } = await withoutKeepingObjects(repo, (view) => auditLanes(view, target.tip, lanes));
  // Another ref holds the tip of an empty lane. It goes only if it is named, as someone may be about to work in it.
  const isProven = ({ name, state, ahead, hasBranch }: Audit): boolean =>
    (hasBranch || deleteRemote === true) &&
    (state === "empty" ? words.includes(name) : state === "landed" || (acceptLoss && ahead === 0));
  refuseUnlanded(
    audits,
    audits.filter((audit) => words.includes(audit.name) && audit.hasBranch && !isProven(audit)),
    newest,
  );
  const proven = audits.filter(isProven);
  const kept = await reasonsToKeep(context, {
    config: target.config,
    lanes: proven,
    survey: await readSurvey(repo),
    waivers,
  });
  const swept = proven.map(({ name }) => name).filter((name) => !words.includes(name));
  for (const [name, reason] of await extensions.reserved?.(context, proven.map(({ name }) => name)) ?? []) {
    if (proven.some((lane) => lane.name === name)) kept.set(name, reason);
  }
  for (const { name } of proven) {
    const hold = holdOn(repo, name);
    if (hold) kept.set(name, `it is ${holdWords(hold)}`);
  }
  for (const name of await neverLandedWorktrees(context, refs, swept)) {
    if (!kept.has(name)) {
      kept.set(
        name,
        `it is on no branch, so it goes only by name: ${context.spell(holdfast(["clean", name]))}`,
      );
    }
  }
  const going = proven.filter(({ name }) => !kept.has(name));
  const rows = audits.map((audit) => (
    { ...rowOfAudit(audit), kept: !going.includes(audit), reason: kept.get(audit.name) ?? audit.evidence }
  ));
  if (dryRun || going.length === 0) return result(null, rows);

  await confirmPlan(context, [
    `Remove ${count(going.length, "lane")}, landed on ${label}:`,
    ...laneTable(going.map(rowOfAudit)),
    "holdfast undo brings them back.",
    ...deleteRemote ? [DELETES_REMOTE] : [],
  ]);
  const journal = await removeLanes(context, newest, going, {
    selection: words,
    exclude: [],
    allowPatches: [],
    deleteRemote,
  }, waivers);
  const outcomes = new Map(journal.lanes.map((lane) => [lane.name, lane]));
  return result(
    journal.id,
    rows.map((row) => {
      const outcome = outcomes.get(row.name);
      return outcome?.kept ? { ...rowOf(outcome), state: row.state } : row;
    }),
    journal.deletedRemote,
  );
}

/**
 * Those of `names` that are detached worktrees which holdfast has never landed. Another tool may still be using them.
 */
async function neverLandedWorktrees(context: Context, refs: Refs, names: string[]): Promise<string[]> {
  const detached = names.filter(isDetachedLane);
  const past = detached.length > 0 ? await listLandings(context, refs, "all") : [];
  const landed = past.filter(({ ending }) => ending === "landed").flatMap(claimedLanes);
  return detached.filter((name) =>
    !landed.some((lane) => lane.name === name && lane.tip === refs.lane(name))
  );
}

/** Refuses the named lanes that have work which the target lacks. */
function refuseUnlanded(all: Audit[], withWork: Audit[], { upstream, label }: NewestTarget): void {
  if (withWork.length === 0) return;
  const isLoss = withWork.every(({ ahead }) => ahead === 0);
  throw refusal(
    isLoss ? "content-lost" : "not-landed",
    [
      `Nothing was removed, as ${label} lacks work of these lanes:`,
      ...laneTable(withWork.map(rowOfAudit)),
    ].join("\n"),
    ...isLoss ? catchUpRemedies(label, upstream) : [],
    remedy(`Land them${isLoss ? " again, with --reapply" : " first"}.`),
    ...isLoss ? [remedy("Or add --accept-loss, if the content was meant to go.")] : [sentence(
      "Or, if that work is not wanted: ",
      holdfast(laneArgs(["drop"], withWork.map(({ name }) => name))),
    )],
  ).withDetails({ target: label, lanes: all.map(rowOfAudit) });
}

async function removeLanes(
  context: Context,
  { target, upstream }: NewestTarget,
  lanes: Audit[],
  request: SavedOptions,
  waivers: Waivers | undefined,
): Promise<Journal> {
  const proven = new Map(
    lanes.flatMap(({ name, state, landedRange }) =>
      state === "landed" && landedRange ? [[name, landedRange]] : []
    ),
  );
  const journal = withClaimedLanes(
    {
      ...newJournal(target, target.config.strategy, request, lanes),
      kind: "clean",
      phase: "teardown",
      candidate: target.tip,
      provenOn: upstream?.isUsed ? REMOTES + upstream.name : undefined,
    },
    ({ name }) => ({ state: "landed", proven: proven.get(name) }),
  );
  let isOpen = false;
  try {
    return await withBothLocks(context, journal, async () => {
      await saveAndPinJournal(context.repo, journal);
      isOpen = true;
      return (await finish({ context, waivers }, {
        kind: "moved",
        journal,
        config: target.config,
        worktreeStates: [],
      })).journal;
    });
  } catch (error) {
    throw withLandingFacts(context, journal, error, isOpen);
  }
}
