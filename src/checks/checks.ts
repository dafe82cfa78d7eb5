// This folder answers two questions for every command: has this commit passed, and if not, who is to blame?
// gate.ts says what has to pass, known.ts which results count, next_runs.ts and search.ts what to run next, and runs.ts
// keeps those runs going. This file joins them for one caller.
import { join } from "../deps.ts";
import { lookUpCommit } from "../git/commits.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { CheckEnvironment } from "../repo/check_environment.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { configAt } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { logsFolder } from "../repo/logs.ts";
import type { Target } from "../repo/target.ts";
import { prepareCheckCheckout } from "../scratch/clean_start.ts";
import { must } from "../system/errors.ts";
import { removeFile, writeFile } from "../system/files.ts";
import { short } from "../system/text.ts";
import { type FailedCheck, forgetBlame, saveBlame } from "./blames.ts";
import { type Candidate, firstCandidate, lanesIn } from "./candidate.ts";
import { type Check, checksOf, type GateOptions, guardChecksOf } from "./gate.ts";
import { type Ended, KnownResults, type ReuseOptions, type Subject } from "./known.ts";
import { type Next, nextRuns, type WantedRun } from "./next_runs.ts";
import { Announcer, namedRows, type Report, reportOn } from "./report.ts";
import { logOf, RESULT } from "./results.ts";
import { landingsIn, logNameOf, runCheck, variablesOf } from "./run.ts";
import { type Job, Runs } from "./runs.ts";
import { type Slot, Slots } from "./slots.ts";
import { checkWords } from "./words.ts";

export interface ChecksOptions extends GateOptions, ReuseOptions {
  /** The config that `target` carries is not committed, so its results say nothing of the target. */
  isTrial?: boolean;
  /** Those of a caller that lands nothing. Any other caller holds the target's lock. */
  slots?: Slots;
}

/** A failure that has been proven. */
export interface Blame extends FailedCheck {
  /** Null where the first commit of the chain fails, without any lane. */
  lane: { name: string; tip: string } | null;
  check: Check;
  /** How each named check stands on the commit that fails. */
  checks: CheckRow[];
  /** False where it fails without a run. The log is empty then. */
  hasRun: boolean;
  /** The log of the caller's own candidate, where the target is to blame and that candidate fails too. */
  ownLog?: string;
}

/**
 * The longest candidate that passed and holds all of the caller's lanes, or who is to blame. Or else a `suspect`:
 * another landing fails a check, and what is below it needs more runs anyway, so the rest can go on without it.
 */
export type Verdict =
  | { passed: Candidate; checks: CheckRow[]; blame?: undefined; suspect?: undefined }
  | { blame: Blame; passed?: undefined; suspect?: undefined }
  | { suspect: Candidate; passed?: undefined; blame?: undefined };

export interface SearchOptions {
  /** The position of the last candidate with the caller's own lanes. Default: the end of the chain. */
  own?: number;
  /** The chain that the next leader will check if this caller fails. Spare jobs start on it. */
  rest?: () => Promise<Candidate[]>;
}

type CheckJob = Job<Ended> & {
  subject: Subject;
  log: string;
  ids: string[];
  isOfRest: boolean;
  wantedAt: number;
};

/** The checks of one caller, on one tip of the target. */
export class Checks {
  private readonly results: KnownResults;
  private readonly slots: Slots;
  private readonly jobs: number;
  private readonly runsByLog = new Map<string, number>();
  private ownEnvironment?: CheckEnvironment;
  private hookSlot?: Slot;

  constructor(
    private readonly repo: Repository,
    private readonly id: string,
    private readonly target: Target,
    private readonly options: ChecksOptions,
  ) {
    this.jobs = target.config.checkJobs ?? 1;
    this.slots = options.slots ?? new Slots({ id, target: target.name, jobs: this.jobs, givesWay: false });
    this.results = new KnownResults(repo, target, options, () => this.environment());
  }

  readonly checksOf = (candidate: Pick<Candidate, "config" | "guarded">): Check[] => {
    const { options, target: { config } } = this;
    return [
      ...checksOf(options, config, options.isTrial ? undefined : candidate.config),
      ...guardChecksOf(options, config, candidate),
    ];
  };

  async environment(): Promise<CheckEnvironment> {
    return this.ownEnvironment ??= new CheckEnvironment(await listWorktrees(this.repo), this.target.config);
  }

  /** Runs checks until `chain` has a verdict. */
  async search(context: Context, chain: readonly Candidate[], options: SearchOptions = {}): Promise<Verdict> {
    const { own = chain.length - 1 } = options;
    const announcer = new Announcer(context, this.id);
    const runs = new Runs<Ended, CheckJob>(context, this.slots, (running) => announcer.say(running));
    const next = await this.runUntilKnown(context, runs, announcer, chain, { ...options, own })
      .finally(async () => await this.record(context, await runs.close()));
    const candidate = must(chain[next.at]);
    if (next.kind === "blamed") return await this.blamed(context, candidate, next.check, must(chain[own]));
    return next.kind === "passed" ? await this.passed(context, candidate) : { suspect: candidate };
  }

  /** The same for one commit with no lane to blame. `history` is as in a candidate. Null where it passes. */
  async checkCommit(context: Context, oid: string, history?: string): Promise<Blame | null> {
    if (this.options.check === false) return null;
    const { repo, target } = this;
    const config = oid === target.tip ? target.config : await configAt(repo, oid, short(oid));
    if (this.checksOf({ config }).length === 0) return null;
    const candidate = firstCandidate(await lookUpCommit(repo, oid), config, history);
    return (await this.search(context, [candidate])).blame ?? null;
  }

  /** How each check of the candidate stands. It runs nothing. */
  reportOn(context: Context, candidate: Candidate): Promise<Report> {
    return reportOn(context, this.results, candidate, this.checksOf(candidate));
  }

  /** Whether a check of the candidate is known to fail. */
  async hasFailed(context: Context, candidate: Candidate): Promise<boolean> {
    return (await this.reportOn(context, candidate)).some(({ state }) => state === "failed");
  }

  /** Whether the candidate is known to pass. */
  async hasPassed(context: Context, candidate: Candidate): Promise<boolean> {
    const report = await this.reportOn(context, candidate);
    return report.every(({ state }) => state === "passed" || state === "skipped");
  }

  /**
   * A checkout of `oid` as a check would get it, for a hook that judges the files. A failed `setup` is a warning.
   * It is the caller's until `release`.
   */
  async checkoutOf(context: Context, oid: string): Promise<string> {
    const { repo, id, target } = this;
    const config = this.options.newGate ? await configAt(repo, oid, short(oid)) : target.config;
    const environment = await this.environment();
    if (!this.hookSlot) await this.slots.add(context);
    const { index: slot } = this.hookSlot ??= must(this.slots.takeIdle());
    const candidate = firstCandidate({ oid, tree: "" }, config);
    const log = join(logsFolder(repo), `${id}-setup.log`);
    const { checkout, setup } = await prepareCheckCheckout(context, { ...target, config }, oid, {
      env: await variablesOf(context, { id, target, candidate, environment, slot }),
      log,
      timeoutSeconds: config.checkTimeout,
      reuse: this.options.fresh ? "nothing" : "setup-and-caches",
      environment,
      slot,
    });
    if (setup.passed) removeFile(log);
    else context.warn(`Setup ${setup.outcome} in the checkout for the pre-push hook. Its log is ${log}`);
    return checkout.path;
  }

  /** Waits until a run could start, if the candidate needs one. The slot is the caller's until a search or `release`. */
  async awaitSlot(context: Context, candidate: Candidate): Promise<void> {
    const report = await this.reportOn(context, candidate);
    const isRefused = report.some(({ state, result }) => state === "failed" && !result);
    if (!isRefused && report.some(({ result }) => !result?.passed)) await this.slots.add(context);
  }

  async release(context: Context): Promise<void> {
    if (this.hookSlot) await this.slots.putBack(context, this.hookSlot);
    this.hookSlot = undefined;
    await this.slots.releaseIdle();
  }

  private async runUntilKnown(
    context: Context,
    runs: Runs<Ended, CheckJob>,
    announcer: Announcer,
    chain: readonly Candidate[],
    { own, rest }: SearchOptions & { own: number },
  ): Promise<Exclude<Next, { kind: "run" }>> {
    const { results, jobs, checksOf } = this;
    const question = { chain, own, jobs, checksOf, isUnderWay: (key: string) => runs.has(key) };
    let [ahead, roundBeganAt]: [CheckJob[], number] = [[], 0];
    let restChain: Candidate[] | undefined;
    for (let isFirst = true;; isFirst = false) {
      const next = await nextRuns(context, results, { ...question, isFirst });
      if (next.kind !== "run") {
        if (next.kind === "blamed") await this.finishAhead(context, runs, ahead, roundBeganAt);
        return next;
      }
      if (isFirst) await this.warnOfPatterns(context, must(chain[0]), must(chain.at(-1)));
      announcer.report = await this.reportOn(context, must(chain.at(-1)));
      const wanted = await this.jobsOf(context, runs, next.runs);
      roundBeganAt = Math.max(roundBeganAt, ...wanted.map(({ wantedAt }) => wantedAt));
      const spare = rest && next.isCallerSuspect ? jobs - wanted.length : 0;
      if (rest && spare > 0 && !restChain) {
        runs.want(wanted);
        restChain = await rest();
      }
      const ofRest = spare > 0 && restChain && restChain.length > 1 &&
        await nextRuns(context, results, {
          ...question,
          chain: restChain,
          own: 1,
          jobs: spare,
          isFirst: false,
        });
      const others = ofRest && ofRest.kind === "run" ? ofRest.runs : [];
      const isOwn = ({ subject }: WantedRun): boolean => wanted.some(({ key }) => key === subject.key);
      ahead = await this.jobsOf(context, runs, others.filter((one) => !isOwn(one)), true);
      runs.want([...wanted, ...ahead]);
      await this.record(context, await runs.next());
    }
  }

  /**
   * The next leader would have to start these runs again. Those that began with the last round of the proof get as
   * long again as that round has taken.
   */
  private async finishAhead(
    context: Context,
    runs: Runs<Ended, CheckJob>,
    jobs: CheckJob[],
    roundBeganAt: number,
  ): Promise<void> {
    const took = Date.now() - roundBeganAt;
    const isDue = ({ key, wantedAt }: CheckJob): boolean =>
      runs.isRunning(key) && wantedAt < roundBeganAt + took / 2;
    for (const until = Date.now() + took; jobs.some(isDue) && Date.now() < until;) {
      runs.want(jobs.filter(isDue));
      await this.record(context, await runs.next(until - Date.now()));
    }
  }

  private async jobsOf(
    context: Context,
    runs: Runs<Ended, CheckJob>,
    wanted: WantedRun[],
    isOfRest = false,
  ): Promise<CheckJob[]> {
    const { repo, id, target, results } = this;
    const environment = await this.environment();
    const jobs: CheckJob[] = [];
    for (const { subject, isProof } of wanted) {
      const { key, check, candidate } = subject;
      const known = runs.find(key);
      if (known) {
        jobs.push(known);
        continue;
      }
      const failures = (await results.failureOf(context, subject))?.failedAt.length ?? 0;
      const logName = this.newLogName(subject, failures);
      const [log, ids] = [join(logsFolder(repo), logName), landingsIn(id, candidate)];
      const reuse = this.options.fresh ? "nothing" : isProof ? "setup" : "setup-and-caches";
      const run = async (own: Context, { index: slot }: Slot): Promise<Ended> => {
        results.beforeRun(subject);
        const startedAt = results.now();
        const ended = await runCheck(own, { id, target, check, candidate, environment, reuse, log, slot })
          .catch((error: unknown) => {
            if (own.options.signal?.aborted && !context.options.signal?.aborted) removeFile(log);
            throw error;
          });
        return { ...ended, subject, logName, ids, startedAt, endedAt: results.now() };
      };
      jobs.push({ key, subject, log, ids, isOfRest, wantedAt: Date.now(), run });
    }
    return jobs;
  }

  /** `failures` are those that the subject has had in a row, also in the runs of other callers. */
  private newLogName(subject: Subject, failures = 0): string {
    const first = logNameOf(this.id, subject, 0);
    const earlier = this.runsByLog.get(first) ?? failures;
    this.runsByLog.set(first, earlier + 1);
    return logNameOf(this.id, subject, earlier);
  }

  private async record(context: Context, ended: Ended[]): Promise<void> {
    const { repo, target } = this;
    for (const one of ended) {
      await this.results.record(context, one);
      const { candidate, check } = one.subject;
      if (one.passed && this.isTargetsOwn(candidate)) forgetBlame(repo, target.name, target, check);
    }
  }

  private async warnOfPatterns(context: Context, base: Candidate, top: Candidate): Promise<void> {
    const { inputs } = this.results;
    const { guard } = this.target.config;
    for (const { name, paths } of this.checksOf(top)) {
      if (paths) await inputs.warnOfUnused(context, top, paths, `the "paths" of the ${checkWords({ name })}`);
    }
    if (guard) await inputs.warnOfUnused(context, base, guard, '"guard"');
  }

  /** Whether a result on this candidate says how the target does with its committed config. */
  private isTargetsOwn({ oid }: Candidate): boolean {
    const { check, alsoCheck, isTrial } = this.options;
    return oid === this.target.tip && !isTrial && alsoCheck === undefined &&
      (check === undefined || check === this.target.config.check);
  }

  private async passed(context: Context, candidate: Candidate): Promise<Verdict> {
    const { repo, target } = this;
    const report = await this.reportOn(context, candidate);
    const [first] = report;
    if (first?.name === null && must(first.result).endedAt < this.options.beganAt) {
      context.noteOnce("The check passed on this very result within the last hour, so it is not run again.");
    }
    for (const lane of first ? lanesIn(candidate) : []) forgetBlame(repo, target.name, lane);
    if (this.isTargetsOwn(candidate)) forgetBlame(repo, target.name, target);
    return { passed: candidate, checks: namedRows(report) };
  }

  private async blamed(
    context: Context,
    candidate: Candidate,
    check: Check,
    own: Candidate,
  ): Promise<Verdict> {
    const { repo, id, target, results } = this;
    const subject = await results.subjectOf(context, candidate, check);
    const result = subject.problem === undefined ? must(await results.resultOf(context, subject)) : undefined;
    const { outcome, logName } = result ??
      { outcome: must(subject.problem), logName: this.newLogName(subject) };
    const log = logOf(repo, { logName });
    if (result) RESULT.file(repo, subject.name).write({ ...result, ids: [id], isBlamed: true });
    else writeFile(log, "");
    const lane = candidate.adds?.lane ?? null;
    if (lane ? check.variant !== "guarded" : this.isTargetsOwn(candidate)) {
      saveBlame(repo, target.name, lane ?? target, { name: check.name, outcome, logName });
    }
    const ofOwn = lane
      ? undefined
      : await results.resultOf(context, await results.subjectOf(context, own, check));
    const ownLog = ofOwn && ofOwn !== result ? logOf(repo, ofOwn) : undefined;
    const checks = namedRows(await this.reportOn(context, candidate));
    return { blame: { lane, check, checks, outcome, log, hasRun: result !== undefined, ownLog } };
  }
}
