// Predicts conflicts as if each lane had committed its work. The commits are throw-away ones.
import type { Audit } from "../audit/audit_result.ts";
import type { Clash } from "../audit/clashes.ts";
import { History } from "../audit/history.ts";
import { predictStops } from "../conflicts/prediction.ts";
import { join } from "../deps.ts";
import { editsOnDisk } from "../git/checkout.ts";
import { type Repository, withoutKeepingObjects } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { writeCommits } from "../git/write_commits.ts";
import type { Target } from "../repo/target.ts";
import { mapLimited } from "../system/async.ts";
import { must } from "../system/errors.ts";
import { lstat } from "../system/files.ts";

/** A lane with more uncommitted work to read is judged by its commits, so that status stays quick. */
const MOST_FILES = 1000;
const MOST_BYTES = 16 * 1024 * 1024;

/** What one lane touches. */
export interface TouchedFiles {
  audit: Audit;
  committed: string[];
  /** An untracked folder ends in a slash. */
  uncommitted: string[];
  checkout: Checkout | undefined;
}

/**
 * `shared` has the lanes that touch each file, and `clashes` the conflicts between their commits.
 * git is asked again only about the lanes that share a file with uncommitted work.
 */
export async function clashesIfCommitted(
  repository: Repository,
  target: Target,
  shared: Map<string, TouchedFiles[]>,
  clashes: Clash[],
): Promise<Clash[]> {
  const drafts = [...new Set([...shared.values()].flat())]
    .map((lane) => ({ lane, paths: pathsToRead(lane, shared) }))
    .filter(({ paths }) => paths.length > 0);
  if (drafts.length === 0) return clashes;
  const drafted = new Set(drafts.map(({ lane }) => lane.audit.name));
  const involved = new Set(
    [...shared.values()].filter((lanes) => lanes.some(({ audit }) => drafted.has(audit.name))).flat(),
  );
  const fresh = await withoutKeepingObjects(repository, async (repo) => {
    const commits = await mapLimited(drafts, async ({ lane: { audit, checkout }, paths }) => (
      { parents: [audit.tip], edits: await editsOnDisk(repo, must(checkout), paths) }
    ));
    const written = await writeCommits(repo, commits);
    const tips = new Map(drafts.map(({ lane }, at) => [lane, must(written[at]).oid]));
    const audits = [...involved].map((lane): Audit => {
      const tip = tips.get(lane);
      return tip ? { ...lane.audit, tip, ahead: lane.audit.ahead + 1 } : lane.audit;
    });
    const history = await History.read(repo, target.tip, audits.map(({ tip }) => tip));
    return await predictStops(history, target, audits);
  });
  const isOfDraft = ({ between }: Clash): boolean => between.some((name) => drafted.has(name));
  return [...clashes.filter((clash) => !isOfDraft(clash)), ...fresh.filter(isOfDraft)];
}

function pathsToRead({ checkout, uncommitted }: TouchedFiles, shared: Map<string, unknown>): string[] {
  if (!checkout) return [];
  const sizeOf = (path: string): number | undefined => lstat(join(checkout.path, path))?.size;
  const contested = uncommitted.filter((path) => shared.has(path));
  // A file that is gone may have been renamed. git can tell only if it sees the new one too.
  const paths = contested.some((path) => sizeOf(path) === undefined) ? uncommitted : contested;
  if (paths.length > MOST_FILES) return [];
  return paths.reduce((bytes, path) => bytes + (sizeOf(path) ?? 0), 0) > MOST_BYTES ? [] : paths;
}
