// Runs the remaining steps, each after its parents' steps, several at a time and within the budget.
import { explained, HoldfastError, must, remedy } from "../system/errors.ts";
import { short } from "../system/text.ts";
import type { Original } from "./graph.ts";
import { rounded } from "./message.ts";
import type { DerivePosition } from "./position.ts";
import type { Recorder } from "./recorder.ts";
import { attemptStep, type RunSetup } from "./step.ts";
import { dollars, progressLine } from "./summary.ts";

export class Schedule {
  /** Steps that this run has finished. */
  ran = 0;
  /** What this run has spent, failed attempts included. */
  spent = 0;
  private attempts = 0;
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
    const budget = dollars(must(this.setup.settings.budget, "a reason to stop"));
    return new HoldfastError(
      "budget",
      `The budget of ${budget} does not cover another step: this run has spent ${dollars(this.spent)}.`,
      { remedies: [remedy("A budget is for one run, so continuing may spend as much again.")] },
    );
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
    const { ran, spent, position: { bases, cost } } = this;
    const elapsed = Date.now() - this.began;
    context.step(progressLine({ done: bases.size, total: graph.size, cost, ran, spent, elapsed }));
  }

  private async runStep(original: Original): Promise<void> {
    const { context, graph, settings, store } = this.setup;
    const bases = original.parents.map((parent) => must(this.position.bases.get(parent), "a parent's step"));
    for (let retriesLeft = settings.retries;; retriesLeft--) {
      const attempt = await attemptStep({ ...this.setup, original, bases });
      this.attempts++;
      this.spent = rounded(this.spent + attempt.cost);
      if ("claim" in attempt) {
        await this.recorder.keep(store, attempt.claim, attempt.cost);
        break;
      }
      this.recorder.countFailedAttempt(attempt.cost);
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

  private isReady({ oid, parents }: Original): boolean {
    const { bases } = this.position;
    return !bases.has(oid) && parents.every((parent) => bases.has(parent));
  }

  private isInterrupted(): boolean {
    const { context, settings } = this.setup;
    return Boolean(context.options.signal?.aborted || settings.abandon?.aborted);
  }

  /** Whether another attempt may start while `others` run. Each is assumed to cost the mean so far. */
  private mayAttempt(others: number): boolean {
    const { budget } = this.setup.settings;
    if (this.failure || this.isInterrupted()) return false;
    if (budget === undefined) return true;
    if (this.spent >= budget) return false;
    if (this.attempts === 0) return others === 0;
    return rounded(this.spent + (others + 1) * this.spent / this.attempts) <= budget;
  }
}
