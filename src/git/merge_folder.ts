// The scratch folder that git merges in. It stands in for the checkout that `git merge` would have.
import fs from "node:fs";
import { basename, dirname, join } from "../deps.ts";
import { must } from "../system/errors.ts";
import { exists, foldersAbove, lstat, makeFolder, native, writeFile } from "../system/files.ts";
import { encode } from "../system/text.ts";
import type { Change } from "./diff.ts";
import { isRegularFile, isSubmodule, listGitEntries, oidOf, readObjects } from "./objects.ts";
import type { Repository } from "./repository.ts";

type RuleFile = [path: string, content: Uint8Array];

const steersMerges = (path: string): boolean =>
  path.includes(".git") && (path === ".gitmodules" || basename(path) === ".gitattributes");

const staysInside = (path: string): boolean => !path.startsWith("/") && !path.split("/").includes("..");

export function changesMergeRules(changes: readonly Change[]): boolean {
  return changes.some(({ path }) => steersMerges(path));
}

/** Where `path` lies in the caller's checkout or the main one, if either has it. */
function inCheckout({ top, commonDir }: Repository, path: string): string | undefined {
  const main = basename(commonDir) === ".git" ? dirname(commonDir) : null;
  return [top, main].flatMap((root) => root === null ? [] : join(root, path)).find(exists);
}

interface MergeRules {
  files: RuleFile[];
  submodules: string[];
}

const rulesByTree = new Map<string, Promise<MergeRules>>();

/** Read once for each tree, so a caller that knows of a merge to come can ask ahead. */
export function mergeRulesOf(repo: Repository, tree: string): Promise<MergeRules> {
  const rules = rulesByTree.get(tree) ?? readRules(repo, tree);
  rulesByTree.set(tree, rules);
  rules.catch(() => rulesByTree.delete(tree));
  return rules;
}

async function readRules(repo: Repository, tree: string): Promise<MergeRules> {
  const entries = await listGitEntries(repo, tree);
  const found = entries.filter(([path, entry]) => steersMerges(path) && isRegularFile(entry));
  const blobs = await readObjects(repo, found.map(([, entry]) => oidOf(entry)));
  return {
    files: found.map(([path], at) => [path, must(blobs[at], path).content]),
    submodules: entries.filter(([, entry]) => isSubmodule(entry)).map(([path]) => path),
  };
}

/** Writes the files of `tree` that steer a merge, and the way to each submodule that keeps its own `.git`. */
export async function writeMergeRules(repo: Repository, tree: string, folder: string): Promise<void> {
  const { files, submodules } = await mergeRulesOf(repo, tree);
  makeFolder(folder);
  for (const [path, content] of files) if (staysInside(path)) writeFile(join(folder, path), content);
  for (const path of submodules.filter(staysInside)) {
    const gitDir = inCheckout(repo, `${path}/.git`);
    if (gitDir && lstat(gitDir)?.isDirectory()) {
      writeFile(join(folder, path, ".git"), encode(`gitdir: ${gitDir}\n`));
    }
  }
}

/** Links the programs that drivers name and git does not track, such as those in `node_modules/.bin`. */
export function linkUntrackedDrivers(repo: Repository, folder: string): void {
  const words = [...repo.settings.subsections("merge", "driver").values()].join(" ").split(/[\s"';&|()]+/);
  for (const path of words.filter(staysInside)) {
    const program = inCheckout(repo, path);
    if (!program || lstat(program)?.isDirectory() || exists(join(folder, path))) continue;
    // A tracked symlink on the way could lead out of the folder.
    if (foldersAbove(path).some((above) => lstat(join(folder, above))?.isDirectory() === false)) continue;
    makeFolder(dirname(join(folder, path)));
    fs.symlinkSync(native(program), native(join(folder, path)));
  }
}
