// The hook commands that `agents install --hooks` commits, run by a shell, with holdfast on the PATH and without.
import { assertEquals, assertMatch } from "@std/assert";
import { dirname } from "node:path";
import { exits, REAL_GIT, test } from "../support/sandbox.ts";
import { install } from "../support/tools.ts";

/** A project with committed hooks, and a remote that has the pull request 12 and the merge request 13. */
function project(sandbox, hasHoldfast) {
  const repo = sandbox.repo("a repo", {
    ".gitignore": ".env\n*.local.json\n",
    ".worktreeinclude": ".env\nloose\n",
  });
  exits(0, repo.json("agents", "install", "--hooks", "claude", "codex", "cursor", "gemini", "copilot"));
  repo.commit({}, "hooks");
  repo.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q");
  repo.git("remote", "set-head", "origin", "main");
  const other = sandbox.at("other");
  sandbox.git("clone", "-q", "origin.git", "other");
  for (const ref of ["pull/12", "merge-requests/13"]) {
    other.commit({ request: ref });
    other.git("push", "-q", "origin", `HEAD:refs/${ref}/head`);
  }
  if (hasHoldfast) install(sandbox);
  const PATH = `${sandbox.file("tools/bin")}:${dirname(REAL_GIT)}:/usr/bin:/bin`;
  const send = (event, fields = {}, file = ".claude/settings.json") => {
    const [entry] = JSON.parse(repo.read(file)).hooks[event];
    const { command, bash } = entry.hooks?.[0] ?? entry;
    const EVENT = JSON.stringify({ cwd: repo.path, hook_event_name: event, ...fields });
    const env = { PATH, EVENT, HOOK: command ?? bash, CLAUDE_PROJECT_DIR: repo.path };
    return repo.run("/bin/sh", ["-c", 'printf %s "$EVENT" | sh -c "$HOOK"'], { env });
  };
  const create = (name) =>
    sandbox.at(exits(0, send("WorktreeCreate", { name })).stdout.slice(sandbox.path.length, -1));
  return { repo, send, create };
}

for (const hasHoldfast of [true, false]) {
  const who = `${hasHoldfast ? "with" : "without"} holdfast`;

  test(`${who}, the worktree pr-N has that request's commits, or is refused`, (sandbox) => {
    const { repo, send, create } = project(sandbox, hasHoldfast);
    assertEquals(["pr-12", "pr-13"].map((name) => create(name).read("request")), [
      "pull/12",
      "merge-requests/13",
    ]);
    assertEquals(create("pr-template").has("request"), false);
    const branches = repo.branches();
    assertEquals([exits(1, send("WorktreeCreate", { name: "pr-14" })).stdout, repo.branches()], [
      "",
      branches,
    ]);
  });

  test(`${who}, a worktree starts from HEAD where the nearest worktree.baseRef says so`, (sandbox) => {
    const { repo, create } = project(sandbox, hasHoldfast);
    repo.git("switch", "-qc", "feature");
    repo.commit({ mine: "" });
    const setting = (baseRef) => JSON.stringify({ worktree: { baseRef } }, null, 2);
    assertEquals(create("a").has("mine"), false);
    sandbox.write({ "home/.claude/settings.json": setting("head") });
    assertEquals([create("b").has("mine"), create("a").has("mine")], [true, false]);
    repo.write({ ".claude/settings.local.json": setting("fresh") });
    assertEquals(create("c").has("mine"), false);
  });
}

test.quick("without holdfast, a session starts in silence, and a worktree is made and goes unless it has work", (sandbox) => {
  const { repo, send, create } = project(sandbox, false);
  for (
    const [event, file] of [
      ["SessionStart", ".claude/settings.json"],
      ["SessionStart", ".codex/hooks.json"],
      ["SessionStart", ".gemini/settings.json"],
      ["sessionStart", ".cursor/hooks.json"],
      ["sessionStart", ".github/hooks/holdfast.json"],
    ]
  ) {
    const { stdout, stderr } = exits(0, send(event, {}, file));
    assertEquals(stdout + stderr, "", file);
  }
  repo.write({ ".env": "secret\n", loose: "not ignored\n" });
  const [idle, busy] = [create("idle"), create("fix/login")];
  assertEquals([busy.path, busy.read(".env"), busy.has("loose")], [
    repo.file(".claude/worktrees/fix+login"),
    "secret\n",
    false,
  ]);
  const remove = ({ path }) => send("WorktreeRemove", { worktree_path: path, cwd: path });
  exits(0, remove(idle));
  assertMatch(exits(1, remove(busy.write({ draft: "work\n" }))).stderr, /untracked/);
  busy.commit({});
  exits(0, remove(busy));
  assertEquals([repo.branches(), create("fix/login").read("draft")], [
    ["main", "worktree-fix+login"],
    "work\n",
  ]);
});
