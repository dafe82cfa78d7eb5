// Records each finished step: in the log, and on the derived branch or under a side ref.
import fs from "node:fs";
import type { Proof } from "../claim/proof.ts";
import { rounded } from "../cost/budget.ts";
import { basename, join } from "../deps.ts";
import type { ObjectStore } from "../git/object_store.ts";
import { branchRef } from "../git/refs.ts";
import { compareAndSwap } from "../publish/publish.ts";
import type { Context } from "../repo/context.ts";
import { deleteWhatIsAllowed, exists } from "../system/files.ts";
import { randomId, short } from "../system/text.ts";
import { CheckoutWatch } from "./branch_guard.ts";
import { proveEarlierStep, proveStep, type StepClaim, verifyStep } from "./derive_proof.ts";
import type { SourceGraph } from "./graph.ts";
import type { DerivePosition } from "./position.ts";
import { type DerivedCommits, stepsReachedBy, updateSideRefs } from "./side_refs.ts";
import { appendToLog, beginRun, DERIVE_STATE, type DeriveState, endRun } from "./state.ts";

export interface RunRecord extends Pick<DeriveState, "branch" | "source" | "command"> {
  file: string;
}

/** Also keeps `position` up to date. The caller must hold the derived branch's lock. */
export class Recorder {
  private readonly watch: CheckoutWatch;

  constructor(
    private readonly context: Context,
    private readonly graph: SourceGraph,
    private readonly position: DerivePosition,
    private readonly record: RunRecord,
  ) {
    this.watch = new CheckoutWatch(context.repo, record.branch);
  }

  /** Starts a run. Steps that only the old state file names get side refs first, because that file is replaced. */
  async begin(scratch: string): Promise<void> {
    const { position: { mode, waiting, pinned }, record } = this;
    if (mode === "fresh") await this.unpin(pinned);
    await this.pin(new Map([...waiting].filter(([original, oid]) => pinned.get(original) !== oid)));
    this.retireOldState();
    const state = this.state(scratch);
    fs.writeFileSync(join(scratch, state.run), "");
    beginRun(record.file, state);
  }

  /** Moves the branch over the steps that earlier runs finished. */
  async catchUp(): Promise<void> {
    const { position: { waiting, pathToHead, tip }, context, record } = this;
    const [original, derived] = [...waiting].findLast(([original]) => pathToHead.has(original)) ?? [];
    if (!original || !derived) return;
    const proof = await proveEarlierStep(context.repo, branchRef(record.branch), tip, { original, derived });
    appendToLog(record.file, { tip: derived });
    await this.moveBranch(proof, original);
  }

  async keep(store: ObjectStore, claim: StepClaim, cost: number): Promise<void> {
    const { position, record } = this;
    const { original, derived } = claim;
    const step = { original, derived };
    const proof = position.pathToHead.has(original)
      ? await proveStep(store, branchRef(record.branch), position.tip, claim)
      : await verifyStep(store, claim);
    appendToLog(record.file, { step, cost, tip: proof?.to });
    try {
      if (proof) await this.moveBranch(proof, original);
    } finally {
      // Keep the step under a side ref even if the branch did not move: it has been paid for.
      if (position.tip !== derived) await this.pin(new Map([[original, derived]]));
      position.bases.set(original, derived);
      position.cost += cost;
    }
  }

  countFailedAttempt(cost: number): void {
    if (cost === 0) return;
    this.position.cost += cost;
    this.position.unrecordedCost += cost;
    appendToLog(this.record.file, { cost });
  }

  async end(): Promise<void> {
    const { tip, pinned } = this.position;
    if (tip !== null) await this.unpin(await stepsReachedBy(this.context.repo, tip, pinned));
    endRun(this.record.file, this.state(null));
  }

  private async moveBranch(proof: Proof, original: string): Promise<void> {
    await this.watch.refuseCheckedOut();
    await compareAndSwap(this.context.repo, proof, `derive ${short(original)}`);
    Object.assign(this.position, { tip: proof.to, anchor: original });
  }

  private async pin(steps: DerivedCommits): Promise<void> {
    await updateSideRefs(this.context.repo, this.record.branch, steps, "update");
    for (const [original, derived] of steps) this.position.pinned.set(original, derived);
  }

  private async unpin(steps: DerivedCommits): Promise<void> {
    await updateSideRefs(this.context.repo, this.record.branch, steps, "delete");
    for (const original of steps.keys()) this.position.pinned.delete(original);
  }

  private retireOldState(): void {
    const { file } = this.record;
    const old = DERIVE_STATE.at(file).inspect();
    if (old.kind === "unreadable" && fs.lstatSync(file).size > 0) {
      // Keep the file: --state-file may have named something else by mistake.
      const kept = `${file}.unreadable-${randomId(4)}`;
      fs.renameSync(file, kept);
      this.context.note(`The unreadable state file is now ${kept}.`);
    }
    // Delete a killed run's temporary folder, but only if it holds the file named after that run's id.
    const { scratch, run = "" } = old.state ?? {};
    if (!scratch || !basename(scratch).startsWith("holdfast-") || !/^\w+$/.test(run)) return;
    if (exists(join(scratch, run))) deleteWhatIsAllowed(scratch);
  }

  private state(scratch: string | null): DeriveState {
    const { graph, position: { bases, tip, anchor, cost, unrecordedCost }, record } = this;
    return {
      run: randomId(12),
      branch: record.branch,
      source: record.source,
      command: record.command,
      tip,
      originals: [...bases.keys()].filter((oid) =>
        !graph.get(oid).children.some((child) => bases.has(child))
      ),
      total: graph.size,
      done: bases.size,
      cost: rounded(cost),
      unrecordedCost: rounded(unrecordedCost),
      isFinished: anchor === graph.head,
      scratch,
    };
  }
}
