// `copy` and `setup` in a conflict's checkout.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { clash, configured, resolveIn, stopAtConflict, warned } from "../support/scratch.ts";

test("a conflict's checkout is set up once, with no lock on the target, before anyone gets it", (box) => {
  const landOther = `'${BINARY}' -C '${box.file("repo")}' land other --yes`;
  const config = {
    copy: [".env"],
    setup: `mkdir deps && cp .env deps/installed && ${landOther}`,
    disposable: ["deps"],
  };
  const repo = configured(box, config, { ".gitignore": ".env\ndeps/\n" }).write({ ".env": "key\n" });
  clash(repo).branch("other", { other: "x\n" });
  const { checkout, json } = stopAtConflict(repo, "land", "a");
  assertEquals([checkout.read("deps/installed"), repo.has("other"), warned(json)], ["key\n", true, ""]);
  assertEquals(warned(stopAtConflict(repo, "resume").json), "");
  const { trash } = exits(0, repo.json("abort")).json;
  assertEquals([box.sh(`cat '${trash}/files/.env'`), box.sh("find . -name installed")], ["key", ""]);
});

test("what setup writes is no part of the resolution, even after git add -A", (box) => {
  const setup =
    'echo s > f; git add f; echo s > lock; rm -r dir; ln -s "$HOME" dir; mkdir gen; touch gen/code made notes';
  const repo = clash(configured(box, { setup }, { lock: "1\n", "dir/.gitconfig": "x\n" }));
  const resolve =
    "grep -q '^<<<<<<<' f && echo both > f && echo mine > notes && touch gen/mine && git add -A";
  const { json } = exits(0, repo.json("land", "a", "--resolve", resolve));
  assertMatch(warned(json), /Setup changed tracked files: dir\/.gitconfig, f, lock\./);
  assertMatch(warned(json), /not part of the resolution: gen\/code, made\./);
  assertEquals(repo.git("diff", "--name-only", "main^", "main"), "f\ngen/mine\nnotes");
  assertStringIncludes(box.read("home/.gitconfig"), "[user]");
});

test("files that setup left unstaged draw no warning, and a forgotten one does", (box) => {
  const repo = clash(configured(box, { setup: "mkdir gen; touch gen/code made" }));
  const { checkout } = stopAtConflict(repo, "land", "a");
  resolveIn(checkout.write({ forgotten: "x\n" }));
  assertEquals(exits(0, repo.json("resume")).json.warnings, [
    "Not added, so not part of the resolution: forgotten.",
  ]);
});

test("a setup that fails warns, and the conflict can be resolved", (box) => {
  const repo = clash(configured(box, { setup: "echo cannot parse; exit 7" }));
  const { stderr, json } = exits(3, repo.json("land", "a"));
  assertMatch(stderr, /not set up: setup exited with 7.*\n.*cannot parse/);
  box.sh(`cd '${json.conflict.worktree}'; echo both > f; git add f`);
  exits(0, repo.json("resume"));
});

test("a lane that is skipped gets no setup", (box) => {
  const repo = clash(configured(box, { setup: 'touch "$TMPDIR/ran"' }));
  repo.branch("b", { b: "x\n" });
  exits(4, repo.json("land", "a", "b", "--skip-failing"));
  assertEquals(box.has("tmp/ran"), false);
});

/** Kills a landing in the middle of its conflict's setup. Returns that checkout. */
function killedInSetup(box) {
  const setup =
    'echo s >> lock; echo s >> made; test -f "$TMPDIR/killed" && exec touch ready; pwd > "$TMPDIR/killed"; ' +
    'kill -9 "$(cat "$TMPDIR/pid")"; sleep 600';
  const repo = clash(configured(box, { setup }, { lock: "1\n", g: "g\n", ".gitignore": "ready\n" }));
  box.onGitCall("*reset*", 'echo $PPID > "$TMPDIR/pid"');
  assertEquals(repo.json("land", "a").signal, "SIGKILL");
  return { repo, checkout: box.at(box.read("tmp/killed").trim().slice(box.path.length)) };
}

test("killed during setup, the same command finishes it, and loses no edit made meanwhile", (box) => {
  const { repo, checkout } = killedInSetup(box);
  checkout.write({ g: "an early edit\n", f: "both\n" });
  const { stderr } = exits(3, repo.json("land", "a"));
  assertEquals(box.sh(`cat '${/since it began is in (.*?): /.exec(stderr)[1]}/g'`), "an early edit");
  assertEquals([checkout.has("ready"), checkout.read("lock"), checkout.read("made")], [true, "1\n", "s\n"]);
  checkout.git("add", "--all");
  exits(0, repo.json("resume"));
  assertEquals([repo.git("diff", "--name-only", "main^", "main"), repo.read("f")], ["f", "both\n"]);
});

test("an index.lock that a kill during setup left does not stop the next setup", (box) => {
  const { repo, checkout } = killedInSetup(box);
  checkout.sh('touch "$(git rev-parse --git-path index.lock)"');
  assertEquals(exits(3, repo.json("land", "a")).json.error.code, "conflict");
  assertEquals([checkout.has("ready"), checkout.read("lock")], [true, "1\n"]);
});

test("after a kill during setup, the edits of someone who has staged a resolution stay where they are", (box) => {
  const { repo, checkout } = killedInSetup(box);
  resolveIn(checkout.write({ g: "mine\n" }));
  assertStringIncludes(exits(3, repo.json("resume")).json.error.message, "not staged: g, lock");
  assertEquals([checkout.read("g"), checkout.git("show", ":f")], ["mine\n", "both"]);
});
