// The table of lanes, its stacks, and the next step below it.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { spawn } from "node:child_process";
import { BINARY, exits, test } from "../support/sandbox.ts";

const report = (folder) => exits(0, folder.json("status")).json;
const textOf = (folder, env = {}) => exits(0, folder.run(BINARY, ["status"], { env })).stdout;
const numbered = (length) => Array.from({ length }, (_, at) => `line ${at}\n`).join("");

test.quick("a row has the lane's size, age, subject and user, and the caller's lane is marked", async (sandbox) => {
  const repo = sandbox.repo("repo", { old: numbered(30), moved: numbered(50) });
  const a = repo.lane("a").write({ old: numbered(22), added: "1\n2\n3\n", image: "\0\n" });
  a.sh(`git mv moved elsewhere; git add --all
    GIT_COMMITTER_DATE="$(($(date +%s) - 7300)) +0000" git commit --quiet --message 'Trim the list'`);
  const b = repo.lane("b");
  repo.commit({ later: "\n" });
  const agent = spawn("sleep", ["60"], { cwd: b.path, stdio: "ignore" });
  try {
    const text = textOf(a);
    assertMatch(text, /^ {2}Lane +State +Ahead +Behind +Lines +Age +In use +Last commit$/m);
    assertMatch(text, /^@ a +ready +1 +1 +\+3 -8 +2h +Trim the list$/m);
    assertMatch(text, /^ {2}b +empty +1 +sleep$/m);
    assert(
      text.endsWith("\nNext: holdfast land a --yes\nWhy:  a has 1 commit to land, if its work is finished\n"),
    );
    const { current, lanes } = report(a);
    assertEquals([current, lanes.map(({ inUseBy }) => inUseBy)], ["a", [[], ["sleep"]]]);
  } finally {
    await new Promise((done) => agent.on("exit", done).kill());
  }
});

test("the table fits a narrow terminal, and a program gets whole names", (sandbox) => {
  const repo = sandbox.repo();
  const name = "agents/of/the/night-shift/who-work-on/the-long-task-17";
  const lane = repo.lane(name).write({ a: "a\n" });
  lane.sh(`git add a; git commit --quiet --message '${"A subject that goes on. ".repeat(8)}'`);
  lane.write({ "first-new-file": "", "second-new-file": "", "third-new-file": "" });
  for (const width of [40, 60, 80, 120]) {
    const text = textOf(repo, { COLUMNS: String(width) });
    const table = text.split("\n\n")[1];
    assert(table.split("\n").every((line) => line.length <= width), text);
    assertMatch(table, /long-task-17 +dirty +1/);
  }
  assertMatch(textOf(repo), new RegExp(`^ {2}${name} +dirty .*goes on`, "m"));
});

test("a stack is drawn, each lane counts its own work, and none of it is an overlap", (sandbox) => {
  const repo = sandbox.repo();
  const root = repo.lane("root", { f: numbered(10) });
  const mid = repo.lane("mid", { f: numbered(13) }, "root");
  const leaf = repo.lane("leaf", { f: numbered(12) }, "mid");
  repo.lane("side", { g: "g\n" }, "root");
  leaf.write({ f: numbered(11) });
  const drawn = textOf(repo).split("\n\n")[1].split("\n").slice(1);
  [/^ {2}root +ready +1 +\+10 /, /^ {2}├ mid +ready +1 +\+3 /, /^ {2}│ └ leaf +dirty +1 +-1 /, /^ {2}└ side /]
    .forEach((row, at) => assertMatch(drawn[at], row));
  const { lanes, overlaps, next } = report(repo);
  assertEquals(lanes.map(({ name, parent, ahead }) => `${name} ${parent} ${ahead}`), [
    "leaf mid 3",
    "mid root 2",
    "root null 1",
    "side root 2",
  ]);
  assertEquals([overlaps, next.action], [[], "holdfast land root --yes"]);

  exits(0, repo.json("hold", "root"));
  assertEquals(report(mid).next.reason, "leaf has uncommitted work");
  exits(0, repo.json("hold", "root", "--release"));
  root.write({ f: "other\n" }).git("commit", "--quiet", "--all", "--amend", "--no-edit");
  const amended = report(mid);
  assertEquals([amended.overlaps, amended.lanes.flatMap(({ conflicts }) => conflicts)], [[], []]);
  assertEquals(amended.next.action, "holdfast update mid --yes");
  assertMatch(textOf(repo), /├ mid +outdated +1 +\+3 [^]*mid +its parent root was amended/);
});

test("once its parent is squashed in, a lane has no parent and only its own work", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("below", { f: numbered(10) });
  const above = repo.lane("above", { f: numbered(13) }, "below");
  exits(0, repo.json("land", "below", "--strategy", "squash"));
  const [{ parent, own, conflicts }] = report(above).lanes;
  assertEquals([parent, own, conflicts], [null, { commits: 1, added: 3, deleted: 0 }, []]);
});

const UNDOS = {
  "moves the target back": [[], () => {}],
  "reverts": [[], (repo) => repo.commit({ later: "\n" })],
  "takes the last lane alone": [["--lane", "b"], () => {}],
};

for (const [name, [flags, meanwhile]] of Object.entries(UNDOS)) {
  test(`after an undo that ${name}, a lane has no next step until it changes`, (sandbox) => {
    const repo = sandbox.repo();
    const [, b] = ["a", "b"].map((lane) => repo.lane(lane, { [lane]: "x\n" }));
    const { id } = exits(0, repo.json("land", "a", "b")).json;
    meanwhile(repo);
    exits(0, repo.json("undo", id, ...flags));
    const { next, lanes } = report(b);
    assertEquals([next, lanes.at(-1).undone], [null, id]);
    assertMatch(textOf(b), /^@ b +undone /m);
    b.commit({ more: "x\n" });
    assertMatch(report(b).next.action, /^holdfast (land|verify) b/);
  });
}

test("a failed setup is called that", (sandbox) => {
  const repo = sandbox.repo("repo", { "holdfast.jsonc": '{"setup": "false"}' });
  exits(3, repo.json("start", "a"));
  assertStringIncludes(textOf(repo), "(a): its setup failed");
  const { worktrees, next } = report(repo);
  assertEquals([worktrees[0].kind, next.action], ["not-set-up", "holdfast start a --recover"]);
});
