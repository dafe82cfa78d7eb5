// The `json` rule: merges three JSON texts key by key. An array counts as one value.
import { must } from "../system/errors.ts";
import { commentBreach, orderBreach } from "./json_breach.ts";
import { Members, placeOf } from "./json_members.ts";
import { commentsOf, Document, type Member, type Value } from "./json_text.ts";
import {
  changed,
  mapThree,
  mergeOrder,
  sideToTake,
  type ThreeVersions,
  Unmergeable,
  weave,
} from "./three_way.ts";

const SIDES = [0, 1, 2] as const;

/** Whether one key comes before another. */
type KeyOrder = (a: string, b: string) => boolean;

/** The orders in which tools keep keys: by code unit, and as npm does. */
const SORT_ORDERS: KeyOrder[] = [(a, b) => a < b, (a, b) => a.localeCompare(b, "en") < 0];

/** An empty base stands for a file that both sides added. Throws `Unmergeable`. */
export function mergeJson([base, target, lane]: ThreeVersions<string>): string {
  const documents = inOneLayout([base || "{}", target, lane]);
  const output = new Output();
  output.add(mergeFiller(mapThree(documents, ({ lead }) => lead), []));
  writeValue(mapThree(documents, ({ value }) => value), [], output);
  output.add(mergeFiller(mapThree(documents, ({ tail }) => tail), []));
  const merged = output.joined();
  const breach = commentBreach(documents, new Document(merged, "the merged file"));
  if (breach !== null) throw new Unmergeable(breach);
  return merged;
}

/** Where one side has changed the line ends or the indentation of the whole file, the other versions get those too. */
function inOneLayout(texts: ThreeVersions<string>): ThreeVersions<Document> {
  const ends = mapThree(texts, lineEndOf);
  const end = ends.includes("mixed") ? undefined : changed(ends);
  const indents = mapThree(
    texts,
    (text) => [/\n([ \t]+)"/.exec(text)?.[1], /\n([ \t]+)\S.*\s*\}\s*$/.exec(text.slice(-1000))?.[1]],
  );
  // The first member or the last may be out of line, but not both.
  const own = mapThree(
    indents,
    ([first, last]) => last !== undefined && last === indents[0][0] ? last : first,
  );
  const indent = changed(own);
  return mapThree(SIDES, (side, name) => {
    let text = texts[side];
    const old = own[side];
    if (end !== undefined && ends[side] !== end) text = text.replace(/\r?\n/g, end);
    if (old !== undefined && indent !== undefined && old !== indent) {
      text = text.replace(/(?<=\n)[ \t]+/g, (spaces) => spaces.replaceAll(old, indent));
    }
    return new Document(text, name);
  });
}

function lineEndOf(text: string): "\n" | "\r\n" | "mixed" | undefined {
  if (!text.includes("\r\n")) return text.includes("\n") ? "\n" : undefined;
  return /[^\r]\n/.test(text) ? "mixed" : "\r\n";
}

function clash(what: string, keys: string[]): Unmergeable {
  return new Unmergeable(`both sides changed ${what}${placeOf(keys)}, in different ways`);
}

/** The side whose value to take, or null for objects that both sides have changed. Undefined is a key that is absent. */
function sideOf(values: ThreeVersions<Value | undefined>, keys: string[]): 1 | 2 | null {
  const [base, target, lane] = values;
  const side = sideToTake(mapThree(values, (value) => value?.text));
  if (side !== null || (target?.isObject && lane?.isObject && base?.isObject !== false)) return side;
  if (lane?.means(base) || lane?.means(target)) return 1;
  if (target?.means(base)) return 2;
  throw clash("", keys);
}

function writeValue(values: ThreeVersions<Value | undefined>, keys: string[], output: Output): void {
  const side = sideOf(values, keys);
  if (side === null) writeObject(new Members(values), keys, output);
  else output.add(must(values[side]).text);
}

/** Merges a run of white space and comments. Where both sides changed only the white space, the target's is taken. */
function mergeFiller(fillers: ThreeVersions<string | undefined>, keys: string[]): string {
  const [, target, lane] = fillers;
  if (target === undefined || lane === undefined) return target ?? lane ?? "";
  const side = sideToTake(fillers) ?? sideToTake(mapThree(fillers, (filler) => commentsOf(filler ?? "")));
  if (side === null) throw clash("the comments at ", keys);
  return must(fillers[side]);
}

function writeObject(members: Members, keys: string[], output: Output): void {
  const versionsOf = (id: number): ThreeVersions<Member | undefined> =>
    mapThree(SIDES, (side) => members.at(side, id));
  const order = orderOf(members, keys);
  // An object with no members shows nothing of how members are laid out.
  const [model = 1, second = 2] = [1, 2].filter((side) => members.orders[side]?.length);
  const nth = (side: number, at: number): Member | undefined => members.at(side, members.orders[side]?.[at]);
  const samples = [nth(model, 0), nth(model, 1) ?? nth(second, 1)];
  const { hasTrailingComma, tail: modelTail } = must(members.objects[model]);
  const beforeComma = spaceAtEnd(samples[0]?.beforeComma ?? nth(second, 0)?.beforeComma ?? "");
  const tail = mergeFiller(mapThree(SIDES, (side) => must(members.objects[side]).tail), keys);
  const lineEnd = /\r?\n/.exec(tail + samples[0]?.lead)?.[0] ?? "\n";

  output.add("{");
  let lastRemark = "";
  /** What follows a `//` remark has to start a new line. */
  const add = (piece: string): void =>
    output.add(lastRemark.includes("//") && !/^[ \t]*\r?\n/.test(piece) ? lineEnd + piece : piece);
  const displaced = displacedComments(members);
  for (let at = 0; at < order.length; at++) {
    const id = must(order[at]);
    // A run of untouched members is copied in one piece, but for its last, whose comma and remark may have to change.
    let run = 0;
    while (at > 0 && isCopied(members, order, at + run)) run++;
    if (run > 0) {
      add(members.textOf(1, id, run));
      lastRemark = "";
      at += run - 1;
      continue;
    }
    const versions = versionsOf(id);
    const path = [...keys, members.keyOf(id)];
    const part = (name: "lead" | "remark" | "beforeComma"): string =>
      mergeFiller(mapThree(versions, (one) => one?.[name]), path);
    let lead = part("lead");
    // Both sides have put a member right under one comment. The first of those members has the comment.
    const comments = versions[0] ? "" : commentsOf(lead);
    if (displaced.get(comments)) lead = spaceAtEnd(lead);
    else if (displaced.has(comments)) displaced.set(comments, true);
    const from = versions[1]?.lead === lead ? 1 : 2;
    if ((members.positionOf(from, id) === 0) !== (at === 0)) lead = leadAt(at, lead, samples);
    const [, target, lane] = mapThree(versions, (one) => one?.label);
    const label = target && lane ? changed([versions[0]?.label, target, lane]) : target ?? lane;
    const hadComma = versions.slice(1).some((one) => one?.beforeComma !== undefined);
    const gap = hadComma ? part("beforeComma") : beforeComma;
    const comma = at < order.length - 1 || hasTrailingComma ? `${gap},` : gap.trimEnd();
    const remark = part("remark");
    add(lead + label);
    writeValue(mapThree(versions, (one) => one?.value), path, output);
    // Where commas start their lines, a remark stands before its member's comma.
    const isCommaFirst = comma.includes("\n") && !hadComma;
    output.add(isCommaFirst ? remark + comma : comma + remark);
    lastRemark = isCommaFirst ? "" : comma.endsWith(",") ? remark : comma + remark;
  }
  const hasBoth = members.orders.every(({ length }, side) => length > 0 || side === 0);
  const keepsTail = commentsOf(tail) !== "" || (hasBoth && order.length > 0);
  add(`${keepsTail ? tail : order.length > 0 ? spaceAtEnd(modelTail) : ""}}`);
}

function isCopied(members: Members, order: Int32Array, at: number): boolean {
  if (at + 1 >= order.length) return false;
  const id = must(order[at]);
  const next = must(order[at + 1]);
  return members.positionOf(1, next) === members.positionOf(1, id) + 1 && members.isUntouched(id) &&
    members.isUntouched(next);
}

/** Joins pieces in batches, so that a million of them are never held at once. */
class Output {
  private readonly batches: string[] = [];
  private pieces: string[] = [];

  add(piece: string): void {
    if (this.pieces.push(piece) < 1000) return;
    this.batches.push(this.pieces.join(""));
    this.pieces = [];
  }

  joined(): string {
    return [...this.batches, ...this.pieces].join("");
  }
}

/** The comments that lead a member in the base, and lead it on neither side. Each maps to false. */
function displacedComments(members: Members): Map<string, boolean> {
  const displaced = new Map<string, boolean>();
  for (const id of must(members.orders[0])) {
    if (members.isUntouched(id)) continue;
    const commentsIn = (side: number): string => commentsOf(members.at(side, id)?.lead ?? "");
    const comments = commentsIn(0);
    if (comments !== "" && commentsIn(1) !== comments && commentsIn(2) !== comments) {
      displaced.set(comments, false);
    }
  }
  return displaced;
}

const spaceAtEnd = (filler: string): string => filler.slice(filler.trimEnd().length);

/** In an object on one line, the first member has other space before it than the rest. */
function leadAt(position: number, lead: string, [first, second]: (Member | undefined)[]): string {
  const like = position === 0 ? first : second;
  if (lead.trim() !== "" || (lead.includes("\n") && like?.lead.includes("\n") !== false)) return lead;
  if (like) return spaceAtEnd(like.lead);
  return spaceAtEnd((first?.lead.includes("\n") ? first.lead : first?.label) ?? "");
}

/** The ids of the members that stay. Sorted keys stay sorted, and any other new key stays after its neighbour. */
function orderOf(members: Members, keys: string[]): Int32Array {
  const has = (side: number, id: number): boolean => members.positionOf(side, id) >= 0;
  for (const [first, later] of members.repeats) {
    const counts = mapThree(SIDES, (side) => [first, ...later].filter((id) => has(side, id)).length);
    const key = members.keyOf(first);
    mapThree(counts, (count, side) => {
      // A key that starts with two slashes is a comment.
      if (count > Math.max(counts[0], 1) && !key.startsWith("//")) {
        throw new Unmergeable(`${side} has the key ${JSON.stringify(key)} twice`);
      }
    });
    if (counts[1] !== counts[0] && counts[2] !== counts[0]) throw clash("", [...keys, key]);
  }
  const stays = (id: number): boolean => {
    const values = mapThree(SIDES, (side) => members.at(side, id)?.value);
    // This throws where one side has removed what the other has changed.
    return values[must(sideOf(values, [...keys, members.keyOf(id)]))] !== undefined;
  };
  const isSortedBy = (isBefore: KeyOrder): boolean =>
    members.orders.slice(1, 3).every((ids) =>
      ids.every((id, at) => at === 0 || !isBefore(members.keyOf(id), members.keyOf(must(ids[at - 1]))))
    );
  let isAhead: KeyOrder | undefined = members.isOrdered(keys) ? (a, b) => goesFirst(a, b, keys) : undefined;
  const join = (target: number[], lane: number[]): number[] => {
    const isFirst = isAhead ??= SORT_ORDERS.find(isSortedBy) ?? (() => false);
    return weave(target, lane, (id, other) => isFirst(members.keyOf(id), members.keyOf(other)));
  };
  const versions = (lists: Int32Array[]): ThreeVersions<Int32Array> =>
    mapThree(SIDES, (side) => must(lists[side]));
  const order = mergeOrder(versions(members.orders), versions(members.positions), { stays, join });
  if (order === null) throw clash("the order of the keys in ", keys);
  const breach = orderBreach(members, order, keys);
  if (breach !== null) throw new Unmergeable(breach);
  return order;
}

/** For two new keys at one place in an object where the first key that matches wins. */
function goesFirst(key: string, other: string, keys: string[]): boolean {
  if (key === "types" || other === "default") return true;
  if (other === "types" || key === "default" || [key, other].sort().join() === "import,require") return false;
  const both = `${JSON.stringify(other)} and ${JSON.stringify(key)}`;
  throw new Unmergeable(
    `the sides added ${both} at one place in ${placeOf(keys)}, where the order has meaning`,
  );
}
