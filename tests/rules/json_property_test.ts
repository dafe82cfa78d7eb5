// The `json` rule on seeded random edits, against a merge of the parsed values.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { mergeJson } from "../../src/rules/json_merge.ts";
import { Unmergeable } from "../../src/rules/three_way.ts";
import { seeded } from "../support/crash.ts";

const CASES = Number(Deno.env.get("HOLDFAST_JSON_CASES") ?? 600);
const KEYS = [
  "a",
  "b",
  "Z",
  "10",
  "9",
  "@s/x",
  "__proto__",
  "",
  'q"',
  "é",
  "a/*b",
  "//",
  "{",
  "x y",
  "m",
  "n",
];
const LEAVES = [
  "1",
  "1.0",
  "12345678901234567890",
  "-0",
  "null",
  "true",
  '"//"',
  '"},"',
  '"\\u00e9"',
  "[]",
  "[1, {}]",
];
const CONFLICT = Symbol("conflict");

// A value is the text of a leaf, or a Map. That keeps the order of keys, and how each number is written.
function generator(random) {
  const pick = (items) => items[Math.floor(random() * items.length)];
  const value = (depth) =>
    depth > 2 || random() < 0.6 && depth > 0
      ? pick(LEAVES)
      : new Map(Array.from({ length: random() * 6 }, () => [pick(KEYS), value(depth + 1)]));
  const edited = (object, depth = 0) => {
    const entries = [...object].flatMap(([key, inner]) => {
      const roll = random();
      if (roll < 0.05) return [];
      return [[key, roll < 0.1 ? value(depth + 1) : inner instanceof Map ? edited(inner, depth + 1) : inner]];
    });
    for (const key of [pick(KEYS), pick(KEYS)].filter((key) => !object.has(key) && random() < 0.4)) {
      entries.splice(random() * (entries.length + 1), 0, [key, value(depth + 1)]);
    }
    return new Map(entries);
  };
  const style = () => ({
    indent: pick(["  ", "    ", "\t", ""]),
    end: pick(["\n", "\r\n"]),
    last: random() < 0.8,
  });
  return { value, edited, style };
}

function print(value, { indent, end, last }) {
  const text = (inner, above) => {
    if (!(inner instanceof Map)) return inner;
    if (inner.size === 0) return "{}";
    const line = (spaces) => indent ? end + spaces : "";
    const members = [...inner].map(([key, one]) =>
      `${line(above + indent)}${JSON.stringify(key)}:${indent && " "}${text(one, above + indent)}`
    );
    return `{${members.join(",")}${line(above)}}`;
  };
  return text(value, "") + (last ? end : "");
}

const flat = (value) => value === undefined ? value : print(value, { indent: "", end: "", last: false });

/** The merged value. Its keys are in the order of their places in `text`, which the caller checks apart. */
function expected(base, target, lane) {
  if (flat(lane) === flat(base) || flat(lane) === flat(target)) return target;
  if (flat(target) === flat(base)) return lane;
  if (![base ?? new Map(), target, lane].every((one) => one instanceof Map)) return CONFLICT;
  const entries = [...new Set([...target.keys(), ...lane.keys()])]
    .map((key) => [key, expected(base?.get(key), target.get(key), lane.get(key))]);
  return entries.some(([, one]) => one === CONFLICT) ? CONFLICT : new Map(entries.filter(([, one]) => one));
}

/** `value` with its keys in the order that `merged` has. Marking each key keeps numbers from being sorted first. */
function inOrderOf(merged, value) {
  const order = (parsed, inner) =>
    inner instanceof Map
      ? new Map(
        Object.entries(parsed).map(([key, one]) => [key.slice(1), order(one, inner.get(key.slice(1)))]),
      )
      : inner;
  return order(JSON.parse(merged.replace(/"((?:[^"\\]|\\.)*)"/g, '"_$1"')), value);
}

const sorted = (value) =>
  value instanceof Map
    ? [...value].map(([key, one]) => [key, sorted(one)]).sort(([a], [b]) => a < b ? -1 : 1)
    : value;

function assertKeepsOrder(merged, side) {
  if (!(merged instanceof Map && side instanceof Map)) return;
  assertEquals(
    [...merged.keys()].filter((key) => side.has(key)),
    [...side.keys()].filter((key) => merged.has(key)),
  );
}

function refusalOf(texts) {
  try {
    return `merged to ${mergeJson(texts)}`;
  } catch (error) {
    if (error instanceof Unmergeable) return error.message;
    throw error;
  }
}

Deno.test("json gives the merge of the values, in the target's order and the file's layout, or a conflict", () => {
  const { value, edited, style } = generator(seeded("json"));
  const counts = { merged: 0, conflicts: 0 };
  for (let at = 0; at < CASES; at++) {
    const base = value(0);
    const [target, lane, layout] = [edited(base), edited(base), style()];
    const texts = [base, target, lane].map((one) => print(one, layout));
    const wanted = expected(base, target, lane);
    const shown = JSON.stringify(texts);
    if (wanted === CONFLICT) {
      assertStringIncludes(refusalOf(texts), "both sides changed", shown);
      counts.conflicts++;
      continue;
    }
    let merged;
    try {
      merged = mergeJson(texts);
    } catch (error) {
      // A value that was replaced by another object may have the same keys in another order.
      assert(/the order of the keys in "/.test(error.message), `${error.message}: ${shown}`);
      continue;
    }
    const result = inOrderOf(merged, wanted);
    assertEquals(sorted(result), sorted(wanted), shown);
    assertEquals(merged, print(result, layout), shown);
    assertKeepsOrder(result, target);
    assertEquals(JSON.parse(mergeJson([texts[0], texts[2], texts[1]])), JSON.parse(merged), shown);
    counts.merged++;
  }
  assert(counts.merged > CASES / 2 && counts.conflicts > CASES / 20, JSON.stringify(counts));
});

Deno.test("json takes a new layout from the side that changed it, with the other side's edits", () => {
  const { value, edited, style } = generator(seeded("layout"));
  for (let at = 0; at < CASES / 5; at++) {
    const base = new Map([...value(0), ["kept", "1"]]);
    const lane = new Map([...edited(base), ["kept", "1"]]);
    const [old, fresh] = [style(), style()].map((one) => ({
      ...one,
      indent: one.indent || "   ",
      last: true,
    }));
    const [from, relaid, edit] = [print(base, old), print(base, fresh), print(lane, old)];
    assertEquals(mergeJson([from, relaid, edit]), print(lane, fresh));
    assertEquals(mergeJson([from, edit, relaid]), print(lane, fresh));
  }
});

Deno.test("json keeps sorted keys sorted, and comments with their keys", () => {
  const merged = (...texts) => mergeJson(texts);
  assertEquals(
    merged('{"b": 1}', '{"b": 1, "z": 1}', '{"a": 1, "b": 1, "c": 1}'),
    '{"a": 1, "b": 1, "c": 1, "z": 1}',
  );
  assertEquals(
    merged('{ "m": 1 }', '{ "m": 1, "Z": 1 }', '{ "a": 1, "m": 1 }'),
    '{ "a": 1, "m": 1, "Z": 1 }',
  );
  assertEquals(merged("", '{"a": 1}\n', '{"b": 1}\n'), '{"a": 1, "b": 1}\n');
  assertEquals(
    merged(
      '// top\n{\n  "z": 1 // last\n}\n',
      '// top\n{\n  "z": 1, // last\n  // why t\n  "t": 1\n}\n',
      '// new top\n{\n  "z": 2, // last\n  "l": 1 /* of l */\n}\n',
    ),
    '// new top\n{\n  "z": 2, // last\n  // why t\n  "t": 1,\n  "l": 1 /* of l */\n}\n',
  );
  assertEquals(merged('{"z":1,}', '{"z":1,"t":1,}', '{"z":1,"l":1,}'), '{"z":1,"t":1,"l":1,}');
});

Deno.test("json names what it cannot merge", () => {
  const deep = (leaf) => '{"a":'.repeat(300) + leaf + "}".repeat(300);
  const cases = {
    '"a"."b", in different ways': ['{"a":{"b":1}}', '{"a":{"b":2}}', '{"a":{}}'],
    '"list", in different ways': ['{"list":[1]}', '{"list":[1,2]}', '{"list":[0,1]}'],
    "the comments at": ['{/* 0 */"a":1}', '{/* t */"a":1,"t":1}', '{/* l */"a":1,"l":1}'],
    "the order of the keys": ['{"a":1,"b":1,"c":1}', '{"b":1,"a":1,"c":1}', '{"a":1,"c":1,"b":1}'],
    "the lane's version is not valid JSON": ["{}", '{"a":1}', "{'b':1}"],
    'the target\'s version has the key "a" twice': ["{}", '{"a":1,"a":2}', '{"b":1}'],
    "deeper than 200 levels": [deep(0), deep(1), deep(2)],
  };
  for (const [reason, texts] of Object.entries(cases)) assertStringIncludes(refusalOf(texts), reason);
});
