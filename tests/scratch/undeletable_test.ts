// Files that the user cannot delete, as a container that runs as root leaves them.
import { assert, assertEquals, assertNotEquals, assertStringIncludes } from "@std/assert";
import { AS_OTHER_USERS, handOver } from "../support/other_user.ts";
import { exits, test } from "../support/sandbox.ts";

/** One folder can be read and the other cannot. */
const rootsFilesIn = (folder) =>
  `cd '${folder}'; mkdir -p out/open out/closed; touch out/open/x out/closed/x; chmod 700 out/closed`;

function project(box, config) {
  return box.repo("repo", {
    ".gitignore": "out/\n",
    "holdfast.jsonc": JSON.stringify(config),
    f: "0\n",
    "src/s": "",
  });
}

function follow(box, warning) {
  box.sh(warning.split("sudo ")[1]);
}

for (const disposable of [["out"], []]) {
  test(
    `a lane with root's files lands, and gc names them until they are gone (${disposable.length} disposable)`,
    (box) => {
      const repo = project(box, { disposable });
      const lane = repo.lane("a", { a: "a\n" }).write({ "out/mine": "" });
      repo.lane("b", { b: "b\n" });
      const holdfast = handOver(box, repo);
      box.sh(rootsFilesIn(lane.path));
      const [first, second] = ["a", "b"].map((name) => exits(0, holdfast("land", name)).json.id);
      assertEquals([repo.branches(), lane.has(), exits(0, holdfast("status")).json.warnings], [
        ["main"],
        false,
        [],
      ]);

      const { removed, warnings } = exits(0, holdfast("gc", "--all")).json;
      assertEquals([removed.sort(), warnings.length], [[first, second].sort(), 1]);
      assertEquals(repo.sh("find .git/holdfast/trash -type f | sed 's|.*/||' | sort"), "emptying\nx\nx");
      assertEquals(exits(0, holdfast("gc")).json.warnings, warnings);
      follow(box, warnings[0]);
      assertEquals([exits(0, holdfast("gc")).json.warnings, repo.sh("ls .git/holdfast/trash")], [[], ""]);
    },
    AS_OTHER_USERS,
  );
}

test("a conflict's checkout with root's files goes to the trash with its edits", (box) => {
  const repo = project(box, { setup: "mkdir out; touch out/mine", disposable: ["out"] });
  repo.branch("a", { f: "lane\n" });
  repo.commit({ f: "main\n" });
  const holdfast = handOver(box, repo);
  const { worktree } = exits(3, holdfast("land", "a")).json.conflict;
  box.sh(`${rootsFilesIn(worktree)}; echo half >f`);
  const { trash } = exits(0, holdfast("abort")).json;
  assertEquals(box.sh(`test ! -e '${worktree}'; cd '${trash}/files'; cat f; ls out`), "half\nclosed\nopen");
  assertEquals(exits(0, holdfast("gc", "--all")).json.warnings.length, 1);
}, AS_OTHER_USERS);

const LEFT = {
  "ignored files": rootsFilesIn,
  "a tracked folder": (folder) => `cd '${folder}'; echo changed >src/s; chown -R root src`,
  "the whole checkout": (folder) => `${rootsFilesIn(folder)}; chown -R root .`,
};

for (const [what, leave] of Object.entries(LEFT)) {
  test(`after a check has left ${what} to root, the next starts clean in a new folder`, (box) => {
    const repo = project(box, { check: 'pwd >"$HOME/where"; test ! -e out && test ! -s src/s' });
    for (const name of ["a", "b", "c"]) repo.branch(name, { [name]: "x\n" });
    const holdfast = handOver(box, repo);
    const where = () => box.read("home/where").trim();
    exits(0, holdfast("land", "a"));
    const old = where();
    box.sh(leave(old));
    const { warnings } = exits(0, holdfast("land", "b")).json;
    const fresh = where();
    assertNotEquals(fresh, old);
    assertStringIncludes(warnings.join(), `sudo rm -rf ${old}`);
    assertEquals([exits(0, holdfast("land", "c")).json.warnings, where()], [[], fresh]);

    box.sh(leave(fresh));
    assert(exits(0, holdfast("gc", "--all")).json.warnings.join().includes(`sudo rm -rf ${fresh}`));
  }, AS_OTHER_USERS);
}
