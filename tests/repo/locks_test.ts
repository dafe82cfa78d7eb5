import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { killedAt, PUBLISH } from "../support/landing.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";

const start = (repo, ...args) => repo.spawn(BINARY, [...args, "--yes", "--json"]);
const ticketsOf = (repo) =>
  repo.sh("grep -l 'target main' .git/holdfast/locks/*.lock 2>/dev/null || :").split("\n").filter(Boolean);

/** A landing that holds the target's lock, in its check, until it is let go. */
async function holder(box, repo, lane) {
  const running = start(
    repo,
    "land",
    lane,
    "--check",
    `touch '${box.file("tools/in")}'; ${untilExists(box.file("tools/go"))}`,
  );
  box.write({ "tools/.keep": "" });
  await until(() => box.has("tools/in"));
  return { ...running, release: () => (box.write({ "tools/go": "" }), running.done) };
}

function withLanes(box, names) {
  const repo = box.repo();
  for (const name of names) repo.lane(name, { [name]: "x\n" });
  return repo;
}

test.quick("the same landing twice at once lands once", async (box) => {
  const repo = withLanes(box, ["a"]);
  const results = await Promise.all([1, 2, 3].map(() => start(repo, "land", "a").done));
  assertEquals(new Set(results.map((result) => exits(0, result).json.after)), new Set([repo.tip("main")]));
  assertEquals(repo.git("rev-list", "--count", "--merges", "main"), "1");
});

test("twenty landings at once all land, one after another", async (box) => {
  const names = Array.from({ length: 20 }, (_, at) => `lane${at}`);
  const repo = withLanes(box, names);
  const results = await Promise.all(names.map((name) => start(repo, "land", name).done));
  assertEquals(new Set(results.map((result) => exits(0, result).json.before)).size, 20);
  assertEquals([repo.files("main").length, repo.status(), repo.branches()], [21, "", ["main"]]);
});

test("callers queue in order behind a living owner, who is never taken over", async (box) => {
  const repo = withLanes(box, ["first", "b", "c", "d"]);
  const owner = await holder(box, repo, "first");
  owner.child.kill("SIGSTOP");
  const timedOut = box.unchangedBy(() => repo.json("land", "b", "--wait", "0.3"));
  owner.child.kill("SIGCONT");
  assertStringIncludes(exits(1, timedOut).json.error.message, `process ${owner.child.pid}`);

  const queue = [];
  for (const name of ["d", "b", "c"]) {
    queue.push(start(repo, "land", name).done);
    await until(() => ticketsOf(repo).filter((path) => !/\.0\./.test(path)).length === queue.length + 1);
  }
  for (const result of await Promise.all([owner.release(), ...queue])) exits(0, result);
  assertEquals(repo.git("log", "--merges", "--first-parent", "--reverse", "--format=%s").match(/'\w+'/g), [
    "'first'",
    "'d'",
    "'b'",
    "'c'",
  ]);
});

test("a dead owner is taken over, also by two at once", async (box) => {
  const repo = withLanes(box, ["dead", "b", "c"]);
  const owner = await holder(box, repo, "dead");
  owner.child.kill("SIGKILL");
  await owner.done;
  const alone = `mkdir '${box.file("tools/busy")}' &&
    until [ "$(grep -l 'target main' '${
    repo.file(".git/holdfast/locks")
  }'/*.lock | wc -l)" -ge 2 ] || [ -e b -a -e c ]
    do sleep 0.05; done && rmdir '${box.file("tools/busy")}'`;
  for (
    const result of await Promise.all(
      ["b", "c"].map((name) => start(repo, "land", name, "--check", alone).done),
    )
  ) exits(0, result);
  assertEquals(repo.files("main"), ["README.md", "b", "c"]);
});

test("abort frees only its own lock, and does not wait for another landing", async (box) => {
  const repo = withLanes(box, ["a", "b"]);
  const id = killedAt(repo, PUBLISH, "before", "land", "a");
  const owner = await holder(box, repo, "b");
  const tickets = ticketsOf(repo);
  const aborted = repo.json("abort", id, "--wait", "0");
  const ticketsAfter = ticketsOf(repo);
  exits(0, await owner.release());
  exits(0, aborted);
  assertEquals([ticketsAfter, repo.files("main"), repo.branches()], [tickets, ["README.md", "b"], [
    "a",
    "main",
  ]]);
});

test("abort with nothing open leaves the user's own merge alone", (box) => {
  const repo = withLanes(box, ["a"]);
  repo.git("merge", "-q", "--no-ff", "--no-commit", "a");
  box.unchangedBy(() => exits(1, repo.json("abort")));
});

test("a hook that queues behind the landing which runs it is told so, and does not hang it", (box) => {
  const repo = withLanes(box, ["a", "b"]);
  repo.script(".git/hooks/post-merge", `rm "$0"; '${BINARY}' land b --yes --wait 20`);
  assertMatch(exits(0, repo.json("land", "a")).json.warnings[0], /started this command/);
});
