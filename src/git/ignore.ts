// Asking git which paths its ignore rules match.
import { join } from "../deps.ts";
import { makeFolder, writeFile } from "../system/files.ts";
import { encode } from "../system/text.ts";
import { readObjects } from "./objects.ts";
import { lines, nulTerminated } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";

/**
 * Those of `paths` that a checkout of `commit` would ignore, by its top-level `.gitignore` and the user's
 * exclude files. The paths need not exist. A folder ends in a slash.
 */
export async function ignoredAt(repo: Repository, commit: string, paths: string[]): Promise<Set<string>> {
  const [rules] = await readObjects(repo, [`${commit}:.gitignore`]);
  return await withTemporaryFolder(repo, async (folder) => {
    if (rules) writeFile(join(folder, ".gitignore"), rules.content);
    const ignored = await repo.git.answer(["check-ignore", "--no-index", "--stdin", "-z"], {
      cwd: folder,
      env: { GIT_DIR: repo.commonDir, GIT_WORK_TREE: folder },
      input: nulTerminated(paths),
    });
    return new Set(ignored?.split("\0").slice(0, -1));
  });
}

/** For each of `paths` that an ignore file of `patterns` would ignore, the position of the pattern that decides. */
export async function matchPatterns(
  repo: Repository,
  patterns: readonly string[],
  paths: readonly string[],
): Promise<Map<string, number>> {
  if (patterns.length === 0 || paths.length === 0) return new Map();
  return await withTemporaryFolder(repo, async (folder) => {
    // An empty repository, so that the user's own exclude files have no say.
    for (const name of ["objects", "refs"]) makeFolder(join(folder, ".git", name));
    writeFile(join(folder, ".git/HEAD"), "ref: refs/heads/main\n");
    writeFile(
      join(folder, ".gitignore"),
      encode(lines(patterns.map((one) => one.replace(/^(!?)\.\//, "$1/")))),
    );
    const output = await repo.git.answer(["check-ignore", "--no-index", "--stdin", "-z", "--verbose"], {
      cwd: folder,
      env: { GIT_DIR: join(folder, ".git"), GIT_WORK_TREE: folder },
      config: { "core.excludesFile": "/dev/null", "core.ignoreCase": "false" },
      // The prefix keeps a name that starts with a colon from being read as pathspec magic.
      input: nulTerminated(paths.map((path) => `./${path}`)),
    });
    const matches = output?.matchAll(/[^\0]*\0(\d+)\0([^\0]*)\0\.\/([^\0]*)\0/g) ?? [];
    return new Map(
      [...matches].flatMap(([, line, pattern = "", path = ""]) =>
        pattern.startsWith("!") ? [] : [[path, Number(line) - 1]]
      ),
    );
  });
}
