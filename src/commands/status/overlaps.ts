// Formats the overlaps of a status as text.
import type { Overlap } from "../../status/overlaps.ts";
import { listed, table } from "../../system/text.ts";
import { atMost } from "./lanes.ts";

const MOST_ROWS = 6;

export function overlapLines(overlaps: Overlap[]): string[] {
  if (overlaps.length === 0) return [];
  return ["Overlaps:", ...atMost(MOST_ROWS, table(overlaps.map(row), "  "))];
}

function row({ between, paths, conflicts, conflicting }: Overlap): string[] {
  const isPair = between.length === 2;
  const inConflict = new Set(conflicts);
  const others = paths.filter((path) => !inConflict.has(path));
  const findings = [
    conflicts.length > 0 &&
    `${isPair ? "" : `${listed(conflicting, 3)} `}conflict on ${listed(conflicts, 3)}`,
    others.length > 0 && `${isPair ? "both" : "all"} touch ${listed(others, 3)}, with no conflict so far`,
  ];
  return [isPair ? between.join(" and ") : `${between.length} lanes`, findings.filter(Boolean).join("; ")];
}
