// Chooses the state file to read: holdfast's, or that of the tool allium-evolve, which is never written.
import { basename, join, resolve } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { refusal, remedy } from "../system/errors.ts";
import { exists, lstat } from "../system/files.ts";
import { isRecord, readState, type StateFormat } from "../system/state_file.ts";
import { isCost } from "./message.ts";
import { defaultStateFile, type SavedProgress } from "./state.ts";

const ALLIUM_BRANCH = "allium/evolution";
const ALLIUM_FILE = ".allium-state.json";

export interface AlliumState {
  rootCommit: string;
  shaMap: Record<string, string>;
  alliumBranchHead?: unknown;
  totalCostUsd?: unknown;
  segmentProgress?: unknown;
  config?: unknown;
}

export const ALLIUM_STATE: StateFormat<AlliumState> = {
  version: 1,
  versionKey: "version",
  isWhole: (value): value is Record<string, unknown> & AlliumState =>
    isOid(value.rootCommit) && isRecord(value.shaMap) && Object.entries(value.shaMap).flat().every(isOid),
};

export interface StateFiles {
  /** Where our state is read and written. */
  own: string;
  /** allium-evolve's file, which is read as long as `own` does not exist. */
  allium: string | null;
}

export function findStateFiles(repo: Repository, branch: string, given: string | undefined): StateFiles {
  const usual = defaultStateFile(repo, branch);
  if (given === undefined) {
    if (branch !== ALLIUM_BRANCH || exists(usual)) return { own: usual, allium: null };
    const places = [repo.cwd, repo.top ?? repo.cwd].map((folder) => join(folder, ALLIUM_FILE));
    return { own: usual, allium: places.find((file) => exists(file) && !isForOtherBranch(file)) ?? null };
  }
  const file = resolve(repo.cwd, given);
  if (lstat(file)?.isDirectory()) {
    throw refusal("bad-state-file", `${file} is a folder.`, remedy("Name a file with --state-file."));
  }
  const isAllium = basename(file) === ALLIUM_FILE || readState(file, ALLIUM_STATE).kind === "read";
  return isAllium ? { own: usual, allium: exists(usual) ? null : file } : { own: file, allium: null };
}

function isForOtherBranch(file: string): boolean {
  const config = readState(file, ALLIUM_STATE).state?.config;
  return isRecord(config) && (config.alliumBranch ?? ALLIUM_BRANCH) !== ALLIUM_BRANCH;
}

export function alliumProgressOf(state: AlliumState): SavedProgress {
  const segments = isRecord(state.segmentProgress) ? Object.values(state.segmentProgress) : [];
  const steps = new Map(Object.entries(state.shaMap));
  for (const segment of segments) {
    const completed: unknown = isRecord(segment) && segment.completedSteps;
    for (const step of Array.isArray(completed) ? completed.filter(isRecord) : []) {
      if (isOid(step.originalSha) && isOid(step.alliumSha)) steps.set(step.originalSha, step.alliumSha);
    }
  }
  return {
    tips: [isOid(state.alliumBranchHead) ? state.alliumBranchHead : null],
    originals: [state.rootCommit, ...steps.keys()],
    steps,
    unrecordedCost: isCost(state.totalCostUsd) ? state.totalCostUsd : 0,
  };
}
