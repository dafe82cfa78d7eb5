// This folder has the commands for working in a lane: `start`, `update` and `path`.
// This file is `start`: it makes a lane with its worktree, or recovers a lane that has lost its worktree.
import { type LaneRecord, laneRecords, saveLaneRecord } from "../audit/lane_record.ts";
import { collidesWith } from "../checkout/obstacles.ts";
import { proveNewBranches } from "../claim/branch_proof.ts";
import { join, resolve } from "../deps.ts";
import { isNamedRemote } from "../git/push.ts";
import { branchRef, HEADS, isValidBranchName, readRefs, type Refs, resolveCommit } from "../git/refs.ts";
import { readSurvey } from "../git/survey.ts";
import { writeLinks } from "../git/worktree_links.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { clearHalfMade, halfMadeWorktrees, laneLockName } from "../lane/half_made.ts";
import { formerPlace, lanesFolder, refuseUsedPath } from "../lane/lane_place.ts";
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
  newestTarget,
  type Upstream,
  upstreamLine,
} from "../repo/newest_target.ts";
import { reservePorts } from "../repo/ports.ts";
import type { Target } from "../repo/target.ts";
import { hasCode, holdfast, HoldfastError, refusal, remedy, sentence, usageError } from "../system/errors.ts";
import { quote, randomId, short } from "../system/text.ts";
import { recoverRemedy } from "./lane_path.ts";
import { setUpLane } from "./lane_setup.ts";

/** Which lane to start. */
export interface StartOptions extends CommonOptions, FetchOption {
  /** The branch. With `recover` it may be left out, to recover every orphan. */
  name?: string;
  /** Default: the remote's branch of that name, else the target. */
  base?: string;
  /** Default: a folder under the config's `worktrees`, else under `../{repo}.worktrees`. */
  path?: string;
  /** Reattaches a branch that exists already. */
  recover?: boolean;
  /** Does not run `setup`. A later `recover` does. */
  noSetup?: boolean;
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
  const { name, recover, base, path, fetch, noSetup } = options;
  if (name === undefined && (!recover || base !== undefined || path !== undefined)) {
    throw usageError("start needs the name of the lane.", holdfast(["start", "--help"]));
  }
  const context = await Context.open(options);
  const refs = await readRefs(context.repo);
  const { target, upstream } = await newestTarget(context, refs, { given: options.target, fetch })
    .catch((error: unknown) => {
      if (!hasCode(error, "no-target") || options.target !== undefined || base === undefined) throw error;
      return newestTarget(context, refs, { given: base, fetch });
    });
  if (upstream && base === undefined && !recover) context.note(upstreamLine(target.name, upstream));
  // A colleague may have pushed a branch of that name, from which the lane then starts.
  if (fetch && name !== undefined && !refs.branch(name) && await isValidBranchName(context.repo, name)) {
    const { remote } = target.config;
    if (isNamedRemote(context.repo, remote)) await fetchBranch(context, target, remote, name);
  }
  const started: StartedLane[] = [];
  // While one worktree is half-made, git may be unable to list or make any other.
  const halfMade = recover ? halfMadeWorktrees(context.repo).filter(({ isWhole }) => !isWhole) : [];
  for (const one of halfMade) {
    await clearHalfMade(context.repo, randomId(), one);
    context.warn(`The half-made worktree ${one.path ?? one.gitDir} was moved to the trash.`);
  }
  for (const lane of name === undefined ? await orphans(context, refs) : [name]) {
    const request = { name: lane, base, recover, noSetup, path: path && resolve(context.repo.cwd, path) };
    started.push({ ...await startLane(context, target, request), upstream });
  }
  return started;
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

export interface LaneToStart {
  name: string;
  base?: string;
  /** Absolute. */
  path?: string;
  recover?: boolean;
  noSetup?: boolean;
}

/** Each step is written ahead or can be seen afterwards, so `recover` finishes a start that was killed. */
export async function startLane(
  context: Context,
  target: Target,
  request: LaneToStart,
): Promise<StartedLane> {
  const { repo } = context;
  const { name, recover, noSetup } = request;
  if (!await isValidBranchName(repo, name)) {
    throw usageError(
      `${JSON.stringify(name)} is not a name that git allows for a branch.`,
      remedy("Choose another name."),
    );
  }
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
    const { refs, worktrees } = await readSurvey(repo);
    const tip = refs.branch(name);
    const own = worktrees.filter(({ ref }) => ref === branchRef(name));
    const moved = own.find(({ link }) => link === "broken");
    if (moved && !recover) {
      throw needsRecovery(name, `is in ${moved.path}, but git's links to it are out of date`);
    }
    if (moved) {
      writeLinks(moved);
      found.push("its worktree was linked to the repository again");
    }
    const attached = moved ?? own.find(({ isMissing }) => !isMissing);
    const isUnfinished = earlier?.isReady === false;
    if (!recover && attached && !isUnfinished) throw alreadyStarted(name, attached.path);
    if (!recover && (tip || isUnfinished)) {
      throw needsRecovery(name, isUnfinished ? "was being started" : "exists, with no worktree");
    }
    if (recover && !tip && !earlier && !refs.tips.has(remoteRef(target, name))) {
      throw refusal(
        "unknown-lane",
        `There is no branch ${name} to recover.`,
        holdfast(["start", name], "makes it"),
      );
    }

    const inherited = tip || isUnfinished ? earlier : undefined;
    const { base, isFresh } = inherited ??
      (tip ? { base: tip, isFresh: false } : await originOf(context, refs, target, request));
    if (!tip) refuseNameClash(refs, name);
    const home = homeOf(repo, worktrees);
    const former = own[0]?.path ?? inherited?.path;
    const path = attached?.path ?? request.path ??
      (former === undefined ? undefined : formerPlace(repo, home, former, own[0]?.link === "foreign")) ??
      join(lanesFolder(home, target.config), name.replaceAll("/", "-"));
    if (!attached) refuseUsedPath(path, worktrees.filter((other) => !own.includes(other)));
    const record: LaneRecord = { name, base, isFresh, path, isReady: false };
    const result = { name, path, base, tip: tip ?? base };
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
    if (attached) found.push(isUnfinished ? "its set-up had not finished" : "its setup had been skipped");
    else {
      await attach(context, record, own, found, tip).catch(async (error: unknown) => {
        if (!tip && !hasCode(error, "interrupted")) await takeBackNewLane(context, id, target, record);
        throw error;
      });
    }
    const port = await reservePorts(context, { lane: name });
    await setUpLane(
      context,
      id,
      noSetup ? { ...target, config: { ...target.config, setup: undefined } } : target,
      record,
      port,
    );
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

const remoteRef = (target: Target, name: string): string => `refs/remotes/${target.config.remote}/${name}`;

async function originOf(
  context: Context,
  refs: Refs,
  target: Target,
  { name, base }: LaneToStart,
): Promise<Pick<LaneRecord, "base" | "isFresh">> {
  const remote = refs.tips.get(remoteRef(target, name));
  if (remote) {
    const ignored = base === undefined ? "" : ", not from --base";
    context.note(
      `${name} exists on ${target.config.remote}, so it starts from there, at ${short(remote)}${ignored}.`,
    );
    return { base: remote, isFresh: false };
  }
  const commit = base === undefined ? target.tip : await resolveCommit(context.repo, base);
  if (commit) return { base: commit, isFresh: true };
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

function refuseNameClash(refs: Refs, name: string): void {
  const clash = [...refs.under(HEADS).keys()].find(collidesWith([name]));
  if (!clash) return;
  const message = `git cannot have both ${name} and ${clash} as branches.`;
  throw refusal("name-clash", message, remedy("Choose another name."));
}

function alreadyStarted(name: string, path: string): HoldfastError {
  return refusal(
    "lane-exists",
    `${name} exists already, in ${path}.`,
    remedy(`cd ${quote(path)}`, "to work there"),
  );
}

function needsRecovery(name: string, condition: string): HoldfastError {
  return refusal(
    "needs-recovery",
    `${name} ${condition}. Nothing changed.`,
    recoverRemedy(name, "reuses the branch, with any commits that it has"),
  );
}
