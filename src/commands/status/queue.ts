// Formats the queues as text: a heading for each target, then its callers in order.
import { type QueueRow, timeInState } from "../../records/queue_rows.ts";
import { count, listed, table } from "../../system/text.ts";
import { atMost } from "./lanes.ts";

export function queueLines(queue: QueueRow[], mostRows: number): string[] {
  return [...new Set(queue.map(({ target }) => target))].flatMap((target) => {
    const callers = queue.filter((row) => row.target === target);
    const check = callers.find((row) => row.check)?.check;
    const rows = callers.map((row) => [row.id, row.state, timeInState(row), workOf(row)]);
    return [
      `Queue of ${target} (${count(callers.length, "caller")}):`,
      ...atMost(mostRows, table(rows, "  ")),
      ...check ? [`  The check's output goes to ${check.log}`] : [],
    ];
  });
}

function workOf({ kind, lanes, target }: QueueRow): string {
  const names = listed(lanes, 5);
  // A mission's lanes are known only in its turn.
  return kind === "check" ? `holdfast check of ${names || target}` : names || "a mission";
}
