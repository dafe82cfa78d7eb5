// The `json` rule: merges three JSON texts key by key. An array counts as one value.
import { must } from "../system/errors.ts";
import { commentsOf, type JsonObject, type Member, readDocument, type Value } from "./json_text.ts";
import { changed, mapThree, type Three, Unmergeable } from "./three_way.ts";

const NO_MEMBERS: JsonObject = { members: new Map(), hasTrailingComma: false, tail: "" };

/** The orders in which tools keep keys: by code unit, and as npm does. */
const SORT_ORDERS: ((a: string, b: string) => number)[] = [
  (a, b) => a < b ? -1 : a > b ? 1 : 0,
  (a, b) => a.localeCompare(b, "en"),
];

/** An empty base stands for a file that both sides added. Throws `Unmergeable`. */
export function mergeJson(texts: Three<string>): string {
  const lineEnd = changed(mapThree(texts, (text) => /\r?\n/.exec(text)?.[0])) ?? "\n";
  const indent = changed(mapThree(texts, indentOf));
  const [base, target, lane] = mapThree(
    [texts[0] || "{}", texts[1], texts[2]],
    (text, side) => readDocument(withIndent(text.replaceAll("\r\n", "\n"), indent), side),
  );
  const merged = mergeFiller([base.lead, target.lead, lane.lead], []) +
    mergeValue([base.value, target.value, lane.value], []) +
    mergeFiller([base.tail, target.tail, lane.tail], []);
  return merged.replaceAll("\n", lineEnd);
}

function indentOf(text: string): string | undefined {
  return /\n([ \t]+)"/.exec(text)?.[1];
}

function withIndent(text: string, indent: string | undefined): string {
  const own = indentOf(text);
  if (own === undefined || indent === undefined || own === indent) return text;
  return text.replace(/(?<=\n)[ \t]+/g, (spaces) => spaces.replaceAll(own, indent));
}

function clash(what: string, keys: string[]): Unmergeable {
  const place = keys.length > 0 ? keys.map((key) => JSON.stringify(key)).join(".") : "the top level";
  return new Unmergeable(`both sides changed ${what}${place}, in different ways`);
}

/** The side to take where at most one has changed the meaning, or both alike. Null where they disagree. */
function sideToTake([base, target, lane]: Three<string | undefined>): 1 | 2 | null {
  return lane === base || lane === target ? 1 : target === base ? 2 : null;
}

/** Undefined stands for a key that is absent. */
function mergeValue(values: Three<Value | undefined>, keys: string[]): string | undefined {
  const [base, target, lane] = values;
  const side = sideToTake(mapThree(values, (value) => value?.meaning));
  if (side !== null) return values[side]?.text;
  if (!target?.object || !lane?.object || base?.object === null) throw clash("", keys);
  return mergeObject([base?.object ?? NO_MEMBERS, target.object, lane.object], keys);
}

/** Merges the comments in a run of white space. Where both have the same comments, the layout is the target's. */
function mergeFiller(fillers: Three<string | undefined>, keys: string[]): string {
  const side = sideToTake(mapThree(fillers, (filler) => commentsOf(filler ?? "")));
  if (side === null) throw clash("the comments at ", keys);
  return fillers[side] ?? must(fillers[2]);
}

function mergeObject(objects: Three<JsonObject>, keys: string[]): string {
  const [, target, lane] = objects;
  const merged = new Map<string, Omit<Member, "value"> & { text: string }>();
  for (const key of new Set([...target.members.keys(), ...lane.members.keys()])) {
    const members = mapThree(objects, ({ members }) => members.get(key));
    const path = [...keys, key];
    const text = mergeValue(mapThree(members, (member) => member?.value), path);
    if (text === undefined) continue;
    const part = (name: "lead" | "remark"): string =>
      mergeFiller(mapThree(members, (one) => one?.[name]), path);
    const { label } = must(members[1] ?? members[2]);
    merged.set(key, { lead: part("lead"), label, text, remark: part("remark") });
  }

  // An object with no members shows nothing of how members are laid out.
  const [first, second = lane] = [target, lane].filter(({ members }) => members.size > 0);
  const model = first ?? target;
  const order = mergeOrder(mapThree(objects, ({ members }) => [...members.keys()]), merged, keys);
  const pieces = order.map((key, at) => {
    const { lead, label, text, remark } = must(merged.get(key));
    const comma = at < order.length - 1 || model.hasTrailingComma ? "," : "";
    return leadAt(at, lead, [model, second]) + label + text + comma + remark;
  });
  const tail = mergeFiller(mapThree(objects, (object) => object.tail), keys);
  const closing = commentsOf(tail) !== "" ? tail : order.length > 0 ? spaceAtEnd(model.tail) : "";
  return `{${joinLines([...pieces, closing], order.map((key) => must(merged.get(key)).remark))}}`;
}

const spaceAtEnd = (filler: string): string => filler.slice(filler.trimEnd().length);

/** In an object on one line, the first member has other space before it than the rest. */
function leadAt(position: number, lead: string, models: JsonObject[]): string {
  if (lead.includes("\n") || lead.trim() !== "") return lead;
  const [first, second] = models.map(({ members }) => members.values()).map(([a, b]) => [a, b]);
  const like = position === 0 ? first?.[0] : first?.[1] ?? second?.[1];
  if (like) return spaceAtEnd(like.lead);
  return first?.[0]?.lead.includes("\n") ? spaceAtEnd(first[0].lead) : spaceAtEnd(first?.[0]?.label ?? "");
}

/** Joins the pieces. One that follows a `//` remark has to start a new line. */
function joinLines(pieces: string[], remarks: string[]): string {
  return pieces.map((piece, at) =>
    remarks[at - 1]?.includes("//") && !/^[ \t]*\n/.test(piece) ? `\n${piece}` : piece
  ).join("");
}

/** The order of the keys that are `kept`. Sorted keys stay sorted, and any other new key stays after its neighbour. */
function mergeOrder(lists: Three<string[]>, kept: ReadonlyMap<string, unknown>, keys: string[]): string[] {
  const [, target, lane] = lists;
  const sorting = SORT_ORDERS.find((compare) =>
    [target, lane].every((list) => list.every((key, at) => at === 0 || compare(must(list[at - 1]), key) <= 0))
  );
  if (sorting) return [...kept.keys()].sort(sorting);

  const sets = mapThree(lists, (list) => new Set(list));
  const shared = mapThree(lists, (list) => list.filter((key) => sets.every((set) => set.has(key))));
  const side = sideToTake(mapThree(shared, (list) => JSON.stringify(list)));
  if (side === null) throw clash("the order of the keys in ", keys);
  const [leading, other] = side === 1 ? [target, lane] : [lane, target];
  const [inLeading, inOther] = side === 1 ? [sets[1], sets[2]] : [sets[2], sets[1]];

  // The other side's new keys go before the next key that both have, so after any new ones of the leading side.
  const after = new Map<string | null, string[]>();
  let anchor: string | null = null;
  for (const key of other) {
    if (inLeading.has(key)) anchor = key;
    else if (!after.get(anchor)?.push(key)) after.set(anchor, [key]);
  }
  const runs: string[][] = [];
  anchor = null;
  for (const key of leading) {
    if (inOther.has(key)) {
      runs.push(after.get(anchor) ?? []);
      anchor = key;
    }
    runs.push([key]);
  }
  return [...runs, after.get(anchor) ?? []].flat().filter((key) => kept.has(key));
}
