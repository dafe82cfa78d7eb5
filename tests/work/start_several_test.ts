// `start a b c`, and where a caller stands after a `start` that fails.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { killedAt } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";
import { install, readPage } from "../support/tools.ts";

const project = (sandbox, config = {}) =>
  sandbox.repo("repo", { "holdfast.jsonc": JSON.stringify({ worktrees: "../lanes", ...config }) });
const pathsOf = (sandbox, ...names) => names.map((name) => `${sandbox.file(`lanes/${name}`)}\n`).join("");

test.quick("start makes several lanes, and answers in the order of their names", (sandbox) => {
  const repo = project(sandbox, { setup: 'echo "$HOLDFAST_LANE $HOLDFAST_PORT" >made' });
  const names = ["f", "b", "e", "a", "d", "c"];
  assertEquals(exits(0, repo.holdfast("start", ...names, "b")).stdout, pathsOf(sandbox, ...names));
  const { name, lanes } = exits(0, repo.json("start", "y", "x")).json;
  assertEquals([name, lanes.map((lane) => lane.name)], [undefined, ["y", "x"]]);
  for (const { name, port } of lanes) assertEquals(sandbox.read(`lanes/${name}/made`), `${name} ${port}\n`);
  const ports = names.map((name) => sandbox.read(`lanes/${name}/made`).split(" ")[1]);
  assertEquals(new Set(ports).size, names.length);
});

test("if one name is refused, no lane is made", (sandbox) => {
  const repo = project(sandbox);
  exits(0, repo.json("start", "old"));
  repo.git("branch", "parked");
  sandbox.write({ "lanes/used/file": "" });
  for (
    const [code, ...words] of [
      ["usage", "b..c"],
      ["usage", "b", "--path", "../here"],
      ["lane-exists", "old"],
      ["needs-recovery", "parked"],
      ["name-clash", "old/b"],
      ["name-clash", "a/b"],
      ["path-in-use", "used"],
      ["path-in-use", "x/y", "x-y"],
      ["unknown-commit", "b", "--base", "nope"],
    ]
  ) {
    assertEquals(sandbox.unchangedBy(() => repo.json("start", "a", ...words)).json.error.code, code);
  }
  const unknown = sandbox.unchangedBy(() => repo.json("start", "parked", "b", "--recover"));
  assertEquals(unknown.json.error.remedies, ["holdfast start parked --recover", "holdfast start b"]);
});

test("after a kill, the remedies of the same command make the rest", (sandbox) => {
  install(sandbox);
  const repo = project(sandbox);
  killedAt(repo, '*"worktree unlock"*', "after", "start", "a", "b", "c");
  for (const remedy of exits(1, repo.json("start", "a", "b", "c")).json.error.remedies) repo.sh(remedy);
  assertEquals(repo.sh("holdfast exec --all -- git branch --show-current"), "a\nb\nc");
  assertEquals(exits(0, repo.json("start", "--recover")).json.lanes, []);
});

test("a setup that fails in some lanes stops no other, and each has its remedy", (sandbox) => {
  const repo = project(sandbox, { setup: 'test "$HOLDFAST_LANE" = b' });
  const { lanes, error } = exits(3, repo.json("start", "a", "b", "c")).json;
  assertEquals(lanes.map(({ name }) => name), ["a", "b", "c"]);
  assertEquals(error.remedies, ["holdfast start a --recover", "holdfast start c --recover"]);
  assertEquals(exits(3, repo.holdfast("start", "d", "e")).stdout, pathsOf(sandbox, "d", "e"));
});

test("a failing setup leaves no caller in the main checkout", (sandbox) => {
  install(sandbox);
  const repo = project(sandbox, { setup: "false" });
  assertEquals(repo.sh('cd "$(holdfast start a)" && pwd -P'), sandbox.file("lanes/a"));
  const stopped = exits(3, repo.holdfast("start", "b", "--", "touch", sandbox.file("ran")));
  assertEquals([stopped.stdout, sandbox.has("ran")], ["", false]);
  assertStringIncludes(stopped.stderr, `holdfast start b --recover -- touch ${sandbox.file("ran")}`);
});

test("the manual's ways into a lane go nowhere after a refusal", (sandbox) => {
  install(sandbox);
  const repo = project(sandbox);
  repo.sh("for name in fix-login banner retry; do git branch $name; done");
  const pages = ["README.md", "docs/commands.md", "docs/lanes.md", "docs/missions.md", "docs/recipes.md"].map(
    readPage,
  );
  const ways = pages.flatMap((page) => page.match(/(\w+=|cd ")\$\(holdfast [^#`\n]*/g) ?? []);
  assert(ways.length >= 3);
  for (const way of ways) assertEquals(repo.run("/bin/sh", ["-c", `${way} && pwd`]).stdout, "", way);
});
