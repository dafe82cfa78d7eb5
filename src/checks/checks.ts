// This folder answers two questions for every command: has this commit passed, and if not, who is to blame?
// gate.ts says what has to pass, known.ts which results count, next_runs.ts and search.ts what to run next, and
// schedule.ts keeps those runs going. This file joins them for one caller.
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
import { KnownResults, type ReuseOptions, type Subject } from "./known.ts";
import { namedRows, type Report, reportOn } from "./report.ts";
import { logOf, RESULT } from "./results.ts";
import { LogNames, variablesOf } from "./run.ts";
import { Schedule } from "./schedule.ts";
import { type Slot, Slots } from "./slots.ts";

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

/** The checks of one caller, on one tip of the target. */
export class Checks {
  private readonly results: KnownResults;
  private readonly slots: Slots;
  private readonly logNames: LogNames;
  private ownEnvironment?: CheckEnvironment;
  private hookSlot?: Slot;

  constructor(
    private readonly repo: Repository,
    private readonly id: string,
    private readonly target: Target,
    private readonly options: ChecksOptions,
  ) {
    this.slots = options.slots ?? new Slots({ id, target, givesWay: false });
    this.logNames = new LogNames(id);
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
    const { repo, id, target, results, slots, logNames, checksOf } = this;
    const { own = chain.length - 1, rest } = options;
    const onPassed = ({ candidate, check }: Subject): void => {
      if (this.isTargetsOwn(candidate)) forgetBlame(repo, target.name, target, check);
    };
    const [environment, { fresh }] = [await this.environment(), this.options];
    const caller = { id, target, results, slots, logNames, environment, fresh, checksOf, onPassed };
    const schedule = new Schedule(context, caller);
    try {
      const next = await schedule.untilKnown(chain, own, rest);
      const candidate = must(chain[next.at]);
      if (next.kind === "suspect") return { suspect: candidate };
      if (next.kind !== "blamed") return await this.passed(context, candidate);
      const verdict = await this.blamed(context, candidate, next.check, must(chain[own]));
      await schedule.finishRest();
      return verdict;
    } finally {
      await schedule.close();
    }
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

  /**
   * Waits until a run could start, if the candidate needs one. The slot is the caller's until a search or `release`.
   * Returns whether other callers had every slot.
   */
  async awaitSlot(context: Context, candidate: Candidate): Promise<boolean> {
    const report = await this.reportOn(context, candidate);
    const isRefused = report.some(({ state, result }) => state === "failed" && !result);
    if (isRefused || report.every(({ result }) => result?.passed)) return false;
    const hasToWait = this.slots.areTaken(context);
    await this.slots.add(context);
    return hasToWait;
  }

  async release(context: Context): Promise<void> {
    if (this.hookSlot) await this.slots.putBack(context, this.hookSlot);
    this.hookSlot = undefined;
    await this.slots.releaseIdle();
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
      context.noteOnce("The check passed on the same result within the last hour, so it is not run again.");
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
      { outcome: must(subject.problem), logName: this.logNames.next(subject) };
    const log = logOf(repo, { logName });
    if (result) RESULT.file(repo, subject.name).write({ ...result, ids: [id], isBlamed: true });
    else writeFile(log, "");
    const lane = candidate.adds?.lane ?? null;
    if (lane || this.isTargetsOwn(candidate)) {
      const isGuarded = lane !== null && check.variant === "guarded";
      saveBlame(repo, target.name, lane ?? target, { name: check.name, outcome, logName, isGuarded });
    }
    const ofOwn = lane
      ? undefined
      : await results.resultOf(context, await results.subjectOf(context, own, check));
    const ownLog = ofOwn && ofOwn !== result ? logOf(repo, ofOwn) : undefined;
    const checks = namedRows(await this.reportOn(context, candidate));
    return { blame: { lane, check, checks, outcome, log, hasRun: result !== undefined, ownLog } };
  }
}
