// Splits texts into lines, and makes lines comparable.
import { sha256 } from "../system/text.ts";

/** A short name that is the same for the same facts. */
export function keyOf(...facts: unknown[]): string {
  return sha256(JSON.stringify(facts)).slice(0, 16);
}

export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** A line without its white space, byte order mark and line end. */
export function squeeze(line: string): string {
  return line.replace(/\s+/g, "");
}
