// Reads a checkout's index and files. Nothing here changes the checkout.
import fs from "node:fs";
import os from "node:os";
import { join } from "../deps.ts";
import { must } from "../system/errors.ts";
import { exists, fileStamp, lstat, native } from "../system/files.ts";
import { decode } from "../system/text.ts";
import { type Change, parseRawDiffs } from "./diff.ts";
import { hooksOff } from "./hooks.ts";
import { type Entry, entryOf, isSubmodule } from "./objects.ts";
import { lines, nulTerminated } from "./process.ts";
import { type Repository, withTemporaryFolder } from "./repository.ts";
import { withoutSetupLinks } from "./setup_links.ts";
import { type Checkout, gitIn } from "./worktrees.ts";
import { type Edit, quotePath } from "./write_commits.ts";

/** How a checkout differs from its HEAD. Every "is it dirty?" is answered from this. */
export interface CheckoutState {
  /** From HEAD to the index. */
  staged: Map<string, Change>;
  /** Files that differ from the index, also where assume-unchanged or skip-worktree hides that. */
  edited: Set<string>;
  unmerged: string[];
  /** Submodules whose checkout differs from the index. */
  submodules: string[];
  /** Only with `others`. A folder ends in a slash. */
  untracked: string[];
  ignored: string[];
  index: IndexFacts;
}

/** Facts read from the index alone. They stay true until its `stamp` changes. */
export interface IndexFacts {
  stamp: string;
  hidden: { path: string; entry: Entry; mayBeAbsent: boolean }[];
  /** Only with `others`. */
  submodules: string[];
}

export interface ReadOptions {
  /** Also lists untracked and ignored files. */
  others?: boolean;
  /** An earlier reading with the same `others`, which saves a git call if the index is unchanged. */
  earlier?: CheckoutState;
  /** The reading decides on no change, so `index.submodules` may stay empty. That mostly saves a git call. */
  isForReport?: boolean;
}

const TRACE_TO_STDERR = { GIT_TRACE2_PERF: "2", GIT_TRACE2_PERF_BRIEF: "1" };
const ONE_THREAD: Record<string, string> = { "core.preloadIndex": "false" };

export function indexStamp(checkout: Checkout): string {
  return fileStamp(join(checkout.gitDir, "index"));
}

export async function readCheckout(
  repo: Repository,
  checkout: Checkout,
  { others = false, earlier, isForReport }: ReadOptions = {},
): Promise<CheckoutState> {
  const stamp = indexStamp(checkout);
  const scope = others ? ["--untracked-files=normal", "--ignored=matching"] : ["--untracked-files=no"];
  // Use one thread where other git processes run beside this one: extra threads would slow those down.
  const threads = others || os.availableParallelism() <= 2 ? ONE_THREAD : {};
  const git = gitIn(repo, checkout);
  const args = ["status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none", ...scope];
  const config = { "status.showStash": "false", "status.branch": "false", ...threads };
  const traced = isForReport || !others
    ? await git.attempt(args, { config, env: TRACE_TO_STDERR })
    : undefined;
  // A failed call is made again without the trace, which would bury its message.
  const rows = traced?.code === 0 ? decode(traced.stdout).split("\0") : await git.fields(args, { config });
  // For the same reason, the index is listed after the status and not beside it.
  const index = earlier?.index.stamp === stamp
    ? earlier.index
    : traced && hasLookedAtEveryFile(traced.stderr)
    ? { stamp, hidden: [], submodules: [] }
    : await readIndex(repo, checkout, stamp, others);
  const state: CheckoutState = {
    staged: new Map(),
    edited: new Set(),
    unmerged: [],
    submodules: [],
    untracked: [],
    ignored: [],
    index,
  };
  for (const row of rows) addStatusRow(state, row);
  state.untracked = withoutSetupLinks(checkout, state.untracked);
  const hidden = index.hidden.filter(({ path, mayBeAbsent }) =>
    !mayBeAbsent || exists(join(checkout.path, path))
  );
  for (const path of await filesUnlike(repo, checkout, hidden)) state.edited.add(path);
  return state;
}

/**
 * Whether the trace of a `git status` counts one `lstat` for each entry of the index. git passes over the files that
 * assume-unchanged or skip-worktree hides, so the index then hides none. Any other trace proves nothing.
 */
function hasLookedAtEveryFile(trace: string): boolean {
  const counts = [...trace.matchAll(/^d0 .*\| \.*(read\/cache_nr|refresh\/sum_lstat):(\d+)$/gm)];
  const [entries, lstats] = counts;
  return counts.length === 2 && entries?.[1] !== lstats?.[1] && entries?.[2] === lstats?.[2];
}

function addStatusRow(state: CheckoutState, row: string): void {
  const words = row.split(" ");
  if (words[0] === "?") state.untracked.push(row.slice(2));
  if (words[0] === "!") state.ignored.push(row.slice(2));
  if (words[0] === "u") state.unmerged.push(words.slice(10).join(" "));
  if (words[0] !== "1") return;
  const [, status = "", , headMode = "", indexMode = "", , headOid = "", indexOid = ""] = words;
  const path = words.slice(8).join(" ");
  const to = entryOf(indexMode, indexOid);
  if (status[0] !== ".") state.staged.set(path, { path, from: entryOf(headMode, headOid), to });
  if (status[1] === ".") return;
  if (isSubmodule(to) && status[1] === "M") state.submodules.push(path);
  else state.edited.add(path);
}

async function readIndex(
  repo: Repository,
  checkout: Checkout,
  stamp: string,
  needsSubmodules: boolean,
): Promise<IndexFacts> {
  const facts: IndexFacts = { stamp, hidden: [], submodules: [] };
  const list = (...flags: string[]): Promise<string> =>
    gitIn(repo, checkout).text(["ls-files", ...flags, "-v", "-z", "--sparse"]);
  // Modes and ids double the time of the listing, and most indexes hide no file.
  if (!needsSubmodules && !/\0[^H]/.test(`\0${await list()}`)) return facts;
  const listing = await list("--stage");
  // Skip ordinary files and links, which are tagged H and are nearly all of the rows.
  const unusual = /\0(?!H 1[02]0)(.) (\d+ \w+) 0\t([^\0]*)/g;
  for (const [, tag = "", entry = "", path = ""] of `\0${listing}`.matchAll(unusual)) {
    if (isSubmodule(entry)) facts.submodules.push(path);
    else if (!path.endsWith("/")) facts.hidden.push({ path, entry, mayBeAbsent: tag.toUpperCase() === "S" });
  }
  return facts;
}

/** The paths whose file is absent, or differs from the expected entry once git's filters are applied. */
export async function filesUnlike(
  repo: Repository,
  checkout: Checkout,
  expected: readonly { path: string; entry: Entry }[],
): Promise<string[]> {
  if (expected.length === 0) return [];
  return await withTemporaryFolder(repo, async (folder) => {
    const git = gitIn(repo, checkout).with({ env: { GIT_INDEX_FILE: join(folder, "index") } });
    const off = [
      "core.splitIndex",
      "core.sparseCheckout",
      "core.fsmonitor",
      "core.ignoreStat",
      "index.sparse",
    ];
    const config = { ...Object.fromEntries(off.map((key) => [key, "false"])), ...hooksOff(repo) };
    const input = nulTerminated(expected.map(({ path, entry }) => `${entry}\t${path}`));
    await git.bytes(["update-index", "-z", "--index-info"], { input, config });
    await git.bytes(["update-index", "-q", "--refresh"], { config });
    return await git.fields(["diff-files", "--name-only", "-z", "--no-renames"], { config });
  });
}

/** The paths that hold uncommitted work, not counting `submodules`. */
export function uncommittedPaths(state: CheckoutState): string[] {
  return [...new Set([...state.unmerged, ...state.staged.keys(), ...state.edited, ...state.untracked])]
    .sort();
}

/** Every untracked or ignored file, by name. */
export function listOtherFiles(repo: Repository, checkout: Checkout): Promise<string[]> {
  return gitIn(repo, checkout).fields(["ls-files", "--others", "-z"]);
}

/** The untracked files of a checkout, each by name. A repository inside it ends in a slash. */
export function listUntrackedFiles(repo: Repository, checkout: Checkout): Promise<string[]> {
  return gitIn(repo, checkout).fields(["ls-files", "--others", "--exclude-standard", "-z"]);
}

/** Writes `bytes` as a blob, through the line-ending rules and filters that apply to `path`. */
export function storeAsCheckedIn(
  repo: Repository,
  checkout: Checkout,
  path: string,
  bytes: Uint8Array,
): Promise<string> {
  return gitIn(repo, checkout).line(["hash-object", "-w", `--path=${path}`, "--stdin"], {
    input: bytes,
    config: { "core.fsync": "committed" },
  });
}

/** The bytes that checking out `oid` at `path` would write; null where a filter fails. */
export async function checkedOutBytes(
  repo: Repository,
  checkout: Checkout,
  path: string,
  oid: string,
): Promise<Uint8Array | null> {
  const result = await gitIn(repo, checkout).attempt(["cat-file", "--filters", `--path=${path}`, oid]);
  return result.code === 0 ? result.stdout : null;
}

/** Whether a submodule holds commits or a stash that none of its remotes and tags is known to have. */
export async function hasUnpushedCommits(repo: Repository, folder: string): Promise<boolean> {
  const git = repo.git.with({ cwd: folder, env: { GIT_DIR: join(folder, ".git") } });
  const known = ["--not", "--remotes", "--tags"];
  const result = await git.attempt(["rev-list", "--max-count=1", "--all", ...known]);
  return result.code !== 0 || result.stdout.length > 0;
}

/**
 * Whether a submodule only lags behind the checkout: it has no edit, and stands at a commit that the checkout's
 * history once recorded for it. A merge moves a submodule's pointer, and leaves its files.
 */
export async function isSubmoduleBehind(
  repo: Repository,
  checkout: Checkout,
  path: string,
): Promise<boolean> {
  const folder = join(checkout.path, path);
  const inside = repo.git.with({ cwd: folder, env: { GIT_DIR: join(folder, ".git") } });
  const flags = ["--porcelain=v2", "--branch", "--untracked-files=normal", "--ignore-submodules=none"];
  const rows = decode((await inside.attempt(["status", ...flags])).stdout).split("\n");
  const head = /^# branch\.oid (\w+)$/.exec(rows[0] ?? "")?.[1];
  if (head === undefined || rows.some((row) => /^[^#]/.test(row))) return false;
  const search = ["log", "-1", "--format=%H", "--no-show-signature", "--no-follow", `--find-object=${head}`];
  return await gitIn(repo, checkout).line([
    ...search,
    "--ignore-submodules=none",
    "HEAD",
    "--",
    `:(literal)${path}`,
  ]) !== "";
}

/** The ignored files and folders. A folder ends in a slash. */
export async function listIgnored(repo: Repository, checkout: Checkout): Promise<string[]> {
  return (await readCheckout(repo, checkout, { others: true })).ignored;
}

/** The text files, ignored ones too, with a match for an extended regular expression, less those that `except` names. */
export async function filesMatching(
  repo: Repository,
  checkout: Checkout,
  pattern: string,
  except: { globs: readonly string[]; paths: readonly string[] },
): Promise<string[]> {
  const found = await gitIn(repo, checkout).answer([
    ...["grep", "--untracked", "--no-exclude-standard", "--no-recurse-submodules", "--no-color", "-lzIE"],
    ...["-e", pattern, "--", "."],
    ...except.globs.map((glob) => `:(exclude)${glob}`),
    ...except.paths.map((path) => `:(exclude,literal)${path}`),
  ]);
  return found?.split("\0").slice(0, -1) ?? [];
}

export function listIndexedFiles(repo: Repository, checkout: Checkout): Promise<string[]> {
  return gitIn(repo, checkout).fields(["ls-files", "-z"]);
}

export function readHead(repo: Repository, checkout: Checkout): Promise<string> {
  return gitIn(repo, checkout).line(["rev-parse", "HEAD"]);
}

/** How the index in the admin folder `gitDir` differs from `commit`. The checkout's files may be gone. */
export async function stagedChanges(repo: Repository, gitDir: string, commit: string): Promise<Change[]> {
  if (!exists(join(gitDir, "index"))) return [];
  const args = ["diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", commit, "--"];
  return parseRawDiffs(`${commit}\n${await gitIn(repo, { path: gitDir, gitDir }).text(args)}`, 1).flat();
}

/** The index's stamp, if git confirms that it has the entries of `commit` and no other. Null also where git fails. */
export async function stampIfIndexIs(
  repo: Repository,
  checkout: Checkout,
  commit: string,
): Promise<string | null> {
  const stamp = indexStamp(checkout);
  const args = ["diff-index", "--cached", "--quiet", "--ignore-submodules=none", commit, "--"];
  return (await gitIn(repo, checkout).attempt(args)).code === 0 ? stamp : null;
}

/** What is neither tracked nor ignored. A folder with no tracked file is one entry, and ends in a slash. */
export function listUntrackedEntries(repo: Repository, checkout: Checkout): Promise<string[]> {
  const args = ["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z"];
  return gitIn(repo, checkout).fields(args);
}

/** The edits that give `paths` the content that they have on disk. Submodules and other folders are left out. */
export async function editsOnDisk(repo: Repository, checkout: Checkout, paths: string[]): Promise<Edit[]> {
  const edits: Edit[] = [];
  const files: { path: string; mode: string }[] = [];
  for (const path of paths) {
    const file = join(checkout.path, path);
    const stats = lstat(file);
    if (!stats) edits.push({ path, to: null });
    else if (stats.isFile()) files.push({ path, mode: stats.mode & 0o100 ? "100755" : "100644" });
    else if (stats.isSymbolicLink()) {
      edits.push({ path, to: { mode: "120000", text: fs.readlinkSync(native(file)) } });
    }
  }
  if (files.length === 0) return edits;
  const answer = await gitIn(repo, checkout).text(["hash-object", "-w", "--stdin-paths"], {
    input: lines(files.map(({ path }) => quotePath(path))),
    config: { "core.safecrlf": "false" },
  });
  const oids = answer.split("\n");
  return [...edits, ...files.map(({ path, mode }, at) => ({ path, to: `${mode} ${must(oids[at])}` }))];
}
