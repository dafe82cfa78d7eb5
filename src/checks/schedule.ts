// The runs of one search. After each result it asks what matters now, and gives spare jobs to the callers that wait.
import { join } from "../deps.ts";
import type { CheckEnvironment } from "../repo/check_environment.ts";
import type { Context } from "../repo/context.ts";
import { logsFolder } from "../repo/logs.ts";
import type { Target } from "../repo/target.ts";
import { mapLimited } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { removeFile } from "../system/files.ts";
import type { Candidate } from "./candidate.ts";
import type { Check } from "./gate.ts";
import type { Ended, KnownResults, Subject } from "./known.ts";
import { type Next, nextRuns, type Question, type WantedRun } from "./next_runs.ts";
import { Announcer, reportOn } from "./report.ts";
import { landingsIn, type LogNames, runCheck } from "./run.ts";
import { type Job, Runs } from "./runs.ts";
import type { Slot, Slots } from "./slots.ts";
import { checkWords } from "./words.ts";

/** What stays the same in all searches of one caller. */
export interface Caller {
  id: string;
  target: Target;
  results: KnownResults;
  slots: Slots;
  logNames: LogNames;
  environment: CheckEnvironment;
  fresh?: boolean;
  checksOf(candidate: Candidate): Check[];
  onPassed(subject: Subject): void;
}

type CheckJob = Job<Ended> & {
  subject: Subject;
  log: string;
  ids: string[];
  isOfRest: boolean;
  wantedAt: number;
};

export class Schedule {
  private readonly announcer: Announcer;
  private readonly runs: Runs<Ended, CheckJob>;
  /** The runs that hold only the lanes of callers that wait. */
  private ofRest: CheckJob[] = [];
  /** When the latest run with the caller's own lanes was first wanted. */
  private roundBeganAt = 0;

  constructor(private readonly context: Context, private readonly caller: Caller) {
    this.announcer = new Announcer(context, caller.id);
    this.runs = new Runs<Ended, CheckJob>(context, caller.slots, (running) => this.announcer.say(running));
  }

  /** `rest` gives the chain that the next leader will check if this caller fails. */
  async untilKnown(
    chain: readonly Candidate[],
    own: number,
    rest?: () => Promise<Candidate[]>,
  ): Promise<Exclude<Next, { kind: "run" }>> {
    const { context, runs, caller: { results, checksOf, slots: { jobs } } } = this;
    const top = must(chain.at(-1));
    let restChain: Candidate[] | undefined;
    for (let isFirst = true;; isFirst = false) {
      const next = await this.next({ chain, own, jobs, isFirst });
      if (next.kind !== "run") return next;
      if (isFirst) await this.warnOfPatterns(must(chain[0]), top);
      this.announcer.report = await reportOn(context, results, top, checksOf(top));
      const wanted = await this.jobsOf(next.runs, false);
      this.roundBeganAt = Math.max(this.roundBeganAt, ...wanted.map(({ wantedAt }) => wantedAt));

      const spare = next.isCallerSuspect ? jobs - wanted.length : 0;
      if (rest && spare > 0 && !restChain) {
        runs.want(wanted);
        restChain = await rest();
      }
      const others = spare > 0 && restChain?.[1] &&
        await this.next({ chain: restChain, own: 1, jobs: spare });
      const isNew = ({ subject }: WantedRun): boolean => wanted.every(({ key }) => key !== subject.key);
      this.ofRest = await this.jobsOf(others && others.kind === "run" ? others.runs.filter(isNew) : [], true);
      runs.want([...wanted, ...this.ofRest]);
      await this.record(await runs.next());
    }
  }

  /**
   * After a blame, the next leader would have to start the runs of the rest again. Those that began with the last round
   * of the proof get as long again as that round has taken.
   */
  async finishRest(): Promise<void> {
    const { runs, ofRest, roundBeganAt } = this;
    const took = Date.now() - roundBeganAt;
    const isDue = ({ key, wantedAt }: CheckJob): boolean =>
      runs.isRunning(key) && wantedAt < roundBeganAt + took / 2;
    for (const until = Date.now() + took; ofRest.some(isDue) && Date.now() < until;) {
      runs.want(ofRest.filter(isDue));
      await this.record(await runs.next(until - Date.now()));
    }
  }

  /** Ends the runs that are still under way. */
  async close(): Promise<void> {
    await this.record(await this.runs.close());
  }

  private next(question: Pick<Question, "chain" | "own" | "jobs" | "isFirst">): Promise<Next> {
    const { results, checksOf } = this.caller;
    return nextRuns(this.context, results, {
      ...question,
      checksOf,
      isUnderWay: (key) => this.runs.has(key),
    });
  }

  private async jobsOf(wanted: WantedRun[], isOfRest: boolean): Promise<CheckJob[]> {
    return await mapLimited(
      wanted,
      async (one) => this.runs.find(one.subject.key) ?? await this.newJob(one, isOfRest),
      1,
    );
  }

  private async newJob({ subject, isConfirming }: WantedRun, isOfRest: boolean): Promise<CheckJob> {
    const { context, caller: { id, target, results, logNames, environment, fresh } } = this;
    const { key, check, candidate } = subject;
    const failures = (await results.failureOf(context, subject))?.failedAt.length ?? 0;
    const logName = logNames.next(subject, failures);
    const [log, ids] = [join(logsFolder(context.repo), logName), landingsIn(id, candidate)];
    const reuse = fresh ? "nothing" : isConfirming ? "setup" : "setup-and-caches";
    const run = async (own: Context, { index: slot }: Slot): Promise<Ended> => {
      results.beforeRun(subject);
      const startedAt = results.now();
      const ended = await runCheck(own, {
        id,
        target,
        check,
        candidate,
        environment,
        reuse,
        log,
        slot,
        isRetry: failures > 0,
      })
        .catch((error: unknown) => {
          const isUnwanted = own.options.signal?.aborted && !context.options.signal?.aborted;
          if (isUnwanted) removeFile(log);
          throw error;
        });
      return { ...ended, subject, logName, ids, startedAt, endedAt: results.now() };
    };
    return { key, subject, log, ids, isOfRest, wantedAt: Date.now(), run };
  }

  private async record(ended: Ended[]): Promise<void> {
    for (const one of ended) {
      await this.caller.results.record(this.context, one);
      if (one.passed) this.caller.onPassed(one.subject);
    }
  }

  private async warnOfPatterns(base: Candidate, top: Candidate): Promise<void> {
    const { context, caller: { results: { inputs }, target: { config: { guard } }, checksOf } } = this;
    for (const { name, paths } of checksOf(top)) {
      if (paths) await inputs.warnOfUnused(context, top, paths, `the "paths" of the ${checkWords({ name })}`);
    }
    if (guard) await inputs.warnOfUnused(context, base, guard, '"guard"');
  }
}
