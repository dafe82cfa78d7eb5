// The states of a work package, the moves allowed between them, and each state's share of the progress.

/** Where a work package stands. */
export type PackageState =
  | "planned"
  | "claimed"
  | "in_progress"
  | "for_review"
  | "in_review"
  | "approved"
  | "done"
  | "blocked"
  | "canceled";

export const WEIGHTS: Record<PackageState, number> = {
  planned: 0,
  claimed: 0.05,
  in_progress: 0.3,
  for_review: 0.6,
  in_review: 0.7,
  approved: 0.8,
  done: 1,
  blocked: 0,
  canceled: 0,
};

export const STATES = Object.keys(WEIGHTS) as PackageState[];

export const VERDICTS = ["fixed", "verified-already-fixed", "deferred-with-followup", "in-mission"] as const;

/** What must hold, or be given, for a move to be allowed. */
export type Need = "nothing" | "dependencies" | "commits" | "reason" | "review";

const STOPS = { blocked: "nothing", canceled: "nothing" } as const;

export const MOVES: Record<PackageState, Partial<Record<PackageState, Need>>> = {
  planned: { claimed: "dependencies", ...STOPS },
  claimed: { in_progress: "nothing", ...STOPS },
  in_progress: { for_review: "commits", approved: "review", planned: "reason", ...STOPS },
  for_review: { in_review: "nothing", ...STOPS },
  in_review: { approved: "review", done: "review", in_progress: "review", planned: "review", ...STOPS },
  approved: { done: "review", in_progress: "review", planned: "review", ...STOPS },
  blocked: { in_progress: "dependencies", canceled: "nothing" },
  done: {},
  canceled: {},
};

export function stateNamed(name: unknown): PackageState | undefined {
  return name === "doing" ? "in_progress" : STATES.find((state) => state === name);
}

/** Whether a package in this state has passed review, so that others may build on it. */
export function hasPassed(state: PackageState): boolean {
  return state === "approved" || state === "done";
}

/** Whether the state is final. */
export function isClosed(state: PackageState): boolean {
  return state === "done" || state === "canceled";
}

/** The mean weight of the states, from 0 to 100, to two decimals. */
export function progressOf(states: readonly PackageState[]): number {
  const sum = states.reduce((total, state) => total + WEIGHTS[state], 0);
  return states.length === 0 ? 0 : Math.round(10_000 * sum / states.length) / 100;
}

export function countStates(states: readonly PackageState[]): Record<PackageState, number> {
  const counts = STATES.map((state) => [state, states.filter((other) => other === state).length]);
  return Object.fromEntries(counts);
}

/** The counts as text: "2 planned, 1 done". */
export function tally(counts: Record<PackageState, number>): string {
  const present = STATES.filter((state) => counts[state] > 0);
  return present.map((state) => `${counts[state]} ${state}`).join(", ") || "no packages";
}
