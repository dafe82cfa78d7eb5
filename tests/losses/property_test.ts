// On random edits, the rule agrees with git: `-X ours` and `-X theirs` keep exactly the hunks outside the conflicts.
import { assert, assertEquals } from "@std/assert";
import { seeded } from "../support/crash.ts";
import { test } from "../support/sandbox.ts";
import { diverged, slipsOf } from "../support/slips.ts";

const FILES = 150;
/** In the second, a diff takes a line that main still has for one that is gone. */
const SEEDS = ["1", "4"];
/** Lines that recur let a diff pair the same change up in several ways. */
const RECURRING = ["", "}", "  return;"];

function filesOf(seed) {
  const random = seeded(seed);
  const below = (limit) => Math.floor(random() * limit);
  let tokens = 0;
  const block = (name) => [`${name} ${tokens++}`, ...RECURRING.filter(() => below(3) === 0)];
  const edited = (lines, name) => {
    const result = [...lines];
    for (let edits = 1 + below(4); edits > 0; edits--) {
      result.splice(below(result.length), below(3), ...below(4) === 0 ? [] : block(name));
    }
    return result;
  };
  const versions = Array.from({ length: FILES }, () => {
    const base = Array.from({ length: 12 }, () => block("base")).flat();
    return [base, edited(base, "main"), edited(base, "lane")];
  });
  return [0, 1, 2].map((side) =>
    Object.fromEntries(versions.map((all, at) => [`f${at}`, `${all[side].join("\n")}\n`]))
  );
}

for (const seed of SEEDS) {
  test(`seed ${seed}: restoring a side that was taken whole gives git's merge in favour of that side`, async (box) => {
    const [base, onMain, inLane] = filesOf(seed);
    const { repo, lane } = diverged(box, [onMain], [inLane], base);
    const start = lane.tip("HEAD");
    for (const [side, taken] of [["ours", start], ["theirs", "main"]]) {
      lane.sh(`git reset -q --hard ${start}; git merge -q --no-edit -X ${side} main`);
      const expected = lane.tip("HEAD^{tree}");
      assertEquals((await slipsOf(repo)).named, []);

      lane.sh(`git checkout -q ${taken} -- .; git commit -q --amend --no-edit`);
      const { losses, restore } = await slipsOf(repo);
      const { tree, left } = await restore();
      assert(losses.length > FILES);
      assertEquals([left.map(({ path }) => path), repo.git("diff", expected, tree)], [[], ""]);
    }
  });
}
