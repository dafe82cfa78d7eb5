// The part of a plan that concerns stacks: which parents land first, and which lanes their parents keep back.
import type { Audit } from "../audit/audit_result.ts";
import { holdOn, holdsIn, holdWords, onHoldError } from "../audit/holds.ts";
import { logUpTo } from "../audit/ownership.ts";
import type { Refs } from "../git/refs.ts";
import { abortRemedy, landForReview, resumeRemedy } from "../records/commands.ts";
import {
  claimedLanes,
  hasOpenPullRequest,
  isOnlyQueued,
  type Journal,
  type JournalLane,
  journalLane,
} from "../records/journal.ts";
import { Landings } from "../records/landings.ts";
import { isRunning } from "../records/owner.ts";
import { leftOut } from "../records/transitions.ts";
import type { Context } from "../repo/context.ts";
import type { LaneGraph } from "../stack/graph.ts";
import { sharesOf } from "../stack/shares.ts";
import { staleError, staleIn, staleWords } from "../stack/stale.ts";
import { groupBy } from "../system/collections.ts";
import { holdfast, type HoldfastError, must, refusal, sentence } from "../system/errors.ts";
import { count, listed } from "../system/text.ts";
import { isSwept } from "./same_landing.ts";

export interface StackPlan {
  /** In landing order, with the parents that were not named. */
  lanes: JournalLane[];
  parents: Audit[];
  /** Set where another landing has one of those parents. */
  takenParent: HoldfastError | null;
}

export async function planStacks(
  context: Context,
  graph: LaneGraph,
  journal: Journal,
  judged: JournalLane[],
  refs: Refs,
): Promise<StackPlan> {
  const hasParents = judged.some(({ name }) => graph.parentOf(name));
  const landings = hasParents ? await Landings.read(context, refs) : undefined;
  const asked = leaveOutStacked(graph, journal, judged, landings);
  const added = parentsToAdd(graph, journal, asked);
  const parents = added.map(({ lane }) => lane);
  const lanes = graph.inOrder([...asked, ...parents]);
  return {
    lanes: withStacksMarked(graph, lanes),
    parents: added.map(({ audit }) => audit),
    takenParent: landings ? takenParentProblem(context, landings, parents) : null,
  };
}

/** The landing that has stopped with `parent`, or waits for its review. One that has the child too is the caller's own. */
function otherHolderOf(
  { repo }: Pick<Context, "repo">,
  landings: Landings | undefined,
  parent: string,
  children: string[],
): Journal | undefined {
  const { journal, lanes = [] } = landings?.holderOf(parent) ?? {};
  const isOther = journal && !children.some((child) => lanes.includes(child));
  return isOther && !isOnlyQueued(journal) && !isRunning(repo, journal.id) ? journal : undefined;
}

function takenParentProblem(
  context: Context,
  landings: Landings,
  parents: JournalLane[],
): HoldfastError | null {
  for (const { name, parentOf = [] } of parents) {
    const other = otherHolderOf(context, landings, name, parentOf);
    if (!other) continue;
    const isInReview = hasOpenPullRequest(other);
    return refusal(
      "landing-open",
      `${listed(parentOf)} is stacked on ${name}, which ${
        isInReview ? "is in review, in" : "is part of"
      } the open landing ${other.id}.`,
      ...isInReview
        ? [
          holdfast(["wait", other.id], "waits for the merge; then run the same command again"),
          sentence(
            `Or, to add ${listed(parentOf)} to that pull request: `,
            holdfast([...landForReview(other), ...parentOf]),
          ),
        ]
        : [resumeRemedy(other.id, "finish that landing first"), abortRemedy(other)],
    ).withDetails({ parent: name });
  }
  return null;
}

function withStacksMarked(graph: LaneGraph, lanes: JournalLane[]): JournalLane[] {
  const claimed = claimedLanes({ lanes });
  const marked = new Set(claimed.flatMap(({ name }) => {
    const below = graph.below(name);
    return below.length > 0 ? [name, ...below.map((lower) => lower.name)] : [];
  }));
  return lanes.map((lane) => marked.has(lane.name) && !lane.isLeftOut ? { ...lane, isInStack: true } : lane);
}

/** Leaves out each lane that would bring in commits which may not land. One that was named refuses the landing instead. */
function leaveOutStacked(
  graph: LaneGraph,
  { request }: Journal,
  lanes: JournalLane[],
  landings?: Landings,
): JournalLane[] {
  const { history } = graph;
  const claimedTips = new Set(claimedLanes({ lanes }).map(({ tip }) => tip));
  const out = lanes.filter(({ hasWork, state }) => hasWork || state === "held");
  const outNames = new Set(out.map(({ name }) => name));
  const outAt = new Map(out.filter(({ tip }) => !claimedTips.has(tip)).map(({ tip, name }) => [tip, name]));
  const obstacleOf = ({ name, tip }: JournalLane): string | undefined => {
    const isOptional = isSwept(request, name);
    const stale = staleIn(graph.below(name));
    if (stale) return isOptional || request.skipFailing ? staleWords(stale) : undefined;
    const carried = graph.carriedBy(name);
    for (const other of carried) {
      const hold = holdOn(history.repo, other);
      if (hold) return isOptional ? `is stacked on ${other}, which is ${holdWords(hold)}` : undefined;
    }
    const taken = carried.find((other) => isOptional && otherHolderOf(history, landings, other, [name]));
    if (taken) return `is stacked on ${taken}, which another landing has`;
    const [lower = carried.find((other) => outNames.has(other))] = outAt.size === 0
      ? []
      : history.beyondTarget(tip).commits.flatMap(({ oid }) => outAt.get(oid) ?? []);
    return lower && `is stacked on ${lower}, which is left out`;
  };
  return lanes.map((lane) => {
    const obstacle = !lane.isLeftOut && obstacleOf(lane);
    return obstacle ? { ...lane, ...leftOut("skipped", `it ${obstacle}`) } : lane;
  });
}

interface AddedParent {
  lane: JournalLane;
  audit: Audit;
}

/** The parents that were not named, each up to the newest commit that a claimed lane has of it. */
function parentsToAdd(graph: LaneGraph, { request }: Journal, lanes: JournalLane[]): AddedParent[] {
  const { history } = graph;
  const claimed = claimedLanes({ lanes });
  const present = new Set([...claimed, ...request.exclude].map(({ name }) => name));
  const claimedTips = new Set(claimed.map(({ tip }) => tip));
  const names = new Set(claimed.map(({ name }) => name));
  const needs = graph.audits.filter(({ name }) => names.has(name) && !staleIn(graph.below(name)))
    .flatMap((child) =>
      graph.below(child.name).map((parent) => ({ child, parent, upTo: parent.commits.at(-1) ?? "" }))
    )
    // A copy of a parent that was named lands the parent's commits under its own name.
    .filter(({ parent, upTo }) =>
      parent.state === "open" && upTo && !present.has(parent.name) && !claimedTips.has(upTo)
    );
  const found = Array.from(groupBy(needs, ({ parent }) => parent.name), ([name, own]) => {
    const tip = must(history.parentsFirst(own.map(({ upTo }) => upTo)).at(-1));
    const { child, parent } = must(own.find(({ upTo }) => upTo === tip));
    return { name, tip, child, log: logUpTo(parent.log, tip), parentOf: own.map(({ child }) => child.name) };
  });
  const copied = graph.audits.flatMap(({ copied }) => copied ?? []);
  const shares = sharesOf(history, found.length > 0 ? graph.inOrder([...claimed, ...found]) : [], copied);
  return found.map(({ name, tip, child, log, parentOf }) => {
    const ahead = must(shares.get(name)).commits.length;
    const evidence = `${count(ahead, "commit")} to land, as the parent of ${listed(parentOf, 3)}`;
    // The child has the parent's commits, so the child's audit answers for what the target has lost of them.
    // Only the child may have merged the target since a lower lane landed as a copy.
    const landed = graph.below(child.name).find(({ state }) => state === "landed")?.commits.at(-1);
    const above = landed ? history.beyondTarget(tip, history.ancestors([landed])).commits : [];
    const isOnCopy = landed && above.every(({ parents }) => parents.length === 1);
    const audit: Audit = {
      ...child,
      ...isOnCopy && { copied: landed, mergesFromCopy: true },
      name,
      tip,
      hasBranch: true,
      earlierTips: undefined,
      state: "ready",
      evidence,
      ahead,
      isAdopted: false,
      lost: [],
      log,
    };
    return { audit, lane: { ...journalLane(audit), reason: evidence, parentOf } };
  });
}

/** Refuses a lane that is on hold, or that would bring in the commits of one. */
export function holdProblem(
  graph: LaneGraph,
  lanes: readonly JournalLane[],
  target: string,
): HoldfastError | null {
  const problems = new Map<string, string>();
  const holdOf = holdsIn(graph.history.repo);
  for (const { name } of lanes.filter(({ isLeftOut, parentOf }) => !isLeftOut && !parentOf)) {
    for (const one of [name, ...graph.carriedBy(name)].filter((one) => !problems.has(one))) {
      const hold = holdOf(one);
      const subject = one === name ? name : `${name} is stacked on ${one}, which`;
      if (hold) problems.set(one, `${subject} is ${holdWords(hold)}.`);
    }
  }
  return problems.size > 0 ? onHoldError([...problems.values()], [...problems.keys()], target) : null;
}

/** Refuses a lane whose parent was rewritten or dropped. */
export function staleProblem(
  graph: LaneGraph,
  lanes: readonly JournalLane[],
  target: string,
): HoldfastError | null {
  for (const { name } of claimedLanes({ lanes })) {
    const below = graph.below(name);
    const stale = staleIn(below);
    if (stale) {
      return staleError(name, below, stale, `Those commits cannot land on ${target}.`);
    }
  }
  return null;
}

/** Whether a lane whose commits the plan lands with another's has been dropped or put on hold since. */
export function hasLostParent(graph: LaneGraph | undefined, journal: Journal, refs: Refs): boolean {
  if (!graph) return false;
  return claimedLanes(journal).some(({ name, parentOf }) =>
    (parentOf && refs.lane(name) === undefined) ||
    graph.carriedBy(name).some((other) => holdOn(graph.history.repo, other))
  );
}
