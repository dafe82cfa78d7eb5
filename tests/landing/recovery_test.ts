// Picking a landing up after a kill, a race, or a mistaken remedy.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import {
  assertNoAdviceToCommitOrDiscard,
  killedAfterPublish,
  killedAt,
  PUBLISH,
  states,
  SYNC,
} from "../support/landing.ts";
import { BINARY, exits, findTool, STRATEGIES, test } from "../support/sandbox.ts";
import { needs } from "../support/tools.ts";

function scene(box) {
  const repo = box.repo("repo", { "README.md": "read me\n", f: "old\n" });
  const lane = repo.lane("a", { f: "new\n", added: "added\n" });
  return { repo, lane, before: repo.tip("main") };
}

function assertLanded(repo, status = "") {
  assertEquals([repo.read("f"), repo.read("added"), repo.status(), repo.branches()], [
    "new\n",
    "added\n",
    status,
    ["main"],
  ]);
  assert(!repo.has(".git/index.lock"));
}

const journalOf = (id) => `.git/holdfast/landings/open/${id}.json`;

test.quick("killed after the ref moved, one resume finishes, and until then nobody can commit", (box) => {
  const { repo } = scene(box);
  const id = killedAfterPublish(repo, "a");
  assertEquals(repo.tryGit("commit", "-qm", "oops").code, 128);
  assertEquals(box.unchangedBy(() => exits(3, repo.holdfast("resume"))).stdout, "");
  const { stderr, json } = exits(0, repo.json("resume"));
  assertMatch(stderr, /its journal[^]*Done: .*main moved[^]*Remaining: .*checkouts/);
  assertEquals(json.id, id);
  assertLanded(repo);
  for (const command of ["resume", "abort"]) {
    assertMatch(exits(1, repo.json(command)).json.error.message, new RegExp(`${id}.* landed`));
  }
});

for (
  const [what, change, status] of [["an edit", "mine\n", " M README.md"], [
    "a deletion",
    null,
    " D README.md",
  ]]
) {
  test(`${what} in a lagging checkout is refused, and --keep-edits carries it`, (box) => {
    const { repo } = scene(box);
    const id = killedAfterPublish(repo, "a");
    repo.write({ "README.md": change });
    for (const args of [["resume"], ["land", "a"]]) {
      const refused = box.unchangedBy(() => exits(3, repo.json(...args)));
      assertStringIncludes(refused.json.error.message, "README.md");
      assertEquals(refused.json.error.remedies, [
        `holdfast resume ${id} --keep-edits --yes`,
        `holdfast undo ${id} --yes`,
      ]);
      assertNoAdviceToCommitOrDiscard(refused);
    }
    exits(0, repo.json("resume", id, "--keep-edits"));
    assertLanded(repo, status);
  });
}

test("an edit to an incoming path is never carried, and each remedy keeps it", (box) => {
  for (const way of ["undo", "move"]) {
    const repo = box.repo(way, { f: "old\n" });
    repo.branch("a", { f: "new\n", added: "added\n" });
    const id = killedAfterPublish(repo, "a");
    repo.write({ f: "mine\n" });
    assertNoAdviceToCommitOrDiscard(box.unchangedBy(() => exits(3, repo.json("resume", "--keep-edits"))));
    if (way === "undo") {
      exits(0, repo.json("undo", id));
      assertEquals([repo.read("f"), repo.status(), repo.branches()], ["mine\n", " M f", ["a", "main"]]);
    } else {
      repo.sh("mv f ../f.mine");
      exits(0, repo.json("doctor", "--fix", "--keep-edits"));
      exits(0, repo.json("resume"));
      assertLanded(repo);
    }
  }
});

for (const strategy of STRATEGIES) {
  test(`${strategy}: committed phantom deletions are seen; --reapply mends them and undo just closes`, (box) => {
    for (const way of ["reapply", "undo"]) {
      const repo = box.repo(way, { f: "old\n" });
      repo.branch("a", { f: "new\n", added: "added\n" });
      const id = killedAfterPublish(repo, "a", "--strategy", strategy);
      repo.sh("rm .git/index.lock; git commit -qm 'what status showed'");
      const tip = repo.tip("main");
      const { json } = box.unchangedBy(() => exits(3, repo.json("resume")));
      assertEquals([json.error.code, states(json)], ["content-lost", { a: "reverted" }]);
      if (way === "reapply") {
        exits(0, repo.json("resume", id, "--reapply"));
        assertLanded(repo);
        exits(0, repo.json("undo"));
        assertEquals([repo.files("main"), repo.status()], [["f"], ""]);
      } else {
        exits(0, repo.json("undo"));
        assertEquals([repo.tip("main"), repo.branches(), repo.status()], [tip, ["a", "main"], ""]);
      }
    }
  });
}

test.quick("a commit to the target between plan and publish survives, and resume lands on top", (box) => {
  const { repo } = scene(box);
  box.onGitCall("*fast-import*", `cd '${repo.path}'; echo x > racer; git add racer; git commit -qm racer`);
  const { json } = exits(3, repo.json("land", "a", "--check", `echo run >> '${box.file("runs")}'`));
  assertEquals([json.error.code, repo.git("log", "-1", "--format=%s")], ["target-moved", "racer"]);
  exits(0, repo.json("resume"));
  assertLanded(repo);
  assertEquals([repo.has("racer"), box.read("runs")], [true, "run\nrun\n"]);
});

test("the compare-and-swap loses to a ref move at the last instant, with no retry", (box) => {
  const { repo } = scene(box);
  const racer = repo.git("commit-tree", "main^{tree}", "-p", "main", "-m", "racer");
  box.onGitCall(PUBLISH, `git update-ref refs/heads/main ${racer}`);
  exits(3, repo.json("land", "a"));
  assertEquals([repo.tip("main"), repo.has(".git/index.lock")], [racer, false]);
  exits(0, repo.json("land", "a"));
  assertEquals(repo.tip("main^"), racer);
});

test.quick("a bare resume keeps the saved target and strategy", (box) => {
  const { repo, before } = scene(box);
  repo.git("branch", "develop");
  killedAt(repo, PUBLISH, "before", "land", "a", "--target", "develop", "--strategy", "rebase");
  exits(0, repo.json("resume"));
  assertEquals(
    [repo.tip("main"), repo.git("log", "-1", "--format=%P", "develop"), repo.show("develop", "f")],
    [before, before, "new\n"],
  );
});

for (
  const [what, content] of Object.entries({
    empty: "",
    garbage: "\0\0{]",
    "cut short": '{"format": 1, "id": "x"}',
    deleted: null,
  })
) {
  test(`a journal that is ${what} is passed over, and the refs finish the landing after git gc`, (box) => {
    const { repo } = scene(box);
    const id = killedAfterPublish(repo, "a", "--strategy", "squash");
    for (const file of repo.sh("find .git/holdfast -name '*.json'").split("\n")) {
      repo.write({ [file]: content });
    }
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    const { stderr } = exits(0, repo.json("resume"));
    assertStringIncludes(stderr, "from git's refs");
    if (content !== null) assertStringIncludes(stderr, `${repo.file(journalOf(id))} is unreadable`);
    assertLanded(repo);
    exits(0, repo.json("undo"));
  });
}

test("a journal from a newer holdfast, or with unknown commits, is refused untouched", (box) => {
  const { repo } = scene(box);
  const id = killedAt(repo, PUBLISH, "before", "land", "a");
  const journal = JSON.parse(repo.read(journalOf(id)));
  repo.write({ [journalOf(id)]: JSON.stringify({ ...journal, format: 99 }) });
  assertEquals(box.unchangedBy(() => repo.json("resume")).json.error.code, "newer-format");
  repo.write({ [journalOf(id)]: JSON.stringify({ ...journal, candidate: "1".repeat(40) }) });
  const { error } = box.unchangedBy(() => exits(3, repo.json("resume"))).json;
  assertEquals(error.code, "unknown-commits");
  repo.sh(error.remedies[1]);
  exits(0, repo.json("resume"));
  assertLanded(repo);
});

test("another land that names a lane of an open landing is refused with its id", (box) => {
  const { repo } = scene(box);
  repo.branch("b", { b: "b\n" });
  const id = killedAt(repo, PUBLISH, "before", "land", "a");
  assertStringIncludes(box.unchangedBy(() => exits(1, repo.json("land", "a", "b"))).json.error.message, id);
  exits(0, repo.json("land", "b"));
  assertEquals(exits(0, repo.json("land", "a")).json.id, id);
  assertLanded(repo);
});

test("the next caller finishes a lagging sync where that is safe, and refuses where it is not", (box) => {
  const { repo } = scene(box);
  repo.branch("b", { b: "b\n" });
  const id = killedAfterPublish(repo, "a");
  repo.write({ "README.md": "mine\n" });
  assertStringIncludes(
    box.unchangedBy(() => exits(1, repo.json("land", "b"))).json.error.remedies[0],
    `resume ${id}`,
  );
  repo.write({ "README.md": "read me\n" });
  exits(0, repo.json("land", "b"));
  exits(0, repo.json("resume"));
  assertLanded(repo);
});

test("a failing filter tears the sync; resume finishes it, and undo rolls it back", (box) => {
  for (const command of ["resume", "undo"]) {
    const repo = box.repo(command, { f: "old\n", ".gitattributes": "*.big filter=x\n" });
    repo.branch("a", { added: "added\n", f: "new\n", "z.big": "big\n" });
    for (const [key, value] of Object.entries({ clean: "cat", smudge: "false", required: "true" })) {
      repo.git("config", `filter.x.${key}`, value);
    }
    // In one process, git writes the files in order, so some are there when the filter fails.
    repo.git("config", "checkout.workers", "1");
    const failed = exits(3, repo.json("land", "a"));
    assertEquals([failed.json.error.code, repo.has("added")], ["sync-failed", true]);
    assertNoAdviceToCommitOrDiscard(failed);
    exits(3, repo.json("resume"));
    if (command === "resume") repo.git("config", "filter.x.smudge", "cat");
    exits(0, repo.json(command));
    assertEquals(
      [repo.status(), repo.read("f"), repo.has("z.big")],
      command === "resume" ? ["", "new\n", true] : ["", "old\n", false],
    );
  }
});

test("a half-written file is saved before the sync is finished, even with our lock deleted", (box) => {
  const { repo } = scene(box);
  killedAt(repo, SYNC, "before", "land", "a");
  repo.write({ f: "ne", added: "added\n", ".git/index.lock": null });
  exits(0, repo.json("resume"));
  assertLanded(repo);
  assertEquals(repo.sh("cat .git/holdfast/trash/*/torn-*/f"), "ne");
});

test("a hook that rejects the move is a refusal that leaves nothing behind", (box) => {
  const { repo } = scene(box);
  repo.script(".git/hooks/reference-transaction", `[ "$1" != prepared ] || ! grep -q refs/heads/main`);
  box.unchangedBy(() => exits(1, repo.json("land", "a")));
});

test("git's own stale locks are cleared if our killed git left them, and not otherwise", (box) => {
  const { repo } = scene(box);
  const pids = `kill -9 $(ps -o ppid= -p $PPID) $PPID`;
  repo.script(
    ".git/hooks/reference-transaction",
    `[ "$1" = prepared ] && grep -q refs/heads/main && rm "$0" && ${pids}; exit 0`,
  );
  assertEquals(repo.json("land", "a").signal, "SIGKILL");
  assert(repo.has(".git/refs/heads/main.lock"));
  exits(0, repo.json("resume"));
  assertLanded(repo);

  repo.branch("b", { b: "b\n" });
  killedAt(repo, PUBLISH, "before", "land", "b");
  repo.write({ ".git/refs/heads/main.lock": "" });
  assertStringIncludes(exits(3, repo.json("resume")).json.error.message, "main.lock");
  assert(repo.has(".git/refs/heads/main.lock"));
}, needs("ps"));

for (const signal of ["SIGINT", "SIGTERM"]) {
  for (const [where, pattern] of Object.entries({ build: "*fast-import*", publish: PUBLISH })) {
    test(`${signal} during the ${where} stops at a safe point, with exit 3 and the way on`, (box) => {
      const { repo } = scene(box);
      box.onGitCall(pattern, `kill -s ${signal.slice("SIG".length)} $PPID`);
      const { json } = exits(3, repo.json("land", "a"));
      assertEquals([json.error.code, json.error.remedies[0], repo.status()], [
        "interrupted",
        `holdfast resume ${json.id} --yes`,
        "",
      ]);
      assertEquals(repo.has("added"), where === "publish");
      exits(0, repo.json("resume"));
      assertLanded(repo);
    });
  }
}

const CAN_MOUNT = findTool("unshare") &&
  new Deno.Command("unshare", { args: ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"], stderr: "null" })
    .outputSync().success;

test(
  "a disk that fills up at any point loses nothing, and the landing finishes once there is room",
  (box) => {
    const repo = box.repo("template", { f: "old\n" });
    repo.branch("a", { f: "new\n", large: "some text\n".repeat(4000) });
    fs.mkdirSync(box.file("disk"));
    const script = `mount -t tmpfs -o size=2m none disk; cd disk
    for room in 0 4 8 12 16 20 24 32 40 48 56 64 80 96 400; do
      rm -rf repo; cp -a ../template repo; head -c $((room * 1024)) /dev/zero > room
      cat /dev/zero > filler 2>/dev/null || rm room
      '${BINARY}' -C repo land a --yes --json 2>/dev/null || :
      rm filler; '${BINARY}' -C repo land a --yes --quiet >/dev/null
      test "$(cat repo/f; git -C repo status --short; git -C repo branch)" = "new\n* main"; git -C repo fsck --no-dangling
    done`;
    const answers = exits(0, box.run("unshare", ["-rm", "sh", "-ec", script])).stdout.trim().split("\n").map((
      line,
    ) => JSON.parse(line));
    const codes = answers.map(({ error }) => error?.code ?? "landed");
    assert(
      codes.includes("disk-full") && codes.includes("sync-failed") && !codes.includes("internal"),
      codes.join(),
    );
  },
  { ignore: !CAN_MOUNT },
);

test("a landing's --accept-loss does not cover its own content; only resume's does", (box) => {
  const { repo } = scene(box);
  killedAfterPublish(repo, "a", "--accept-loss");
  repo.sh("rm .git/index.lock; git commit -qm 'what status showed'");
  for (const args of [["resume"], ["land", "a", "--accept-loss"]]) {
    box.unchangedBy(() => exits(3, repo.json(...args)));
  }
  exits(0, repo.json("resume", "--accept-loss"));
});

test("resume --reapply also restores a lane that had landed before the landing", (box) => {
  const { repo } = scene(box);
  repo.branch("early", { early: "x\n" });
  repo.git("merge", "-q", "--no-ff", "--no-edit", "early");
  killedAfterPublish(repo, "a", "early");
  exits(0, repo.json("doctor", "--fix"));
  repo.commit({ early: null });
  exits(3, repo.json("resume"));
  exits(0, repo.json("resume", "--reapply"));
  assert(repo.has("early"));
});

test("staging the removal of what just landed is an edit, not a lag", (box) => {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.branch(name, { [name]: "x\n" });
  exits(0, repo.json("land", "a"));
  repo.git("rm", "-q", "a");
  exits(0, repo.json("doctor"));
  exits(0, repo.json("land", "b"));
  assertEquals(repo.status(), "D  a");
});

test("with the journal unreadable and the pin gone too, the trailers finish the landing and keep the lanes", (box) => {
  const { repo } = scene(box);
  const id = killedAfterPublish(repo, "a", "--strategy", "squash");
  repo.write({ [journalOf(id)]: "" }).git("update-ref", "-d", `refs/holdfast/open/${id}`);
  const { json } = exits(0, repo.json("resume"));
  assertEquals([json.id, states(json), repo.status(), repo.branches()], [id, { a: "landed" }, "", [
    "a",
    "main",
  ]]);
  exits(0, repo.json("undo"));
  assert(!repo.has("added"));
});

test("the same command finishes a landing whose deleted lane has an older tip on the remote", (box) => {
  const repo = box.repo();
  repo.branch("a", [{ a: "1\n" }, { a: "2\n" }]);
  repo.git("update-ref", "refs/remotes/origin/a", "a^");
  repo.script(
    ".git/hooks/reference-transaction",
    `[ "$1" = committed ] && grep -q ' refs/heads/a$' &&
    mv "$0" "$0.used" && kill -9 $(ps -o ppid= -p $PPID); exit 0`,
  );
  assertEquals([repo.json("land", "a").signal, repo.branches()], ["SIGKILL", ["main"]]);
  const [{ id }] = repo.json("log").json.landings;
  assertEquals(exits(0, repo.json("land", "a")).json.id, id);
}, needs("ps"));

test("a resolution that has failed the check outlives git gc", (box) => {
  const repo = box.repo();
  repo.branch("a", { f: "lane\n" });
  repo.commit({ f: "main\n" });
  const { worktree } = exits(3, repo.json("land", "a", "--check", "! grep -q wrong f")).json.conflict;
  box.sh(`cd '${worktree}'; echo wrong >f; git add f`);
  assertEquals(exits(3, repo.json("resume")).json.error.code, "check-failed");
  repo.git("gc", "--quiet", "--prune=now");
  box.sh(`cd '${worktree}'; echo right >f; git add f`);
  exits(0, repo.json("resume"));
  assertEquals(repo.read("f"), "right\n");
});
