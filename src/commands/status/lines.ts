// Keeps the parts of a status short, and within the terminal's width.
import { unicodeWidth } from "../../deps.ts";
import { printable, wrapped } from "../../system/text.ts";

/** Lists are wrapped at this width where the output is no terminal. */
const USUAL_WIDTH = 110;
/** A longer label does not push the other rows' text to the right. */
const WIDEST_LABEL = 24;

/** The lines of the first items, and then how many are left. */
export function atMost<T>(most: number, items: T[], linesOf: (items: T[]) => string[]): string[] {
  if (items.length <= most) return linesOf(items);
  return [
    ...linesOf(items.slice(0, most - 1)),
    `  and ${items.length - most + 1} more (--json has them all)`,
  ];
}

/** `text` after `start`, wrapped between words. */
export function fitted(start: string, text: string, width = USUAL_WIDTH): string[] {
  const [first, ...rest] = printable(text).split(" ");
  const indent = unicodeWidth(start) <= width / 3 ? unicodeWidth(start) : 4;
  return wrapped([start + first, ...rest], width, " ".repeat(indent));
}

/** Two aligned columns. The second is wrapped only on a terminal, so that a program finds each row on one line. */
export function labelled(rows: { label: string; text: string }[], width = Infinity): string[] {
  const widths = rows.map(({ label }) => unicodeWidth(printable(label)));
  const widest = Math.max(0, ...widths.filter((one) => one <= WIDEST_LABEL));
  return rows.flatMap(({ label, text }, at) => {
    const gap = " ".repeat(Math.max(widest - (widths[at] ?? 0), 0));
    return fitted(`  ${printable(label)}${gap}  `, text, width);
  });
}
