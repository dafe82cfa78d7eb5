// `log`: the landings on record.
import type { LaneRow } from "../audit/lanes.ts";
import { readRefs } from "../git/refs.ts";
import type { Journal, UnreviewedWork } from "../records/journal.ts";
import { listLandings } from "../records/journal_store.ts";
import { type PullRequest, resultOf, unreviewedOf } from "../records/result.ts";
import type { Strategy } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { listRuns, type RunRow } from "../tasks/rows.ts";

/** One landing on record. */
export interface LandingRow {
  /** Its id. */
  id: string;
  /** The command that made it. */
  kind: "land" | "clean" | "drop";
  /** When it began, in ISO 8601. */
  startedAt: string;
  /** How it ended, or `open`. */
  outcome: "open" | "landed" | "dropped" | "aborted" | "undone";
  /** The phase that it last reached. */
  phase: string;
  /** The branch that it lands on. */
  target: string;
  /** How the lanes' commits reach it. */
  strategy: Strategy;
  /** The target's tip before. */
  before: string;
  /** The target's tip after, once it is known to have moved. */
  after: string | null;
  /** Its lanes. */
  lanes: LaneRow[];
  /** The names of those lanes that it did not take, for whatever reason. */
  notTaken: string[];
  /** Only where there are some: those of `notTaken` that it took, and that `undo --lane` has taken back. */
  takenBack?: string[];
  /** Only where there is some: what it landed with `--unreviewed`. */
  unreviewed?: UnreviewedWork[];
  /** Only for a landing that has pushed for review. */
  pullRequest?: PullRequest;
}

export function takenBackOf({ lanes }: Journal): Pick<LandingRow, "takenBack"> {
  const takenBack = lanes.filter(({ isTakenBack }) => isTakenBack).map(({ name }) => name);
  return takenBack.length > 0 ? { takenBack } : {};
}

export function landingRow(context: Context, journal: Journal): LandingRow {
  const { id, kind, startedAt, phase, ending } = journal;
  const { target, strategy, before, after, lanes, pullRequest } = resultOf(context, journal);
  const notTaken = journal.lanes.filter(({ isLeftOut }) => isLeftOut).map(({ name }) => name);
  const outcome = ending ?? "open";
  return {
    id,
    kind,
    startedAt,
    outcome,
    phase,
    target,
    strategy,
    before,
    after,
    lanes,
    notTaken,
    ...takenBackOf(journal),
    ...unreviewedOf(journal),
    ...pullRequest && { pullRequest },
  };
}

export async function log(
  options: CommonOptions,
): Promise<{ landings: LandingRow[]; runs: RunRow[]; warnings: string[] }> {
  const context = await Context.open(options);
  const journals = await listLandings(context, await readRefs(context.repo), "all");
  const landings = journals.map((journal) => landingRow(context, journal));
  return { landings, runs: listRuns(context.repo, context.spell), warnings: context.warnings };
}
