// `mission next` and holders: who is given which package, and who is refused.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { refuses, TestMission } from "../support/missions.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

const next = (mission, actor, ...flags) => mission.ok("next", "--actor", actor, ...flags);
const tryNext = (mission, actor, ...flags) => mission.run("next", "--actor", actor, ...flags);
const move = (mission, actor, wp, to, ...flags) =>
  mission.run("move", wp, "--to", to, "--actor", actor, "--review-ref", "pr-1", ...flags);
const laneOf = ({ repo: { sandbox } }, { path }) => sandbox.at(path.slice(sandbox.path.length));

function handIn(mission, actor, taken) {
  laneOf(mission, taken).commit({ [`src/${taken.package}/f`]: `${actor}\n` });
  exits(0, move(mission, actor, taken.package, "for_review"));
}

test.quick("next hands out what unblocks most, own work first, and then says what is awaited", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), {
    WP01: {},
    WP02: {},
    WP03: { deps: ["WP02"] },
    WP04: { deps: ["WP03"] },
    WP05: { deps: ["WP01"] },
  });
  assertEquals(mission.ok("board").ready, ["WP02", "WP01"]);
  const taken = next(mission, "ann");
  assertEquals(
    [taken.package, taken.branch, taken.path],
    ["WP02", mission.branch("b"), mission.repo.file(".worktrees/demo-lane-b")],
  );
  const again = sandbox.unchangedBy(() => mission.repo.holdfast("mission", "next", "--actor", "ann"));
  assertEquals(again.stdout, `${taken.path}\n`);
  assertMatch(again.stderr, /move WP02 --to for_review --actor ann/);
  assertEquals(next(mission, "bob").package, "WP01");

  const { error, awaited, finished } = exits(1, sandbox.unchangedBy(() => tryNext(mission, "cy"))).json;
  assertEquals([error.code, finished], ["nothing-ready", false]);
  assertMatch(error.message, /WP02 is in_progress, held by ann[^]*WP04 waits for WP03 \(planned\)/);
  assertEquals(awaited.map((row) => row.holder ?? row.waitsFor[0]), ["bob", "ann", "WP02", "WP03", "WP01"]);
  assert(!error.remedies.some((way) => way.startsWith("holdfast")), "no command takes a living agent's work");
});

test("agents that ask at the same moment get different packages", async (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {}, WP03: {} }, { coord: true });
  const ask = (...args) => mission.repo.spawn(BINARY, ["mission", ...args, "--json"]).done;
  const starts = await Promise.all(["x", "y"].map((actor) => ask("start", "WP03", "--actor", actor)));
  assertEquals(starts.map(({ json }) => json.error?.code ?? json.package).sort(), ["WP03", "held"]);
  const answers = await Promise.all(["a", "b", "c"].map((actor) => ask("next", "--actor", actor)));
  assertEquals(answers.map(({ json }) => json.error?.code ?? json.package).sort(), [
    "WP01",
    "WP02",
    "nothing-ready",
  ]);
});

test("a review goes to another actor, and a rejection back to the builder, with its reason", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {}, WP02: {} });
  handIn(mission, "ann", next(mission, "ann", "WP02"));
  const own = refuses(sandbox, () => tryNext(mission, "ann", "--review"), /a reviewer other than ann/);
  assertEquals(own.remedies[0], "holdfast mission next --actor ann --mission demo");
  refuses(sandbox, () => tryNext(mission, "ann", "--review", "WP02"), /ann has worked on WP02/);

  for (const state of ["in_progress", "planned"]) {
    const review = next(mission, "rita", "--review");
    assertEquals([review.package, review.state, review.branch], ["WP02", "in_review", mission.branch("b")]);
    for (const to of ["in_review", "approved"]) {
      refuses(sandbox, () => move(mission, "sam", "WP02", to), /held by rita/);
    }
    exits(0, move(mission, "rita", "WP02", state, "--reason", `no tax, ${state}`));
    const { holder, reason } = mission.ok("board").packages.WP02;
    assertEquals([holder, reason], [
      state === "planned" ? null : "ann",
      `rejected by rita: no tax, ${state} (pr-1)`,
    ]);
    const back = next(mission, "ann");
    assertEquals([back.package, back.rejection.reason], ["WP02", `no tax, ${state}`]);
    handIn(mission, "ann", back);
  }
});

test("a package has one holder, until it is taken over with its work", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  const lane = laneOf(mission, next(mission, "ann"));
  lane.commit({ "src/WP01/a": "a" });
  lane.write({ "src/WP01/draft": "half" });
  refuses(sandbox, () => mission.run("start", "WP01", "--actor", "bob"), /held by ann, not by bob/);
  assertEquals(sandbox.unchangedBy(() => mission.ok("start", "WP01", "--recover")).commit, null);

  const adviceOf = (result) =>
    exits(1, result).json.error.remedies.find((way) => way.includes("--take-over"));
  assertEquals([tryNext(mission, "eve"), tryNext(mission, "eve", "WP01")].map(adviceOf), [
    undefined,
    undefined,
  ]);
  mission.ageBy(61);
  const advice = adviceOf(tryNext(mission, "eve"));
  assertEquals(next(mission, "bob", "--take-over").path, lane.path);
  refuses(sandbox, () => mission.repo.json(...advice.split(": holdfast ")[1].split(" ")), /held by bob/);
  refuses(sandbox, () => tryNext(mission, "eve", "--take-over", "--from", "ann"), /held by bob/);
  assertEquals([lane.read("src/WP01/a"), lane.read("src/WP01/draft")], ["a", "half"]);
  refuses(sandbox, () => move(mission, "ann", "WP01", "for_review"), /held by bob, not by ann/);
  assertMatch(exits(0, move(mission, "bob", "WP01", "for_review")).stderr, /uncommitted: src\/WP01\/draft/);
  refuses(sandbox, () => tryNext(mission, "ann", "--review"), /other than ann/);

  next(mission, "rita", "--review");
  assertEquals(next(mission, "sam", "WP01", "--review", "--take-over").state, "in_review");
  const head = lane.commit({});
  refuses(
    sandbox,
    () => move(mission, "sam", "WP01", "approved"),
    /review of WP01 is of .* but its lane is at/,
  );
  exits(0, move(mission, "sam", "WP01", "approved", "--head", head));
  assertEquals(exits(1, tryNext(mission, "sam")).json.finished, true);
});

test("a builder is not advised to take over the review of its own package", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  handIn(mission, "ann", next(mission, "ann"));
  next(mission, "rita", "--review");
  mission.ageBy(61);
  const isAdvised = (result) =>
    exits(1, result).json.error.remedies.some((way) => way.includes("--take-over"));
  const advised = (actor) =>
    [tryNext(mission, actor), move(mission, actor, "WP01", "approved")].map(isAdvised);
  assertEquals([advised("ann"), advised("sam")], [[false, false], [true, true]]);
});

test("two packages of one lane are never handed out together", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), {
    WP01: { owns: ["src/"] },
    WP02: { deps: ["WP01"] },
    WP03: { deps: ["WP01"] },
  });
  mission.build("WP01");
  handIn(mission, "ann", next(mission, "ann", "WP03"));
  refuses(sandbox, () => tryNext(mission, "bob"), /WP02 waits for WP03 \(for_review\)/);
  mission.force("WP03", "planned");
  assertEquals(next(mission, "bob").package, "WP03");
  mission.approve("WP03");
  assertEquals(next(mission, "bob").package, "WP02");
});

test("a start that stops keeps its claim, and next finishes one that was killed", (sandbox) => {
  const setup = `test -e '${sandbox.file("mended")}'`;
  const repo = sandbox.repo("repo", { "holdfast.jsonc": JSON.stringify({ setup }) });
  const mission = new TestMission(repo, { WP01: {}, WP02: {} });
  exits(3, mission.run("start", "WP01", "--actor", "ann"));
  sandbox.write({ mended: "" }).killAtGitCall("*worktree\\ add*");
  assertEquals(tryNext(mission, "bob").signal, "SIGKILL");
  assertEquals([next(mission, "bob").package, next(mission, "ann").package], ["WP02", "WP01"]);
  assertEquals(mission.states(), { WP01: "in_progress", WP02: "in_progress" });
});

test("a named builder cannot review or approve its own package, by any move", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  const taken = next(mission, "bob");
  const refusesAll = (...states) =>
    states.flatMap((to) =>
      [[], ["--force", "--reason", "I know"]].map((flags) =>
        refuses(sandbox, () => move(mission, "bob", "WP01", to, ...flags), /bob has worked on WP01/)
      )
    );
  assertMatch(refusesAll("approved", "done")[0].remedies[0], /move WP01 --to for_review --actor bob/);
  handIn(mission, "bob", taken);
  assertEquals(refusesAll("in_review", "approved")[0].remedies, [
    "holdfast mission next --any --actor bob --mission demo",
  ]);
  next(mission, "rita", "--review");
  exits(0, move(mission, "rita", "WP01", "approved"));
  laneOf(mission, taken).commit({ "src/WP01/late": "x" });
  refusesAll("approved", "done");
});

test("one person runs a mission alone with the commands that show prints", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  mission.start("WP01").commit({ "src/WP01/code.txt": "code\n" });
  for (const to of ["for_review", "in_review"]) mission.ok("move", "WP01", "--to", to);
  const [, approve] = /Approve +holdfast (.*)/.exec(mission.repo.holdfast("mission", "show", "WP01").stdout);
  assertEquals(exits(0, mission.repo.json(...approve.split(" "))).json.to, "approved");
});

test("a blocked package is given back to its holder, and not taken over", (sandbox) => {
  const mission = new TestMission(sandbox.repo(), { WP01: {} });
  next(mission, "ann");
  exits(0, move(mission, "ann", "WP01", "blocked"));
  const advice = exits(1, tryNext(mission, "bob")).json.error.remedies.at(-1);
  exits(0, mission.repo.json(...advice.split(": holdfast ")[1].split(" ")));
  const { state, holder } = mission.ok("board").packages.WP01;
  assertEquals([state, holder], ["in_progress", "ann"]);
});
