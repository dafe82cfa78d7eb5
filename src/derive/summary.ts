// The text of derive's plan and progress line.
import { dollars } from "../cost/budget.ts";
import { subjectOf } from "../git/commits.ts";
import { count, printable, short, table } from "../system/text.ts";
import type { SourceGraph } from "./graph.ts";
import type { DerivePosition } from "./position.ts";

export function summaryOf(
  graph: SourceGraph,
  position: DerivePosition,
  branch: string,
  source: string,
): string[] {
  const { mode, bases, anchor, tip, commitsBeyondAnchor, pinned } = position;
  const subject = `Deriving ${branch} from ${source}`;
  const cost = dollars(position.cost);
  if (mode === "fresh") {
    const size = `${count(graph.size, "commit")} in ${count(graph.countSegments(), "segment")}`;
    return [
      `${subject}, a fresh start: ${size}.`,
      ...(pinned.size > 0 ? [`This drops ${count(pinned.size, "side step")} of an earlier run.`] : []),
    ];
  }
  if (mode === "state-file" || anchor === null || tip === null) {
    return [
      `${subject}, resuming from the state file: ${bases.size} of ${count(graph.size, "step")} done, ` +
      `cost so far ${cost}.`,
    ];
  }
  return [
    `${subject}, resuming from the branch:`,
    ...table([
      ["Last processed", `${short(anchor)} ${printable(subjectOf(graph.get(anchor)))}`],
      ["Tip", `${short(tip)}, ${count(commitsBeyondAnchor, "commit")} beyond the anchor`],
      ["Done", `${bases.size} of ${graph.size}`],
      ["Remaining", `${graph.size - bases.size}`],
      ["Cost so far", cost],
    ], "  "),
  ];
}

interface Pace {
  done: number;
  total: number;
  cost: number;
  /** The steps, dollars and milliseconds of this run. */
  ran: number;
  spent: number;
  elapsed: number;
}

export function progressLine({ done, total, cost, ran, spent, elapsed }: Pace): string {
  const sofar = `Derived ${done} of ${total}, ${dollars(cost)} so far`;
  if (ran === 0) return sofar;
  const toCome = (total - done) / ran;
  return `${sofar}; about ${duration(elapsed * toCome)} and ${dollars(spent * toCome)} left`;
}

function duration(milliseconds: number): string {
  const seconds = Math.ceil(milliseconds / 1000);
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${seconds} s`;
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
