// This folder has the commands for working in a lane: `start`, `update`, `path` and `exec`.
// This file is `start`: it makes lanes with their worktrees, or recovers lanes that have lost theirs.
import { putOnHold, releaseHold } from "../audit/holds.ts";
import { type LaneRecord, laneRecords, saveLaneRecord } from "../audit/lane_record.ts";
import { currentBranch } from "../audit/lanes.ts";
import { proveNewBranches } from "../claim/branch_proof.ts";
import { resolve } from "../deps.ts";
import { isNamedRemote } from "../git/push.ts";
import {
  branchName,
  branchRef,
  HEADS,
  isValidBranchName,
  readRefs,
  type Refs,
  resolveCommit,
} from "../git/refs.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { writeLinks } from "../git/worktree_links.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { clearHalfMade, halfMadeWorktrees, laneLockName } from "../lane/half_made.ts";
import { formerPlace, newLanePath, refuseUsedPath } from "../lane/lane_place.ts";
import { addWorktree, refillWorktree, trackRemote } from "../lane/lane_worktree.ts";
import { isSetupDue } from "../lane/setup_due.ts";
import { tearDown } from "../lane/teardown.ts";
import { createBranches } from "../publish/publish.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { homeOf } from "../repo/home.ts";
import { withLock } from "../repo/lock.ts";
import {
  fetchBranch,
  type FetchOption,
  isWorthTelling,
  newestTarget,
  type Upstream,
  upstreamLine,
} from "../repo/newest_target.ts";
import { reservePorts } from "../repo/ports.ts";
import type { Target } from "../repo/target.ts";
import { standsApart } from "../stack/makers.ts";
import { mapLimited } from "../system/async.ts";
import {
  EXIT,
  explained,
  hasCode,
  holdfast,
  HoldfastError,
  refusal,
  remedy,
  sentence,
  usageError,
} from "../system/errors.ts";
import { randomId, short } from "../system/text.ts";
import { recoverRemedy } from "./lane_path.ts";
import { setUpLane } from "./lane_setup.ts";
import {
  needsRecovery,
  refuseAny,
  refuseInvalidName,
  refuseNameClash,
  refuseWrongState,
  remoteRef,
} from "./start_refusals.ts";

/** So many lanes are made at a time, since each may run a whole `setup`. */
const LANES_AT_ONCE = 4;

/** Which lanes to start. */
export interface StartOptions extends CommonOptions, FetchOption {
  /** The branch. With `recover` it may be left out, to recover every orphan. */
  name?: string;
  /** Several branches. If one is refused, none is made. */
  names?: string[];
  /** Default: the remote's branch of that name, else the target. A lane that it names becomes the parent. */
  base?: string;
  /** Default: a folder under the config's `worktrees`, else under `../{repo}.worktrees`. */
  path?: string;
  /** Reattaches a branch that exists already. */
  recover?: boolean;
  /** Does not run `setup`. A later `recover` does. */
  noSetup?: boolean;
  /** Runs `setup` even where an earlier one could be copied. Later lanes get a copy of this one. */
  fresh?: boolean;
  /** Puts the lanes on hold before they are made. A string is the reason. */
  hold?: boolean | string;
  /** Default: as for `land`. */
  target?: string;
}

/** A lane that is ready to work in. */
export interface StartedLane {
  /** Its branch. */
  name: string;
  /** Its worktree. */
  path: string;
  /** The commit that it started from. */
  base: string;
  /** The commit that it is at. */
  tip: string;
  /** The first of its ten ports, which `setup` gets as `HOLDFAST_PORT`. Null where no block was free. */
  port: number | null;
  /** What had to be recovered, in words; null for a new lane. */
  recovered: string | null;
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream?: Upstream | null;
}

export async function start(options: StartOptions): Promise<StartedLane[]> {
  const { recover, base, path, fetch, noSetup } = options;
  const names = [...new Set([options.name ?? [], options.names ?? []].flat())];
  const help = holdfast(["start", "--help"]);
  if (names.length === 0 && (!recover || base !== undefined || path !== undefined)) {
    throw usageError("start needs the name of the lane.", help);
  }
  if (names.length > 1 && path !== undefined) throw usageError("--path takes only one lane.", help);
  const context = await Context.open(options);
  const refs = await readRefs(context.repo);
  const { target, upstream } = await newestTarget(context, refs, { given: options.target, fetch })
    .catch((error: unknown) => {
      if (!hasCode(error, "no-target") || options.target !== undefined || base === undefined) throw error;
      return newestTarget(context, refs, { given: base, fetch });
    });
  if (upstream && isWorthTelling(upstream) && base === undefined && !recover) {
    context.note(upstreamLine(target.name, upstream));
  }
  // A colleague may have pushed a branch of that name, from which the lane then starts.
  const { remote } = target.config;
  for (const name of fetch && isNamedRemote(context.repo, remote) ? names : []) {
    if (!refs.branch(name) && await isValidBranchName(context.repo, name)) {
      await fetchBranch(context, target, remote, name);
    }
  }
  // While one worktree is half-made, git may be unable to list or make any other.
  const halfMade = recover ? halfMadeWorktrees(context.repo).filter(({ isWhole }) => !isWhole) : [];
  for (const one of halfMade) {
    await clearHalfMade(context.repo, randomId(), one);
    context.warn(`The half-made worktree ${one.path ?? one.gitDir} was moved to the trash.`);
  }
  if (names.length > 1) await refuseAny(context.repo, target, names, recover);
  const request = {
    base,
    recover,
    noSetup,
    fresh: options.fresh,
    hold: options.hold,
    path: path && resolve(context.repo.cwd, path),
  };
  return await startEach(
    names.length > 0 ? names : await orphans(context, refs),
    // A recovery would take a worktree that git is making just then for a half-made one.
    recover ? 1 : LANES_AT_ONCE,
    async (name) => ({ ...await startLane(context, target, { ...request, name }), upstream }),
  );
}

/** The first lane goes alone, so that the others can get a copy of its setup. One failure stops no other lane. */
async function startEach(
  names: string[],
  atOnce: number,
  startOne: (name: string) => Promise<StartedLane>,
): Promise<StartedLane[]> {
  const attempt = (name: string): Promise<StartedLane | HoldfastError> => startOne(name).catch(explained);
  const ends = await mapLimited(names.slice(0, 1), attempt);
  // An unknown base or a full disk would stop the others too.
  const [first] = ends;
  if (
    first instanceof HoldfastError && (names.length === 1 || hasCode(first, "unknown-commit", "disk-full"))
  ) throw first;
  ends.push(...await mapLimited(names.slice(1), attempt, atOnce));
  const errors = ends.filter((end) => end instanceof HoldfastError);
  if (!errors[0]) return ends as StartedLane[];

  const lanes = ends.flatMap((end) =>
    !(end instanceof HoldfastError) ? end : end.details.path ? end.details : []
  );
  const remedies = new Map(errors.flatMap(({ remedies }) => remedies.map((way) => [way.action, way])));
  throw errors[0].with({
    message: [...new Set(errors.map(({ message }) => message))].join("\n"),
    exitCode: lanes.length > 0 ? EXIT.stopped : errors[0].exitCode,
    remedies: [...remedies.values()],
    details: { lanes },
  });
}

/** The lanes that `start` did not finish, and those whose worktree has gone. */
export async function orphans({ repo }: Context, refs: Refs, listed?: Worktree[]): Promise<string[]> {
  const worktrees = listed ?? await listWorktrees(repo).catch(() => []);
  const isAttached = (name: string): boolean =>
    worktrees.some(({ ref, isMissing }) => ref === branchRef(name) && !isMissing);
  const recorded = [...laneRecords(repo).values()].filter(({ name, isReady }) =>
    !isReady || (refs.branch(name) && !isAttached(name))
  );
  const missing = worktrees.filter(({ isMissing, isMain, locked }) => isMissing && !isMain && locked === null)
    .flatMap(({ ref }) => ref && refs.tips.has(ref) ? [ref.slice(HEADS.length)] : []);
  return [...new Set([...recorded.map(({ name }) => name), ...missing])].sort();
}

export interface LaneToStart extends Pick<StartOptions, "base" | "recover" | "noSetup" | "fresh" | "hold"> {
  name: string;
  /** Absolute. */
  path?: string;
}

/** Each step is written ahead or can be seen afterwards, so `recover` finishes a start that was killed. */
export async function startLane(
  context: Context,
  target: Target,
  request: LaneToStart,
): Promise<StartedLane> {
  const { repo } = context;
  const { name, recover, noSetup } = request;
  await refuseInvalidName(repo, name);
  context.safePoint();
  const id = randomId();
  return await withLock(context, laneLockName(name), id, async () => {
    const found: string[] = [];
    const earlier = laneRecords(repo).get(name);
    for (const halfMade of halfMadeWorktrees(repo, id)) {
      if (halfMade.lane !== name && !(recover && halfMade.lane === null)) continue;
      if (!recover) throw needsRecovery(name, "has a half-made worktree");
      await clearHalfMade(repo, id, halfMade);
      found.push("its worktree was half-made");
    }
    const survey = await readSurvey(repo);
    const { refs, worktrees } = survey;
    refuseWrongState(survey, target, request, earlier);
    const tip = refs.branch(name);
    const own = worktrees.filter(({ ref }) => ref === branchRef(name));
    const moved = own.find(({ link }) => link === "broken");
    if (moved) {
      writeLinks(moved);
      found.push("its worktree was linked to the repository again");
    }
    const attached = moved ?? own.find(({ isMissing }) => !isMissing);
    const isUnfinished = earlier?.isReady === false;

    const inherited = tip || isUnfinished ? earlier : undefined;
    const { base, isFresh, parent }: Origin = inherited ??
      (tip ? { base: tip, isFresh: false } : await originOf(context, survey, target, request));
    if (!tip) refuseNameClash(refs, name);
    const home = homeOf(repo, worktrees);
    const former = own[0]?.path ?? inherited?.path;
    const path = attached?.path ?? request.path ??
      (former === undefined ? undefined : formerPlace(repo, home, former, own[0]?.link === "foreign")) ??
      newLanePath(home, target.config, name);
    if (!attached) refuseUsedPath(path, worktrees.filter((other) => !own.includes(other)));
    const record: LaneRecord = { name, base, isFresh, parent, path, isReady: false };
    const result = { name, path, base, tip: tip ?? base };
    // A hold may be left from an earlier branch of this name, which plain git has deleted.
    if (!tip && !isUnfinished) releaseHold(repo, name);
    if (request.hold) putOnHold(repo, name, { reason: request.hold === true ? null : request.hold });
    if (
      attached && !isUnfinished && (noSetup || !(earlier?.hasSkippedSetup || isSetupDue(attached.gitDir)))
    ) {
      const port = await reservePorts(context, { lane: name });
      return { ...result, port, recovered: found[0] ?? "nothing: it has its worktree" };
    }

    saveLaneRecord(repo, record);
    if (!tip) {
      const from = isFresh ? request.base ?? target.name : `${target.config.remote}/${name}`;
      const proofs = await proveNewBranches(repo, [{ name, tip: base }]);
      await createBranches(repo, proofs, `branch: Created from ${from}`);
      if (!isFresh) await trackRemote(repo, name, target.config.remote);
      if (isUnfinished) found.push("its branch had not been made yet");
    }
    if (attached) found.push(isUnfinished ? "its setup had not finished" : "its setup had been skipped");
    else {
      await attach(context, record, own, found, tip).catch(async (error: unknown) => {
        if (!tip && !hasCode(error, "interrupted")) await takeBackNewLane(context, id, target, record);
        throw error;
      });
    }
    const withoutSetup = { ...target, config: { ...target.config, setup: undefined } };
    let port: number | null;
    try {
      port = await reservePorts(context, { lane: name });
      await setUpLane(context, id, noSetup ? withoutSetup : target, record, port, request.fresh);
    } catch (error) {
      throw explained(error).withDetails({ name, path });
    }
    const hasSkippedSetup = noSetup && target.config.setup !== undefined;
    saveLaneRecord(repo, { ...record, isReady: true, hasSkippedSetup });
    if (hasSkippedSetup) context.note(sentence("Setup was skipped. ", recoverRemedy(name), " runs it."));
    return { ...result, port, recovered: recover ? found.join("; ") || "it was only on the remote" : null };
  });
}

/** Removes the branch and the record of a new lane whose worktree could not be made. */
async function takeBackNewLane(
  context: Context,
  id: string,
  { config }: Target,
  { name, base }: LaneRecord,
): Promise<void> {
  const survey = await readSurvey(context.repo);
  // The branch is seconds old, so `protect` does not apply to it.
  await tearDown(context, { id, config: { ...config, protect: [] }, lanes: [{ name, tip: base }], survey });
}

type Origin = Pick<LaneRecord, "base" | "isFresh" | "parent">;

async function originOf(
  context: Context,
  { refs, worktrees }: Survey,
  target: Target,
  { name, base }: LaneToStart,
): Promise<Origin> {
  const remote = refs.tips.get(remoteRef(target, name));
  if (remote) {
    const ignored = base === undefined ? "" : ", not from --base";
    context.note(
      `${name} exists on ${target.config.remote}, so it starts from there, at ${short(remote)}${ignored}.`,
    );
    return { base: remote, isFresh: false };
  }
  const commit = base === undefined ? target.tip : await resolveCommit(context.repo, base);
  if (commit) {
    const lane = base === "HEAD" ? currentBranch(context.repo, worktrees) : base && branchName(base);
    const isLane = lane && refs.branch(lane) === commit && !standsApart(target)(lane);
    return { base: commit, isFresh: true, parent: isLane ? { name: lane, at: commit } : undefined };
  }
  throw refusal(
    "unknown-commit",
    `There is no branch or commit ${base} to start from.`,
    remedy("git branch --list"),
  );
}

async function attach(
  context: Context,
  { name, path }: LaneRecord,
  missing: Worktree[],
  found: string[],
  tip?: string,
): Promise<void> {
  // Reuse the admin folder of the missing worktree, because its index may hold staged work.
  const registered = missing.find((worktree) => worktree.path === path) ?? missing[0];
  if (registered) {
    await refillWorktree(context.repo, { path, gitDir: registered.gitDir });
    found.push("its folder was gone, and was filled again from its index");
    return;
  }
  await addWorktree(context, name, path);
  if (tip) found.push(`its branch, at ${short(tip)}, had no worktree`);
}
