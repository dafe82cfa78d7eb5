// core.sharedRepository covers all that holdfast creates in the git folder.
import { assertEquals, assertMatch } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, findTool, test } from "../support/sandbox.ts";

/** The permissions of everything in the git folder, by path. A trashed worktree's files are the user's own. */
function modesIn(repo) {
  const paths = repo.sh("find .git ! -type l ! -path '.git/objects/*' ! -path '*/trash/*/files*'").split(
    "\n",
  );
  return new Map(paths.map((path) => [path, fs.lstatSync(repo.file(path))]));
}

const KINDS = [["group", "077", 0o660], ["all", "077", 0o664], ["0640", "000", 0o640]];

for (const [setting, umask, fileMode] of KINDS) {
  test(`with core.sharedRepository=${setting} and umask ${umask}, holdfast's files have git's permissions`, (box) => {
    const repo = box.repo("repo", { list: "0\n" }, `--shared=${setting}`);
    for (const name of ["a", "b", "c"]) repo.branch(name, { [name]: "x\n" });
    repo.branch("clash", { list: "lane\n" });
    repo.commit({ list: "main\n" });
    const before = modesIn(repo);
    const holdfast = (...args) =>
      repo.run("sh", ["-c", `umask ${umask}; exec "$@"`, "sh", BINARY, "--yes", ...args]);

    exits(0, holdfast("land", "a"));
    exits(0, holdfast("undo"));
    exits(1, holdfast("land", "b", "--check", "! test -e b"));
    exits(3, holdfast("land", "clash"));
    box.killAtGitCall('*"update-ref refs/heads/"*');
    assertEquals(holdfast("land", "c").signal, "SIGKILL");

    const folderMode = fileMode | (fileMode & 0o444) >> 2 | 0o2000;
    // git writes these itself, and leaves them to the umask.
    const isGits = (path) =>
      /\/(MERGE_\w+|ORIG_HEAD|AUTO_MERGE)$|\/holdfast\/(checks|conflicts)\/.*\//.test(path);
    const wrong = [...modesIn(repo)].filter(([path, stats]) =>
      !before.has(path) && !isGits(path) &&
      (stats.mode & 0o7777) !== (stats.isDirectory() ? folderMode : fileMode)
    );
    assertEquals(wrong.map(([path, { mode }]) => `${path} ${mode.toString(8)}`), []);
  });
}

test("sharing a repository does not open up the files of the user's checkout", (box) => {
  const repo = box.repo("repo", undefined, "--shared=group");
  repo.branch("a", { a: "x\n" });
  repo.sh(`umask 077; '${BINARY}' land a --yes`);
  assertEquals(fs.statSync(repo.file("a")).mode & 0o777, 0o600);
});

/** A shared bare repository with the lanes a, b and c, and a way to run holdfast as a member of its group. */
function withMembers(box) {
  const seed = box.repo("seed");
  for (const name of ["a", "b", "c"]) seed.branch(name, { [name]: "x\n" });
  box.sh(`git config --global safe.directory '*'; cp '${BINARY}' holdfast
    git init --quiet --bare --shared=group repo.git; git -C seed push --quiet --all ../repo.git
    chgrp -R 4000 .; chmod g+rwxs . tmp; chmod -R g+rX home holdfast`);
  const as = (user, ...args) =>
    box.run("setpriv", [
      `--reuid=${user}`,
      `--regid=${user}`,
      "--groups=4000",
      "sh",
      "-c",
      'umask 077; exec "$@"',
      "sh",
      "./holdfast",
      "-C",
      "repo.git",
      "--yes",
      "--json",
      ...args,
    ]);
  return as;
}

const AS_OTHER_USERS = { ignore: Deno.uid() !== 0 || !findTool("setpriv") };

test("one member checks, finishes, undoes and tidies what another has begun", (box) => {
  const as = withMembers(box);
  exits(0, as(4001, "land", "a", "--check", "test -e a"));
  exits(0, as(4002, "land", "b", "--check", "test -e b"));
  exits(0, as(4001, "undo"));
  box.script(
    "repo.git/hooks/reference-transaction",
    `[ "$1" = committed ] && grep -q ' refs/heads/main$' || exit 0
    rm "$0"; kill -9 $(cut -d' ' -f4 /proc/$PPID/stat)`,
  );
  assertEquals(as(4002, "land", "c").signal, "SIGKILL");
  exits(0, as(4001, "land", "c", "--wait", "0"));
  assertEquals(box.at("repo.git").files("main"), ["README.md", "a", "c"]);
  for (const user of [4002, 4001]) exits(0, as(user, "gc", "--all"));
  // The folder beside the repository was the first member's, so the second got a private one.
  fs.rmdirSync("/var/tmp/holdfast-4002");
}, AS_OTHER_USERS);

test("a lock that a member may not read is not taken for a dead one", (box) => {
  const as = withMembers(box);
  box.killAtGitCall("*fast-import*", "before");
  box.at("repo.git").json("land", "a");
  box.sh("chmod 600 repo.git/holdfast/locks/*.lock");
  assertMatch(exits(1, as(4001, "land", "b", "--wait", "0")).json.error.message, /another user holds it/);
}, AS_OTHER_USERS);
