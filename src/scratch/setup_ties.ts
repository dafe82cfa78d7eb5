// What ties a run of `setup` to the checkout that it ran in, so that no other checkout may get a copy.
// Each answer is a phrase such as "node_modules/.bin/tsc names this checkout's path", or null.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import process from "node:process";
import { dirname, isAbsolute, join, resolve } from "../deps.ts";
import { filesMatching, filesUnlike } from "../git/checkout.ts";
import { isSubmodule } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktree_links.ts";
import { runsOwnCode } from "../project/unlisted_inputs.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import { fileStamp, isWithin, lstat, readText, realPath } from "../system/files.ts";
import { wordsIn } from "../system/programs.ts";
import { printable } from "../system/text.ts";
import { programsOf, type SetupInputs } from "./kept_setup.ts";

/** The ways to learn of a lane's name or port. git and JavaScript read this pattern alike. */
const ASKS_FOR_LANE = "HOLDFAST_(LANE|PORT|ID|CANDIDATE|TARGET)|--show-current|--abbrev-ref|symbolic-ref";
/** These files often name the variables, and `setup` runs none of them. */
const NEVER_RUN = [CONFIG_FILE, "*.md", ".github/workflows/*"];
const LARGEST_SCRIPT = 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;

/** Whether the command, or a script that it may run, asks for the lane's name or port. */
export async function tieToLane(
  repo: Repository,
  checkout: Checkout,
  setup: string,
  { tree, environment }: SetupInputs,
  outputs: readonly string[],
): Promise<string | null> {
  const asks = (text = ""): boolean => new RegExp(ASKS_FOR_LANE).test(text);
  if (asks(setup) || /\b(PWD|pwd)\b/.test(setup)) return "it may read the lane's name or port";
  if (!await runsOwnCode(repo, tree, setup)) return null;
  const named = wordsIn(setup).map((word) =>
    word.replace(/^(~|\$HOME|\$\{HOME\})\//, () => `${process.env.HOME}/`)
  )
    .filter((word) => /^(\.\.)?\//.test(word)).map((word) => realPath(resolve(checkout.path, word)));
  const scripts = [...named, ...programsOf(setup, environment)].filter((path) => {
    const stats = lstat(path);
    return stats?.isFile() && stats.size <= LARGEST_SCRIPT;
  });
  // One script of the project can run any other.
  const file = scripts.find((path) => asks(readText(path))) ??
    (await filesMatching(repo, checkout, ASKS_FOR_LANE, { globs: NEVER_RUN, paths: outputs }))[0];
  return file === undefined ? null : `it may run ${printable(file)}, which reads the lane's name or port`;
}

/** Call it before `setup`. The function that it returns names what else a copy of the outputs would lack, or null. */
export function watchOtherWork(
  repo: Repository,
  checkout: Checkout,
  { tracked, copies }: SetupInputs,
): (outputs: string[]) => Promise<string | null> {
  const statsOf = (path: string): fs.Stats | undefined => lstat(join(checkout.path, path));
  const before = tracked.map(([path, entry]) => ({ path, entry, stats: statsOf(path) }));
  const settings = (): string => fileStamp(join(checkout.gitDir, "config.worktree"));
  const earlierSettings = settings();
  return async (outputs) => {
    if (before.some(({ stats }) => !stats)) return "this checkout is sparse";
    if (settings() !== earlierSettings) return "it changed this worktree's git settings";
    const filled = before.find(({ path, entry }) =>
      isSubmodule(entry) && outputs.some((one) => isWithin(one, path))
    );
    if (filled) return `it filled the submodule ${filled.path}`;
    const copied = copies.find(({ path }) =>
      outputs.some((one) => isWithin(one, path) || isWithin(path, one))
    );
    if (copied) return `it builds on ${copied.path}, which is copied`;
    const touched = before.filter(({ path, entry, stats }) =>
      !isSubmodule(entry) && statsOf(path)?.ctimeMs !== stats?.ctimeMs
    );
    // A file that git-lfs has filled in looks unchanged to git.
    const changed = touched.find(({ path, stats }) => statsOf(path)?.size !== stats?.size)?.path ??
      (await filesUnlike(repo, checkout, touched))[0];
    return changed === undefined ? null : `it changed ${changed}`;
  };
}

/** Whether one of the checkout's `paths` would mean something else in another checkout, or cannot be copied. */
export function tieToPlace(checkout: Checkout, paths: readonly string[]): string | null {
  const root = checkout.path;
  const names = namesOf(checkout).map((name) => Buffer.from(name));
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  for (const path of paths) {
    const file = `${root}/${path}`;
    const stats = lstat(file);
    if (stats?.isSymbolicLink()) {
      const link = fs.readlinkSync(file);
      if (namesCheckout(link, checkout)) return `${printable(path)} names this checkout's path`;
      if (!isAbsolute(link) && isWithin(join(dirname(path), link), "..")) {
        return `${printable(path)} is a link that leads out of this checkout`;
      }
    } else if (stats?.isFile()) {
      if (holdsAny(file, names, chunk)) return `${printable(path)} names this checkout's path`;
    } else if (!stats?.isDirectory()) return `${printable(path)} is no file, folder or link`;
  }
  return null;
}

export function namesCheckout(text: string, checkout: Checkout): boolean {
  return namesOf(checkout).some((name) => text.includes(name));
}

/** URLs, JSON and shells each spell a space or an accent in their own way, so the longest part without one is sought. */
function namesOf({ path, gitDir }: Checkout): string[] {
  const plainPart = (whole: string): string =>
    whole.split(/[^\w./-]/).reduce((a, b) => b.length >= a.length ? b : a);
  return [...new Set([path, realPath(path), gitDir].map(plainPart))];
}

function holdsAny(file: string, names: readonly Buffer[], chunk: Buffer): boolean {
  const overlap = Math.max(...names.map(({ length }) => length));
  const descriptor = fs.openSync(file, "r");
  try {
    for (let at = 0;; at += chunk.length - overlap) {
      const bytes = chunk.subarray(0, fs.readSync(descriptor, chunk, 0, chunk.length, at));
      if (names.some((name) => bytes.includes(name))) return true;
      if (bytes.length < chunk.length) return false;
    }
  } finally {
    fs.closeSync(descriptor);
  }
}
