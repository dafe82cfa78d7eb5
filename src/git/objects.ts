// Reads and writes blobs and trees.
import type { Buffer } from "node:buffer";
import { createHash, decode } from "../system/text.ts";
import { gitFailure, lines, nulTerminated, WITHOUT_INDEX } from "./process.ts";
import type { Repository } from "./repository.ts";

/** What a tree holds at a path, as `<mode> <oid>`, so that two entries compare with `===`. */
export type Entry = string;

export const TREE_MODE = "040000";
const GITLINK = "160000";

export function entryOf(mode: string, oid: string): Entry | null {
  return mode === "000000" ? null : `${mode} ${oid}`;
}

export function modeOf(entry: Entry): string {
  return entry.slice(0, entry.indexOf(" "));
}

export function oidOf(entry: Entry): string {
  return entry.slice(entry.indexOf(" ") + 1);
}

export function isSubmodule(entry: Entry | null): boolean {
  return entry?.startsWith(GITLINK) ?? false;
}

export function isFolder(entry: Entry | undefined): boolean {
  return entry?.startsWith(TREE_MODE) ?? false;
}

export function isRegularFile(entry: Entry | null): entry is Entry {
  return entry?.startsWith("100") ?? false;
}

export function isOid(value: unknown): value is string {
  return typeof value === "string" && /^[0-9a-f]{40}([0-9a-f]{24})?$/.test(value);
}

export function nullOid(repo: Repository): string {
  return "0".repeat(repo.objectFormat === "sha256" ? 64 : 40);
}

/** The id that a blob of these bytes has. */
export function blobId({ objectFormat }: Repository, bytes: Uint8Array): string {
  return createHash(objectFormat).update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

export interface GitObject {
  oid: string;
  type: string;
  content: Buffer;
}

/** The objects that `names` (ids, or `commit:path`) stand for, in order; null for a missing one. */
export async function readObjects(repo: Repository, names: string[]): Promise<(GitObject | null)[]> {
  if (names.length === 0) return [];
  const output = await repo.git.bytes(["cat-file", "--batch", "--buffer", "-z"], {
    ...WITHOUT_INDEX,
    input: nulTerminated(names),
  });
  let at = 0;
  return names.map((name) => {
    const end = output.indexOf("\n", at);
    const [, oid, type = "", size] =
      /^([0-9a-f]{40,64}) (\w+) (\d+)$/.exec(output.toString("latin1", at, end)) ?? [];
    if (!oid) {
      // Skip git's `<name> missing` line. The name may contain newlines.
      for (let left = name.split("\n").length; left > 0; left--) at = output.indexOf("\n", at) + 1;
      return null;
    }
    at = end + 1 + Number(size) + 1;
    return { oid, type, content: output.subarray(end + 1, at - 1) };
  });
}

/** One level of a tree: its entries, by name. */
export type Listing = Map<string, Entry>;

export function parseTree(repo: Repository, oid: string, content: Buffer): Listing {
  const oidBytes = nullOid(repo).length / 2;
  const entries: Listing = new Map();
  for (let at = 0; at < content.length;) {
    const space = content.indexOf(0x20, at);
    const nul = content.indexOf(0, space);
    if (space < 0 || nul < 0) throw gitFailure(["cat-file"], { code: 1, stderr: `${oid} is corrupt.` });
    const mode = canonicalMode(content.toString("latin1", at, space));
    at = nul + 1 + oidBytes;
    entries.set(decode(content.subarray(space + 1, nul)), `${mode} ${content.toString("hex", nul + 1, at)}`);
  }
  return entries;
}

/** Old trees hold modes such as 100664, which git reads as the usual ones. */
function canonicalMode(mode: string): string {
  const bits = parseInt(mode, 8);
  if ((bits & 0o170000) === 0o100000) return bits & 0o100 ? "100755" : "100644";
  return (bits & 0o170000).toString(8).padStart(6, "0");
}

/** Reads the trees that `names` (ids, or `commit:path`) stand for. Null for a name that is not a tree. */
export async function readTrees(repo: Repository, names: string[]): Promise<(Listing | null)[]> {
  const objects = await readObjects(repo, names);
  return objects.map((object) =>
    object?.type === "tree" ? parseTree(repo, object.oid, object.content) : null
  );
}

/** The id of the folder `path` in each commit. Null where the commit has no such folder. */
export async function folderIds(
  repo: Repository,
  commits: string[],
  path: string,
): Promise<(string | null)[]> {
  if (commits.length === 0) return [];
  const answers = await repo.git.text(["cat-file", "--batch-check=%(objecttype) %(objectname)", "-z"], {
    ...WITHOUT_INDEX,
    input: nulTerminated(commits.map((commit) => `${commit}:${path}`)),
  });
  const rows = answers.split("\n");
  return commits.map((_, at) => /^tree (\w+)$/.exec(rows[at] ?? "")?.[1] ?? null);
}

/**
 * Reads the blobs that are text and fit `limits`, in bytes. `oids` may also be `tree:path`. A repeated id counts again
 * towards `total`.
 */
export async function readSmallTexts(
  repo: Repository,
  oids: string[],
  limits: { each: number; total: number },
): Promise<Map<string, string>> {
  if (oids.length === 0) return new Map();
  const sizes = await repo.git.text(["cat-file", "--batch-check=%(objectsize)", "--buffer", "-z"], {
    ...WITHOUT_INDEX,
    input: nulTerminated(oids),
  });
  let room = limits.total;
  const fits = sizes.split("\n").map(Number).map((size) => size <= limits.each && (room -= size) >= 0);
  const wanted = [...new Set(oids.filter((_, at) => fits[at]))];
  const blobs = await readObjects(repo, wanted);
  return new Map(wanted.flatMap((name, at) => {
    const content = blobs[at]?.content;
    return content && !content.includes(0) ? [[name, decode(content)]] : [];
  }));
}

/** Those of `oids` that the repository does not have. */
export async function missingObjects(repo: Repository, oids: string[]): Promise<string[]> {
  const answers = await repo.git.text(["cat-file", "--batch-check=%(objectname)"], { input: lines(oids) });
  return answers.split("\n").filter((line) => line.endsWith(" missing")).map((line) => line.slice(0, -8));
}

/** A tree's submodules, and its files with `.git` in their path. Other rows are not parsed, for speed. */
export async function listGitEntries(
  repo: Repository,
  treeish: string,
): Promise<[path: string, entry: Entry][]> {
  const rows = await treeRows(repo, treeish);
  return rows.filter((row) => row.includes(".git") || row.startsWith(GITLINK)).map(parseTreeRow);
}

/** Every file and submodule of a tree. */
export async function listTreeFiles(
  repo: Repository,
  treeish: string,
): Promise<[path: string, entry: Entry][]> {
  return (await treeRows(repo, treeish)).map(parseTreeRow);
}

function treeRows(repo: Repository, treeish: string): Promise<string[]> {
  return repo.git.fields(["ls-tree", "-r", "-z", "--full-tree", treeish], WITHOUT_INDEX);
}

function parseTreeRow(row: string): [path: string, entry: Entry] {
  const tab = row.indexOf("\t");
  return [row.slice(tab + 1), `${row.slice(0, 6)} ${row.slice(row.lastIndexOf(" ", tab) + 1, tab)}`];
}

export function writeObject(
  repo: Repository,
  type: "blob" | "tree" | "commit",
  content: string | Uint8Array,
): Promise<string> {
  return repo.git.line(["hash-object", "-w", "-t", type, "--stdin"], {
    input: content,
    config: { "core.fsync": "committed" },
  });
}

export function emptyTree(repo: Repository): string {
  return repo.objectFormat === "sha256"
    ? "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
    : "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
}
