// Searches the files of a commit for a text.
import type { Repository } from "./repository.ts";

/** The names of the folders in `parent` whose `file` holds `text`. `parent` is given from the top of the tree. */
export async function foldersWithText(
  repo: Repository,
  commit: string,
  { parent, file, text }: { parent: string; file: string; text: string },
): Promise<string[]> {
  const pattern = `:(top,glob)${parent && `${parent.replace(/[*?[\\]/g, "\\$&")}/`}*/${file}`;
  const options = ["--files-with-matches", "--null", "--full-name", "--no-color", "--no-recurse-submodules"];
  const found = await repo.git.answer([
    "grep",
    ...options,
    "--fixed-strings",
    "-e",
    text,
    commit,
    "--",
    pattern,
  ]);
  return (found ?? "").split("\0").flatMap((path) => path.slice(commit.length + 1).split("/").at(-2) ?? []);
}
