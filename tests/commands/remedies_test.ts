// Each printed command is given to a shell as it stands, and must do what it is offered for.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { parseCommandLine } from "../../src/cli/arguments.ts";
import { spellerFor } from "../../src/cli/remedies.ts";
import { again, holdfast } from "../../src/system/errors.ts";
import { COMMANDS } from "../support/commands.ts";
import { TestMission } from "../support/missions.ts";
import { exits, test } from "../support/sandbox.ts";
import { team } from "../support/team.ts";
import { terminal } from "../support/terminal.ts";
import { install, testWith } from "../support/tools.ts";

const follow = (folder, command) => folder.run("/bin/sh", ["-c", command]);
const remediesOf = (code, result) => exits(code, result).json.error.remedies;
const nextOf = (folder, ...flags) => exits(0, folder.holdfast(...flags, "status", "--json")).json.next.action;

test.quick("the remedy for a missing --yes is the caller's own command line", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo("my repo");
  repo.lane("a", { "a.txt": "a\n" });
  const words = ["-qC", "my repo", "land", "-m", "-it's {lane}", "a", "--strategy=squash"];
  const expected =
    `holdfast -C 'my repo' land --quiet '--message=-it'\\''s {lane}' a --strategy squash --yes`;
  assertStringIncludes(exits(1, sandbox.holdfast(...words)).stderr, `\n  ${expected}\n`);
  const [command] = remediesOf(1, sandbox.holdfast(...words, "--json"));
  assertEquals(exits(0, follow(sandbox, command)).json.ok, true);
  assertEquals(repo.git("log", "-1", "--format=%s"), "-it's a");
});

test("a lane that lands from its own folder is kept, and the printed command removes it", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  for (const name of ["a", "b"]) {
    const lane = repo.lane(name, { [name]: "x\n" });
    const { stdout, stderr } = exits(
      0,
      name === "a" ? lane.holdfast("land", "-y") : sandbox.holdfast("-C", lane.path, "land", "-y"),
    );
    assertStringIncludes(stdout, `${name}  landed  kept: you are in its folder\n`);
    exits(0, follow(repo, /leave its folder and run: (.*)/.exec(stderr)[1]));
    assertEquals(repo.branches(), ["main"]);
  }
});

test("a lane that has reached the target has no commits to land, also if its landing stops there", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a", { "a.txt": "a\n" });
  // The hook takes the landing off the target again, so the landing stops before it removes the lane.
  repo.script(".git/hooks/post-merge", "git update-ref refs/heads/main main^");
  const { id } = exits(3, repo.json("land", "a")).json;
  assertMatch(exits(0, repo.holdfast("log", id)).stdout, /a .* landed +kept: the landing has not finished\n/);
});

test("an added flag and --yes go before the words after --", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  const [command] = remediesOf(
    1,
    repo.holdfast("--json", "derive", "--branch", "d", "--", "touch", "--", "x"),
  );
  assertEquals(command, "holdfast derive --json --branch d --yes -- touch -- x");
  exits(0, follow(repo, command));
  assert(repo.files("d").includes("x"));
});

test("a refusal that a flag mends offers the command with that flag, but no waiver", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  repo.lane("a", { "a.txt": "a\n" }).write({ "edit.txt": "edit\n" });
  repo.git("worktree", "lock", repo.lane("b", { "b.txt": "b\n" }).path);
  const [command] = remediesOf(1, repo.holdfast("drop", "a", "--json"));
  assertEquals(command, "holdfast drop a --json --allow-dirty --yes");
  assertEquals(exits(0, follow(repo, command)).json.dropped, ["a"]);
  assertMatch(remediesOf(1, repo.holdfast("drop", "b", "--json")).join(), /^Add --unlock, if /);
});

test("a suggested command gets the caller's -C, --target and --fetch where it takes them", (sandbox) => {
  install(sandbox);
  const { repo } = team(sandbox);
  exits(0, repo.json("clean", "--fetch"));
  repo.git("branch", "release");
  repo.lane("a", { "a.txt": "a\n" });
  const status = ["-C", "repo", "status", "--target", "release", "--fetch"];
  repo.git("push", "-q", "origin", "release");
  const { action } = exits(0, sandbox.holdfast(...status, "--json")).json.next;
  assertEquals(action, "holdfast -C repo land a --target release --yes");
  assertStringIncludes(sandbox.holdfast(...status).stdout, `Next: ${action}\n`);
  assertEquals(
    remediesOf(1, sandbox.json("-C", "repo", "update", "nope", "--target", "release", "--fetch")),
    [
      "holdfast -C repo status --target release --fetch",
      "holdfast -C repo log",
    ],
  );
  const unknown = repo.json("verify", "nope", "--target", "origin/main");
  assertEquals(remediesOf(1, unknown)[0], "holdfast status");
  const [, undo] = /To take it back: (.*)/.exec(exits(0, follow(sandbox, action)).stderr);
  assertEquals([repo.files("release").includes("a.txt"), repo.files("main").includes("a.txt")], [
    true,
    false,
  ]);
  exits(0, follow(sandbox, undo));
  assert(repo.branches().includes("a"));
});

test("a -C that the command has removed gives way to the repository", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  const lane = repo.lane("a", { "src/a.txt": "a\n" });
  const { stderr } = exits(0, sandbox.holdfast("-C", "lanes/a/src", "drop", "--yes"));
  assert(!lane.has());
  exits(0, follow(sandbox, /To take it back: (.*)/.exec(stderr)[1]));
  assert(lane.has("src/a.txt") && !repo.has("src"));
});

test("a lane whose name looks like a flag stays a lane", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  for (const name of ["-main", "--all"]) {
    const lane = repo.lane("plain", { [`${name}.txt`]: "x\n" });
    repo.git("update-ref", `refs/heads/${name}`, "plain");
    lane.git("symbolic-ref", "HEAD", `refs/heads/${name}`);
    repo.git("branch", "-D", "plain");
    assertEquals(nextOf(repo), `holdfast land --yes -- ${name}`);
    const [command] = remediesOf(1, repo.holdfast("land", "--json", "--", name));
    assertEquals(exits(0, follow(repo, command)).json.lanes.map((row) => row.name), [name]);
  }
});

test("a mission does not land on the target that status was asked about", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {} });
  mission.build("WP01");
  mission.ok("accept");
  repo.git("branch", "release");
  const { next } = exits(0, repo.json("status", "--target", "release")).json;
  assertEquals(next.action, "holdfast land --mission demo --yes");
});

test("doctor, gc, clean --stale and the briefing suggest commands that run", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  const run = (...words) => sandbox.holdfast("-C", "repo", "--json", ...words);
  repo.lane("empty");
  sandbox.write({ "lanes/empty": null });
  const [{ remedy }] = exits(1, run("doctor")).json.findings;
  assertEquals(remedy, "holdfast -C repo doctor --fix --yes");
  exits(0, follow(sandbox, remedy));

  repo.lane("a", { "a.txt": "a\n" });
  const briefing = repo.sh(`echo '{"hook_event_name":"SessionStart"}' | holdfast hook claude`);
  assertStringIncludes(briefing, "carry on: holdfast land a --yes (");
  exits(0, follow(sandbox, exits(0, run("clean", "a", "--stale", "0")).json.commands[0]));
  assert(!repo.branches().includes("a"));
  exits(0, follow(sandbox, exits(0, run("gc", "--all", "--yes")).json.kept[0].remedies[0]));
  assert(repo.branches().includes("a"));
});

testWith(["script"], "a caller at a terminal is left to answer the question", async (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  repo.lane("a", { "a.txt": "a\n" });
  assertStringIncludes((await terminal(repo, "holdfast status").end()).stdout, "Next: holdfast land a\r\n");
  assertEquals(nextOf(repo), "holdfast land a --yes");
});

Deno.test("an added flag replaces its like, and is not added to a command that lacks it", async () => {
  const spelled = async (line, remedy) =>
    (await spellerFor(parseCommandLine(line.split(" "), COMMANDS), COMMANDS))(remedy);
  assertEquals(await spelled("land a --push -y", again(["--no-push"])), "holdfast land a --yes --no-push");
  assertEquals(await spelled("land --dry-run", again(["--keep"])), "holdfast land --dry-run --keep");
  assertEquals(
    await spelled("wait k3", again(["--skip-failing"])),
    "Run that land again with --skip-failing",
  );
  assertEquals(
    await spelled("verify --target b --fetch", holdfast(["verify", "-x", "--target", "c"], "", ["doctor"])),
    "holdfast verify --target c --fetch -- -x && holdfast doctor",
  );
});
