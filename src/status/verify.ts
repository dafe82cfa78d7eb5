// `verify`: whether lanes have landed, by any tool, and are still there. It writes nothing.
import { auditLanes, rowOfAudit } from "../audit/audit.ts";
import { type LaneRow, refuseTooManyLanes, selectLanes, unknownLane } from "../audit/lanes.ts";
import { withoutKeepingObjects } from "../git/repository.ts";
import { listLandings } from "../records/journal_store.ts";
import { landedLanes } from "../records/landings.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { type FetchOption, surveyForAudit, type Upstream } from "../repo/newest_target.ts";

/** What to verify. */
export interface VerifyOptions extends CommonOptions, FetchOption {
  /** Branch names, globs or worktrees' folders. A removed lane is found in its record. Default: the current lane. */
  lanes?: string[];
  /** A local branch, or a remote's such as `origin/main`. Default: as for `land`. */
  target?: string;
}

/** Where each lane stands. */
export interface VerifyResult {
  /** The branch that they were looked for on. */
  target: string;
  /** Its tip. */
  tip: string;
  /** The remote's copy of the target, as it was last fetched. Null where there is none. */
  upstream: Upstream | null;
  /** True only if every lane is `landed`. */
  allLanded: boolean;
  /** Each lane's state, with the evidence as its `reason`. */
  lanes: LaneRow[];
}

export async function verify(options: VerifyOptions): Promise<VerifyResult> {
  const context = await Context.open(options);
  const { survey, refs, target, upstream, label } = await surveyForAudit(context, options);
  const words = await namedOrCurrent(context, survey, options.lanes);
  let selection = selectLanes(refs, target, words);
  if (selection.unmatched.length > 0) {
    const removed = landedLanes(await listLandings(context, refs, "all"), target.name);
    selection = selectLanes(refs, target, words, removed);
  }
  if (selection.unmatched[0] !== undefined) throw unknownLane(refs, selection.unmatched[0]);
  refuseTooManyLanes(selection.lanes.length);
  context.step("Looking at the lanes");
  const { audits } = await withoutKeepingObjects(
    context.repo,
    (repo) => auditLanes(repo, target.tip, selection.lanes),
  );
  const allLanded = audits.length > 0 && audits.every(({ state }) => state === "landed");
  return { target: label, tip: target.tip, upstream, allLanded, lanes: audits.map(rowOfAudit) };
}
