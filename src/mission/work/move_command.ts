// `mission move`: records a move, with `--land` lands an approved package too, and names a finished mission's next step.
import { confirmPlan } from "../../confirm.ts";
import type { Extensions } from "../../landing/claim_source.ts";
import { land } from "../../landing/land.ts";
import { waitFor } from "../../landing/wait.ts";
import type { LandResult } from "../../records/result.ts";
import { Context } from "../../repo/context.ts";
import {
  EXIT,
  explained,
  hasCode,
  HoldfastError,
  must,
  refusal,
  RUN_AGAIN,
  usageError,
} from "../../system/errors.ts";
import { hasPassed } from "../files/states.ts";
import { closingStep } from "../landing/accept.ts";
import type { Mission } from "../mission.ts";
import { chooseMission, MissionReader } from "../reader.ts";
import { type PackageMoveOptions, type RecordedMove, recordMove } from "./move.ts";
import { isFinished } from "./nothing_ready.ts";

/** What {@linkcode movePackage} takes. */
export interface MoveOptions extends PackageMoveOptions {
  /** With an approval: then lands what is approved, and leaves out each lane that conflicts or fails the check. */
  land?: boolean;
  /** With `land`: lands in a process of its own, and stops waiting after these seconds, with the error `running`. */
  timeout?: number;
}

/** What {@linkcode movePackage} did. */
export interface MoveResult extends RecordedMove {
  /** With `land`: the landing. Null for a planning package, if no lane was ready to land with it. */
  landing?: LandResult | null;
  /** Whether the move has left nothing to build or review. */
  finished: boolean;
  /** For a finished mission: the command that accepts or lands it, if one is due. */
  next: string | null;
}

/** An error after the approval was recorded has exit code 4, or 3 while the landing is open, and the move's keys. */
export async function movePackage(options: MoveOptions, extensions: Extensions): Promise<MoveResult> {
  if (options.land && options.to !== "approved") throw usageError("--land goes with --to approved.");
  if (options.timeout !== undefined && !options.land) throw usageError("--timeout goes with --land.");
  const { reader, slug } = await chooseMission(options);
  if (options.land) {
    await confirmPlan(reader.context, [`Approve ${options.package}, and land what is approved of ${slug}.`]);
  }
  const move = await recordMove({ reader, slug }, options);
  if (!hasPassed(move.to) && move.to !== "canceled") return { ...move, finished: false, next: null };

  // The landing may remove the lane in which the caller stands.
  const cwd = reader.worktrees.find(({ isMain, isMissing }) => isMain && !isMissing)?.path;
  const context = options.land
    ? await Context.open({ ...options, cwd: cwd ?? reader.repo.commonDir })
    : reader.context;
  const end = options.land ? await landApproved(context, slug, options, extensions).catch(explained) : null;
  const mission = await (await MissionReader.open(context)).readOne(slug, "committed");
  const finished = isFinished(mission);
  const step = finished ? closingStep(mission, options.actor) : null;
  const result = { ...move, finished, next: step && context.spell(step) };
  if (!end) return result;

  const { package: wp } = move;
  const landing = end instanceof HoldfastError ? null : end;
  const isOnTarget = mission.log.stateOf(wp) === "done" || mission.worksOnTarget(wp);
  if (isOnTarget && (landing || hasCode(end, "nothing-to-land"))) return { ...result, landing };
  const error = end instanceof HoldfastError ? end : wentWithout(mission, end);
  throw notLanded(mission, wp, error, options.actor).withDetails({ ...move });
}

async function landApproved(
  context: Context,
  mission: string,
  { cwd, signal, onProgress, wait, spell, timeout }: MoveOptions,
  extensions: Extensions,
): Promise<LandResult> {
  const common = { cwd, signal, onProgress, wait, spell };
  const detach = timeout !== undefined;
  const result = await land({ ...common, mission, approved: true, skipFailing: true, detach }, extensions);
  return "detached" in result ? await waitFor(context, must(result.id), timeout) : result;
}

/** For a landing that has ended well, but without the package. Its lanes or its warnings say why. */
function wentWithout(mission: Mission, landing: LandResult): HoldfastError {
  const reasons = landing.lanes.filter(({ name }) => landing.leftOut.includes(name))
    .map(({ name, reason }) => `${name}: ${reason}`);
  return refusal(
    "not-landed",
    ["The landing went without it.", ...reasons, ...landing.warnings].join("\n  "),
    mission.command(["board"], "shows what is left"),
  ).withDetails({ ...landing });
}

function notLanded(mission: Mission, wp: string, error: HoldfastError, actor?: string): HoldfastError {
  const message = `${wp} is approved. ${error.message}`;
  if (error.code === "running") return error.with({ message, remedies: [RUN_AGAIN, ...error.remedies] });
  if (error.exitCode === EXIT.stopped) return error.with({ message });
  const branch = mission.laneBranch(mission.laneOf(wp)?.id ?? "");
  const { lanes = [] }: Partial<LandResult> = error.details;
  const own = lanes.find(({ name, state }) =>
    name === branch && (state === "conflict" || state === "failed")
  );
  if (!own) return error.with({ message, exitCode: EXIT.leftOut });

  const reason = `It did not land: ${own.reason}. Run holdfast update in its lane, and fix that.`;
  const sendBack = ["move", wp, "--to", "in_progress", "--review-ref", "landing", "--reason", reason];
  const code = own.state === "conflict" ? "conflict" : "check-failed";
  return new HoldfastError(code, `${wp} is approved, but has not landed: ${own.reason}.`, {
    exitCode: EXIT.leftOut,
    details: error.details,
    remedies: [
      mission.command([...sendBack, ...actor ? ["--actor", actor] : []], "sends it back to its builder"),
    ],
  });
}
