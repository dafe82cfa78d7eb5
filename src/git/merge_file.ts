// Merges three versions of one text by `git merge-file`.
import { join } from "../deps.ts";
import { writeFile } from "../system/files.ts";
import { decode, encode } from "../system/text.ts";
import { gitFailure } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";

/** git exits with the number of conflicts, up to this. */
const MOST_CONFLICTS = 127;

/** Three versions of a text, or of the lines that conflict in it. */
type Versions = readonly [base: string, ours: string, theirs: string];

/** The merged text in pieces: what git has merged, and between them the conflicts. Those end in a newline. */
export function mergeInPieces(repo: Repository, texts: Versions): Promise<(string | Versions)[]> {
  return withTemporaryFolder(repo, async (folder) => {
    const [base, ours, theirs] = texts;
    const files = [ours, base, theirs].map((text, at) => {
      writeFile(join(folder, `${at}`), encode(text));
      return join(folder, `${at}`);
    });
    // The markers are longer than any line of the texts that looks like one.
    const lookalikes = texts.flatMap((text) => text.match(/^[<|=>]+/gm) ?? []);
    const size = lookalikes.reduce((most, { length }) => Math.max(most, length + 1), 7);
    const args = [
      "merge-file",
      "--stdout",
      "--diff3",
      `--marker-size=${size}`,
      "-L",
      "",
      "-L",
      "",
      "-L",
      "",
      ...files,
    ];
    const result = await repo.git.attempt(args);
    if (result.code === null || result.code > MOST_CONFLICTS) throw gitFailure(args, result);
    const parts = decode(result.stdout).split(new RegExp(`(?<![^\\n])[<|=>]{${size}} ?\\r?\\n`));
    return parts.flatMap((part, at): (string | Versions)[] =>
      at % 4 === 0 ? [part] : at % 4 === 1 ? [[parts[at + 1] ?? "", part, parts[at + 2] ?? ""]] : []
    );
  });
}

/** Null where the texts conflict. */
export async function mergeTexts(repo: Repository, texts: Versions): Promise<string | null> {
  const [whole, ...rest] = await mergeInPieces(repo, texts);
  return typeof whole === "string" && rest.length === 0 ? whole : null;
}
