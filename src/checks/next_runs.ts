// Takes all checks of a chain together: finds what is known of each, and has search.ts say what comes next.
import type { Context } from "../repo/context.ts";
import { must } from "../system/errors.ts";
import type { Candidate } from "./candidate.ts";
import type { Check } from "./gate.ts";
import type { KnownResults, Subject } from "./known.ts";
import { type Chain, firstFailure, type Known, nextStep } from "./search.ts";

export interface WantedRun {
  subject: Subject;
  /** It may lead to a blame, so it uses no caches. */
  isConfirming: boolean;
}

/** `at` is a position in the chain of candidates. A `suspect` is another landing, and fails on what is below it. */
export type Next =
  | { kind: "run"; runs: WantedRun[]; isCallerSuspect: boolean }
  | { kind: "passed" | "suspect"; at: number }
  | { kind: "blamed"; at: number; check: Check };

export interface Question {
  chain: readonly Candidate[];
  /** The position of the last candidate with the caller's own lanes. */
  own: number;
  jobs: number;
  /** Nothing has been run yet. */
  isFirst?: boolean;
  checksOf(candidate: Candidate): Check[];
  isUnderWay(key: string): boolean;
}

/** Candidates in a row that share a result of one check. */
interface Stretch {
  first: number;
  last: number;
  /** Those of the first and the last candidate. None where their config does not ask for the check. */
  subjects?: [Subject, Subject];
  known: Known | undefined;
}

const NOT_ASKED: Known = {
  passed: true,
  hadCaches: false,
  startedAt: Infinity,
  endedAt: Infinity,
  failedAt: [],
  isOfSameCandidate: true,
  isConfirmed: false,
};

/** A refusal costs no run. A check with the guarded files put back matters only once the others have passed. */
const stageOf = ({ refusal, variant }: Check): number => refusal ? 0 : variant === "guarded" ? 2 : 1;

export async function nextRuns(context: Context, results: KnownResults, question: Question): Promise<Next> {
  const { chain, own, jobs, isFirst, checksOf, isUnderWay } = question;
  const top = chain.length - 1;
  const checks = checksOf(must(chain[top]));
  const stretches = checks.map((): Stretch[] => []);
  const unpassed: Check[][] = [];
  // The outer loop is over the candidates, so that each tree is listed once.
  for (const [at, candidate] of chain.entries()) {
    const asked = checksOf(candidate);
    for (const [column, check] of checks.entries()) {
      const isAsked = stageOf(check) === 2 || asked.some(({ key }) => key === check.key);
      const subject = isAsked ? await results.subjectOf(context, candidate, check) : undefined;
      const row = must(stretches[column]);
      const below = row.at(-1);
      if (below && below.subjects?.[0].key === subject?.key) {
        Object.assign(below, { last: at, subjects: below.subjects && [below.subjects[0], subject] });
      } else {
        const known = subject ? await results.known(context, subject) : NOT_ASKED;
        row.push({ first: at, last: at, subjects: subject && [subject, subject], known });
      }
    }
    unpassed[at] = [];
    for (const check of at < own ? [] : asked) {
      const known = await results.known(context, await results.subjectOf(context, candidate, check));
      if (!known?.passed) unpassed[at].push(check);
    }
  }
  const passes = (at: number): boolean => at >= own && unpassed[at]?.length === 0;
  const longest = chain.findLastIndex((_, at) => passes(at));
  if (longest === top || (isFirst && longest >= 0)) return { kind: "passed", at: longest };

  const stage = Math.min(...must(unpassed[top]).map(stageOf));
  const open = checks.map((check, column) => ({ check, row: must(stretches[column]) }))
    .filter(({ check, row }) => stageOf(check) === stage && !row.at(-1)?.known?.passed)
    .map(({ check, row }): Chain & { check: Check; row: Stretch[] } => ({
      check,
      row,
      known: row.map(({ known }) => known),
      own: row.findIndex(({ last }) => last >= own),
      running: row.flatMap(({ subjects }, at) => subjects && isUnderWay(subjects[0].key) ? at : []),
      passesOthers: (at) => passes(must(row[at]).last),
    }));
  if (open.length === 0) return await nextRuns(context, results, question);
  const failing = open.find((one) => firstFailure(one) >= 0);
  const due = failing ? [failing] : open.slice(0, jobs);

  const lists: WantedRun[][] = [];
  for (const one of due) {
    const step = nextStep(one, Math.floor(jobs / due.length));
    if (step.kind === "blamed") return { kind: "blamed", at: must(one.row[step.at]).first, check: one.check };
    if (step.kind === "passed") {
      const { last } = must(one.row[step.at]);
      return passes(last) ? { kind: "passed", at: last } : { kind: "suspect", at: last + 1 };
    }
    lists.push(step.runs.map(({ at, isConfirming }) => {
      const { subjects, known } = must(one.row[at]);
      // A failure is tried again on the candidate that would be blamed for it.
      return { subject: must(subjects)[known?.passed === false ? 0 : 1], isConfirming };
    }));
  }
  const [wholes, prefixes] = [
    lists.flatMap((runs) => runs.slice(0, 1)),
    lists.flatMap((runs) => runs.slice(1)),
  ];
  const isCallerSuspect = failing !== undefined &&
    !failing.known.slice(failing.own).some((one) => one?.passed);
  return { kind: "run", runs: [...wholes, ...prefixes], isCallerSuspect };
}
