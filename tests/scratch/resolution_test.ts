// A resolution, in a landing's checkout or in a lane, may not undo a hunk that was not in conflict.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { numbered } from "../support/landing.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { stopAtConflict } from "../support/scratch.ts";

const PATH = "it's [a] file";
const file = (replaced) => ({ [PATH]: numbered(replaced) });

/** The lane a has landed, and b conflicts with it in line 3. Each has a hunk far from there. */
function scene(box, config = {}) {
  const repo = box.repo("repo", { ...file(), "holdfast.jsonc": JSON.stringify(config) });
  const made = repo.branch("a", file({ 3: "a", 15: "far" }));
  const lane = repo.lane("b", file({ 3: "b", 9: "own" }));
  const { id } = exits(0, repo.json("land", "a")).json;
  return { repo, lane, whose: `from ${made.slice(0, 7)} "work of a" (lane a, landing ${id})` };
}

function take(checkout, side) {
  checkout.sh(`git checkout -q --${side} .; git add -A`);
}

const commandsOf = (error) => error.remedies.map((remedy) => remedy.action ?? remedy);

for (const strategy of STRATEGIES) {
  test(`${strategy}: a side that is taken whole is refused, and the first remedy restores the hunk`, (box) => {
    const { repo, whose } = scene(box);
    const { checkout } = stopAtConflict(repo, "land", "b", "--strategy", strategy);
    take(checkout, "theirs");
    const { error } = box.unchangedBy(() => exits(3, repo.json("resume"))).json;
    assertStringIncludes(error.message, `not in conflict: ${PATH}.\n  ${PATH}:15: "far", ${whose}`);
    box.sh(commandsOf(error)[0]);
    exits(0, repo.json("resume"));
    assertEquals(repo.read(PATH), numbered({ 3: "b", 9: "own", 15: "far" }));
  });

  test(`${strategy}: a hunk of an earlier lane in the same landing is kept too`, (box) => {
    const repo = box.repo("repo", file());
    repo.branch("a", file({ 3: "a", 15: "far" }));
    repo.branch("b", file({ 3: "b" }));
    const resolve = "git checkout -q --theirs .; git add -A";
    const { error } =
      exits(3, repo.json("land", "a", "b", "--strategy", strategy, "--resolve", resolve)).json;
    assertStringIncludes(error.message, `${PATH}:15: "far"`);
    assertEquals(repo.read(PATH), numbered());
  });
}

test("the lane's own hunk is kept too, unless its loss is accepted", (box) => {
  const { repo } = scene(box);
  take(stopAtConflict(repo, "land", "b").checkout, "ours");
  assertMatch(exits(3, repo.json("resume")).json.error.message, /:9: "own", from \w+ "work of b"$/);
  exits(0, repo.json("resume", "--accept-loss"));
  assertEquals([repo.read(PATH), repo.branches()], [numbered({ 3: "a", 15: "far" }), ["b", "main"]]);
});

test("a resolution may rewrite, indent and move the hunks that were not in conflict", (box) => {
  const { repo } = scene(box);
  const { checkout } = stopAtConflict(repo, "land", "b");
  const resolved = numbered({ 3: "both", 9: "    own", 15: "far, renamed" });
  checkout.write({ [PATH]: null, moved: resolved }).git("add", "-A");
  exits(0, repo.json("resume"));
  assertEquals(repo.read("moved"), resolved);
});

test("update does not conclude a merge that undoes a hunk, and the first remedy restores it", (box) => {
  const { repo, lane, whose } = scene(box);
  exits(3, lane.json("update"));
  take(lane, "ours");
  const { error } = box.unchangedBy(() => exits(3, lane.json("update"))).json;
  assertStringIncludes(error.message, `${PATH}:15: "far", ${whose}`);
  box.sh(commandsOf(error)[0]);
  exits(0, lane.json("update"));
  assertEquals([repo.show("b", PATH), lane.status()], [numbered({ 3: "b", 9: "own", 15: "far" }), ""]);
  assertEquals(repo.tip("b^2"), repo.tip("main"));
});

test("a path with a rule is judged by that rule, and its lost hunks can be restored", (box) => {
  const json = (changes) => ({
    "p.json": `${JSON.stringify({ a: 0, b: 0, c: 0, d: 0, e: 0, f: 0, g: 0, ...changes }, null, 2)}\n`,
  });
  const repo = box.repo("repo", { ...json(), "holdfast.jsonc": '{ "conflicts": { "p.json": "json" } }' });
  repo.branch("b", json({ a: 1 }));
  repo.commit(json({ a: 2, f: 2 }));
  const { checkout } = stopAtConflict(repo, "land", "b");
  checkout.write({ "p.json": JSON.stringify(JSON.parse(json({ a: 1 })["p.json"])) }).git("add", "-A");
  assertMatch(
    exits(3, repo.json("resume")).json.error.message,
    /p.json: one side's change to .*f.* would be lost/,
  );
  checkout.write(json({ a: 1 })).git("add", "-A");
  box.sh(commandsOf(exits(3, repo.json("resume")).json.error)[0]);
  exits(0, repo.json("resume"));
  assertEquals(repo.read("p.json"), json({ a: 1, f: 2 })["p.json"]);
});

test("a path that its rule cannot read keeps its hunks", (box) => {
  const { repo } = scene(box, { conflicts: { "*file": "json" } });
  take(stopAtConflict(repo, "land", "b").checkout, "theirs");
  assertStringIncludes(exits(3, repo.json("resume")).json.error.message, `${PATH}:15: "far"`);
});

test("no remedy overwrites a file that was only taken out of the index", (box) => {
  const { repo, lane } = scene(box);
  lane.commit({ extra: "extra\n" });
  const { checkout } = stopAtConflict(repo, "land", "b");
  checkout.write({ ...file({ 3: "both", 9: "own", 15: "far" }) }).sh("git add -A; git rm -q --cached extra");
  const { error } = exits(3, repo.json("resume")).json;
  assertStringIncludes(error.message, "extra: the new file");
  assert(!commandsOf(error).some((command) => command.includes(" restore ")));
});
