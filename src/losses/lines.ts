// Splits texts into lines, and makes lines comparable.
const { createHash } = await import("node:crypto");

/** A short name that is the same for the same facts. */
export function keyOf(...facts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, 16);
}

export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** A line without its white space, byte order mark and line end. */
export function squeeze(line: string): string {
  return line.replace(/\s+/g, "");
}
