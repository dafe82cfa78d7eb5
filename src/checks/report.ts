// Says how each check of a candidate stands: for results and errors, and while runs are under way, for `status`.
import type { CheckRow } from "../repo/check_row.ts";
import type { Context } from "../repo/context.ts";
import type { Candidate } from "./candidate.ts";
import type { Check } from "./gate.ts";
import type { KnownResults, Subject } from "./known.ts";
import type { Result } from "./results.ts";

/** A row for every check, also for one without a name. */
export type Report = (Omit<CheckRow, "name"> & { name: string | null; result?: Result })[];

export async function reportOn(
  context: Context,
  results: KnownResults,
  candidate: Candidate,
  checks: Check[],
): Promise<Report> {
  const report: Report = [];
  const keys = new Set<string>();
  for (const check of checks) {
    const subject = await results.subjectOf(context, candidate, check);
    // Where its `paths` hold no guarded file, a check is the same with those files put back.
    if (keys.has(subject.key)) continue;
    keys.add(subject.key);
    const result = await results.resultOf(context, subject);
    const { name, variant } = check;
    report.push({ name, variant, result, ...standing(results, subject, result) });
  }
  return report;
}

function standing(
  results: KnownResults,
  { problem, isByPaths }: Subject,
  result: Result | undefined,
): Pick<CheckRow, "state" | "reason" | "seconds"> {
  if (problem !== undefined) return { state: "failed", reason: problem, seconds: null };
  if (!result) return { state: "not-run", reason: "", seconds: null };
  const seconds = Math.round((result.endedAt - result.startedAt) / 100) / 10;
  if (!result.passed) return { state: "failed", reason: result.outcome, seconds };
  if (results.isMadeHere(result)) return { state: "passed", reason: "", seconds };
  const age = ageOf(result);
  const reason = `it passed on ${isByPaths ? "the same files" : "the same result"} ${age} before`;
  return { state: "skipped", reason, seconds: null };
}

function ageOf({ endedAt }: Result): string {
  const seconds = Math.max(0, Math.round((Date.now() - endedAt) / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  return hours > 0 ? `${hours} h` : minutes > 0 ? `${minutes} min` : `${seconds} s`;
}

export function namedRows(report: Report): CheckRow[] {
  return report.flatMap(({ name, variant, state, reason, seconds }) =>
    name === null ? [] : { name, variant, state, reason, seconds }
  );
}

interface Running {
  log: string;
  ids: string[];
  /** It holds only other callers' lanes. */
  isOfRest: boolean;
  subject: Subject;
}

/** Of the runs under way, tells the caller's listeners of the one that holds the most landings. */
export class Announcer {
  /** On the end of the chain. */
  report: Report = [];
  private last = "";

  constructor(private readonly context: Context, private readonly id: string) {}

  say(running: Running[]): void {
    const own = running.filter(({ isOfRest }) => !isOfRest);
    const [longest] = own.toSorted((a, b) => b.ids.length - a.ids.length);
    const isRunning = ({ name, variant }: CheckRow): boolean =>
      own.some(({ subject: { check } }) => check.name === name && check.variant === variant);
    const checks = namedRows(this.report).map((row): CheckRow =>
      isRunning(row) ? { ...row, state: "running", reason: "", seconds: null } : row
    );
    const now = JSON.stringify([longest?.log, checks.map(({ state }) => state)]);
    if (!longest || now === this.last) return;
    this.last = now;
    const { ids, log } = longest;
    this.context.step("Checking", {
      kind: "check",
      id: this.id,
      ids,
      log,
      ...checks.length > 0 && { checks },
    });
  }
}
