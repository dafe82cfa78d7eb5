// Rules in the revert that `undo` makes.
import { assertEquals, assertMatch } from "@std/assert";
import { states } from "../support/landing.ts";
import { projectIn, projectWith, ruled } from "../support/rules.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { configured } from "../support/scratch.ts";

test("undo takes a lane out from between its neighbours in the files that have rules", (box) => {
  const repo = ruled(box);
  for (const name of ["x", "y", "z"]) repo.branch(name, projectWith(name));
  const { id } = exits(0, repo.json("land", "x", "y", "z")).json;
  const { stderr } = exits(0, repo.holdfast("undo", id, "--lane", "y", "--yes"));
  assertMatch(
    stderr,
    /CHANGELOG.md \(by the union rule\), package.json \(by the json rule\), lock \(by the regenerate rule\)/,
  );
  assertEquals([projectIn(repo), repo.status()], [projectWith("x", "z"), ""]);
  assertEquals(states(repo.json("verify", "x", "y", "z").json), { x: "landed", y: "reverted", z: "landed" });
  exits(0, repo.json("land", "y", "--reapply"));
  assertEquals(projectIn(repo), projectWith("x", "z", "y"));
});

/** A file without any lane, with x, with y, and with both. A rule blends y's lines with those of x. */
const BLENDS = {
  "list.json": [[], ["x"], ["y"], ["x", "y"]].map((names) => projectWith(...names)["package.json"]),
  "line.json": [{}, { x: 1 }, { y: 1 }, { x: 1, y: 1 }].map((value) =>
    `${JSON.stringify({ base: 1, ...value })}\n`
  ),
  "log.md": ["# 1\n", ...["- x\n", "- y\n", "- x\n- y\n"].map((text) => `# Next\n\n${text}\n# 1\n`)],
};

for (const strategy of STRATEGIES) {
  test(`${strategy}: a change that a rule has blended is missed once it is reverted`, (box) => {
    const version = (at) =>
      Object.fromEntries(Object.entries(BLENDS).map(([path, texts]) => [path, texts[at]]));
    const repo = configured(box, { strategy, conflicts: { "*.json": "json", "*.md": "union" } }, version(0));
    repo.branch("y", version(2));
    repo.commit(version(1));
    exits(0, repo.json("land", "y"));
    repo.commit({ later: "" });
    exits(0, repo.json("undo"));
    const [{ state, reason }] = exits(1, repo.json("verify", "y")).json.lanes;
    assertEquals(state, "reverted");
    assertMatch(reason, /line.json, list.json, log.md are gone/);
    exits(0, repo.json("land", "y", "--reapply"));
    assertEquals(Object.keys(BLENDS).map((path) => repo.read(path)), Object.values(version(3)));
  });
}

test("undo refuses where a later commit has rewritten the lane's line", (box) => {
  const repo = ruled(box);
  repo.branch("x", projectWith("x"));
  exits(0, repo.json("land", "x"));
  repo.commit({ "CHANGELOG.md": repo.read("CHANGELOG.md").replace("- x", "- x, reworded") });
  const { error } = box.unchangedBy(() => exits(1, repo.json("undo"))).json;
  assertMatch(error.message, /union rule cannot resolve CHANGELOG.md: one side removed "- x"/);
});

test("undo refuses to take a key out of a line that later work shares, as nothing would show that it is gone", (box) => {
  const [none, x, y] = BLENDS["line.json"];
  const repo = configured(box, { conflicts: { "*.json": "json" } }, { "line.json": none });
  repo.branch("x", { "line.json": x });
  repo.branch("y", { "line.json": y });
  const { id } = exits(0, repo.json("land", "x", "y")).json;
  const { error } = box.unchangedBy(() => exits(1, repo.json("undo", id, "--lane", "x"))).json;
  assertMatch(error.message, /changed the same lines as x of landing \w+, in line.json/);
});

test("a key that two lanes added is missed for the one lane once the other is undone, and can be brought back", (box) => {
  const file = (...keys) => ({
    "p.json": `{\n${keys.map((key) => `  "${key}": 1,\n`).join("")}  "z": 0\n}\n`,
  });
  const repo = configured(box, { conflicts: { "p.json": "json" } }, file());
  for (const name of ["a", "b"]) repo.branch(name, file(name, "qs"));
  exits(0, repo.json("land", "a", "b", "--keep"));
  exits(0, repo.json("undo", "--lane", "a"));
  assertEquals(states(exits(1, repo.json("verify", "a", "b")).json), { a: "reverted", b: "partial" });
  exits(0, repo.json("land", "b", "--reapply", "--keep"));
  assertEquals(repo.read("p.json"), file("b", "qs")["p.json"]);
  exits(0, repo.json("verify", "b"));
});
