// Formats the queues as text: a heading for each target, then its callers in order.
import { checkLines } from "../../checks/words.ts";
import { type QueueRow, timeInState } from "../../records/queue_rows.ts";
import { count, listed, table } from "../../system/text.ts";
import { atMost } from "./lines.ts";

export function queueLines(queue: QueueRow[], mostRows: number): string[] {
  return [...new Set(queue.map(({ target }) => target))].flatMap((target) => {
    const callers = queue.filter((row) => row.target === target);
    const runs = callers.flatMap(({ id, check }) => check?.ids[0] === id ? check : []);
    const rows = callers.map((row) => [row.id, row.state, timeInState(row), workOf(row)]);
    return [
      `Queue of ${target} (${count(callers.length, "caller")}):`,
      ...atMost(mostRows, rows, (some) => table(some, "  ")),
      ...runs.flatMap(({ log, checks }) => [`The check's output goes to ${log}`, ...checkLines(checks)])
        .map((line) => `  ${line}`),
    ];
  });
}

function workOf({ kind, lanes, target }: QueueRow): string {
  const names = listed(lanes, 5);
  // A mission's lanes are known only in its turn.
  return kind === "check" ? `holdfast check of ${names || target}` : names || "a mission";
}
