// `path`: where a lane's worktree is.
import { unknownLane, worktreesByBranch } from "../audit/lanes.ts";
import { branchName } from "../git/refs.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { laneWords } from "../records/lane_words.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { portsOfLanes } from "../repo/ports.ts";
import { holdfast, laneArgs, must, refusal, type Remedy } from "../system/errors.ts";

/** Which lane to look for. */
export interface LanePathOptions extends CommonOptions {
  /** Its branch, or `.` for the lane in which the caller stands. The target's branch works too. */
  lane: string;
}

/** Where a lane is. */
export interface LanePath {
  /** Its branch. */
  name: string;
  /** Its worktree. */
  path: string;
  /** The first of its ten ports, if it has any. */
  port: number | null;
}

export async function lanePath(options: LanePathOptions): Promise<LanePath> {
  const context = await Context.open(options);
  const { repo } = context;
  const survey = await readSurvey(repo);
  const name = must((await laneWords(context, survey, [options.lane]))[0]);
  const found = worktreeOf(survey, name);
  return { ...found, port: portsOfLanes(repo)(found.name) };
}

export function worktreeOf({ refs, worktrees }: Survey, lane: string): Pick<LanePath, "name" | "path"> {
  const name = branchName(lane);
  const worktree = worktreesByBranch(worktrees)(name).find(({ isMissing }) => !isMissing);
  if (worktree) return { name, path: worktree.path };
  if (refs.branch(name) === undefined) throw unknownLane(refs, name);
  throw refusal(
    "no-worktree",
    `${name} has no worktree.`,
    recoverRemedy(name, "gives it one, and prints its path"),
  );
}

/** The command that gives a lane its worktree back, or finishes its start. */
export function recoverRemedy(lane: string, effect?: string): Remedy {
  return holdfast(laneArgs(["start"], [lane], "--recover"), effect);
}
