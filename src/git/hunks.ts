// The lines that differ between versions of a file, many versions to a git process.
import { must } from "../system/errors.ts";
import { type Entry, isRegularFile, oidOf } from "./objects.ts";
import { IN_BULK } from "./process.ts";
import type { Repository } from "./repository.ts";
import { type Edit, writeCommits } from "./write_commits.ts";

/** One run of changed lines. Each line keeps its line end. */
export interface Hunk {
  /** How many lines come before it in the old file, and in the new one. */
  oldStart: number;
  newStart: number;
  removed: string[];
  added: string[];
  /** It stands for all of a binary file, symlink or submodule. Its "lines" are the object ids. */
  isOpaque?: boolean;
}

/** Two versions of a file. Null where it is absent. */
export interface Versions {
  from: Entry | null;
  to: Entry | null;
}

const PATCH = [
  "diff-tree",
  "-r",
  "-p",
  "-U0",
  "--inter-hunk-context=0",
  "--histogram",
  "--indent-heuristic",
  "--no-renames",
  "--no-ext-diff",
  "--no-textconv",
];

/** git treats a larger file as binary. */
const LARGEST_TEXT = "16m";

/** The hunks between each pair of versions. Writes two throw-away commits. */
export async function diffVersions(repo: Repository, pairs: readonly Versions[]): Promise<Hunk[][]> {
  const hunks = pairs.map((pair) => isText(pair) ? [] : opaqueHunks(pair));
  if (!pairs.some(isText)) return hunks;
  // Each pair becomes a file that is named by its position, so no real path or attribute plays a part.
  const filesOf = (side: keyof Versions): Edit[] =>
    pairs.flatMap((pair, at) => {
      const entry = pair[side];
      return entry && isText(pair) ? [{ path: `${at >> 8}/${at}`, to: `100644 ${oidOf(entry)}` }] : [];
    });
  const sides = await writeCommits(repo, [
    { parents: [], edits: filesOf("from") },
    { parents: [], edits: filesOf("to") },
  ]);
  const patch = await repo.git.text([...PATCH, ...sides.map(({ oid }) => oid)], {
    cwd: repo.commonDir,
    env: { ...IN_BULK.env, GIT_DIR: repo.commonDir },
    config: { "core.bigFileThreshold": LARGEST_TEXT },
  });
  for (const file of patch === "" ? [] : patch.slice("diff --git a/".length).split("\ndiff --git a/")) {
    const at = parseInt(file.slice(file.indexOf("/") + 1));
    const [header = "", ...texts] = file.split("\n@@ ");
    hunks[at] = header.includes("\nBinary files ") ? opaqueHunks(must(pairs[at])) : texts.map(parseHunk);
  }
  return hunks;
}

function isText({ from, to }: Versions): boolean {
  return [from, to].every((entry) => entry === null || isRegularFile(entry));
}

function opaqueHunks({ from, to }: Versions): Hunk[] {
  const [removed = [], added = []] = [from, to].map((entry) => entry ? [oidOf(entry)] : []);
  return removed[0] === added[0] ? [] : [{ oldStart: 0, newStart: 0, removed, added, isOpaque: true }];
}

function parseHunk(text: string): Hunk {
  const [header = "", ...rows] = text.split("\n");
  const [removed, added]: [string[], string[]] = [[], []];
  let end = header.length + 1;
  for (const row of rows) {
    const start = end + 1;
    end = start + row.length;
    // A slice shares the patch's memory, where adding the line end would copy the line.
    const line = end > text.length
      ? `${row.slice(1)}\n`
      : text.slice(start, text[end] === "\\" ? end - 1 : end);
    if (row.startsWith("-")) removed.push(line);
    else if (row.startsWith("+")) added.push(line);
  }
  // git counts from 1, and for an empty side it names the line before.
  const [, oldLine, newLine] = must(/^-(\d+)\S* \+(\d+)/.exec(header), "the head of a hunk");
  return {
    oldStart: Number(oldLine) - Math.sign(removed.length),
    newStart: Number(newLine) - Math.sign(added.length),
    removed,
    added,
  };
}
