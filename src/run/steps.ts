// Takes one task through its steps. Each step is saved before it begins, and can be taken again.
//
//   turn -> commit -> deliver -> done
//     ^                  |
//     '--- send-back ----'
import { EXTENSIONS } from "../extensions.ts";
import { hasCode, messageOf, must } from "../system/errors.ts";
import { exists, lstat } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { listed } from "../system/text.ts";
import { type Problem, type TaskState, turnFile } from "../tasks/record.ts";
import { update } from "../work/update.ts";
import { clearAgentsLocks, commitLeftovers, uncommittedStamps, worktreeOfLane } from "./leftovers.ts";
import { problemOf, promptFor } from "./problems.ts";
import type { Run } from "./shared.ts";
import type { Source, Task } from "./task.ts";
import { finishedTurn, takeTurn, type Turn } from "./turn.ts";

/** After these endings, a later run has nothing to do for the task. */
const FINAL: readonly TaskState[] = ["landed", "unchanged"];

const agentTurn = (attempt: number): string => `agent-${attempt}`;

/** Returns once the task has ended. Throws where it has to stop for a cause that is not its own. */
export async function workOn(run: Run, source: Source, task: Task): Promise<void> {
  for (;;) {
    run.context.safePoint();
    const { step, attempts, problem } = task.record;
    if (step === "done") return;
    if (step === "turn" && attempts >= run.settings.attempts) {
      return task.save({ state: must(problem).state, reason: must(must(problem).text.split("\n")[0]) });
    }
    if (step === "turn") await turn(run, source, task);
    if (step === "commit") await commit(run, task);
    if (step === "send-back") {
      await source.sendBack?.(task, must(problem));
      task.save({ step: "turn" });
    }
    if (step === "deliver") {
      const delivery = await source.deliver(task);
      if ("ending" in delivery) {
        const { ending } = delivery;
        return task.save({ reason: "", ...ending, step: FINAL.includes(ending.state) ? "done" : step });
      }
      handBack(run, task, delivery.problem, { step: "send-back" });
    }
  }
}

function handBack(run: Run, task: Task, problem: Problem, changes: Parameters<Task["save"]>[0]): void {
  task.save({ ...changes, problem });
  const { name, attempts } = task.record;
  const headline = must(problem.text.split("\n")[0]);
  const rest = headline.startsWith(`${name} `) ? headline.slice(name.length + 1) : headline;
  if (attempts < run.settings.attempts) run.context.note(`${name}: ${rest}`);
}

async function turn(run: Run, source: Source, task: Task): Promise<void> {
  const attempts = task.record.attempts + 1;
  const finished = finishedTurn(run, task, agentTurn(attempts)) ??
    await run.whenAffordable(() => newTurn(run, source, task, attempts));
  if (finished === null) return task.save({ step: "deliver" });
  const { failure, isTimedOut, log, message } = finished;
  if (failure === null) {
    return task.save({ attempts, step: "commit", subject: message?.trim() || task.record.subject });
  }
  const text = `The agent ${failure}.\n${tailOf(log)}`.trimEnd();
  handBack(run, task, { state: isTimedOut ? "timed-out" : "agent-failed", text }, { attempts });
}

/** Null where bringing the lane up to date has settled its conflict, so that no turn is needed. */
async function newTurn(run: Run, source: Source, task: Task, attempt: number): Promise<Turn | null> {
  const { repo } = run.context;
  const { problem, lane: known } = task.record;
  const name = agentTurn(attempt);
  const wasCutShort = exists(turnFile(repo, task.name, name, "log"));
  task.save({ state: "starting", reason: "" });
  const worktree = known && await worktreeOfLane(repo, known);
  if (worktree) await clearAgentsLocks(repo, worktree);

  const { isNew, subject, ...place } = await source.enter(task);
  const { lane } = place;
  const leftBySetup = isNew ? await uncommittedStamps(repo, lane) : task.record.leftBySetup ?? {};
  if (isNew && Object.keys(leftBySetup).length > 0) {
    run.context.warn(`setup leaves files that git does not ignore: ${listed(Object.keys(leftBySetup))}.`);
  }
  task.save({ lane, subject, leftBySetup });

  let { conflict } = place;
  if (problem && !conflict && problem.state !== "rejected") {
    try {
      // A landing that pushes has built on the remote's target.
      const fetch = !!run.target.config.push && !run.settings.noLand;
      const { mode } = await update({ ...run.optionsFor(task.name), lane, fetch }, EXTENSIONS);
      if (problem.state === "conflict" && mode !== "up-to-date") return null;
    } catch (error) {
      // Uncommitted work is the last turn's, and the agent goes on with it.
      if (!hasCode(error, "conflict", "dirty-lane", "in-the-way")) throw error;
      if (hasCode(error, "conflict")) conflict = messageOf(error);
    }
  }
  const prompt = promptFor({
    ...place,
    attempt,
    attempts: run.settings.attempts,
    problem,
    conflict,
    wasCutShort,
  });
  return await takeTurn(run, task, { ...place, prompt, turn: name, role: "agent", attempt });
}

async function commit(run: Run, task: Task): Promise<void> {
  const { context, context: { repo } } = run;
  const { name, attempts, subject, leftBySetup } = task.record;
  const lane = must(task.record.lane);
  const worktree = await worktreeOfLane(repo, lane);
  if (!worktree) {
    const text =
      `The folder is no longer on the branch ${lane}.\nBring the work to that branch, and stay on it.`;
    return handBack(run, task, { state: "refused", text }, { step: "turn" });
  }
  await clearAgentsLocks(repo, worktree);
  const timeOf = (kind: "prompt" | "exit"): number =>
    lstat(turnFile(repo, name, agentTurn(attempts), kind))?.mtimeMs ?? 0;
  const turn = { from: timeOf("prompt"), to: timeOf("exit") };
  try {
    await commitLeftovers(context, worktree, { message: `${subject}\n`, turn, leftBySetup });
    // `update` verifies the resolution and commits it. It then merges what has landed since, which may conflict anew.
    if (worktree.operation) await update({ ...run.optionsFor(name), lane }, EXTENSIONS);
  } catch (error) {
    return handBack(run, task, problemOf(error), { step: "turn" });
  }
  task.save({ step: "deliver" });
}
