// Ends the commands that an agent has started outside its own process group, as Claude Code and Gemini CLI do with
// each call of their shell tools. A stray has the turn's mark in its environment, and stands in the lane.
// So a daemon that has left the lane, which other lanes may use, goes on, and so does `land --detach`.
import process from "node:process";
import type { Environment } from "../system/environment.ts";
import { realPath } from "../system/files.ts";
import { childProcesses } from "../system/spawn.ts";
import { randomId } from "../system/text.ts";

const MARK = "HOLDFAST_TURN";

/** `marked` lists the processes that have the mark, and `folder` prints where one stands. */
const LOOKING = process.platform === "linux"
  ? `marked() { grep -lsF "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
    folder() { readlink "/proc/$1/cwd"; }`
  : `PATH=$PATH:/usr/sbin
    marked() { ps axeww -o pid= -o command= | grep -F "$mark" | awk '{ print $1 }'; }
    folder() { LC_ALL=en_US.UTF-8 lsof -w -a -p "$1" -d cwd -F n | sed -n 's/^n//p'; }`;

/**
 * Waits for a line from holdfast. If holdfast has been killed instead, the agent's process group has to end first:
 * an agent that saw its command fail would note a finished turn. Strays get two seconds between TERM and KILL.
 */
const SWEEPING = `mark=$1 lane=$2; ${LOOKING}
  read -r _ || sleep 1
  for signal in TERM 0 0 0 0 0 0 0 0 KILL KILL KILL; do
    found=
    for pid in $(marked); do
      case $(folder "$pid")/ in "$lane"/*) found=1; kill -s $signal -- -"$pid" || kill -s $signal "$pid" ;; esac
    done
    [ -n "$found" ] || exit 0
    sleep 0.25
  done`;

/** `turn` gives `mark` to the agent. The strays end with the turn, or with holdfast, even after a SIGKILL. */
export async function endingStrays<T>(lane: string, turn: (mark: Environment) => Promise<T>): Promise<T> {
  const id = randomId(16);
  const sweeper = childProcesses().spawn(
    "/bin/sh",
    ["-c", SWEEPING, "holdfast", `${MARK}=${id}`, realPath(lane)],
    { cwd: "/", stdio: ["pipe", "ignore", "ignore"], detached: true },
  );
  const swept = new Promise((done) => sweeper.on("exit", done).on("error", done));
  try {
    return await turn({ [MARK]: id });
  } finally {
    sweeper.stdin?.on("error", () => {}).end("\n");
    await swept;
  }
}
