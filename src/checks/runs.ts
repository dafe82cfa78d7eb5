// The runs that one caller has under way. It is told which are wanted, starts those as it gets slots, and ends the rest.
import type { Context } from "../repo/context.ts";
import type { Slot, Slots } from "./slots.ts";

export interface Job<T> {
  /** Equal for two jobs that would show the same. */
  key: string;
  run(context: Context, slot: Slot): Promise<T>;
}

interface Started<J, T> {
  job: J;
  stop: AbortController;
  /** Absent while it runs. */
  end?: { value: T } | { error: unknown };
}

export class Runs<T, J extends Job<T>> {
  /** Best first. A job leaves the list when `next` gives its result. */
  private wanted: J[] = [];
  private readonly started = new Set<Started<J, T>>();
  private readonly pending = new Set<Promise<unknown>>();
  private asking?: AbortController;
  private failure?: { error: unknown };
  private wake = (): void => {};

  /** `onChange` hears of the jobs that run, whenever one starts or is over. */
  constructor(
    private readonly context: Context,
    private readonly slots: Slots,
    private readonly onChange: (running: J[]) => void,
  ) {}

  find(key: string): J | undefined {
    return this.wanted.find((job) => job.key === key);
  }

  has(key: string): boolean {
    return this.find(key) !== undefined;
  }

  isRunning(key: string): boolean {
    return this.live().some(({ job }) => job.key === key);
  }

  want(jobs: J[]): void {
    this.wanted = jobs;
    for (const { job, stop, end } of this.started) if (!end && !this.has(job.key)) stop.abort();
    this.startWhatFits();
  }

  /** Waits until a job is over, or for `milliseconds`. Returns the results that have come. */
  async next(milliseconds?: number): Promise<T[]> {
    if (!this.failure && !this.live().some(({ end }) => end)) {
      const timer = milliseconds === undefined ? undefined : setTimeout(() => this.wake(), milliseconds);
      await new Promise<void>((wake) => this.wake = wake);
      clearTimeout(timer);
    }
    if (this.failure) throw this.failure.error;
    return this.live().flatMap((one) => {
      if (!one.end) return [];
      if ("error" in one.end) throw one.end.error;
      this.started.delete(one);
      this.wanted = this.wanted.filter(({ key }) => key !== one.job.key);
      return [one.end.value];
    });
  }

  /** Ends every job, and gives the slots back. Returns the results that came too late for `next`. */
  async close(): Promise<T[]> {
    this.want([]);
    while (this.pending.size > 0) await Promise.all(this.pending);
    await this.slots.releaseIdle();
    return this.live().flatMap(({ end }) => end && "value" in end ? [end.value] : []);
  }

  private live(): Started<J, T>[] {
    return [...this.started].filter(({ stop }) => !stop.signal.aborted);
  }

  private startWhatFits(): void {
    const waiting = this.wanted.filter(({ key }) => !this.isRunning(key));
    for (let slot; waiting[0] && (slot = this.slots.takeIdle()); waiting.shift()) {
      this.start(waiting[0], slot);
    }
    this.onChange(this.live().flatMap(({ job, end }) => end ? [] : job));
    if (waiting.length === 0) {
      this.asking?.abort();
      // A result that has not been looked at may ask for another run.
      if (!this.live().some(({ end }) => end)) this.track(this.slots.releaseIdle());
    } else if (!this.asking && !this.slots.hasAll && !this.failure) this.askForSlot();
  }

  private start(job: J, slot: Slot): void {
    const one: Started<J, T> = { job, stop: new AbortController() };
    this.started.add(one);
    this.track((async () => {
      const end = await job.run(this.context.with(one.stop.signal, () => {}), slot)
        .then((value) => ({ value }), (error: unknown) => ({ error }));
      await this.slots.putBack(this.context, slot);
      if (one.stop.signal.aborted) {
        this.started.delete(one);
        this.startWhatFits();
      } else {
        one.end = end;
        this.wake();
      }
    })());
  }

  private askForSlot(): void {
    const asking = this.asking = new AbortController();
    this.track((async () => {
      await this.slots.add(this.context.with(asking.signal, () => {})).catch((error: unknown) => {
        if (!asking.signal.aborted) throw error;
      });
      this.asking = undefined;
      this.startWhatFits();
    })());
  }

  private track(work: Promise<unknown>): void {
    const tracked = work.catch((error: unknown) => {
      this.failure ??= { error };
      this.wake();
    }).finally(() => this.pending.delete(tracked));
    this.pending.add(tracked);
  }
}
