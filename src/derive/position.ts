// Works out which steps are done, and what the next ones build on. Nothing here writes.
import { lookUpCommits } from "../git/commits.ts";
import { missingObjects } from "../git/objects.ts";
import { branchRef, readRefs } from "../git/refs.ts";
import type { Context } from "../repo/context.ts";
import { type Resolved, resolveState } from "../resolver.ts";
import type { StateFile } from "../store/state_file.ts";
import { type HoldfastError, refusal, type Remedy, remedy } from "../system/errors.ts";
import { count, listed, quote, short } from "../system/text.ts";
import { type DerivedBranch, goOnRemedy, readDerivedBranch } from "./derived_branch.ts";
import type { SourceGraph } from "./graph.ts";
import { costOf, originalOf } from "./message.ts";
import { type DerivedCommits, sidePrefix, sideSteps } from "./side_refs.ts";
import { DERIVE_STATE, type SavedProgress, savedProgressOf } from "./state.ts";
import { alliumFile, alliumProgressOf, type StateFiles } from "./state_source.ts";

/** Where a run learns which steps are done: nowhere, from a state file, or from the derived branch alone. */
export type DeriveMode = "fresh" | "state-file" | "branch";

export interface DerivePosition {
  mode: DeriveMode;
  tip: string | null;
  /** The original of the last step on the branch. */
  anchor: string | null;
  commitsBeyondAnchor: number;
  /** For each original that is done, the commit that its children's steps build on. */
  bases: Map<string, string>;
  /** The originals after the anchor whose steps move the branch. Other steps wait under side refs. */
  pathToHead: Set<string>;
  /** Finished steps that the branch does not reach, parents first. */
  waiting: Map<string, string>;
  /** The steps that have side refs. */
  pinned: Map<string, string>;
  cost: number;
  unrecordedCost: number;
}

export async function findPosition(
  context: Context,
  graph: SourceGraph,
  branch: string,
  files: StateFiles,
): Promise<DerivePosition> {
  const refs = await readRefs(context.repo, [branchRef(branch), sidePrefix(branch)]);
  const tip = refs.branch(branch) ?? null;
  const { state: saved } = await readSavedProgress(context, branch, files);
  const isCurrent = saved?.tips.includes(tip) ?? false;
  const outside = new Set(saved?.originals.filter((oid) => !graph.has(oid)));
  // Once the branch has been moved back, our own state file is only stale. allium-evolve's is never replaced.
  if (outside.size > 0 && (isCurrent || files.allium)) {
    const goOn = tip === null ? null : await goOnRemedy(context.repo, graph, branch, tip);
    throw outsideHistory(files.allium ?? files.own, outside, saved?.source, goOn);
  }
  if (saved && !isCurrent) {
    const fact = tip === null ? "no longer exists" : `is at ${short(tip)}`;
    const recorded = saved.tips.at(-1);
    context.warn(
      `${branch} ${fact}, but ${files.allium ?? files.own} records ` +
        `${recorded ? `the tip ${short(recorded)}` : "no tip"}. The branch wins.`,
    );
  }
  const mode = isCurrent ? "state-file" : tip === null ? "fresh" : "branch";
  const unrecordedCost = mode === "fresh" ? 0 : saved?.unrecordedCost ?? 0;
  const derived = tip === null ? null : await readDerivedBranch(context.repo, graph, branch, tip);
  const anchor = derived?.anchor ?? null;
  const position: DerivePosition = {
    mode,
    tip,
    anchor,
    commitsBeyondAnchor: derived?.commitsBeyondAnchor ?? 0,
    bases: derived ? basesUpTo(context, graph, derived) : new Map(),
    pathToHead: graph.pathToHead(anchor),
    waiting: new Map(),
    pinned: sideSteps(refs, branch),
    cost: (derived?.cost ?? 0) + unrecordedCost,
    unrecordedCost,
  };
  if (mode === "fresh") return position;
  const candidates = new Map([...position.pinned, ...(saved && isCurrent ? saved.steps : [])]);
  await addFinishedSteps(context, graph, position, candidates, derived?.commits ?? new Set());
  return position;
}

/** Reads the state file. `fromRefs` gives nothing, because `findPosition` reads the branch itself. */
function readSavedProgress(
  context: Context,
  branch: string,
  { own, allium }: StateFiles,
): Promise<Resolved<SavedProgress>> {
  const from = <T extends object>(file: StateFile<T>, fromFile: (stored: T) => SavedProgress) =>
    resolveState(context, { file, fromFile, fromRefs: () => Promise.resolve(null) });
  if (allium) return from(alliumFile(allium), alliumProgressOf);
  return from(DERIVE_STATE.at(own), (state) => {
    if (state.branch === branch) return savedProgressOf(own, state);
    throw refusal(
      "bad-state-file",
      `${own} holds the state of ${state.branch}, not of ${branch}.`,
      remedy("Name another file with --state-file."),
    );
  });
}

function outsideHistory(
  file: string,
  outside: Set<string>,
  source: string | undefined,
  goOn: Remedy | null,
): HoldfastError {
  return refusal(
    "state-outside-history",
    `The state file ${file} names commits that are not in the history being derived: ` +
      `${listed([...outside].map(short), 4)}. That history was rewritten, or is another one.`,
    ...goOn ? [goOn] : [],
    remedy(
      "If that was not meant, restore the history, or name one that has those commits with --ref" +
        (source ? ` (the last run had --ref ${quote(source)}).` : "."),
    ),
    remedy(`Or delete the state file, to go by the branch alone: rm ${quote(file)}`),
  );
}

/** The bases of the anchor and its ancestors. All count as done, even if a step was squashed away. */
function basesUpTo(context: Context, graph: SourceGraph, derived: DerivedBranch): Map<string, string> {
  const done = graph.reach(derived.anchor, "parents");
  const bases = new Map<string, string>();
  for (const { oid, parents, children } of graph.commits.values()) {
    if (!done.has(oid)) continue;
    const base = derived.bases.get(oid) ?? bases.get(parents[0] ?? "") ?? derived.tip;
    bases.set(oid, base);
    if (!derived.bases.has(oid) && children.some((child) => !done.has(child))) {
      context.warn(`The branch has no step for ${short(oid)}. What forks there starts from ${short(base)}.`);
    }
  }
  return bases;
}

/** Adds to `position` each candidate step whose parents are all done. */
async function addFinishedSteps(
  context: Context,
  graph: SourceGraph,
  position: DerivePosition,
  candidates: DerivedCommits,
  known: Set<string>,
): Promise<void> {
  const { repo } = context;
  const wanted = [...candidates].filter(([original]) => !position.bases.has(original)).map(([, oid]) => oid);
  if (wanted.length === 0) return;
  const missing = new Set(await missingObjects(repo, wanted));
  if (missing.size > 0) {
    context.warn(`git no longer has ${count(missing.size, "step")} that the state file names.`);
  }
  const commits = await lookUpCommits(repo, wanted.filter((oid) => !missing.has(oid)));
  let pathEnd = position.tip;
  for (const { oid: original, parents } of graph.commits.values()) {
    const step = commits.get(candidates.get(original) ?? "");
    if (!step || originalOf(step.message) !== original) continue;
    if (!parents.every((oid) => position.bases.has(oid)) || !step.parents.every((oid) => known.has(oid))) {
      continue;
    }
    if (position.pathToHead.has(original)) {
      // Skip a step that does not build on the tip: it would drop a manual commit.
      if (pathEnd !== null && !step.parents.includes(pathEnd)) continue;
      pathEnd = step.oid;
    }
    known.add(step.oid);
    position.bases.set(original, step.oid);
    position.waiting.set(original, step.oid);
    position.cost += costOf(step.message);
  }
}
