// Missions for tests: written as a user or spec-kitty would write them, and driven through the real CLI.
import { assertEquals, assertMatch } from "@std/assert";
import { exits } from "./sandbox.ts";

export const LOG = "status.events.jsonl";

/** A package's file. By default it owns a folder named after it. */
export function packageText(
  id,
  { deps = [], owns = [`src/${id}/**`], surface, mode = "code_change", more = "" } = {},
) {
  return `---\nwork_package_id: ${id}\ntitle: Part ${id}\ndependencies: [${deps.join(", ")}]\n` +
    `execution_mode: ${mode}\nowned_files: ${JSON.stringify(owns)}\n` +
    `authoritative_surface: ${JSON.stringify(surface ?? owns[0])}\n${more}---\n\nBuild it.\n`;
}

let rows = 0;

/** A transition as spec-kitty writes it: with no count, and no commit. */
export function foreignRow(wp, from, to, at, more = {}) {
  const event_id = `01J${String(++rows).padStart(23, "0")}`;
  const required = { actor: "kitty", at, event_id, execution_mode: "worktree", force: false };
  return `${JSON.stringify({ ...required, from_lane: from, to_lane: to, wp_id: wp, ...more })}\n`;
}

/** Asserts a refusal that changes nothing, and whose message matches. Returns the error. */
export function refuses(sandbox, action, pattern, code = 1) {
  const { error } = exits(code, sandbox.unchangedBy(action)).json;
  assertMatch(error.message, pattern);
  return error;
}

export class TestMission {
  /** Commits a mission on main, and plans it unless told not to. */
  constructor(repo, packages, { slug = "demo", coord = false, meta = {}, files = {}, plan = true } = {}) {
    this.repo = repo;
    this.slug = slug;
    this.ledger = coord ? `kitty/mission-${slug}` : "main";
    const coordination = coord ? { coordination_branch: this.ledger } : {};
    this.commit({
      "meta.json": JSON.stringify(
        { mission_slug: slug, target_branch: "main", ...coordination, ...meta },
        null,
        2,
      ),
      ...Object.fromEntries(
        Object.entries(packages).map(([id, spec]) => [`tasks/${id}.md`, packageText(id, spec)]),
      ),
      ...files,
    });
    if (coord) repo.git("branch", this.ledger);
    if (plan) this.ok("plan");
  }

  path(name) {
    return `kitty-specs/${this.slug}/${name}`;
  }

  write(files, checkout = this.repo) {
    checkout.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [this.path(name), text])));
  }

  commit(files, checkout = this.repo) {
    this.write(files, checkout);
    return checkout.commit({}, "edit the mission");
  }

  /** Commits rows at the end of the log, as another tool would. */
  append(text, checkout = this.repo) {
    const before = checkout.has(this.path(LOG)) ? checkout.read(this.path(LOG)) : "";
    return this.commit({ [LOG]: before + text }, checkout);
  }

  /** Dates every event back, in a mission whose ledger is main. */
  ageBy(minutes) {
    const aged = this.rows().map((row) => ({ ...row, at: new Date(Date.parse(row.at) - minutes * 60_000) }));
    this.commit({ [LOG]: aged.map((row) => `${JSON.stringify(row)}\n`).join("") });
  }

  run(...args) {
    return this.repo.json("mission", ...args, "--mission", this.slug);
  }

  ok(...args) {
    return exits(0, this.run(...args)).json;
  }

  land(...args) {
    return this.repo.json("land", "--mission", this.slug, ...args);
  }

  force(wp, state) {
    return this.ok("move", wp, "--to", state, "--force", "--reason", "for the test");
  }

  approve(wp) {
    return this.ok("move", wp, "--to", "approved", "--review-ref", `review of ${wp}`);
  }

  /** Starts a package, and returns its lane's worktree. */
  start(wp) {
    const { path } = this.ok("start", wp);
    return this.repo.sandbox.at(path.slice(this.repo.sandbox.path.length));
  }

  /** Starts a package, commits its work and approves it. Returns its lane's worktree. */
  build(wp, files = { [`src/${wp}/code.txt`]: `${wp}\n` }) {
    const lane = this.start(wp);
    lane.commit(files, `build ${wp}`);
    this.approve(wp);
    return lane;
  }

  /** As `build` for packages that have a lane each and no dependencies, but by plain git, which is far quicker. */
  buildByHand(...packages) {
    const { repo } = this;
    const start = repo.tip("main");
    let log = "";
    const lanes = packages.map((wp, at) => {
      const lane = repo.at(`.worktrees/${this.slug}-lane-${"abc"[at]}`);
      repo.git("worktree", "add", "--quiet", "-b", this.branch("abc"[at]), lane.path);
      const head = lane.commit({ [`src/${wp}/code.txt`]: `${wp}\n` }, `build ${wp}`);
      log += foreignRow(wp, "claimed", "in_progress", "2025-01-01T00:00:00Z", {
        policy_metadata: { lane_head: start },
      }) +
        foreignRow(wp, "in_progress", "approved", "2025-01-02T00:00:00Z", {
          policy_metadata: { lane_head: head },
        });
      return lane;
    });
    repo.write({ ".git/info/exclude": "/.worktrees/\n" }).git("switch", "--quiet", this.ledger);
    this.append(log);
    repo.git("switch", "--quiet", "main");
    return lanes;
  }

  branch(letter) {
    return `kitty/mission-${this.slug}-lane-${letter}`;
  }

  states() {
    return Object.fromEntries(
      Object.entries(this.ok("board").packages).map(([id, { state }]) => [id, state]),
    );
  }

  lanes() {
    const { lanes } = JSON.parse(this.repo.show("main", this.path("lanes.json")));
    return Object.fromEntries(lanes.map((lane) => [lane.lane_id, lane.wp_ids]));
  }

  /** The rows of the log, without those by which holdfast enters a package as planned. */
  events(revision = this.ledger) {
    return this.rows(revision).filter((row) => row.from_lane !== "genesis" || row.actor !== "holdfast");
  }

  rows(revision = this.ledger) {
    return this.repo.show(revision, this.path(LOG)).split("\n").filter((line) => line.trim()).map((line) =>
      JSON.parse(line.replace(/^\ufeff/, ""))
    );
  }

  /** Asserts that main has exactly one `done` for each of these packages, and none for any other. */
  assertDoneOnce(...packages) {
    assertEquals(
      this.events("main").filter((row) => row.to_lane === "done").map((row) => row.wp_id).sort(),
      packages,
    );
  }
}
