// Keeps what `setup` made in the check's checkout for the next run, for as long as it is exactly as `setup` left it.
import fs from "node:fs";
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
import { lstat, readText, walk } from "../system/files.ts";
import { isUtf8, listed, sha256 } from "../system/text.ts";
import { type Copy, stampOf } from "./copy.ts";
import { readRecord, updateRecord } from "./record.ts";

/** In the checkout's admin folder: each path in the outputs, ended by NUL. There can be too many for the record. */
const LISTING_FILE = "holdfast-setup-outputs";

/** What a run of `setup` depends on. */
export interface SetupInputs {
  /** A hash of the command, and of the tracked and copied files that it reads. */
  hash: string;
  environment: CheckEnvironment;
  submodules: string[];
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
    context.noteOnce(`Setup runs before every check, as ${unlisted}, and "setupInputs" does not cover that.`);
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
  const hash = await sha256(JSON.stringify([
    [setup, setupInputs, setupOutputs, config.caches],
    submodules,
    tracked.filter(([path]) => inputs.has(path)),
    copies.filter(isRead).map(({ source, path }) => stampOf(source, path)),
  ]));
  return { hash, environment, submodules: submodules.map(([path]) => path) };
}

/** What an earlier `setup` made, and the paths that a check has added there since. */
export interface KeptOutputs {
  outputs: string[];
  added: string[];
}

/** Null where no `setup` with these inputs has finished here, or a check has changed or removed any of its files. */
export async function findKeptOutputs(
  { path: root, gitDir }: Checkout,
  inputs: SetupInputs,
): Promise<KeptOutputs | null> {
  const kept = readRecord(gitDir)?.keptSetup;
  if (
    kept?.inputs !== inputs.hash || (await inputs.environment.differencesFrom(kept.environment)).length > 0
  ) {
    return null;
  }
  const listed = (readText(join(gitDir, LISTING_FILE)) ?? "").split("\0").slice(0, -1);
  if (await hashOfFiles(root, listed) !== kept.files) return null;
  const known = new Set(listed);
  const added = everythingIn(root, kept.outputs).filter((path) =>
    !known.has(path) && known.has(dirname(path))
  );
  return { outputs: kept.outputs, added };
}

/**
 * Records a `setup` that has just passed, unless it made a file outside `setupOutputs`. `others` are the checkout's
 * untracked paths, and `copied` those that `copy` brought and `setup` left alone.
 */
export async function keepSetup(
  context: Context,
  { setupOutputs, caches }: Config,
  { path: root, gitDir }: Checkout,
  inputs: SetupInputs,
  { others, copied }: { others: string[]; copied: string[] },
): Promise<void> {
  const { repo } = context;
  const inSubmodules = others.filter((path) => inputs.submodules.includes(dirname(path)));
  const rest = allBut(root, others, inSubmodules);
  const outputs = [...inSubmodules, ...await findNamed(repo, root, rest, setupOutputs)];
  const cached = await findNamed(repo, root, rest, caches);
  const stray = allBut(root, others, [...outputs, ...cached, ...copied]);
  if (stray.length > 0) {
    return context.noteOnce(
      `Setup made ${listed(stray, 3)}, which "setupOutputs" does not name, so it runs before every check.`,
    );
  }
  const isCached = new Set(everythingIn(root, cached));
  const files = everythingIn(root, outputs).filter((path) => !isCached.has(path));
  // A name that is not UTF-8 cannot be looked at again.
  if (files.some((path) => path.includes("\ufffd") || !isUtf8(path))) return;
  fs.writeFileSync(join(gitDir, LISTING_FILE), nulTerminated(files));
  updateRecord(gitDir, {
    keptSetup: {
      inputs: inputs.hash,
      environment: await inputs.environment.fingerprint(),
      outputs: outputs.filter((path) => !isCached.has(path)),
      files: await hashOfFiles(root, files),
    },
  });
}

function everythingIn(root: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) => [path, ...Array.from(walk(root, path), (inner) => inner.path)]);
}

/** Changes whenever one of these files is written, replaced or removed. */
function hashOfFiles(root: string, paths: readonly string[]): Promise<string> {
  const stamps = paths.map((path) => {
    const stats = lstat(`${root}/${path}`);
    if (!stats || stats.isDirectory()) return `${path} ${stats?.mode}`;
    const { ino, size, mode, mtimeMs, ctimeMs, nlink } = stats;
    // pnpm and uv link files from a store, and each install elsewhere changes the ctime of those.
    return `${path} ${mode} ${ino} ${size} ${mtimeMs} ${nlink > 1 ? "" : ctimeMs}`;
  });
  return sha256(stamps.join("\0"));
}
