// Any repository that people really have.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { numbered } from "../support/landing.ts";
import { BINARY, exits, REAL_GIT, STRATEGIES, test } from "../support/sandbox.ts";
import { HAS_REFTABLE, NEEDS_GIT_2_54 } from "../support/tools.ts";

/** Two lanes that share a file, landed and undone under each strategy, and once through a conflict and a check. */
function exercise(box, repo, run = (...args) => repo.json(...args)) {
  repo.lane("a", { "in/shared": numbered({ 2: "a" }), "out/a": "a\n" });
  repo.lane("b", { "in/shared": numbered({ 18: "b" }) });
  repo.lane("c", { "in/shared": numbered({ 2: "c" }) });
  for (const strategy of STRATEGIES) {
    exits(0, run("land", "a", "b", "--strategy", strategy));
    assertEquals([repo.show("main", "in/shared"), repo.branches()], [numbered({ 2: "a", 18: "b" }), [
      "c",
      "main",
    ]]);
    exits(0, run("undo"));
  }
  const { conflict } = exits(3, run("land", "--all", "--check", "test -f out/a && git rev-parse HEAD")).json;
  box.sh(`cd '${conflict.worktree}'; echo resolved > in/shared; git add in/shared`);
  exits(0, run("resume"));
  assertEquals([repo.show("main", "in/shared"), repo.branches()], ["resolved\n", ["main"]]);
  repo.git("fsck");
}

const FILES = { "in/shared": numbered(), "out/old": "old\n" };

test.quick("a bare repository with worktrees", (box) => {
  box.repo("source", FILES);
  box.git("clone", "-q", "--bare", "source", "bare.git");
  exercise(box, box.at("bare.git"));
});

test("a SHA-256 repository", (box) => exercise(box, box.repo("repo", FILES, "--object-format=sha256")));

test("a reftable repository", (box) => {
  exercise(box, box.repo("repo", FILES, "--ref-format=reftable"));
}, { ignore: !HAS_REFTABLE });

for (const format of ["files", "reftable"]) {
  test(`a repository whose refs are ${format} in another folder`, (box) => {
    const env = { GIT_REFERENCE_BACKEND: `${format}://${box.write({ "refs/.keep": "" }).file("refs")}` };
    exits(0, box.run(REAL_GIT, ["init", "-q", "--template=", "repo"], { env }));
    const repo = box.at("repo");
    repo.commit(FILES);
    exercise(box, repo);

    const detached = repo.lane("d", { d: "d\n" });
    detached.git("switch", "-q", "--detach");
    repo.git("branch", "-D", "d");
    assertEquals(exits(0, repo.json("land", detached.path)).json.lanes[0].kept, false);
    exits(0, repo.json("undo"));
    assertEquals([detached.status(), detached.read("d")], ["", "d\n"]);

    const parked = repo.lane("parked", { p: "p\n" });
    parked.sh("git update-ref refs/worktree/keep $(git commit-tree -m kept HEAD^{tree})");
    assertStringIncludes(exits(0, repo.json("land", "parked")).json.lanes[0].reason, "refs/worktree/");

    const picking = repo.lane("picking", { q: "q\n" });
    picking.git("update-ref", "CHERRY_PICK_HEAD", "main");
    assertStringIncludes(exits(1, repo.json("land", "picking")).json.error.message, "cherry-pick");

    repo.lane("late", { late: "" });
    const lock = box.file(
      format === "files" ? "refs/refs/heads/main.lock" : "refs/reftable/tables.list.lock",
    );
    const killed = `echo '{"sid":"x"}' >"$TRACE"; touch '${lock}'; kill -9 $PPID $$`;
    box.script(
      "tools/bin/git",
      `TRACE=$GIT_TRACE2_EVENT\ncase "$*" in *update-ref\\ refs/heads/main*) rm "$0"; ${killed};; esac\nexec '${REAL_GIT}' "$@"`,
    );
    assertEquals(repo.json("land", "late").signal, "SIGKILL");
    exits(0, repo.json("land", "late"));
  }, NEEDS_GIT_2_54);
}

test("a submodule that update left behind is no work, but an edit in it is", (box) => {
  const [repo, library] = [box.repo(), box.repo("library")];
  repo.sh(`git submodule -q add '${library.path}' lib; git commit -qm lib`);
  const lanes = ["a", "b"].map((name) => repo.lane(name, { [name]: "" }));
  for (const lane of lanes) lane.git("submodule", "-q", "update", "--init");
  library.commit({ newer: "" });
  repo.sh("git -C lib pull -q; git commit -qam bump");
  for (const lane of lanes) exits(0, lane.json("update"));
  lanes[1].write({ "lib/draft": "work\n" });
  const { lanes: rows } = exits(0, repo.json("land", "a", "b")).json;
  assertEquals(rows.map(({ kept }) => kept), [false, true]);
});

test("a repository whose git folder lies apart, in a folder with an odd name", (box) => {
  const repo = box.repo('my "repo" é', FILES, `--separate-git-dir=${box.file("admin dir")}`);
  exercise(box, repo);
  assertEquals([repo.read("in/shared"), repo.status()], ["resolved\n", ""]);
});

for (const flags of [[], ["--sparse-index"]]) {
  test(`a sparse checkout stays sparse ${flags}`, (box) => {
    const repo = box.repo("repo", FILES);
    const lane = repo.lane("a", { "in/a": "a\n", "out/a": "a\n", "out/old": "new\n" });
    for (const folder of [repo, lane]) folder.git("sparse-checkout", "set", "--cone", ...flags, "in");
    assertEquals(exits(0, repo.json("land", "a", "--check", "test -f out/a")).json.lanes[0].kept, false);
    assertEquals([repo.has("in/a"), repo.has("out"), repo.status(), repo.show("main", "out/old")], [
      true,
      false,
      "",
      "new\n",
    ]);
  });
}

test("hostile settings, another locale, and the variables of a hook", (box) => {
  const repo = box.repo("repo", FILES);
  const other = box.repo("other");
  const settings = {
    "color.ui": "always",
    "core.abbrev": "5",
    "core.quotePath": "true",
    "core.splitIndex": "true",
    "core.untrackedCache": "true",
    "core.pager": "false",
    "diff.noprefix": "true",
    "diff.renames": "copies",
    "diff.external": "false",
    "diff.ignoreSubmodules": "all",
    "format.pretty": "oneline",
    "i18n.logOutputEncoding": "UTF-16",
    "log.showSignature": "true",
    "log.date": "relative",
    "log.decorate": "full",
    "merge.ff": "only",
    "merge.conflictStyle": "zdiff3",
    "rerere.enabled": "true",
    "safe.bareRepository": "explicit",
    "status.branch": "true",
    "status.short": "true",
    "status.relativePaths": "true",
    "submodule.recurse": "true",
  };
  for (const [key, value] of Object.entries(settings)) box.git("config", "--global", key, value);
  const env = {
    LC_ALL: "de_DE.UTF-8",
    LANGUAGE: "de",
    GIT_DIR: other.file(".git"),
    GIT_INDEX_FILE: other.file(".git/index"),
    GIT_DIFF_OPTS: "-u9",
  };
  const before = other.git("for-each-ref");
  exercise(box, repo, (...args) => repo.at("in").run(BINARY, [...args, "--yes", "--json"], { env }));
  assertEquals(other.git("for-each-ref"), before);
});

test("called from a real hook", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a");
  repo.script(".git/hooks/post-commit", `'${BINARY}' land --yes`);
  lane.commit({ a: "a\n" });
  assertEquals([repo.read("a"), repo.status(), lane.status()], ["a\n", "", ""]);
});

test("odd branch names stay names, and a tag does not beat a branch", (box) => {
  const repo = box.repo();
  const names = [
    "007",
    "true",
    "1e3",
    "ünï/çode",
    "a'b\"c",
    "$(touch${IFS}pwned)",
    "`id`;x",
    "tagged",
    "--all",
  ];
  for (const [at, name] of names.entries()) {
    repo.git("update-ref", `refs/heads/${name}`, repo.branch(`tmp${at}`, { [`f${at}`]: "x\n" }));
    repo.git("branch", "-qD", `tmp${at}`);
  }
  repo.git("tag", "tagged", "main");
  repo.git("tag", "main", "refs/heads/007");
  exits(0, repo.json("land", "--check", 'test -n "$HOLDFAST_LANES"', "--", ...names));
  assertEquals([repo.files("refs/heads/main").length, repo.branches()], [names.length + 1, ["main"]]);
  assertEquals(box.sh("find . -name pwned"), "");
  exits(0, repo.json("undo"));
  assertEquals(repo.branches().length, names.length + 1);
});

test("odd file names land, and never steer the terminal", (box) => {
  const repo = box.repo();
  const names = [
    "new\nline",
    "tab\there",
    '"quoted"',
    "back\\slash",
    "-dash",
    ":(glob)*",
    " space ",
    "日本語",
    "esc\x1b[31m",
  ];
  repo.branch("a", Object.fromEntries(names.map((name) => [name, "x\n"])));
  repo.write({ "esc\x1b[31m": "mine\n" });
  const { stderr } = exits(1, repo.holdfast("land", "a", "--yes"));
  assertStringIncludes(stderr, "esc\\x1b[31m");
  assert(!stderr.includes("\x1b"));
  repo.write({ "esc\x1b[31m": null });
  exits(0, repo.json("land", "a", "--strategy", "squash"));
  assertEquals([repo.files("main").sort(), repo.status()], [[...names, "README.md"].sort(), ""]);
});

test("a file name that is not UTF-8 lands, and is seen when it is in the way", (box) => {
  const repo = box.repo();
  const name = `"$(printf 'caf\\351')"`;
  const lane = repo.lane("a");
  lane.sh(`echo lane > ${name}; git add .; git commit -qm latin`);
  const tree = repo.tip("a^{tree}");
  repo.write({ ".git/info/exclude": "caf*\n" }).sh(`echo mine > ${name}`);
  assertStringIncludes(exits(1, repo.json("land", "a")).json.error.message, "caf\\xe9");
  repo.sh(`rm ${name}`);
  exits(0, repo.json("land", "a"));
  assertEquals([repo.tip("main^{tree}"), repo.sh(`cat ${name}`)], [tree, "lane"]);
  box.sh("rm -rf repo");
}, { ignore: Deno.build.os !== "linux" });

test("line endings and filters apply as in a checkout", (box) => {
  const repo = box.repo("repo", { ".gitattributes": "*.txt text eol=crlf\n" });
  repo.lane("a", { "a.txt": "one\r\ntwo\r\n" });
  exits(0, repo.json("land", "a"));
  assertEquals([repo.read("a.txt"), repo.show("main", "a.txt"), repo.status()], [
    "one\r\ntwo\r\n",
    "one\ntwo\n",
    "",
  ]);
});

test("a replace ref does not change what lands", (box) => {
  const repo = box.repo();
  const real = repo.branch("a", { a: "real\n" });
  repo.git("replace", real, repo.branch("decoy", { a: "decoy\n" }));
  exits(0, repo.json("land", "a"));
  assertEquals(repo.read("a"), "real\n");
});

test("a shallow clone lands what it can, and names the remedy for what it cannot", (box) => {
  const origin = box.repo("origin");
  origin.branch("old", { old: "x\n" });
  origin.commit({ later: "x\n" });
  box.git("clone", "-q", "--depth=1", "--no-single-branch", `file://${origin.path}`, "clone");
  const clone = box.at("clone");
  clone.branch("a", { a: "a\n" });
  exits(0, clone.json("land", "a"));
  const { error } = exits(1, clone.json("land", "old")).json;
  clone.sh(error.remedies[0]);
  exits(0, clone.json("land", "old"));
});
