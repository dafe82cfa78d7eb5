// Runs the remaining steps, each after its parents' steps, several at a time and within the budget.
import { Budget } from "../cost/budget.ts";
import { explained, HoldfastError, must } from "../system/errors.ts";
import { short } from "../system/text.ts";
import type { Original } from "./graph.ts";
import type { DerivePosition } from "./position.ts";
import type { Recorder } from "./recorder.ts";
import { attemptStep, type RunSetup, type StepAttempt } from "./step.ts";
import { progressLine } from "./summary.ts";

export class Schedule {
  /** Steps that this run has finished. */
  ran = 0;
  /** It counts failed attempts too. */
  readonly budget: Budget;
  private readonly running = new Set<Promise<void>>();
  /** The steps whose parents are done. The last one starts next. */
  private readonly ready: Original[];
  private readonly queued = new Set<string>();
  private failure: HoldfastError | null = null;
  private readonly began = Date.now();

  constructor(
    private readonly setup: RunSetup,
    private readonly position: DerivePosition,
    private readonly recorder: Recorder,
  ) {
    this.budget = new Budget(setup.settings.budget);
    const ready = [...setup.graph.commits.values()].filter((commit) => this.isReady(commit)).reverse();
    // Start with a step that moves the branch: until the branch exists, only the state file records the run.
    const rank = ({ oid }: Original): number => Number(position.pathToHead.has(oid));
    this.ready = ready.sort((a, b) => rank(a) - rank(b));
  }

  /** Runs until no step is running. Returns the reason for stopping early, or null if every step is done. */
  async run(): Promise<HoldfastError | null> {
    for (this.startSteps(); this.running.size > 0; this.startSteps()) await Promise.race(this.running);
    if (this.failure || this.position.bases.size === this.setup.graph.size) return this.failure;
    if (this.isInterrupted()) return new HoldfastError("interrupted", "Interrupted.");
    return this.budget.exhausted("step");
  }

  private startSteps(): void {
    const { context, graph, settings } = this.setup;
    while (this.running.size < settings.jobs && this.mayAttempt(this.running.size)) {
      const original = this.ready.pop();
      if (!original) break;
      const work: Promise<void> = this.runStep(original)
        .catch((error: unknown) => void (this.failure ??= explained(error)))
        .finally(() => this.running.delete(work));
      this.running.add(work);
    }
    const { ran, budget: { spent }, position: { bases, cost } } = this;
    const elapsed = Date.now() - this.began;
    context.step(progressLine({ done: bases.size, total: graph.size, cost, ran, spent, elapsed }));
  }

  private async runStep(original: Original): Promise<void> {
    const { context, graph, settings } = this.setup;
    const bases = original.parents.map((parent) => must(this.position.bases.get(parent), "a parent's step"));
    for (let retriesLeft = settings.retries;; retriesLeft--) {
      const { attempt, deleted } = await attemptStep({ ...this.setup, original, bases });
      await this.record(attempt).finally(() => deleted);
      if ("claim" in attempt) break;
      if (retriesLeft === 0 || !this.mayAttempt(this.running.size - 1)) throw attempt.failure;
      context.note(`The step for ${short(original.oid)} failed. Trying again.`);
    }
    this.ran++;
    for (const child of original.children.map((oid) => graph.get(oid))) {
      // Two parents may finish in the same instant.
      if (!this.isReady(child) || this.queued.has(child.oid)) continue;
      this.queued.add(child.oid);
      this.ready.splice(this.ready.findLastIndex(({ position }) => position > child.position) + 1, 0, child);
    }
  }

  private async record(attempt: StepAttempt): Promise<void> {
    this.budget.pay(attempt.cost);
    if ("claim" in attempt) await this.recorder.keep(this.setup.store, attempt.claim, attempt.cost);
    else this.recorder.countFailedAttempt(attempt.cost);
  }

  private isReady({ oid, parents }: Original): boolean {
    const { bases } = this.position;
    return !bases.has(oid) && parents.every((parent) => bases.has(parent));
  }

  private isInterrupted(): boolean {
    const { context, settings } = this.setup;
    return Boolean(context.options.signal?.aborted || settings.abandon?.aborted);
  }

  /** Whether another attempt may start while `others` run. */
  private mayAttempt(others: number): boolean {
    return !this.failure && !this.isInterrupted() && this.budget.allows(others);
  }
}
