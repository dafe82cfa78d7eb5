// The loop of an agent that drives itself: `mission next --any --timeout`, and `mission move --land`.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { packageText, refuses, TestMission } from "../support/missions.ts";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";

const laneOf = ({ sandbox }, { path }) => sandbox.at(path.slice(sandbox.path.length));
const any = (mission, actor, ...flags) => mission.run("next", "--any", "--actor", actor, ...flags);
const APPROVE = ["--to", "approved", "--review-ref", "read", "--actor", "rita"];
const approveAndLand = (mission, wp, ...flags) => mission.run("move", wp, ...APPROVE, "--land", ...flags);

/** ann builds the package and hands it in, and rita takes its review. Returns rita's answer. */
function toReview(mission, wp, files = { [`src/${wp}/f`]: `${wp}\n` }) {
  laneOf(mission.repo, mission.ok("next", wp, "--actor", "ann")).commit(files);
  mission.ok("move", wp, "--to", "for_review", "--actor", "ann");
  return exits(0, any(mission, "rita", wp)).json;
}

/** Starts `mission next --any --timeout`, and returns once it has found nothing and is waiting. */
async function waiting(mission, actor) {
  const { repo, repo: { sandbox } } = mission;
  const command = `exec '${BINARY}' mission next --any --timeout 280 --actor ${actor} --json`;
  const job = repo.spawn("/bin/sh", ["-c", `${command} 2>'${sandbox.file(`tmp/${actor}`)}'`]);
  await until(() => sandbox.has(`tmp/${actor}`) && sandbox.read(`tmp/${actor}`).includes("Waiting for"));
  return job;
}

test.quick("--any gives own work, a review, then a build, each with its prompt and nothing on stderr", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {}, WP03: {} });
  const { json: build, stderr } = exits(0, any(mission, "ann"));
  assertEquals([build.state, build.title, build.prompt, build.ownedFiles, stderr], [
    "in_progress",
    "Part WP01",
    "Build it.",
    ["src/WP01/**"],
    "",
  ]);
  assertEquals(exits(0, any(mission, "bob")).json.package, "WP02");
  const head = laneOf(mission.repo, build).commit({ "src/WP01/f": "f\n" });
  mission.ok("move", "WP01", "--to", "for_review", "--actor", "ann");
  assertEquals(exits(0, any(mission, "bob")).json.package, "WP02");

  const review = exits(0, any(mission, "rita")).json;
  assertEquals([review.package, review.state, review.head, review.prompt, review.changes], [
    "WP01",
    "in_review",
    head,
    "Build it.",
    [{ path: "src/WP01/f", change: "added", isOwned: true }],
  ]);
  const text = exits(0, mission.repo.holdfast("mission", "next", "--any", "--actor", "rita"));
  assertEquals(text.stdout, `${review.path}\n`);
  assertMatch(text.stderr, new RegExp(`added +src/WP01/f[^]*Build it[^]*--to approved --head ${head}`));
  assertEquals(exits(0, any(mission, "ann")).json.package, "WP03");
  const refused = exits(1, any(mission, "cy", "--timeout", "0.2"));
  assertEquals([refused.json.error.code, refused.stderr.includes("ready")], ["nothing-ready", false]);
  const held = exits(1, any(mission, "cy", "WP02"));
  assertEquals(held.stderr, `holdfast: ${held.json.error.message}\n`);
});

test("flags that do not go together are wrong usage, and change nothing", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  for (
    const [pattern, ...args] of [
      [/--any or --review/, "next", "--any", "--review"],
      [/none can be named/, "next", "WP01", "--timeout", "1"],
      [/--land goes with/, "move", "WP01", "--to", "claimed", "--land"],
      [/--timeout goes with/, "move", "WP01", ...APPROVE, "--timeout", "1"],
      [/--head goes with/, "move", "WP01", "--to", "claimed", "--head", "1234567"],
      [/commit's id/, "move", "WP01", ...APPROVE, "--head", "HEAD"],
    ]
  ) refuses(sandbox, () => mission.run(...args), pattern, 2);
});

test("--timeout waits until a package comes, the mission is finished, or it is interrupted", async (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} }, { coord: true });
  laneOf(mission.repo, mission.ok("next", "--actor", "ann")).commit({ "src/WP01/f": "f\n" });
  const [rita, sam] = await Promise.all([waiting(mission, "rita"), waiting(mission, "sam")]);
  sam.child.kill("SIGINT");
  assertEquals(exits(1, await sam.done).json.error.code, "interrupted");
  mission.ok("move", "WP01", "--to", "for_review", "--actor", "ann");
  assertEquals(exits(0, await rita.done).json.state, "in_review");

  const ann = await waiting(mission, "ann");
  const approval = mission.ok("move", "WP01", ...APPROVE);
  assertEquals([approval.finished, approval.next], [
    true,
    "holdfast mission accept --actor rita --mission demo",
  ]);
  let answer = exits(1, await ann.done).json;
  const steps = [];
  for (; answer.next; answer = exits(1, any(mission, "ann", "--timeout", "280")).json) {
    assertEquals([answer.finished, answer.error.remedies], [true, [answer.next]]);
    exits(0, mission.repo.holdfast(...answer.next.split(" ").slice(1)));
    steps.push(answer.next);
  }
  assertEquals(steps, [
    "holdfast mission accept --actor ann --mission demo",
    "holdfast land --mission demo --yes",
  ]);
  mission.assertDoneOnce("WP01");
});

test("--timeout does not wait where only a drop can help", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: { deps: ["WP01"] } });
  mission.ok("move", "WP01", "--to", "canceled");
  const { stderr, json } = exits(1, any(mission, "ann", "--timeout", "5"));
  assertEquals([stderr, json.error.remedies[0]], ["", "holdfast mission drop WP01 --mission demo --yes"]);
});

test("--land asks first, lands from inside the lane, and the same command again changes nothing", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { coord: true });
  const review = toReview(mission, "WP01");
  const args = ["mission", "move", "WP01", ...APPROVE, "--land", "--head", review.head];
  refuses(sandbox, () => repo.holdfast(...args, "--json"), /no terminal/);
  const { landing, finished } = exits(0, laneOf(repo, review).json(...args)).json;
  assertEquals([landing.after, finished, repo.read("src/WP01/f")], [repo.tip("main"), false, "WP01\n"]);
  const tips = repo.git("rev-parse", "main", mission.ledger);
  assertEquals(exits(0, repo.json(...args)).json.commit, null);
  assertEquals([repo.git("rev-parse", "main", mission.ledger), mission.states().WP01], [tips, "done"]);
});

test("--land of a planning package, whose work is on the target, is no error", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: { mode: "planning_artifact" }, WP02: {} });
  const { head } = toReview(mission, "WP01");
  assertEquals(exits(0, approveAndLand(mission, "WP01", "--head", head)).json.landing, null);
  toReview(mission, "WP02");
  exits(0, approveAndLand(mission, "WP02"));
  mission.assertDoneOnce("WP01", "WP02");
});

for (const [code, files] of [["check-failed", { bad: "" }], ["conflict", { NEWS: "lane\n" }]]) {
  test(`after ${code}, --land holds up no other package, and its remedy sends the package back`, (sandbox) => {
    const repo = sandbox.repo("repo", { NEWS: "old\n", "holdfast.jsonc": '{"check": "test ! -e bad"}' });
    const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { coord: true });
    toReview(mission, "WP01", { "src/WP01/f": "f\n", ...files });
    repo.commit({ NEWS: "main\n" });
    const { error, to } = exits(4, approveAndLand(mission, "WP01")).json;
    assertEquals([error.code, to], [code, "approved"]);
    toReview(mission, "WP02");
    assertEquals(exits(0, approveAndLand(mission, "WP02")).json.landing.leftOut, [mission.branch("a")]);
    assertEquals(mission.states(), { WP01: "approved", WP02: "done" });

    repo.sh(error.remedies[0].replace("holdfast", `'${BINARY}'`));
    const back = exits(0, any(mission, "ann")).json;
    assertStringIncludes(back.rejection.reason, code === "conflict" ? "conflicts on NEWS" : "its log is");
    const lane = laneOf(repo, back);
    if (code === "conflict") {
      exits(3, lane.json("update"));
      lane.write({ NEWS: "lane\nmain\n" }).git("add", "NEWS");
      exits(0, lane.json("update"));
    } else lane.commit({ bad: null });
    mission.ok("move", "WP01", "--to", "for_review", "--actor", "ann");
    exits(0, approveAndLand(mission, "WP01", "--head", exits(0, any(mission, "rita")).json.head));
    mission.assertDoneOnce("WP01", "WP02");
  });
}

test("--land --timeout leaves a slow landing running, and the same command takes its result", (sandbox) => {
  const check = `echo >>'${sandbox.file("runs")}'; ${untilExists(sandbox.file("go"))}`;
  const repo = sandbox.repo("repo", { "holdfast.jsonc": JSON.stringify({ check }) });
  const mission = new TestMission(repo, { WP01: {}, WP02: {} }, { coord: true });
  const { head } = toReview(mission, "WP01");
  const land = (seconds) => approveAndLand(mission, "WP01", "--head", head, "--timeout", seconds);
  const [first, second] = [exits(3, land("0")).json, exits(3, land("0")).json];
  assertEquals([first.error.code, first.error.remedies[0], second.id], [
    "running",
    "Run the same command again.",
    first.id,
  ]);
  sandbox.write({ go: "" });
  assertEquals([exits(0, land("280")).json.landing.id, sandbox.read("runs")], [first.id, "\n"]);
});

test("two agents land seven packages in four calls each, and keep their moves off main", async (sandbox) => {
  const repo = sandbox.repo();
  const { mission, folder, example } = exits(0, repo.json("mission", "new", "shop")).json;
  const needs = {
    WP01: [],
    WP02: ["WP01"],
    WP03: ["WP01"],
    WP04: [],
    WP05: ["WP02"],
    WP06: [],
    WP07: ["WP05", "WP03"],
  };
  repo.write({ [example]: null });
  for (const [wp, deps] of Object.entries(needs)) {
    repo.write({ [`${folder}/tasks/${wp}.md`]: packageText(wp, { deps }) });
  }
  exits(0, repo.json("mission", "plan"));
  const planned = repo.tip("main");

  let calls = 0;
  const agent = async (actor) => {
    const call = async (...args) => {
      assert(++calls < 100, "the agents go round in circles");
      const words = ["mission", ...args, "--actor", actor, "--mission", mission, "--yes", "--json"];
      return await repo.spawn(BINARY, words).done;
    };
    for (;;) {
      const answer = await call("next", "--any", "--timeout", "280");
      if (answer.json.finished) return;
      const { package: wp, state, head } = exits(0, answer).json;
      if (state === "in_progress") laneOf(repo, answer.json).commit({ [`src/${wp}/f`]: wp });
      const to = state === "in_progress"
        ? ["for_review"]
        : ["approved", "--head", head, "--review-ref", "r", "--land"];
      if (exits(0, await call("move", wp, "--to", ...to)).json.finished) return;
    }
  };
  await Promise.all(["ann", "bob"].map(agent));
  exits(0, repo.json("mission", "accept"));
  assert(calls <= 7 * 4 + 1, `${calls} calls`);
  assertEquals([repo.sh("cat src/*/f"), repo.branches()], [Object.keys(needs).join(""), ["main"]]);
  assertEquals(repo.json("mission", "board").json.counts.done, 7);
  const commits = repo.git("log", "--first-parent", "--format=%s", `${planned}..main`);
  assert(commits.split("\n").length <= 7 + 3, commits);
});
