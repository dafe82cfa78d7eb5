// The library's functions. Each loads its feature on first use, so that the command line starts fast.
import type * as Types from "./library_types.ts";
import type { Extensions } from "./landing/claim_source.ts";
import { explained } from "./system/errors.ts";

export { HoldfastError } from "./system/errors.ts";
export type * from "./library_types.ts";
export { VERSION } from "./version.ts";

/** Loads a feature and runs it. Any error, even a full disk, is rethrown as a `HoldfastError`. */
async function call<Feature, Result>(
  feature: Promise<Feature>,
  run: (feature: Feature) => Promise<Result>,
): Promise<Result> {
  try {
    return await run(await feature);
  } catch (error) {
    throw explained(error);
  }
}

async function extensions(): Promise<Extensions> {
  return (await import("./extensions.ts")).EXTENSIONS;
}

/**
 * Says what a landing would do, and writes nothing. Where it would not go through, this throws, and the
 * error's `details` hold the forecast.
 */
export function land(options: Types.LandOptions & { dryRun: true }): Promise<Types.Forecast>;
/** Queues the landing in a process of its own, and returns at once. If it has finished before, this gives that result. */
export function land(
  options: Types.LandOptions & { detach: true },
): Promise<(Types.Detached | Types.LandResult) & { id: string }>;
/** Lands lanes on the target, all or nothing, and removes them. The same call again resumes it. */
export function land(options?: Types.LandOptions & { dryRun?: false }): Promise<Types.LandResult>;
/** Lands lanes, or with `dryRun` only says what that would do. */
export function land(options: Types.LandOptions): Promise<Types.LandResult | Types.Forecast>;
export function land(options: Types.LandOptions = {}): Promise<Types.LandResult | Types.Forecast> {
  return call(import("./landing/land.ts"), async ({ land }) => land(options, await extensions()));
}

/** Waits for a landing, and returns or throws what its own `land` does, also after it has ended. */
export function wait(options: Types.WaitOptions = {}): Promise<Types.LandResult> {
  return call(import("./landing/wait_command.ts"), async ({ wait }) => wait(options, await extensions()));
}

/** Runs the check on what would land, or on the target alone, and lands nothing. It throws if the check fails. */
export function check(options: Types.CheckOptions = {}): Promise<Types.CheckResult> {
  return call(import("./landing/check_command.ts"), async ({ check }) => check(options, await extensions()));
}

/** Checks each lane alone on the target, and lands nothing. A lane that fails is a row of the result. */
export function checkEach(options: Types.CheckOptions = {}): Promise<Types.CheckEachResult> {
  return call(
    import("./landing/check_each.ts"),
    async ({ checkEach }) => checkEach(options, await extensions()),
  );
}

/** Goes on with a landing that stopped or was killed. An undo that was cut short gives an `UndoResult`. */
export function resume(
  options: Types.ResumeOptions = {},
): Promise<Types.LandResult | Types.UndoResult | (Types.LandResult & Types.DropResult)> {
  return call(import("./resume/resume.ts"), async ({ resume }) => resume(options, await extensions()));
}

/** Gives up an open landing. After the target has moved, this is {@linkcode undo}. */
export function abort(options: Types.UndoOptions = {}): Promise<Types.UndoResult> {
  return call(import("./undo/undo.ts"), async ({ undo }) => undo(options, await extensions(), "abort"));
}

/** Takes a landing back, and restores its branches and worktrees. Also takes an update back. */
export function undo(options: Types.UndoOptions = {}): Promise<Types.UndoResult> {
  return call(import("./undo/undo.ts"), async ({ undo }) => undo(options, await extensions(), "undo"));
}

/** Lists the landings and the runs on record, newest first. */
export function log(
  options: Types.CommonOptions = {},
): Promise<{ landings: Types.LandingRow[]; runs: Types.RunRow[]; warnings: string[] }> {
  return call(import("./status/log.ts"), ({ log }) => log(options));
}

/** Shows one landing whole, by its id or one of its lanes, as `log ID` does. */
export function show(
  options: Types.ShowOptions,
): Promise<{ landings: [Types.LandingDetail]; warnings: string[] }> {
  return call(import("./status/show.ts"), ({ show }) => show(options));
}

/**
 * Writes a holdfast.jsonc that fits the project, and tries its check on the target. It commits nothing, and
 * overwrites nothing. A check that fails is no error: see `trial`.
 */
export function init(options: Types.InitOptions = {}): Promise<Types.InitResult> {
  return call(import("./init/init.ts"), ({ init }) => init(options));
}

/** Makes lanes with their worktrees, or recovers lanes that have lost theirs. */
export function start(options: Types.StartOptions): Promise<Types.StartedLane[]> {
  return call(import("./work/start.ts"), ({ start }) => start(options));
}

/** Runs a command in lanes, on this process's input and output. A command that fails is no error: see `exitCode`. */
export function exec(options: Types.ExecOptions): Promise<Types.ExecResult> {
  return call(import("./work/exec.ts"), ({ exec }) => exec(options));
}

/** Says where a lane's worktree is. */
export function lanePath(options: Types.LanePathOptions): Promise<Types.LanePath> {
  return call(import("./work/lane_path.ts"), ({ lanePath }) => lanePath(options));
}

/** Marks lanes as unfinished, so that they do not land. With `release`, ends that. */
export function hold(options: Types.HoldOptions = {}): Promise<Types.HoldResult> {
  return call(import("./work/hold.ts"), ({ hold }) => hold(options));
}

/** Brings a clean lane up to its parent and the target. {@linkcode undo} takes that back. */
export function update(options: Types.UpdateOptions = {}): Promise<Types.UpdateResult> {
  return call(import("./work/update.ts"), async ({ update }) => update(options, await extensions()));
}

/** Does so for every clean lane that has a worktree, parents first. One that would conflict stays as it was. */
export function updateAll(options: Types.UpdateAllOptions = {}): Promise<Types.UpdateAllResult> {
  return call(
    import("./work/update_all.ts"),
    async ({ updateAll }) => updateAll(options, await extensions()),
  );
}

/** Gives what landing a lane would change on the target. */
export function diff(options: Types.DiffOptions = {}): Promise<Types.DiffResult> {
  return call(import("./status/diff.ts"), ({ diff }) => diff(options));
}

/** Lists the idle lanes that have not landed, as `clean --stale` does. */
export function staleLanes(options: Types.StaleOptions): Promise<Types.StaleResult> {
  return call(
    import("./cleanup/stale.ts"),
    async ({ staleLanes }) => staleLanes(options, await extensions()),
  );
}

/** Says whether lanes have landed, by any tool, and are still there. A lane that has not is no error. */
export function verify(options: Types.VerifyOptions = {}): Promise<Types.VerifyResult> {
  return call(import("./status/verify.ts"), ({ verify }) => verify(options));
}

/** Removes the lanes that are proven landed. */
export function clean(options: Types.CleanOptions = {}): Promise<Types.CleanResult> {
  return call(import("./cleanup/clean.ts"), async ({ clean }) => clean(options, await extensions()));
}

/** Gives lanes up, and says what never landed. {@linkcode undo} brings them back. */
export function drop(options: Types.DropOptions = {}): Promise<Types.DropResult> {
  return call(import("./cleanup/drop.ts"), async ({ drop }) => drop(options, await extensions()));
}

/** Empties old trash, pins and journals. */
export function gc(options: Types.GcOptions = {}): Promise<Types.GcResult> {
  return call(import("./cleanup/gc.ts"), ({ gc }) => gc(options));
}

/** Finds lagging checkouts, dead locks and broken worktrees, and with `fix` repairs what is provably safe. */
export function doctor(options: Types.DoctorOptions = {}): Promise<Types.DoctorResult> {
  return call(import("./cleanup/doctor.ts"), async ({ doctor }) => doctor(options, await extensions()));
}

/** Runs a command once for each commit that has no step on the derived branch yet. */
export function derive(options: Types.DeriveOptions & Types.CommonOptions): Promise<Types.DeriveResult> {
  return call(import("./derive/derive.ts"), ({ derive }) => derive(options));
}

/**
 * Gives each task to an agent in a lane, and lands its work. A task that does not land is no error: see `leftOut`. A
 * failing target, the budget or `signal` pauses it with an error whose exit code is 3.
 */
export function run(options: Types.RunOptions): Promise<Types.RunResult> {
  return call(import("./run/run.ts"), ({ run }) => run(options));
}

/** Scaffolds a mission with an example package, and commits it. */
export function newMission(
  options: Types.NewMissionOptions & Types.CommonOptions,
): Promise<Types.NewMissionResult> {
  return call(import("./mission/planning/create.ts"), ({ newMission }) => newMission(options));
}

/** Checks a mission's work packages, and gives each a lane. */
export function planMission(
  options: Types.MissionOptions & Types.CommonOptions = {},
): Promise<Types.PlanResult> {
  return call(import("./mission/planning/plan.ts"), ({ planMission }) => planMission(options));
}

/** Readies a work package's lane, and moves the package to `in_progress`. */
export function startPackage(
  options: Types.StartPackageOptions & Types.CommonOptions,
): Promise<Types.StartedPackage> {
  return call(import("./mission/work/start.ts"), ({ startPackage }) => startPackage(options));
}

/** Gives an actor a work package to build or review, and readies its lane. */
export function nextPackage(
  options: Types.NextOptions & Types.CommonOptions = {},
): Promise<Types.NextPackage> {
  return call(import("./mission/work/next.ts"), ({ nextPackage }) => nextPackage(options));
}

/** Reads one work package: its prompt, its changes and its rejections. */
export function showPackage(
  options: Types.ShowPackageOptions & Types.CommonOptions,
): Promise<Types.ShownPackage> {
  return call(import("./mission/work/show.ts"), ({ showPackage }) => showPackage(options));
}

/** Moves a work package to another state, and with `land` lands one that it approves. */
export function movePackage(options: Types.MoveOptions & Types.CommonOptions): Promise<Types.MoveResult> {
  return call(
    import("./mission/work/move_command.ts"),
    async ({ movePackage }) => movePackage(options, await extensions()),
  );
}

/** Records what became of one of a mission's issues. */
export function recordVerdict(
  options: Types.VerdictOptions & Types.CommonOptions,
): Promise<Types.VerdictResult> {
  return call(import("./mission/work/verdict.ts"), ({ recordVerdict }) => recordVerdict(options));
}

/** Reads a mission's states, lanes and progress. */
export function missionBoard(options: Types.MissionOptions & Types.CommonOptions = {}): Promise<Types.Board> {
  return call(import("./mission/board/board.ts"), ({ missionBoard }) => missionBoard(options));
}

/** Reads the board of every mission. */
export function allBoards(options: Types.CommonOptions = {}): Promise<Types.Boards> {
  return call(import("./mission/board/board.ts"), ({ allBoards }) => allBoards(options));
}

/** Takes a canceled package's commits out of the mission's lanes, and lets its dependents go on without it. */
export function dropPackage(
  options: Types.DropPackageOptions & Types.CommonOptions,
): Promise<Types.DroppedPackage> {
  return call(import("./mission/drop/drop.ts"), ({ dropPackage }) => dropPackage(options));
}

/** Records a mission that was merged by other means, once an audit finds its work on the target. */
export function closeMission(
  options: Types.CloseOptions & Types.CommonOptions = {},
): Promise<Types.CloseResult> {
  return call(import("./mission/landing/close.ts"), ({ closeMission }) => closeMission(options));
}

/** Checks that a mission is complete, and records its acceptance. {@linkcode land} then lands it. */
export function acceptMission(
  options: Types.AcceptOptions & Types.CommonOptions = {},
): Promise<Types.AcceptResult> {
  return call(import("./mission/landing/accept.ts"), ({ acceptMission }) => acceptMission(options));
}

/** Says where things stand, and what to do next. It writes nothing, and takes no lock. */
export function status(options: Types.StatusOptions = {}): Promise<Types.StatusResult> {
  return call(import("./status/status.ts"), ({ status }) => status(options));
}

/** Writes holdfast's commands as skills for coding agents. A file that the user changed is kept. */
export function installAgents(options: Types.InstallAgentsOptions = {}): Promise<Types.InstallAgentsResult> {
  return call(import("./agents/install.ts"), ({ installAgents }) => installAgents(options));
}

/** Answers an event of a coding agent, and returns what `holdfast hook` prints. */
export function hook(options: Types.HookOptions): Promise<Types.HookResult> {
  return call(import("./agents/hook.ts"), async ({ hook }) => hook(options, await extensions()));
}

/** Refreshes the agent files that holdfast wrote, and checks its state. */
export function upgrade(options: Types.UpgradeOptions = {}): Promise<Types.UpgradeResult> {
  return call(import("./agents/upgrade.ts"), ({ upgrade }) => upgrade(options));
}
