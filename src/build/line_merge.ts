// Guesses how git will merge three versions of a text. git checks the guess afterwards.
import { matchLines } from "../system/line_match.ts";

/** Returns the merged text, or null where both sides change the same or neighbouring lines. */
export function mergeLines(baseText: string, ourText: string, theirText: string): string | null {
  const [base, ours, theirs] = [linesOf(baseText), linesOf(ourText), linesOf(theirText)];
  const [inOurs, inTheirs] = [matchLines(base, ours), matchLines(base, theirs)];
  const merged: string[] = [];
  let [baseStart, ourStart, theirStart] = [0, 0, 0];
  for (let at = 0; at <= base.length; at++) {
    const [ourEnd, theirEnd] = at < base.length ? [inOurs[at], inTheirs[at]] : [ours.length, theirs.length];
    if (ourEnd === undefined || theirEnd === undefined) continue;
    if (at > baseStart || ourEnd > ourStart || theirEnd > theirStart) {
      const old = base.slice(baseStart, at).join("");
      const our = ours.slice(ourStart, ourEnd).join("");
      const their = theirs.slice(theirStart, theirEnd).join("");
      if (our !== old && their !== old && our !== their) return null;
      merged.push(our === old ? their : our);
    }
    merged.push(base[at] ?? "");
    [baseStart, ourStart, theirStart] = [at + 1, ourEnd + 1, theirEnd + 1];
  }
  return merged.join("");
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}
