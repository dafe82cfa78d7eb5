// The members of a workspace: the folders that are installed and tested with the one at its top.
import { foldersAbove } from "../system/files.ts";
import { globPattern } from "../system/glob.ts";
import { type Project, stringsIn, tableOf } from "./project.ts";

export function nodeMembers(root: Project): Project[] {
  return members(root, ["package.json", "deno.json", "deno.jsonc"], ...nodeGlobs(root));
}

/** Whether a package somewhere below this folder of the repository would be a member. */
export function mayHoldNodeMembers(root: Project, folder: string): boolean {
  const globs = nodeGlobs(root)[0].flatMap(withoutBraces).map((glob) => glob.replace(/\/+$/, ""));
  return matcher(root, globs.flatMap((glob) => glob.endsWith("**") ? glob : foldersAbove(glob)))(folder);
}

function nodeGlobs(root: Project): [included: string[], excluded: string[]] {
  const { workspaces } = root.json("package.json");
  const globs = stringsIn([
    Array.isArray(workspaces) ? workspaces : tableOf(workspaces).packages,
    root.pnpmSettings().packages,
    root.json("deno.json").workspace,
    root.json("deno.jsonc").workspace,
  ]);
  const excluded = globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1));
  return [globs, excluded];
}

export function uvMembers(root: Project): Project[] {
  const table = root.pythonTables(/^tool\.uv\.workspace$/);
  return members(root, ["pyproject.toml"], tomlStrings(table, "members"), tomlStrings(table, "exclude"));
}

/** The strings that the keys which match `key` are set to, alone or in a list, in a piece of TOML. */
export function tomlStrings(toml: string, key: string): string[] {
  const string = `"[^"\n]*"|'[^'\n]*'`;
  const values = toml.matchAll(
    new RegExp(`(?<![\\w-])(?:${key})\\s*=\\s*(${string}|\\[(?:${string}|[^\\]"'])*)`, "g"),
  );
  return [...values].flatMap(([, value = ""]) => value.match(new RegExp(string, "g")) ?? [])
    .map((quoted) => quoted.slice(1, -1));
}

function members(root: Project, manifests: string[], included: string[], excluded: string[]): Project[] {
  if (included.length === 0) return [];
  const [isIncluded, isExcluded] = [matcher(root, included), matcher(root, excluded)];
  return root.foldersWith(...manifests).filter(({ folder }) =>
    folder !== root.folder && isIncluded(folder) && !isExcluded(folder) && !folder.includes("node_modules/")
  );
}

function matcher(root: Project, globs: string[]): (folder: string) => boolean {
  const patterns = globs.flatMap(withoutBraces).map((glob) => globPattern(`${root.path(glob)}/`, "path"));
  return (folder) => patterns.some((pattern) => pattern.test(`${folder}/`));
}

/** `a/{b,c}` as `a/b` and `a/c`. */
function withoutBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*)\{([^{}]*)\}(.*)$/.exec(glob) ?? [];
  return choices?.split(",").flatMap((choice) => withoutBraces(before + choice + after)) ?? [glob];
}
