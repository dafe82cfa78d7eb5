// Removes the `branch.NAME.*` settings of deleted branches. Left behind, they would apply to the next branch of that name.
import fs from "node:fs";
import { join } from "../deps.ts";
import { readConfigFile, removeSection } from "../git/config.ts";
import { replaceUnderLock } from "../git/locks.ts";
import type { Repository } from "../git/repository.ts";
import { groupBy } from "../system/collections.ts";
import { lstat } from "../system/files.ts";
import { decode, encode } from "../system/text.ts";

const sectionOf = (key: string): string => key.slice(0, key.lastIndexOf("."));

export function settingsOfBranches({ settings }: Repository): Map<string, [key: string, value: string][]> {
  const ofBranches = settings.entries.filter(([key]) => /^branch\..+\./.test(key));
  return groupBy(ofBranches, ([key]) => sectionOf(key).slice("branch.".length));
}

export async function removeBranchSettings(repo: Repository, branches: string[]): Promise<void> {
  const withSettings = settingsOfBranches(repo);
  const sections = branches.filter((name) => withSettings.has(name)).map((name) => `branch.${name}`);
  if (sections.length > 0 && await removeAtOnce(repo, new Set(sections))) return;
  for (const section of sections) await removeSection(repo, section);
}

/**
 * Cuts the sections out of the config file. git would take a process for each, and would not flush the file.
 * git confirms that no other setting goes with them; if one would, the file stays as it is.
 * Returns false if the file could not be locked, so that the caller leaves the job to git.
 */
async function removeAtOnce(repo: Repository, sections: Set<string>): Promise<boolean> {
  const path = join(repo.commonDir, "config");
  if (!lstat(path)?.isFile()) return false;
  const old = fs.readFileSync(path);
  const keepsTheRest = async (draft: string): Promise<boolean> => {
    const [before, after] = await Promise.all([readConfigFile(repo, path), readConfigFile(repo, draft)]);
    const staying = before.filter(([key]) => !sections.has(sectionOf(key)));
    return JSON.stringify(staying) === JSON.stringify(after);
  };
  const content = encode(withoutSections(decode(old), sections));
  return await replaceUnderLock(repo, path, old, content, keepsTheRest) !== "busy";
}

function withoutSections(text: string, sections: Set<string>): string {
  return text.split(/^(?=[ \t]*\[)/m).filter((section) => {
    const name = /^[ \t]*\[branch[ \t]+"((?:[^"\\\n]|\\.)*)"\]/i.exec(section)?.[1]?.replace(/\\(.)/g, "$1");
    return name === undefined || !sections.has(`branch.${name}`);
  }).join("");
}
