// Opens the repository: finds its folders, and reads its settings.
import fs from "node:fs";
import os from "node:os";
import process from "node:process";
import { basename, dirname, join, resolve } from "../deps.ts";
import { inBackground } from "../system/async.ts";
import { refusal, remedy } from "../system/errors.ts";
import { deleteWhatIsAllowed, isWithin, lstat, makeFolder, realPath } from "../system/files.ts";
import { Lifelines } from "../system/lifeline.ts";
import { setSharing } from "../system/sharing.ts";
import { decode } from "../system/text.ts";
import { OnDemandFetches } from "./on_demand.ts";
import { Git } from "./process.ts";
import { isPartialClone, promptVariables } from "./prompts.ts";
import { isScratchAdmin } from "./scratch_mark.ts";
import { GitSettings } from "./settings.ts";

const OLDEST_GIT = [2, 39] as const;

/** Where in the git folder holdfast creates files itself. */
const WRITTEN_PATHS = ["holdfast", "holdfast-token", "worktrees", "logs", "info"];

/** What a tree holds that git looks at during a merge. */
export interface MergeRules {
  files: [path: string, content: Uint8Array][];
  submodules: string[];
}

export interface Repository {
  git: Git;
  /** The caller's current folder. */
  cwd: string;
  /** The root of the caller's work tree, if it stands in one. */
  top: string | null;
  /** The admin folder of the check's or conflict's checkout in which the caller stands. */
  scratch: string | null;
  /** The admin folder of the worktree in which `git` runs. */
  gitDir: string;
  commonDir: string;
  /** Everything that holdfast stores lies here, or under `refs/holdfast/`. */
  stateDir: string;
  objectFormat: "sha1" | "sha256";
  isShallow: boolean;
  /** As they hold where `git` runs. */
  settings: GitSettings;
  lifelines: Lifelines;
  /** By tree, what `mergeRulesOf` has read so far. */
  mergeRules: Map<string, Promise<MergeRules>>;
  /** What `git version` says. */
  version: string;
}

export async function openRepository(folder?: string, onCall?: (line: string) => void): Promise<Repository> {
  const cwd = existingFolder(folder);
  const git = Git.at(cwd, onCall);
  const place = inBackground(locate(git, cwd));
  const config = inBackground(GitSettings.read(git));
  const version = await git.line(["version"]);
  refuseOldGit(version);
  const found = await place;
  const { commonDir, gitDir, top } = found;
  const stateDir = join(commonDir, "holdfast");
  const settings = await config;
  for (const name of WRITTEN_PATHS) setSharing(join(commonDir, name), settings.sharing);
  const lifelines = new Lifelines(join(stateDir, "locks"));
  const scratch = isWithin(gitDir, stateDir) || isScratchAdmin(gitDir) ? gitDir : null;
  const common = { ...found, cwd, scratch, stateDir, settings, lifelines, mergeRules: new Map(), version };
  const onDemand = isPartialClone(settings) ? new OnDemandFetches() : undefined;
  const own = git.holding(lifelines, onDemand).with({ env: promptVariables(settings) });
  // A scratch worktree may be gone before the command ends, so git runs elsewhere.
  if (top !== null && scratch === null) return { ...common, git: own.with({ cwd: top }) };
  const isBeside = basename(commonDir) === ".git" && !settings.isOn("core.bare");
  const home = isBeside ? { cwd: dirname(commonDir) } : { cwd: commonDir, env: { GIT_DIR: commonDir } };
  return { ...common, gitDir: commonDir, git: own.with(home) };
}

/** The repository as git sees it from one checkout: relative paths start there, and its own settings count. */
export async function seenFrom(
  repo: Repository,
  { path, gitDir }: { path: string; gitDir: string },
): Promise<Repository> {
  const git = repo.git.with({ cwd: path, env: { GIT_DIR: undefined } });
  const mayDiffer = gitDir !== repo.gitDir && repo.settings.mayDifferByWorktree;
  const settings = mayDiffer ? await GitSettings.read(git) : repo.settings;
  return { ...repo, git, gitDir, top: path, settings };
}

/** `folder`, or the current one, as a real absolute path. */
export function existingFolder(folder?: string): string {
  let path = folder ?? ".";
  try {
    path = realPath(resolve(path.startsWith("/") ? "/" : process.cwd(), path));
    if (lstat(path)?.isDirectory()) return path;
  } catch {
    // The current folder has been deleted.
  }
  throw refusal(
    "no-folder",
    `There is no folder ${path}.`,
    remedy("Change to the repository, or name it with -C DIR."),
  );
}

export function isGitAtLeast(versionLine: string, [major, minor]: readonly [number, number]): boolean {
  const [foundMajor = 0, foundMinor = 0] = /(\d+)\.(\d+)/.exec(versionLine)?.slice(1).map(Number) ?? [];
  return foundMajor > major || (foundMajor === major && foundMinor >= minor);
}

function refuseOldGit(versionLine: string): void {
  if (isGitAtLeast(versionLine, OLDEST_GIT)) return;
  const needed = OLDEST_GIT.join(".");
  throw refusal(
    "old-git",
    `holdfast needs git ${needed} or later, and found "${versionLine}".`,
    remedy(`Install git ${needed} or later, and put it first on the PATH.`),
  );
}

type RepositoryFolders = Pick<Repository, "commonDir" | "gitDir" | "top" | "objectFormat" | "isShallow">;

async function locate(git: Git, cwd: string): Promise<RepositoryFolders> {
  const ask = ["rev-parse", "--path-format=absolute"];
  const questions = ["--show-object-format", "--is-shallow-repository", "--is-inside-work-tree"];
  const result = await git.attempt([...ask, ...questions, "--git-common-dir", "--git-dir", "--show-cdup"]);
  if (result.code !== 0) {
    throw refusal(
      "no-repository",
      `${cwd} is not in a git repository that can be used. ${result.stderr.trim()}`,
      remedy("Change to the repository, or name it with -C DIR."),
    );
  }
  const [format, shallow, inside, ...rest] = decode(result.stdout).split("\n").slice(0, -1);
  const up = inside === "true" ? rest.pop() : undefined;
  // There are more than two lines only if a folder's name holds a newline. Then git is asked for each apart.
  const [commonDir = "", gitDir = ""] = rest.length === 2
    ? rest
    : await Promise.all([git.line([...ask, "--git-common-dir"]), git.line([...ask, "--git-dir"])]);
  return {
    commonDir: realPath(commonDir),
    gitDir: realPath(gitDir),
    top: up === undefined ? null : resolve(cwd, up),
    objectFormat: format === "sha256" ? "sha256" : "sha1",
    isShallow: shallow === "true",
  };
}

/** Who commits, as git writes it: `Name <mail> seconds zone`. */
export interface Signatures {
  author: string;
  committer: string;
}

/** Runs `work` with an empty folder that is deleted afterwards. */
export async function withTemporaryFolder<T>(
  repo: Repository,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  let folder: string;
  try {
    folder = fs.mkdtempSync(join(os.tmpdir(), "holdfast-"));
  } catch {
    // A minimal container has no temporary folder.
    makeFolder(join(repo.stateDir, "tmp"));
    folder = fs.mkdtempSync(join(repo.stateDir, "tmp", "holdfast-"));
  }
  try {
    return await work(folder);
  } finally {
    deleteWhatIsAllowed(folder);
  }
}

/** Whether `withTemporaryFolder` has made this folder, for this user. */
export function isOwnTemporaryFolder(path: string): boolean {
  const stats = /\/holdfast-\w{6}$/.test(path) ? lstat(path) : null;
  return stats?.isDirectory() === true && stats.uid === process.getuid?.();
}

/** Runs `work` on a view of the repository in which new objects go to a temporary folder. */
export function withoutKeepingObjects<T>(
  repo: Repository,
  work: (repo: Repository) => Promise<T>,
): Promise<T> {
  return withTemporaryFolder(repo, (folder) => {
    const alternate = `"${join(repo.commonDir, "objects").replace(/["\\]/g, "\\$&")}"`;
    const env = { GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternate };
    return work({ ...repo, git: repo.git.with({ env }) });
  });
}
