// Merges three versions of one text by `git merge-file`.
import { join } from "../deps.ts";
import { writeFile } from "../system/files.ts";
import { decode, encode } from "../system/text.ts";
import { gitFailure } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";

/** git exits with the number of conflicts, up to this. */
const MOST_CONFLICTS = 127;

type Texts = readonly [base: string, ours: string, theirs: string];

/** Null where the texts conflict. */
export async function mergeTexts(repo: Repository, texts: Texts): Promise<string | null> {
  const { isClean, text } = await mergeFile(repo, texts, ["--diff3"]);
  return isClean ? text : null;
}

/** The lines that two texts share, with each difference between them in conflict markers. */
export async function markDifferences(
  repo: Repository,
  texts: readonly [ours: string, theirs: string],
  [ours, theirs]: readonly [ourLabel: string, theirLabel: string],
): Promise<string> {
  const flags = ["--no-diff3", "-L", ours, "-L", "base", "-L", theirs];
  return (await mergeFile(repo, ["", ...texts], flags)).text;
}

function mergeFile(
  repo: Repository,
  [base, ours, theirs]: Texts,
  flags: string[],
): Promise<{ isClean: boolean; text: string }> {
  return withTemporaryFolder(repo, async (folder) => {
    const files = [ours, base, theirs].map((text, at) => {
      writeFile(join(folder, `${at}`), encode(text));
      return join(folder, `${at}`);
    });
    const args = ["merge-file", "--stdout", ...flags, ...files];
    const result = await repo.git.attempt(args);
    if (result.code === null || result.code > MOST_CONFLICTS) throw gitFailure(args, result);
    return { isClean: result.code === 0, text: decode(result.stdout) };
  });
}
