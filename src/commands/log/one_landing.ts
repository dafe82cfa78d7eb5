// `holdfast log ID`: prints one landing whole, after the output of its checks if it is followed.
import { checkLines } from "../../checks/words.ts";
import type { Outcome } from "../../cli/command.ts";
import { write } from "../../cli/terminal.ts";
import { timeInState } from "../../records/queue_rows.ts";
import { type LandingDetail, show, type ShowOptions } from "../../status/show.ts";
import { STDERR, STDOUT } from "../../system/streams.ts";
import { duration, listed, printable, short, table } from "../../system/text.ts";
import { withFate } from "../landing_text.ts";

export async function showLanding(
  options: ShowOptions,
  { follow, json }: { follow?: boolean; json: boolean },
): Promise<Outcome> {
  // With --json, stdout holds nothing but the one object.
  const stream = new OutputStream(json ? STDERR : STDOUT);
  const result = await show({ ...options, follow: follow ? stream.add : undefined });
  stream.endLine();
  return { json: result, lines: detailLines(result.landings[0]) };
}

/** Prints a check's output as it comes. Colours are dropped, and other control characters are spelled out. */
class OutputStream {
  private log = "";
  private isInLine = false;

  constructor(private readonly descriptor: number) {}

  readonly add = (text: string, log: string): void => {
    if (log !== this.log) {
      this.endLine();
      write(this.descriptor, `==> ${printable(log)}\n`);
      this.log = log;
    }
    const plain = text.replace(/\p{Cc}\[[\d;]*m/gu, "").replace(/\r\n?/g, "\n").replace(
      /[^\n\t]+/g,
      printable,
    );
    write(this.descriptor, plain);
    if (plain) this.isInLine = !plain.endsWith("\n");
  };

  endLine(): void {
    if (this.isInLine) write(this.descriptor, "\n");
    this.isInLine = false;
  }
}

function detailLines(landing: LandingDetail): string[] {
  const { id, kind, target, strategy, before, after, startedAt, endedAt, batch, lanes, error, queue } =
    landing;
  const took = endedAt && duration(Math.round((Date.parse(endedAt) - Date.parse(startedAt)) / 1000));
  const moved = after && after !== before ? `${short(before)}..${short(after)}` : `at ${short(before)}`;
  const facts: [label: string, text: string | null][] = [
    ["Started:", `${startedAt.slice(0, 19).replace("T", " ")}Z${took ? `, ended after ${took}` : ""}`],
    [
      "Target:",
      `${target} ${moved}${kind === "land" ? `, by ${strategy}` : ""}${landing.pushed ? ", pushed" : ""}`,
    ],
    ["Request:", landing.pullRequest ? landing.pullRequest.url ?? landing.pullRequest.branch : null],
    ["Batch:", batch && `${batch.size} landings, led by ${batch.leader}`],
    [
      "Unreviewed:",
      listed(landing.unreviewed?.map(({ mission, packages }) => `${listed(packages)} of ${mission}`) ?? []),
    ],
    ["Conflicts:", landing.resolved.length > 0 ? `resolved in ${listed(landing.resolved)}` : null],
    ...[...new Set([...landing.logs, ...queue?.check ? [queue.check.log] : []])]
      .map((log): [string, string] => ["Log:", log]),
  ];
  const rows = lanes.map((lane) => withFate(lane))
    .map(({ name, tip, state, reason }) => [name, short(tip), state, reason]);
  return [
    `${{ land: "Landing", clean: "Clean", drop: "Drop" }[kind]} ${id}: ${stateOf(landing)}`,
    ...table(facts.flatMap(([label, text]) => text ? [[label, text]] : [])),
    "Lanes:",
    ...table(rows, "  "),
    ...error?.code === "check-failed" || error?.code === "guarded"
      ? []
      : checkLines(queue?.check?.checks ?? landing.checks),
    ...landing.warnings.map((warning) => `warning: ${warning}`),
    ...error && error.code !== "undone" ? [error.message, ...error.remedies.map((way) => `  ${way}`)] : [],
  ];
}

function stateOf({ kind, outcome, phase, queue, exitCode }: LandingDetail): string {
  if (queue) return `${queue.state} (${timeInState(queue)})`;
  if (outcome === "open") return `${exitCode === null ? "running" : "open"} (phase: ${phase})`;
  return kind === "clean" && outcome === "landed" ? "cleaned" : outcome;
}
