// `deno task replay`, on a small history whose answers are known.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { join } from "node:path";
import { numbered } from "../support/landing.ts";
import { BINARY, exits, REAL_GIT, ROOT, test } from "../support/sandbox.ts";

/** `--slips` runs the source, whose dependencies are in this cache already. */
const { denoDir } = JSON.parse(
  new TextDecoder().decode(
    new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout,
  ),
);

function replay(repo, args, binary = BINARY) {
  const script = ["run", "-A", "--no-config", join(ROOT, "scripts/replay.ts")];
  const env = { HOLDFAST_BINARY: binary, DENO_DIR: denoDir };
  return repo.run(Deno.execPath(), [...script, ...args], { env });
}

function merge(repo, name, files, from = "main") {
  repo.branch(name, files, from);
  repo.git("merge", "--quiet", "--no-ff", "--no-edit", "--strategy-option=theirs", name);
}

test("replay counts trees, conflicts and designed differences apart, and only reads its source", (sandbox) => {
  const repo = sandbox.repo("repo", { a: "a\n", b: "b\n" });
  merge(repo, "clean", { a: "one\n" });
  merge(repo, "conflicting", { a: "two\n" }, "main~1");
  repo.commit({ b: "picked\n" });
  repo.commit({ b: "changed further\n" });
  merge(repo, "picked", { b: "picked\n" }, "main~2");
  repo.git("fetch", "--quiet", sandbox.repo("other", { c: "c\n" }).path, "main");
  repo.git("merge", "--quiet", "--no-edit", "--allow-unrelated-histories", "FETCH_HEAD");

  const { stdout } = exits(0, sandbox.unchangedBy(() => replay(repo, [".", "--batches=0"])));
  assertStringIncludes(stdout, `at ${repo.tip("main")}`);
  assertEquals(stdout.match(/(?<=^ +)[1-9]\d* {2}.*/gm), [
    "1  the same tree",
    "1  the same conflict",
    "1  unrelated histories, refused by both",
    "1  by design: the target had a lane's changes already",
  ]);
});

test("replay lands batches under each strategy, and fails where a tree is not git's", (sandbox) => {
  const repo = sandbox.repo();
  merge(repo, "one", { one: "1\n" });
  merge(repo, "two", { two: "2\n" }, "main~1");
  const { stdout } = exits(0, replay(repo, [".", "--merges=0"]));
  assertMatch(stdout, /Batches of branches: 1, with 2 lanes.*\n +3 {2}the same tree/);
  assertMatch(stdout, /Batches of commits: 1, with 2 lanes.*\n +3 {2}the same tree/);

  const forgetful = sandbox.script(
    "tools/forgetful",
    `'${BINARY}' "$@" || exit\n[ "$1" != land ] || '${REAL_GIT}' reset --quiet --hard HEAD~1`,
  );
  assertStringIncludes(exits(1, replay(repo, [".", "--batches=0"], forgetful)).stdout, "Differences: 2");
});

test("replay --rules counts what the rules settle, and what of that the maintainers did alike", (sandbox) => {
  const repo = sandbox.repo("repo", { "History.md": "0\n", code: "0\n" });
  merge(repo, "first", { "History.md": "0\na\n", code: "a\n" });
  merge(repo, "one-side", { "History.md": "0\nb\n", code: "b\n" }, "main~1");
  repo.branch("both", { "History.md": "0\nc\n" }, "main~2");
  repo.tryGit("merge", "both");
  repo.commit({ "History.md": "0\nb\nc\n" });
  const { stdout } = exits(0, replay(repo, [".", "--rules"]));
  assertEquals(stdout.match(/(?<=^ +)[1-9]\d* {2}.*/gm).map((row) => row.replace(/ +/, " ")), [
    "2 merges conflict",
    "1 land unattended",
    "1 as committed",
    "3 files conflict",
    "2 are settled by union",
    "1 the same bytes",
    "1 other content",
  ]);
});

test("replay --slips lists the lanes and the resolutions that take a hunk back", (sandbox) => {
  const repo = sandbox.repo("repo", { f: numbered() });
  const lane = repo.lane("slip", { f: numbered({ 3: "lane" }) });
  merge(repo, "clean", { f: numbered({ 3: "main", 15: "far" }) });
  lane.sh("git merge -q main || git checkout -q --ours f; git commit -qa --no-edit");
  repo.git("merge", "--quiet", "--no-ff", "--no-edit", "slip");
  const { stdout } = exits(0, sandbox.unchangedBy(() => replay(repo, [".", "--slips"])));
  assertMatch(stdout, new RegExp(`${repo.tip("main").slice(0, 10)}: the lane is refused\n.*\n +f:15: "far"`));
  assertEquals(stdout.match(/(?<=^ +)\d+(?= {2})/gm), ["2", "1", "1", "1", "1", "1", "0"]);
});

test("replay names what is wrong with its arguments", (sandbox) => {
  assertStringIncludes(exits(2, replay(sandbox, [])).stderr, "Name one repository.");
  assertStringIncludes(exits(2, replay(sandbox, [".", "--merges=x"])).stderr, "--merges takes a number.");
  assertStringIncludes(exits(1, replay(sandbox, ["absent"])).stderr, "does not exist");
});
