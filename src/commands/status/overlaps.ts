// Formats the overlaps of a status as text.
import type { Overlap } from "../../status/overlaps.ts";
import { listed } from "../../system/text.ts";
import { atMost, labelled } from "./lines.ts";

const MOST_ROWS = 6;

export function overlapLines(overlaps: Overlap[], width?: number): string[] {
  if (overlaps.length === 0) return [];
  return ["Overlaps:", ...atMost(MOST_ROWS, overlaps, (some) => labelled(some.map(row), width))];
}

function row({ between, paths, conflicts, conflicting }: Overlap): { label: string; text: string } {
  const isPair = between.length === 2;
  const inConflict = new Set(conflicts);
  const others = paths.filter((path) => !inConflict.has(path));
  const findings = [
    conflicts.length > 0 &&
    `${isPair ? "" : `${listed(conflicting, 3)} `}conflict on ${listed(conflicts, 3)}`,
    others.length > 0 && `${isPair ? "both" : "all"} touch ${listed(others, 3)}, with no conflict so far`,
  ];
  const label = isPair ? between.join(" and ") : `${between.length} lanes`;
  return { label, text: findings.filter(Boolean).join("; ") };
}
