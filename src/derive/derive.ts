// This folder runs a command once for each commit of a history, and keeps the results on a derived branch.
// A commit of that history is an "original". Running the command on it is a "step", and the files that the
// step leaves are its "artifacts". The "anchor" is the original of the newest step on the derived branch.
// This file checks a run, asks for confirmation, and starts the steps.
import { confirmPlan, willAsk } from "../confirm.ts";
import { dollars, rounded } from "../cost/budget.ts";
import { ObjectStore } from "../git/object_store.ts";
import { branchName, resolveCommit } from "../git/refs.ts";
import { withTemporaryFolder } from "../git/repository.ts";
import { currentWorktree, listWorktrees } from "../git/worktrees.ts";
import { Context } from "../repo/context.ts";
import { withLock } from "../repo/lock.ts";
import { EXIT, explained, HoldfastError, refusal, remedy, RUN_AGAIN } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { refuseCheckedOut, refuseUnfitBranch } from "./branch_guard.ts";
import { SourceGraph } from "./graph.ts";
import { type DeriveMode, type DerivePosition, findPosition } from "./position.ts";
import { Recorder, type RunRecord } from "./recorder.ts";
import { Schedule } from "./schedule.ts";
import {
  commandLineOf,
  continuation,
  type DeriveOptions,
  type DeriveSettings,
  locateProgram,
  settingsOf,
} from "./settings.ts";
import { lockName } from "./state.ts";
import { findStateFiles } from "./state_source.ts";
import { summaryOf } from "./summary.ts";

export type { DeriveMode, DeriveOptions };

/** Where a derivation stands. The error of a stopped run has the same keys in its `details`. */
export interface DeriveResult {
  /** The derived branch. */
  branch: string;
  /** Its tip, or null where it does not exist yet. */
  tip: string | null;
  /** The newest commit of the history that was walked. */
  head: string;
  /** Where the run learned which steps were done. */
  mode: DeriveMode;
  /** Whether this was a dry run. */
  dryRun: boolean;
  /** The commits in the history. */
  total: number;
  /** The number of stretches of history without a fork or a merge. */
  segments: number;
  /** The commits whose step is finished. */
  done: number;
  /** The commits whose step is still to run. */
  remaining: number;
  /** Dollars, over all runs. */
  cost: number;
  /** The commits made by hand on top of the branch's last step, when the run started. */
  commitsBeyondAnchor: number;
  /** The steps that this run finished. */
  ran: number;
  /** The dollars that this run spent. */
  spent: number;
  /** The run's warnings. */
  warnings: string[];
}

/**
 * Runs a command once for each commit that has no step on the derived branch yet.
 * A failed step, the budget or `signal` stops it with an error whose exit code is 3, and all finished
 * steps kept.
 */
export async function derive(options: DeriveOptions): Promise<DeriveResult> {
  const given = settingsOf(options);
  const context = await Context.open(options);
  const { repo } = context;
  const { branch, ref = "HEAD" } = given;
  const settings = { ...given, command: locateProgram(given.command, repo.cwd) };
  const graph = await readSource(context, ref);
  await refuseUnfitBranch(repo, graph, branch);
  const worktrees = await listWorktrees(repo);
  refuseCheckedOut(worktrees, branch);
  // Record a branch or a commit in place of HEAD, so that the run can be continued from any worktree.
  const currentRef = ref === "HEAD" ? currentWorktree(repo, worktrees)?.ref : null;
  const source = currentRef ? branchName(currentRef) : /^(HEAD|@)(?![\w/-])/.test(ref) ? graph.head : ref;

  const planned = await findPosition(context, graph, branch, findStateFiles(repo, branch, given.stateFile));
  const summary = summaryOf(graph, planned, branch, source);
  if (settings.dryRun || planned.anchor === graph.head) context.report("plan", summary.join("\n"));
  else await confirmPlan(context, summary);
  if (settings.dryRun) return resultOf(context, graph, planned, settings);

  return await withLock(context, lockName(branch), "another derive", async () => {
    // Read the position again: another run may have finished steps while this one waited for the lock.
    const files = findStateFiles(repo, branch, given.stateFile);
    const position = await findPosition(context, graph, branch, files);
    if (willAsk(context) && position.bases.size < planned.bases.size) {
      const message = `${branch} has lost steps since the summary was shown. Nothing changed.`;
      throw refusal("target-moved", message, RUN_AGAIN);
    }
    context.safePoint();
    const command = commandLineOf(options, source, repo.cwd);
    return await runSteps(context, graph, position, settings, { file: files.own, branch, source, command });
  });
}

async function readSource(context: Context, ref: string): Promise<SourceGraph> {
  const head = await resolveCommit(context.repo, ref);
  if (head === null) {
    throw refusal("no-ref", `${ref} names no commit.`, remedy("Name a branch that has commits with --ref."));
  }
  if (context.repo.isShallow) {
    context.warn("This clone is shallow: the commits that it lacks get no step, now or later.");
  }
  return await SourceGraph.read(context.repo, head);
}

function runSteps(
  context: Context,
  graph: SourceGraph,
  position: DerivePosition,
  settings: DeriveSettings,
  record: RunRecord,
): Promise<DeriveResult> {
  const announceStop = (): void => context.note("Letting the running steps finish. Ctrl-C again ends them.");
  return withTemporaryFolder(context.repo, async (scratch) => {
    const recorder = new Recorder(context, graph, position, record);
    await recorder.begin(scratch);
    const store = new ObjectStore(context.repo, scratch);
    const schedule = new Schedule({ context, graph, store, settings, scratch }, position, recorder);
    context.options.signal?.addEventListener("abort", announceStop);
    let stop = await recorder.catchUp().then(() => schedule.run()).catch(explained);
    context.options.signal?.removeEventListener("abort", announceStop);
    await store.close();
    await recorder.end().catch((error: unknown) => stop ??= explained(error));
    const result = {
      ...resultOf(context, graph, position, settings),
      ran: schedule.ran,
      spent: schedule.budget.spent,
    };
    if (stop) throw stopped(stop, result, record.command);
    return result;
  });
}

function resultOf(
  context: Context,
  graph: SourceGraph,
  position: DerivePosition,
  settings: DeriveSettings,
): DeriveResult {
  const { tip, mode, bases, cost, commitsBeyondAnchor } = position;
  return {
    branch: settings.branch,
    tip,
    head: graph.head,
    mode,
    dryRun: settings.dryRun ?? false,
    total: graph.size,
    segments: graph.countSegments(),
    done: bases.size,
    remaining: graph.size - bases.size,
    cost: rounded(cost),
    commitsBeyondAnchor,
    ran: 0,
    spent: 0,
    warnings: context.warnings,
  };
}

function stopped(cause: HoldfastError, result: DeriveResult, command: string): HoldfastError {
  const { done, total, cost } = result;
  const kept = `All finished work is kept: ${done} of ${count(total, "step")}, ${dollars(cost)} so far.`;
  return new HoldfastError(cause.code, `${cause.message}\n${kept}`, {
    exitCode: EXIT.stopped,
    remedies: [
      ...cause.remedies.filter((way) => way !== RUN_AGAIN),
      continuation(command, "continues with the steps that are left"),
    ],
    details: { ...result, ...cause.details },
    cause,
  });
}
