// The settings of landed lanes leave git's config file together, and nothing else in it changes.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { needs } from "../support/tools.ts";

const LANES = ["a", 'v1.0/"b"'];
const OTHERS =
  '[branch "A"]\n# a comment\n\tremote = origin\n[branch "a.b"]\n\trebase\n[alias]\n\tl = log ; why\n';
/** The call in which git reads the new file, before it takes the old one's place. */
const CONFIRM = '*"config --file "*.draft*';

/** Returns the repository, and its config file as it should be afterwards. */
function scene(sandbox) {
  const repo = sandbox.repo();
  for (const [at, name] of LANES.entries()) repo.branch(name, { [`file${at}`]: "work\n" });
  const first = repo.read(".git/config");
  repo.git("config", "branch.a.remote", "origin");
  repo.write({ ".git/config": repo.read(".git/config") + OTHERS });
  repo.git("config", `branch.${LANES[1]}.description`, "two\nlines");
  return { repo, expected: first + OTHERS };
}

test("other settings, comments and the file's mode stay, and undo gives the lanes' settings back", (sandbox) => {
  const { repo, expected } = scene(sandbox);
  const settings = () => repo.git("config", "--local", "--list", "-z").split("\0").sort();
  const before = settings();
  fs.chmodSync(repo.file(".git/config"), 0o640);
  const confirmed = sandbox.onGitCall(CONFIRM, ":");
  exits(0, repo.json("land", ...LANES));
  assert(confirmed());
  assertEquals([repo.read(".git/config"), fs.statSync(repo.file(".git/config")).mode & 0o777], [
    expected,
    0o640,
  ]);
  exits(0, repo.json("undo"));
  assertEquals(settings(), before);
});

test("a setting that shares a line with a lane's section is not cut out with it", (sandbox) => {
  const { repo } = scene(sandbox);
  repo.write({ ".git/config": `${repo.read(".git/config")}[branch "a"] [user] signingkey = mine\n` });
  exits(0, repo.json("land", ...LANES));
  assertEquals([repo.git("config", "user.signingkey"), repo.branches()], ["mine", ["main"]]);
});

test("an edit of the config in the same moment survives", (sandbox) => {
  const { repo } = scene(sandbox);
  // A comment, because git's listing would show a setting.
  const fired = sandbox.onGitCall(
    CONFIRM,
    `sed -i.old 's/a comment/changed/' '${repo.file(".git/config")}'`,
    "after",
  );
  exits(0, repo.json("land", ...LANES));
  assert(fired());
  assert(repo.read(".git/config").includes("# changed\n"));
  assertEquals([repo.tryGit("config", "branch.a.remote").code, repo.has(".git/config.lock")], [1, false]);
});

test("someone else's lock on the config is left alone, and so is the config", (sandbox) => {
  const { repo } = scene(sandbox);
  const before = repo.write({ ".git/config.lock": "theirs" }).read(".git/config");
  exits(0, repo.json("land", ...LANES));
  assertEquals([repo.read(".git/config"), repo.read(".git/config.lock")], [before, "theirs"]);
});

test("a config that is a symbolic link stays one", (sandbox) => {
  const { repo, expected } = scene(sandbox);
  repo.sh("mv .git/config ../config; ln -s ../../config .git/config");
  exits(0, repo.json("land", ...LANES));
  assertEquals([sandbox.read("config"), fs.lstatSync(repo.file(".git/config")).isSymbolicLink()], [
    expected,
    true,
  ]);
});

test("killed while it holds the config's lock, the same command clears that and finishes", (sandbox) => {
  const { repo, expected } = scene(sandbox);
  const kill = ["-o", "/dev/null", "-P", repo.file(".git/config.lock"), "-e", "inject=/^rename:signal=KILL"];
  assertEquals(repo.run("strace", [...kill, BINARY, "land", "--yes", ...LANES]).signal, "SIGKILL");
  assert(repo.has(".git/config.lock"));
  exits(0, repo.json("land", ...LANES));
  assertEquals([repo.read(".git/config"), repo.has(".git/config.lock")], [expected, false]);
}, needs("strace"));
