// The table of tasks that `run`, `status` and `log` print.
import { dollars } from "../cost/budget.ts";
import { groupBy } from "../system/collections.ts";
import { duration, table } from "../system/text.ts";
import { isActive } from "../tasks/record.ts";
import type { RunRow, TaskRow } from "../tasks/rows.ts";

/** Such as "3 landed, 1 working". */
export function taskTally(tasks: readonly TaskRow[]): string {
  const cost = tasks.reduce((sum, task) => sum + task.cost, 0);
  const states = [...groupBy(tasks, ({ state }) => state)].map(([state, { length }]) => `${length} ${state}`);
  return states.join(", ") + (cost > 0 ? `; ${dollars(cost)}` : "");
}

/** With more than `most` tasks, those that are under way or have failed are shown first. */
export function taskLines(tasks: readonly TaskRow[], most = Infinity): string[] {
  const rank = ({ state }: TaskRow): number =>
    isActive(state) ? 0 : state === "landed" ? 3 : state === "waiting" ? 2 : 1;
  const shown = new Set(tasks.toSorted((a, b) => rank(a) - rank(b)).slice(0, most));
  const rows = tasks.filter((task) => shown.has(task)).map((
    { name, state, attempts, seconds, reason, lastLine },
  ) => [
    name,
    state,
    attempts > 0 ? `attempt ${attempts}` : "",
    attempts > 0 || seconds > 0 ? duration(seconds) : "",
    reason || lastLine,
  ]);
  return [
    ...table(rows, "  "),
    ...tasks.length > shown.size ? [`  and ${tasks.length - shown.size} more`] : [],
  ];
}

export function runLines({ isRunning, command, tasks }: RunRow, most?: number): string[] {
  const how = isRunning ? "running" : command ? "stopped" : "ended";
  return [`Run (${how}): ${taskTally(tasks)}`, ...taskLines(tasks, most)];
}
