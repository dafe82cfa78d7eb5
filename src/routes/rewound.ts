// Refuses to push commits that the remote's target once had and has dropped. Someone may have taken a secret out.
import { type Commit, readCommits, subjectOf } from "../git/commits.ts";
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
import { findMatches, type Match } from "./dropped_copies.ts";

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

/** The dropped commits that the branches have, as they were or as copies, in words, and how to take them out. */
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

  const droppedIds = new Set(dropped.map(({ oid }) => oid));
  const isDropped = ({ oid }: Commit): boolean => droppedIds.has(oid);
  const unpushed = await mapLimited(
    incoming,
    ({ tip }) => readCommits(repo, [tip, ...notOnRemote], ["--topo-order"]),
  );
  const others = unpushed.map((commits) => commits.filter((commit) => !isDropped(commit)));
  const copies = await findMatches(repo, dropped, remoteTips, others);
  const holders = incoming.map(({ name }, at) => {
    const same = must(unpushed[at]).filter(isDropped)
      .map((commit): Match => ({ oid: commit.oid, dropped: commit, coversAncestors: true }));
    return { name, matches: [...must(copies[at]), ...same] };
  }).filter(({ matches }) => matches.length > 0);
  const [first] = holders;
  if (!first) return null;
  const named = new Set(first.matches.map(({ dropped }) => `${short(dropped.oid)} "${subjectOf(dropped)}"`));
  const ways = holders.slice(0, 5).map(({ name, matches }) =>
    `In a checkout of ${quote(name)}, ${howToRemove(matches, must(remoteTips[0]))}.`
  );
  return {
    description:
      `The remote's ${target.name} once had commits that it has since dropped: ${listed(named, 3)}. ` +
      `They are in ${listed(holders.map(({ name }) => name))}.`,
    removal: remedy(`Take them out, and keep what came after. ${ways.join(" ")}`),
  };
}

/** `--onto` leaves out all that is below the newest match, so it is not advised where other work is there. */
function howToRemove(matches: readonly Match[], remoteTip: string): string {
  const { oid, coversAncestors } = must(matches[0]);
  return coversAncestors
    ? `run git rebase --onto ${short(remoteTip)} ${short(oid)}`
    : `drop ${listed(matches.map((one) => short(one.oid)))} with git rebase --interactive ${
      short(remoteTip)
    }`;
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
