// This folder answers two questions for every command: has this commit passed, and if not, who is to blame?
// gate.ts says what has to pass, results.ts keeps what runs have shown, and search.ts chooses the next run.
// This file joins those for one caller.
import process from "node:process";
import { join } from "../deps.ts";
import { lookUpCommit } from "../git/commits.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { CheckEnvironment } from "../repo/check_environment.ts";
import { CONFIG_FILE, configAt } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { logsFolder } from "../repo/logs.ts";
import type { Target } from "../repo/target.ts";
import { prepareCheckCheckout } from "../scratch/clean_start.ts";
import { findCopies, stampOf } from "../scratch/copy.ts";
import { mapLimited } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { removeFile } from "../system/files.ts";
import { fileKey, listed, short } from "../system/text.ts";
import { type FailedCheck, forgetBlame, saveBlame } from "./blames.ts";
import { type Candidate, firstCandidate, lanesIn } from "./candidate.ts";
import { type Check, checksOf, type GateOptions } from "./gate.ts";
import { logOf, RESULT, type Result } from "./results.ts";
import { landingsIn, type Run, runCheck, variablesOf } from "./run.ts";
import { type Known, nextStep } from "./search.ts";

const PASS_COUNTS_FOR_MS = 60 * 60 * 1000;
const FAILING_TARGET_COUNTS_FOR_MS = 10 * 60 * 1000;

export interface ChecksOptions extends GateOptions {
  /** When the caller's command began. A failure from before then may have been mended outside the repository. */
  beganAt: number;
  /** Uses no cache, no earlier setup and no recorded result. */
  fresh?: boolean;
  /** Takes no result from before the command began. For commands whose job is to run the check. */
  runsAnew?: boolean;
  /** The config that `target` carries is not committed, so its results say nothing of the target. */
  isTrial?: boolean;
}

/** A failure that has been proven. */
export interface Blame extends FailedCheck {
  /** Null where the first commit of the chain fails, without any lane. */
  lane: { name: string; tip: string } | null;
  check: Check;
  /** The log of the caller's own candidate, where the target is to blame and that candidate fails too. */
  ownLog?: string;
}

/** The longest candidate that passed and holds all of the caller's lanes, or else who is to blame. */
export type Verdict = { passed: Candidate; blame?: undefined } | { passed?: undefined; blame: Blame };

/** A candidate passes a check that its config does not ask for. */
const NOT_ASKED: Known = {
  passed: true,
  hadCaches: false,
  startedAt: Infinity,
  failedAt: [],
  isConfirmed: false,
};

/** The checks of one caller, on one tip of the target. Whoever runs them holds the target's lock. */
export class Checks {
  /** The results that this caller has made or accepted, by check, tree and history. */
  private readonly seen = new Map<string, Result>();
  private readonly copies = new Map<string, string>();
  private readonly runsByTree = new Map<string, number>();
  private ownEnvironment?: CheckEnvironment;
  /** The time of the latest result. The order of results must not depend on the system's clock. */
  private clock = 0;

  constructor(
    private readonly repo: Repository,
    private readonly id: string,
    private readonly target: Target,
    private readonly options: ChecksOptions,
  ) {}

  checksOf({ config }: Pick<Candidate, "config">): Check[] {
    return checksOf(this.options, this.target.config, this.options.isTrial ? undefined : config);
  }

  async environment(): Promise<CheckEnvironment> {
    return this.ownEnvironment ??= new CheckEnvironment(await listWorktrees(this.repo), this.target.config);
  }

  /** Runs checks until `chain` has a verdict. Its candidates up to the position `own` hold the caller's lanes. */
  async search(context: Context, whole: readonly Candidate[], own = whole.length - 1): Promise<Verdict> {
    for (let chain = whole;;) {
      for (let at = chain.length - 1; at >= own; at--) {
        if (!await this.firstUnpassed(context, must(chain[at]))) return this.passed(context, must(chain[at]));
      }
      const check = must(await this.firstUnpassed(context, must(chain.at(-1))));
      const known = await mapLimited(chain, (candidate) => this.known(context, candidate, check), 1);
      const step = nextStep(known, own);
      const candidate = must(chain[step.at]);
      if (step.kind === "blamed") return await this.blamed(context, candidate, check, must(chain[own]));
      if (step.kind === "passed") chain = chain.slice(0, step.at + 1);
      else await this.run(context, candidate, check, step.mayUseCaches);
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

  /** Whether a check of the candidate is known to fail. It runs nothing. */
  async hasFailed(context: Context, candidate: Candidate): Promise<boolean> {
    for (const check of this.checksOf(candidate)) {
      if ((await this.known(context, candidate, check))?.passed === false) return true;
    }
    return false;
  }

  /** Whether the candidate is known to pass. It runs nothing. */
  async hasPassed(context: Context, candidate: Candidate): Promise<boolean> {
    return !await this.firstUnpassed(context, candidate);
  }

  /** A checkout of `oid` as a check would get it, for a hook that judges the files. A failed `setup` is a warning. */
  async checkoutOf(context: Context, oid: string): Promise<string> {
    const { repo, id, target } = this;
    const config = this.options.newGate ? await configAt(repo, oid, short(oid)) : target.config;
    const environment = await this.environment();
    const env = await variablesOf(
      context,
      id,
      target,
      firstCandidate({ oid, tree: "" }, config),
      environment,
    );
    const log = join(logsFolder(repo), `${id}-setup.log`);
    const { checkout, setup } = await prepareCheckCheckout(context, { ...target, config }, oid, {
      env,
      log,
      timeoutSeconds: config.checkTimeout,
      reuse: this.options.fresh ? "nothing" : "setup-and-caches",
      environment,
    });
    if (setup.passed) removeFile(log);
    else context.warn(`Setup ${setup.outcome} in the checkout for the pre-push hook. Its log is ${log}`);
    return checkout.path;
  }

  private async firstUnpassed(context: Context, candidate: Candidate): Promise<Check | undefined> {
    for (const check of this.checksOf(candidate)) {
      if (!(await this.known(context, candidate, check))?.passed) return check;
    }
  }

  private async known(context: Context, candidate: Candidate, check: Check): Promise<Known | undefined> {
    if (!this.checksOf(candidate).some(({ key }) => key === check.key)) return NOT_ASKED;
    const result = await this.resultOf(context, candidate, check);
    return result && { ...result, isConfirmed: isConfirmed(result, candidate, check) };
  }

  private async resultOf(context: Context, candidate: Candidate, check: Check): Promise<Result | undefined> {
    const subject = await this.subjectOf(context, candidate, check);
    const seen = this.seen.get(subject + candidate.history) ?? this.seen.get(subject + candidate.oid);
    if (seen || this.options.fresh) return seen;
    const result = RESULT.file(this.repo, subject).read();
    if (!result || !this.stillCounts(result, candidate, check)) return undefined;
    const differences = await (await this.environment()).differencesFrom(result.environment);
    if (differences.length > 0) {
      if (result.passed) context.noteOnce(notShared(must(result.ids[0]), differences));
      return undefined;
    }
    this.remember(subject, candidate, result);
    return result;
  }

  /** A failure on the same files with another history still shows the search where to look. */
  private stillCounts(result: Result, candidate: Candidate, check: Check): boolean {
    const { beganAt, runsAnew } = this.options;
    const age = Date.now() - result.endedAt;
    if (age < -1000) return false;
    if (result.passed) return !runsAnew && isOf(result, candidate) && age < PASS_COUNTS_FOR_MS;
    const isFailingTarget = !runsAnew && candidate.oid === this.target.tip &&
      isConfirmed(result, candidate, check);
    return result.endedAt >= beganAt || (isFailingTarget && age < FAILING_TARGET_COUNTS_FOR_MS);
  }

  /** All that a result depends on, but for the history and the environment. */
  private async subjectOf(context: Context, { tree }: Candidate, { key, config }: Check): Promise<string> {
    if (!this.copies.has(key)) {
      const copies = await findCopies(context, { ...this.target, config }, "");
      this.copies.set(key, fileKey(copies.map(({ source, path }) => stampOf(source, path)).join()));
    }
    const { setupInputs, setupOutputs, caches, checkTimeout } = config;
    const how = [key, setupInputs, setupOutputs, caches, checkTimeout, this.copies.get(key)];
    return JSON.stringify([process.getuid?.(), this.target.name, tree, how]);
  }

  private remember(subject: string, { history, oid }: Candidate, result: Result): void {
    this.seen.set(subject + history, result).set(subject + oid, result);
    this.clock = Math.max(this.clock, result.endedAt);
  }

  private async run(
    context: Context,
    candidate: Candidate,
    check: Check,
    mayUseCaches: boolean,
  ): Promise<void> {
    const { repo, id, target } = this;
    const subject = await this.subjectOf(context, candidate, check);
    const last = await this.resultOf(context, candidate, check);
    const failure = last?.passed === false && isOf(last, candidate) ? last : undefined;
    const earlierRuns = this.runsByTree.get(candidate.tree) ?? failure?.failedAt.length ?? 0;
    this.runsByTree.set(candidate.tree, earlierRuns + 1);
    const logName = `${id}-check-${short(candidate.tree)}${
      earlierRuns > 0 ? `-retry-${earlierRuns}` : ""
    }.log`;
    const environment = await this.environment();
    const reuse = this.options.fresh ? "nothing" : mayUseCaches ? "setup-and-caches" : "setup";
    const run: Run = {
      id,
      target,
      check,
      candidate,
      environment,
      reuse,
      log: join(logsFolder(repo), logName),
    };

    // If this run is cut short, an earlier pass must not stand for it.
    if (!failure) RESULT.file(repo, subject).remove();
    const startedAt = Math.max(Date.now(), this.clock);
    const ended = await runCheck(context, run);
    const endedAt = Math.max(Date.now(), startedAt + 1);
    const result: Result = {
      ...ended,
      logName,
      commit: candidate.oid,
      history: candidate.history,
      ids: landingsIn(run),
      environment: await environment.fingerprint(),
      startedAt,
      endedAt,
      failedAt: [...failure?.failedAt ?? [], ...ended.passed ? [] : [endedAt]],
    };
    this.remember(subject, candidate, result);
    RESULT.file(repo, subject).write(result);
    if (result.passed && failure) context.warn(passedOnRetry(repo, failure, result));
    if (result.passed && this.isTargetsOwn(candidate)) forgetBlame(repo, target.name, target.name);
  }

  /** Whether a result on this candidate says how the target does with its committed config. */
  private isTargetsOwn({ oid }: Candidate): boolean {
    const { check, alsoCheck, isTrial } = this.options;
    return oid === this.target.tip && !isTrial && alsoCheck === undefined &&
      (check === undefined || check === this.target.config.check);
  }

  private async passed(context: Context, candidate: Candidate): Promise<Verdict> {
    const [check] = this.checksOf(candidate);
    const result = check && await this.resultOf(context, candidate, check);
    if (result && result.endedAt < this.options.beganAt) {
      context.noteOnce("The check passed on this very result within the last hour, so it is not run again.");
    }
    if (result) { for (const { name } of lanesIn(candidate)) forgetBlame(this.repo, this.target.name, name); }
    return { passed: candidate };
  }

  private async blamed(
    context: Context,
    candidate: Candidate,
    check: Check,
    own: Candidate,
  ): Promise<Verdict> {
    const { repo, target } = this;
    const result = must(await this.resultOf(context, candidate, check));
    const lane = candidate.adds?.lane ?? null;
    RESULT.file(repo, await this.subjectOf(context, candidate, check)).write({ ...result, isBlamed: true });
    if (lane ?? this.isTargetsOwn(candidate)) saveBlame(repo, target.name, lane ?? target, result);
    const ofOwn = lane || own === candidate ? undefined : await this.resultOf(context, own, check);
    const ownLog = ofOwn && logOf(repo, ofOwn);
    return { blame: { lane, check, outcome: result.outcome, log: logOf(repo, result), ownLog } };
  }
}

function isOf(result: Result, { oid, history }: Candidate): boolean {
  return result.commit === oid || result.history === history;
}

function isConfirmed(result: Result, candidate: Candidate, { config }: Check): boolean {
  const { passed, hadCaches, failedAt } = result;
  return !passed && !hadCaches && failedAt.length > config.checkRetries && isOf(result, candidate);
}

function passedOnRetry(repo: Repository, failure: Result, pass: Result): string {
  const finding = failure.hadCaches && !pass.hadCaches
    ? `The check is flaky, or its "caches" were stale: it ${failure.outcome}, and then passed without them.`
    : `The check is flaky: it ${failure.outcome}, and then passed on the same files.`;
  return `${finding} The failed run's log is ${logOf(repo, failure)}`;
}

/** What a caller is told who cannot use the run of `other`. */
export function notShared(other: string, variables: readonly string[]): string {
  return `The run of the check by ${other} does not count here, as the environments differ in ${
    listed(variables)
  }. If that has no bearing on the check, name it in "ignoreEnv" of ${CONFIG_FILE}.`;
}
