// What a landing keeps of the conflicts that were resolved in it: for the verifier, for the summary, and for next time.
import type { Built } from "../build/build.ts";
import type { Link } from "../build/chain.ts";
import type { Claim, Lesson, ResolvedFile } from "../claim/claim.ts";
import { lessonsOf } from "../conflicts/lessons.ts";
import { forget, forgetMergesOf } from "../conflicts/memory.ts";
import type { Rules } from "../conflicts/rules.ts";
import { mergeCommits } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";
import type { Journal, JournalLane } from "../records/journal.ts";
import { withClaimedLanes } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import type { Landing } from "./states.ts";

/** Where a rule has settled a path after someone had resolved it, the rule is named. */
function filesOf({ step: { resolution, settlement } }: Link): ResolvedFile[] {
  const earlier = resolution?.files ??
    resolution?.paths.map((path): ResolvedFile => ({ path, by: "person" }));
  return [
    ...new Map([...earlier ?? [], ...settlement?.files ?? []].map((file) => [file.path, file])).values(),
  ];
}

/** Notes in each lane what was resolved. A dry run also notes what rules would take of a lane that still conflicts. */
export function withResolvedPaths(
  journal: Journal,
  { resolved, conflicts }: Built,
  isDryRun: boolean,
): Journal {
  const partly = (isDryRun ? conflicts : []).map(({ lane, ruling }) => {
    const later = ruling?.toRegenerate.map((path): ResolvedFile => ({ path, by: "regenerate" }));
    return { lane, files: [...ruling?.files ?? [], ...later ?? []] };
  });
  const wholly = resolved.map((link) => ({ lane: link.step.lane.name, files: filesOf(link) }));
  const byLane = groupBy([...wholly, ...partly], ({ lane }) => lane);
  return withClaimedLanes(
    journal,
    ({ name }) => ({ resolved: byLane.get(name)?.flatMap(({ files }) => files) }),
  );
}

/** The claim, with what the rules settled in this build, and what is to be remembered once it has landed. */
export async function withResolved(
  { context, purpose }: Landing,
  claim: Claim,
  built: Built,
  rules: Rules,
): Promise<Claim> {
  if (built.resolved.length === 0) return claim;
  const lessons: Lesson[] = [];
  for (const link of purpose === "land" ? built.resolved : []) {
    if (link.step.resolution && link.step.kind === "merge") {
      const landing = { id: claim.id, ref: claim.ref, commit: built.candidate.oid };
      for (const lesson of await lessonsOfLink(context.repo, rules, link)) {
        lessons.push({ ...lesson, landing });
      }
    }
  }
  return { ...claim, settlements: built.resolved.flatMap(({ step }) => step.settlement ?? []), lessons };
}

/** The lane is merged once more, as the target may have moved since its conflict was resolved. */
async function lessonsOfLink(repo: Repository, rules: Rules, link: Link): Promise<Lesson[]> {
  const { previous, step, attributes, tree } = link;
  const [merge] = await mergeCommits(repo, [{ ours: previous.oid, theirs: step.lane.tip, attributes }]);
  const byRule = filesOf(link).filter(({ by }) => by === "union" || by === "json" || by === "regenerate");
  const paths = new Set(byRule.map(({ path }) => path));
  return (await lessonsOf(repo, await rules.judge(must(merge)), tree)).filter(({ path }) => !paths.has(path));
}

/** The lane has failed the check, so no remembered resolution that went into it is used again. */
export function forgetResolutionsOf(context: Context, { name, resolved = [] }: JournalLane): void {
  const used = resolved.filter(({ memory }) => memory !== undefined);
  forget(context.repo, used.map(({ memory }) => must(memory)));
  forgetMergesOf(context.repo, name);
  if (used.length === 0) return;
  const paths = listed(used.map(({ path }) => path));
  context.warn(`${name} failed the check with a remembered resolution of ${paths}, which is now forgotten.`);
}
