// The mission functions and types that the library offers.
export { acceptMission, type AcceptOptions, type AcceptResult } from "./accept.ts";
export {
  allBoards,
  type Board,
  type BoardLane,
  type BoardPackage,
  type Boards,
  missionBoard,
} from "./board.ts";
export { boardPage } from "./board_page.ts";
export type { SortedFile } from "./bulk_edit.ts";
export { newMission, type NewMissionOptions, type NewMissionResult } from "./create.ts";
export type { PlannedLane } from "./layout.ts";
export { type MoveOptions, movePackage, type MoveResult } from "./move.ts";
export { planMission, type PlanResult } from "./plan.ts";
export type { MissionOptions } from "./mission_index.ts";
export type { MissionProblem } from "./source_file.ts";
export { type StartedPackage, startPackage, type StartPackageOptions } from "./start.ts";
export type { PackageState } from "./states.ts";
export { recordVerdict, type VerdictOptions, type VerdictResult } from "./verdict.ts";
