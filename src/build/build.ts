// Builds the candidate in the object store: no checkout is touched, and no side is ever picked.
import type { History } from "../audit/history.ts";
import { addTrailers } from "../audit/trailers.ts";
import { type Claim, type Conflict, copiedTips } from "../claim/claim.ts";
import { subjectOf } from "../git/commits.ts";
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
import { Chain, type Link } from "./chain.ts";
import { Guesses } from "./guesses.ts";
import { MergeGuesser } from "./merge_guesser.ts";
import { readPicksAhead, type Replay, replayLanes } from "./replay.ts";
import { type Step, type Steps, stepsOf } from "./steps.ts";

export interface BuildOptions {
  who: Signatures;
  /** For each merge or squash commit. */
  message?: string;
  /** Goes on without a lane that conflicts. Without it, a conflict leaves no candidate. */
  skipConflicts: boolean;
  /** Never signs: for a candidate that will not be published. */
  isRehearsal?: boolean;
  /** Hears of the candidate while git is still confirming it, so that other work can start. */
  onLikely?: (candidate: string) => void;
}

/** The candidate as it stands after one lane. */
export interface Stage extends Written {
  lane: string;
}

export interface Built {
  /** The old tip where nothing had to be done, or a conflict stopped the build. */
  candidate: Written;
  stages: Stage[];
  conflicts: Conflict[];
  /** Each lane that is left out because it is stacked on one that conflicts, and that one. */
  skipped: Map<string, string>;
  stackedOn: Steps["stackedOn"];
}

type Pass = BuildOptions & { guesses: Guesses };

type CommitDraft = Omit<NewCommit, "parents"> & { lane: string; merged?: string };

export async function build(
  context: Context,
  history: History,
  claim: Claim,
  options: BuildOptions,
): Promise<Built> {
  const hopeful = new Guesses(context.repo, true);
  try {
    const built = await buildWith(context, history, claim, { ...options, guesses: hopeful });
    if (built.conflicts.length === 0 && !hopeful.mayMeetDriver) options.onLikely?.(built.candidate.oid);
    if (await hopeful.haveAllHeld()) return built;
  } catch (error) {
    if (await hopeful.haveAllHeld()) throw error;
  }
  return await buildWith(context, history, claim, { ...options, guesses: new Guesses(context.repo, false) });
}

async function buildWith(context: Context, history: History, claim: Claim, options: Pass): Promise<Built> {
  const plan = await stepsOf(history, claim);
  const messageOf = (step: Step): string => mergeMessage(claim, step, options.message);
  if (claim.strategy === "rebase") readPicksAhead(history, plan.steps);
  const guesser = await MergeGuesser.of(context.repo, plan.steps);
  const chain = new Chain(context, history, claim, plan, guesser, { ...options, messageOf });
  await chain.build();
  options.guesses.submit();
  const { conflicts, skipped } = chain;
  const isStopped = conflicts.length > 0 && !options.skipConflicts;
  // A lane whose merge conflicts does not bring its lost content back either.
  if (!isStopped && chain.links.some(({ step }) => conflicts.some(({ lane }) => lane === step.lane.name))) {
    const lanes = claim.lanes.filter(({ name }) =>
      !skipped.has(name) && !conflicts.some(({ lane }) => lane === name)
    );
    const rest = await buildWith(context, history, { ...claim, lanes }, options);
    return {
      ...rest,
      conflicts: [...conflicts, ...rest.conflicts],
      skipped: new Map([...skipped, ...rest.skipped]),
    };
  }

  const commits = isStopped ? [] : await commitChain(context, history, claim, chain.links, options);
  const stages = commits.filter(({ lane }, at) => lane !== commits[at + 1]?.lane);
  const candidate = stages.at(-1) ?? history.commit(claim.before);
  return { candidate, stages, conflicts, skipped, stackedOn: plan.stackedOn };
}

/** The chain's trees, as the commits that the strategy asks for. */
async function commitChain(
  { repo }: Context,
  history: History,
  claim: Claim,
  links: Link[],
  options: Pass,
): Promise<Stage[]> {
  const isSigned = signsCommits(repo) && !options.isRehearsal;
  if (claim.strategy === "merge" && !isSigned && copiedTips(claim).length === 0) {
    return links.map(({ oid, tree, step }) => ({ oid, tree, lane: step.lane.name }));
  }
  const merges = links.filter(({ step }) => step.kind === "merge");
  const replays = new Map(
    claim.strategy === "rebase"
      ? (await replayLanes(history, merges, options.guesses)).map((r) => [r.link, r])
      : [],
  );
  const drafts = links.flatMap((link): CommitDraft[] => {
    const { step, tree } = link;
    const replay = replays.get(link);
    if (replay) return copies(history, claim, replay);
    if (step.kind === "merge" && claim.strategy === "squash") return [squash(claim, link, options.message)];
    const merged = step.kind === "merge" ? step.lane.tip : undefined;
    return [{ lane: step.lane.name, tree, merged, message: mergeMessage(claim, step, options.message) }];
  });
  const commits = drafts.map((draft, at): NewCommit => (
    { ...draft, parents: [at === 0 ? claim.before : at - 1, ...draft.merged ? [draft.merged] : []] }
  ));
  const written = await (isSigned ? writeUserCommits : writeCommits)(repo, commits, options.who);
  return written.map((commit, at) => ({ ...commit, lane: must(drafts[at]).lane }));
}

function mergeMessage({ id }: Claim, { lane, kind }: Step, given: string | undefined): string {
  if (kind === "merge") {
    return addTrailers(given ?? `Merge branch '${lane.name}'`, { landing: id, original: [lane.tip] });
  }
  return addTrailers(`Reapply '${lane.name}'`, { landing: id, restores: [must(lane.restoration).of] });
}

function squash(
  { id }: Claim,
  { step: { lane, commits }, tree }: Link,
  given: string | undefined,
): CommitDraft {
  const plain = commits.filter(({ parents }) => parents.length < 2);
  const work = plain.length > 0 ? plain : commits;
  const first = must(work[0]);
  const person = (author: string): string => author.slice(0, author.lastIndexOf(">") + 1);
  const others = [...new Set(work.map(({ author }) => person(author)))].slice(1);
  const summary = work.length === 1
    ? first.message
    : `Squash branch '${lane.name}'\n\n${work.map((commit) => `* ${subjectOf(commit)}`).join("\n")}`;
  const text = [(given ?? summary).trimEnd(), others.map((other) => `Co-authored-by: ${other}`).join("\n")]
    .join("\n\n");
  return {
    lane: lane.name,
    tree,
    author: first.author,
    message: addTrailers(text, { landing: id, original: [lane.tip] }),
  };
}

/** As `git rebase` does, this drops a commit that has become empty and keeps one that always was. */
function copies(history: History, { id }: Claim, { link, picks, trees }: Replay): CommitDraft[] {
  const { lane, commits } = link.step;
  const replayed = picks.map((pick, at) => ({ pick, tree: must(trees[at]) }));
  const kept = replayed.filter(({ pick: { parents: [parent], tree: own }, tree }, at) =>
    tree !== (trees[at - 1] ?? link.previous.tree) || (parent !== undefined && history.tree(parent) === own)
  );
  // One commit always stays, to say that the lane has landed.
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
    }),
  }));
}
