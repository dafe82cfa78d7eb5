// A lane's state as text shows it. This file loads no job.
import type { LaneRow } from "./lanes.ts";

/** `ready` says only that a lane has commits to land. Its check may have failed. */
export const stateWord = (state: LaneRow["state"]): string => state === "ready" ? "unlanded" : state;
