// Names checks in sentences and tables.
import type { CheckRow } from "../repo/check_row.ts";
import { duration, table } from "../system/text.ts";

/** For a sentence: `check`, or `check "api"`. */
export function checkWords({ name }: { name?: string | null }): string {
  return name ? `check ${JSON.stringify(name)}` : "check";
}

/** A table under a heading. Nothing where there is no named check. */
export function checkLines(checks: readonly CheckRow[] = []): string[] {
  const rows = checks.map(({ name, variant, state, reason, seconds }) => [
    variant ? `${name} (${variant})` : name,
    state,
    reason || (seconds === null ? "" : duration(seconds)),
  ]);
  return rows.length > 0 ? ["Checks:", ...table(rows, "  ")] : [];
}
