// `clean --stale`: lists the lanes that have not landed and that nobody has worked on for some days. It removes nothing.
import { auditLanes, rowOfAudit } from "../audit/audit.ts";
import { holdOn } from "../audit/holds.ts";
import { loggedRefs } from "../audit/lane_log.ts";
import {
  detachedLanes,
  type LaneRow,
  refuseTooManyLanes,
  selectLanes,
  unknownLane,
  unprotectedBranches,
  worktreesByBranch,
} from "../audit/lanes.ts";
import { inspectWorktree, type WorktreeState } from "../checkout/lane_work.ts";
import { join } from "../deps.ts";
import { uncommittedPaths } from "../git/checkout.ts";
import { commitTimes, lastUpdatesOf } from "../git/last_moves.ts";
import { withoutKeepingObjects } from "../git/repository.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { reasonsToKeep } from "../lane/teardown.ts";
import { Landings } from "../records/landings.ts";
import { laneWords } from "../records/lane_words.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { type FetchOption, surveyForAudit } from "../repo/newest_target.ts";
import { mapLimited } from "../system/async.ts";
import { holdfast, laneArgs, must, usageError } from "../system/errors.ts";
import { lstat, walk } from "../system/files.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

/** Which lanes count as idle. */
export interface StaleOptions extends CommonOptions, FetchOption {
  /** For how many days nothing has happened in them. */
  days: number;
  /** Branch names, globs or worktrees' folders. Default: every lane. */
  lanes?: string[];
  /** A local branch, or a remote's such as `origin/main`. Default: as for `land`. */
  target?: string;
}

/** An idle lane. */
export interface StaleLane extends LaneRow {
  /** The whole days since its last commit, the last move of its tip, or the last edit of an uncommitted file. */
  idleDays: number;
  /** Its uncommitted work, in words. */
  uncommitted: string | null;
  /** Why `drop` would refuse it even with `--allow-dirty`. */
  keptBecause: string | null;
}

/** The idle lanes, and how to be rid of them. */
export interface StaleResult {
  /** The branch that the lanes were looked for on. */
  target: string;
  /** The longest idle first. */
  lanes: StaleLane[];
  /** Up to two `drop` commands: one for the clean lanes, and one for the lanes with uncommitted work. */
  commands: string[];
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function staleLanes(options: StaleOptions, extensions: Extensions): Promise<StaleResult> {
  if (!(options.days >= 0)) {
    throw usageError("The days must be a number, 0 or more.", holdfast(["clean", "--help"]));
  }
  const context = await Context.open(options);
  const { repo } = context;
  const { survey, refs, target, label } = await surveyForAudit(context, options);
  const named = selectLanes(refs, target, await laneWords(context, survey, options.lanes ?? []));
  if (named.unmatched[0] !== undefined) throw unknownLane(refs, named.unmatched[0]);
  const all = named.lanes.length > 0
    ? named.lanes
    : [...unprotectedBranches(refs, target), ...detachedLanes(survey.worktrees)];
  refuseTooManyLanes(all.length);
  const reserved = await extensions.reserved?.(context, all.map(({ name }) => name));
  const landings = await Landings.read(context, refs);
  const free = all.filter(({ name, hasBranch }) =>
    hasBranch && !landings.holderOf(name) && !reserved?.has(name) && !holdOn(repo, name)
  );

  context.step("Looking at the lanes");
  const { audits } = await withoutKeepingObjects(repo, (view) => auditLanes(view, target.tip, free));
  // A branch with a history of its own, such as gh-pages, was never meant to land.
  const unlanded = audits.filter(({ state, isUnrelated }) => state !== "landed" && !isUnrelated);
  const committedAt = await commitTimes(repo, unlanded.map(({ tip }) => tip));
  const logs = loggedRefs(repo, unlanded.map(({ name }) => name));
  const movedAt = await lastUpdatesOf(repo, [...logs.values()]);
  const worktreesOf = worktreesByBranch(survey.worktrees);
  const lanes = await mapLimited(unlanded, async (audit) => {
    const states = await mapLimited(
      worktreesOf(audit.name),
      (worktree) => inspectWorktree(repo, worktree),
      1,
    );
    const last = Math.max(
      must(committedAt.get(audit.tip)),
      movedAt.get(logs.get(audit.name) ?? "") ?? 0,
      ...states.map(lastEditIn),
    );
    const uncommitted = states.find((one) => one.uncommitted)?.uncommitted ?? null;
    return { ...rowOfAudit(audit), idleDays: Math.max(0, Date.now() - last) / DAY_MS, uncommitted };
  });
  const idle = lanes.filter(({ idleDays }) => idleDays >= options.days).sort((a, b) =>
    Math.floor(b.idleDays) - Math.floor(a.idleDays)
  );
  const kept = await reasonsToKeep(context, {
    config: target.config,
    lanes: idle,
    survey,
    waivers: { allowDirty: true },
  });
  const rows = idle.map((lane) => ({
    ...lane,
    idleDays: Math.floor(lane.idleDays),
    keptBecause: kept.get(lane.name) ?? null,
  }));
  const targetFlag = options.target === undefined ? [] : ["--target", target.name];
  const commands = [false, true].flatMap((isDirty) => {
    const names = rows.filter(({ keptBecause, uncommitted }) => !keptBecause && !!uncommitted === isDirty)
      .map(({ name }) => name);
    const drop = laneArgs(["drop", ...targetFlag, ...isDirty ? ["--allow-dirty"] : []], names);
    return names.length > 0 ? [context.spell(holdfast(drop))] : [];
  });
  return { target: label, lanes: rows, commands, warnings: context.warnings };
}

/** When an uncommitted file was last written, in milliseconds. A deleted file has changed its folder. */
function lastEditIn({ worktree, state }: WorktreeState): number {
  let last = 0;
  for (const path of state ? uncommittedPaths(state) : []) {
    const full = join(worktree.path, path);
    const inside = path.endsWith("/") ? Array.from(walk(full), (one) => join(full, one.path)) : [];
    for (const file of [full, ...inside]) {
      last = Math.max(last, (lstat(file) ?? lstat(join(file, "..")))?.mtimeMs ?? 0);
    }
  }
  return last;
}
