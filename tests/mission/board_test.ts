import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { Context } from "../../src/repo/context.ts";
import { openMissions } from "../../src/mission/board/board.ts";
import { foreignRow, LOG, packageText, refuses, TestMission } from "../support/missions.ts";
import { missionsTest } from "../support/samples.ts";
import { exits, test } from "../support/sandbox.ts";

const day = (number) => `2026-01-0${number}T00:00:00+00:00`;

test.quick("the board weighs states, and reads files that are not committed yet", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] }, WP03: {} });
  const lane = repo.lane(mission.branch("a"));
  mission.force("WP01", "approved");
  mission.force("WP02", "in_progress");
  assertEquals(mission.ok("board").progress, 36.67);
  mission.write({
    "tasks/WP04.md": packageText("WP04"),
    [LOG]: repo.read(mission.path(LOG)) + foreignRow("WP03", "genesis", "done", day(1)),
  });
  // The lane's own copy of the files is stale.
  const board = exits(0, sandbox.unchangedBy(() => lane.json("mission", "board"))).json;
  assertEquals([board.progress, board.packages.WP03.state, board.packages.WP04.lane], [52.5, "done", null]);
  assertMatch(
    repo.holdfast("mission", "board").stdout,
    /52\.5%[^]*WP02 +in_progress +lane-b +Part WP02 +after WP01/,
  );
});

test("a checkout that lags behind its branch does not show stale states", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {} });
  mission.ok("move", "WP01", "--to", "claimed");
  sandbox.killAtGitCall("*update-ref*");
  assertEquals(mission.run("move", "WP01", "--to", "blocked").signal, "SIGKILL");
  assertEquals(mission.states(), { WP01: "blocked" });
});

test("events are ordered by their count, else their time, and a late rejection is never overruled", (sandbox) => {
  const counted = (lamport) => ({ policy_metadata: { lamport } });
  const twice = foreignRow("WP05", "genesis", "claimed", day(1));
  const log = [
    foreignRow("WP01", "planned", "claimed", day(2)),
    foreignRow("WP01", "genesis", "planned", "2026-01-02T05:00:00+09:00"),
    foreignRow("WP02", "claimed", "in_progress", day(1), counted(2)),
    foreignRow("WP02", "planned", "claimed", day(2), counted(1)),
    foreignRow("WP03", "in_review", "approved", day(3), counted(3)),
    foreignRow("WP03", "in_review", "planned", day(2)),
    foreignRow("WP04", "in_review", "approved", day(3), counted(5)),
    foreignRow("WP04", "in_review", "planned", day(4), counted(4)),
    twice,
    twice,
    '{"kind":"annotation","event_id":"A","wp_id":"WP05"}\n{"event_type":"X"}\n{"type":"RetrospectiveCaptured"}\n',
  ].join("");
  const mission = new TestMission(sandbox.repo(), {}, { files: { [LOG]: log }, plan: false });
  assertEquals(mission.states(), {
    WP01: "claimed",
    WP02: "in_progress",
    WP03: "planned",
    WP04: "approved",
    WP05: "claimed",
  });
  mission.force("WP03", "approved");
  assertEquals(mission.states().WP03, "approved");
});

test("CRLF, a BOM, blank lines and no final newline read the same, and are kept when appended to", (sandbox) => {
  const repo = sandbox.repo();
  const mission = new TestMission(repo, { WP01: {}, WP02: { deps: ["WP01"] } });
  mission.force("WP01", "approved");
  mission.ok("verdict", "1", "in-mission");
  const plain = mission.ok("board");
  const odd = (path) => `\ufeff${repo.read(path).trimEnd().replaceAll("\n", "\r\n\r\n")}`;
  repo.commit(Object.fromEntries(repo.files("main").map((path) => [path, odd(path)])));
  assertEquals(mission.ok("board"), plain);
  const before = repo.read(mission.path(LOG));
  mission.ok("move", "WP02", "--to", "claimed");
  assert(repo.read(mission.path(LOG)).startsWith(`${before}\r\n{`));
  assertEquals(mission.states(), { WP01: "approved", WP02: "claimed" });
});

test("a package is read from a file named .MD, with tags and an unfilled placeholder", (sandbox) => {
  const text = packageText("WP01", { more: "agent: {{name}}\nphase: !!int 3\nhistory: !old [a]\n" });
  const mission = new TestMission(sandbox.repo(), {}, { files: { "tasks/WP01-Part.MD": text } });
  assertEquals([mission.lanes(), mission.ok("show", "WP01").prompt], [{ "lane-a": ["WP01"] }, "Build it."]);
});

test("a broken file is reported with its line, blocks writes, and hides no other mission", async (sandbox) => {
  const repo = sandbox.repo();
  new TestMission(repo, { WP01: {} }, { slug: "sound" });
  const mission = new TestMission(repo, { WP01: {} });
  const [good, row] = [repo.tip("main"), foreignRow("WP01", "genesis", "planned", day(1))];
  const faults = [
    [LOG, `${row}\n{"event_id": "01`, /jsonl:3: this line is torn/],
    [LOG, `<<<<<<< HEAD\n${row}=======\n>>>>>>> other\n`, /jsonl:1: it has conflict markers/],
    [LOG, row + row.replace("kitty", "other"), /jsonl:2: .*two bodies/],
    [LOG, row.replace('"planned"', '"nearly"'), /jsonl:1: "nearly" is not a state/],
    ["tasks/WP01.md", "---\ntitle: a\ndependencies: b: c\n---\n", /WP01\.md:3: it is not valid YAML/],
    ["tasks/WP01.md", "---\ntitle: a\nowned_files:\n- *.ts\n---\n", /WP01\.md:4: it is not valid YAML/],
    ["tasks/WP02.md", packageText("WP01"), /WP02\.md:2: WP01 is also the id/],
    ["lanes.json", '{\n"version": 1,\n"lanes": [],\n}\n', /lanes\.json:4: it is not valid JSON/],
    ["lanes.json", '{"lanes": [{"lane_id": "../x", "wp_ids": []}]}', /not a lane id/],
    ["issue-matrix.md", "# Issues\n<<<<<<< HEAD\n", /issue-matrix\.md:2: it has conflict markers/],
  ];
  for (const [at, [name, text, said]] of faults.entries()) {
    repo.git("reset", "--quiet", "--hard", good);
    // Uncommitted and committed by turns.
    if (at % 2) mission.write({ [name]: text });
    else mission.commit({ [name]: text });
    assertMatch(repo.holdfast("mission", "board", "--mission", "demo").stderr, said);
    refuses(sandbox, () => mission.run("move", "WP01", "--to", "claimed"), said);
    repo.git("add", "--all");
  }
  mission.commit({ "meta.json": "{" });
  exits(1, mission.run("board"));
  const { missions } = exits(0, repo.json("mission", "board", "--all")).json;
  assertEquals([missions.sound.packages.WP01.state, missions.demo.problems[0].file], [
    "planned",
    mission.path("meta.json"),
  ]);

  const context = await Context.open({ cwd: repo.path });
  assertEquals((await openMissions(context)).map(({ slug, counts, next }) => [slug, counts.planned, next]), [
    ["sound", 1, "holdfast mission start WP01 --mission sound"],
  ]);
  assertMatch(context.warnings.join(), /demo\/meta\.json:1/);
});

test("the mission is named by a unique prefix, by the caller's lane, or by being the only open one", (sandbox) => {
  const repo = sandbox.repo();
  const first = new TestMission(repo, { WP01: {} }, { slug: "001-auth" });
  new TestMission(repo, { WP01: {} }, { slug: "001-billing" });
  const chosen = (folder, ...flags) => exits(0, folder.json("mission", "board", ...flags)).json.mission;
  refuses(sandbox, () => repo.json("mission", "board"), /Several missions are open/, 2);
  refuses(sandbox, () => repo.json("mission", "board", "--mission", "001"), /could be any of/, 2);
  refuses(sandbox, () => repo.json("mission", "board", "--mission", "001-atuh"), /Did you mean 001-auth/);
  assertEquals(chosen(repo, "--mission", "001-b"), "001-billing");
  assertEquals(chosen(repo.lane(first.branch("a"))), "001-auth");
  first.force("WP01", "done");
  assertEquals(chosen(repo), "001-billing");
  sandbox.git("clone", "--quiet", "--bare", "repo", "bare.git");
  exits(0, sandbox.at("bare.git").json("mission", "move", "WP01", "--to", "claimed"));
});

test("the page is self-contained, and users' text stays text", (sandbox) => {
  const repo = sandbox.repo();
  const nasty = '</title><script>alert("x")</script>';
  const files = { "tasks/WP01.md": packageText("WP01").replace("Part WP01", `'${nasty}'`) };
  const mission = new TestMission(repo, { WP02: { deps: ["WP01"] } }, {
    meta: { friendly_name: nasty },
    files,
  });
  mission.ok("move", "WP01", "--to", "claimed", "--actor", "<img src=x>");
  mission.ok("board", "--html", "../board.html");
  const page = sandbox.read("board.html");
  assertEquals(page.match(/<script|<img|<link|https?:/g), null);
  assertEquals(page.match(/&#60;script&#62;/g).length, 3);
  assertEquals(page.match(/<path class="edge"/g).length, 1);
  assertStringIncludes(page, "<b>2.5%</b>");
});

missionsTest(
  "missions show the states of their status.json, and take a move that spec-kitty can read",
  (_, repo) => {
    const { missions } = exits(0, repo.json("mission", "board", "--all")).json;
    assertEquals(Object.keys(missions), fs.readdirSync(repo.file("kitty-specs")).sort());
    for (const [slug, { packages, problems, target, ledger }] of Object.entries(missions)) {
      const [log, status] = [LOG, "status.json"].map((name) => `kitty-specs/${slug}/${name}`);
      const theirs = repo.has(status) ? JSON.parse(repo.read(status)) : { work_packages: {} };
      assertEquals(problems, []);
      for (const id of new Set([...Object.keys(packages), ...Object.keys(theirs.work_packages)])) {
        assertEquals(packages[id].state, theirs.work_packages[id]?.lane ?? "planned", `${slug} ${id}`);
      }

      for (const branch of [target, ledger]) repo.tryGit("branch", branch);
      const before = repo.has(log) ? repo.read(log) : "";
      exits(
        0,
        repo.json(
          "mission",
          "move",
          "WP01",
          "--to",
          "blocked",
          "--force",
          "--reason",
          "r",
          "--mission",
          slug,
        ),
      );
      const after = repo.show(ledger, log);
      assert(after.startsWith(before));
      const row = JSON.parse(after.slice(before.length).trim().split("\n").at(-1));
      assertEquals(Object.keys(row), Object.keys(row).sort());
      assertMatch(row.event_id, /^[0-9A-HJKMNP-TV-Z]{26}$/);
      assertMatch(
        `${row.wp_id} ${row.from_lane} ${row.actor} ${row.force} ${row.execution_mode}`,
        /^WP01 [a-z_]+ Test true (worktree|direct_repo)$/,
      );
      assert(before.split("\n").filter(Boolean).every((line) => (JSON.parse(line).at ?? "") < row.at));
      const ours = JSON.parse(repo.show(ledger, status));
      assertEquals([ours.last_event_id, ours.work_packages.WP01.lane], [row.event_id, "blocked"], slug);
    }
  },
);
