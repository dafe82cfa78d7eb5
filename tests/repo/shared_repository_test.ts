// core.sharedRepository covers all that holdfast creates in the git folder.
import { assertEquals } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, test } from "../support/sandbox.ts";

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
