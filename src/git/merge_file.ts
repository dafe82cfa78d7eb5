// Merges three versions of one text by `git merge-file`.
import { join } from "../deps.ts";
import { writeFile } from "../system/files.ts";
import { decode, encode } from "../system/text.ts";
import { gitFailure } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";

/** git exits with the number of conflicts, up to this. */
const MOST_CONFLICTS = 127;

/** Null where the texts conflict. */
export function mergeTexts(
  repo: Repository,
  [base, ours, theirs]: readonly [base: string, ours: string, theirs: string],
): Promise<string | null> {
  return withTemporaryFolder(repo, async (folder) => {
    const files = [ours, base, theirs].map((text, at) => {
      writeFile(join(folder, `${at}`), encode(text));
      return join(folder, `${at}`);
    });
    const args = ["merge-file", "--stdout", "--diff3", ...files];
    const result = await repo.git.attempt(args);
    if (result.code === null || result.code > MOST_CONFLICTS) throw gitFailure(args, result);
    return result.code === 0 ? decode(result.stdout) : null;
  });
}
