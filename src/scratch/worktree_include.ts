// `.worktreeinclude`: the file in which Claude Code and other tools list the ignored files that a new worktree needs.
import { basename, join } from "../deps.ts";
import { listMatchingOthers } from "../git/other_files.ts";
import type { Checkout } from "../git/worktrees.ts";
import type { Context } from "../repo/context.ts";
import { foldersAbove, lstat, readText, realPath } from "../system/files.ts";
import { refuseOversized } from "../system/state_file.ts";

const INCLUDE_FILE = ".worktreeinclude";

export interface IncludeFile {
  path: string;
  text: string;
}

/** The file of the first of `checkouts` that has one. */
export function findIncludeFile(context: Context, checkouts: Checkout[]): IncludeFile | null {
  for (const checkout of checkouts) {
    const path = realPath(join(checkout.path, INCLUDE_FILE));
    const stats = lstat(path);
    if (!stats?.isFile()) continue;
    refuseOversized(path, stats.size);
    const text = readText(path) ?? "";
    // git would take either for one long line that matches nothing.
    if (!/\0|^[^\n]*\r[^\n]+$/.test(text)) return { path, text };
    context.warn(`${path} is not UTF-8 text with LF or CRLF line ends, so nothing that it names was copied.`);
    break;
  }
  return null;
}

/** What the file names among the `ignored` files and folders of `source`, or inside those folders. */
export async function includedPaths(
  { repo }: Context,
  { path: rules, text }: IncludeFile,
  source: Checkout,
  ignored: string[],
): Promise<string[]> {
  const matches = new Set(await listMatchingOthers(repo, source, rules));
  const named = ignored.filter((path) => [path, ...foldersAbove(path)].some((one) => matches.has(one)));
  // `*.pem` must not pick files out of .venv, so an ignored folder is entered only if a line names it.
  const folderNames = new Set(text.split(/\r?\n/).flatMap((line) => line.trim().split("/").slice(0, -1)));
  const entered = new Set(ignored.filter((path) => folderNames.has(basename(path))));
  const inner = [...matches].filter((path) => foldersAbove(path).some((folder) => entered.has(folder)));
  return [...named, ...inner];
}
