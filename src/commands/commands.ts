// This folder has one file for each command: its flags and help, its call of the library, and the text of its result.
// This file lists them, in the order that help shows.
import type { Groups } from "../cli/command.ts";
import { ABORT } from "./abort.ts";
import { AGENTS_INSTALL } from "./agents_install.ts";
import { CHECK } from "./check.ts";
import { CLEAN } from "./clean.ts";
import { COMPLETIONS } from "./completions.ts";
import { DEMO } from "./demo/demo.ts";
import { DERIVE } from "./derive.ts";
import { DIFF } from "./diff.ts";
import { DOCTOR } from "./doctor.ts";
import { DROP } from "./drop.ts";
import { EXEC } from "./exec.ts";
import { GC } from "./gc.ts";
import { HOLD } from "./hold.ts";
import { HOOK } from "./hook.ts";
import { INIT } from "./init.ts";
import { LAND } from "./land.ts";
import { LOG } from "./log/log.ts";
import { MISSION_ACCEPT } from "./mission/accept.ts";
import { MISSION_BOARD } from "./mission/board.ts";
import { MISSION_CLOSE } from "./mission/close.ts";
import { MISSION_DROP } from "./mission/drop.ts";
import { MISSION_MOVE } from "./mission/move.ts";
import { MISSION_NEW } from "./mission/new.ts";
import { MISSION_NEXT } from "./mission/next.ts";
import { MISSION_PLAN } from "./mission/plan.ts";
import { MISSION_SHOW } from "./mission/show.ts";
import { MISSION_START } from "./mission/start.ts";
import { MISSION_VERDICT } from "./mission/verdict.ts";
import { PATH } from "./path.ts";
import { RESUME } from "./resume.ts";
import { RUN } from "./run.ts";
import { START } from "./start.ts";
import { STATUS } from "./status/status.ts";
import { UNDO } from "./undo.ts";
import { UPDATE } from "./update.ts";
import { UPGRADE } from "./upgrade.ts";
import { VERIFY } from "./verify.ts";
import { WAIT } from "./wait.ts";

export const GROUPS: Groups = {
  "Landing": [LAND, WAIT, CHECK, RESUME, ABORT, UNDO, LOG],
  "Lanes": [STATUS, START, EXEC, PATH, UPDATE, HOLD, DIFF, VERIFY, CLEAN, DROP, GC, DOCTOR],
  "Agents": [RUN, AGENTS_INSTALL, HOOK, UPGRADE],
  "Missions": [
    MISSION_NEW,
    MISSION_PLAN,
    MISSION_NEXT,
    MISSION_SHOW,
    MISSION_START,
    MISSION_MOVE,
    MISSION_VERDICT,
    MISSION_BOARD,
    MISSION_ACCEPT,
    MISSION_DROP,
    MISSION_CLOSE,
  ],
  "History": [DERIVE],
  "Set-up": [INIT, COMPLETIONS, DEMO],
};
