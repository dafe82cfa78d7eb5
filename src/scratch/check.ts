// Testing what will land, and finding the lane that breaks it.
import type { Built, Stage } from "../build/build.ts";
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import type { Written } from "../git/write_commits.ts";
import type { Context } from "../repo/context.ts";
import { portVariable, reservePorts } from "../repo/ports.ts";
import type { Target } from "../repo/target.ts";
import { hasCode, must } from "../system/errors.ts";
import { removeFile, writeFile } from "../system/files.ts";
import type { ProgramResult } from "../system/shell.ts";
import { count, listed, short } from "../system/text.ts";
import {
  changedTrackedFiles,
  checkAdminOf,
  prepareCheckCheckout,
  type ReadyCheckout,
} from "./check_checkout.ts";
import { type CommandOptions, runCommand } from "./command.ts";
import { watchingSharedGit } from "./shared_git.ts";

/** Linux refuses to start a program with an environment variable much longer than this. */
const LONGEST_VARIABLE = 100_000;

export interface CheckRun {
  passed: boolean;
  outcome: string;
  log: string;
}

export interface Blame {
  /** Null where the target fails without any lane. */
  lane: string | null;
  run: CheckRun;
}

export function logsFolder(repo: Repository): string {
  return join(repo.stateDir, "logs");
}

/** Runs the check of one landing. The caller holds the target's lock, which covers the scratch checkout. */
export class Checker {
  private readonly byTree = new Map<string, CheckRun>();
  /** The trees whose failure has been confirmed by every retry. */
  private readonly confirmed = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly id: string,
    private readonly target: Target,
    readonly command: string,
  ) {}

  /** Takes over the result of a run that another caller in the queue has made. */
  learn(tree: string, run: CheckRun): void {
    if (!this.byTree.has(tree)) this.byTree.set(tree, run);
  }

  /**
   * Null where the candidate passes. Otherwise the first bad lane, found in at most ⌈log2 N⌉ + 1 more runs, and the
   * retries. A failure that a retry does not repeat blames nobody, and the search goes on.
   */
  async checkAndBisect(built: Pick<Built, "candidate" | "stages">, before: Written): Promise<Blame | null> {
    const { candidate, stages } = built;
    if ((await this.run(candidate, stages)).passed) return null;
    let good = stages.findLastIndex(({ tree }) => this.byTree.get(tree)?.passed) + 1;
    let bad = stages.length;
    while (bad - good > 1) {
      const middle = (good + bad) >> 1;
      if ((await this.run(must(stages[middle - 1]), stages.slice(0, middle))).passed) good = middle;
      else bad = middle;
    }
    const run = await this.runWithRetries(
      bad === stages.length ? candidate : must(stages[bad - 1]),
      stages.slice(0, bad),
    );
    if (run.passed) return await this.checkAndBisect(built, before);
    const alone = good === 0 ? await this.run(before, []) : null;
    return alone && !alone.passed ? { lane: null, run: alone } : { lane: stages[bad - 1]?.lane ?? null, run };
  }

  /** As `run`, but a failure counts only if it comes again in each of the `checkRetries` further runs. */
  async runWithRetries(commit: Written, stages: Stage[]): Promise<CheckRun> {
    const first = await this.run(commit, stages);
    if (first.passed || this.confirmed.has(commit.tree)) return first;
    for (let retry = 1; retry <= this.target.config.checkRetries; retry++) {
      const run = await this.runOnce(commit, stages, `-retry-${retry}`);
      if (!run.passed) continue;
      this.context.warn(
        `The check is flaky: it ${first.outcome}, and then passed on the same files. The failed run's log is ${first.log}`,
      );
      this.byTree.set(commit.tree, run);
      return run;
    }
    this.confirmed.add(commit.tree);
    return first;
  }

  /** Runs the check on `commit`, which holds the lanes of `stages`, unless its tree has been checked already. */
  async run(commit: Written, stages: Stage[]): Promise<CheckRun> {
    const run = this.byTree.get(commit.tree) ?? await this.runOnce(commit, stages, "");
    this.byTree.set(commit.tree, run);
    return run;
  }

  private async runOnce(commit: Written, stages: Stage[], logSuffix: string): Promise<CheckRun> {
    const { context, target } = this;
    const { name } = target;
    const what = stages.length > 0 ? `${name} with ${count(stages.length, "lane")}` : `${name} alone`;
    const log = join(logsFolder(context.repo), `${this.id}-check-${short(commit.tree)}${logSuffix}.log`);
    writeFile(log, "");
    context.step(`Checking ${what}`, { kind: "check", id: this.id, log });
    const lanes = stages.map(({ lane }) => lane).join("\n");
    const env = {
      HOLDFAST_ID: this.id,
      HOLDFAST_TARGET: name,
      HOLDFAST_CANDIDATE: commit.oid,
      HOLDFAST_LANES: lanes.length <= LONGEST_VARIABLE ? lanes : undefined,
      ...portVariable(await reservePorts(context, { gitDir: checkAdminOf(context.repo, name) })),
    };
    const options = { env, log, timeoutSeconds: target.config.checkTimeout };
    const ready = await prepareCheckCheckout(context, target, commit.oid, options);
    const { passed, outcome } = ready.setup.passed
      ? await this.runIn(ready, `Checking ${what}`, options)
      : { passed: false, outcome: `could not start, as setup ${ready.setup.outcome}` };
    // A bisection checks several sets of lanes, and the last lane tells them apart.
    const last = stages.at(-1)?.lane;
    const which = last === undefined ? "" : `${stages.length > 1 ? ", up to" : ","} ${last}`;
    context.note(`Check of ${what}${which}: ${passed ? "passed" : outcome}.`);
    if (passed) removeFile(log);
    return { passed, outcome, log };
  }

  private async runIn(
    { checkout, state }: ReadyCheckout,
    doing: string,
    options: CommandOptions,
  ): Promise<ProgramResult> {
    const { context, command } = this;
    const result = await watchingSharedGit(
      context,
      { what: "the check", folder: checkout.path, isScratch: true },
      () => runCommand(context, doing, command, { ...options, cwd: checkout.path }),
    );
    const changed = await changedTrackedFiles(context.repo, checkout, state).catch((error: unknown) => {
      // The check has wrecked its checkout. The next one makes a new one.
      if (hasCode(error, "git-failed", "no-git")) return [];
      throw error;
    });
    if (changed.length > 0) {
      context.warn(`The check changed tracked files: ${listed(changed)}. Those changes do not land.`);
    }
    const { lastLine, seconds = 0, silentSeconds = 0 } = result.timedOut ?? {};
    if (lastLine && silentSeconds * 3 >= seconds && silentSeconds > 0) {
      context.warn(
        `checkTimeout ended the check, which had printed nothing since: ${lastLine}\n` +
          "If its tests had finished, something kept it from exiting, such as an open server or a watch mode.",
      );
    }
    return result;
  }
}
