// Refuses to push commits that the remote's target once had and has dropped. Someone may have taken a secret out.
import { readCommits, subjectOf } from "../git/commits.ts";
import { isNamedRemote, pushAddresses } from "../git/push.ts";
import { readReflogs, readRefs, resolveCommit } from "../git/refs.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { pushDestination } from "../publish/destination.ts";
import { listLandings } from "../records/journal_store.ts";
import type { Context } from "../repo/context.ts";
import { REMOTES } from "../repo/newest_target.ts";
import { seenFromBranch, type Target } from "../repo/target.ts";
import { mapLimited } from "../system/async.ts";
import { type HoldfastError, must, refusal, type Remedy, remedy } from "../system/errors.ts";
import { listed, quote, short } from "../system/text.ts";

interface Branch {
  name: string;
  tip: string;
}

/** `remoteTips` are where the remote's target stands now. `incoming` are the local target and the lanes. */
export async function rewoundProblem(
  context: Context,
  target: Target,
  remoteTips: readonly string[],
  incoming: readonly Branch[],
): Promise<HoldfastError | null> {
  const dropped = await findDropped(context, target, remoteTips, incoming);
  return dropped && refusal(
    "remote-rewound",
    `${dropped.description} This would push them again. Nothing was pushed.`,
    dropped.removal,
    remedy("Only if they are meant to go back to the remote, add --allow-rewound."),
  );
}

/** For a command that pushes nothing. Null where the local target has no such commits. */
export async function rewoundWarning(
  context: Context,
  target: Target,
  remoteTips: readonly string[],
): Promise<string | null> {
  const dropped = await findDropped(context, target, remoteTips, [target]);
  return dropped && `${dropped.description} Do not push ${target.name} as it is. ${dropped.removal.action}`;
}

/** The dropped commits that the branches have, in words, and how to take them out. */
export async function findDropped(
  context: Context,
  target: Target,
  remoteTips: readonly string[],
  incoming: readonly Branch[],
): Promise<{ description: string; removal: Remedy } | null> {
  const { repo } = context;
  const former = remoteTips.length > 0 ? await formerTips(context, target) : [];
  const notOnRemote = remoteTips.map((tip) => `^${tip}`);
  if (former.every((tip) => remoteTips.includes(tip))) return null;
  const dropped = await readCommits(repo, [...former, ...notOnRemote], ["--ignore-missing"]);
  if (dropped.length === 0) return null;

  const isDropped = new Set(dropped.map(({ oid }) => oid));
  const holders = (await mapLimited(incoming, async (branch) => {
    const commits = await readCommits(repo, [branch.tip, ...notOnRemote], ["--topo-order"]);
    return { ...branch, commits: commits.filter(({ oid }) => isDropped.has(oid)) };
  })).filter(({ commits }) => commits.length > 0);
  const [first] = holders;
  if (!first) return null;
  const named = listed(first.commits.map((commit) => `${short(commit.oid)} "${subjectOf(commit)}"`), 3);
  const rebase = ({ name, commits }: typeof first): string =>
    `In a checkout of ${quote(name)}, run git rebase --onto ${short(must(remoteTips[0]))} ${
      short(must(commits[0]).oid)
    }.`;
  return {
    description: `The remote's ${target.name} once had commits that it has since dropped: ${named}. ` +
      `They are in ${listed(holders.map(({ name }) => name))}.`,
    removal: remedy(`Take them out, and keep what came after. ${holders.slice(0, 5).map(rebase).join(" ")}`),
  };
}

/** The commits at which this clone has seen the remote's target. */
async function formerTips(context: Context, target: Target): Promise<string[]> {
  const { repo } = context;
  const view = await seenFromBranch(
    repo,
    target.ref,
    repo.settings.mayDifferByWorktree ? await listWorktrees(repo) : [],
  );
  const { remote, branch } = pushDestination(view.settings, target);
  const tracking = `${REMOTES}${remote}/${branch}`;
  const isTracked = isNamedRemote(view, remote) && (await pushAddresses(view, remote))[0] === remote;
  const log = isTracked ? (await readReflogs(repo, [tracking])).get(tracking) ?? [] : [];
  // A clone writes no entry, so its tip shows only as the old value of the oldest one.
  const cloned = log.at(-1)?.message.includes("forced-update")
    ? await resolveCommit(repo, `${tracking}@{${log.length}}`)
    : null;
  if (log.length > 0) return [...new Set([...log.map(({ oid }) => oid), ...cloned ? [cloned] : []])];

  // A remote that is given by its URL has no remote-tracking branch, and a bare repository no reflog.
  const refs = target.refs ?? await readRefs(repo);
  const landings = await listLandings(context, refs, "all");
  const pushed = landings.filter((journal) => journal.target === target.name && journal.push === "done");
  return [...pushed.map(({ candidate }) => candidate), isTracked && refs.tips.get(tracking)].flatMap((tip) =>
    tip || []
  );
}
