// Chooses the state file to read: holdfast's, or that of the tool allium-evolve, which is never written.
import { isCost } from "../cost/budget.ts";
import { basename, join, resolve } from "../deps.ts";
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { someFields } from "../store/shape.ts";
import { type Schema, StateFile } from "../store/state_file.ts";
import { refusal, remedy } from "../system/errors.ts";
import { exists, lstat } from "../system/files.ts";
import { isRecord } from "../system/text.ts";
import { DERIVE_STATE, type SavedProgress } from "./state.ts";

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

const ALLIUM_STATE: Schema<AlliumState> = {
  version: 1,
  versionKey: "version",
  shape: someFields<AlliumState>({
    rootCommit: isOid,
    shaMap: (value): value is object => isRecord(value) && Object.entries(value).flat().every(isOid),
  }),
};

export const alliumFile = (path: string): StateFile<AlliumState> => new StateFile(path, ALLIUM_STATE);

export interface StateFiles {
  /** Where our state is read and written. */
  own: string;
  /** allium-evolve's file, which is read as long as `own` does not exist. */
  allium: string | null;
}

export function findStateFiles(repo: Repository, branch: string, given: string | undefined): StateFiles {
  const usual = DERIVE_STATE.file(repo, branch).path;
  if (given === undefined) {
    if (branch !== ALLIUM_BRANCH || exists(usual)) return { own: usual, allium: null };
    const places = [repo.cwd, repo.top ?? repo.cwd].map((folder) => join(folder, ALLIUM_FILE));
    return { own: usual, allium: places.find((file) => exists(file) && !isForOtherBranch(file)) ?? null };
  }
  const file = resolve(repo.cwd, given);
  if (lstat(file)?.isDirectory()) {
    throw refusal("bad-state-file", `${file} is a folder.`, remedy("Name a file with --state-file."));
  }
  const isAllium = basename(file) === ALLIUM_FILE || alliumFile(file).read() !== undefined;
  return isAllium ? { own: usual, allium: exists(usual) ? null : file } : { own: file, allium: null };
}

function isForOtherBranch(file: string): boolean {
  const config = alliumFile(file).read()?.config;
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
