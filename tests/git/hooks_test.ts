// Hooks are found where git finds them, are heard, and cannot hang a landing.
import { assertEquals, assertStringIncludes } from "@std/assert";
import os from "node:os";
import { relative } from "node:path";
import { killedAfterPublish } from "../support/landing.ts";
import { BINARY, exits, findTool, test, until } from "../support/sandbox.ts";
import { HAS_REFTABLE, NEEDS_GIT_2_54 } from "../support/tools.ts";
import { BUNDLE, needs } from "../support/tools.ts";

function withOrigin(box, files) {
  const repo = box.repo("repo", files);
  box.git("clone", "--quiet", "--bare", "repo", "origin.git");
  repo.git("remote", "add", "origin", box.file("origin.git"));
  repo.lane("a", { a: "x\n" });
  return repo;
}

test.quick("what pre-push prints on either stream is shown, whether it refuses or passes", (box) => {
  const repo = withOrigin(box);
  repo.script(
    ".git/hooks/pre-push",
    `echo on stdout; echo on stderr >&2; test -e ${repo.file(".git/allowed")}`,
  );
  const refused = exits(1, repo.json("land", "a", "--push")).json.error.message;
  repo.write({ ".git/allowed": "" });
  const passed = exits(0, repo.json("land", "a", "--push")).stderr;
  for (const text of [refused, passed]) {
    for (const said of ["on stdout", "on stderr"]) assertStringIncludes(text, said);
  }
});

test("post-merge is told of a squash, and gets none of holdfast's own variables for git", (box) => {
  const repo = withOrigin(box);
  repo.branch("b", { b: "x\n" });
  repo.script(".git/hooks/post-merge", 'echo "squash=$1 [$GIT_NO_REPLACE_OBJECTS$GIT_GRAFT_FILE]"');
  assertStringIncludes(exits(0, repo.json("land", "a")).stderr, "squash=0 []");
  assertStringIncludes(exits(0, repo.json("land", "b", "--strategy", "squash")).stderr, "squash=1 []");
});

test("post-merge runs once for a killed landing, however often that is resumed", (box) => {
  const repo = withOrigin(box);
  repo.script(".git/hooks/post-merge", "echo ran >>../hook");
  killedAfterPublish(repo, "a");
  for (const check of ["false", "exit 2"]) exits(3, repo.json("land", "a", "--push", "--check", check));
  exits(0, repo.json("land", "a", "--push", "--check", "true"));
  assertEquals(box.read("hook"), "ran\n");
});

test("start shows what post-checkout prints, and keeps stdout for the path", (box) => {
  const repo = box.repo();
  repo.script(".git/hooks/post-checkout", "echo now install");
  const { stdout, stderr } = exits(0, repo.holdfast("start", "a"));
  assertEquals([stderr.includes("now install"), stdout.includes("now install")], [true, false]);
});

test("core.hooksPath is expanded by git", (box) => {
  const repo = withOrigin(box);
  const { username, homedir } = os.userInfo();
  box.script("hooks/post-merge", "echo it ran");
  box.script("hooks/pre-commit", "exit 1");
  repo.git("config", "core.hooksPath", `~${username}/${relative(homedir, box.file("hooks"))}`);
  const { stderr } = exits(0, repo.json("land", "a"));
  for (const said of ["Commit hooks (pre-commit) do not run", "it ran"]) assertStringIncludes(stderr, said);
});

const ONLY_IN_THE_TARGET = {
  "an ignored folder": "git config core.hooksPath .hooks/_",
  "a setting of that worktree":
    'git config extensions.worktreeConfig true; git config --worktree core.hooksPath "$PWD/.hooks/_"',
};

for (const [where, configure] of Object.entries(ONLY_IN_THE_TARGET)) {
  test(`hooks that only the target's checkout has, by ${where}, run for a landing from a lane`, (box) => {
    const repo = withOrigin(box, { ".gitignore": ".hooks/\n" });
    repo.script(".hooks/_/post-merge", "echo merged here");
    repo.script(".hooks/_/pre-push", "echo pushing here");
    repo.sh(configure);
    const { stderr } = exits(0, box.at("lanes/a").json("land", "--push"));
    for (const said of ["pushing here", "merged here"]) assertStringIncludes(stderr, said);
  });
}

const RUNTIMES = {
  "the binary": [BINARY],
  "Node": [findTool("node"), BUNDLE],
  "Deno": [Deno.execPath(), "run", "--allow-all", BUNDLE],
};

for (const [runtime, [program, ...prefix]] of Object.entries(RUNTIMES)) {
  test(`on ${runtime}, no background job of a hook, filter or merge driver is waited for`, async (box) => {
    const repo = withOrigin(box, { ".gitattributes": "a filter=slow\nlist merge=slow\n", list: "0\n" });
    box.at("lanes/a").commit({ list: "lane\n" });
    repo.commit({ list: "main\n" });
    // Each job keeps its parent's output open until the landing is over.
    const job = (name) =>
      `mkdir ${box.file(`tmp/${name}`)} 2>/dev/null && ` +
      `(cd /; while [ -d ${box.file("tmp")} -a ! -e ${
        box.file("tmp/over")
      } ]; do sleep 0.1; done; echo late; ` +
      `touch ${box.file(`tmp/${name}/survived`)})`;
    const hooks = ["pre-push", "post-merge", "reference-transaction", "post-index-change", "post-checkout"];
    for (const hook of hooks) repo.script(`.git/hooks/${hook}`, `${job(hook)} &\ncat >/dev/null`);
    repo.git("config", "filter.slow.smudge", box.script("tools/smudge", `${job("filter")} >&2 &\ncat`));
    repo.git(
      "config",
      "merge.slow.driver",
      `${box.script("tools/driver", `${job("driver")} &\necho both >"$1"`)} %A`,
    );

    for (const args of [["land", "a", "--push", "--yes"], ["start", "b"]]) {
      let result;
      const { child, done } = repo.spawn(program, [...prefix, ...args]);
      done.then((ended) => result = ended);
      await until(() => result, "holdfast to end").catch((
        error,
      ) => (child.kill("SIGKILL"), Promise.reject(error)));
      exits(0, result);
    }
    assertEquals(box.at("origin.git").show("main", "list"), "both\n");
    assertEquals([...hooks, "filter", "driver"].filter((name) => !box.has(`tmp/${name}`)), []);
    box.write({ "tmp/over": "" });
    const speakers = ["pre-push", "post-merge", "post-checkout"];
    await until(
      () => speakers.every((name) => box.has(`tmp/${name}/survived`)),
      "the jobs to print and go on",
    );
  }, runtime === "Node" ? needs("node") : {});
}

const configure = (repo, name, event, command) =>
  repo.sh(`git config hook.${name}.event ${event}; git config hook.${name}.command '${command}'`);

test("the plan names a hook in git's config only if git would run it", (box) => {
  const repo = withOrigin(box);
  const isNamed = (...setting) => {
    if (setting.length > 0) repo.git("config", ...setting);
    return exits(0, repo.json("land", "a", "--dry-run")).stderr.includes("pre-commit");
  };
  configure(repo, "lint", "pre-commit", "false");
  assertEquals(isNamed(), !NEEDS_GIT_2_54.ignore);
  assertEquals(isNamed("hook.lint.enabled", "false"), false);
  repo.git("config", "--unset", "hook.lint.enabled");
  assertEquals(isNamed("--add", "hook.lint.event", ""), false);
});

test("a second pre-push hook that is slow and silent is no stall", (box) => {
  const repo = withOrigin(box);
  repo.commit({ "holdfast.jsonc": '{"remoteTimeout": 3}' });
  configure(repo, "quick", "pre-push", "true");
  repo.script(".git/hooks/pre-push", "sleep 6");
  exits(0, repo.json("land", "a", "--push"));
}, NEEDS_GIT_2_54);

test("a hook in git's config does not run in the check's checkout", (box) => {
  const repo = withOrigin(box);
  configure(repo, "note", "post-index-change", `pwd >>${box.file("ran")}`);
  exits(0, repo.json("land", "a", "--check", `pwd >'${box.file("checked")}'`));
  assertEquals([box.read("ran").includes(repo.path), box.read("ran").includes(box.read("checked"))], [
    true,
    false,
  ]);
}, NEEDS_GIT_2_54);

test("a push that meets the lock of a reftable remote is sent again", (box) => {
  const repo = box.repo();
  repo.sh(
    "git clone -q --bare --ref-format=reftable . ../origin.git; git remote add origin ../origin.git; git fetch -q",
  );
  repo.lane("a", { a: "a\n" });
  const lock = box.file("origin.git/reftable/tables.list.lock");
  repo.script(
    ".git/hooks/pre-push",
    `if mkdir '${box.file("once")}'; then touch '${lock}'; else rm -f '${lock}'; fi`,
  );
  exits(0, repo.json("land", "a", "--push"));
}, { ignore: !HAS_REFTABLE });
