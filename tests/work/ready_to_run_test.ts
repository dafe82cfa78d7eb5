// A lane's ports, `start --no-setup`, and `path`.
import { assert, assertEquals, assertMatch, assertNotEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, test } from "../support/sandbox.ts";

const PORTS = ".git/holdfast/ports.json";
const NOTE_PORT = 'echo "$HOLDFAST_PORT" >>"$HOME/ports"';

const project = (sandbox, config) =>
  sandbox.repo("repo", {
    "holdfast.jsonc": JSON.stringify({ worktrees: "../lanes", ...config }),
    ".gitignore": ".env\n",
  });
const start = (repo, ...args) => exits(0, repo.json("start", ...args)).json;
const portsSeen = (sandbox) => sandbox.read("home/ports").trimEnd().split("\n").map(Number);
const portsShown = (repo) => exits(0, repo.json("status")).json.lanes.map(({ port }) => port);

test("lanes that start at once, the check and a conflict each have a block of their own", async (sandbox) => {
  const repo = project(sandbox, { setup: NOTE_PORT, check: NOTE_PORT });
  const runs = ["a", "b", "c"].map((name) => repo.spawn(BINARY, ["start", name, "--json"]).done);
  const ports = (await Promise.all(runs)).map((run) => exits(0, run).json.port);
  assertEquals([portsShown(repo), portsSeen(sandbox).sort()], [ports, ports.toSorted()]);
  assertMatch(exits(0, repo.holdfast("status")).stdout, new RegExp(`^ {2}b +empty +${ports[1]}$`, "m"));

  for (const name of ["a", "b"]) sandbox.at(`lanes/${name}`).commit({ f: name });
  exits(0, repo.run(BINARY, ["land", "a", "--yes"], { env: { HOLDFAST_PORT: String(ports[0]) } }));
  exits(3, repo.json("land", "b"));
  const [ofSetup, ofCheck, ofConflict] = portsSeen(sandbox).slice(3);
  assertEquals(ofSetup, ofCheck);
  const all = [...ports, ofCheck, ofConflict];
  assert(new Set(all).size === 5 && all.every((port) => port % 10 === 0 && port >= 20000), all.join());
});

test("a lane keeps its ports through a recovery and an undo, and another tool's lane can get some", (sandbox) => {
  const repo = project(sandbox, {});
  const { port, path } = start(repo, "a");
  fs.rmSync(path, { recursive: true });
  assertEquals(start(repo, "a", "--recover").port, port);
  sandbox.at("lanes/a").commit({ f: "a\n" });
  exits(0, repo.json("land", "a"));
  exits(0, repo.json("undo"));
  repo.lane("foreign");
  assertEquals(portsShown(repo), [port, null]);
  const given = start(repo, "foreign", "--recover").port;
  assert(given !== null && given !== port);
  assertEquals(portsShown(repo), [port, given]);
});

test("where no command in the config names a port, only status --all shows the ports", (sandbox) => {
  const repo = project(sandbox, {});
  const { port } = start(repo, "a");
  assertMatch(exits(0, repo.holdfast("status")).stdout, /^ {2}a +empty$/m);
  assertMatch(exits(0, repo.holdfast("status", "--all")).stdout, new RegExp(`^ {2}a +empty +${port}$`, "m"));
});

test("a block in which something listens is passed over, and those of removed lanes are used last", (sandbox) => {
  const repo = project(sandbox, {});
  const { port } = start(repo, "a");
  repo.write({ [PORTS]: null });
  const server = Deno.listen({ hostname: "127.0.0.1", port: port + 9 });
  try {
    assertNotEquals(start(repo, "a", "--recover").port, port);
  } finally {
    server.close();
  }

  const blocks = Array.from({ length: 1200 }, (_, at) => [`refs/heads/old-${at}`, 20000 + 10 * at]);
  repo.write({ [PORTS]: JSON.stringify({ format: 1, blocks: Object.fromEntries(blocks) }) });
  sandbox.write({ refs: blocks.map(([ref]) => `TIP ${ref}\n`).join("") });
  repo.sh(`sed "s/TIP/$(git rev-parse main)/" ../refs | sort -k2 >.git/packed-refs`);
  const none = exits(0, repo.json("start", "b"));
  assertEquals(none.json.port, null);
  assertStringIncludes(none.stderr, "HOLDFAST_PORT is not set");
  repo.git("branch", "-D", "old-7", "old-8", "old-9");
  assert([20070, 20080, 20090].includes(start(repo, "c").port));
});

test("--no-setup copies, leaves setup to --recover, and gets past one that fails", (sandbox) => {
  const repo = project(sandbox, { setup: `${NOTE_PORT}; test "$HOLDFAST_LANE" = a`, copy: [".env"] });
  const { port } = start(repo.write({ ".env": "A=1\n" }), "a", "--no-setup");
  assertEquals([sandbox.read("lanes/a/.env"), sandbox.has("home/ports")], ["A=1\n", false]);
  assertEquals(exits(0, repo.json("status")).json.worktrees, []);
  start(repo, "a", "--recover");
  start(repo, "a", "--recover");
  assertEquals(portsSeen(sandbox), [port]);

  exits(3, repo.json("start", "b"));
  start(repo, "b", "--recover", "--no-setup");
  assertEquals([portsSeen(sandbox).length, exits(0, repo.json("status")).json.worktrees], [2, []]);
});

test("path prints a lane's folder from anywhere, or says how it gets one", (sandbox) => {
  const repo = sandbox.repo();
  const lane = repo.lane("fix/login");
  repo.git("branch", "parked");
  assertEquals(exits(0, repo.holdfast("path", "fix/login")).stdout, `${lane.path}\n`);
  assertEquals(exits(0, lane.json("path", "main")).json.path, repo.path);
  const unknown = exits(1, repo.holdfast("path", "fix/logn"));
  assertEquals([unknown.stdout, unknown.stderr.includes("Did you mean fix/login?")], ["", true]);
  const [remedy] = exits(1, sandbox.unchangedBy(() => repo.json("path", "parked"))).json.error.remedies;
  const made = repo.sh(remedy.replace(/^holdfast/, `'${BINARY}'`));
  assertEquals(exits(0, repo.holdfast("path", "parked")).stdout, `${made}\n`);
});
