// The `union` rule on seeded random edits of a list.
import { assert, assertEquals } from "@std/assert";
import { Unmergeable } from "../../src/rules/three_way.ts";
import { unite } from "../../src/rules/union.ts";
import { seeded } from "../support/crash.ts";

const CASES = 5000;

Deno.test("union has every line that a side added and none that a side removed, or is a conflict", () => {
  const random = seeded("union");
  const some = (name, chance) => random() < chance ? [`- ${name}\n`] : [];
  let settled = 0;
  for (let at = 0; at < CASES; at++) {
    const base = ["a", "b", "c"].flatMap((name) => some(name, 0.5));
    const edited = (side) =>
      [...base, null].flatMap((line, place) => [
        ...some(`both ${place}`, 0.2),
        ...some(`${side} ${place}`, 0.4),
        ...line && random() < 0.7 ? [line] : [],
      ]);
    const [target, lane] = [edited("target"), edited("lane")];
    const texts = [base, target, lane].map((lines) => lines.join(""));
    let united;
    try {
      united = unite(texts).match(/.*\n/g) ?? [];
    } catch (error) {
      assert(error instanceof Unmergeable, error);
      continue;
    }
    const isWanted = (line) => !base.includes(line) || (target.includes(line) && lane.includes(line));
    assertEquals(new Set(united), new Set([...target, ...lane].filter(isWanted)), JSON.stringify(texts));
    settled++;
  }
  assert(settled > CASES / 2, `${settled}`);
});
