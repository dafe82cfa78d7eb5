// Where the checkouts of checks and conflicts lie, and whose they are.
import { assert, assertEquals, assertMatch, assertNotEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { basename, dirname } from "node:path";
import { privateFolder } from "../../src/scratch/place.ts";
import { AS_OTHER_USERS } from "../support/other_user.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { checkFolder, clash, configured, landNew, resolveIn, stopAtConflict } from "../support/scratch.ts";
import { testWith } from "../support/tools.ts";

test("checks and conflicts lie beside the repository, and are nobody's lane", (box) => {
  const repo = configured(box, {});
  const check = checkFolder(repo, "first");
  const { checkout, json } = stopAtConflict(clash(repo), "land", "a");
  assertEquals([dirname(check.path), dirname(checkout.path)], Array(2).fill(box.file("repo.holdfast")));

  for (const place of [repo, checkout]) {
    const status = exits(0, place.json("status")).json;
    assertEquals(status.worktrees, []);
    assertEquals(status.lanes.map(({ name }) => name), ["a"]);
    assertEquals(exits(0, place.json("doctor")).json.findings.map(({ code }) => code), ["open-landing"]);
  }
  repo.lane("b", { b: "x\n" });
  assertEquals(repo.json("land", "--all", "--dry-run").json.lanes.map(({ name }) => name), ["b"]);
  resolveIn(checkout);
  assertEquals(exits(0, checkout.json("resume")).json.id, json.id);
  assertEquals([repo.read("f"), repo.status(), checkout.has()], ["both\n", "", false]);
  assertEquals(checkFolder(repo, "last").path, check.path);
});

test("a runner that skips paths through .git or a dot folder sees a red test", (box) => {
  const check = `for t in $(find "$(pwd -P)" -name '*.test' -not -path '*/.*/*'); do sh "$t" || exit 1; done`;
  const repo = configured(box, { check });
  repo.branch("red", { "one.test": "exit 1\n" });
  assertEquals(exits(1, repo.json("land", "red")).json.error.code, "check-failed");
});

testWith(["node"], "a check does not find the packages of the main checkout", (box) => {
  const repo = configured(box, { check: "node app.js" }, { ".gitignore": "node_modules/\n", "app.js": "" });
  repo.write({ "node_modules/left-pad/index.js": "" }).branch("a", { "app.js": "require('left-pad')" });
  assertStringIncludes(exits(1, repo.json("land", "a")).json.error.message, "a fails the check");
});

test("holdfast works inside a conflict whose config file has markers", (box) => {
  const repo = configured(box, {});
  repo.branch("a", { "holdfast.jsonc": '{"keepTrashDays": 1}' });
  repo.commit({ "holdfast.jsonc": '{"keepTrashDays": 2}' });
  const { checkout } = stopAtConflict(repo, "land", "a");
  assertEquals(exits(0, checkout.json("status")).json.warnings, []);
  exits(0, checkout.json("abort"));
  assert(!box.has("repo.holdfast"));
});

test("a bare repository has its lanes and checks beside it", (box) => {
  const source = configured(box, { worktrees: "../{repo}.lanes" });
  source.git("clone", "--quiet", "--bare", ".", "../srv/app.git");
  source.git("clone", "--quiet", "--bare", ".", "../srv/hidden/.bare");
  for (const [folder, name] of [["app.git", "app"], ["hidden/.bare", "hidden"]]) {
    const bare = box.at(`srv/${folder}`);
    assertEquals(dirname(checkFolder(bare, "a").path), box.file(`srv/${name}.holdfast`));
    assertEquals(exits(0, bare.json("start", "b")).json.path, box.file(`srv/${name}.lanes/b`));
  }
});

for (
  const [what, arrange] of Object.entries({
    "lies in another repository's worktree": (box) => box.at("outer").git("init", "--quiet"),
    "has a link where the folder would be": (box, name) =>
      fs.symlinkSync(box.file("home"), box.file(`outer/${name}.holdfast`)),
    "has a file where the folder would be": (box, name) => box.write({ [`outer/${name}.holdfast`]: "" }),
  })
) {
  test(`a repository that ${what} is checked in a private folder`, (box) => {
    const name = basename(box.path);
    const repo = configured(box, {}, {}, `outer/${name}`);
    arrange(box, name);
    const check = checkFolder(repo, "a");
    try {
      assertMatch(check.path, new RegExp(`/holdfast-${Deno.uid()}/${name}\\.holdfast/check-main-`));
      assertEquals(fs.statSync(check.file("../..")).mode & 0o077, 0);
    } finally {
      exits(0, repo.json("gc", "--all"));
    }
    assertEquals([check.has(".."), fs.readdirSync(box.file("home"))], [false, [".gitconfig"]]);
  });
}

test("a private folder that others could reach into is not used", (box) => {
  const folder = box.file(`holdfast-${Deno.uid()}`);
  assertEquals(privateFolder(box.path), folder);
  fs.chmodSync(folder, 0o770);
  assertEquals(privateFolder(box.path), null);
  fs.chmodSync(folder, 0o700);
  fs.renameSync(folder, box.file("elsewhere"));
  fs.symlinkSync(box.file("elsewhere"), folder);
  assertEquals(privateFolder(box.path), null);
});

test("a private folder that another user owns is not used", (box) => {
  fs.chownSync(privateFolder(box.path), 1, 1);
  assertEquals(privateFolder(box.path), null);
}, { ignore: Deno.uid() !== 0 });

test("scratch names another place, which two clones can share", (box) => {
  const one = configured(box, { scratch: box.file("far/{repo}") }, {}, "one/app");
  one.git("clone", "--quiet", ".", box.file("two/app"));
  const [mine, theirs] = [checkFolder(one, "a"), checkFolder(box.at("two/app"), "b")];
  assertEquals([dirname(mine.path), dirname(theirs.path)], Array(2).fill(box.file("far/app")));
  assertNotEquals(mine.path, theirs.path);

  one.commit({ "holdfast.jsonc": "{}" });
  assertEquals(dirname(checkFolder(one, "c").path), box.file("one/app.holdfast"));
  exits(0, one.json("gc", "--all"));
  assertEquals([mine.has(), theirs.has("b"), box.has("one/app.holdfast")], [false, true, false]);
});

test("a scratch folder inside the repository, or that cannot be made, is refused", (box) => {
  const repo = configured(box, {});
  repo.branch("a", { a: "x\n" });
  fs.symlinkSync(repo.path, box.write({ file: "" }).file("link"));
  for (const scratch of ["tmp", ".git/tmp", "../link/tmp", "../file/tmp"]) {
    repo.commit({ "holdfast.jsonc": JSON.stringify({ scratch, check: "true" }) });
    const { error } = box.unchangedBy(() => exits(1, repo.json("land", "a"))).json;
    assertEquals([error.code, error.message.includes('"scratch"')], ["bad-config", true]);
  }
});

for (
  const [what, from, to, now] of [["it", "p/app", "p/new", "p/new"], ["the folder above", "p", "q", "q/app"]]
) {
  test(`a half-resolved conflict and the check's caches outlive renaming ${what}`, (box) => {
    const old = configured(box, {}, { ".gitignore": "cache\n" }, "p/app");
    checkFolder(old, "first");
    const { checkout } = stopAtConflict(clash(old), "land", "a");
    checkout.write({ f: "both\n" });
    fs.renameSync(box.file(from), box.file(to));
    const repo = box.at(now);
    for (const command of ["status", "log --all", "worktree list", "gc -q --prune=now"]) {
      repo.sh(`git ${command}`);
    }

    const moved = stopAtConflict(repo, "resume").checkout;
    moved.git("add", "f");
    exits(0, moved.json("resume"));
    const check = checkFolder(repo, "last");
    assertEquals([repo.read("f"), box.has(from)], ["both\n", false]);
    assertEquals(
      box.sh("find . -name 'check-*' -o -name 'conflict-*' -path '*.holdfast/*'"),
      `.${check.path.slice(box.path.length)}`,
    );
  });
}

test("a copy of a repository leaves the original's checkouts alone", (box) => {
  const repo = configured(box, {});
  const check = checkFolder(repo, "first");
  const { checkout } = stopAtConflict(clash(repo), "land", "a");
  checkout.write({ f: "half done\n" });
  box.sh("cp -a repo copy");
  const copy = box.at("copy");

  const own = stopAtConflict(copy, "resume").checkout;
  assertEquals(dirname(own.path), box.file("copy.holdfast"));
  exits(0, copy.json("abort"));
  assertEquals(dirname(checkFolder(copy, "b").path), box.file("copy.holdfast"));
  exits(0, copy.json("gc", "--all"));
  assertEquals([checkout.read("f"), check.has("first"), check.has("b")], ["half done\n", true, false]);
  resolveIn(checkout);
  exits(0, repo.json("resume"));
});

test("a folder that has taken the place of the check's is neither used nor deleted", (box) => {
  const repo = configured(box, {});
  const check = checkFolder(repo, "a");
  box.sh(`rm -rf '${check.path}'`);
  check.write({ precious: "mine\n" });
  assertNotEquals(checkFolder(repo, "b").path, check.path);
  exits(0, repo.json("gc", "--all"));
  assertEquals(fs.readdirSync(check.path), ["precious"]);
});

test("gc takes the checkouts of a target that is gone and of a forgotten landing, and with --all the rest", (box) => {
  const repo = configured(box, {});
  repo.git("branch", "next");
  const [ofMain, ofNext] = [checkFolder(repo, "one"), checkFolder(repo, "two", "--target", "next")];
  const { checkout, json } = stopAtConflict(clash(repo), "land", "a");
  exits(0, repo.json("gc"));
  assertEquals([ofMain.has(), ofNext.has(), checkout.has()], [true, true, true]);

  repo.sh(
    `git branch -qD next; git update-ref -d refs/holdfast/open/${json.id}; rm .git/holdfast/landings/open/*`,
  );
  repo.write({ ".git/holdfast/checks/0123456789abcdef/files/left": "by an earlier holdfast\n" });
  exits(0, repo.json("gc"));
  assertEquals([ofMain.has(), ofNext.has(), checkout.has()], [true, false, false]);
  assertStringIncludes(repo.sh(`cat .git/holdfast/trash/${json.id}/*/files/f`), "<<<<<<<");
  assertEquals(fs.readdirSync(repo.file(".git/holdfast/checks")).length, 1);
  exits(0, repo.json("gc", "--all"));
  assert(!box.has("repo.holdfast"));
});

const OTHER_DEVICE = ["/dev/shm", "/var/tmp"].find((folder) =>
  fs.existsSync(folder) && fs.statSync(folder).dev !== fs.statSync(Deno.env.get("TMPDIR") ?? "/tmp").dev
);

test("a conflict on another file system goes to the trash with its edits, and gc empties that", (box) => {
  const far = fs.mkdtempSync(`${OTHER_DEVICE}/holdfast-test-`);
  try {
    const repo = clash(configured(box, { scratch: far }));
    stopAtConflict(repo, "land", "a").checkout.write({ f: "half done\n" });
    const { trash } = exits(0, repo.json("abort")).json;
    assertEquals(box.sh(`cat '${trash}/f'`), "half done");
    landNew(repo, "b", undefined, "--check", "true");
    exits(0, repo.json("gc", "--all"));
    assertEquals(fs.readdirSync(far), []);
  } finally {
    fs.rmSync(far, { recursive: true });
  }
}, { ignore: !OTHER_DEVICE });

test("in a shared repository each user has their own check, and can drop another's conflict", (box) => {
  const repo = configured(box, { check: 'pwd > "$HOME/where"' }, {}, "team/app");
  repo.git("config", "core.sharedRepository", "all");
  for (const name of ["b", "c"]) repo.branch(name, { [name]: "x\n" });
  clash(repo).git("config", "--global", "safe.directory", "*");
  box.sh(`cp '${BINARY}' holdfast; chgrp -R 61000 .; chmod -R a+rwX .`);
  const as = (user, ...args) =>
    repo.run("setpriv", [
      `--reuid=${user}`,
      "--regid=61000",
      "--clear-groups",
      box.file("holdfast"),
      "-y",
      "--json",
      ...args,
    ]);
  const checkedIn = (
    user,
    lane,
  ) => (exits(0, as(user, "land", lane)), box.sh("cat home/where; rm home/where"));
  try {
    assertEquals(dirname(checkedIn(61001, "b")), box.file("team/app.holdfast"));
    assertStringIncludes(checkedIn(61002, "c"), "/holdfast-61002/app.holdfast/");
    for (const [owner, other] of [[61001, 61002], [61002, 61001]]) {
      const { worktree } = exits(3, as(owner, "land", "a")).json.conflict;
      exits(0, as(other, "abort"));
      assertStringIncludes(box.sh(`cat '${worktree}/f'`), "<<<<<<<");
      assertEquals(repo.git("worktree", "list").split("\n").length, 1);
    }
  } finally {
    fs.rmSync("/var/tmp/holdfast-61002", { recursive: true, force: true });
  }
}, AS_OTHER_USERS);

test("start --recover links a lane again after the repository was renamed, and keeps what was staged", (box) => {
  const old = configured(box, {});
  for (const name of ["a", "b"]) {
    box.sh(
      `cd '${
        exits(0, old.json("start", name, "--path", `.worktrees/${name}`)).json.path
      }'; touch staged; git add staged`,
    );
  }
  box.sh("mv repo new; rm -r new/.worktrees/b");
  const repo = box.at("new");
  assertEquals(exits(1, repo.json("start", "a")).json.error.code, "needs-recovery");
  for (const name of ["a", "b"]) {
    assertEquals(exits(0, repo.json("start", name, "--recover")).json.path, repo.file(`.worktrees/${name}`));
    assertEquals(repo.at(`.worktrees/${name}`).status(), "A  staged");
  }
  assertEquals([box.has("repo"), exits(0, repo.json("doctor")).json.findings], [false, []]);
});

testWith(["bwrap"], "a sandbox that cannot write to the check's checkout gets a second one", (box) => {
  const repo = configured(box, { check: "true" });
  const usual = checkFolder(repo, "first");
  const lane = repo.lane("a", { a: "" });
  box.write({ "own/file": "" });
  const writable = [lane.path, repo.file(".git"), box.file("own")].flatMap((path) => ["--bind", path, path]);
  const entrance = [
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    ...writable,
    "--setenv",
    "TMPDIR",
    box.file("own"),
  ];
  const checkouts = () => box.sh("find own repo.holdfast -name 'check-*' -prune || true").split("\n");
  for (let run = 0; run < 2; run++) {
    exits(0, lane.run("bwrap", [...entrance, BINARY, "check", "--check", `echo ${run}`]));
  }
  assertEquals([checkouts().length, checkFolder(repo, "second").path], [2, usual.path]);
  exits(0, repo.json("gc", "--all"));
  assertEquals(checkouts(), [""]);
});

test("an empty .git folder above the repository, as in Codex's sandbox, is no checkout", (box) => {
  const repo = configured(box, { check: "true" });
  box.sh("mkdir .git");
  assert(checkFolder(repo, "first").path.startsWith(box.file("repo.holdfast")));
});
