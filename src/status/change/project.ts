// Finds the project folder that holds .agent/, and reads files in it. No path may lead outside it.
import fs from "node:fs";
import { dirname, join, resolve } from "../../deps.ts";
import { hasCode, messageOf } from "../../system/errors.ts";
import { exists, isWithin, lstat, realPath, refuseOversized } from "../../system/files.ts";

export const CURRENT_FILE = ".agent/.automaton/state/current.json";

/** The folders that automaton makes in .agent/. Other tools keep their files in .agent/ too. */
const OWN_FOLDERS = [".automaton", "steering", "work"];

/** The nearest folder, from `cwd` up to `top`, that has a current.json. Else `top`, if automaton has been there. */
export function findProject(cwd: string, top: string | null): string | null {
  for (let folder = cwd;; folder = dirname(folder)) {
    if (fs.existsSync(join(folder, CURRENT_FILE))) return folder;
    if (folder === top || folder === dirname(folder)) break;
  }
  const root = top ?? cwd;
  return OWN_FOLDERS.some((name) => lstat(realPath(join(root, ".agent", name)))?.isDirectory()) ? root : null;
}

/** A file's text, or why there is none, worded to follow the file's name: "does not exist". */
export type ProjectFile =
  | { kind: "read"; text: string }
  | { kind: "absent" | "outside" | "unreadable"; problem: string };

export function readInProject(root: string, pointer: string): ProjectFile {
  const outside = { kind: "outside", problem: "leads out of the project, and was not followed" } as const;
  const absent = { kind: "absent", problem: "does not exist" } as const;
  try {
    const path = realPath(resolve(root, pointer));
    if (root !== "/" && !isWithin(path, root)) return outside;
    if (!exists(path) || lstat(path)?.isSymbolicLink()) return absent;
    const stats = fs.statSync(path);
    if (!stats.isFile()) return { kind: "unreadable", problem: "is not a file" };
    refuseOversized("It", stats.size);
    const bytes = fs.readFileSync(path);
    if (bytes.includes(0)) return { kind: "unreadable", problem: "is not UTF-8 text" };
    return { kind: "read", text: new TextDecoder().decode(bytes) };
  } catch (error) {
    if (hasCode(error, "ENOENT")) return absent;
    return { kind: "unreadable", problem: `is unreadable (${messageOf(error).replace(/\.$/, "")})` };
  }
}
