// The phase that follows each state of a landing, and how progress shows it.
import type { Context, LandingPhase } from "../repo/context.ts";
import type { End, State } from "./states.ts";

const PHASES: Record<Exclude<State, End>["kind"], [LandingPhase, string]> = {
  begun: ["recover", "Looking at the target"],
  reopened: ["recover", "Finding where the landing stands"],
  unplanned: ["plan", "Looking at the lanes"],
  planned: ["prepare", "Merging"],
  conflicted: ["conflict", "Saving the conflict"],
  verified: ["check", "Checking"],
  checked: ["publish", "Moving the target"],
  retry: ["plan", "Waiting to try again"],
  moved: ["finish", "Verifying the target"],
};

export const isEnd = (state: State): state is End => !(state.kind in PHASES);

/** Reports that the phase which follows `state` begins, and returns its name. */
export function announcePhase(
  context: Context,
  { kind, journal: { id } }: Exclude<State, End>,
): LandingPhase {
  const [phase, words] = PHASES[kind];
  context.step(words, { kind: "phase", id, phase });
  return phase;
}
