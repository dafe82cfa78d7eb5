// Projects in the formats of spec-kitty and automaton, with the oddities that real ones have.
// A test runs on these, and also on public projects where the folder ../shared/samples has some.
import fs from "node:fs";
import { join } from "node:path";
import { foreignRow, LOG, packageText } from "./missions.ts";
import { ROOT, test } from "./sandbox.ts";

const PUBLIC = join(ROOT, "../shared/samples");

/** Two tests, whose bodies also get a folder: one that holds the files `own`, and the public samples of this kind. */
function sampleTest(kind, own, name, body) {
  test(`${name}: our own samples`, (box) => body(box, box.at("tmp/samples").write(own).path, "own"));
  const ignore = !fs.existsSync(join(PUBLIC, kind));
  test(`${name}: the public samples`, (box) => body(box, join(PUBLIC, kind), "public"), { ignore });
}

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const under = (folder, files) => Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]);
const day = (number, time = "10:00:00+00:00") => `2026-03-0${number}T${time}`;

/** The rows that take a package from `genesis` through these states, one a day. */
const walk = (wp, ...states) =>
  states.map((to, at) => foreignRow(wp, states[at - 1] ?? "genesis", to, day(at + 1))).join("");
const TO_APPROVED = ["planned", "claimed", "in_progress", "for_review", "in_review", "approved"];

/** `states` is the status.json: the state of each package's latest row. `lanes` has the packages of each lane. */
function mission(slug, { meta, packages, lanes, log, states, more }) {
  const laneRows = lanes?.map((wp_ids, at) => ({
    lane_id: `lane-${"abc"[at]}`,
    wp_ids,
    write_scope: wp_ids.map((id) => `src/${id}/**`),
    predicted_surfaces: [],
    depends_on_lanes: wp_ids.some((id) => packages[id].deps) && at > 0 ? ["lane-a"] : [],
    parallel_group: at,
  }));
  const work_packages = Object.fromEntries(Object.entries(states ?? {}).map(([id, lane]) => [id, { lane }]));
  const { target_branch } = meta;
  return under(`kitty-specs/${slug}`, {
    "meta.json": json(meta),
    ...Object.fromEntries(
      Object.entries(packages).map((
        [id, spec],
      ) => [`tasks/${id}-part.md`, spec.text ?? packageText(id, spec)]),
    ),
    ...lanes && {
      "lanes.json": json({
        version: 1,
        mission_slug: slug,
        mission_branch: `kitty/mission-${slug}`,
        target_branch,
        lanes: laneRows,
      }),
    },
    ...log && { [LOG]: log.join(""), "status.json": json({ mission_slug: slug, work_packages }) },
    ...more,
  });
}

const meta = (slug, id, target_branch, more) => ({
  mission_id: `${id}${"0".repeat(18)}`,
  mission_slug: slug,
  mission_number: null,
  target_branch,
  topology: "lanes",
  a_key_of_a_later_version: [1],
  ...more,
});

const claimed = foreignRow("WP02", "planned", "claimed", day(2));

const MISSIONS = Object.fromEntries([
  // An old mission: no id, no target, no lanes, a state in the front matter, and moves that were forced.
  ...mission("004-csv-export", {
    meta: { feature_slug: "csv-export", mission_number: "004" },
    packages: {
      WP01: {
        text: '---\nwork_package_id: WP01\ntitle: Write rows\nlane: "doing"\ndependencies: "[]"\n---\n',
      },
      WP02: { text: "---\nwork_package_id: WP02\ntitle: Quote cells\ndependencies:\n- WP01\n---\n" },
    },
    log: ["WP01", "WP02"].map((wp) =>
      foreignRow(wp, "planned", "done", day(1), {
        force: true,
        reason: "migrated",
        execution_mode: "direct_repo",
      })
    ),
    states: { WP01: "done", WP02: "done" },
  }),
  // Its target is not in the clone. The log is out of order, repeats a row, and has rows that are no moves.
  ...mission("tide-tables-01KT1DES", {
    meta: meta("tide-tables-01KT1DES", "01KT1DES", "feature/tides", { topology: "single_branch" }),
    packages: { WP01: {}, WP02: {}, WP03: { deps: ["WP01"] } },
    lanes: [["WP01", "WP03"], ["WP02"]],
    log: [
      `${JSON.stringify({ event_type: "MissionCreated", event_id: `01K${"1".repeat(23)}`, payload: {} })}\n`,
      foreignRow("WP02", "claimed", "in_progress", day(3, "09:00:00Z"), {
        actor: { tool: "kitty", role: "builder" },
      }),
      claimed,
      walk("WP01", ...TO_APPROVED.slice(0, 4)),
      `${
        JSON.stringify({ at: day(5), event_id: `01K${"2".repeat(23)}`, kind: "annotation", wp_id: "WP01" })
      }\n`,
      claimed,
      foreignRow("WP03", "in_review", "blocked", day(4, "10:00:00.123456+00:00")),
    ],
    states: { WP01: "for_review", WP02: "in_progress", WP03: "blocked" },
    more: { "issue-matrix.md": "| Verdict | Issue | Evidence ref |\n|---|---|---|\n| unknown | #12 | |\n" },
  }),
  // Its coordination branch is not in the clone, and no package has a row.
  ...mission("night-mode-01KN1GHT", {
    meta: meta("night-mode-01KN1GHT", "01KN1GHT", "qa/themes", {
      topology: "coord",
      coordination_branch: "kitty/mission-night-mode-01KN1GHT",
    }),
    packages: { WP01: {}, WP02: { deps: ["WP01"] } },
    lanes: [["WP01"], ["WP02"]],
    log: [`${JSON.stringify({ event_name: "mission.planned", event_id: `01K${"3".repeat(23)}` })}\n`],
  }),
  // Planned, with no log yet.
  ...mission("rain-gauge-01KRA1NG", {
    meta: meta("rain-gauge-01KRA1NG", "01KRA1NG", "main"),
    packages: { WP01: {}, WP02: { mode: "tests_only" } },
    lanes: [["WP01"], ["WP02"]],
  }),
  // Approved, accepted, and then merged by other means, so its lanes are gone.
  ...mission("wind-rose-01KW1NDR", {
    meta: meta("wind-rose-01KW1NDR", "01KW1NDR", "main", { accepted_at: day(7), accepted_by: "kitty" }),
    packages: { WP01: {}, WP02: {} },
    lanes: [["WP01"], ["WP02"]],
    log: [walk("WP01", ...TO_APPROVED), walk("WP02", "planned", "canceled")],
    states: { WP01: "approved", WP02: "canceled" },
    more: {
      "issue-matrix.json": json({
        schema_version: 1,
        rows: { "#3": { verdict: "fixed", evidence_ref: "WP01" } },
      }),
    },
  }),
]);

/** A test whose body also gets a repository with committed missions in kitty-specs/. */
export function missionsTest(name, body) {
  sampleTest("missions", MISSIONS, name, (box, folder) => {
    const repo = box.repo();
    repo.sh(`cp -R '${folder}/kitty-specs' .; chmod -R u+w kitty-specs`);
    repo.commit({}, "missions");
    return body(box, repo);
  });
}

/** `subjects` are those of the project's commits, oldest first. */
function change(name, state, plan, subjects) {
  const [spec, planPath] = ["SPEC", "PLAN"].map((file) => `.agent/work/2026-03-01-${name}/${file}.md`);
  const current = { active_change: `2026-03-01-${name}`, canonical_spec: spec, canonical_plan: planPath };
  return under(name, {
    ".agent/.automaton/state/current.json": json({ ...current, ...state, product_review: "approved" }),
    ".agent/steering/ROADMAP.md": "# Roadmap\n\nNo phases are planned.\n",
    [spec]: "# Spec\n\n## Goal\n\nRead the weather station.\n",
    [planPath]: `# Plan\n\n## Slices\n\n${plan}`,
    "GITLOG.txt": subjects.map((subject) => `0000000 ${subject}\n`).reverse().join(""),
  });
}

const slices = (status, ...ids) =>
  ids.map((id) => `### Slice ${id}: Sensor ${id}\n\n**Objective:** Read it.\n\n${status}\n\n`).join("");

const CHANGES = Object.fromEntries([
  ...change("verified", { stage: "verified" }, slices("**Status:** Complete.", 1, 2), [
    "slice 1: read the wind",
    "slice 2: read the rain",
    "docs: close the change",
  ]),
  ...change(
    "verifying",
    { stage: "verify", engineering_review: "approved_with_risks" },
    slices("**Status:** complete\n**Evidence:** the tests pass", 1, 2, "2a", 3) + slices("", 4, 5, 6, 7),
    [
      "plan: seven slices",
      "slice 1: read the wind",
      "slice 2: read the rain",
      "slice 2a: in millimetres",
      "slice 3: read the sun",
      "slice 3 gap-fix: also at night",
      "Mention slice 4 in the notes",
      "slices 5-7: the other sensors",
    ],
  ),
  ...change(
    "corrected",
    { stage: "plan", engineering_review: "needs_correction" },
    `${slices("**Status:** pending", 1, 2)}## Review: Engineering\n\n- Verdict: needs_correction\n` +
      "- Strength: Small slices.\n- Concern: No slice reads the tide.\n",
    ["slice 1: of an earlier change", "plan: two slices"],
  ),
]);

/** The public projects that are at the same points as our own. */
const PUBLIC_CHANGES = { verified: "mlx-cv", verifying: "mlx-spatial", corrected: "mlx-speech" };

/** A test whose body also gets `{ verified, verifying, corrected }`: repositories with a staged change. */
export function changesTest(name, body) {
  sampleTest("changes", CHANGES, name, (box, folder, origin) => {
    const replayed = (name) => {
      const sample = join(folder, origin === "own" ? name : PUBLIC_CHANGES[name]);
      box.git("init", "--quiet", name);
      const repo = box.at(name);
      for (const row of fs.readFileSync(join(sample, "GITLOG.txt"), "utf8").trim().split("\n").reverse()) {
        repo.git("commit", "-q", "--allow-empty", "-m", row.slice(8));
      }
      repo.sh(`cp -R '${sample}/.agent' .; chmod -R u+w .agent`);
      return [name, repo];
    };
    return body(box, Object.fromEntries(Object.keys(PUBLIC_CHANGES).map(replayed)));
  });
}
