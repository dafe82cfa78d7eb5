// What `status` reports.
import type { FailedCheck } from "../checks/blames.ts";
import type { DeriveRun } from "../derive/runs.ts";
import type { OpenMission } from "../mission/board/board.ts";
import type { QueueRow } from "../records/queue_rows.ts";
import type { Upstream } from "../repo/newest_target.ts";
import type { RunRow } from "../tasks/rows.ts";
import type { ChangeStatus } from "./change/change.ts";
import type { RoadmapPhase } from "./change/documents.ts";
import type { CheckoutStatus } from "./checkouts.ts";
import type { OpenLanding } from "./landings.ts";
import type { LaneStatus } from "./lanes.ts";
import type { NextStep } from "./next_step.ts";
import type { OldBranch } from "./old_branches.ts";
import type { Overlap } from "./overlaps.ts";
import type { OddWorktree } from "./worktrees.ts";

/** Where things stand. A part that could not be read is empty, and `warnings` says why. */
export interface StatusResult {
  /** The one thing to do next; null where nothing is unfinished. */
  next: NextStep | null;
  /** The branch that the lanes were measured against. */
  target: string | null;
  /** Its tip. */
  tip: string | null;
  /** The check that the target has been found to fail at that tip. */
  failedCheck: FailedCheck | null;
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream: Upstream | null;
  /** The open landings, oldest first. */
  landings: OpenLanding[];
  /** The callers that are being checked or wait for their turn, in order. */
  queue: QueueRow[];
  /** The derive runs that have not reached the end, or whose branch is out of step. */
  derives: DeriveRun[];
  /** The runs of agents that are at work, have stopped, or have left a lane. */
  runs: RunRow[];
  /** Every worktree that could be inspected. */
  checkouts: CheckoutStatus[];
  /** The branches with an interrupted move that is not part of an open landing. */
  unfinishedMoves: string[];
  /** Every branch but the target, the protected, the derived and the old. */
  lanes: LaneStatus[];
  /** The branches that were left behind long ago, and were not looked into. With `all`, they are in `lanes`. */
  oldBranches: OldBranch[];
  /** The lane in which the caller stands. */
  current: string | null;
  /** Whether a command in the target's config names `HOLDFAST_PORT`. */
  usesPorts: boolean;
  /** The lanes that touch the same files. Those that conflict come first. */
  overlaps: Overlap[];
  /** The worktrees that need attention. */
  worktrees: OddWorktree[];
  /** The missions that have work left, the most recently active first. */
  missions: OpenMission[];
  /** The staged change that is active. */
  change: ChangeStatus | null;
  /** The phases of the project's roadmap. */
  roadmap: RoadmapPhase[];
  /** What the trash takes up, and how many jobs have put something there. Past 1,000 files or 100 jobs, `bytes` is a lower bound. */
  trash: { bytes: number; isExact: boolean; jobs: number };
  /** Whatever could not be read, and why. */
  warnings: string[];
}

export type StatusFacts = Omit<StatusResult, "next" | "warnings">;
