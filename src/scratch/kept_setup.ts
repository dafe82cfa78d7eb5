// When one run of `setup` stands for another: both have the same inputs, and the run made only its outputs.
// The check's checkout keeps those in place, while they are as `setup` left them. setup_copies.ts has them for others.
import fs from "node:fs";
import process from "node:process";
import { dirname, join } from "../deps.ts";
import { matchPatterns } from "../git/ignore.ts";
import { type Entry, isSubmodule } from "../git/objects.ts";
import { nulTerminated } from "../git/process.ts";
import type { Checkout } from "../git/worktree_links.ts";
import { unlistedSetupInput } from "../project/unlisted_inputs.ts";
import type { CheckEnvironment } from "../repo/check_environment.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { allBut, findNamed } from "../repo/patterns.ts";
import { lstat, readText, realPath, walk } from "../system/files.ts";
import { findProgram, wordsIn } from "../system/programs.ts";
import { isUtf8, listed, sha256 } from "../system/text.ts";
import { type Copy, stampOf } from "./copy.ts";
import { listOthers } from "./others.ts";
import { readRecord, updateRecord } from "./record.ts";

/** In the checkout's admin folder: each path in the outputs, ended by NUL. There can be too many for the record. */
const LISTING_FILE = "holdfast-setup-outputs";

/** Version managers and installers of hooks read these, whatever `setupInputs` names. */
const READ_BY_TOOLS =
  /(^|\/)(\.(nvmrc|tool-versions|(node|python|ruby)-version)|\.?(mise|lefthook|simple-git-hooks)([.-][\w-]+)*\.(toml|ya?ml|json|[cm]?js))$/;

/** What a run of `setup` depends on. */
export interface SetupInputs {
  /** A hash of the command, of the programs that it names, and of the tracked and copied files that it reads. */
  hash: string;
  environment: CheckEnvironment;
  /** The commit or tree that the checkout holds, and its files. */
  tree: string;
  tracked: [path: string, entry: Entry][];
  copies: Copy[];
}

/** Null where `setup` has to run each time, as the config does not name all that it reads. */
export async function readSetupInputs(
  context: Context,
  config: Config,
  { commit, tracked }: { commit: string; tracked: [path: string, entry: Entry][] },
  copies: Copy[],
  environment: CheckEnvironment,
): Promise<SetupInputs | null> {
  const { repo } = context;
  const { setup, setupInputs, setupOutputs = [] } = config;
  if (setup === undefined || setupInputs === undefined) return null;
  const unlisted = await unlistedSetupInput(repo, commit, config);
  if (unlisted !== null) {
    context.noteOnce(`Setup runs every time, as ${unlisted}, and "setupInputs" does not cover that.`);
    return null;
  }
  const copied = copies.flatMap(({ path }) => [path, `${path}/`]);
  const [inputs, outputs] = await Promise.all([
    matchPatterns(repo, setupInputs, [...tracked.map(([path]) => path), ...copied]),
    matchPatterns(repo, setupOutputs, copied),
  ]);
  // Only `setup` fills submodules, so the check would see an old one if they did not count.
  const submodules = tracked.filter(([, entry]) => isSubmodule(entry));
  const isRead = ({ path }: Copy): boolean =>
    [inputs, outputs].some((matches) => matches.has(path) || matches.has(`${path}/`));
  const words = new Set(wordsIn(setup).map((word) => word.replace(/^\.\//, "")));
  const hash = sha256(JSON.stringify([
    [setup, setupInputs, setupOutputs, config.caches],
    submodules,
    tracked.filter(([path]) => inputs.has(path) || words.has(path) || READ_BY_TOOLS.test(path)),
    programsOf(setup, environment).map((
      path,
    ) => [path, lstat(path)?.size, Math.floor(lstat(path)?.mtimeMs ?? 0)]),
    copies.filter(isRead).map(({ source, path }) => stampOf(source, path)),
  ]));
  return { hash, environment, tree: commit, tracked, copies };
}

/** The programs outside the checkout that the command's words stand for. */
export function programsOf(setup: string, { changes }: CheckEnvironment): string[] {
  const { PATH } = { ...process.env, ...changes };
  return wordsIn(setup).filter((word) => /^\/|^[^/]*$/.test(word))
    .flatMap((word) => findProgram(word, "/", PATH) ?? []).map(realPath);
}

/** What an earlier `setup` made, and the paths that a check has added there since. */
export interface KeptOutputs {
  outputs: string[];
  added: string[];
}

/** Null where no `setup` with these inputs has finished here, or a check has changed or removed any of its files. */
export function findKeptOutputs(
  { path: root, gitDir }: Checkout,
  inputs: SetupInputs,
): KeptOutputs | null {
  const kept = readRecord(gitDir)?.keptSetup;
  if (
    kept?.inputs !== inputs.hash || inputs.environment.differencesFrom(kept.environment).length > 0
  ) {
    return null;
  }
  const listed = (readText(join(gitDir, LISTING_FILE)) ?? "").split("\0").slice(0, -1);
  if (hashOfFiles(root, listed) !== kept.files) return null;
  const known = new Set(listed);
  const added = everythingIn(root, kept.outputs).filter((path) =>
    !known.has(path) && known.has(dirname(path))
  );
  return { outputs: kept.outputs, added };
}

/** What a run of `setup` made. */
export interface Outputs {
  /** The outermost paths. */
  outputs: string[];
  /** Those and all that is in them, parents first. */
  paths: string[];
  /** The checkout also has paths of `caches`, which are no part of `paths`. */
  hasCaches: boolean;
}

/** Call it before `setup`. The function that it returns gives what `setup` made, or null if not all of that is an output. */
export function watchOutputs(
  context: Context,
  { setupOutputs, caches }: Config,
  { path: root }: Checkout,
  { tracked, copies }: SetupInputs,
): () => Promise<Outputs | null> {
  const { repo } = context;
  const stamps = copies.map(({ path }) => stampOf(root, path));
  return async () => {
    const others = listOthers(root, tracked);
    const submodules = new Set(tracked.flatMap(([path, entry]) => isSubmodule(entry) ? path : []));
    const inSubmodules = others.filter((path) => submodules.has(dirname(path)));
    const rest = allBut(root, others, inSubmodules);
    const outputs = [...inSubmodules, ...await findNamed(repo, root, rest, setupOutputs)];
    const cached = await findNamed(repo, root, rest, caches);
    const copied = copies.map(({ path }) => path).filter((path, at) => stampOf(root, path) === stamps[at]);
    const stray = allBut(root, others, [...outputs, ...cached, ...copied]);
    if (stray.length > 0) {
      context.noteOnce(
        `Setup made ${listed(stray, 3)}, which "setupOutputs" does not name, so it runs every time.`,
      );
      return null;
    }
    const isCached = new Set(everythingIn(root, cached));
    const paths = everythingIn(root, outputs).filter((path) => !isCached.has(path));
    // A name that is not UTF-8 cannot be looked at again.
    if (paths.some((path) => path.includes("\ufffd") || !isUtf8(path))) return null;
    return { outputs: outputs.filter((path) => !isCached.has(path)), paths, hasCaches: cached.length > 0 };
  };
}

/** Records that the check's checkout has these outputs. */
export function keepSetup(
  { path: root, gitDir }: Checkout,
  inputs: SetupInputs,
  { outputs, paths }: Outputs,
): void {
  fs.writeFileSync(join(gitDir, LISTING_FILE), nulTerminated(paths));
  updateRecord(gitDir, {
    keptSetup: {
      inputs: inputs.hash,
      environment: inputs.environment.fingerprint(),
      outputs,
      files: hashOfFiles(root, paths),
    },
  });
}

function everythingIn(root: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) => [path, ...Array.from(walk(root, path), (inner) => inner.path)]);
}

/** Changes whenever one of these files is written, replaced or removed. */
export function hashOfFiles(root: string, paths: readonly string[]): string {
  const stamps = paths.map((path) => {
    const stats = lstat(`${root}/${path}`);
    if (!stats || stats.isDirectory()) return `${path} ${stats?.mode}`;
    const { ino, size, mode, mtimeMs, ctimeMs, nlink } = stats;
    // pnpm and uv link files from a store, and each install elsewhere changes the ctime of those.
    return `${path} ${mode} ${ino} ${size} ${mtimeMs} ${nlink > 1 ? "" : ctimeMs}`;
  });
  return sha256(stamps.join("\0"));
}
