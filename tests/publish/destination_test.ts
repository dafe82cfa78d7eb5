// --push sends the target where `git push` would.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

/** A repository with the lane `a`, and the remotes origin and fork, which both have main and trunk. */
function withRemotes(box, settings = [], files = undefined) {
  const repo = box.repo("repo", files);
  for (const name of ["origin", "fork"]) {
    box.git("init", "--quiet", "--bare", "--template=", `${name}.git`);
    repo.git("remote", "add", name, `../${name}.git`);
    repo.git("push", "--quiet", name, "main", "main:trunk");
  }
  for (const setting of settings) repo.git("config", "--add", ...setting.split(/=(.*)/, 2));
  repo.lane("a", { a: "x\n" });
  return repo;
}

/** The remotes' branches that are at main's tip. */
function updated(repo) {
  return ["origin", "fork"].flatMap((name) =>
    repo.git(
      "-C",
      `../${name}.git`,
      "for-each-ref",
      `--format=${name} %(refname:short)`,
      "--points-at",
      repo.tip("main"),
    )
      .split("\n").filter(Boolean)
  );
}

const tracks = (remote, branch) => [`branch.main.remote=${remote}`, `branch.main.merge=refs/heads/${branch}`];

const SETTINGS = [
  [...tracks("origin", "main"), "branch.main.pushRemote=fork", "remote.pushDefault=origin"],
  [...tracks("origin", "trunk"), "remote.pushDefault=fork"],
  tracks("fork", "main"),
  tracks("origin", "trunk"),
  [...tracks("origin", "trunk"), "push.default=upstream"],
  [...tracks("origin", "trunk"), "push.default=current"],
  [...tracks("origin", "trunk"), "push.default=upstream", "remote.pushDefault=fork"],
  ["remote.origin.push=HEAD:trunk"],
  ["remote.origin.push=refs/heads/m*:refs/heads/team/m*"],
  [...tracks("origin", "main"), "remote.origin.pushurl=../fork.git"],
  [...tracks("origin", "main"), "remote.origin.url=../fork.git"],
  [...tracks("origin", "main"), "url.../fork.git.pushInsteadOf=../origin.git"],
  ["branch.main.pushRemote=../fork.git"],
];

for (const settings of SETTINGS) {
  test(`--push from a lane does as git push does with ${settings.join(", ")}`, (box) => {
    const repo = withRemotes(box, settings);
    box.sh("mkdir tmp/twin; cp -a repo origin.git fork.git tmp/twin");
    const twin = box.at("tmp/twin/repo");
    twin.commit({ a: "x\n" });
    const land = () => box.at("lanes/a").json("land", "--push");
    if (twin.tryGit("push").code === 0) {
      exits(0, land());
      assertEquals(updated(repo), updated(twin));
    } else {
      const { error } = exits(1, box.unchangedBy(land)).json;
      assertEquals(error.code, "no-destination");
      assertStringIncludes(error.message, "trunk");
      repo.sh(error.remedies[0]);
      exits(0, land());
    }
  });
}

test("remote in holdfast.jsonc beats git's settings", (box) => {
  const settings = [...tracks("fork", "trunk"), "remote.pushDefault=fork"];
  const repo = withRemotes(box, settings, { "holdfast.jsonc": '{ "remote": "origin" }' });
  exits(0, repo.json("land", "a", "--push"));
  assertEquals(updated(repo), ["origin main"]);
});

test("the plan and the dry run say where the push goes", (box) => {
  const repo = withRemotes(box, [
    ...tracks("origin", "trunk"),
    "push.default=upstream",
    "remote.origin.pushurl=../fork.git",
  ]);
  for (const flags of [["--dry-run"], []]) {
    const { stderr } = exits(0, repo.json("land", "a", "--push", ...flags));
    assertStringIncludes(stderr, "Then push main to trunk on origin, at ../fork.git.");
  }
});

for (const setting of ["remote.pushDefault=fork", "remote.origin.pushurl=../fork.git"]) {
  test(`with ${setting}, it is the fork that must not have diverged`, (box) => {
    const repo = withRemotes(box, [setting]);
    repo.git("push", "--quiet", "fork", `${repo.branch("theirs", { theirs: "x\n" })}:main`);
    repo.commit({ ours: "x\n" });
    const { error } = exits(1, box.unchangedBy(() => repo.json("land", "a", "--push"))).json;
    assertEquals(error.code, "remote-ahead");
    repo.sh(/git pull .* main(?=,)/.exec(error.remedies[0])[0]);
    exits(0, repo.json("land", "a", "--push"));
    assertEquals(updated(repo), ["fork main"]);
  });
}

test("a push for review is refused, and a forcing refspec or a mirror does not force or spread", (box) => {
  const repo = withRemotes(box, ["remote.origin.push=HEAD:refs/for/main"]);
  assertMatch(
    exits(1, box.unchangedBy(() => repo.json("land", "a", "--push"))).json.error.message,
    /refs\/for\/main/,
  );
  repo.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*");
  repo.git("config", "remote.origin.mirror", "true");
  assertMatch(
    exits(0, repo.json("land", "a", "--push", "--keep")).json.warnings[0],
    /remote\.origin\.mirror/,
  );
  assertEquals([updated(repo), box.at("origin.git").branches()], [["origin main"], ["main", "trunk"]]);
});

test("push.followTags, push.pushOption and push.gpgSign are obeyed", (box) => {
  const repo = withRemotes(box, ["push.followTags=true", "push.pushOption=ci.skip", "push.gpgSign=true"]);
  const origin = box.at("origin.git");
  origin.git("config", "receive.advertisePushOptions", "true");
  origin.script("hooks/pre-receive", 'echo "got $GIT_PUSH_OPTION_0"');
  repo.git("tag", "--annotate", "--message=one", "v1", "a");
  assertMatch(exits(1, repo.json("land", "a", "--push")).json.error.message, /does not support --signed/);
  repo.git("config", "push.gpgSign", "if-asked");
  assertStringIncludes(exits(0, repo.json("land", "a", "--push")).stderr, "got ci.skip");
  assertEquals(origin.git("tag"), "v1");
});

for (const setting of ["push.recurseSubmodules=only", "submodule.recurse=true"]) {
  test(`with ${setting}, the push waits until a submodule's commit is on its remote`, (box) => {
    const library = box.repo("library");
    library.git("switch", "--quiet", "--detach");
    const repo = withRemotes(box);
    repo.git("submodule", "--quiet", "add", library.path, "lib");
    repo.at("lib").commit({ unpushed: "x\n" });
    repo.commit({}, "add the library");
    repo.git("config", ...setting.split("="));
    const { warnings } = exits(1, repo.json("land", "a", "--push")).json;
    assertStringIncludes(warnings[0], setting);
    assertEquals(updated(repo), []);
    repo.git("-C", "lib", "push", "--quiet", "origin", "HEAD:refs/heads/work");
    exits(0, repo.json("land", "a", "--push"));
    assertEquals(updated(repo), ["origin main"]);
  });
}

/** A clone whose origin has renamed master to main since. */
function cloneOfRenamed(box) {
  box.repo("seed", undefined, "--initial-branch=master");
  box.git("clone", "--quiet", "--bare", "seed", "origin.git");
  box.git("clone", "--quiet", "origin.git", "repo");
  box.at("origin.git").git("branch", "--move", "master", "main");
  const repo = box.at("repo");
  repo.branch("a", { a: "x\n" }, "master");
  return repo;
}

test("lanes land on a default branch that was renamed, although origin/HEAD is stale", (box) => {
  const repo = cloneOfRenamed(box);
  repo.sh("git branch --move master main; git fetch --quiet; git branch --quiet -u origin/main");
  assertEquals(exits(0, repo.json("land", "a", "--push")).json.target, "main");
  assertEquals(box.at("origin.git").branches(), ["main"]);
});

test("a stale origin/HEAD is named, and a push does not bring its branch back", (box) => {
  const repo = cloneOfRenamed(box);
  assertMatch(
    exits(1, box.unchangedBy(() => repo.json("land", "a", "--push"))).json.error.message,
    /origin\/HEAD/,
  );
  repo.sh("git fetch --quiet; git switch --quiet main; git branch --quiet -D master");
  const { error } = exits(1, repo.json("land", "a")).json;
  assert(!error.remedies.some((remedy) => /git branch/.test(remedy)));
  repo.sh(error.remedies[0]);
  assertEquals(exits(0, repo.json("land", "a", "--push")).json.target, "main");
});
