// Which lanes touch the same files, and which of those conflict.
import { assert, assertEquals, assertMatch } from "@std/assert";
import fs from "node:fs";
import { projectWith, ruled } from "../support/rules.ts";
import { exits, test } from "../support/sandbox.ts";

const report = (repo) => exits(0, repo.holdfast("status", "--json")).json;
const textWith = (line, text) =>
  Array.from({ length: 60 }, (_, at) => `${at === line ? text : `line ${at}`}\n`).join("");
const inBrief = ({ overlaps }) =>
  overlaps.map(({ between, paths, conflicts }) =>
    `${between} on ${paths}${conflicts.map((one) => ` !${one}`)}`
  );

test.quick("overlaps count uncommitted work, say which conflict, and write nothing", (sandbox) => {
  const repo = sandbox.repo("repo", { one: textWith(), two: textWith(), three: textWith() });
  repo.lane("a", { one: textWith(1, "a"), two: textWith(1, "a") });
  repo.lane("b", { one: textWith(30, "b") });
  repo.lane("c").write({ two: textWith(1, "c"), "new/same": "c\n", "new/c": "c\n" });
  repo.lane("d").write({ "new/same": "d\n", "new/d": "d\n" });
  repo.lane("e", { three: textWith(1, "e") });
  // Its commit conflicts with e, and its edit settles that.
  repo.lane("f", { three: textWith(1, "f") }).write({ three: textWith(30, "f") });
  repo.lane("apart", { apart: "\n" }).write({ "elsewhere/file": "\n" });

  const everything = () => sandbox.sh("find repo lanes -exec ls -ldn {} + | sort");
  const before = everything();
  const json = sandbox.unchangedBy(() => report(repo));
  assertEquals(everything(), before);
  assertEquals(inBrief(json), ["c,d on new/same !new/same", "a,c on two !two", "a,b on one", "e,f on three"]);
  assertEquals(json.warnings, []);
  const { stdout } = exits(0, repo.holdfast("status"));
  assertMatch(stdout, /^ {2}a and c +conflict on two$/m);
  assertMatch(stdout, /^ {2}a and b +both touch one, with no conflict so far$/m);
});

test("what has landed, or comes from a lane below, is no overlap", (sandbox) => {
  const repo = sandbox.repo("repo", { file: textWith() });
  repo.lane("below", { base: "1\n" });
  const stacked = repo.lane("stacked", { top: "1\n" }, "below");
  const squashed = repo.lane("squashed", { file: textWith(1, "squashed") });
  exits(0, repo.json("land", "squashed", "--strategy", "squash", "--keep"));
  squashed.commit({ more: "1\n" });
  stacked.git("merge", "--quiet", "--no-edit", "main");
  repo.lane("later", { file: textWith(30, "later") });
  assertEquals(report(repo).overlaps, []);
  stacked.commit({ base: "2\n" });
  assertEquals(report(repo).overlaps, []);
  repo.lane("apart", { base: "1\n" });
  assertEquals(inBrief(report(repo)).map((one) => one.split(" ")[0]).sort(), [
    "apart,below",
    "apart,stacked",
  ]);
});

test("uncommitted files are judged as git would commit them", (sandbox) => {
  const files = { moved: textWith(), gone: "gone\n", crlf: textWith(), ".gitattributes": "crlf text\n" };
  const repo = sandbox.repo("repo", files);
  const other = repo.lane("a", { moved: textWith(1, "a"), gone: "a\n", crlf: textWith(1, "a") });
  const lane = repo.lane("b").write({ gone: null, crlf: textWith(30, "b").replaceAll("\n", "\r\n") });
  lane.git("mv", "moved", 'new "name"');
  for (const folder of [other, lane]) fs.symlinkSync("nowhere", folder.file("link"));
  assertEquals(inBrief(report(repo)), ["a,b on crlf,gone,link,moved !gone"]);
});

test("a file that many lanes touch is one overlap, and more lanes take no more git calls", (sandbox) => {
  const repo = sandbox.repo("repo", { list: textWith() });
  const addLanes = (from, to) => {
    for (let at = from; at < to; at++) repo.branch(`lane-${at + 10}`, { list: textWith(4 * at, "edit") });
    return exits(0, repo.holdfast("status", "--verbose"));
  };
  const calls = ({ stderr }) => stderr.match(/^\+ git/gm).length;
  repo.lane("rival").write({ list: textWith(8, "rival") });
  const [few, many] = [addLanes(0, 11), addLanes(11, 14)];
  assert(calls(many) <= calls(few), many.stderr);
  assertMatch(many.stdout, /^ {2}15 lanes +lane-12, rival conflict on list$/m);
  const [{ between, ...rest }, ...others] = report(repo).overlaps;
  assertEquals([between.length, others], [15, []]);
  assertEquals(rest, { paths: ["list"], conflicts: ["list"], conflicting: ["lane-12", "rival"] });
});

test("what a rule would settle is no conflict, and does not hide one among many lanes", (sandbox) => {
  const repo = ruled(sandbox);
  const named = (name) => {
    const files = projectWith(name);
    return { ...files, "package.json": files["package.json"].replace('"app"', `"${name}"`) };
  };
  for (let at = 10; at < 24; at++) {
    repo.branch(`l${at}`, { ...projectWith(`l${at}`), ...at >= 22 && { source: `${at}\n` } });
  }
  repo.branch("a", named("a"));
  repo.lane("b").write(named("b"));
  repo.commit(projectWith("main"));
  const { overlaps, lanes } = sandbox.unchangedBy(() => report(repo));
  assertEquals(
    overlaps.map(({ conflicts, conflicting }) => `${conflicting} on ${conflicts}`).sort(),
    ["a,b on package.json", "l22,l23 on source"],
  );
  assertEquals(lanes.filter(({ conflicts }) => conflicts.length > 0).map(({ name }) => name), ["l22", "l23"]);
});
