// Adds to a JSON text, and leaves every character that was there as it was.
import { parseJsonc } from "../deps.ts";
import { Document, type Value } from "../rules/json_text.ts";
import { must } from "../system/errors.ts";

/**
 * Adds `value` under `keys`, with the objects that are missing on the way. If a list is there already, `value` is a
 * list too, and its items go to the end of that one.
 */
export function withAdded(text: string, keys: string[], value: unknown): string {
  const lineEnd = /\r?\n/.exec(text)?.[0] ?? "\n";
  const indent = /\n([ \t]+)"/.exec(text)?.[1] ?? "  ";
  const newLine = (depth: number): string => lineEnd + indent.repeat(depth);

  const addTo = (there: Value, depth: number): string => {
    const key = keys[depth];
    const member = key === undefined ? undefined : there.member(key);
    if (member) {
      const { lead, label, value: inner } = member;
      return there.text.replace(lead + label + inner.text, () => lead + label + addTo(inner, depth + 1));
    }
    const addition = keys.slice(depth).reduceRight((inner, key) => ({ [key]: inner }), value);
    // The lines between its brackets.
    const lines = JSON.stringify(addition, null, indent).split("\n").slice(1, -1);
    const items = lines.map((line) => newLine(depth) + line).join("");
    const [open, close] = [there.text.slice(0, -1).trimEnd(), newLine(depth) + there.text.at(-1)];
    // What is there may end in an item, in a comma or bracket, or in a comment.
    return must(
      ["", ",", `${newLine(depth + 1)},`].map((comma) => open + comma + items + close).find(isJson),
    );
  };
  const { lead, value: whole, tail, repeats } = new Document(text, "it");
  const [twice] = repeats.keys();
  if (twice !== undefined) throw new Error(`it has the key ${JSON.stringify(twice)} twice`);
  return lead + addTo(whole, 0) + tail;
}

function isJson(text: string): boolean {
  try {
    parseJsonc(text);
    return true;
  } catch {
    return false;
  }
}
