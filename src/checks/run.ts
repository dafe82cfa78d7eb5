// One run of one check on one candidate, in the check's checkout.
import type { CheckEnvironment } from "../repo/check_environment.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { portVariable, reservePorts } from "../repo/ports.ts";
import type { Target } from "../repo/target.ts";
import { checkAdminOf } from "../scratch/check_checkout.ts";
import {
  changedTrackedFiles,
  prepareCheckCheckout,
  type ReadyCheckout,
  type Reuse,
} from "../scratch/clean_start.ts";
import { type CommandOptions, runCommand } from "../scratch/command.ts";
import { watchingSharedGit } from "../scratch/shared_git.ts";
import type { Environment } from "../system/environment.ts";
import { hasCode } from "../system/errors.ts";
import { removeFile, writeFile } from "../system/files.ts";
import type { ProgramResult } from "../system/shell.ts";
import { count, listed, short } from "../system/text.ts";
import { type Candidate, lanesIn } from "./candidate.ts";
import type { Check } from "./gate.ts";
import type { Ended, Subject } from "./known.ts";
import { checkWords } from "./words.ts";

/** Linux refuses to start a program with an environment variable much longer than this. */
const LONGEST_VARIABLE = 100_000;

const VARIANTS = { new: `, by its new ${CONFIG_FILE}`, guarded: ", with the guarded files put back" };

export interface Run {
  /** The landing, or other job, that makes the run. */
  id: string;
  target: Target;
  check: Check;
  candidate: Candidate;
  environment: CheckEnvironment;
  reuse: Reuse;
  log: string;
  /** The same check has failed on the same files before. */
  isRetry?: boolean;
  /** The caller holds this slot, which covers the checkout. */
  slot: number;
}

/** The landings in a run, first the one that makes it. */
export function landingsIn(id: string, candidate: Candidate): string[] {
  return [...new Set([id, ...lanesIn(candidate).map(({ landing }) => landing)])];
}

/** Gives each run of one caller a log of its own. */
export class LogNames {
  private readonly runs = new Map<string, number>();

  constructor(private readonly id: string) {}

  /** `failures` are those that the subject has had in a row, also in the runs of other callers. */
  next({ check, candidate }: Subject, failures = 0): string {
    const name = check.name?.match(/\w+/g)?.join("-").slice(0, 60);
    const stem = [this.id, "check", name, short(candidate.tree)].filter(Boolean).join("-");
    const earlier = this.runs.get(stem) ?? failures;
    this.runs.set(stem, earlier + 1);
    return `${stem}${earlier > 0 ? `-retry-${earlier}` : ""}.log`;
  }
}

export async function runCheck(
  context: Context,
  run: Run,
): Promise<Pick<Ended, "passed" | "outcome" | "hadCaches" | "isSetupKept">> {
  const { target, check, candidate, environment, reuse, log, slot } = run;
  const lanes = lanesIn(candidate).map(({ name }) => name);
  const subject = lanes.length > 0
    ? `${target.name} with ${count(lanes.length, "lane")}`
    : `${target.name} ${candidate.oid === target.tip ? "alone" : `at ${short(candidate.oid)}`}`;
  const what = subject + (check.variant ? VARIANTS[check.variant] : "");
  const name = check.name === null ? "" : ` ${JSON.stringify(check.name)}`;
  const doing = `Checking${name && `${name} on`} ${what}`;
  writeFile(log, "");
  context.step(doing);

  const options = { env: await variablesOf(context, run), log, timeoutSeconds: check.config.checkTimeout };
  const gate = { ...target, config: check.config };
  const ready = await prepareCheckCheckout(context, gate, candidate.oid, {
    ...options,
    reuse,
    environment,
    slot,
  });
  const { passed, outcome } = ready.setup.passed
    ? await runIn(context, ready, doing, check, options)
    : { passed: false, outcome: `could not start, as setup ${ready.setup.outcome}` };

  // A search checks several sets of lanes, and the last lane tells them apart.
  const which = lanes.length === 0 ? "" : `${lanes.length > 1 ? ", up to" : ","} ${lanes.at(-1)}`;
  const again = run.isRetry ? ", tried again" : "";
  context.note(`Check${name} of ${what}${which}${again}: ${passed ? "passed" : outcome}.`);
  if (passed) removeFile(log);
  const { hasCaches: hadCaches, isSetupKept } = ready;
  return { passed, outcome: passed ? "passed" : outcome, hadCaches, isSetupKept };
}

/** What `setup` and the check get in place of the caller's variables. */
export async function variablesOf(
  context: Context,
  { id, target: { name }, candidate, environment, slot }: Omit<Run, "check" | "reuse" | "log">,
): Promise<Environment> {
  const lanes = lanesIn(candidate).map((lane) => lane.name).join("\n");
  return {
    ...environment.changes,
    HOLDFAST_ID: id,
    HOLDFAST_TARGET: name,
    HOLDFAST_CANDIDATE: candidate.oid,
    HOLDFAST_LANE: undefined,
    HOLDFAST_LANES: lanes.length <= LONGEST_VARIABLE ? lanes : undefined,
    ...portVariable(await reservePorts(context, { gitDir: checkAdminOf(context.repo, name, slot) })),
  };
}

async function runIn(
  context: Context,
  { checkout, state }: ReadyCheckout,
  doing: string,
  check: Check,
  options: CommandOptions,
): Promise<ProgramResult> {
  const result = await watchingSharedGit(
    context,
    { what: "the check", folder: checkout.path, isScratch: true },
    () => runCommand(context, doing, check.run, { ...options, cwd: checkout.path }),
  );
  const changed = await changedTrackedFiles(context.repo, checkout, state).catch((error: unknown) => {
    // The check has wrecked its checkout. The next one makes a new one.
    if (hasCode(error, "git-failed", "no-folder")) return [];
    throw error;
  });
  if (changed.length > 0) {
    context.warn(
      `The ${checkWords(check)} changed tracked files: ${listed(changed)}. Those changes do not land.`,
    );
  }
  const { lastLine, seconds = 0, silentSeconds = 0 } = result.timedOut ?? {};
  if (lastLine && silentSeconds * 3 >= seconds && silentSeconds > 0) {
    context.warn(
      `checkTimeout ended the ${checkWords(check)}, which had printed nothing since: ${lastLine}\n` +
        "If its tests had finished, something kept it from exiting, such as an open server or a watch mode.",
    );
  }
  return result;
}
