// What a `land` asks for: its options, and the lanes that its words select.
import { currentBranch, isLaneGlob, type LaneTip, selectLanes, unknownLane } from "../audit/lanes.ts";
import { isAncestor } from "../git/commits.ts";
import { branchName, type Refs, resolveCommit } from "../git/refs.ts";
import type { Survey } from "../git/survey.ts";
import type { Worktree } from "../git/worktrees.ts";
import { type DetachedWork, findDetachedWork } from "../lane/detached_work.ts";
import { namedSoFar } from "../losses/named.ts";
import {
  askedLanes,
  claimedLanes,
  type Journal,
  type JournalLane,
  journalLane,
  type SavedOptions,
} from "../records/journal.ts";
import { landedLanes } from "../records/landings.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { leftOut, withLane } from "../records/transitions.ts";
import type { Strategy } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { chooseRoute } from "../routes/choose.ts";
import { contradiction, holdfast, refusal, remedy, usageError } from "../system/errors.ts";
import type { ClaimSource, Extensions } from "./claim_source.ts";
import type { AskedLanes } from "./same_landing.ts";

/** What to land, and how. */
export interface LandOptions extends CommonOptions {
  /** Branch names, globs or worktrees' folders. Default: the current lane. */
  lanes?: string[];
  /** Also takes every branch that has a linked worktree. */
  all?: boolean;
  /** Lands a mission's approved packages instead of named lanes. */
  mission?: string;
  /** With `mission`: lands the approved packages whose dependencies are in, and the mission goes on. */
  approved?: boolean;
  /** Lands a mission's commits that no approval covers, and records that. */
  unreviewed?: boolean;
  /** Default: the open landing's, the mission's, the config's, the remote's HEAD, or main, master or trunk. */
  target?: string;
  /** Default: the config's, else `merge`. */
  strategy?: Strategy;
  /** The message of each merge or squash commit. */
  message?: string;
  /** Branches or globs whose commits must not land. */
  exclude?: string[];
  /** A shell command that the result must pass; false for none. Default: the config's. */
  check?: string | false;
  /** Uses no cache, no earlier setup and no recorded result. */
  fresh?: boolean;
  /** Where the lanes change the config's `check` or `setup`, only the new ones have to pass. A trailer records that. */
  newGate?: boolean;
  /** Lands a change to the guarded files, or to the config, that `guard` would refuse. A trailer records that. */
  allowGuarded?: boolean;
  /** Skips the `commit-msg` and `pre-push` hooks. */
  noVerify?: boolean;
  /** A shell command that resolves conflicts in the scratch worktree. Default: the config's. */
  resolve?: string;
  /** Uses no remembered resolution, and forgets those that would have been used. */
  forgetResolutions?: boolean;
  /** The lane in which the caller works. Its conflict gets no scratch worktree. Default: the lane at `cwd`. */
  inLane?: string;
  /** Leaves out lanes that fail the check or conflict, and lands the rest. */
  skipFailing?: boolean;
  /** Lands the commits of a lane that has uncommitted work, and keeps that lane. */
  allowDirty?: boolean;
  /** Commits whose likeness to an excluded commit is waived. */
  allowPatches?: string[];
  /** Brings back content that was merged and then lost. */
  reapply?: boolean;
  /** Says that such a loss was meant. */
  acceptLoss?: boolean;
  /** Keeps the lanes' branches and worktrees. */
  keep?: boolean;
  /** Pushes the target before any lane is removed. Default: the config's. */
  push?: boolean;
  /** Pushes commits that the remote once had and has dropped. */
  allowRewound?: boolean;
  /** Opens or updates a pull request, and throws `in-review`. Default: the config's, unless `push` is given. */
  pr?: boolean;
  /** Deletes each landed lane's branch on the remote, if it is at the landed tip and the remote's target has its work. */
  deleteRemote?: boolean;
  /** Only says what would happen. It throws if the landing would not go through. */
  dryRun?: boolean;
  /** Goes to the head of the queue. The landing whose turn it is goes on. */
  first?: boolean;
  /** Returns once the landing is queued in a process of its own. `wait` then has no default. */
  detach?: boolean;
}

/** What a `land` has read so far. */
export interface LandInput {
  context: Context;
  refs: Refs;
  worktrees: Worktree[];
  target: Target;
  asked: AskedLanes;
  source: ClaimSource | undefined;
}

export function refuseContradictions(options: LandOptions): void {
  const { reapply, acceptLoss, detach, dryRun, pr, push, mission, all, lanes = [] } = options;
  const help = holdfast(["land", "--help"]);
  if (reapply && acceptLoss) throw contradiction("land", "reapply", "accept-loss");
  if (pr && push !== undefined) throw contradiction("land", "pr", push ? "push" : "no-push");
  if (detach && dryRun) throw contradiction("land", "detach", "dry-run");
  if (options.approved && mission === undefined) throw usageError("--approved needs --mission SLUG.", help);
  if (options.approved && options.unreviewed) throw contradiction("land", "approved", "unreviewed");
  if (mission !== undefined && (all || lanes.length > 0)) {
    throw usageError("--mission takes its lanes from the mission, so no others can be named.", help);
  }
}

export async function selectionOf(
  context: Context,
  { lanes = [], all, mission }: LandOptions,
  survey: Survey,
): Promise<string[]> {
  if (lanes.length === 0 && (all || mission !== undefined)) return [];
  return await namedOrCurrent(context, survey, lanes, "Name the lanes, or add --all.");
}

export function selectExcluded({ refs, target, asked }: LandInput, words: string[]): LaneTip[] {
  const { lanes, unmatched } = selectLanes(refs, target, words);
  const unknown = unmatched.find((word) => !isLaneGlob(word));
  if (unknown !== undefined) throw unknownLane(refs, unknown);
  const both = words.find((word) => !isLaneGlob(word) && asked.selection.includes(word));
  if (both === undefined) return lanes;
  throw usageError(`${both} is named both as a lane and with --exclude.`, holdfast(["land", "--help"]));
}

export function withoutExcluded(lanes: LaneTip[], excluded: LaneTip[]): LaneTip[] {
  const byName = new Map(lanes.map((lane) => [lane.name, lane]));
  for (const { name } of excluded) byName.delete(name);
  return [...byName.values()];
}

/** Lanes that are asked for and no longer exist, because a landing has removed them. They are verified again. */
export function goneLanes(
  { refs, target }: LandInput,
  unmatched: string[],
  past: Journal[],
  same: Journal | undefined,
): LaneTip[] {
  const isGone = ({ name }: LaneTip): boolean => refs.lane(name) === undefined;
  const landed = landedLanes(past, target.name);
  if (same) {
    return askedLanes(same).filter(isGone).filter(({ hasBranch }) => hasBranch || unmatched.length > 0).map(
      (lane) => ({ ...lane, hasBranch: false, earlierTips: landed.get(lane.name)?.earlierTips }),
    );
  }
  return unmatched.map((word) => {
    const lane = landed.get(branchName(word));
    if (!lane) throw unknownLane(refs, word);
    return lane;
  });
}

export async function requestOf(
  { context, asked, target, worktrees }: LandInput,
  options: LandOptions,
  exclude: LaneTip[],
): Promise<SavedOptions> {
  const allowPatches = await Promise.all((options.allowPatches ?? []).map(async (revision) => {
    const oid = await resolveCommit(context.repo, revision);
    if (oid) return oid;
    throw refusal(
      "unknown-commit",
      `--allow-patch: there is no commit ${revision}.`,
      remedy("Give the id that the refusal named."),
    );
  }));
  const { message, check, resolve, skipFailing, allowDirty, keep, deleteRemote } = options;
  const loss = options.reapply ? "reapply" : options.acceptLoss ? "accept" : undefined;
  return {
    ...asked,
    exclude,
    allowPatches,
    message,
    check,
    fresh: options.fresh || undefined,
    newGate: options.newGate || undefined,
    allowGuarded: options.allowGuarded || undefined,
    noVerify: options.noVerify || undefined,
    resolve,
    forgetResolutions: options.forgetResolutions,
    callersLane: options.inLane ?? ((options.detach && currentBranch(context.repo, worktrees)) || undefined),
    skipFailing,
    allowDirty,
    keep,
    first: options.first || undefined,
    deleteRemote,
    unreviewed: options.unreviewed,
    allowRewound: options.allowRewound || undefined,
    ...chooseRoute(options, target.config),
    loss,
    acceptedLosses: options.acceptLoss ? namedSoFar(context.repo) : undefined,
  };
}

/** Leaves out the branches of open missions, which `--all` must not land without their reviews. */
export async function leaveOutReserved(
  { context, target, asked }: LandInput,
  journal: Journal,
  extensions: Extensions,
): Promise<Journal> {
  const unnamed = claimedLanes(journal).filter(({ name }) => !asked.selection.includes(name));
  const reserved = await extensions.reserved?.(context, unnamed.map(({ name }) => name), journal.request);
  for (const { name, tip } of unnamed) {
    const reason = reserved?.get(name);
    if (!reason) continue;
    const hasWork = !await isAncestor(context.repo, tip, target.tip);
    journal = withLane(journal, name, { ...leftOut("skipped", reason), hasWork });
  }
  return journal;
}

/**
 * A row for each worktree with commits on a detached HEAD that the caller may expect to land: any under `--all`,
 * else those that were detached from a selected lane. It lands only if it is named itself.
 */
export async function detachedRows(
  { context, worktrees, target, asked }: LandInput,
  selected: readonly LaneTip[],
  excluded: readonly LaneTip[],
): Promise<JournalLane[]> {
  const found = await findDetachedWork(context.repo, worktrees, target.tip);
  const names = new Set(selected.map(({ name }) => name));
  const isExpected = ({ path, lane }: DetachedWork): boolean =>
    !names.has(path) && !excluded.some(({ name }) => name === path) && (asked.all || names.has(lane ?? ""));
  return found.filter(isExpected).map(({ path, tip, reason }) => ({
    ...journalLane({ name: path, tip, hasBranch: false }),
    ...leftOut(
      "skipped",
      `${reason}. To land them, run: ${context.spell(holdfast(["land", path, "--target", target.name]))}`,
    ),
  }));
}
