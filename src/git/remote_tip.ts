// Asking a remote where one of its branches stands. No ref moves, here or there.
import { decode } from "../system/text.ts";
import { missingObjects } from "./objects.ts";
import type { Repository } from "./repository.ts";

const UNATTENDED = { env: { GIT_TERMINAL_PROMPT: "0" } };
const OBJECTS_ONLY = [
  "--quiet",
  "--refmap=",
  "--no-tags",
  "--no-prune",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--no-auto-maintenance",
  "--no-write-commit-graph",
];

/** `tip` is null where the remote has no such branch, and absent where it gave no answer. */
export type RemoteAnswer = { tip: string | null } | { tip?: undefined; problem: string };

/** The tip of `ref` on a remote, which is given by name or URL. Its commits are fetched. */
export async function fetchTip(
  repo: Repository,
  remote: string,
  ref: string,
  { mayPrompt = false } = {},
): Promise<RemoteAnswer> {
  const call = mayPrompt ? {} : UNATTENDED;
  const listing = await repo.git.attempt(["ls-remote", "--", remote, ref], call);
  if (listing.code !== 0) return { problem: listing.stderr.trim() };
  const rows = decode(listing.stdout).split("\n").map((row) => row.split("\t"));
  const tip = rows.find(([, name]) => name === ref)?.[0];
  if (tip === undefined) return { tip: null };
  if ((await missingObjects(repo, [tip])).length === 0) return { tip };
  const { stderr } = await repo.git.attempt(["fetch", ...OBJECTS_ONLY, "--", remote, ref], call);
  return (await missingObjects(repo, [tip])).length === 0 ? { tip } : { problem: stderr.trim() };
}
