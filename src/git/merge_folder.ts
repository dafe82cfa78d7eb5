// The scratch folder that git merges in. It stands in for the checkout that `git merge` would have.
import fs from "node:fs";
import { basename, dirname, join } from "../deps.ts";
import { exists, foldersAbove, lstat, makeFolder, native, writeFile } from "../system/files.ts";
import { encode } from "../system/text.ts";
import type { Change } from "./diff.ts";
import { isRegularFile, isSubmodule, listGitEntries, oidOf, readObjects } from "./objects.ts";
import type { MergeRules, Repository } from "./repository.ts";
import { pathInProject, relativePath } from "./settings.ts";

const isRuleFile = (path: string): boolean =>
  path.includes(".git") && (path === ".gitmodules" || basename(path) === ".gitattributes");

const staysInside = (path: string): boolean => !path.startsWith("/") && !path.split("/").includes("..");

/** Whether `changes` touch a file that has a say in later merges. */
export function changesMergeRules({ settings }: Repository, changes: readonly Change[]): boolean {
  const attributesFile = pathInProject(settings.get("core.attributesfile"));
  return changes.some(({ path }) => isRuleFile(path) || path === attributesFile);
}

function mainCheckout({ commonDir }: Repository): string | null {
  return basename(commonDir) === ".git" ? dirname(commonDir) : null;
}

/** Where `path` lies in the caller's checkout or the main one, if either has it. */
function inCheckout(repo: Repository, path: string): string | undefined {
  return [repo.top, mainCheckout(repo)].flatMap((root) => root === null ? [] : join(root, path)).find(exists);
}

/** Reads each tree once, so a caller that knows of a coming merge can start the read early. */
export function mergeRulesOf(repo: Repository, tree: string): Promise<MergeRules> {
  const rules = repo.mergeRules.get(tree) ?? readRules(repo, tree);
  repo.mergeRules.set(tree, rules);
  rules.catch(() => repo.mergeRules.delete(tree));
  return rules;
}

async function readRules(repo: Repository, tree: string): Promise<MergeRules> {
  const entries = await listGitEntries(repo, tree);
  const ruleFiles = entries.filter(([path, entry]) => isRuleFile(path) && isRegularFile(entry));
  const names = new Map(ruleFiles.map(([path, entry]) => [path, oidOf(entry)]));
  const attributesFile = pathInProject(repo.settings.get("core.attributesfile"));
  // git follows a symbolic link to this file, and that works only in a checkout.
  if (attributesFile !== null && !lstat(inCheckout(repo, attributesFile) ?? "")?.isSymbolicLink()) {
    names.set(attributesFile, `${tree}:${attributesFile}`);
  }
  const blobs = await readObjects(repo, [...names.values()]);
  return {
    files: [...names.keys()].flatMap((path, at) =>
      blobs[at]?.type === "blob" ? [[path, blobs[at].content]] : []
    ),
    submodules: entries.filter(([, entry]) => isSubmodule(entry)).map(([path]) => path),
  };
}

/**
 * Fills `folder` with the files of `tree` that have a say in a merge, and with a link to each submodule that
 * keeps its own `.git`. Returns the settings that git needs in order to merge there as it would in a checkout.
 */
export async function writeMergeRules(
  repo: Repository,
  tree: string,
  folder: string,
): Promise<Record<string, string>> {
  const { files, submodules } = await mergeRulesOf(repo, tree);
  makeFolder(folder);
  for (const [path, content] of files) if (staysInside(path)) writeFile(join(folder, path), content);
  for (const path of submodules.filter(staysInside)) {
    const gitDir = inCheckout(repo, `${path}/.git`);
    if (gitDir && lstat(gitDir)?.isDirectory()) {
      writeFile(join(folder, path, ".git"), encode(`gitdir: ${gitDir}\n`));
    }
  }

  const config: Record<string, string> = {};
  const attributesFile = relativePath(repo.settings.get("core.attributesfile"));
  if (attributesFile !== null && !files.some(([path]) => path === attributesFile)) {
    config["core.attributesFile"] = join(mainCheckout(repo) ?? repo.top ?? repo.commonDir, attributesFile);
  }
  // HEAD would be whatever the main worktree has checked out, and not the branch that is merged into.
  if (/^(HEAD|@)(\^\{tree\})?$/.test(repo.settings.get("attr.tree") ?? "")) config["attr.tree"] = tree;
  return config;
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
