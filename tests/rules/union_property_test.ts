// The `union` rule on seeded random edits of a list.
import { assert, assertEquals } from "@std/assert";
import { attempt, Unmergeable } from "../../src/rules/three_way.ts";
import { mergeUnion } from "../../src/rules/union.ts";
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
      united = mergeUnion("CHANGELOG.md", texts).match(/.*\n/g) ?? [];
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

Deno.test("union leaves each entry whole under the headings that its author or a release gave it", () => {
  const random = seeded("headings");
  const pick = (items) => items[Math.floor(random() * items.length)];
  const KINDS = ["Added", "Fixed", "Removed"];
  let [serial, settled] = [0, 0];
  const newEntry = (version) => ({
    version,
    kind: pick(KINDS),
    text: `- Fix a bug\n  in e${serial++}\n  (thanks)\n`,
  });
  const print = (entries) =>
    "# Log\n" + ["Unreleased", "1.1", "1.0"].map((version) => {
      const parts = KINDS.map((kind) => [
        kind,
        entries.filter((one) => one.version === version && one.kind === kind),
      ])
        .flatMap(([kind, some]) =>
          some.length ? `\n### ${kind}\n\n${some.map(({ text }) => text).join("")}` : []
        );
      return parts.length > 0 || version === "Unreleased" ? `\n## ${version}\n${parts.join("")}` : "";
    }).join("");
  const placed = (text) =>
    text.split("\n## ").slice(1).flatMap((release) =>
      release.split("\n### ").slice(1).flatMap((part) =>
        part.split(/^(?=- )/m).slice(1).map((entry) =>
          `${release.split("\n")[0]} ${part.split("\n")[0]} ${entry}`
        )
      )
    ).sort();
  for (let at = 0; at < CASES / 5; at++) {
    const base = [newEntry("1.0"), ...Array.from({ length: random() * 5 }, () => newEntry("Unreleased"))];
    const releaser = pick([0, 1, 2]);
    const [target, lane] = [1, 2].map((side) => {
      const entries = base.map((one) =>
        side === releaser && one.version === "Unreleased" ? { ...one, version: "1.1" } : one
      );
      while (random() < 0.6) {
        entries.splice(
          random() * (entries.length + 1),
          0,
          newEntry(pick(["Unreleased", "Unreleased", "1.0"])),
        );
      }
      return entries;
    });
    const [first, second] = releaser === 2 ? [lane, target] : [target, lane];
    const wanted = [...first, ...second.filter((one) => !base.includes(one))];
    const texts = [base, target, lane].map(print);
    const united = attempt(() => mergeUnion("CHANGELOG.md", texts));
    if (united instanceof Unmergeable) continue;
    assertEquals(placed(united), placed(print(wanted)), JSON.stringify(texts));
    settled++;
  }
  assertEquals(settled, CASES / 5);
});
