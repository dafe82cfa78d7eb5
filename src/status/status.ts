// This folder has the commands that only report: `status`, `log`, `diff` and `verify`. They write nothing, and take
// no lock.
// This file builds the report of `status`: landings, lanes, checkouts, missions, and the "staged change" that the
// tool automaton keeps in .agent/.
import { join, relative } from "../deps.ts";
import { listUntrackedFiles } from "../git/checkout.ts";
import { existingFolder, type Repository } from "../git/repository.ts";
import { type CommonOptions, Context, type Progress, spellFor } from "../repo/context.ts";
import type { FetchOption } from "../repo/newest_target.ts";
import { inBackground } from "../system/async.ts";
import { hasCode, holdfast, laneArgs, messageOf } from "../system/errors.ts";
import { exists, isWithin } from "../system/files.ts";
import { printable } from "../system/text.ts";
import { type ChangeStatus, isBeingBuilt, summariseChange, uninstalledMessage } from "./change/change.ts";
import { phasesOf, type RoadmapPhase } from "./change/documents.ts";
import { findProject, readInProject } from "./change/project.ts";
import { readChangeState } from "./change/state.ts";
import type { CheckoutStatus } from "./checkouts.ts";
import { suggestedStep } from "./next.ts";
import type { Suggest } from "./next_step.ts";
import { orWarn, type Warn } from "./or_warn.ts";
import { NO_REPOSITORY, repositoryStatus } from "./repository.ts";
import type { StatusResult } from "./result.ts";

const ROADMAP_FILE = ".agent/steering/ROADMAP.md";

/** What {@linkcode status} takes. */
export interface StatusOptions extends CommonOptions, FetchOption {
  /** The branch to compare the lanes with. Default: that of the open landing, else as for `land`. */
  target?: string;
  /** Looks into the old branches too. */
  all?: boolean;
}

/** Reports on a repository, a project with a staged change, or both. It rejects only where there is neither. */
export async function status(options: StatusOptions = {}): Promise<StatusResult> {
  const warnings = new Set<string>();
  const onProgress = (progress: Progress): void => {
    if (progress.kind === "warning" && warnings.has(progress.message)) return;
    if (progress.kind === "warning") warnings.add(progress.message);
    options.onProgress?.(progress);
  };
  const warn: Warn = (text) => onProgress({ kind: "warning", message: spellFor(options, text) });

  const { context, root } = await locate({ ...options, onProgress }, warn);
  const repo = context?.repo ?? null;
  const state = root === null ? "idle" : readChangeState(root, warn);
  const active = typeof state === "string" ? null : state;
  if (root !== null && state === "uninstalled") warn(uninstalledMessage(root));

  context?.step("Looking at the lanes");
  const isBuilding = active !== null && isBeingBuilt(active);
  const reading = inBackground(
    context
      ? repositoryStatus(
        context,
        { given: options.target, fetch: options.fetch, all: options.all },
        isBuilding,
      )
      : Promise.resolve(NO_REPOSITORY),
  );
  const change = root === null || active === null
    ? null
    : await orWarn<ChangeStatus | null>(warn, null, () => {
      const dirtyFiles = async (): Promise<string[]> =>
        await filesInFlight(repo, root, (await reading).checkouts);
      return summariseChange({ root, repo, warn, dirtyFiles }, active);
    });
  const found = { ...await reading, change, roadmap: root === null ? [] : readRoadmap(root, warn) };
  context?.safePoint();

  const targetFlag = options.target === undefined ? [] : ["--target", options.target];
  const suggest: Suggest = (args, lanes) =>
    spellFor(options, holdfast(lanes ? laneArgs(args, lanes, ...targetFlag) : args));
  const install = { action: "automaton install", reason: ".agent/ has no state file" };
  const next = suggestedStep(found, repo?.top ?? null, suggest) ??
    (state === "uninstalled" ? install : null);
  return { next, ...found, warnings: [...warnings] };
}

async function locate(
  options: CommonOptions,
  warn: Warn,
): Promise<{ context: Context | null; root: string | null }> {
  const cwd = existingFolder(options.cwd);
  let context: Context;
  try {
    context = await Context.open(options);
  } catch (error) {
    const root = findProject(cwd, null);
    if (root === null || hasCode(error, "interrupted")) throw error;
    if (!hasCode(error, "no-repository") || exists(join(root, ".git"))) warn(messageOf(error));
    return { context: null, root };
  }
  const { top } = context.repo;
  return { context, root: top === null ? null : await orWarn(warn, null, () => findProject(cwd, top)) };
}

/** The uncommitted files of the caller's checkout, one by one, without automaton's own files. */
async function filesInFlight(
  repo: Repository | null,
  root: string,
  checkouts: CheckoutStatus[],
): Promise<string[]> {
  const checkout = checkouts.find(({ path }) => path === repo?.top);
  if (!repo || !checkout) return [];
  // If all of .agent/ is untracked, it holds no work of a slice.
  const folders = checkout.inFlight.filter((path) => path.endsWith("/") && path !== ".agent/");
  const untracked = folders.length > 0
    ? await listUntrackedFiles(repo, { ...checkout, gitDir: repo.gitDir })
    : [];
  return [
    ...checkout.inFlight.filter((path) => !path.endsWith("/")),
    ...untracked.filter((path) => !path.endsWith("/") && folders.some((folder) => path.startsWith(folder))),
  ].map((path) => join(checkout.path, path))
    .filter((path) => isWithin(path, root) && !isWithin(path, join(root, ".agent/.automaton")))
    .map((path) => relative(root, path)).sort();
}

function readRoadmap(root: string, warn: Warn): RoadmapPhase[] {
  const reading = readInProject(root, ROADMAP_FILE);
  if (reading.kind === "read") return phasesOf(reading.text);
  if (reading.kind !== "absent") warn(printable(`${ROADMAP_FILE} ${reading.problem}.`));
  return [];
}
