// Asks a remote where its branches stand, and fetches them.
import { WITHOUT_INDEX } from "./process.ts";
import { branchRef, HEADS } from "./refs.ts";
import { callRemote, type RemoteLimits, type RemoteResult } from "./remote.ts";
import type { Repository } from "./repository.ts";

const ONE_BRANCH_ONLY = [
  "--progress",
  "--refmap=",
  "--no-tags",
  "--no-prune",
  "--no-recurse-submodules",
  "--no-auto-maintenance",
  "--no-write-commit-graph",
];

/** `tip` is null where the remote has no such branch, and absent where it gave no answer. */
export type RemoteAnswer = { tip: string | null } | { tip?: undefined; failure: RemoteResult };

/** The tips of those of `refs` that a remote has. It is given by name or URL. Nothing is fetched. */
export async function listRemote(
  repo: Repository,
  remote: string,
  refs: readonly string[],
  limits: RemoteLimits,
): Promise<Map<string, string> | RemoteResult> {
  // The server leaves out all other refs for --heads. A pattern is only applied here.
  const flags = refs.every((ref) => ref.startsWith(HEADS)) ? ["--heads"] : [];
  const patterns = refs.length === 1 ? refs : [];
  const listing = await callRemote(repo, ["ls-remote", ...flags, "--", remote, ...patterns], { limits });
  if (!listing.isOk) return listing;
  const wanted = new Set(refs);
  const rows = listing.stdout.split("\n").map((row) => row.split("\t"));
  return new Map(rows.flatMap(([tip = "", ref = ""]) => wanted.has(ref) ? [[ref, tip]] : []));
}

/** The tip of `ref` on a remote. Its commits are fetched, and no ref moves. */
export async function fetchTip(
  repo: Repository,
  remote: string,
  ref: string,
  limits: RemoteLimits,
): Promise<RemoteAnswer> {
  const tips = await listRemote(repo, remote, [ref], limits);
  if (!(tips instanceof Map)) return { failure: tips };
  const tip = tips.get(ref);
  if (tip === undefined) return { tip: null };
  if (await isFetched(repo, tip)) return { tip };
  const args = ["fetch", ...ONE_BRANCH_ONLY, "--no-write-fetch-head", "--", remote, ref];
  const failure = await callRemote(repo, args, { limits });
  return await isFetched(repo, tip) ? { tip } : { failure };
}

/**
 * Whether a commit is here with all its history and files. A fetch that is cut off may have stored only the commit
 * itself.
 */
async function isFetched({ git }: Repository, tip: string): Promise<boolean> {
  // With --missing, newer versions of git pass over a missing tip that is named by its id alone.
  const range = [`${tip}^{commit}`, "--not", "--branches", "--remotes"];
  const args = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", ...range, "--"];
  return (await git.attempt(args, WITHOUT_INDEX)).code === 0;
}

/**
 * Brings the remote-tracking branch of one branch up to date, as `git fetch` does. FETCH_HEAD dates the
 * last fetch of the target, so the fetch of any other branch leaves it alone.
 */
export function fetchTrackingBranch(
  repo: Repository,
  remote: string,
  branch: string,
  limits: RemoteLimits,
  { isTarget = true } = {},
): Promise<RemoteResult> {
  const flags = isTarget ? ONE_BRANCH_ONLY : [...ONE_BRANCH_ONLY, "--no-write-fetch-head"];
  const tracking = `refs/remotes/${remote}/${branch}`;
  const args = ["fetch", ...flags, "--", remote, `+${branchRef(branch)}:${tracking}`];
  return callRemote(repo, args, { limits, writes: [tracking] });
}
