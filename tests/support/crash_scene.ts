// The repository that the crash tests kill holdfast in, and what must hold in it afterwards.
import { assert, assertEquals } from "@std/assert";
import { numbered } from "./landing.ts";
import { exits } from "./sandbox.ts";

export function crashScene(box) {
  const repo = box.repo("repo", {
    shared: numbered(),
    notes: "0\n",
    "dir/inner": "0\n",
    doomed: "0\n",
    ".gitignore": ".env\n",
  });
  const a = repo.lane("a", {
    shared: numbered({ 2: "a" }),
    doomed: null,
    "new/large": "a row of text\n".repeat(3000),
  });
  a.commit({ second: "a\n" });
  const b = repo.lane("b", { shared: numbered({ 18: "b" }), dir: null }).write({
    ".env": "the secret of b\n",
  });
  b.commit({ dir: "now a file\n" });
  for (const name of ["a", "b"]) {
    repo.git("config", `branch.${name}.description`, "settings go with the branch");
  }
  repo.write({ notes: "an unrelated edit\n" });
  const tips = { a: a.tip("HEAD"), b: b.tip("HEAD") };
  const oldTree = repo.tip("main^{tree}");
  const newTree = repo.git("merge-tree", "--write-tree", "a", "b");

  const assertNothingLeftOver = () => {
    assertEquals(
      box.sh("find repo/.git -name '*.lock' -not -path '*/holdfast/*' -o -name holdfast-index"),
      "",
    );
    assertEquals(repo.status(), " M notes");
    assertEquals(repo.json("doctor").json.findings.filter(({ code }) => code !== "dead-lock"), []);
  };
  return {
    repo,
    a,
    b,
    /** The target holds all lanes or none, and every piece of work is still somewhere. */
    assertNothingLost(trees = [oldTree, newTree]) {
      assert(trees.includes(repo.tip("main^{tree}")), "the target holds some lanes only");
      assertEquals(
        repo.git("rev-list", tips.a, tips.b, "--not", "--glob=refs/*"),
        "",
        "a lane's commits are unreachable",
      );
      // A git that has outlived the kill may still be writing objects.
      assertEquals(box.sh("find . -name objects -prune -o -name .env -exec cat {} +"), "the secret of b");
      assertEquals(repo.read("notes"), "an unrelated edit\n");
    },
    assertLanded(tree = newTree, kept = []) {
      assertEquals([repo.tip("main^{tree}"), repo.branches(), a.has(), b.has()], [
        tree,
        [...kept, "main"],
        false,
        false,
      ]);
      assertEquals(repo.git("worktree", "list").split("\n").length, 1);
      assert(!repo.read(".git/config").includes("[branch"), "the lanes' settings are still there");
      assertNothingLeftOver();
    },
    assertAsBefore(tree = oldTree) {
      assertEquals([repo.tip("main^{tree}"), a.tip("HEAD"), b.tip("HEAD")], [tree, tips.a, tips.b]);
      assertEquals([a.status(), b.status(), b.read(".env")], ["", "", "the secret of b\n"]);
      assertEquals(repo.git("config", "--get-all", "branch.b.description"), "settings go with the branch");
      assertNothingLeftOver();
    },
  };
}

/** Runs `args`, which may also find that the killed run had finished. */
export function finishWith(repo, ...args) {
  const result = repo.json(...args);
  if (result.json.error?.code !== "nothing-open") exits(0, result);
}

/** On odd turns `resume` gets the first try. It has nothing to do unless the landing was journalled. */
export function recover(repo, turn, args, exitCode = 0) {
  const resumed = turn % 2 === 1 ? repo.json("resume") : null;
  exits(
    exitCode,
    resumed === null || resumed.json.error?.code === "nothing-open" ? repo.json(...args) : resumed,
  );
}
