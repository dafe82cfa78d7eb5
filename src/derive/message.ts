// Writes and parses the message of a step's commit.
import { isCost } from "../cost/budget.ts";
import { trailers } from "../git/commits.ts";
import { parseJson } from "../system/text.ts";

const ORIGINAL_LINE = /^Original: +([0-9a-f]{64}|[0-9a-f]{40})(?: |\r?$)/;
const ALLIUM_ARTIFACTS = ["spec.allium", "allium-changelog.md"];

/** The last `Original:` line. An earlier one may be part of the step's own text. */
function originalLine(message: string): string | undefined {
  return message.split("\n").findLast((line) => ORIGINAL_LINE.test(line));
}

/** The commit that a step ran on, or null where this is not the message of a step. */
export function originalOf(message: string): string | null {
  // A landing's commits have `Original:` lines too, but are not steps.
  if (trailers(message, "Holdfast-Landing").length > 0) return null;
  return ORIGINAL_LINE.exec(originalLine(message) ?? "")?.[1] ?? null;
}

export function costOf(message: string): number {
  const cost = Number(trailers(message, "Cost").at(-1));
  return isCost(cost) ? cost : 0;
}

/** The artifacts that the message lists. They may equal the original's files, so a diff would miss them. */
export function namedArtifacts(message: string): string[] {
  if (originalLine(message)?.includes(' "')) return ALLIUM_ARTIFACTS;
  return trailers(message, "Artifact").map(parseJson).filter((path) => path !== undefined).map(String);
}

export function stepMessage(text: string, original: string, cost: number, named: string[]): string {
  return [
    text.replaceAll("\0", "").trim() || "Derive",
    "",
    `Original: ${original}`,
    `Cost: ${cost}`,
    ...named.toSorted().map((path) => `Artifact: ${JSON.stringify(path)}`),
    "",
  ].join("\n");
}
