// This folder is `run`: it gives each task to an agent in a lane, lands the work, and hands a failure back.
// It calls the same jobs as the library does. This file finds the tasks, asks, and keeps `jobs` of them under way.
import { confirmPlan } from "../confirm.ts";
import { dollars, rounded } from "../cost/budget.ts";
import { readRefs } from "../git/refs.ts";
import { missionBoard } from "../mission/board/board.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import { Context } from "../repo/context.ts";
import { withLock, withTicket } from "../repo/lock.ts";
import { resolveTarget } from "../repo/target.ts";
import {
  again,
  EXIT,
  explained,
  holdfast,
  HoldfastError,
  interruption,
  refusal,
  RUN_AGAIN,
} from "../system/errors.ts";
import { count, listed, randomId } from "../system/text.ts";
import { costOf, removeTurnFiles, runTicketName, TASK, type TaskState } from "../tasks/record.ts";
import { liveRuns, type TaskRow, taskRow } from "../tasks/rows.ts";
import { LaneSource } from "./lanes.ts";
import { commandOf, refuseBadOptions, type RunOptions, settingsOf } from "./options.ts";
import { PackageSource } from "./packages.ts";
import { Run } from "./shared.ts";
import { workOn } from "./steps.ts";
import type { Source, Task } from "./task.ts";

export type { RunOptions };

const REPORT_EVERY_MS = 1000;

/** How a run's tasks stand. The error of a run that has stopped has the same keys in its `details`. */
export interface RunResult {
  /** The branch that they land on. */
  target: string;
  /** Whether this was a dry run. */
  dryRun: boolean;
  /** In the order given. */
  tasks: TaskRow[];
  /** The names of the tasks that did not land, or with `noLand` pass. The command line exits 4 if there are any. */
  leftOut: string[];
  /** The dollars that the tasks have cost, over all runs. */
  cost: number;
  /** The dollars that this run spent. */
  spent: number;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function run(options: RunOptions): Promise<RunResult> {
  refuseBadOptions(options);
  const context = await Context.open(options);
  const { repo } = context;
  const id = randomId();
  const planned = await open(id, context, options);
  const summary = summaryOf(planned.shared, planned.source);
  const hasWork = planned.source.tasks.some(({ record }) => record.step !== "done");
  if (options.dryRun || !hasWork) context.report("plan", summary.join("\n"));
  else await confirmPlan(context, summary);
  if (options.dryRun) return resultOf(planned.shared, planned.source);

  return await withTicket(repo, runTicketName(id), id, async () => {
    // Under this lock, two runs cannot both find a task free.
    const { shared, source } = await withLock(context, "the start of a run", id, async () => {
      const opened = await open(id, context, options);
      takeTasks(opened.shared, opened.source, commandOf(options, repo.cwd));
      return opened;
    });
    const report = (): void => options.onTasks?.(resultOf(shared, source).tasks);
    shared.onChange = report;
    const timer = setInterval(report, REPORT_EVERY_MS);
    const stop = await workOnAll(shared, source).catch(explained).finally(() => clearInterval(timer));
    const result = resultOf(shared, source);
    if (stop) throw stopped(stop, result);
    return result;
  });
}

async function open(
  id: string,
  context: Context,
  options: RunOptions,
): Promise<{ shared: Run; source: Source }> {
  const { repo } = context;
  const board = options.mission === undefined
    ? null
    : await missionBoard({ ...options, onProgress: undefined });
  const refs = await readRefs(repo);
  const target = await resolveTarget(repo, refs, options.target ?? board?.target ?? undefined);
  const shared = new Run(id, context, target, settingsOf(options, target));
  const source: Source = board ? new PackageSource(shared, board) : await LaneSource.open(shared, refs);
  const isLive = liveRuns(repo);
  const busy = source.tasks.filter(({ name }) => isLive(TASK.file(repo, name).read()?.run ?? ""));
  if (busy.length > 0 && !options.dryRun) {
    throw refusal(
      "running",
      `Another run has ${listed(busy.map(({ name }) => name))}.`,
      holdfast(["status"], "shows its progress"),
    );
  }
  return { shared, source };
}

function summaryOf({ settings, target }: Run, { title, tasks }: Source): string[] {
  const { agent, jobs, attempts, noLand, mission, reviewer } = settings;
  const known = tasks.filter(({ origin }) => origin !== "fresh");
  const from = known.every(({ origin }) => origin === "refs") ? "the branches" : "its state";
  const done = known.filter(({ record }) => record.step === "done").length;
  const cost = tasks.reduce((sum, { record }) => sum + costOf(record), 0);
  const { check, guard } = target.config;
  return [
    `Run ${title} ${noLand ? "without landing" : `and land them on ${target.name}`}: ` +
    `${jobs} at a time, with up to ${count(attempts, "attempt")} each.`,
    ...agent ? [`  Agent: ${agent}`] : [],
    ...mission !== undefined && reviewer ? [`  Reviewer: ${reviewer}`] : [],
    known.length === 0
      ? `  A fresh start: ${listed(tasks.map(({ name }) => name))}`
      : `  Resuming from ${from}: ${done} done, ${known.length - done} begun or waiting, ` +
        `${tasks.length - known.length} new${cost > 0 ? `; ${dollars(cost)} so far` : ""}.`,
    ...check === undefined ? [`No "check" is set in ${CONFIG_FILE}, so nothing tests the agents' work.`] : [],
    ...guard === undefined
      ? [`No "guard" is set in ${CONFIG_FILE}, so an agent can pass the check by weakening a test.`]
      : [],
  ];
}

function takeTasks({ id, context }: Run, { tasks }: Source, command: string[]): void {
  for (const [position, task] of tasks.entries()) {
    if (task.origin === "fresh") removeTurnFiles(context.repo, task.name);
    task.save({
      run: id,
      command,
      position,
      ...task.record.step !== "done" && { state: "waiting", reason: "" },
    });
  }
}

/** Returns why the run has stopped early, or null if every task has come to its end. */
async function workOnAll(shared: Run, source: Source): Promise<HoldfastError | null> {
  const { context, settings } = shared;
  await source.begin();
  let waiting = source.tasks.filter(({ record }) => record.step !== "done");
  let paused: Task[] = [];
  let ended = 0;
  const active = new Map<Task, Promise<void>>();

  const attend = async (task: Task): Promise<void> => {
    try {
      await workOn(shared, source, task);
      // The target has passed the check and has moved, so what paused the run may be over.
      if (task.record.state !== "landed" || shared.pause?.code === "budget") return;
      [waiting, paused, shared.pause] = [[...paused, ...waiting], [], null];
    } catch (thrown) {
      const error = context.options.signal?.aborted ? interruption() : explained(thrown);
      shared.pause ??= error;
      paused.push(task);
      task.save({ state: task.record.lane ? "stopped" : "waiting", reason: error.message.split("\n")[0] });
    } finally {
      active.delete(task);
      ended++;
    }
  };

  try {
    for (;;) {
      // While the run is paused, work that is committed may still land, and may be what mends the target.
      const startable = waiting.filter(({ record }) => !shared.pause || record.step !== "turn");
      const endedBefore = ended;
      const isFull = active.size >= settings.jobs || context.options.signal?.aborted;
      const ready = isFull ? [] : await source.ready(startable, [...active.keys()]);
      for (const task of ready.slice(0, settings.jobs - active.size)) {
        waiting = waiting.filter((one) => one !== task);
        active.set(task, Promise.resolve().then(() => attend(task)));
      }
      // A task that has ended meanwhile may have made others ready.
      if (ended > endedBefore) continue;
      if (active.size === 0) break;
      await Promise.race(active.values());
    }
  } finally {
    await Promise.all(active.values());
  }
  if (context.options.signal?.aborted) return interruption();
  if (!shared.pause) await source.end?.();
  return shared.pause;
}

function resultOf({ context, target, settings, budget }: Run, { tasks }: Source): RunResult {
  const rows = tasks.map(({ record }) => taskRow(context.repo, record, !settings.dryRun));
  const wanted: TaskState[] = settings.noLand ? ["landed", "passed", "approved"] : ["landed"];
  return {
    target: target.name,
    dryRun: settings.dryRun ?? false,
    tasks: rows,
    leftOut: rows.filter(({ state }) => !wanted.includes(state)).map(({ name }) => name),
    cost: rounded(rows.reduce((sum, { cost }) => sum + cost, 0)),
    spent: budget.spent,
    warnings: context.warnings,
  };
}

function stopped(cause: HoldfastError, result: RunResult): HoldfastError {
  const landed = result.tasks.filter(({ state }) => state === "landed").length;
  const kept = `The run is paused, and all work is kept: ${landed} of ${
    count(result.tasks.length, "task")
  } landed.`;
  // Commands and flags that the cause offers are those of `land`, for one lane.
  const advice = cause.remedies.filter((way) =>
    way !== RUN_AGAIN && !way.addedFlags && !/ --\w/.test(way.action)
  );
  return new HoldfastError(cause.code, `${cause.message}\n${kept}`, {
    exitCode: EXIT.stopped,
    remedies: [...advice, again([], "goes on from here")],
    details: { ...cause.details.check ? { check: cause.details.check } : {}, ...result },
    cause,
  });
}
