// `land --detach`: hands a landing to a new process, which runs `holdfast resume` on its saved journal.
import fs from "node:fs";
import process from "node:process";
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { Journal } from "../records/journal.ts";
import { findJournal } from "../records/journal_store.ts";
import { targetLockName } from "../records/locks.ts";
import { readOutcome, saveStart } from "../records/outcome.ts";
import { hasRunner } from "../records/owner.ts";
import { type LandResult, resultOf, withLandingFacts } from "../records/result.ts";
import type { Context } from "../repo/context.ts";
import { lockEntries } from "../repo/lock.ts";
import { logsFolder } from "../repo/logs.ts";
import { sleep } from "../system/async.ts";
import { scrubbedEnvironment, STARTED_BY } from "../system/environment.ts";
import { refusal } from "../system/errors.ts";
import { openToAppend } from "../system/files.ts";
import { ownProgram } from "../system/own_program.ts";
import { tailOf } from "../system/shell.ts";
import { childProcesses } from "../system/spawn.ts";

const LOOK_EVERY_MS = 10;
/** How long to look for a running landing in the queue. It may have been in and out between two looks. */
const MOST_MS_TO_JOIN = 2000;

/** A landing that goes on in another process. {@linkcode wait} gives its result. */
export interface Detached extends LandResult {
  /** The landing's id. */
  id: string;
  /** Tells it from a landing that has ended. */
  detached: true;
}

export function detachedResult(context: Context, journal: Journal): Detached {
  return { ...resultOf(context, journal), id: journal.id, detached: true };
}

/** Returns once the landing is in its queue, so that landings keep their order. The caller is its starter. */
export async function startDetached(context: Context, journal: Journal): Promise<Detached> {
  const { repo } = context;
  const { id, target } = journal;
  const log = join(logsFolder(repo), `${id}-detached.log`);
  saveStart(context, journal);
  let hasExited = false;
  // A lane in which a process stands is not removed.
  const main = (await listWorktrees(repo)).find(({ isMain, isMissing }) => isMain && !isMissing);
  spawnResume(context, { id, log, cwd: main?.path ?? repo.commonDir }, () => hasExited = true);

  while (!hasExited && !hasRunner(repo, id)) await sleep(LOOK_EVERY_MS);
  const isInQueue = (): boolean =>
    lockEntries(repo, targetLockName(target)).some(({ caller }) => caller?.id === id);
  const deadline = Date.now() + MOST_MS_TO_JOIN;
  while (!hasExited && !isInQueue() && Date.now() < deadline) await sleep(LOOK_EVERY_MS);

  const hasFailedToRun = hasExited && !hasRunner(repo, id) && !readOutcome(repo, id)?.endedAt &&
    (await findJournal(context, id))?.ending === null;
  if (!hasFailedToRun) return detachedResult(context, journal);
  const message = `The process for landing ${id} ended before it had run the landing.\n${tailOf(log)}`;
  throw withLandingFacts(context, journal, refusal("no-process", message.trimEnd()), true);
}

/** The process gets a session of its own and none of our pipes, so the caller's shell neither waits for it nor ends it. */
function spawnResume(
  { repo, options: { wait } }: Context,
  { id, log, cwd }: { id: string; log: string; cwd: string },
  onExit: () => void,
): void {
  const [program, ...start] = withoutInheritedFiles(ownProgram());
  const limit = wait !== undefined && Number.isFinite(wait) ? [`--wait=${wait}`] : [];
  const env = scrubbedEnvironment();
  // Nobody waits for it, so it may wait for a holdfast whose hook or check has started it.
  delete env[STARTED_BY];
  const output = openToAppend(log);
  try {
    childProcesses().spawn(program, [...start, ...settingsFolder(repo), "resume", id, "--yes", ...limit], {
      cwd,
      env: { ...env, PWD: cwd },
      stdio: ["ignore", output, output],
      detached: true,
    }).on("exit", onExit).on("error", (error) => {
      fs.appendFileSync(log, `${error.message}\n`);
      onExit();
    }).unref();
  } finally {
    fs.closeSync(output);
  }
}

/** Node and Bun pass on no descriptor above 2. Deno does, so a shell closes those that a caller's shell can name. */
function withoutInheritedFiles(command: [string, ...string[]]): [string, ...string[]] {
  const closing = 'exec "$@" 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-';
  return process.versions.deno ? ["/bin/sh", "-c", closing, "holdfast", ...command] : command;
}

/** Where the caller's worktree can have git settings of its own, such as an identity, the landing needs those. */
function settingsFolder({ settings, top, scratch }: Repository): string[] {
  return settings.mayDifferByWorktree && top !== null && scratch === null ? [`--directory=${top}`] : [];
}
