// Verifying commits' signatures as `git merge --verify-signatures` does.
import { join } from "../deps.ts";
import { mapLimited } from "../system/async.ts";
import { writeFile } from "../system/files.ts";
import { readObjects } from "./objects.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";
import { type GitSettings, pathInProject } from "./settings.ts";

/** The settings that name a list of keys. A project may keep such a list among its own files. */
const KEY_LISTS = ["gpg.ssh.allowedsignersfile", "gpg.ssh.revocationfile"];

/** Whether a merge into `branch` verifies signatures. The branch's own options beat the general setting. */
export function verifiesSignatures(settings: GitSettings, branch: string): boolean {
  const option = settings.get(`branch.${branch}.mergeoptions`)?.match(/--(no-)?verify-sig\w*/g)?.at(-1);
  return option === undefined ? settings.isOn("merge.verifysignatures") : !option.startsWith("--no-");
}

/**
 * For each commit, what is wrong with its signature, or null. A tracked list of keys is read from the commit
 * `trusted`, so that a lane cannot add its own key to it.
 */
export function signatureFaults(
  repo: Repository,
  commits: string[],
  trusted: string,
): Promise<(string | null)[]> {
  return withTemporaryFolder(repo, async (folder) => {
    // By default a merge asks for more trust than `verify-commit` does.
    const config: Record<string, string> = {
      "gpg.minTrustLevel": repo.settings.get("gpg.mintrustlevel") ?? "marginal",
    };
    for (const key of KEY_LISTS) {
      const path = pathInProject(repo.settings.get(key));
      const [list] = path === null ? [] : await readObjects(repo, [`${trusted}:${path}`]);
      if (list) writeFile(config[key] = join(folder, key), list.content);
    }
    return await mapLimited(commits, async (commit) => {
      const { code, stderr } = await repo.git.attempt(["verify-commit", commit], { config });
      if (code === 0) return null;
      const said = stderr.trim().replace(/\s*\n\s*/g, " ");
      return said === "" ? "it is not signed" : `its signature is bad or not trusted (${said})`;
    });
  });
}
