// Where a derivation stands: which steps are done, and what the next ones build on. Reads only.
import type { Context } from "../repo/context.ts";
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { lookUpCommits } from "../git/commits.ts";
import { missingObjects } from "../git/objects.ts";
import { branchRef, readRefs } from "../git/refs.ts";
import { type Resolved, resolveState } from "../resolver.ts";
import type { StateFormat } from "../system/state_file.ts";
import { count, listed, quote, short } from "../system/text.ts";
import { readDerivedBranch } from "./derived_branch.ts";
import type { Graph } from "./graph.ts";
import { costOf, originalOf } from "./message.ts";
import { sidePrefix, sideSteps, type Steps } from "./side_refs.ts";
import { DERIVE_STATE, type Memory, recall } from "./state.ts";
import { ALLIUM_STATE, recallAllium, type StateFiles } from "./state_source.ts";

/** What a run goes by: nothing, a state file, or the derived branch alone. */
export type DeriveMode = "fresh" | "state-file" | "branch";

export interface Position {
  mode: DeriveMode;
  tip: string | null;
  /** The original of the last step on the branch. */
  anchor: string | null;
  commitsBeyondAnchor: number;
  /** For each original that is done, the commit that its children's steps build on. */
  bases: Map<string, string>;
  /** The originals beyond the anchor whose steps move the branch. */
  spine: Set<string>;
  /** Finished steps that the branch does not reach, parents first. */
  waiting: Map<string, string>;
  /** What the side refs hold. */
  pinned: Steps;
  cost: number;
  unrecordedCost: number;
}

export async function findPosition(
  context: Context,
  graph: Graph,
  branch: string,
  files: StateFiles,
): Promise<Position> {
  const refs = await readRefs(context.repo, [branchRef(branch), sidePrefix(branch)]);
  const tip = refs.branch(branch) ?? null;
  const { state: memory } = await resolveMemory(context, graph, branch, files);
  const isCurrent = memory?.tips.includes(tip) ?? false;
  if (memory && !isCurrent) {
    const fact = tip === null ? "no longer exists" : `is at ${short(tip)}`;
    const recorded = memory.tips.at(-1);
    context.warn(
      `${branch} ${fact}, but ${files.allium ?? files.own} records ` +
        `${recorded ? `the tip ${short(recorded)}` : "no tip"}. The branch wins.`,
    );
  }
  const mode = isCurrent ? "state-file" : tip === null ? "fresh" : "branch";
  const unrecordedCost = mode === "fresh" ? 0 : memory?.unrecordedCost ?? 0;
  const derived = tip === null ? null : await readDerivedBranch(context.repo, graph, branch, tip);
  const anchor = derived?.anchor ?? null;
  const position: Position = {
    mode,
    tip,
    anchor,
    commitsBeyondAnchor: derived?.commitsBeyondAnchor ?? 0,
    bases: derived && tip ? basesUpTo(context, graph, derived.anchor, derived.bases, tip) : new Map(),
    spine: graph.spine(anchor),
    waiting: new Map(),
    pinned: sideSteps(refs, branch),
    cost: (derived?.cost ?? 0) + unrecordedCost,
    unrecordedCost,
  };
  if (mode === "fresh") return position;
  const offers = new Map([...position.pinned, ...(memory && isCurrent ? memory.steps : [])]);
  await adopt(context, graph, position, offers, derived?.commits ?? new Set());
  return position;
}

/** The refs are read in any case, as the branch always has the last word. */
function resolveMemory(
  context: Context,
  graph: Graph,
  branch: string,
  { own, allium }: StateFiles,
): Promise<Resolved<Memory>> {
  const from = <T>(file: string, format: StateFormat<T>, read: (stored: T) => Memory) =>
    resolveState(context, {
      file,
      format,
      fromFile(stored): Memory {
        const memory = read(stored);
        const outside = new Set(memory.originals.filter((oid) => !graph.has(oid)));
        if (outside.size > 0) throw outsideHistory(file, outside, memory.source);
        return memory;
      },
      fromRefs: () => Promise.resolve(null),
    });
  if (allium) return from(allium, ALLIUM_STATE, recallAllium);
  return from(own, DERIVE_STATE, (state) => {
    if (state.branch === branch) return recall(own, state);
    throw refusal(
      "bad-state-file",
      `${own} holds the state of ${state.branch}, not of ${branch}.`,
      remedy("Name another file with --state-file."),
    );
  });
}

function outsideHistory(file: string, outside: Set<string>, source: string | undefined): HoldfastError {
  return refusal(
    "state-outside-history",
    `The state file ${file} names commits that are not in the history being derived: ` +
      `${listed([...outside].map(short), 4)}. That history was rewritten, or is another one.`,
    remedy(
      "Restore the history, or name one that has those commits with --ref" +
        (source ? ` (the last run had --ref ${quote(source)}).` : "."),
    ),
    remedy(`Or delete the state file, to go by the branch alone: rm ${quote(file)}`),
  );
}

/** Every ancestor of the anchor is done, even one whose step was squashed away or never merged. */
function basesUpTo(
  context: Context,
  graph: Graph,
  anchor: string,
  mapped: Steps,
  tip: string,
): Map<string, string> {
  const done = graph.reach(anchor, "parents");
  const bases = new Map<string, string>();
  for (const { oid, parents, children } of graph.commits.values()) {
    if (!done.has(oid)) continue;
    const base = mapped.get(oid) ?? bases.get(parents[0] ?? "") ?? tip;
    bases.set(oid, base);
    if (!mapped.has(oid) && children.some((child) => !done.has(child))) {
      context.warn(`The branch has no step for ${short(oid)}. What forks there starts from ${short(base)}.`);
    }
  }
  return bases;
}

/** Counts those of the offered steps as done that build on nothing but what is done. */
async function adopt(
  context: Context,
  graph: Graph,
  position: Position,
  offers: Steps,
  known: Set<string>,
): Promise<void> {
  const { repo } = context;
  const wanted = [...offers].filter(([original]) => !position.bases.has(original)).map(([, oid]) => oid);
  if (wanted.length === 0) return;
  const missing = new Set(await missingObjects(repo, wanted));
  if (missing.size > 0) {
    context.warn(`git no longer has ${count(missing.size, "step")} that the state file names.`);
  }
  const commits = await lookUpCommits(repo, wanted.filter((oid) => !missing.has(oid)));
  let spineEnd = position.tip;
  for (const { oid: original, parents } of graph.commits.values()) {
    const step = commits.get(offers.get(original) ?? "");
    if (!step || originalOf(step.message) !== original) continue;
    if (!parents.every((oid) => position.bases.has(oid)) || !step.parents.every((oid) => known.has(oid))) {
      continue;
    }
    if (position.spine.has(original)) {
      // A step that does not follow the tip would leave out a fix by hand.
      if (spineEnd !== null && !step.parents.includes(spineEnd)) continue;
      spineEnd = step.oid;
    }
    known.add(step.oid);
    position.bases.set(original, step.oid);
    position.waiting.set(original, step.oid);
    position.cost += costOf(step.message);
  }
}
