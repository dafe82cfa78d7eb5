// Measures what each lane has made itself, apart from the lanes below it.
import type { Audit } from "../audit/audit_result.ts";
import { countLines } from "../git/line_counts.ts";
import type { LaneGraph } from "../stack/graph.ts";
import { must } from "../system/errors.ts";

/** A lane's commits that have yet to land, less those of the lanes below it. */
export interface OwnWork {
  /** How many they are. */
  commits: number;
  /** The lines that they add. */
  added: number;
  /** The lines that they delete. */
  deleted: number;
}

/** Measures each lane from the commit that it builds on, or from the merge of two such commits. */
export async function ownWork(graph: LaneGraph): Promise<Map<Audit, OwnWork>> {
  const { history, audits } = graph;
  const lanes = audits.filter(({ ahead, isUnrelated }) => ahead > 0 && !isUnrelated).map((audit) => {
    const { commits, boundary } = graph.ownCommits(audit.name);
    const [base, otherBase] = history.newestOf(boundary);
    return { audit, commits: commits.length, base: must(base), otherBase };
  });
  const forked = lanes.filter(({ otherBase }) => otherBase !== undefined);
  const merges = await history.mergesOf(forked.map(({ base, otherBase }) => [base, must(otherBase)]));
  forked.forEach((lane, at) => lane.base = must(merges[at]));
  const counts = await countLines(history.repo, lanes.map(({ base, audit }) => [base, audit.tip]));
  return new Map(lanes.map(({ audit, commits }, at) => [audit, { commits, ...must(counts[at]) }]));
}
