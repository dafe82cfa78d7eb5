// The type of a suggested step, which both next.ts and change.ts return.

/** What to do next. */
export interface NextStep {
  /** A command line, or the name of a skill. */
  action: string;
  /** Why. */
  reason: string;
}
