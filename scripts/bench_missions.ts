// The benchmark of `mission board --all`, on 400 missions of seven approved packages each.
import { type Contender, printGoal, race } from "./bench_race.ts";
import type { Bench } from "./bench_repos.ts";

const MISSIONS = 400;
const PACKAGES = 7;
const STATES = ["genesis", "planned", "claimed", "in_progress", "for_review", "in_review", "approved"];

function missionFiles(slug: string): Record<string, string> {
  const ids = Array.from({ length: PACKAGES }, (_, at) => `WP0${at + 1}`);
  const events = ids.flatMap((wp) =>
    STATES.slice(1).map((to, at) => ({ wp_id: wp, from_lane: STATES[at], to_lane: to }))
  )
    .map((move, at) => ({
      ...move,
      event_id: String(at).padStart(26, "0"),
      at: new Date(Date.UTC(2026, 0, 1, 0, at)).toISOString(),
      actor: "bench",
      force: false,
      execution_mode: "worktree",
      mission_slug: slug,
    }));
  const packages = ids.map((wp, at) => [
    `tasks/${wp}-part.md`,
    `---\nwork_package_id: ${wp}\ntitle: Part ${at} of ${slug}\ndependencies: [${ids[at - 1] ?? ""}]\n` +
    `execution_mode: code_change\nowned_files:\n- src/${wp}/**\n- tests/${wp}/**\nauthoritative_surface: src/${wp}/\n` +
    `---\n\n${"What to build, and how to know that it is done.\n".repeat(100)}`,
  ]);
  const lanes = ids.map((wp, at) => ({
    lane_id: `lane-${"abcdefg"[at]}`,
    wp_ids: [wp],
    depends_on_lanes: [],
  }));
  return {
    "meta.json": JSON.stringify({ mission_slug: slug, target_branch: "main" }),
    "lanes.json": JSON.stringify({ version: 1, mission_slug: slug, target_branch: "main", lanes }),
    "status.events.jsonl": events.map((event) => `${JSON.stringify(event)}\n`).join(""),
    ...Object.fromEntries(packages),
  };
}

/** Commits the missions, and returns the contender that lists them all. */
export function boardContender(bench: Bench): Contender {
  const repo = bench.repo("missions");
  for (let number = 0; number < MISSIONS; number++) {
    for (const [name, content] of Object.entries(missionFiles(`mission-${number}`))) {
      repo.write(`repo/kitty-specs/mission-${number}/${name}`, content);
    }
  }
  repo.sh("git add --all; git commit --quiet --message Missions");
  const check = (stdout: string): boolean => {
    const boards: { progress: number }[] = Object.values(JSON.parse(stdout).missions);
    return boards.filter(({ progress }) => progress === 80).length === MISSIONS;
  };
  const command = [bench.binary, "mission", "board", "--all", "--json"];
  return { name: "holdfast mission board --all", repo, command, check, noReset: true, result: null };
}

export function benchMissions(bench: Bench): void {
  const board = boardContender(bench);
  printGoal("the board", (race(bench.runs, [board]).get(board) ?? NaN) / 1000, "most", 2, " s");
}
