// Stores texts as blobs, many to a git process.
import { must } from "../system/errors.ts";
import { type Entry, listTreeFiles } from "./objects.ts";
import type { Repository } from "./repository.ts";
import { writeCommits } from "./write_commits.ts";

/** By text, the entry of a plain file that holds the text. Writes a throw-away commit. */
export async function writeBlobs(repo: Repository, texts: Iterable<string>): Promise<Map<string, Entry>> {
  const distinct = [...new Set(texts)];
  if (distinct.length === 0) return new Map();
  const edits = distinct.map((text, at) => ({ path: `${at}`, to: { mode: "100644", text } }));
  const { tree } = must((await writeCommits(repo, [{ parents: [], edits }]))[0]);
  const files = await listTreeFiles(repo, tree);
  return new Map(files.map(([path, entry]) => [must(distinct[Number(path)]), entry]));
}
