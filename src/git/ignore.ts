// Asking git which paths its ignore rules match.
import { join } from "../deps.ts";
import { writeFile } from "../system/files.ts";
import { readObjects } from "./objects.ts";
import { nulTerminated } from "./process.ts";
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
