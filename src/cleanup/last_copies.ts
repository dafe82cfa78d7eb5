// What `gc` must not delete: work of which a finished job's trash or pin holds the last copy.
import { auditLanes } from "../audit/audit.ts";
import { readLandingTrailers } from "../audit/trailers.ts";
import { basename, join } from "../deps.ts";
import { type Commit, lookUpCommits } from "../git/commits.ts";
import { commitsOfOwnRefs, commitsOnlyIn, commitsWithoutHolder, detachedHead } from "../git/holders.ts";
import type { Refs } from "../git/refs.ts";
import { type Repository, withoutKeepingObjects } from "../git/repository.ts";
import { THROWAWAY } from "../git/write_commits.ts";
import { claimedLanes, type Journal, resolvedConflicts } from "../records/journal.ts";
import type { Context } from "../repo/context.ts";
import { mapLimited } from "../system/async.ts";
import { hasCode, holdfast, messageOf, type Remedy } from "../system/errors.ts";
import { exists, listFolder, lstat, walk } from "../system/files.ts";
import { isInFolder, type ProcessInFolder, standingProcesses } from "../system/processes.ts";
import { listed, quote, short } from "../system/text.ts";
import { isBeingEmptied } from "../trash/empty_trash.ts";
import { savedEdits } from "../trash/replaced_files.ts";
import { trashedAdmin, trashedFiles, trashEntries, type TrashEntry, writtenSince } from "../trash/trash.ts";

/** A landing that has ended, or another job that left something in the trash. */
export interface FinishedJob {
  id: string;
  journal?: Journal;
}

export interface LastCopy {
  id: string;
  reason: string;
  /** A command that saves the work, or one sentence of advice. */
  rescue: string | Remedy;
  /** A process is at work in the trash, so not even `--drop` deletes it. */
  isInUse?: boolean;
}

/** A commit that a job's pin or trash holds, and that may be someone's work. */
interface HeldCommit {
  job: FinishedJob;
  oid: string;
  /** Whose it is, such as "the lane a". */
  owner: string;
  /** The commit of the target that holds this commit's content. It counts only while a ref still reaches it. */
  landedAs?: string;
}

/** The number of git calls does not depend on the number of jobs, unless their trash holds git folders or refs. */
export async function findLastCopies(context: Context, refs: Refs, jobs: FinishedJob[]): Promise<LastCopy[]> {
  const { repo } = context;
  const whole = jobs.filter(({ id }) => !isBeingEmptied(repo, id));
  const entries = whole.flatMap((job) => trashEntries(repo, job.id).map((entry) => ({ job, entry })));
  const processes = entries.length > 0 ? standingProcesses() : [];
  const inWorktrees = await mapLimited(entries, ({ job, entry }) => heldByWorktree(repo, job, entry));
  const inStores = await mapLimited(entries, ({ job, entry }) => inGitFolders(repo, job.id, entry));
  return [
    ...entries.flatMap(({ job, entry }) => inFiles(job.id, entry, processes)),
    ...whole.flatMap(({ id }) =>
      savedEdits(repo, id).map((folder) => (
        {
          id,
          reason: `${folder} holds edits that were replaced when a checkout was updated`,
          rescue: MOVE_OUT,
        }
      ))
    ),
    ...await unlandedCommits(repo, refs, [...whole.flatMap(heldByPin), ...inWorktrees.flat()]),
    ...inStores.flat(),
  ];
}

const MOVE_OUT = "Copy what you need out of there.";

function inFiles(id: string, entry: TrashEntry, processes: ProcessInFolder[]): LastCopy[] {
  const files = trashedFiles(entry);
  const inside = processes.find((one) => isInFolder(one, files));
  if (inside) {
    const rescue = "Let that process end or leave the folder, then run the same command again.";
    return [{ id, reason: `${files} is in use by process ${inside.pid}`, rescue, isInUse: true }];
  }
  if (entry.work && exists(trashedAdmin(entry))) {
    return [{
      id,
      reason: `${entry.lane} was dropped with work: ${entry.work}`,
      rescue: holdfast(["undo", id]),
    }];
  }
  const written = writtenSince(entry);
  return written
    ? [{ id, reason: `${written} was written after it went to the trash`, rescue: MOVE_OUT }]
    : [];
}

function heldByPin(job: FinishedJob): HeldCommit[] {
  if (!job.journal) return [];
  const { lanes, request, ending, candidate } = job.journal;
  const cutDown = new Set(
    resolvedConflicts(job.journal).filter(({ dropped }) => dropped.length > 0).map(({ lane }) => lane),
  );
  const landed = new Set(
    lanes.filter(({ name, isLeftOut }) => ending === "landed" && !isLeftOut && !cutDown.has(name)),
  );
  return [
    ...lanes.map((lane) => ({ lane, landedAs: landed.has(lane) ? candidate ?? undefined : undefined })),
    ...request.exclude.map((lane) => ({ lane, landedAs: undefined })),
  ].map(({ lane, landedAs }) => ({ job, oid: lane.tip, owner: `the lane ${lane.name}`, landedAs }));
}

async function heldByWorktree(repo: Repository, job: FinishedJob, entry: TrashEntry): Promise<HeldCommit[]> {
  const admin = trashedAdmin(entry);
  // A lane's worktree was at the lane's tip, which is in the pin.
  const heads = entry.lane === null ? await detachedHead(repo, admin, entry.gitDir) : [];
  return [
    ...heads.map((oid) => ({ job, oid, owner: `the detached HEAD of ${entry.path}` })),
    ...(await commitsOfOwnRefs(repo, admin, entry.gitDir)).map((oid) => (
      { job, oid, owner: `a ref under refs/worktree/ in ${entry.path}` }
    )),
  ];
}

async function unlandedCommits(repo: Repository, refs: Refs, held: HeldCommit[]): Promise<LastCopy[]> {
  const unheld = new Set(
    await commitsWithoutHolder(repo, held.flatMap(({ oid, landedAs }) => landedAs ? [oid, landedAs] : [oid])),
  );
  const doubtful = held.filter(({ oid, landedAs }) => unheld.has(oid) && (!landedAs || unheld.has(landedAs)));
  const commits = await lookUpCommits(repo, doubtful.map(({ oid }) => oid));
  const ofUsers = doubtful.filter(({ job, oid }) => !isScaffolding(job, commits.get(oid)));
  const landed = await landedSince(repo, refs, ofUsers);
  return ofUsers.filter((one) => !landed.has(one)).map(({ job: { id, journal }, oid, owner }) => ({
    id,
    reason: `it has the last copy of the commit ${short(oid)} of ${owner}, which has not landed`,
    rescue: journal?.ending === "dropped" && claimedLanes(journal).some(({ tip }) => tip === oid)
      ? holdfast(["undo", id])
      : `git branch rescued-${short(oid)} ${oid}`,
  }));
}

/** Whether holdfast made the commit to build this landing, or it is a conflict's resolution that then landed. */
function isScaffolding({ id, journal }: FinishedJob, commit: Commit | undefined): boolean {
  if (!commit) return false;
  const isResolution = journal?.resolutions.some(({ after }) => after === commit.tree) ?? false;
  return (isResolution && journal?.ending === "landed") || commit.oid === journal?.conflict?.ours ||
    commit.author === THROWAWAY.author || readLandingTrailers(commit.message)?.landing === id;
}

/** Those commits whose content is on their landing's target, by whatever way it came there. */
async function landedSince(repo: Repository, refs: Refs, held: HeldCommit[]): Promise<Set<HeldCommit>> {
  const landed = new Set<HeldCommit>();
  const targetOf = ({ job }: HeldCommit): string | undefined => refs.branch(job.journal?.target ?? "");
  for (const target of new Set(held.map(targetOf))) {
    if (target === undefined) continue;
    const some = held.filter((one) => targetOf(one) === target);
    const tips = [...new Set(some.map(({ oid }) => oid))].map((tip) => ({
      name: tip,
      tip,
      hasBranch: false,
    }));
    const { audits } = await withoutKeepingObjects(repo, (view) => auditLanes(view, target, tips));
    const proven = new Set(audits.filter(({ state }) => state === "landed").map(({ tip }) => tip));
    for (const one of some) if (proven.has(one.oid)) landed.add(one);
  }
  return landed;
}

/** A worktree has object stores of its own for its submodules, and its files may hold whole repositories. */
async function inGitFolders(repo: Repository, id: string, entry: TrashEntry): Promise<LastCopy[]> {
  const [files, admin] = [trashedFiles(entry), trashedAdmin(entry)];
  const nested = Array.from(walk(files)).filter(({ path, isFolder }) =>
    isFolder && basename(path) === ".git"
  );
  const stores = [
    // The main worktree's store for the same submodule has what was fetched from elsewhere, such as tags.
    ...submoduleStores(admin, "modules").map((name) => (
      { store: join(admin, name), lasting: [join(repo.commonDir, name)].find(isGitFolder) }
    )),
    ...nested.map(({ path }) => ({ store: join(files, path), lasting: undefined })),
  ].filter(({ store }) => isGitFolder(store));
  const found = await mapLimited(stores, async ({ store, lasting = repo.commonDir }): Promise<LastCopy[]> => {
    try {
      const commits = await commitsOnlyIn(repo, store, lasting);
      const refspecs = commits.map((oid) => `${oid}:refs/rescued/${short(oid)}`).join(" ");
      // The store still names its old checkout, and git does not run in it without another.
      const fetch = "fetch --no-tags --upload-pack='git --work-tree=. upload-pack'";
      const rescue = `git --git-dir=${quote(lasting)} ${fetch} ${quote(store)} ${refspecs}`;
      const reason = `only the git folder ${store} has the commit ${listed(commits.map(short))}`;
      return commits.length > 0 ? [{ id, reason, rescue }] : [];
    } catch (error) {
      if (!hasCode(error, "git-failed")) throw error;
      return [{
        id,
        reason: `the git folder ${store} cannot be read: ${messageOf(error)}`,
        rescue: MOVE_OUT,
      }];
    }
  }, 1);
  return found.flat();
}

const isGitFolder = (path: string): boolean => exists(join(path, "HEAD")) && exists(join(path, "objects"));

/** By path from `root`. A submodule's name may have slashes, and it may have submodules of its own. */
function submoduleStores(root: string, under: string): string[] {
  if (isGitFolder(join(root, under))) return [under, ...submoduleStores(root, `${under}/modules`)];
  if (!lstat(join(root, under))?.isDirectory()) return [];
  return listFolder(join(root, under)).flatMap((name) => submoduleStores(root, `${under}/${name}`));
}
