// SIGKILL while a copy of a setup is kept, taken or deleted.
import { assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { exits } from "../support/sandbox.ts";
import { clash, configured } from "../support/scratch.ts";

/** As with npm, a folder that is there counts as installed. The command itself leaves no half one. */
const SETUP = "for d in deps web/deps; do [ -d $d ] && continue; " +
  "t=$(mktemp -d); (cd $t; for n in $(seq 60); do echo $n >$n; done); mv $t $d; done";
const IS_WHOLE = 'test "$(cat deps/* web/deps/* | wc -l)" -eq 120';

function scene(box) {
  const config = { setup: SETUP, setupInputs: ["lock"], setupOutputs: ["deps"], check: IS_WHOLE };
  const repo = configured(box, config, { lock: "1\n", "web/index": "", ".gitignore": "deps\n" });
  const assertWhole = (folder) => {
    box.sh(`cd '${folder}'; ${IS_WHOLE}`);
    assertEquals(box.sh(`git -C '${folder}' ls-files --others --directory | xargs`), "deps/ web/deps/");
  };
  const finish = (name) => {
    const { code, json } = repo.json("start", name);
    assertWhole(code === 0 ? json.path : exits(0, repo.json("start", name, "--recover")).json.path);
  };
  /** What the kill left of a copy is given to nobody, and `gc` deletes it. */
  const assertStoreSound = () => {
    assertWhole(exits(0, repo.json("start", "next")).json.path);
    exits(0, repo.json("gc", "--all"));
    assertEquals(repo.sh("find .git/holdfast -path '*/setups/*/*'"), "");
  };
  return { repo, assertWhole, finish, assertStoreSound };
}

for (
  const [what, earlier, flags] of [["keeps", [], []], ["takes", ["first"], []], ["replaces", ["first"], [
    "--fresh",
  ]]]
) {
  crashTest(`a start that ${what} a copy of a setup`, (box) => {
    const { repo, finish, assertStoreSound } = scene(box);
    for (const name of earlier) finish(name);
    return { folder: repo, args: ["start", "a", ...flags], verify: () => (finish("a"), assertStoreSound()) };
  });
}

crashTest("a check that takes a copy of a setup", (box) => {
  const { repo, finish } = scene(box);
  finish("first");
  return { folder: repo, args: ["check"], verify: () => exits(0, repo.json("check")) };
});

crashTest("a conflict that takes a copy of a setup", (box) => {
  const { repo, assertWhole, finish } = scene(box);
  finish("first");
  const verify = () => assertWhole(exits(3, repo.json("land", "a")).json.conflict.worktree);
  return { folder: clash(repo), args: ["land", "a"], exitCode: 3, verify };
});

crashTest("a gc that deletes a copy of a setup", (box) => {
  const { repo, finish, assertStoreSound } = scene(box);
  finish("first");
  return { folder: repo, args: ["gc", "--all"], verify: assertStoreSound };
});
