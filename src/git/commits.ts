// Reads commits and their ancestry.
import { must } from "../system/errors.ts";
import { IN_BULK, lines } from "./process.ts";
import type { Repository } from "./repository.ts";

export interface Commit {
  oid: string;
  tree: string;
  parents: string[];
  /** `Name <mail> seconds zone`. */
  author: string;
  /** The committer's date, in seconds. */
  committedAt: number;
  message: string;
  /** Outside the range that was asked for, but the parent of a commit in it. */
  isBoundary: boolean;
}

const FORMAT = "--format=%m%H%x00%T %ct%x00%P%x00%an <%ae> %ad%x00%B%x00";

/** The commits that `revisions` select (`^oid` excludes), with `rev-list`'s `options`. */
export async function readCommits(
  repo: Repository,
  revisions: string[],
  options: string[] = [],
): Promise<Commit[]> {
  if (revisions.length === 0) return [];
  const fields = await repo.git.fields(
    ["rev-list", "--no-commit-header", "--date=raw", "--encoding=UTF-8", FORMAT, ...options, "--stdin"],
    { ...IN_BULK, input: lines(revisions), config: { "core.warnAmbiguousRefs": "false" } },
  );
  const commits: Commit[] = [];
  for (let at = 0; at + 4 < fields.length; at += 5) {
    const [head = "", treeAndDate = "", parents = "", author = "", message = ""] = fields.slice(at, at + 5);
    const [tree = "", date] = treeAndDate.split(" ");
    const marked = head.trimStart();
    commits.push({
      oid: marked.slice(1),
      tree,
      parents: parents ? parents.split(" ") : [],
      author,
      committedAt: Number(date),
      message,
      isBoundary: marked.startsWith("-"),
    });
  }
  return commits;
}

/** Reads these commits, without their history, by id. */
export async function lookUpCommits(repo: Repository, oids: Iterable<string>): Promise<Map<string, Commit>> {
  const commits = await readCommits(repo, [...new Set(oids)], ["--no-walk=unsorted"]);
  return new Map(commits.map((commit) => [commit.oid, commit]));
}

export async function lookUpCommit(repo: Repository, oid: string): Promise<Commit> {
  return must((await lookUpCommits(repo, [oid])).get(oid), `the commit ${oid}`);
}

export function subjectOf(commit: Pick<Commit, "message">): string {
  return commit.message.trimStart().split("\n", 1)[0] ?? "";
}

/** The values of the trailer `key` in a message's last paragraph. */
export function trailers(message: string, key: string): string[] {
  const text = message.trimEnd();
  return text.slice(text.lastIndexOf("\n\n") + 1).split("\n")
    .filter((line) => line.startsWith(`${key}: `))
    .map((line) => line.slice(key.length + 2).trim());
}

export async function isAncestor(repo: Repository, ancestor: string, descendant: string): Promise<boolean> {
  return ancestor === descendant ||
    await repo.git.answer(["merge-base", "--is-ancestor", ancestor, descendant]) !== null;
}

/** The time of `merge-base --octopus` can double with each commit, where merges cross. */
const MOST_IN_OCTOPUS = 4;

/** A best common ancestor of all `commits`, or null where they share none. */
export async function commonAncestor(repo: Repository, commits: Iterable<string>): Promise<string | null> {
  const all = [...new Set(commits)];
  if (all.length < 2) return all[0] ?? null;
  if (all.length <= MOST_IN_OCTOPUS) return await repo.git.answer(["merge-base", "--octopus", ...all]);
  const revList = async (option: string, revisions: string[]): Promise<string[]> =>
    (await repo.git.line(["rev-list", option, "--stdin"], { ...IN_BULK, input: lines(revisions) })).split(
      "\n",
    );
  // The base of a few, with the oldest among them, is mostly below all the others too.
  const byDate = await revList("--no-walk=sorted", all);
  const few = [0, 0.5, 1].map((share) => must(byDate[Math.floor(share * (byDate.length - 1))]));
  const base = await commonAncestor(repo, few);
  if (base === null) return null;
  const above = new Set(await revList("--ancestry-path", [...all, `^${base}`]));
  return await commonAncestor(repo, [base, ...all.filter((oid) => !above.has(oid))]);
}

/** The newest commit in the history of `tip` that added `path`, which is given from the top of the tree. */
export async function commitThatAdded(repo: Repository, tip: string, path: string): Promise<string | null> {
  const options = ["--no-show-signature", "--no-renames", "--diff-filter=A", "--max-count=1", "--format=%H"];
  const config = { "log.follow": "false", "log.showRoot": "true" };
  return await repo.git.line(["log", ...options, tip, "--", `:(top,literal)${path}`], { config }) || null;
}
