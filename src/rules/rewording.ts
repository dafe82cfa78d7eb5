// Tells a line that was put in other words from a new one.
import type { Line } from "./outline.ts";

/** Beyond so many entries that both sides have changed, a rewording counts as a new entry. */
export const MOST_REWORDINGS = 100;
/** The likeness above which one text is a rewording of another. */
export const REWORDED_ABOVE = 0.49;

export const wordsOf = (lines: Line[]): Set<string> =>
  new Set(lines.flatMap(({ text }) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []));

/** The share of their words that two texts have in common, from 0 to 1. */
export function likenessOf(one: Set<string>, other: Set<string>): number {
  return 2 * [...one].filter((word) => other.has(word)).length / (one.size + other.size);
}

/** The text of the line among `added` that is most like `old`, if one is a rewording of `old`. */
export function rewordingOf(old: Line, added: Line[]): string | undefined {
  const words = wordsOf([old]);
  let [best, most]: [string | undefined, number] = [undefined, REWORDED_ABOVE];
  for (const line of added) {
    const likeness = likenessOf(words, wordsOf([line]));
    if (likeness > most) [best, most] = [line.text.trim(), likeness];
  }
  return best;
}
