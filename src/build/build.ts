// This folder builds the candidate: the commit that a landing puts on the target. It writes only objects.
// steps.ts lists the merges, chain.ts makes them, and this file turns their trees into commits.
import type { History } from "../audit/history.ts";
import { addTrailers, readLandingTrailers, splitTrailers } from "../audit/trailers.ts";
import { type Claim, type Conflict, copiedTips } from "../claim/claim.ts";
import { lines } from "../git/process.ts";
import type { Signatures } from "../git/repository.ts";
import {
  type NewCommit,
  signsCommits,
  writeCommits,
  writeUserCommits,
  type Written,
} from "../git/write_commits.ts";
import type { Context } from "../repo/context.ts";
import { must } from "../system/errors.ts";
import { Chain, type ChainOptions, type Link } from "./chain.ts";
import { Guesses } from "./guesses.ts";
import { MergeGuesser } from "./merge_guesser.ts";
import { laneTrailers, mergeMessage, squashMessage, workOf } from "./messages.ts";
import { readPicksAhead, type Replay, replayLanes } from "./replay.ts";
import { type Step, type Steps, stepsOf } from "./steps.ts";

export interface BuildOptions extends Pick<ChainOptions, "rules"> {
  who: Signatures;
  /** The template for the message of each merge or squash commit. */
  message?: string;
  /** Leaves out a lane that conflicts. Otherwise the build stops at the first conflict. */
  skipConflicts: boolean;
  /** The candidate will not be published, so its commits are not signed. */
  isTrial?: boolean;
  /** Judges, and may edit, the message of each merge and squash. */
  messageHook?: (message: string, lane: string) => Promise<string>;
  /** Called with the candidate before git has confirmed the guessed merges. The result may differ. */
  onUnconfirmed?: (candidate: string) => void;
}

/** The last commit that was built for one lane. */
export interface Stage extends Written {
  lane: string;
}

export interface Built {
  /** The target's old tip, if there was nothing to merge or a conflict stopped the build. */
  candidate: Written;
  stages: Stage[];
  conflicts: Conflict[];
  /** The merges that conflicted, and that a rule or someone has resolved. */
  resolved: Link[];
  /** Maps each lane that was left out to the conflicting lane that it is stacked on. */
  skipped: Map<string, string>;
  stackedOn: Steps["stackedOn"];
}

type Attempt = BuildOptions & { guesses: Guesses };

type PlannedCommit = Omit<NewCommit, "parents"> & {
  lane: string;
  mergedTips?: string[];
  isForHook?: boolean;
};

/** Builds on guessed merges without waiting for git. If git rejects one, builds again and waits for each. */
export async function build(
  context: Context,
  history: History,
  claim: Claim,
  options: BuildOptions,
): Promise<Built> {
  const deferred = new Guesses(context.repo, true);
  try {
    const built = await buildWith(context, history, claim, { ...options, guesses: deferred });
    const hasConflicted = built.conflicts.length > 0 || built.resolved.length > 0;
    if (!hasConflicted && !deferred.mayNeedDriver) options.onUnconfirmed?.(built.candidate.oid);
    if (await deferred.wereAllRight()) return built;
  } catch (error) {
    if (await deferred.wereAllRight()) throw error;
  }
  return await buildWith(context, history, claim, { ...options, guesses: new Guesses(context.repo, false) });
}

async function buildWith(context: Context, history: History, claim: Claim, options: Attempt): Promise<Built> {
  const plan = await stepsOf(history, claim);
  const messageOf = (step: Step): string => mergeMessage(claim, step, options.message);
  if (claim.strategy === "rebase") readPicksAhead(history, plan.steps);
  const guesser = await MergeGuesser.of(context.repo, plan.steps);
  const chain = new Chain(context, history, claim, plan, guesser, { ...options, messageOf });
  await chain.build();
  options.guesses.submit();
  const { conflicts, skipped } = chain;
  const isStopped = conflicts.length > 0 && !options.skipConflicts;
  const conflicting = new Set(conflicts.map(({ lane }) => lane));
  // If a lane's lost content was restored and its merge then conflicted, build again without that lane.
  if (!isStopped && chain.links.some(({ step }) => conflicting.has(step.lane.name))) {
    const lanes = claim.lanes.filter(({ name }) => !skipped.has(name) && !conflicting.has(name));
    const rest = await buildWith(context, history, { ...claim, lanes }, options);
    for (const [lane, below] of rest.skipped) skipped.set(lane, below);
    return { ...rest, conflicts: [...conflicts, ...rest.conflicts], skipped };
  }

  const commits = isStopped ? [] : await commitChain(context, history, claim, chain.links, options);
  const stages = commits.filter(({ lane }, at) => lane !== commits[at + 1]?.lane);
  const candidate = stages.at(-1) ?? history.commit(claim.before);
  const resolved = chain.links.filter(({ step }) => step.resolution || step.settlement);
  return { candidate, stages, conflicts, resolved, skipped, stackedOn: plan.stackedOn };
}

/** Writes the commits that the strategy asks for. The chain's own commits serve for unsigned merges. */
async function commitChain(
  { repo }: Context,
  history: History,
  claim: Claim,
  links: Link[],
  options: Attempt,
): Promise<Stage[]> {
  const isSigned = signsCommits(repo) && !options.isTrial;
  if (claim.strategy === "merge" && !isSigned && !options.messageHook && copiedTips(claim).length === 0) {
    return links.map(({ oid, tree, step }) => ({ oid, tree, lane: step.lane.name }));
  }
  const merges = links.filter(({ step }) => step.kind === "merge");
  const replays = claim.strategy === "rebase" ? await replayLanes(history, merges, options.guesses) : [];
  const replayOf = new Map(replays.map((replay) => [replay.link, replay]));
  const planned = links.flatMap((link): PlannedCommit[] => {
    const { step, tree } = link;
    const replay = replayOf.get(link);
    if (replay) return rebased(history, claim, replay);
    if (step.kind === "merge" && claim.strategy === "squash") return [squash(claim, link, options.message)];
    const message = mergeMessage(claim, step, options.message);
    const mergedTips = step.kind === "merge" ? [step.lane.tip] : [];
    return [{ lane: step.lane.name, tree, message, mergedTips, isForHook: step.kind === "merge" }];
  });
  for (const commit of planned) {
    if (!commit.isForHook || !options.messageHook) continue;
    const message = must(commit.message);
    commit.message = keepingTrailers(message, await options.messageHook(message, commit.lane));
  }
  const commits = planned.map(({ mergedTips = [], ...commit }, at): NewCommit => (
    { ...commit, parents: [at === 0 ? claim.before : at - 1, ...mergedTips] }
  ));
  const written = await (isSigned ? writeUserCommits : writeCommits)(repo, commits, options.who);
  return written.map((commit, at) => ({ ...commit, lane: must(planned[at]).lane }));
}

function squash(claim: Claim, { step, tree }: Link, template?: string): PlannedCommit {
  const { author } = must(workOf(step)[0]);
  return {
    lane: step.lane.name,
    tree,
    author,
    message: squashMessage(claim, step, template),
    isForHook: true,
  };
}

/** A hook's `edited` message. The landing's trailers move to its end, if the hook has put other text after them. */
function keepingTrailers(original: string, edited: string): string {
  if (JSON.stringify(readLandingTrailers(edited)) === JSON.stringify(readLandingTrailers(original))) {
    return edited;
  }
  const { trailers } = splitTrailers(original);
  const text = edited.split("\n").filter((line) => !trailers.includes(line)).join("\n").trimEnd();
  return `${text}\n\n${lines(trailers)}`;
}

/** Like `git rebase`, this drops a commit that became empty, and keeps one that was empty before. */
function rebased(history: History, { id }: Claim, { link, picks, trees }: Replay): PlannedCommit[] {
  const { lane, commits } = link.step;
  const replayed = picks.map((pick, at) => ({ pick, tree: must(trees[at]) }));
  const kept = replayed.filter(({ pick: { parents: [parent], tree: own }, tree }, at) =>
    tree !== (trees[at - 1] ?? link.previous.tree) || (parent !== undefined && history.tree(parent) === own)
  );
  // One commit always stays, because its trailers record that the lane has landed.
  if (kept.length === 0) kept.push({ pick: history.commit(lane.tip), tree: link.tree });
  const copied = new Set(kept.map(({ pick }) => pick.oid));
  const covers = commits.map(({ oid }) => oid).filter((oid) => !copied.has(oid));
  return kept.map(({ pick, tree }, at) => ({
    lane: lane.name,
    tree,
    author: pick.author,
    message: addTrailers(pick.message, {
      landing: id,
      original: [pick.oid],
      covers: at === kept.length - 1 ? covers : [],
      ...laneTrailers(lane),
    }),
  }));
}
