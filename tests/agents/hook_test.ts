// `hook`, called as the agents call it.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, test, until } from "../support/sandbox.ts";

/** The agent's shell stays in `folder` while the hook runs, as Claude Code does. `before` runs in that shell. */
function send(folder, event, { agent = "claude", env = {}, before = "" } = {}) {
  const EVENT = typeof event === "string" ? event : JSON.stringify({ cwd: folder.path, ...event });
  const script = `${before}\nprintf %s "$EVENT" | '${BINARY}' hook ${agent}; exit $?`;
  return folder.run("/bin/sh", ["-c", script], { env: { ...env, EVENT } });
}
const create = (repo, name) => send(repo, { hook_event_name: "WorktreeCreate", name });
const remove = (lane, options) =>
  send(lane, { hook_event_name: "WorktreeRemove", worktree_path: lane.path }, options);

function project(sandbox, setup = "echo noise; echo ran >>.env") {
  const config = JSON.stringify({ worktrees: "../lanes", setup });
  return sandbox.repo("repo", { "holdfast.jsonc": config, ".gitignore": ".env\n", f: "f\n" });
}

test.quick("WorktreeCreate starts a lane and prints only its path, and the same name gives the same lane", (sandbox) => {
  const repo = project(sandbox);
  const lane = sandbox.at("lanes/fix");
  const fromOutside = send(sandbox, { hook_event_name: "WorktreeCreate", name: "fix", cwd: repo.path });
  assertEquals(exits(0, fromOutside).stdout, `${lane.path}\n`);
  lane.commit({ work: "work\n" });
  assertEquals([exits(0, create(repo, "fix")).stdout, lane.read(".env")], [`${lane.path}\n`, "ran\n"]);
  fs.rmSync(lane.path, { recursive: true });
  assertEquals([exits(0, create(repo, "fix")).stdout, lane.read("work")], [`${lane.path}\n`, "work\n"]);
});

test("bad input changes nothing, prints no path, and never gives the exit code that blocks an agent", (sandbox) => {
  const repo = project(sandbox);
  repo.git("switch", "--quiet", "--create", "mine");
  for (const name of ["main", "mine", "two words", "../out", "--base", "", 7]) {
    assertEquals(exits(1, sandbox.unchangedBy(() => create(repo, name))).stdout, "", name);
  }
  for (const input of ["", "{", "[]", "{}", '{"hook_event_name":"WorktreeRemove"}']) {
    assertStringIncludes(exits(1, send(repo, input)).stderr, "expects a JSON object");
  }
  assertEquals(exits(0, send(repo, { hook_event_name: "Stop" })).stdout, "");
  assertEquals(exits(0, send(sandbox, { hook_event_name: "SessionStart" })).stdout, "");
  exits(1, sandbox.unchangedBy(() => remove(repo)));
});

test("WorktreeRemove takes a lane that is empty or has landed from under the agent, and undo restores it", (sandbox) => {
  const repo = project(sandbox);
  const [idle, done] = ["idle", "done"].map((
    name,
  ) => (exits(0, create(repo, name)), sandbox.at(`lanes/${name}`)));
  done.commit({ work: "work\n" });
  exits(0, done.json("land"));
  exits(0, remove(idle));
  // A tool server of the agent's.
  exits(0, remove(done, { before: 'sleep 300 >/dev/null 2>&1 & trap "kill $!" EXIT' }));
  assertEquals([repo.branches(), idle.has(), done.has()], [["main"], false, false]);
  exits(0, send(repo, { hook_event_name: "WorktreeRemove", worktree_path: done.path }));
  exits(0, repo.json("undo", exits(0, repo.json("log")).json.landings[0].id));
  assertEquals(done.read(".env"), "ran\n");
});

test("WorktreeRemove leaves work that has not landed, and a lane in which someone else stands", async (sandbox) => {
  const repo = project(sandbox);
  const committed = repo.lane("committed", { work: "work\n" });
  const edited = repo.lane("edited").write({ new: "new\n" });
  const visited = repo.lane("visited");
  const visitor = visited.spawn("/bin/sh", ["-c", ': >"$HOME/there"; exec sleep 300']);
  try {
    await until(() => sandbox.has("home/there"));
    for (
      const [lane, reason] of [[committed, "not landed"], [edited, "uncommitted"], [visited, "is in use by"]]
    ) {
      assertStringIncludes(exits(1, sandbox.unchangedBy(() => remove(lane))).stderr, reason);
    }
  } finally {
    visitor.child.kill();
    await visitor.done;
  }
});

test("SessionStart tells each agent of its lane, in that agent's format", (sandbox) => {
  const repo = project(sandbox);
  const lane = repo.lane("mine", { f: "mine\n" });
  repo.lane("rival").write({ f: "rival\n" });
  const variables = sandbox.write({ variables: "export A=1\n" }).file("variables");
  const event = { hook_event_name: "SessionStart" };
  const { hookSpecificOutput } = exits(0, send(lane, event, { env: { CLAUDE_ENV_FILE: variables } })).json;
  const text = hookSpecificOutput.additionalContext;
  const { port } = exits(0, lane.json("path", ".")).json;
  for (
    const part of ["lane mine: 1 commit", `ports are ${port} to`, "You conflict on f", "holdfast land mine"]
  ) {
    assertStringIncludes(text, part);
  }
  assertEquals(sandbox.read("variables"), `export A=1\nexport HOLDFAST_PORT=${port}\n`);
  const answer = (agent, input) => exits(0, send(sandbox, JSON.stringify(input), { agent })).json;
  for (const agent of ["codex", "gemini"]) {
    assertEquals(answer(agent, { ...event, cwd: lane.path }), {
      hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: text },
    });
  }
  assertEquals(answer("cursor", { hook_event_name: "sessionStart", workspace_roots: [lane.path] }), {
    additional_context: text,
  });
  assertEquals(answer("copilot", { cwd: lane.path, source: "new" }), { additionalContext: text });
});

test("SessionStart stays short with many lanes and long names, and runs no setup", (sandbox) => {
  const repo = project(sandbox, ': >"$HOME/ran"');
  const tip = repo.branch("first", { f: "first\n" });
  const name = (at) => `refs/heads/${`${"x".repeat(200)}/`.repeat(8)}${at}`;
  repo.write({ ".git/packed-refs": Array.from({ length: 80 }, (_, at) => `${tip} ${name(at)}\n`).join("") });
  const { stdout } = exits(0, sandbox.unchangedBy(() => send(repo, { hook_event_name: "SessionStart" })));
  assert(stdout.includes("You are in no lane") && stdout.length < 2000, stdout);
});
