// `exec`, and `start NAME -- COMMAND`.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";
import { terminal } from "../support/terminal.ts";
import { install, testWith } from "../support/tools.ts";

const WHERE = ["sh", "-c", 'echo "$HOLDFAST_LANE $HOLDFAST_PORT $PWD $(pwd -P)"'];
const lineOf = ({ name, port, path }) => `${name} ${port} ${path} ${path}\n`;

test.quick("start runs a command in the new lane, after setup, and exits as it does", (sandbox) => {
  const repo = sandbox.repo("repo", { "holdfast.jsonc": '{"setup": "echo ready >made"}' });
  const { stdout } = exits(0, repo.holdfast("start", "a", "--", ...WHERE));
  assertEquals(stdout, lineOf(repo.json("path", "a").json));

  const { json, stderr } = exits(7, repo.json("start", "b", "--", "sh", "-c", "cat made; exit 7"));
  assertEquals([json.ok, json.name, json.exitCode, json.lanes[0].exitCode], [false, "b", 7, 7]);
  assertStringIncludes(stderr, "ready\n");
  const [remedy] = exits(1, repo.json("start", "b", "--", "cat", "made")).json.error.remedies;
  assertEquals(remedy, "holdfast exec b -- cat made");
  exits(2, sandbox.unchangedBy(() => repo.json("start", "--", "c")));
});

test("exec takes names, folders, globs, the current lane and --all", (sandbox) => {
  const repo = sandbox.repo();
  const [one, two] = [repo.lane("agent/one", { "sub/f": "" }), repo.lane("agent/two"), repo.lane("other")];
  repo.git("branch", "agent/parked");
  repo.git("worktree", "add", "--quiet", "--detach", "../loose");
  const seen = (folder, ...words) => exits(0, folder.holdfast("exec", ...words, "--", ...WHERE)).stdout;
  const lines = (...names) => names.map((name) => lineOf(repo.json("path", name).json)).join("");
  assertEquals(seen(repo, "other", two.path, "other"), lines("other", "agent/two"));
  assertEquals(seen(repo, "agent/*"), lines("agent/one", "agent/two"));
  assertEquals(seen(one.at("sub")), lines("agent/one"));
  assertEquals(seen(repo, "../loose"), lines("../loose"));
  assertEquals(seen(one, "--all"), lines("agent/one", "agent/two", "other"));

  sandbox.write({ "lanes/other": null });
  const { json } = exits(0, repo.json("exec", "--all", "--", "true"));
  assertEquals(json.lanes.length, 2);
  assertStringIncludes(json.warnings[0], "holdfast start other --recover");
});

test("exec runs nothing if it refuses one lane", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a");
  repo.git("branch", "parked");
  const codeOf = (...words) => sandbox.unchangedBy(() => repo.json("exec", "a", ...words)).json.error.code;
  const touch = ["--", "touch", "ran"];
  assertEquals(
    [
      codeOf("nope", ...touch),
      codeOf("x*", ...touch),
      codeOf("parked", ...touch),
      codeOf("--all", ...touch),
      codeOf("ls"),
    ],
    ["unknown-lane", "unknown-lane", "no-worktree", "usage", "usage"],
  );
});

test("a failure stops no other lane, and the first one gives the exit code", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a").script("run", "true");
  repo.lane("b").script("run", "kill -TERM $$");
  repo.lane("c");
  repo.lane("d").write({ run: "" });
  repo.lane("e").script("run", "rm -r ../f; exit 5");
  repo.lane("f");
  const { json, stderr } = exits(143, repo.json("exec", "--all", "--", "./run"));
  assertEquals(json.lanes.map(({ exitCode }) => exitCode), [0, 143, 127, 126, 5, 127]);
  assertStringIncludes(stderr, "f was removed before its turn");
  assertStringIncludes(exits(127, repo.holdfast("exec", "a", "--", "echo hi")).stderr, "sh -c 'echo hi'");
});

test("the command gets its words and input as they are, and git there sees the lane", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  repo.lane("$(a)");
  const words = ["$(id)", "two words", "--json", "--", ""];
  assertEquals(
    repo.holdfast("exec", "$(a)", "--", "printf", "[%s]", ...words).stdout,
    `[${words.join("][")}]`,
  );
  assertEquals(repo.sh("echo typed | holdfast exec --all -- cat"), "typed");
  assertEquals(repo.sh('GIT_DIR="$PWD/.git" holdfast exec --all -- git branch --show-current'), "$(a)");
});

test("an agent that start runs can land its own lane", (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  const agent = "echo a >a && git add a && git commit -qm a && holdfast land --yes";
  exits(0, repo.holdfast("start", "a", "--", "sh", "-c", agent));
  assertEquals(repo.read("a"), "a\n");
});

test("SIGTERM reaches the command, and no other lane gets its turn", async (sandbox) => {
  const repo = sandbox.repo();
  const [a, b] = [repo.lane("a"), repo.lane("b")];
  const script = `trap 'touch ended; exit' TERM; touch began; ${untilExists(sandbox.file("never"))}`;
  const { child, done } = repo.spawn(BINARY, ["exec", "--all", "--json", "--", "sh", "-c", script]);
  await until(() => a.has("began"));
  child.kill("SIGTERM");
  assertEquals([(await done).json.error.code, a.has("ended"), b.has("began")], ["interrupted", true, false]);
});

testWith(["script"], "the command has the terminal, and may go on after Ctrl-C", async (sandbox) => {
  install(sandbox);
  const repo = sandbox.repo();
  const agent = sandbox.script(
    "agent",
    `trap 'echo caught; hit=1' INT; [ -t 0 ] && [ -t 1 ] && echo ask; until [ "$hit" ]; do sleep 0.05; done
     sleep 0.5; read -r word </dev/tty; echo "got $word"`,
  );
  const screen = terminal(repo, `exec holdfast start a -- '${agent}'`);
  await screen.shows("ask");
  await screen.type("\x03");
  await screen.shows("caught");
  await screen.type("yes\n");
  const { stdout } = exits(0, await screen.end());
  assertStringIncludes(stdout, "got yes");
  assert(!stdout.split("ask")[1].includes("Checking"), stdout);
});
