// Reads refs and reflogs. write_refs.ts writes them.
import { join } from "../deps.ts";
import { readText } from "../system/files.ts";
import { IN_BULK, lines } from "./process.ts";
import { refStorageOf } from "./ref_storage.ts";
import type { Repository } from "./repository.ts";

export const HEADS = "refs/heads/";

export function branchRef(name: string): string {
  return HEADS + name;
}

export function branchName(ref: string): string {
  return ref.startsWith(HEADS) ? ref.slice(HEADS.length) : ref;
}

/** A snapshot of refs, by full name. `links` holds the targets of the symbolic ones. */
export class Refs {
  constructor(
    readonly tips: ReadonlyMap<string, string>,
    readonly links: ReadonlyMap<string, string>,
    /** The detached HEADs, by their worktree's path. Only `readSurvey` reads them. */
    readonly detached: ReadonlyMap<string, string> = new Map(),
  ) {}

  /** The tip of a branch, or of the detached worktree at the path `name`. */
  lane(name: string): string | undefined {
    return this.branch(name) ?? this.detached.get(name);
  }

  branch(name: string): string | undefined {
    return this.tips.get(branchRef(name));
  }

  /** The refs under `prefix`, by the rest of their name, without symbolic ones. */
  under(prefix: string): Map<string, string> {
    const found = [...this.tips].filter(([ref]) => ref.startsWith(prefix) && !this.links.has(ref));
    return new Map(found.map(([ref, tip]) => [ref.slice(prefix.length), tip]));
  }
}

export async function readRefs(
  repo: Repository,
  prefixes = [HEADS, "refs/remotes/", "refs/holdfast/"],
): Promise<Refs> {
  const listing = await repo.git.text([
    "for-each-ref",
    "--format=%(objectname) %(refname) %(symref)",
    ...prefixes,
  ]);
  const tips = new Map<string, string>();
  const links = new Map<string, string>();
  for (const line of listing.split("\n")) {
    const [oid, ref, link] = line.split(" ");
    if (oid && ref) tips.set(ref, oid);
    if (ref && link) links.set(ref, link);
  }
  return new Refs(tips, links);
}

/** The tip of one ref, by its full name. */
export async function readRef(repo: Repository, ref: string): Promise<string | null> {
  return (await readRefs(repo, [ref])).tips.get(ref) ?? null;
}

/** The commit that a user's revision names. A branch beats a tag of the same name. */
export async function resolveCommit(repo: Repository, revision: string): Promise<string | null> {
  const verify = (name: string): Promise<string | null> =>
    repo.git.answer(["rev-parse", "--quiet", "--verify", "--end-of-options", `${name}^{commit}`]).catch(() =>
      null
    );
  return await verify(branchRef(revision)) ?? await verify(revision);
}

export async function isValidBranchName(repo: Repository, name: string): Promise<boolean> {
  if (name.startsWith("-") || name === "HEAD") return false;
  return await repo.git.answer(["check-ref-format", branchRef(name)]) !== null;
}

/** The refs under `prefix` that have one of `commits` in their history. */
export async function refsContaining(
  repo: Repository,
  commits: string | string[],
  prefix: string,
): Promise<string[]> {
  const contains = [commits].flat().map((commit) => `--contains=${commit}`);
  const listing = await repo.git.text(["for-each-ref", "--format=%(refname)", ...contains, prefix]);
  return listing.split("\n").slice(0, -1);
}

/** The branches whose tip is in the history of `commit`. */
export async function branchesMergedInto(repo: Repository, commit: string): Promise<Set<string>> {
  const listing = await repo.git.text(["for-each-ref", "--format=%(refname)", "--merged", commit, HEADS]);
  return new Set(listing.split("\n").slice(0, -1).map(branchName));
}

export interface ReflogEntry {
  oid: string;
  parents: string[];
  message: string;
}

/** The logs of refs that exist, newest entry first. */
export async function readReflogs(
  repo: Repository,
  refs: string[],
  most?: number,
): Promise<Map<string, ReflogEntry[]>> {
  const logs = new Map<string, ReflogEntry[]>(refs.map((ref) => [ref, []]));
  if (refs.length === 0) return logs;
  const options = ["--no-show-signature", "--ignore-missing", ...(most ? [`--max-count=${most}`] : [])];
  const fields = await repo.git.fields(
    ["log", "--walk-reflogs", "-z", "--format=%gD%x00%H%x00%P%x00%gs", ...options, "--stdin"],
    { ...IN_BULK, input: lines(refs), config: { "core.warnAmbiguousRefs": "false" } },
  );
  for (let at = 0; at + 3 < fields.length; at += 4) {
    const [selector = "", oid = "", parents = "", message = ""] = fields.slice(at, at + 4);
    const log = logs.get(selector.slice(0, selector.lastIndexOf("@{")));
    log?.push({ oid, parents: parents ? parents.split(" ") : [], message });
  }
  return logs;
}

export function reflogPath(repo: Repository, branch: string): string {
  return join(refStorageOf(repo).folder, "logs", branchRef(branch));
}

/** The text of a reflog's file, newest entry first. The file does not name a commit's parents. */
export function parseReflog(text: string): ReflogEntry[] {
  const entries = text.matchAll(/^\w+ (\w+) [^\t\n]*\t?(.*)$/gm);
  return Array.from(entries, ([, oid = "", message = ""]) => ({ oid, parents: [], message })).reverse();
}

/**
 * Those of `branches` whose reflog may have one of `commits`. git takes quadratic time to walk many reflogs, so their
 * files are searched first. A reftable has no such files.
 */
export function branchesThatStoodAt(
  repo: Repository,
  branches: string[],
  commits: ReadonlySet<string>,
): string[] {
  if (commits.size === 0) return [];
  if (refStorageOf(repo).isReftable) return branches;
  return branches.filter((name) =>
    parseReflog(readText(reflogPath(repo, name)) ?? "").some(({ oid }) => commits.has(oid))
  );
}
