// The type of a suggested step, which both next.ts and change.ts return.

/** What to do next. */
export interface NextStep {
  /** A command line, or the name of a skill. */
  action: string;
  /** Why. */
  reason: string;
}

/** Spells a holdfast command for the caller. One that names `lanes` gets the target that the status was asked for. */
export type Suggest = (args: string[], lanes?: string[]) => string;
