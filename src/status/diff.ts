// `diff`: what landing a lane would change on the target. It builds the landing's candidate, and keeps no object.
import type { Audit } from "../audit/audit_result.ts";
import { selectLanes, unknownLane } from "../audit/lanes.ts";
import { withoutKeepingObjects } from "../git/repository.ts";
import { readSurvey, withDetachedHeads } from "../git/survey.ts";
import { type FileStat, readDiff, readFileStats, showDiff, type UserDiff } from "../git/user_diff.ts";
import type { Worktree } from "../git/worktrees.ts";
import { THROWAWAY } from "../git/write_commits.ts";
import { planLanding } from "../landing/plan.ts";
import { prepare } from "../landing/prepare.ts";
import { makeLanding, unplanned } from "../landing/states.ts";
import { withUncommitted } from "../lane/uncommitted.ts";
import { type Journal, newJournal, type SavedOptions } from "../records/journal.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { type CommonOptions, Context, type Progress } from "../repo/context.ts";
import { announcedTarget, type FetchOption } from "../repo/newest_target.ts";
import type { Target } from "../repo/target.ts";
import { stopped } from "../routes/route.ts";
import type { LaneGraph } from "../stack/graph.ts";
import { staleIn } from "../stack/stale.ts";
import { must, remedy, usageError } from "../system/errors.ts";
import { listed } from "../system/text.ts";

/** Which lane to compare, and how. */
export interface DiffOptions extends CommonOptions, FetchOption {
  /** A branch, or a worktree's folder. Default: the current lane. */
  lane?: string;
  /** Default: as for `land`. */
  target?: string;
  /** Only these paths, as git takes them. */
  paths?: string[];
  /** What `text` holds. Default: the patch. */
  format?: "stat" | "name-only";
  /** Includes the content that `land --reapply` would bring back. */
  reapply?: boolean;
  /** Takes the lane's uncommitted work along, as `git add --all` would. */
  uncommitted?: boolean;
}

/** What a lane would change. */
export interface DiffResult {
  /** The lane. */
  lane: string;
  /** Its tip. */
  tip: string;
  /** The branch that it would land on. */
  target: string;
  /** That branch's tip. */
  before: string;
  /** The lane that it is stacked on, whose changes are left out. */
  parent: string | null;
  /** The paths on which it, or a lane below it, conflicts. If there are any, the diff is that of the lane's own commits. */
  conflicts: string[];
  /** The files that would change. */
  files: FileStat[];
  /** git's output. */
  text: string;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

/** With `prints`, git writes to our output instead of `text`. */
export async function diff(options: DiffOptions, prints = false): Promise<DiffResult> {
  // A step's line would be drawn over the pager.
  const onProgress = (progress: Progress): void => {
    if (!prints || progress.kind !== "step") options.onProgress?.(progress);
  };
  const outer = await Context.open({ ...options, onProgress });
  const survey = await readSurvey(outer.repo);
  const { worktrees } = survey;
  const { target, refs } = await announcedTarget(outer, survey.refs, {
    given: options.target,
    fetch: options.fetch,
  });
  const selection = await namedOrCurrent(outer, survey, options.lane === undefined ? [] : [options.lane]);
  const { lanes: [lane, ...others] } = selectLanes(withDetachedHeads(refs, worktrees), target, selection);
  if (!lane) throw unknownLane(refs, must(selection[0]));
  if (others.length > 0) {
    const names = listed([lane, ...others].map(({ name }) => name));
    throw usageError(
      `diff takes one lane, and ${options.lane} matches ${names}.`,
      remedy("Name one of them."),
    );
  }
  const loss = options.reapply ? "reapply" : undefined;
  const request: SavedOptions = { selection, exclude: [], allowPatches: [], allowDirty: true, loss };

  return await withoutKeepingObjects(outer.repo, async (repo) => {
    const context = new Context(repo, outer.options, outer.warnings);
    const shown = options.uncommitted ? await withUncommitted(context, worktrees, lane) : lane;
    const journal = newJournal(target, "merge", request, [shown]);
    const { parent, conflicts, ...range } = await whatWouldLand(context, journal, target, worktrees);
    const asked: UserDiff = { ...range, format: options.format, paths: options.paths ?? [] };
    const files = await readFileStats(repo, asked);
    if (prints) await showDiff(repo, asked);
    const text = prints ? "" : await readDiff(repo, asked);
    const { warnings } = context;
    return {
      lane: lane.name,
      tip: lane.tip,
      target: target.name,
      before: target.tip,
      parent,
      conflicts,
      files,
      text,
      warnings,
    };
  });
}

/** The lane's step of the candidate, after those of its parents. Where there is no candidate, the lane's own commits. */
async function whatWouldLand(
  context: Context,
  journal: Journal,
  target: Target,
  worktrees: Worktree[],
): Promise<{ from: string; to: string } & Pick<DiffResult, "parent" | "conflicts">> {
  const landing = makeLanding(context, { purpose: "dry-run", signatures: Promise.resolve(THROWAWAY) });
  // The tip is not compared with its branch, which lacks the commit of `--uncommitted`.
  const planned = await planLanding(landing, { ...unplanned(journal, target, worktrees), refs: undefined });
  if (planned.kind !== "planned") throw new Error("Impossible state: the plan of a dry run has ended it.");
  const { audits: [audit], worktreeStates, problem } = planned.plan;
  const graph = must(planned.plan.graph);
  const { name, tip, state, ahead, evidence, isUnrelated } = must(audit);
  if (isUnrelated) throw must(problem);
  for (const { uncommitted, worktree } of worktreeStates) {
    if (!uncommitted) continue;
    if (worktree.head !== tip) context.note(`This is shown, and lands once it is committed: ${uncommitted}`);
    else context.warn(`This would not land, and is shown only with --uncommitted: ${uncommitted}`);
  }
  if (problem?.code === "content-lost") {
    context.warn(`${name}: ${evidence}. --reapply shows what would fix that.`);
  } else if (state === "empty" || state === "landed") {
    context.note(`${name} has nothing to land: ${evidence}.`);
  } else if (problem) context.warn(`land would refuse it. ${problem.message}`);
  const facts = { parent: graph.parentOf(name)?.name ?? null, conflicts: [] };
  if (ahead === 0 && !journal.request.loss) return { ...facts, from: target.tip, to: target.tip };
  const below = graph.unlandedBelow(name);
  if (staleIn(below)) return { ...facts, from: await baseOfOwnCommits(graph, must(audit)), to: tip };
  if (below.length > 0) {
    context.note(
      `This leaves out the changes of ${
        listed(below.map((lower) => lower.name))
      }, on which ${name} is stacked.`,
    );
  }

  const end = await prepare(landing, planned).catch((error: unknown) => stopped(planned.journal, error));
  if (end.kind === "verified") {
    const { stages, candidate } = end.built;
    return {
      ...facts,
      from: stages.findLast(({ lane }) => lane !== name)?.oid ?? target.tip,
      to: candidate.oid,
    };
  }
  const conflicting = end.journal.lanes.find(({ conflictPaths }) => conflictPaths?.length);
  const conflicts = conflicting?.conflictPaths ?? [];
  const error = end.kind === "stopped" ? end.error : null;
  if (error?.code === "interrupted") throw error;
  const cause = conflicting
    ? `${conflicting.name} conflicts with ${target.name} on ${listed(conflicts)}.`
    : error?.message;
  context.warn(`${cause} This shows the changes of its own commits.`);
  return { ...facts, from: await baseOfOwnCommits(graph, must(audit)), to: tip, conflicts };
}

async function baseOfOwnCommits(
  graph: LaneGraph,
  { name, tip, copied, mergesFromCopy }: Audit,
): Promise<string> {
  const { history } = graph;
  if (graph.unlandedBelow(name).length === 0) return must(mergesFromCopy ? copied : history.baseOf(tip));
  // A lane that has merged the target builds on both that and its parent.
  const [first, ...others] = history.newestOf(graph.ownCommits(name).boundary);
  let base = must(first);
  for (const other of others) base = must((await history.mergesOf([[base, other]]))[0]);
  return base;
}
