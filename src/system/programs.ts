// Finding programs as a shell does, and the words of a command line that may name them.
import fs from "node:fs";
import { resolve } from "../deps.ts";

/** The file that a shell in `cwd` would run for `name`, with this value of PATH. */
export function findProgram(name: string, cwd: string, searchPath = ""): string | undefined {
  const folders = name.includes("/") ? [""] : searchPath.split(":");
  return folders.map((folder) => resolve(cwd, folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.X_OK);
    return fs.statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Each run of characters between a command line's spaces, quotes and operators. */
export function wordsIn(command: string): string[] {
  return [...new Set(command.match(/[^\s&|;()<>'"=`]+/g))];
}
