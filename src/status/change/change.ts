// Summarises a staged change: its stage, which of its slices are done, and what to do next.
import { dirname, join, relative, resolve } from "../../deps.ts";
import type { Commit } from "../../git/commits.ts";
import type { Repository } from "../../git/repository.ts";
import { isWithin } from "../../system/files.ts";
import { printable } from "../../system/text.ts";
import type { NextStep } from "../next_step.ts";
import { orWarn, type Warn } from "../or_warn.ts";
import { evidenceOf, type PlanReview, type PlanSlice, reviewOf, slicesOf } from "./documents.ts";
import { CURRENT_FILE, type ProjectFile, readInProject } from "./project.ts";
import { commitsOfChange, type Mismatch, mismatchesOf, reconcileSlices, type Slice } from "./slices.ts";
import type { Artifact, ChangeState } from "./state.ts";

/** Where a staged change stands. Paths are from the project's root. */
export interface ChangeStatus {
  /** The active change. */
  name: string;
  /** As its state has it: `frame`, `plan`, `execute`, `verify`, `verified` or `complete`. */
  stage: string;
  /** Whether it is verified, and no stale pointer or review asks for more work. */
  complete: boolean;
  /** The artifacts that were loaded, in order. */
  artifacts: string[];
  /** The plan's slices, and those that only a commit names. */
  slices: Slice[];
  /** The ids of the slices that are done. */
  slicesDone: string[];
  /** Where `slicesDone` comes from. Commits are used in execute and verify, if there is a repository. */
  doneBy: "commits" | "plan";
  /** The first slice of the plan that is not done. */
  nextSlice: string | null;
  /** In execute and verify: the uncommitted files, which are taken for the work of the next slice. */
  inFlight: string[];
  /** Where the plan and the commits disagree. */
  mismatches: Mismatch[];
  /** What holds the change up, in words. */
  blocked: string[];
  /** The engineering review, once there is a verdict. */
  review: PlanReview | null;
  /** Stale pointers and absent artifacts, in words. */
  missing: string[];
  /** The change's next step. The status's own `next` may name something more urgent. */
  next: NextStep | null;
}

const ALL: Artifact[] = ["spec", "design", "plan"];

/** For each stage: the artifacts that are read, and those that must exist. */
const STAGES = new Map<string, { loads: Artifact[]; needs: Artifact[] }>([
  ["frame", { loads: ["spec"], needs: [] }],
  ["plan", { loads: ALL, needs: ["spec"] }],
  ["execute", { loads: ALL, needs: ["spec", "plan"] }],
  ["verify", { loads: ["spec", "plan"], needs: ["spec", "plan"] }],
  ["verified", { loads: ["plan"], needs: ["plan"] }],
  ["complete", { loads: ["plan"], needs: ["plan"] }],
]);

export function isBeingBuilt({ stage }: Pick<ChangeState, "stage">): boolean {
  return stage === "execute" || stage === "verify";
}

export interface ChangeProject {
  root: string;
  repo: Repository | null;
  warn: Warn;
  /** The uncommitted files under `root`. */
  dirtyFiles(): Promise<string[]>;
}

export async function summariseChange(project: ChangeProject, state: ChangeState): Promise<ChangeStatus> {
  const { name, stage, pointers } = state;
  const { loads = ALL, needs = [] } = STAGES.get(stage) ?? {};
  const missing = STAGES.has(stage) ? [] : [`${CURRENT_FILE} has the unknown stage "${stage}"`];
  const texts = new Map<Artifact, string>();
  for (const artifact of ALL) {
    const pointer = pointers[artifact];
    if (pointer === null) {
      if (needs.includes(artifact)) missing.push(`canonical_${artifact} is not set`);
      continue;
    }
    const reading = readPointer(project, pointer);
    if (reading.kind === "read") texts.set(artifact, reading.text);
    else missing.push(`canonical_${artifact} is stale: ${pointer} ${reading.problem}`);
  }

  const plan = loads.includes("plan") ? texts.get("plan") ?? "" : "";
  const planned = slicesOf(plan).map((slice) => withDetail(project, pointers.plan ?? "", slice, missing));
  const [commits, inFlight] = isBeingBuilt(state)
    ? await Promise.all([readChangeCommits(project, pointers.spec), project.dirtyFiles()])
    : [null, []];
  const slices = reconcileSlices(planned, commits);
  const left = slices.filter(({ done }) => !done);
  // Only the checkpoint of the last finished slice counts: a later finished slice shows that a person passed the
  // earlier ones.
  const last = slices.findLast(({ done }) => done);
  const checkpoint = stage === "execute" ? planned.find(({ id }) => id === last?.id)?.checkpoint : null;
  const next = nextOfChange(state, texts, left[0]);
  return {
    name,
    stage,
    complete: next === null && STAGES.has(stage),
    artifacts: loads.flatMap((artifact) => texts.has(artifact) ? pointers[artifact] ?? [] : []),
    slices,
    slicesDone: slices.filter(({ done }) => done).map(({ id }) => id),
    doneBy: commits ? "commits" : "plan",
    nextSlice: left[0]?.id ?? null,
    inFlight,
    mismatches: plan === "" ? [] : mismatchesOf(slices),
    blocked: [
      ...state.verdict === "needs_correction"
        ? ["the engineering review asks for a correction of the plan"]
        : [],
      ...checkpoint ? [`slice ${last?.id} ends in a checkpoint for a person, ${checkpoint}`] : [],
      ...left.filter(isHeldUp).map(({ id, status, evidence }) =>
        `slice ${id} is marked ${status}${evidence ? `: ${evidence}` : ""}`
      ),
    ],
    review: reviewOf(plan, state.verdict),
    missing,
    next,
  };
}

const isHeldUp = ({ status }: Slice): boolean => status === "blocked" || status === "needs-plan-correction";

function readPointer({ root, warn }: ChangeProject, pointer: string): ProjectFile {
  const reading = readInProject(root, pointer);
  if (reading.kind === "outside" || reading.kind === "unreadable") {
    warn(printable(`${pointer} ${reading.problem}.`));
  }
  return reading;
}

/** Adds the evidence from the slice's own file, which the plan links to from its folder or the root. */
function withDetail(
  project: ChangeProject,
  planPath: string,
  slice: PlanSlice,
  missing: string[],
): PlanSlice {
  if (slice.detail === null || /^\w+:\/\//.test(slice.detail)) return slice;
  const beside = readPointer(
    project,
    relative(project.root, resolve(project.root, dirname(planPath), slice.detail)),
  );
  const fromRoot = beside.kind === "absent" ? readInProject(project.root, slice.detail) : beside;
  const reading = fromRoot.kind === "read" ? fromRoot : beside;
  if (reading.kind === "read") return { ...slice, evidence: slice.evidence ?? evidenceOf(reading.text) };
  missing.push(`the detail of slice ${slice.id} is stale: ${slice.detail} ${reading.problem}`);
  return slice;
}

async function readChangeCommits(
  { root, repo, warn }: ChangeProject,
  spec: string | null,
): Promise<Commit[] | null> {
  if (!repo?.top) return null;
  const path = spec === null || spec.includes("\0") ? null : resolve(root, spec);
  const fromTop = path !== null && isWithin(path, root) ? relative(repo.top, path) || null : null;
  return await orWarn<Commit[] | null>(warn, null, () => commitsOfChange(repo, fromTop));
}

function nextOfChange(state: ChangeState, texts: Map<Artifact, string>, slice?: Slice): NextStep | null {
  const { stage, pointers, verdict } = state;
  const isStale = (artifact: Artifact): boolean => pointers[artifact] !== null && !texts.has(artifact);
  const step = (action: string, reason: string): NextStep => ({ action, reason });
  if (isStale("spec")) return step("auto-frame", "the pointer to the spec is stale");
  if (isStale("plan")) return step("auto-plan", "the pointer to the plan is stale");
  if (verdict === "needs_correction") {
    return step("auto-plan", "the engineering review asks for a correction");
  }
  if (stage === "frame" && !texts.has("spec")) return step("auto-frame", "the change has no spec yet");
  if (stage === "frame" || (stage === "plan" && !texts.has("plan"))) {
    return step("auto-plan", "the change has no plan yet");
  }
  if (stage === "plan") return step("auto-execute", "the plan is written");
  if (stage === "verify") return step("auto-verify", "the change waits for verification");
  if (stage !== "execute") return null;
  if (!slice) return step("auto-execute", "execution has not been closed");
  return step("auto-execute", `slice ${slice.id} is ${isHeldUp(slice) ? `marked ${slice.status}` : "next"}`);
}

export function uninstalledMessage(root: string): string {
  const folder = printable(join(root, ".agent"));
  return `${folder} exists, but ${CURRENT_FILE} does not. automaton install makes it.`;
}
