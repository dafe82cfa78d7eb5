// Looks through history for the commits behind a conflict, and for the merge that resolved one.
import { isUtf8 } from "../system/text.ts";
import { readCommits, subjectOf } from "./commits.ts";
import { IN_BULK, lines } from "./process.ts";
import type { Repository } from "./repository.ts";

export interface CommitLine {
  oid: string;
  subject: string;
}

/** For each of `paths`, the commits that changed it among those that `revisions` select, newest first. */
export async function commitsByPath(
  repo: Repository,
  revisions: string[],
  paths: readonly string[],
): Promise<Map<string, CommitLine[]>> {
  const commits = await readCommits(repo, revisions, ["--no-merges"]);
  const subjects = new Map(commits.map((commit) => [commit.oid, subjectOf(commit)]));
  const byPath = new Map(paths.map((path): [string, CommitLine[]] => [path, []]));
  // A command line holds only UTF-8, and only so much. Without pathspecs, git lists every path.
  const pathspecs = paths.length <= 200 && paths.every(isUtf8) ? paths : [];
  const flags = ["--stdin", "-r", "-z", "--root", "--raw", "--no-renames"];
  const fields = await repo.git.fields(["--literal-pathspecs", "diff-tree", ...flags, "--", ...pathspecs], {
    ...IN_BULK,
    input: lines(subjects.keys()),
  });
  // Each commit's id is followed by two fields for each change: one that starts with a colon, and the path.
  let oid = "";
  for (let at = 0; at < fields.length; at++) {
    const field = fields[at] ?? "";
    if (!field.startsWith(":")) oid = field;
    else byPath.get(fields[++at] ?? "")?.push({ oid, subject: subjects.get(oid) ?? "" });
  }
  return byPath;
}

/** The commits with exactly these parents that `holders` reach, newest first. Those are options of `git rev-list`. */
export async function findMerges(
  repo: Repository,
  parents: readonly string[],
  holders = ["--all", "--reflog"],
): Promise<string[]> {
  const options = ["--ignore-missing", ...holders, "--merges"];
  const merges = await readCommits(repo, parents.map((oid) => `^${oid}`), options);
  return merges.filter((commit) => commit.parents.join() === parents.join()).map(({ oid }) => oid);
}
