// How a named check stands, as results, `status` and `log` show it.

/** One named check. */
export interface CheckRow {
  /** Its key in the config. */
  name: string;
  /** `new`: as the lanes' own config has it. `guarded`: with the guarded files as the target has them. */
  variant: "new" | "guarded" | null;
  /** `skipped`: an earlier pass counts. Only `status` and progress show `running`. */
  state: "passed" | "skipped" | "failed" | "running" | "not-run";
  /** Why it was skipped, or how it failed. Otherwise empty. */
  reason: string;
  /** How long its run took. Null where it had none. */
  seconds: number | null;
}
