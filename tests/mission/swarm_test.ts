// Eight scripted agents finish a mission of twenty packages. They know `mission next --any` and `move`, and
// follow the printed remedies. Of git they know only add and commit.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { packageText, TestMission } from "../support/missions.ts";
import { BINARY, exits, REAL_GIT, test } from "../support/sandbox.ts";

const id = (number) => `WP${String(number).padStart(2, "0")}`;
const IDS = Array.from({ length: 20 }, (_, at) => id(at + 1));
const NEEDS = {
  ...{ 9: [1], 10: [1], 11: [2, 3], 12: [4], 13: [5], 14: [6, 7] },
  ...{ 15: [8], 16: [9, 10], 17: [11], 18: [12, 13], 19: [14], 20: [16, 17] },
};
/** WP01 owns the folders of WP09 and WP10 too, so the three share a lane. */
const SHARED_LANE = { WP01: ["src/WP01/**", "src/WP09/**", "src/WP10/**"] };
/** Both rewrite the one line of NEWS, and WP11 builds on both. */
const CLASHING = ["WP02", "WP03"];
/** The state that each rejection sends the package back to. */
const REJECTIONS = { WP04: ["in_progress", "in_progress"], WP09: ["planned"], WP14: ["planned"] };
/** Canceled in review, with its work committed and WP13 waiting for it. */
const CANCELED = "WP05";
/** The agent that first gets here dies for good. */
const DEATHS = ["WP06 in_progress", "WP08 in_review"];
/** Each kills one holdfast of that command, just after the git call that matches. */
const KILLS = [
  ["next", "*update-ref*main*"],
  ["next", "*worktree add*"],
  ["next", "*read-tree*"],
  ["move", "*update-ref*"],
  ["move", "*read-tree*"],
];

/** What the agents share: the faults still to come, and word of who has died and whether anything has moved. */
class World {
  deaths = new Set(DEATHS);
  kills = [...KILLS];
  dead = [];
  failures = [];
  commands = 0;
  conflicts = 0;
  moves = 0;
  working = 8;
  sleepers = [];

  constructor(repo) {
    this.repo = repo;
    const kill = `case "$*" in $KILL_AT) '${REAL_GIT}' "$@"; kill -9 $PPID; exit;; esac`;
    repo.sandbox.script("tools/killer/git", `${kill}\nexec '${REAL_GIT}' "$@"`);
  }

  /** Runs holdfast, and after a kill runs the same command again. */
  async holdfast(...args) {
    const { sandbox } = this.repo;
    assert(++this.commands < 1000, "the agents go round in circles");
    const kill = this.kills[0]?.[0] === args[1] ? this.kills.shift() : null;
    const env = kill ? { KILL_AT: kill[1], PATH: `${sandbox.file("tools/killer")}:${sandbox.env.PATH}` } : {};
    const result = await this.repo.spawn(BINARY, [...args, "--yes", "--json"], { env }).done;
    if (result.signal) return await this.holdfast(...args);
    if (kill) this.kills.unshift(kill);
    return result.json;
  }

  /** Wakes only the agent that has been idle longest, which keeps the test short. */
  moved() {
    this.moves++;
    this.sleepers.shift()?.wake();
  }

  async untilMovedSince(moves, { message }) {
    if (this.moves !== moves) return;
    if (this.sleepers.length + 1 === this.working) {
      assert(this.sleepers[0]?.moves < moves, `every agent waits:\n${message}`);
      this.sleepers.shift().wake();
    }
    await new Promise((wake) => this.sleepers.push({ moves, wake }));
  }
}

/** The words of the first remedy that is a command, or else of a take-over from an agent that is known to be dead. */
function remedyFor({ error, awaited = [] }, ask, dead) {
  const { holder } = awaited.find(({ holder }) => dead.includes(holder)) ?? {};
  return error.remedies.find((way) => way.startsWith("holdfast "))?.split(" ").slice(1) ??
    (holder && [...ask, "--take-over", "--from", holder]);
}

/** Keeps the lines of both sides. */
function resolveConflict(world, { worktree, paths }) {
  const lane = world.repo.sandbox.at(worktree.slice(world.repo.sandbox.path.length));
  for (const path of paths) {
    const lines = lane.read(path).split("\n").filter((line) => /^\w/.test(line));
    lane.write({ [path]: `${lines.sort().join("\n")}\n` }).git("add", path);
  }
  world.conflicts++;
}

async function agent(world, name) {
  const ask = ["mission", "next", "--any", "--actor", name];
  for (let command = ask; world.failures.length === 0;) {
    const moves = world.moves;
    const answer = await world.holdfast(...command);
    if (answer.finished) return;
    if (answer.conflict) resolveConflict(world, answer.conflict);
    else if (!answer.ok) {
      assertMatch(answer.error.code, /^(nothing-ready|held|illegal-move)$/, answer.error.message);
    }
    if (!answer.ok) {
      // A take-over gives nothing to an agent that has built the package under review.
      command = command.includes("--take-over") ? undefined : remedyFor(answer, ask, world.dead);
      if (!command) await world.untilMovedSince(moves, answer.error);
      command ??= ask;
      continue;
    }
    if (answer.state?.startsWith("in_") && !await work(world, name, answer)) return;
    world.moved();
    command = ask;
  }
}

/** Builds or reviews a package. Returns false if the agent dies of it. */
async function work(world, name, answer) {
  const { package: wp, state, path, prompt, dependencyStates, rejections, changes, builders } = answer;
  const lane = world.repo.sandbox.at(path.slice(world.repo.sandbox.path.length));
  const file = /Write (\S+)/.exec(prompt)[1];
  const move = async (...words) => {
    const { ok, error } = await world.holdfast("mission", "move", wp, "--actor", name, "--to", ...words);
    assert(ok, error?.message);
  };
  if (world.deaths.delete(`${wp} ${state}`)) {
    if (state === "in_progress") lane.write({ [`${file}.draft`]: "never committed by its author\n" });
    world.dead.push(name);
    return false;
  }
  if (state === "in_progress") {
    for (const [other, its] of Object.entries(dependencyStates)) {
      assertEquals(lane.has(`src/${other}/code`), its !== "canceled", `${other} in the lane of ${wp}`);
    }
    const text = [wp, ...rejections.map(({ reason }) => `mended ${reason}`)].join("\n");
    lane.write({ [file]: `${text}\n`, ...CLASHING.includes(wp) && { NEWS: `${wp}\n` } }).git("add", "--all");
    lane.git("commit", "--quiet", "--message", `Build ${wp}`);
    await move("for_review");
    return true;
  }
  assert(!builders.includes(name), `${name} reviews its own ${wp}`);
  assertEquals(changes.map((change) => change.path).filter((path) => path.endsWith("/code")), [file]);
  const verdict = wp === CANCELED ? "canceled" : REJECTIONS[wp]?.[rejections.length] ?? "approved";
  await move(verdict, "--review-ref", `review-${wp}`, "--reason", `point ${rejections.length + 1}`);
  return true;
}

test("eight agents finish twenty packages through rejections, a cancellation, a conflict and kills", async (sandbox) => {
  const repo = sandbox.repo("repo", { NEWS: "none\n" });
  const files = IDS.map((wp, at) => {
    const text = packageText(wp, { deps: NEEDS[at + 1]?.map(id), owns: SHARED_LANE[wp] });
    return [`tasks/${wp}.md`, `${text}Write src/${wp}/code now.\n`];
  });
  const meta = { mission_id: "01KZP2P2AAAAAAAAAAAAAAAAAA", mission_type: "software-dev" };
  const mission = new TestMission(repo, {}, { meta, files: Object.fromEntries(files) });

  const world = new World(repo);
  const agents = Array.from(
    { length: 8 },
    (_, at) =>
      agent(world, `agent-${at + 1}`).catch((error) => world.failures.push(error)).finally(() => {
        world.working--;
        world.moved();
      }),
  );
  await Promise.all(agents);
  if (world.failures.length > 0) throw world.failures[0];
  assertEquals([world.kills, world.dead.length, world.conflicts], [[], 2, 1]);

  exits(0, mission.land());
  const landed = IDS.filter((wp) => wp !== CANCELED);
  mission.assertDoneOnce(...landed);
  assertEquals(
    repo.files("main").filter((path) => path.startsWith("src/")),
    [...landed.map((wp) => `src/${wp}/code`), "src/WP06/code.draft"].sort(),
  );
  for (const wp of landed) {
    const mended = (REJECTIONS[wp] ?? []).map((_, at) => `mended point ${at + 1}\n`);
    assertEquals(repo.read(`src/${wp}/code`), [`${wp}\n`, ...mended].join(""));
  }
  assertEquals([repo.read("NEWS"), repo.status(), repo.branches()], ["WP02\nWP03\n", "", ["main"]]);
  // No kill and no race wrote a move twice, or from a state that the package had left.
  for (const wp of IDS) {
    const rows = mission.rows().filter((row) => row.wp_id === wp);
    assertEquals(rows.map((row) => row.from_lane), [
      "genesis",
      ...rows.map((row) => row.to_lane).slice(0, -1),
    ]);
    assertEquals(
      rows.filter((row) => row.to_lane === "for_review").length,
      1 + (REJECTIONS[wp]?.length ?? 0),
    );
  }
});
