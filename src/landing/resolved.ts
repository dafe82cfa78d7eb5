// What a landing keeps of the conflicts that were resolved in it: for the verifier, for the summary, and for next time.
import type { History } from "../audit/history.ts";
import type { Built } from "../build/build.ts";
import type { Link } from "../build/chain.ts";
import type { Claim, PathResolution, ResolvedFile } from "../claim/claim.ts";
import { forget, forgetMergesOf } from "../conflicts/memory.ts";
import { pathResolutionsOf } from "../conflicts/path_resolutions.ts";
import { readSides } from "../conflicts/report.ts";
import type { Rules } from "../conflicts/rules.ts";
import { byPath, diffTrees } from "../git/diff.ts";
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
  history: History,
  claim: Claim,
  built: Built,
  rules: Rules,
): Promise<Claim> {
  if (built.resolved.length === 0) return claim;
  const toRemember: PathResolution[] = [];
  for (const link of purpose === "land" ? built.resolved : []) {
    if (link.step.resolution && link.step.kind === "merge") {
      const landing = { id: claim.id, ref: claim.ref, commit: built.candidate.oid };
      for (const resolution of await pathResolutionsOfLink(context.repo, rules, link)) {
        toRemember.push({ ...resolution, landing });
      }
    }
  }
  const settlements = built.resolved.flatMap(({ step }) => step.settlement ?? []);
  const overruled = purpose === "land" ? await overruledLanes(history, claim, built.resolved) : [];
  return { ...claim, settlements, lessons: toRemember, ...overruled.length > 0 && { overruled } };
}

const isByRule = ({ by }: ResolvedFile): boolean => by === "union" || by === "json" || by === "regenerate";

/** The earlier lanes that changed a path at which a later lane's resolution took only that later lane's file. */
async function overruledLanes(
  history: History,
  claim: Claim,
  links: Link[],
): Promise<NonNullable<Claim["overruled"]>> {
  const { repo } = history;
  const overruled = [];
  for (const link of links) {
    const { step: { lane, kind }, previous, tree } = link;
    const earlier = claim.lanes.slice(0, claim.lanes.findIndex(({ name }) => name === lane.name));
    const chosen = filesOf(link).filter((file) => !isByRule(file)).map(({ path }) => path);
    if (kind !== "merge" || earlier.length === 0 || chosen.length === 0) continue;
    const [fromLane = [], fromEarlier = []] = await diffTrees(repo, [[history.tree(lane.tip), tree], [
      previous.tree,
      tree,
    ]]);
    const paths = chosen.filter((path) => !byPath(fromLane).has(path) && byPath(fromEarlier).has(path));
    if (paths.length === 0) continue;
    const sides = await readSides(repo, paths, lane, [{ name: "", tip: claim.before }, ...earlier]);
    for (const { name, commits } of sides.slice(0, -1).filter(({ name }) => name !== "")) {
      overruled.push({ lane: name, dropped: paths.filter((path) => commits.get(path)?.length) });
    }
  }
  return overruled;
}

/** The lane is merged once more, as the target may have moved since its conflict was resolved. */
async function pathResolutionsOfLink(repo: Repository, rules: Rules, link: Link): Promise<PathResolution[]> {
  const { previous, step, attributes, tree } = link;
  const [merge] = await mergeCommits(repo, [{ ours: previous.oid, theirs: step.lane.tip, attributes }]);
  const paths = new Set(filesOf(link).filter(isByRule).map(({ path }) => path));
  return (await pathResolutionsOf(repo, await rules.judge(must(merge)), tree)).filter(({ path }) =>
    !paths.has(path)
  );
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
