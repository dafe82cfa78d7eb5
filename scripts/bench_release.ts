// `deno task bench --against-release`: today's binary and the last release's, in turns, on the usual work.
import { deriveContender } from "./bench_derive.ts";
import { landContender } from "./bench_landing.ts";
import { boardContender } from "./bench_missions.ts";
import { type Contender, printGoal, race, ratio } from "./bench_race.ts";
import type { Bench, Row } from "./bench_repos.ts";
import { statusContender } from "./bench_status.ts";
import { builtRelease, LAST_RELEASE } from "./last_release.ts";

const MOST_RATIO = 1;

function against(title: string, contenderOf: (bench: Bench) => Contender): Row {
  return {
    title,
    run(bench): void {
      const today = contenderOf(bench);
      const command = today.command.with(0, builtRelease(LAST_RELEASE).binary);
      const released = { ...today, name: "the last release", command };
      // Work that needs no reset is quick to repeat, so it gets more runs and a steadier median.
      const medians = race(bench.runs * (today.noReset ? 3 : 1), [released, today]);
      printGoal("today to the release", ratio(medians, today, released), "most", MOST_RATIO);
    },
  };
}

export const RELEASE_ROWS: Record<string, Row> = {
  land: against("50 lanes on 20,000 files", (bench) => landContender(bench, bench.repo("usual"))),
  one: against("one lane on 20,000 files", (bench) => landContender(bench, bench.repo("single"))),
  status: against(
    "20 worktrees of 1,000 files",
    (bench) => statusContender(bench, bench.repo("smallWorktrees")),
  ),
  missions: against("the board of 400 missions", boardContender),
  derive: against("a step that does nearly nothing", (bench) => deriveContender(bench, 500)),
};
