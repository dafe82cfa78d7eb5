// Where `start` puts a lane when the config does not say.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { AS_OTHER_USERS, handOver } from "../support/other_user.ts";
import { BINARY, exits, findTool, test } from "../support/sandbox.ts";

const pathOf = (result) => exits(0, result).json.path;

function landsAndComesBack(repo, path) {
  repo.sandbox.sh(`cd '${path}'; echo a >a; git add a; git commit -qm a`);
  exits(0, repo.json("land", "a"));
  assertEquals([repo.show("main", "a"), fs.existsSync(path)], ["a\n", false]);
  exits(0, repo.json("undo"));
  assert(fs.existsSync(`${path}/a`));
}

test.quick("a lane lies beside the repository, bare or not, and start has nothing to say of that", (box) => {
  const repo = box.repo();
  const { stdout, stderr } = exits(0, repo.holdfast("start", "a"));
  assertEquals([stdout, /worktrees"|init/.test(stderr)], [`${box.file("repo.worktrees/a")}\n`, false]);
  box.git("clone", "-q", "--bare", "repo", "app.git");
  assertEquals(pathOf(box.at("app.git").json("start", "b")), box.file("app.worktrees/b"));
});

test("a submodule's lane lies inside it, and the superproject sees no change", (box) => {
  const top = box.repo("top");
  top.git("submodule", "add", "-q", box.repo("lib").path, "lib");
  top.commit({});
  const lib = top.at("lib");
  assertEquals(pathOf(lib.json("start", "a")), lib.file(".worktrees/a"));
  assertEquals([top.status(), lib.status(), top.has("lib.worktrees")], ["", "", false]);
  landsAndComesBack(lib, lib.file(".worktrees/a"));
});

for (const name of ["app", "app.git"]) {
  test(`where the folder above ${name} cannot be written, its lane lies inside it`, (box) => {
    box.git("clone", "-q", ...name === "app" ? [] : ["--bare"], box.repo().path, `closed/${name}`);
    const repo = box.at(`closed/${name}`);
    const holdfast = handOver(box, repo);
    box.sh("chown root closed");
    assertEquals(pathOf(holdfast("start", "a")), repo.file(".worktrees/a"));
    landsAndComesBack(repo, repo.file(".worktrees/a"));
  }, AS_OTHER_USERS);
}

const CAN_MOUNT = findTool("unshare") &&
  new Deno.Command("unshare", { args: ["-m", "true"] }).outputSync().success;

test("the lane of a repository that is a mount point lies on that volume", (box) => {
  box.repo();
  const script = `mkdir app; mount -t tmpfs none app; git clone -q repo app; '${BINARY}' -C app start a`;
  assertEquals(
    exits(0, box.run("unshare", ["-m", "sh", "-ec", script])).stdout,
    `${box.file("app/.worktrees/a")}\n`,
  );
}, { ignore: !CAN_MOUNT });

test("a lane in .worktrees stays there through start --recover and undo, also once that folder is gone", (box) => {
  const repo = box.repo();
  const path = pathOf(repo.json("start", "a", "--path", ".worktrees/a"));
  for (const loss of ["rm -r .worktrees/a", "rm -r .worktrees", "rm -r .worktrees; git worktree prune"]) {
    repo.sh(loss);
    assertEquals(pathOf(repo.json("start", "a", "--recover")), path);
  }
  landsAndComesBack(repo, path);
  assert(!box.has("repo.worktrees"));
});

test("a copy of the repository does not recover a lane in the original's folder", (box) => {
  const repo = box.repo();
  const path = pathOf(repo.json("start", "a"));
  box.sh("rm -r repo.worktrees/a; cp -a repo copy");
  assertEquals(pathOf(box.at("copy").json("start", "a", "--recover")), box.file("copy.worktrees/a"));
  assertEquals(pathOf(repo.json("start", "a", "--recover")), path);
});
