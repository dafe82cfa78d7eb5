// What a merge has to keep in a file with the `json` rule, whoever made that merge.
import { must } from "../system/errors.ts";
import { Members, placeOf } from "./json_members.ts";
import { Document, type Value } from "./json_text.ts";
import {
  attempt,
  countsAfter,
  mapThree,
  positionsOf,
  quoted,
  type ThreeVersions,
  Unmergeable,
} from "./three_way.ts";

const RESULT = 3;

/** Why `result` is no sound merge of `texts`, or null if it is one. Throws `Unmergeable` if one of `texts` is no JSON. */
export function jsonBreach([base, ours, theirs]: ThreeVersions<string>, result: string): string | null {
  const documents = mapThree([base || "{}", ours, theirs], (text, side) => new Document(text, side));
  const merged = attempt(() => new Document(result, "the merged file"));
  if (merged instanceof Unmergeable) return merged.message;
  // Where both sides have rewritten a comment, someone has had to choose between the two wordings.
  const [{ comments }, ...sides] = documents;
  const contested = [...comments].filter(([text, count]) =>
    sides.every((side) => side.comments.of(text) < count)
  );
  return repeatBreach(documents, merged) ?? commentBreach(documents, merged, contested.length) ??
    valueBreach(mapThree(documents, ({ value }) => value), merged.value, []);
}

/** As `jsonBreach`, but asks only whether `result` takes back a value that the second version has changed. */
export function jsonRewriteBreach([base, ours]: ThreeVersions<string>, result: string): string | null {
  const [before, changed, merged] = [base || "{}", ours, result].map((text) =>
    new Document(text, "the file").value
  );
  return valueBreach([before, changed, before], merged, [], () => null);
}

function repeatBreach(documents: ThreeVersions<Document>, result: Document): string | null {
  for (const [key, count] of result.repeats) {
    const counts = mapThree(documents, ({ repeats }) => repeats.of(key));
    if (count > Math.max(counts[1], counts[2], countsAfter(counts)[1]) && !key.startsWith("//")) {
      return `the key ${quoted(key)} would be there twice`;
    }
  }
  return null;
}

/** The result may lack as many new comments as there were `choices`. */
export function commentBreach(
  documents: ThreeVersions<Document>,
  result: Document,
  choices = 0,
): string | null {
  const countsOf = (comment: string): ThreeVersions<number> =>
    mapThree(documents, ({ comments }) => comments.of(comment));
  const all = new Set(documents.flatMap(({ comments }) => [...comments.keys()]));
  for (const comment of all) {
    const [base, ...sides] = countsOf(comment);
    const [least, most] = countsAfter([base, ...sides]);
    const count = result.comments.of(comment);
    if (count > most) return `the comment ${quoted(comment)} would be there once too often`;
    if (count < least && (base > 0 || --choices < 0)) return `the comment ${quoted(comment)} would be lost`;
  }
  return null;
}

/** The first change of one side alone that the result takes back. Undefined stands for a key that is absent. */
function valueBreach(
  values: ThreeVersions<Value | undefined>,
  result: Value | undefined,
  keys: string[],
  ofOrder = orderBreach,
): string | null {
  const [base, ours, theirs] = values;
  const [before, one, other, after] = [...values, result].map((value) => value?.text);
  if (
    one === before
      ? other === before || after === other
      : after === one && (other === before || other === one)
  ) {
    return null;
  }
  if (ours?.isObject && theirs?.isObject && result?.isObject && base?.isObject !== false) {
    const members = new Members([...values, result]);
    for (let id = 0; id < members.size; id++) {
      if (members.isUntouched(id)) continue;
      const inner = mapThree([0, 1, 2], (version) => members.at(version, id)?.value);
      const breach = valueBreach(inner, members.at(RESULT, id)?.value, [...keys, members.keyOf(id)], ofOrder);
      if (breach !== null) return breach;
    }
    return ofOrder(members, must(members.orders[RESULT]), keys);
  }
  const isAsBase = (value: Value | undefined): boolean => value ? value.means(base) : !base;
  const isTakenBack = isAsBase(ours) !== isAsBase(theirs) && isAsBase(result);
  return isTakenBack ? `one side's change to ${placeOf(keys)} would be lost` : null;
}

/** Where order has meaning: the first key that `order` puts behind another, or behind `default`, as neither side did. */
export function orderBreach(members: Members, order: Int32Array, keys: string[]): string | null {
  if (!members.isOrdered(keys)) return null;
  const positions = [...members.positions.slice(0, RESULT), positionsOf(order, members.size)];
  const positionOf = (version: number, id: number): number => must(positions[version]?.[id]);
  const isBehind = (version: number, id: number, other: number): boolean =>
    positionOf(version, other) >= 0 && positionOf(version, id) > positionOf(version, other);
  const fallback = order.find((id) => members.keyOf(id) === "default");
  for (const side of [1, 2]) {
    const ids = must(members.orders[side]).filter((id) => positionOf(RESULT, id) >= 0);
    for (const [at, id] of ids.entries()) {
      const ahead = [ids[at + 1], fallback].find((other) =>
        other !== undefined && isBehind(RESULT, id, other) && !isBehind(1, id, other) &&
        !isBehind(2, id, other)
      );
      if (ahead === undefined) continue;
      const [key, winner] = [id, ahead].map((one) => quoted(members.keyOf(one)));
      return `${key} would come after ${winner} in ${placeOf(keys)}, where the order has meaning`;
    }
  }
  return null;
}
