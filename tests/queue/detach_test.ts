import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { dependencyFlags } from "../../scripts/toolchain.ts";
import { states } from "../support/landing.ts";
import { TestMission } from "../support/missions.ts";
import { detach, pidOf, QueueScene } from "../support/queue.ts";
import { BINARY, exits, ROOT, test, until, untilExists } from "../support/sandbox.ts";
import { BUNDLE, serving, testWith, withDownloads } from "../support/tools.ts";

/** A scene in which run 1 of the check is held, with a detached landing of the first lane in it. */
async function held(box, ...lanes) {
  const scene = new QueueScene(box);
  scene.branches(...lanes);
  scene.hold(1);
  const id = detach(scene.repo, lanes[0]);
  await scene.reached(1);
  return { scene, repo: scene.repo, id };
}

test("detached landings keep their order, share a check, and wait gives each one's result", async (box) => {
  const { scene, repo, id: first } = await held(box, "first", "a", "b");
  const { json, stderr } = exits(3, repo.json("land", "a", "--detach", "--strategy", "rebase", "-m", "x"));
  assertEquals([json.detached, json.error.remedies[0]], [true, `holdfast wait ${json.id}`]);
  assertStringIncludes(stderr, `Landing ${json.id} is queued`);
  const b = exits(3, repo.holdfast("land", "b", "--detach", "--yes")).stdout.trim();
  const { queue, landings, next } = repo.json("status").json;
  assertEquals(queue.map(({ id, lanes, state }) => [id, ...lanes, state]), [
    [first, "first", "checking"],
    [json.id, "a", "waiting"],
    [b, "b", "waiting"],
  ]);
  assertEquals([landings.map(({ owner }) => owner), next.action], [
    ["alive", "alive", "alive"],
    `holdfast wait ${first}`,
  ]);
  assertEquals(exits(3, repo.json("wait", b, "--timeout", "0")).json.error.code, "running");

  scene.release(1);
  assertMatch(
    exits(0, repo.holdfast("wait", b)).stdout,
    /^Landed 1 lane on main.*\n {2}b {2}landed {2}removed\n$/,
  );
  const result = exits(0, repo.json("wait", json.id)).json;
  assertEquals([result.id, states(result), result.warnings.length], [json.id, { a: "landed" }, 1]);
  exits(0, repo.json("wait", first));
  assertEquals([scene.runs(), scene.landed(), repo.branches()], [["first", "a b"], ["a", "b"], ["main"]]);
  assertEquals(box.unchangedBy(() => repo.json("wait", json.id)).json, result);
  assertEquals(exits(0, repo.json("land", "a", "--detach")).json.id, json.id);

  exits(0, repo.json("undo", b));
  assertEquals(exits(1, repo.json("wait", b)).json.error.code, "undone");
  exits(0, repo.json("gc", "--all"));
  assertEquals(exits(1, repo.json("wait", json.id)).json.error.code, "unknown-landing");
});

test("a land that is refused at once leaves no record", (box) => {
  const repo = box.repo();
  repo.lane("dirty", { d: "d\n" }).write({ d: "edited\n" });
  assertEquals(exits(1, repo.json("land", "dirty")).json.error.code, "dirty-lane");
  assertEquals(repo.sh("find .git -path '*/holdfast/logs/*'"), "");
});

test("a detached landing that is refused ends closed, as the same land does", (box) => {
  const scene = new QueueScene(box);
  const { repo } = scene;
  scene.branches("bad", "ok");
  repo.lane("dirty", { d: "d\n" }).write({ d: "edited\n" });
  for (const lane of ["bad", "dirty"]) {
    const plain = exits(1, repo.json("land", lane)).json;
    const waited = box.unchangedBy(() => exits(1, repo.json("wait", detach(repo, lane)))).json;
    const masked = (json) =>
      JSON.parse(JSON.stringify({ ...json, id: null }).replace(/\w+-check-/g, "").replace(/run \d/, ""));
    assertEquals(masked(waited), masked(plain));
  }
  assertEquals(repo.json("log").json.landings, []);

  const partly = exits(4, repo.json("wait", detach(repo, "bad", "ok", "--skip-failing"))).json;
  assertEquals([partly.leftOut, scene.landed()], [["bad"], ["ok"]]);
});

test("the same land again finds the detached landing, and starts no second one", async (box) => {
  const { scene, repo, id } = await held(box, "bad", "ok");
  assertEquals(detach(repo, "bad"), id);
  assertStringIncludes(exits(3, repo.json("land", "bad", "--no-check")).stderr, "with other options");
  const again = repo.spawn("/bin/sh", ["-c", '"$0" land bad --yes --json 2>"$TMPDIR/said"', BINARY]);
  await until(() => box.has("tmp/said") && box.read("tmp/said").includes("Waiting for it"));
  const racing = [1, 2, 3].map(() => repo.spawn(BINARY, ["land", "ok", "--detach", "--yes", "--json"]).done);
  const ids = new Set((await Promise.all(racing)).map((result) => exits(3, result).json.id));
  assertEquals(ids.size, 1);

  scene.release(1);
  const { json } = exits(1, await again.done);
  assertEquals([json.id, json.error.code], [id, "check-failed"]);
  exits(0, repo.json("wait", ...ids));
  assertEquals(scene.runs(), ["bad", "bad", "", "ok"]);
});

const COMMANDS = { "the binary": `'${BINARY}'`, Deno: `'${Deno.execPath()}' run -A '${BUNDLE}'` };

for (const [runtime, command] of Object.entries(COMMANDS)) {
  test(`${runtime} holds no pipe of its caller's, leaves its process group, and stands in no lane`, async (box) => {
    const scene = new QueueScene(box);
    const lane = scene.repo.lane("a", { a: "a\n" });
    scene.hold(1);
    const id = lane.sh(`${command} land --detach --yes 3>&1 7>&1 2>/dev/null | cat`);
    await scene.reached(1);
    const pid = pidOf(scene.repo, id);
    assertEquals(Number(box.sh(`ps -o pgid= -p ${pid}`)), pid);
    assertEquals(exits(3, lane.json("wait", "--timeout", "0")).json.id, id);
    assertEquals(exits(1, scene.repo.lane("other").json("wait")).json.error.code, "nothing-open");
    scene.release(1);
    exits(0, scene.repo.json("wait", id));
    assert(!lane.has());
  });
}

test.quick("wait says resume where the process is dead, and the same land finishes the job", async (box) => {
  const { scene, repo, id } = await held(box, "a");
  const waiting = repo.spawn(BINARY, ["wait", id, "--json"]);
  process.kill(pidOf(repo, id), "SIGKILL");
  const { error } = exits(3, await waiting.done).json;
  assertEquals([error.code, error.remedies[0]], ["no-process", `holdfast resume ${id} --yes`]);
  assertEquals(repo.json("status").json.next.action, `holdfast resume ${id} --yes`);
  assertEquals(detach(repo, "a"), id);
  exits(0, repo.json("wait", id));
  assertEquals(scene.landed(), ["a"]);
});

test("wait gives an abort, a limit on the wait, and the end of callers that were not detached", async (box) => {
  const { scene, repo, id } = await held(box, "a", "b", "c", "bad");
  assertEquals(exits(1, repo.json("wait", detach(repo, "b", "--wait", "0"))).json.error.code, "lock-timeout");
  const killed = await scene.join("c");
  killed.child.kill("SIGKILL");
  await killed.done;
  assertEquals(exits(1, repo.json("wait", killed.id)).json.error.code, "no-process");
  const bad = await scene.join("bad");
  assertEquals(exits(2, repo.json("wait")).json.ids, [bad.id, id]);

  exits(0, repo.json("abort", id));
  assertEquals(exits(1, repo.json("wait", id)).json.error.code, "aborted");
  assertEquals(exits(1, repo.json("wait", bad.id)).json, { ...(await bad.done).json, id: bad.id });
  assertEquals([scene.landed(), repo.json("status").json.landings], [[], []]);
});

test("a detached landing is running while its resolver is, and stays open at a conflict", async (box) => {
  const repo = box.repo();
  repo.branch("a", { "README.md": "a\n" });
  repo.commit({ "README.md": "main\n" });
  const id = detach(
    repo,
    "a",
    "--resolve",
    `touch '${box.file("tools-began")}'; ${untilExists(box.file("go"))}`,
  );
  await until(() => box.has("tools-began"));
  assertEquals(exits(3, repo.json("wait", id, "--timeout", "0")).json.error.code, "running");
  assertEquals(repo.json("status").json.landings[0].owner, "alive");
  box.write({ go: "" });
  const { conflict, error } = exits(3, repo.json("wait", id)).json;
  assertEquals(error.code, "conflict");

  box.sh(`cd '${conflict.worktree}'; echo both >README.md; git add README.md`);
  assertEquals(detach(repo, "a", "--check", "false"), id);
  assertEquals(exits(3, repo.json("wait", id)).json.error.code, "check-failed");
  exits(0, repo.json("land", "a", "--check", "true"));
  assertEquals([exits(0, repo.json("wait", id)).json.id, repo.read("README.md")], [id, "both\n"]);
});

test.quick("--detach asks as land does, and bad input is refused", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "a\n" });
  const codeOf = (code, ...args) =>
    box.unchangedBy(() => exits(code, repo.holdfast("--json", ...args))).json.error.code;
  assertEquals(codeOf(1, "land", "a", "--detach"), "needs-confirmation");
  assertEquals(codeOf(2, "land", "a", "--detach", "--dry-run"), "usage");
  assertEquals(codeOf(1, "wait", "../nope"), "unknown-landing");
  assertEquals(codeOf(1, "wait"), "nothing-open");
  assertEquals(codeOf(2, "wait", "x", "--timeout", "soon"), "usage");
  const { json } = exits(1, repo.json("land", "a", "--check", `'${BINARY}' wait $HOLDFAST_ID`));
  assertStringIncludes(json.error.message, "started this command from a hook or a check");
});

test("wait does not pass an old result off as that of newer work", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  const id = detach(repo, "a", "--keep");
  assertEquals([repo, lane].map((folder) => exits(0, folder.json("wait")).json.id), [id, id]);
  assertEquals(exits(0, repo.json("wait")).json.warnings, []);
  lane.commit({ a: "more\n" });
  assertStringIncludes(exits(1, lane.json("wait")).stderr, "a has changed since its last landing");
  repo.git("commit", "--quiet", "--amend", "--message", "Reworded");
  assertMatch(exits(0, repo.json("wait", id)).json.warnings.join(), /main has been rewritten/);
  repo.git("reset", "--quiet", "--hard", "HEAD^");
  const { error } = exits(1, repo.json("wait", id)).json;
  assertEquals(error.code, "target-moved");
  assertMatch(error.message, /main has been rewritten .* lacks the work of a\./);
});

test("a mission lands detached, with the identity of the caller's worktree", (box) => {
  const mission = new TestMission(box.repo(), { WP01: {} });
  mission.buildByHand("WP01");
  const desk = mission.repo.lane("desk");
  desk.sh("git config extensions.worktreeConfig true; git config --worktree user.name Desk");
  exits(0, desk.json("wait", detach(desk, "--mission", mission.slug)));
  mission.assertDoneOnce("WP01");
  assertEquals(mission.repo.git("log", "-1", "--format=%cn"), "Desk");
});

const program = (url) =>
  `import { land, wait } from "${url}";
  const { id, detached } = await land({ lanes: ["a"], detach: true });
  console.log(detached, (await wait({ id })).lanes[0].state);`;

testWith(["node"], "the library detaches on Node, and on Deno from a URL", async (box) => {
  const env = withDownloads(box);
  const lands = async (name, url, command, ...args) => {
    const repo = box.repo(name, { "deno.json": "not JSON" });
    repo.branch("a", { a: "a\n" });
    box.write({ [`${name}.mjs`]: program(url) });
    const { stdout } = exits(0, await repo.spawn(command, [...args, box.file(`${name}.mjs`)], { env }).done);
    assertEquals([stdout.replace(/\p{Cc}\[\d+m/gu, ""), repo.has("a")], ["true landed\n", true]);
  };
  fs.copyFileSync(BUNDLE, box.file("holdfast.mjs"));
  await lands("node", "./holdfast.mjs", "node");
  const deno = [Deno.execPath(), "run", "-A", "--no-config"];
  await lands("source", pathToFileURL(join(ROOT, "mod.ts")).href, ...deno, ...dependencyFlags());
  await serving(ROOT, (url) => lands("url", `${url}/dist/holdfast.js`, ...deno, `--reload=${url}`));
});
