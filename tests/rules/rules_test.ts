// The config's rules in a landing.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { numbered, states } from "../support/landing.ts";
import { QueueScene, resultsOf } from "../support/queue.ts";
import {
  byRules,
  projectIn,
  projectWith,
  resolutionsOf,
  ruled,
  RULES,
  WRITE_LOCK,
} from "../support/rules.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { configured, resolveIn, stopAtConflict, warned } from "../support/scratch.ts";

for (const strategy of STRATEGIES) {
  test(`${strategy}: rules settle a changelog, a manifest and a lockfile, and the lanes count as landed`, (box) => {
    const repo = ruled(box, { strategy });
    repo.branch("x", projectWith("x"));
    repo.branch("y", [projectWith("y"), projectWith("y", "y2")]);
    repo.branch("m", projectWith("m"));
    const { json } = exits(0, repo.json("land", "x", "y", "m", "--keep"));
    assertEquals([projectIn(repo), repo.status()], [projectWith("x", "y", "y2", "m"), ""]);
    assertEquals(resolutionsOf(json), [...byRules("m"), ...byRules("y")]);
    assertEquals(repo.git("log", "-p", "-G<<<<"), "");
    exits(0, repo.json("clean"));
    assertEquals(repo.branches(), ["main"]);
  });
}

test("a dry run says what the rules would take, and runs no command", (box) => {
  const conflicts = { ...RULES, lock: { regenerate: `touch '${box.file("ran")}'` } };
  const repo = ruled(box, { conflicts, resolve: `touch '${box.file("ran")}'` });
  repo.branch("x", { ...projectWith("x"), f: "x\n" });
  repo.branch("y", projectWith("y"));
  repo.branch("z", { ...projectWith("z"), f: "z\n" });
  const { json } = box.unchangedBy(() => exits(0, repo.json("land", "x", "y", "--dry-run")));
  assertEquals([resolutionsOf(json), json.tree], [byRules("y"), null]);
  const partly = box.unchangedBy(() => exits(1, repo.holdfast("land", "x", "z", "--dry-run")));
  assertMatch(partly.stdout, /lock in z +by the regenerate rule/);
  const { conflicts: pairs, lanes } = exits(1, repo.json("land", "x", "y", "z", "--dry-run")).json;
  assertEquals([pairs, lanes[2].reason], [
    [{ between: ["x", "z"], paths: ["f"] }],
    "it conflicts with x on f",
  ]);
  assertMatch(partly.stderr, /z conflicts on f\. .*resolve/s);
});

test("rules work between the callers of a batch, which share one check", async (box) => {
  const scene = new QueueScene(box, { conflicts: RULES }, projectWith());
  for (const name of ["x", "y", "z"]) scene.repo.branch(name, projectWith(name));
  const results = await resultsOf(await scene.queueUp(["x", "y", "z"]));
  assertEquals(results.map((result) => resolutionsOf(exits(0, result).json)), [
    [],
    byRules("y"),
    byRules("z"),
  ]);
  assertEquals([scene.runs(), projectIn(scene.repo)], [["first", "x y z"], projectWith("x", "y", "z")]);
});

test("a regenerate command that fails, overreaches or changes nothing leaves a conflict, and says why", (box) => {
  const script = box.file("tools/regenerate");
  const repo = ruled(box, { conflicts: { ...RULES, lock: { regenerate: `sh '${script}'` } } });
  repo.branch("y", projectWith("y"));
  repo.commit(projectWith("x"));
  const reasons = {
    "echo no network; exit 7": /exited with 7\. The log is .*\n +no network/,
    [`${WRITE_LOCK}; echo 1 >> f; echo 1 > new`]: /also changed f, new, for which it is not the rule/,
    true: /left lock as the target has it/,
    "rm lock": /deleted lock/,
    "echo '<<<<<<< x' >> lock": /wrote conflict markers into lock/,
  };
  for (const [command, reason] of Object.entries(reasons)) {
    box.write({ "tools/regenerate": command });
    assertMatch(warned(exits(1, repo.json("land", "y", "--skip-failing")).json), reason);
  }
  const { json, checkout } = stopAtConflict(repo, "land", "y");
  assertMatch(json.error.message, /regenerate rule cannot resolve lock: its command wrote/);
  assertEquals([json.conflict.paths, checkout.git("diff", "--name-only", "--diff-filter=U")], [
    ["lock"],
    "lock",
  ]);
  checkout.sh(`${WRITE_LOCK}; git add lock`);
  assertEquals(resolutionsOf(exits(0, repo.json("resume")).json)[1], "y lock person");
  assertEquals(projectIn(repo), projectWith("x", "y"));
});

test("regenerate waits for the paths that a person has to resolve, and starts from the target's side", (box) => {
  const regenerate = `cp lock '${box.file("start")}'; ${WRITE_LOCK}`;
  const repo = ruled(box, { conflicts: { ...RULES, lock: { regenerate } } });
  const named = (name) => {
    const files = projectWith(name);
    return { ...files, "package.json": files["package.json"].replace('"app"', `"${name}"`) };
  };
  repo.branch("y", named("y"));
  repo.commit(named("x"));
  const { json, checkout } = stopAtConflict(repo, "land", "y");
  assertEquals([json.conflict.paths, box.has("start")], [["package.json"], false]);
  assertMatch(json.error.message, /json rule cannot resolve package.json: both sides changed "name"/);
  checkout.write({ "package.json": projectWith("x", "y")["package.json"] }).git("add", "--all");
  repo.git("gc", "-q", "--prune=now");
  assertEquals(resolutionsOf(exits(0, repo.json("resume")).json), [
    ...byRules("y").slice(0, 2),
    "y package.json person",
  ]);
  assertEquals([projectIn(repo), box.read("start")], [projectWith("x", "y"), projectWith("x").lock]);
});

test("the last pattern that matches decides, the user's excludes have no say, and a lane brings no rule", (box) => {
  const paths = ["docs/deep/a.md", ":odd.md", "docs/api.md", "other.txt", "gone.md"];
  const all = (text) => Object.fromEntries(paths.map((path) => [path, text]));
  const repo = configured(box, { conflicts: { "*.md": "union", "./docs/api.md": "json" } }, all("0\n"));
  repo.write({ ".git/info/exclude": "docs/\n*.txt\n" });
  repo.branch("a", { ...all("0\na\n"), "holdfast.jsonc": '{"conflicts": {"*": "union"}}' });
  repo.commit({ ...all("0\nmain\n"), "gone.md": null });
  const { json, checkout } = stopAtConflict(repo, "land", "a");
  assertEquals(json.conflict.paths, ["docs/api.md", "gone.md", "other.txt"]);
  assertMatch(json.error.message, /union rule cannot resolve gone.md: the conflict is about a deletion/);
  assertEquals(paths.slice(0, 2).map((path) => checkout.read(path)), ["0\nmain\na\n", "0\nmain\na\n"]);
});

test.quick("union keeps each section once, a byte order mark and CRLF, and refuses what it would garble", (box) => {
  const sections = (...lines) =>
    ["Added", "Fixed"].map((title) => [title, ...lines, ""].join("\n")).join("\n");
  const files = (...lines) => ({
    sections: sections(...lines),
    windows: `\ufeff${[...lines, "old"].join("\r\n")}`,
  });
  const repo = configured(box, { conflicts: { "*": "union" } }, { ...files(), ends: "0\n", binary: "\0" });
  repo.branch("a", { ...files("a"), ends: "0\r\na\r\n", binary: "\0a" });
  repo.commit({ ...files("main"), ends: "0\nmain\n", binary: "\0main" });
  const { json, checkout } = stopAtConflict(repo, "land", "a");
  assertEquals(
    { sections: checkout.read("sections"), windows: checkout.read("windows") },
    files("main", "a"),
  );
  assertMatch(json.error.message, /binary: .* is binary.*\n.*ends: one side has changed the line ends/);
});

test("union keeps entries whole, has a shared line once, and brings back no line that one side removed", (box) => {
  const fenced = (name) => `* ${name}\n\n    \`\`\`js\n    ${name}()\n    \`\`\`\n\n`;
  /** The base, the target's version, the lane's, and their union. */
  const cases = {
    fences: ["", fenced("t"), fenced("l"), fenced("t") + fenced("l")].map((text) =>
      `Log\n=======\n\n${text}* old\n`
    ),
    section: ["# 1\n", ...["- t\n", "- l\n", "- t\n- l\n"].map((text) => `# Next\n\n${text}\n# 1\n`)],
    list: ["a = []\n", ...["  t,\n", "  l,\n", "  t,\n  l,\n"].map((text) => `a = [\n${text}]\n`)],
    picked: ["0\n", "0\nt\nboth\nu\n", "0\nboth\n", "0\nt\nboth\nu\n"],
    removed: ["0\nold\n", "0\nold\nt\n", "0\n", "0\nt\n"],
    edited: ["0\nold\n", "0\nnew\n", "0\nl\nold\n", "0\nl\nnew\n"],
    unended: ["0", "0\nt", "0\nl", "0\nt\nl"],
    neighbours: ["a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
    tangled: ["a\nb\nc\n", "AB\nc\n", "a\nBC\n", undefined],
  };
  const version = (at) => Object.fromEntries(Object.entries(cases).map(([path, texts]) => [path, texts[at]]));
  const repo = configured(box, { conflicts: { "*": "union" } }, version(0));
  repo.branch("a", version(2));
  repo.commit(version(1));
  const { json, checkout } = stopAtConflict(repo, "land", "a");
  const { tangled: _, ...united } = version(3);
  assertEquals(Object.fromEntries(Object.keys(united).map((path) => [path, checkout.read(path)])), united);
  assertMatch(json.error.message, /union rule cannot resolve tangled: .* would bring back "a"/);
});

test("rules settle what the target does to a resolution while it waits", (box) => {
  const repo = ruled(box);
  repo.branch("y", { ...projectWith("y"), f: "y\n" });
  repo.commit({ ...projectWith("x"), f: "x\n" });
  resolveIn(stopAtConflict(repo, "land", "y").checkout);
  repo.commit(projectWith("x", "x2"));
  assertEquals(resolutionsOf(exits(0, repo.json("resume")).json), [...byRules("y"), "y f person"].sort());
  assertEquals([projectIn(repo), repo.read("f")], [projectWith("x", "x2", "y"), "both\n"]);
});

test("the config's resolve gets what the rules leave, with the commits on both sides", (box) => {
  const resolve = `cp "$HOLDFAST_CONTEXT" '${box.file("told")}'; echo $HOLDFAST_CONFLICTS > f; git add f`;
  const repo = ruled(box, { resolve });
  repo.commit({ f: numbered() });
  const x = repo.branch("x", { ...projectWith("x"), f: numbered({ 2: "x" }) });
  repo.branch("idle", { idle: "" });
  const y = repo.branch("y", { ...projectWith("y"), f: numbered({ 2: "y" }) });
  const main = repo.commit({ f: numbered({ 18: "main" }) }, "Edit $(f)");
  const { json } = exits(0, repo.json("land", "x", "idle", "y", "--skip-failing"));
  assertEquals([states(json).y, repo.read("f"), projectIn(repo)], ["landed", "f\n", projectWith("x", "y")]);
  assert(resolutionsOf(json).includes("y f resolve"));
  const [ofMain, ofX, ofY] = [main, x, y].map((oid) => oid.slice(0, 7));
  assertStringIncludes(
    box.read("told"),
    `  f\n    main: ${ofMain} Edit $(f)\n    x: ${ofX} work of x\n    y: ${ofY} work of y\n`,
  );
});

test("a rule that is not one is refused with its pattern", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "" });
  for (const conflicts of [{ x: "ours" }, { x: { regenerate: "" } }, { "../x": "json" }, { "#x": "union" }]) {
    repo.commit({ "holdfast.jsonc": JSON.stringify({ conflicts }) });
    assertMatch(exits(1, repo.json("land", "a")).json.error.message, /"conflicts": ".*x" must/);
  }
});

test("a comma and a bracket that another commit added too are not most of a lane's changes", (box) => {
  const file = (more) => ({ "en.json": `${JSON.stringify({ a: { k: 1 }, ...more }, null, 2)}\n` });
  const repo = configured(box, { conflicts: { "*.json": "json" } }, file());
  repo.branch("a", file({ l: [] }));
  repo.commit(file({ t: [] }));
  assertEquals(repo.json("verify", "a").json.lanes[0].reason, "1 commit to land");
});
