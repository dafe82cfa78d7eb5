// Reading and writing blobs and trees.
import type { Buffer } from "node:buffer";
import { decode } from "../system/text.ts";
import { lines, nulTerminated, WITHOUT_INDEX } from "./process.ts";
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

export function isRegularFile(entry: Entry | null): entry is Entry {
  return entry?.startsWith("100") ?? false;
}

export function isOid(value: unknown): value is string {
  return typeof value === "string" && /^[0-9a-f]{40}([0-9a-f]{24})?$/.test(value);
}

export function nullOid(repo: Repository): string {
  return "0".repeat(repo.objectFormat === "sha256" ? 64 : 40);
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
      // git repeats the name, with any newlines in it.
      for (let left = name.split("\n").length; left > 0; left--) at = output.indexOf("\n", at) + 1;
      return null;
    }
    at = end + 1 + Number(size) + 1;
    return { oid, type, content: output.subarray(end + 1, at - 1) };
  });
}

/** By id, those of the blobs that are text and within `limits`, in bytes. An id counts as often as it is given. */
export async function readSmallTexts(
  repo: Repository,
  oids: string[],
  limits: { each: number; total: number },
): Promise<Map<string, string>> {
  if (oids.length === 0) return new Map();
  const sizes = await repo.git.text(["cat-file", "--batch-check=%(objectsize)", "--buffer"], {
    ...WITHOUT_INDEX,
    input: lines(oids),
  });
  let room = limits.total;
  const fits = sizes.split("\n").map(Number).map((size) => size <= limits.each && (room -= size) >= 0);
  const blobs = await readObjects(repo, [...new Set(oids.filter((_, at) => fits[at]))]);
  return new Map(
    blobs.flatMap((blob) => blob && !blob.content.includes(0) ? [[blob.oid, decode(blob.content)]] : []),
  );
}

/** Those of `oids` that the repository does not have. */
export async function missingObjects(repo: Repository, oids: string[]): Promise<string[]> {
  const answers = await repo.git.text(["cat-file", "--batch-check=%(objectname)"], { input: lines(oids) });
  return answers.split("\n").filter((line) => line.endsWith(" missing")).map((line) => line.slice(0, -8));
}

/** The submodules of a tree, and its files with `.git` in their path. Far quicker than listing them all. */
export async function listGitEntries(
  repo: Repository,
  treeish: string,
): Promise<[path: string, entry: Entry][]> {
  const rows = await repo.git.fields(["ls-tree", "-r", "-z", "--full-tree", treeish], WITHOUT_INDEX);
  return rows.filter((row) => row.includes(".git") || row.startsWith(GITLINK)).map(parseTreeRow);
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
