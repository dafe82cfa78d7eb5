// Finds the lanes that would bring a mission's unapproved or canceled commits to the target, whatever their names.
import type { ReviewQuestion, Unreviewed } from "../../checks/review_gate.ts";
import type { Commit } from "../../git/commits.ts";
import { patchIds } from "../../git/diff.ts";
import { branchRef, readReflogs } from "../../git/refs.ts";
import type { Repository } from "../../git/repository.ts";
import { foldersWithText } from "../../git/trees.ts";
import type { Context } from "../../repo/context.ts";
import { must, type Remedy, remedy } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { LOG } from "../files/file_names.ts";
import { BRANCH_PREFIX } from "../files/lanes_file.ts";
import { hasPassed } from "../files/states.ts";
import { remoteRejections } from "../ledger/remote_ledger.ts";
import type { Mission } from "../mission.ts";
import { MissionReader } from "../reader.ts";
import {
  described,
  packagesOf,
  readReviewCoverage,
  type ReviewCoverage,
  type UnreviewedCommit,
} from "./unreviewed.ts";

export async function findUnreviewed(context: Context, question: ReviewQuestion): Promise<Unreviewed[]> {
  const { target, since, lanes, asksRemote } = question;
  const reader = await MissionReader.open(context, target.name);
  const found: Unreviewed[] = [];
  const missions = await reader.read(await slugsWithCommits(reader, target.tip), "committed");
  for (const mission of missions.filter(mayHaveUnreviewedWork)) {
    let review = await readReviewCoverage(mission, { target: target.tip, since });
    const bringsApproved = lanes.some(({ commits }) =>
      commits.some(({ oid }) => review.belowApprovals.has(oid))
    );
    const rejected = asksRemote && bringsApproved && mission.isOpen() && mission.ledger &&
        mission.home.place.branch === mission.target
      ? (await remoteRejections(mission)).packages
      : [];
    if (rejected.length > 0) {
      review = await readReviewCoverage(mission, { target: target.tip, since, rejected });
    }

    // A commit that came from outside the mission through a merge may land from its own branch. Only the merge is
    // held back.
    const own = review.unreviewed.filter(({ isMergedIn }) => !isMergedIn);
    const originals = new Map([
      ...await copiesOf(mission, review, own, question),
      ...own.map((commit) => [commit.oid, commit] as const),
    ]);
    for (const { name, commits } of lanes) {
      const brought = commits.filter(({ oid }) => originals.has(oid)).reverse();
      const work = brought.map(({ oid }) => must(originals.get(oid)));
      if (work.length === 0) continue;
      found.push({
        lane: name,
        mission: mission.slug,
        packages: packagesOf(work),
        commits: brought.map(({ oid }) => oid),
        reason: `it has ${whose(mission, work, rejected)}: ${described(brought, 3)}`,
        remedies: remediesFor(mission, name, work),
      });
    }
  }
  return found;
}

/** The missions that a branch, a worktree or an event ties to any commit. A project may have hundreds of others. */
async function slugsWithCommits(reader: MissionReader, target: string): Promise<string[]> {
  const { repo, parent, refs, worktrees } = reader;
  const recorded = await foldersWithText(repo, target, { parent, file: LOG, text: '"lane_head"' });
  const names = [
    ...[...refs.tips.keys()].filter((ref) => ref.includes(BRANCH_PREFIX)),
    ...worktrees.map(({ path }) => path),
  ];
  // A branch's name may lack the number in front of the slug.
  return reader.slugs.filter((slug) =>
    recorded.includes(slug) || names.some((name) => name.includes(slug.replace(/^\d{3}-/, "")))
  );
}

/** A mission that has landed whole, and whose branches are gone, costs no git call. */
function mayHaveUnreviewedWork(mission: Mission): boolean {
  return mission.isOpen() ||
    mission.packageIds().some((wp) => mission.log.stateOf(wp) === "canceled") ||
    mission.codeLanes().some(({ id }) => mission.snapshot.tipOf(mission.laneBranch(id)) !== null);
}

/** Such as "work of WP01 (in_progress) of the mission shop". */
function whose(mission: Mission, work: UnreviewedCommit[], rejected: string[]): string {
  const packages = packagesOf(work).map((wp) => {
    const state = mission.log.stateOf(wp);
    if (rejected.includes(wp)) return `${wp} (rejected on the remote)`;
    return `${wp} (${hasPassed(state) ? "its approval does not cover this" : state})`;
  });
  return `work of ${listed(packages) || "no package"} in the mission ${mission.slug}`;
}

function remediesFor(mission: Mission, lane: string, work: UnreviewedCommit[]): Remedy[] {
  const [canceled] = packagesOf(work.filter(({ isCanceled }) => isCanceled));
  if (canceled === undefined) {
    return [mission.command(["board"], "shows what has yet to be reviewed")];
  }
  return lane.startsWith(mission.laneBranch(""))
    ? [mission.command(["drop", canceled], "takes the canceled work out of the mission's lanes")]
    : [remedy(`Land without ${lane}, or make a new lane that does not have those commits.`)];
}

/**
 * For each incoming commit that a rebase or a cherry-pick copied from an unreviewed one: its original. A copy keeps
 * the author, the author's date and the patch.
 */
async function copiesOf(
  mission: Mission,
  { belowApprovals }: ReviewCoverage,
  unreviewed: UnreviewedCommit[],
  { lanes, allowedPatches }: ReviewQuestion,
): Promise<Map<string, UnreviewedCommit>> {
  const isPlain = ({ oid, parents }: Commit): boolean =>
    parents.length === 1 && !allowedPatches.includes(oid);
  const known = new Set(unreviewed.map(({ oid }) => oid));
  // Skip a commit that a rebase replaced in an approved package: its copy may be the approved one.
  const suspects = unreviewed.filter((commit) =>
    isPlain(commit) && !(commit.isFormer && commit.wp !== null && hasPassed(mission.log.stateOf(commit.wp)))
  );
  const authors = new Set(suspects.map(({ author }) => author));
  const incoming = [...new Set(lanes.flatMap(({ commits }) => commits))].filter((commit) =>
    isPlain(commit) && authors.has(commit.author) && !known.has(commit.oid) && !belowApprovals.has(commit.oid)
  );
  if (incoming.length === 0) return new Map();

  const picked = await cherryPicks(mission, suspects);
  const originals = suspects.filter(({ oid }) => !picked.has(oid));
  const keys = await changeKeys(mission.repo, [...originals, ...incoming]);
  const byKey = new Map(originals.map((commit, at) => [keys[at], commit]));
  return new Map(incoming.flatMap(({ oid }, at) => {
    const key = keys[originals.length + at];
    const original = key && byKey.get(key);
    return original ? [[oid, original] as const] : [];
  }));
}

/** The commits that a lane copied from elsewhere. Their originals are not the mission's work. */
async function cherryPicks({ repo, snapshot }: Mission, commits: UnreviewedCommit[]): Promise<Set<string>> {
  const branches = [...new Set(commits.map(({ lane }) => lane.branch))].filter((name) =>
    snapshot.refs.branch(name)
  );
  const entries = [...(await readReflogs(repo, branches.map(branchRef))).values()].flat();
  return new Set(entries.filter(({ message }) => message.startsWith("cherry-pick")).map(({ oid }) => oid));
}

/** Null for a commit that changes nothing. */
async function changeKeys(repo: Repository, commits: Commit[]): Promise<(string | null)[]> {
  const ids = await patchIds(repo, commits.map(({ oid, parents }) => [must(parents[0]), oid]));
  return commits.map(({ author }, at) => ids[at] ? `${ids[at]} ${author}` : null);
}
