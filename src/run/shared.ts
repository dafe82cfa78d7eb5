// What all the tasks of a run share: the settings, the budget, and the reason to start no more turns.
import { Budget } from "../cost/budget.ts";
import type { CommonOptions, Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import type { HoldfastError } from "../system/errors.ts";
import type { TaskRecord } from "../tasks/record.ts";
import type { RunSettings } from "./options.ts";

export class Run {
  readonly budget: Budget;
  /** A fault that is no task's own, such as a failing target. While it stands, no turn begins. */
  pause: HoldfastError | null = null;
  onChange: (record: TaskRecord) => void = () => {};
  private readonly turns = new Set<Promise<unknown>>();

  constructor(
    readonly id: string,
    readonly context: Context,
    readonly target: Target,
    readonly settings: RunSettings,
  ) {
    this.budget = new Budget(settings.budget);
  }

  /** The options for a job that works for the task `name`. The job asks nothing, and only its warnings are shown. */
  optionsFor(name: string): CommonOptions & { target: string } {
    const { repo, options: { signal, wait, spell, onProgress }, warn } = this.context;
    return {
      cwd: repo.cwd,
      target: this.target.name,
      signal,
      wait,
      spell,
      onProgress: (progress) => {
        if (progress.kind === "warning") warn(`${name}: ${progress.message}`);
        if (progress.kind === "git") onProgress?.(progress);
      },
    };
  }

  /** Runs `turn` once the budget allows it. Throws if it never will, or if the run is paused. */
  async whenAffordable<T>(turn: () => Promise<T>): Promise<T> {
    while (!this.budget.allows(this.turns.size)) {
      if (this.turns.size === 0) throw this.budget.exhausted("turn");
      await Promise.race(this.turns);
    }
    this.context.safePoint();
    if (this.pause) throw this.pause;
    const result = turn();
    const end: Promise<unknown> = result.catch(() => {}).finally(() => this.turns.delete(end));
    this.turns.add(end);
    return await result;
  }
}
