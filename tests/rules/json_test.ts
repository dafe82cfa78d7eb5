// What the `json` rule keeps beside the values: comments, layout, single keys, and order where it has meaning.
import { assertEquals, assertMatch } from "@std/assert";
import { judgeByRule } from "../../src/rules/breach.ts";
import { mergeByRule } from "../../src/rules/text_rules.ts";
import { attempt } from "../../src/rules/three_way.ts";

function merged(...texts) {
  const result = attempt(() => mergeByRule("json", "a.json", texts));
  return result.message ?? result;
}

/** Each edit is a pair of texts for `replace`. Both must be in the result, and nothing else may change. */
function assertBothEdits(base, target, lane, both = base.replace(...target).replace(...lane)) {
  for (const saved of [(text) => text, (text) => `\ufeff${text.replace(/\r?\n/g, "\r\n")}`]) {
    assertEquals(merged(...[base, base.replace(...target), base.replace(...lane)].map(saved)), saved(both));
  }
}

Deno.test("json leaves the lines that nobody touched as they are", () => {
  const odd = '{\r\n  "z" :  1.0 ,\n\n\t"y": [ 1,2 ],\r\n     "x": { "k":1 } ,\n  "a": 1,\n  "b": 1\n  }\n';
  assertBothEdits(odd, ['"a": 1', '"a": 2'], ['"b": 1', '"b": 2']);
  assertBothEdits(odd, ['"a": 1', '"a": 2'], ["[ 1,2 ]", "[1, 2]"]);
  assertBothEdits('{\n  "z": 1,\n  "a": 1\n}\n', ['"a": 1', '"a": 2'], ["{\n", '{\n "l": 1,\n']);
  assertBothEdits('{ "z": 1\n, "a": 1\n}\n', ["\n}", '\n, "t": 1\n}'], ["\n}", '\n, "l": 1\n}']);
  assertBothEdits('{\n  "//": "1",\n  "//": "2",\n  "z": 1\n}\n', ["\n}", ',\n  "t": 1\n}'], [
    "\n}",
    ',\n  "l": 1\n}',
  ]);
  assertBothEdits('{\n  "//": "1",\n  "z": 1\n}\n', ["\n}", ',\n  "//": "t",\n  "t": 1\n}'], [
    "\n}",
    ',\n  "l": 1\n}',
  ]);
});

Deno.test("json keeps each comment once, or is a conflict", () => {
  const base = '{\n  /* Modules */\n  "z": 1,\n  "y": 2, // why\n  "x": 3\n}\n';
  assertBothEdits(base, ['  "z"', '  "t": 1,\n  "z"'], ['  "z"', '  "l": 1,\n  "z"']);
  assertBothEdits(base, ['"z"', '// "z"'], ['"x": 3', '"x": 4']);
  const withoutY = base.replace('  "y": 2, // why\n', "");
  assertMatch(
    merged(base, base.replace('"z"', '// "z"'), withoutY),
    /the comment .* would be lost/,
  );
  assertMatch(merged(base, base.replace("why", "because"), withoutY), /comment/);
});

Deno.test("json orders conditions where only one order can be meant, and is a conflict otherwise", () => {
  const conditions = (...keys) => Object.fromEntries(keys.map((key) => [key, `./${key}`]));
  for (
    const wrap of [
      (one) => ({ exports: one }),
      (one) => ({ exports: { ".": one } }),
      (one) => ({ imports: { "#a": one } }),
    ]
  ) {
    const text = (...keys) => JSON.stringify(wrap(conditions(...keys)), null, 2);
    assertEquals(
      merged(text("node"), text("node", "default"), text("node", "worker")),
      text("node", "worker", "default"),
    );
    assertEquals(
      merged(text("node"), text("deno", "node"), text("types", "node")),
      text("types", "deno", "node"),
    );
    assertEquals(
      merged(text("a"), text("a", "require"), text("a", "import")),
      text("a", "require", "import"),
    );
    assertMatch(merged(text("a"), text("a", "import"), text("a", "browser")), /where the order has meaning/);
    assertMatch(merged(text("a", "b"), text("b", "a"), text("a", "l", "b")), /where the order has meaning/);
  }
  for (const top of ["exports", "imports"]) {
    const text = (...keys) => JSON.stringify({ [top]: conditions(...keys) });
    assertEquals(merged(text("./a"), text("./a", "./t"), text("./a", "./l")), text("./a", "./l", "./t"));
  }
});

Deno.test("anyone's merge of JSON is judged by its keys and comments", () => {
  const verdictOf = (base, ours, theirs, result) => {
    const verdict = judgeByRule("json", "a.json", { base, ours, theirs, result });
    return verdict.reason ?? verdict.is;
  };
  const sides = ['{"v":1,"a":1,"b":1}', '{"v":2,"a":2,"b":1}', '{"v":3,"a":1}'];
  assertEquals(verdictOf(...sides, '{ "v": 4, "a": 2, "more": 1 }'), "kept");
  assertMatch(verdictOf(...sides, sides[1]), /change to "b" would be lost/);
  assertMatch(verdictOf(...sides, sides[2]), /change to "a" would be lost/);
  assertMatch(verdictOf(...sides, '{"v":2 "a":2}'), /not valid JSON/);
  assertMatch(
    verdictOf("[{}]", '[{"k":1}]', '[{"k":2}]', '[{"k":1,"\\u006b":2}]'),
    /"k" would be there twice/,
  );
  assertEquals(verdictOf("{a:1}", "{a:2}", "{a:3}", ""), "unread");
});
