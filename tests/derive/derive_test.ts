// What a step is given, and what becomes of what it leaves.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import {
  assertHas,
  assertMirrors,
  derive,
  deriveArgs,
  history,
  line,
  notesStep,
  sideRefs,
  STATE,
  stopAt,
  takeRuns,
  TANGLE,
} from "../support/derive.ts";
import { BINARY, exits, GIVE_UP_SECONDS, REAL_GIT, test } from "../support/sandbox.ts";

test.quick("each commit of a tangled history runs once, and the derived parents mirror its parents", (sandbox) => {
  const repo = history(sandbox, TANGLE);
  const { json, stderr } = exits(0, derive(repo, notesStep(sandbox)));
  assertStringIncludes(stderr, "10 commits in 9 segments");
  assertHas(json, {
    mode: "fresh",
    total: 10,
    done: 10,
    remaining: 0,
    ran: 10,
    cost: 2.5,
    tip: repo.tip("out"),
  });
  assertEquals(takeRuns(sandbox).sort(), Object.keys(TANGLE).sort());
  assertMirrors(repo, "out");
  assertEquals(repo.show("out", "notes"), "a\nb\nc\nd\n" + mergedOf(repo) + "octopus\n[root]\ne\n");
  assertEquals(repo.git("diff", "--name-status", "main", "out"), "A\tnotes");
  assertEquals(repo.git("log", "-1", "--format=%B", "out"), `e\n\nOriginal: ${repo.oids.e}\nCost: 0.25\n`);
  assertEquals(sideRefs(repo), []);
  repo.git("fsck", "--strict");
});

const mergedOf = ({ oids }) => oids.s2 < oids.t ? "[s2]\n[t]\n" : "[t]\n[s2]\n";

test("the commits are the same whatever --jobs is, whoever runs it, and whenever", (sandbox) => {
  const repo = history(sandbox, TANGLE);
  const step = notesStep(sandbox, 'cat "$HOLDFAST_DIFF" "$HOLDFAST_CONTEXT" >>inputs');
  exits(0, derive(repo, step, "--jobs", "1"));
  const env = { TZ: "Asia/Tokyo", GIT_COMMITTER_DATE: "2001-01-01T00:00:00", GIT_AUTHOR_NAME: "Other" };
  exits(0, repo.run(BINARY, deriveArgs(step, "--branch", "many/jobs", "--jobs", "8"), { env }));
  assertEquals(repo.tip("many/jobs"), repo.tip("out"));
  assertEquals(repo.git("log", "-1", "--format=%at %ct", "out"), "1700000009 1700000009");
});

test("independent segments run at the same time, and a step's parents are on a ref when it starts", (sandbox) => {
  const repo = history(sandbox, { a: "", left: "a", right: "a", further: "right", merge: "left further" });
  const step = notesStep(
    sandbox,
    `for parent in $HOLDFAST_PARENTS; do
  git -C "$HOLDFAST_REPO" log --all --format=%B | grep -q "^Original: $parent" || exit 1
done
touch "$TOOLS/$name"
case $name in left) other=further ;; further) other=left ;; *) other=$name ;; esac
until [ -f "$TOOLS/$other" ]; do sleep 0.02; done`,
  );
  exits(0, derive(repo, step, "--jobs", "2", "--timeout", String(GIVE_UP_SECONDS)));
  assertMirrors(repo, "out");
});

test("a step gets its commit, parents, diff, context, repository and source", (sandbox) => {
  const repo = history(sandbox, { ...line(3), side: "c1", merge: "c3 side" });
  const { c3, side, merge } = repo.oids;
  repo.script(
    "sub/step.sh",
    `echo "$HOLDFAST_COMMIT|$HOLDFAST_PARENTS|$HOLDFAST_REPO|\${GIT_DIR-unset}|$1" >env
cp "$HOLDFAST_DIFF" diff; cp "$HOLDFAST_CONTEXT" context; ls "$HOLDFAST_MERGED" >merged
ls "$HOLDFAST_SOURCE" >source; touch "$HOLDFAST_SOURCE/litter"
printf '{"message": "said so\\\\n\\\\nat length"}' >"$HOLDFAST_RESULT"`,
  );
  const args = deriveArgs(["./step.sh", "$(two) words"], "--window", "2", "--checkout");
  exits(0, repo.at("sub").run(BINARY, args, { env: { GIT_DIR: repo.file(".git") } }));
  assertEquals(repo.show("out", "env"), `${merge}|${c3} ${side}|${repo.path}|unset|$(two) words\n`);
  assertEquals(repo.show("out", "diff"), `${repo.git("diff", "--full-index", c3, merge)}\n`);
  assertMatch(repo.show("out~3", "diff"), /^diff --git a\/c1.txt b\/c1.txt\nnew file/);
  assertEquals(repo.show("out", "context").match(/^commit .*/gm), [`commit ${c3}`, `commit ${merge}`]);
  assertEquals(repo.show("out", "merged"), `${side}\n`);
  assertEquals(repo.show("out", "source"), "c1.txt\nc2.txt\nc3.txt\nmerge.txt\nside.txt\n");
  assertMatch(
    repo.git("log", "-1", "--format=%B", "out"),
    /^said so\n\nat length\n\nOriginal: \w+\nCost: 0\n$/,
  );
});

test("the user's checkout is not touched, even with --checkout", (sandbox) => {
  const repo = history(sandbox, line(2));
  repo.write({ "c1.txt": "edited", "staged": "s", notes: "mine" }).git("add", "staged");
  const checkout = () =>
    Object.entries(sandbox.snapshot()).filter(([name]) => !/\.git\/(holdfast|refs|logs)\//.test(name));
  const before = checkout();
  exits(0, derive(repo, notesStep(sandbox), "--checkout"));
  assertEquals(checkout(), before);
  assertEquals(sandbox.sh("ls tmp"), "");
});

test("a subject stays text, whatever it holds", (sandbox) => {
  const repo = sandbox.repo();
  const first = repo.tip("HEAD");
  const subjects = [
    `\`touch ${sandbox.file("pwned")}\` $(touch ${sandbox.file("pwned")})`,
    "a\x1eb <<REC>> \x1b[31m",
  ];
  for (const subject of [...subjects, `Original: ${first}`]) repo.commit({}, subject);
  const step = notesStep(sandbox);
  exits(0, derive(repo, step));
  assertEquals(repo.git("log", "--format=%s", "out"), repo.git("log", "--format=%s", "main"));
  repo.write({ [STATE]: null }).commit({}, "new");
  takeRuns(sandbox);
  assertHas(exits(0, derive(repo, step)).json, { mode: "branch", done: 5 });
  assertEquals(takeRuns(sandbox), ["new"]);
  assert(!sandbox.has("pwned"));
});

/** Only Linux takes a file name that is not UTF-8. */
const ODD_BYTES = Deno.build.os === "linux" ? "\\377" : "\\001";

test("artifacts keep their modes, links, odd names and bytes from step to step, and can be removed", (sandbox) => {
  const repo = history(sandbox, line(3));
  repo.git("config", "core.autocrlf", "true");
  repo.write({ ".git/info/exclude": "*\n" });
  const step = notesStep(
    sandbox,
    `case $name in
c1) mkdir -p deep/er empty .git; touch .git/HEAD gone; mkfifo pipe; ln -s /nowhere link
  printf 'a\\r\\n' >deep/er/crlf; echo x >tool; chmod +x tool; echo y >"$(printf 'o"d\\nd\\\\${ODD_BYTES}')"
  head -c 300000 /dev/zero >big ;;
c2) rm gone ;;
c3) [ -x tool ] && [ "$(readlink link)" = /nowhere ] && [ "$(wc -c <big)" -eq 300000 ] || exit 1 ;;
esac`,
  );
  const { stderr } = exits(0, derive(repo, step));
  assertMatch(stderr, /left \.git, which git cannot hold/);
  assertMatch(stderr, /left pipe, which git cannot hold/);
  assertEquals(repo.show("out", "deep/er/crlf"), "a\r\n");
  assertEquals(repo.git("diff", "--summary", "main", "out").replaceAll(" create mode ", "").split("\n"), [
    "100644 big",
    "100644 deep/er/crlf",
    "120000 link",
    "100644 notes",
    `100644 "o\\"d\\nd\\\\${ODD_BYTES}"`,
    "100755 tool",
  ]);
  repo.git("fsck", "--strict");
});

test("an artifact that shadows a source file stays one, even while the two are the same", (sandbox) => {
  const repo = sandbox.repo("repo", { "same": "one\n", "folder/inner": "x", file: "x", "src/kept": "x" });
  repo.commit({ same: "two\n" }, "second");
  const step = notesStep(
    sandbox,
    '[ "$name" = first ] && { echo one >same; echo f >folder; mkdir file src; echo i >file/inner; echo n >src/new; }',
  );
  stopAt(repo, step, "second");
  repo.write({ [STATE]: null });
  exits(0, derive(repo, step));
  assertEquals(repo.show("out", "same"), "one\n");
  assertEquals(repo.files("out"), ["file/inner", "folder", "notes", "same", "src/kept", "src/new"]);
  exits(0, derive(repo, step, "--branch", "unbroken"));
  assertEquals(repo.tip("out"), repo.tip("unbroken"));
});

test("a bare SHA-256 repository is derived, with no identity set", (sandbox) => {
  history(sandbox, TANGLE, "--object-format=sha256");
  sandbox.git("clone", "--quiet", "--bare", "repo", "bare");
  sandbox.write({ "home/.gitconfig": "[user]\nuseConfigOnly = true\n" });
  const bare = sandbox.at("bare");
  const step = notesStep(sandbox, '[ -f "$HOLDFAST_SOURCE/$name.txt" ] || exit 1');
  const { finished } = stopAt(bare, step, "octopus", "--checkout");
  bare.write({ "holdfast/derive/out.json": null });
  assertHas(exits(0, derive(bare, step, "--checkout")).json, { mode: "branch", ran: 10 - finished.length });
  assertMirrors(bare, "out");
});

test("one more commit takes at most two more git processes, and no new state file", (sandbox) => {
  const repo = history(sandbox, line(12));
  sandbox.script("tools/bin/git", `echo >>'${sandbox.file("tools/calls")}'; exec '${REAL_GIT}' "$@"`);
  const step = notesStep(sandbox, `cksum <"$HOLDFAST_REPO/${STATE}" >>"$TOOLS/states"`);
  const calls = (...flags) => {
    sandbox.write({ "tools/calls": "", "tools/states": "" });
    exits(0, derive(repo, step, "--checkout", ...flags));
    return sandbox.read("tools/calls").length;
  };
  const few = calls("--branch", "few", "--ref", repo.oids.c2);
  const more = calls() - few;
  assert(more <= 20, `${more} processes for 10 more commits`);
  assertEquals(new Set(sandbox.read("tools/states").trim().split("\n")).size, 1);
});

test("what cannot work is refused before anything runs or changes", (sandbox) => {
  const repo = history(sandbox, line(2));
  const step = notesStep(sandbox);
  exits(0, derive(repo, step, "--ref", "main~1"));
  takeRuns(sandbox);
  repo.git("worktree", "add", "--quiet", "../there", "out");
  repo.git("branch", "behind", "main~1");
  repo.git("symbolic-ref", "refs/heads/alias", "refs/heads/out");
  const cases = [
    [1, "checked-out", step],
    [1, "source-branch", step, "--branch", "main"],
    [1, "source-branch", step, "--branch", "behind"],
    [1, "source-branch", step, "--ref", "out"],
    [1, "bad-branch", step, "--branch", "main/sub"],
    [1, "bad-branch", step, "--branch", "alias"],
    [1, "no-ref", step, "--ref", "nothing"],
    [1, "no-program", "echo hi"],
    [1, "no-program", "./c1.txt"],
    [1, "bad-state-file", step, "--branch", "new", "--state-file", "."],
    [1, "bad-state-file", step, "--branch", "new", "--state-file", STATE],
    [2, "usage", step, "--branch", "../x"],
    [2, "usage", step, "--jobs", "0"],
    [2, "usage", step, "--retries", "1.5"],
    [2, "usage", step, "--timeout", "0"],
    [2, "usage", []],
  ];
  sandbox.unchangedBy(() => {
    for (const [exit, code, ...args] of cases) {
      assertEquals(exits(exit, derive(repo, ...args)).json.error.code, code);
    }
    assertMatch(exits(2, repo.holdfast("derive", "--", step)).stderr, /needs --branch/);
    assertMatch(exits(1, repo.holdfast("derive", "--branch", "new", "--", step)).stderr, /fresh[^]*--yes/);
  });
  assertEquals(takeRuns(sandbox), []);
  repo.sh(derive(repo, step).json.error.remedies[0]);
  exits(0, derive(repo, step));
});
