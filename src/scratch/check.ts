// Testing what will land, and finding the lane that breaks it.
import type { Built, Stage } from "../build/build.ts";
import type { Context } from "../repo/context.ts";
import { join } from "../deps.ts";
import { must } from "../system/errors.ts";
import { removeFile, writeFile } from "../system/files.ts";
import type { Repository } from "../git/repository.ts";
import type { Written } from "../git/write_commits.ts";
import { prepareCheckout } from "./setup.ts";
import { fillScratch, layOutScratch } from "./scratch.ts";
import { runShell } from "../system/shell.ts";
import type { Target } from "../repo/target.ts";
import { count, fileKey, short } from "../system/text.ts";

/** One variable may not hold much more than this. */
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

export function checksFolder(repo: Repository): string {
  return join(repo.stateDir, "checks");
}

/** Runs the check of one landing. The caller holds the target's lock, which covers the scratch checkout. */
export class Checker {
  private readonly byTree = new Map<string, CheckRun>();

  constructor(
    private readonly context: Context,
    private readonly id: string,
    private readonly target: Target,
    private readonly command: string,
  ) {}

  /** Null where the candidate passes. Otherwise the first bad lane, found in at most ⌈log2 N⌉ + 1 more runs. */
  async blame(
    { candidate, stages }: Pick<Built, "candidate" | "stages">,
    before: Written,
  ): Promise<Blame | null> {
    let run = await this.run(candidate, stages);
    if (run.passed) return null;
    let good = stages.findLastIndex(({ tree }) => this.byTree.get(tree)?.passed) + 1;
    let bad = stages.length;
    while (bad - good > 1) {
      const middle = (good + bad) >> 1;
      const tried = await this.run(must(stages[middle - 1]), stages.slice(0, middle));
      if (tried.passed) good = middle;
      else [bad, run] = [middle, tried];
    }
    const alone = good === 0 ? await this.run(before, []) : null;
    return alone && !alone.passed ? { lane: null, run: alone } : { lane: stages[bad - 1]?.lane ?? null, run };
  }

  /** Runs the check on `commit`, which holds the lanes of `stages`. Each tree is checked once. */
  async run(commit: Written, stages: Stage[]): Promise<CheckRun> {
    const known = this.byTree.get(commit.tree);
    if (known) return known;
    const { context, target: { name, ref, config } } = this;
    const { repo } = context;
    const what = stages.length > 0 ? `${name} with ${count(stages.length, "lane")}` : `${name} alone`;
    context.step(`Checking ${what}`);
    const home = join(checksFolder(repo), fileKey(name));
    // Its admin folder lies outside worktrees/, so that git does not list it among the user's.
    const scratch = { path: join(home, "files"), gitDir: join(home, "admin") };
    layOutScratch(repo, scratch, commit.oid, "holdfast runs checks here");
    await fillScratch(repo, scratch, commit.oid).catch(() => {
      // Its index may name objects that have been pruned since, or a check may have damaged it.
      removeFile(join(scratch.path, ".git"));
      layOutScratch(repo, scratch, commit.oid, "holdfast runs checks here");
      return fillScratch(repo, scratch, commit.oid);
    });

    const log = join(logsFolder(repo), `${this.id}-check-${short(commit.tree)}.log`);
    writeFile(log, "");
    const lanes = stages.map(({ lane }) => lane).join("\n");
    const env = {
      HOLDFAST_ID: this.id,
      HOLDFAST_TARGET: name,
      HOLDFAST_CANDIDATE: commit.oid,
      HOLDFAST_LANES: lanes.length <= LONGEST_VARIABLE ? lanes : undefined,
    };
    const job = { env, log, timeoutSeconds: config.checkTimeout };
    const setup = await prepareCheckout(context, {
      ...job,
      folder: scratch.path,
      ref,
      config,
      overwrite: true,
    });
    context.step(`Checking ${what}`);
    const result = setup.passed
      ? await runShell(this.command, { ...job, cwd: scratch.path, signal: context.options.signal })
      : { passed: false, outcome: `could not start, as setup ${setup.outcome}` };
    context.note(`Check of ${what}: ${result.passed ? "passed" : result.outcome}.`);
    if (result.passed) removeFile(log);
    this.byTree.set(commit.tree, { ...result, log });
    return { ...result, log };
  }
}
