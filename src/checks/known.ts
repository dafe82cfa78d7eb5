// What one caller knows of its checks: which recorded results count for it, and what its own runs have shown.
import process from "node:process";
import type { Repository } from "../git/repository.ts";
import type { CheckEnvironment } from "../repo/check_environment.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { type Copy, findCopies, stampOf } from "../scratch/copy.ts";
import { must } from "../system/errors.ts";
import { fileKey, listed } from "../system/text.ts";
import type { Candidate } from "./candidate.ts";
import type { Check } from "./gate.ts";
import { InputFiles } from "./inputs.ts";
import { KEPT_FOR_MS, logOf, RESULT, type Result } from "./results.ts";
import type { Known } from "./search.ts";
import { checkWords } from "./words.ts";

const PASS_COUNTS_FOR_MS = 60 * 60 * 1000;
const FAILING_TARGET_COUNTS_FOR_MS = 10 * 60 * 1000;

const SETUP_READS_ALL =
  'No check is skipped by its "paths", as "setupInputs" and "setupOutputs" do not cover all that setup does.';

export interface ReuseOptions {
  /** When the caller's command began. A failure from before then may have been mended outside the repository. */
  beganAt: number;
  /** Uses no cache, no earlier setup and no recorded result. */
  fresh?: boolean;
  /** For commands whose job is to run the check. From before the command, only a pass by `paths` counts. */
  runsAnew?: boolean;
}

/** One check on one candidate. */
export interface Subject {
  check: Check;
  candidate: Candidate;
  /** All that the result depends on, but for the history and the environment. It names the result's file. */
  name: string;
  /** Equal for subjects that share a result. */
  key: string;
  /** The result depends on the check's `paths`, and not on the whole tree and its history. */
  isByPaths: boolean;
  /** Why it fails without a run. */
  problem?: string;
}

/** A run that is over. */
export interface Ended extends Pick<Result, "passed" | "outcome" | "hadCaches" | "logName" | "ids"> {
  subject: Subject;
  startedAt: number;
  endedAt: number;
  /** `setup` passed, and made nothing but its `setupOutputs`. */
  isSetupKept: boolean;
}

export class KnownResults {
  readonly inputs: InputFiles;
  /** The results that this caller has made or accepted, by the subject's key. */
  private readonly seen = new Map<string, Result>();
  private readonly made = new Set<Result>();
  private readonly copies = new Map<string, { copies: Copy[]; stamp: string }>();
  /** The checks and the `setup` commands that have shown that they read more than the config says. */
  private readonly readingAll = new Set<string | undefined>();
  private clock = 0;

  constructor(
    private readonly repo: Repository,
    private readonly target: Target,
    private readonly options: ReuseOptions,
    private readonly environment: () => Promise<CheckEnvironment>,
  ) {
    this.inputs = new InputFiles(repo);
  }

  /** Later than every time so far. The order of results must not depend on the system's clock. */
  now(): number {
    return this.clock = Math.max(Date.now(), this.clock + 1);
  }

  async subjectOf(context: Context, given: Candidate, asked: Check): Promise<Subject> {
    const restored = asked.variant === "guarded" ? given.guarded?.restored : undefined;
    const candidate = restored ? { ...given, ...restored, history: `${given.history} guarded` } : given;
    const check = asked.variant === "guarded" && !restored ? { ...asked, variant: null } : asked;
    const { key, paths, config: { setup, setupInputs, setupOutputs, caches, checkTimeout } } = check;
    const { copies, stamp } = await this.copiesOf(context, check);
    const inputs = paths &&
      await this.inputs.of(context, candidate, {
        ...check,
        paths,
        copies,
        environment: await this.environment(),
      });
    if (inputs?.kind === "all") context.noteOnce(SETUP_READS_ALL);
    const problem = inputs?.kind === "none"
      ? `cannot run (its "paths" match no file: ${JSON.stringify(paths)})`
      : check.refusal && "is refused";
    const isByPaths = inputs?.kind === "known" && !this.readingAll.has(key) && !this.readingAll.has(setup);

    const how = [key, setupInputs, setupOutputs, caches, checkTimeout, stamp];
    const files = isByPaths ? inputs.hash : candidate.tree;
    const name = JSON.stringify([process.getuid?.(), this.target.name, files, how]);
    return { check, candidate, name, key: isByPaths ? name : name + candidate.history, isByPaths, problem };
  }

  async known(context: Context, subject: Subject): Promise<Known | undefined> {
    if (subject.problem !== undefined) return FAILS_WITHOUT_RUN;
    const result = await this.resultOf(context, subject);
    return result &&
      { ...result, isOfSameCandidate: isOf(result, subject), isConfirmed: isConfirmed(result, subject) };
  }

  async resultOf(context: Context, subject: Subject): Promise<Result | undefined> {
    const seen = this.seen.get(subject.key) ?? this.seen.get(subject.name + subject.candidate.oid);
    if (seen || this.options.fresh) return seen;
    const result = RESULT.file(this.repo, subject.name).read();
    if (!result || !this.stillCounts(result, subject)) return undefined;
    const differences = (await this.environment()).differencesFrom(result.environment);
    if (differences.length > 0) {
      if (result.passed) context.noteOnce(notShared(must(result.ids[0]), differences));
      return undefined;
    }
    this.remember(subject, result);
    return result;
  }

  isMadeHere(result: Result): boolean {
    return this.made.has(result);
  }

  /** The failure that a run of `subject` would be a retry of. */
  async failureOf(context: Context, subject: Subject): Promise<Result | undefined> {
    const last = await this.resultOf(context, subject);
    return last?.passed === false && isOf(last, subject) ? last : undefined;
  }

  /** If the run is cut short, an earlier pass must not stand for it. */
  beforeRun({ name }: Subject): void {
    const file = RESULT.file(this.repo, name);
    if (file.read()?.passed) file.remove();
  }

  async record(context: Context, { subject: ran, isSetupKept, ...ended }: Ended): Promise<void> {
    const { repo } = this;
    const { check, candidate } = ran;
    const earlier = await this.failureOf(context, ran);
    const isRefuted = ended.passed && earlier !== undefined && ran.isByPaths &&
      earlier.tree !== candidate.tree;
    if (isRefuted) {
      context.warn(notByPaths(repo, check, earlier));
      this.readingAll.add(check.key);
      RESULT.file(repo, ran.name).remove();
    }
    if (ran.isByPaths && !isSetupKept) {
      context.noteOnce(SETUP_READS_ALL);
      this.readingAll.add(check.config.setup);
    }
    const subject = await this.subjectOf(context, candidate, { ...check, variant: null });
    const failure = subject.key === ran.key || earlier?.tree === candidate.tree ? earlier : undefined;
    const file = RESULT.file(repo, subject.name);
    const result: Result = {
      ...ended,
      commit: candidate.oid,
      tree: candidate.tree,
      history: candidate.history,
      environment: (await this.environment()).fingerprint(),
      failedAt: [...failure?.failedAt ?? [], ...ended.passed ? [] : [ended.endedAt]],
      ...ended.passed && (failure || file.read()?.passed === false) && { isFlaky: true },
    };
    this.remember(subject, result);
    this.made.add(result);
    file.write(result);
    if (result.passed && failure) context.warn(passedOnRetry(repo, check, failure, result));
  }

  /** A failure on the same files with another history still shows the search where to look. */
  private stillCounts(result: Result, subject: Subject): boolean {
    const { beganAt, runsAnew } = this.options;
    const age = Date.now() - result.endedAt;
    const isNew = result.endedAt >= beganAt;
    if (age < -1000) return false;
    if (result.passed && subject.isByPaths) return result.isFlaky ? isNew : age < KEPT_FOR_MS;
    if (result.passed) return !runsAnew && isOf(result, subject) && age < PASS_COUNTS_FOR_MS;
    const isFailingTarget = !runsAnew && subject.candidate.oid === this.target.tip &&
      isConfirmed(result, subject);
    return isNew || (isFailingTarget && age < FAILING_TARGET_COUNTS_FOR_MS);
  }

  private async copiesOf(context: Context, { config }: Check): Promise<{ copies: Copy[]; stamp: string }> {
    const key = JSON.stringify(config.copy);
    if (!this.copies.has(key)) {
      const copies = await findCopies(context, { ...this.target, config }, "");
      const stamp = fileKey(copies.map(({ source, path }) => stampOf(source, path)).join());
      this.copies.set(key, { copies, stamp });
    }
    return must(this.copies.get(key));
  }

  private remember({ key, name, candidate }: Subject, result: Result): void {
    this.seen.set(key, result).set(name + candidate.oid, result);
    this.clock = Math.max(this.clock, result.endedAt);
  }
}

const FAILS_WITHOUT_RUN: Known = {
  passed: false,
  hadCaches: false,
  startedAt: Infinity,
  endedAt: 0,
  failedAt: [0],
  isOfSameCandidate: true,
  isConfirmed: true,
};

function isOf(result: Result, { isByPaths, candidate: { oid, history } }: Subject): boolean {
  return isByPaths || result.commit === oid || result.history === history;
}

/** Whatever `paths` say, nobody is blamed for a failure on another tree. */
function isConfirmed(result: Result, subject: Subject): boolean {
  const { passed, hadCaches, failedAt, tree } = result;
  const { check, candidate, isByPaths } = subject;
  return !passed && !hadCaches && failedAt.length > check.config.checkRetries &&
    (isByPaths ? tree === candidate.tree : isOf(result, subject));
}

function passedOnRetry(repo: Repository, check: Check, failure: Result, pass: Result): string {
  const finding = failure.hadCaches && !pass.hadCaches
    ? `is flaky, or its "caches" were stale: it ${failure.outcome}, and then passed without them.`
    : `is flaky: it ${failure.outcome}, and then passed on the same files.`;
  return `The ${checkWords(check)} ${finding} The failed run's log is ${logOf(repo, failure)}`;
}

function notByPaths(repo: Repository, check: Check, failure: Result): string {
  return `The ${
    checkWords(check)
  } is flaky, or reads files outside its "paths": it ${failure.outcome}, and then ` +
    `passed where only other files differ. The failed run's log is ${logOf(repo, failure)}`;
}

/** What a caller is told who cannot use the run of `other`. */
export function notShared(other: string, variables: readonly string[]): string {
  return `The run of the check by ${other} cannot be shared, as the environments differ in ${
    listed(variables)
  }. If that has no bearing on the check, name it in "ignoreEnv" of ${CONFIG_FILE}.`;
}
