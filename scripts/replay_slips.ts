// Measures the rule of src/losses/ on a history's merges: which lanes it refuses, and which resolutions.
// replay.ts runs this with the folder of a scratch clone, and a JSON file of cases.
import { History } from "../src/audit/history.ts";
import { lookUpCommit } from "../src/git/commits.ts";
import { mergeCommits } from "../src/git/merge.ts";
import { openRepository, type Repository, withoutKeepingObjects } from "../src/git/repository.ts";
import { findMistakes } from "../src/losses/lanes.ts";
import { describeLosses, type Loss } from "../src/losses/loss.ts";
import { describeMarkers } from "../src/losses/markers.ts";
import { restoreLosses } from "../src/losses/restore.ts";
import { lossesOfResolution } from "../src/losses/rule.ts";
import { groupBy } from "../src/system/collections.ts";
import { hasCode, messageOf, must } from "../src/system/errors.ts";
import type { Case } from "./replay_cases.ts";

const MOST_LINES = 6;

const COUNTS = {
  clean: "merges that git takes",
  withMerges: "  of a lane that has merges of its own",
  refused: "  refused for the lane's history",
  restored: "    of which every loss can be restored",
  conflicting: "merges that conflict",
  resolutionRefused: "  whose resolution, as committed, is refused",
  unusable: "not judged: git could not run the merge",
};
type Count = keyof typeof COUNTS;

function report(headline: string, losses: Loss[], more: string[] = []): void {
  const byMerge = [...groupBy(losses, ({ merge }) => merge.commit)].flatMap(([commit, some]) => [
    `  undone by ${commit.slice(0, 10)}: ${some.length}`,
    ...describeLosses(some, MOST_LINES).map((line) => `  ${line}`),
  ]);
  console.log([headline, ...byMerge, ...more].map((line) => `  ${line}`).join("\n"));
}

async function judge(repo: Repository, { name, merge, target, tips }: Case): Promise<Count[]> {
  const tip = must(tips[0]);
  const attributes = (await lookUpCommit(repo, target)).tree;
  const answer = must((await mergeCommits(repo, [{ ours: target, theirs: tip, attributes }]))[0]);
  if (!answer.isClean) {
    const losses = await lossesOfResolution(repo, { commit: must(merge), target });
    if (losses.length === 0) return ["conflicting"];
    report(`${name}: the resolution is refused`, losses);
    return ["conflicting", "resolutionRefused"];
  }
  const history = await History.read(repo, target, [tip]);
  const hasMerges = history.beyondTarget(tip).commits.some(({ parents }) => parents.length > 1);
  const counts: Count[] = hasMerges ? ["clean", "withMerges"] : ["clean"];
  const slips = (await findMistakes(history, [{ name, tip, log: [] }], { candidate: answer.tree })).get(name);
  if (!slips) return counts;
  report(`${name}: the lane is refused`, slips.losses, describeMarkers(slips.markers));
  const { left } = await restoreLosses(repo, history.tree(tip), slips.losses);
  const isRestored = left.length === 0 && slips.markers.length === 0;
  return [...counts, "refused", ...isRestored ? ["restored" as const] : []];
}

const repo = await openRepository(Deno.args[0]);
const cases: Case[] = JSON.parse(Deno.readTextFileSync(must(Deno.args[1])));
const found: Count[] = [];
for (const one of cases) {
  found.push(
    ...await withoutKeepingObjects(repo, (scratch) => judge(scratch, one)).catch((error): Count[] => {
      if (!hasCode(error, "git-failed")) throw error;
      console.log(`  ${one.name}: ${messageOf(error).replaceAll("\n", " ")}`);
      return ["unusable"];
    }),
  );
}
for (const [key, words] of Object.entries(COUNTS)) {
  console.log(`${String(found.filter((one) => one === key).length).padStart(6)}  ${words}`);
}
