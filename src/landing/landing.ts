// This folder has the phases of one landing, and this file the loop that runs them. Start reading here.
//
//   recover -> plan -> prepare -> check -> publish -> finish
//                         '-> conflict
//
// `land` and `resume` run all of them, from `runLanding` in landing/driver.ts, which first waits for the locks.
// `holdfast check` ends the loop before the publish phase, and a dry run ends it before the check phase.
// Nothing of the user's changes before the publish, and every step after it can be taken again.
import { closeLanding, findJournal, saveAndPinJournal } from "../records/journal_store.ts";
import { hasMovedTarget, resumeRemedy, withLandingFacts } from "../records/result.ts";
import type { Context, LandingPhase } from "../repo/context.ts";
import { retryAfterRace } from "../routes/push.ts";
import { trashConflictWorktrees } from "../scratch/conflict_worktree.ts";
import { HoldfastError } from "../system/errors.ts";
import { check } from "./check.ts";
import { openConflict } from "./conflict.ts";
import { finish } from "./finish.ts";
import { moveTarget, rebuildOnLedger } from "./move_target.ts";
import { plan } from "./plan.ts";
import { prepare } from "./prepare.ts";
import { begin, recover } from "./recover.ts";
import { type End, type Landing, type Refused, refused, type State } from "./states.ts";

/** The phase that follows each state, and the words in which progress shows it. */
const PHASES: Record<Exclude<State, End>["kind"], [LandingPhase, string]> = {
  begun: ["recover", "Looking at the target"],
  reopened: ["recover", "Finding where the landing stands"],
  unplanned: ["plan", "Looking at the lanes"],
  planned: ["prepare", "Merging"],
  conflicted: ["conflict", "Making a checkout for the conflict"],
  verified: ["check", "Checking"],
  checked: ["publish", "Moving the target"],
  "ledger-moved": ["plan", "Building again on the mission's new status"],
  outrun: ["plan", "Waiting to try again"],
  moved: ["finish", "Verifying the target"],
};

function runPhase(landing: Landing, state: Exclude<State, End>): Promise<State> {
  switch (state.kind) {
    case "begun":
      return begin(landing, state);
    case "reopened":
      return recover(landing, state);
    case "unplanned":
      return plan(landing, state);
    case "planned":
      return prepare(landing, state);
    case "conflicted":
      return openConflict(landing, state);
    case "verified":
      return landing.leader?.check(landing, state) ?? check(landing, state);
    case "checked":
      return landing.leader?.publish(landing, state) ?? moveTarget(landing, state);
    case "ledger-moved":
      return rebuildOnLedger(
        landing,
        state,
        (next, unplanned) => runPhases(next, unplanned, "moved", "outrun"),
      );
    case "outrun":
      return retryAfterRace(landing, state);
    case "moved":
      return finish(landing, state);
  }
}

function isEnd(state: State): state is End {
  return !(state.kind in PHASES);
}

/** Runs phases until the landing ends, or is in one of the states `stops`. An error ends it as `refused`. */
export async function runPhases<Stop extends State["kind"] = never>(
  landing: Landing,
  first: State,
  ...stops: Stop[]
): Promise<End | Extract<State, { kind: Stop }>> {
  const isStop = (state: State): state is Extract<State, { kind: Stop }> =>
    stops.some((kind) => kind === state.kind);
  let state = first;
  while (!isEnd(state)) {
    const { journal } = state;
    const [phase, words] = PHASES[state.kind];
    landing.context.step(words, { kind: "phase", id: journal.id, phase });
    state = await runPhase(landing, state).catch((error: unknown) => refused(journal, error));
    if (isStop(state)) return state;
  }
  return state;
}

/** Leaves an interrupted landing open, and closes one that has no lane left. Returns the error to show. */
export async function recordStop(context: Context, { journal, error }: Refused): Promise<HoldfastError> {
  const { repo } = context;
  const saved = await findJournal(context, journal.id).catch(() => undefined);
  const isOpen = saved?.ending === null;
  if (error.code === "interrupted" && (isOpen || !saved)) {
    if (!saved) await saveAndPinJournal(repo, journal);
    const remedies = [resumeRemedy(journal.id, "go on from here")];
    const stop = error.with({ message: "Interrupted. Nothing is lost.", remedies });
    return withLandingFacts(context, saved ?? journal, stop, true);
  }
  if (error.code === "nothing-to-land" && isOpen && !saved.review) {
    trashConflictWorktrees(repo, journal.id);
    return withLandingFacts(context, await closeLanding(repo, journal, "aborted"), error, false);
  }
  // Only the saved journal says how far `finish` came.
  const latest = saved && (!isOpen || hasMovedTarget(saved)) ? saved : journal;
  return withLandingFacts(context, latest, error, isOpen && error.code !== "landing-closed");
}
