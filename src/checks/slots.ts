// A target has `checkJobs` slots for runs of its checks. Each is a lock, which covers one checkout and its ports.
// Only the landing whose turn it is asks for slots. Other callers ask one at a time, and give way to landings.
import { slotLockName, targetLockName } from "../records/locks.ts";
import { readRunningCheck, runnerOf } from "../records/queue_entry.ts";
import type { Context } from "../repo/context.ts";
import { DEFAULT_WAIT_SECONDS, lockEntries, withLock } from "../repo/lock.ts";
import type { Target } from "../repo/target.ts";
import { inBackground, sleep } from "../system/async.ts";

/** The first slot is kept for the target's queue, unless that has left the slot unused for this long. */
const KEPT_FOR_LANDINGS_SECONDS = 30;
const LOOK_EVERY_MS = 200;

export interface Slot {
  /** From 0. */
  index: number;
  release(): Promise<void>;
}

export interface SlotTaker {
  id: string;
  target: Target;
  /** It lands nothing. */
  givesWay: boolean;
}

/** The slots that one caller holds. */
export class Slots {
  private readonly held = new Set<Slot>();
  private readonly idle: Slot[] = [];
  /** How many slots the target has. */
  readonly jobs: number;
  private readonly taker: Omit<SlotTaker, "target"> & { target: string };

  constructor({ target: { name, config }, ...taker }: SlotTaker) {
    this.jobs = config.checkJobs ?? 1;
    this.taker = { ...taker, target: name };
  }

  get hasAll(): boolean {
    return this.held.size >= this.jobs;
  }

  /** Whether `add` would have to wait. */
  areTaken(context: Context): boolean {
    return this.othersFrom(0).every((at) =>
      callersOf(context, slotLockName(this.taker.target, at)).length > 0
    );
  }

  /** A slot that is held and not in use. */
  takeIdle(): Slot | undefined {
    return this.idle.sort((a, b) => a.index - b.index).shift();
  }

  /** Keeps the slot for the caller's next run, unless a landing needs it. */
  async putBack(context: Context, slot: Slot): Promise<void> {
    if (this.taker.givesWay && this.isNeededByLanding(context, slot)) await this.release(slot);
    else this.idle.push(slot);
  }

  async releaseIdle(): Promise<void> {
    await Promise.all(this.idle.splice(0).map((slot) => this.release(slot)));
  }

  /** Waits until one more slot is idle. */
  async add(context: Context): Promise<void> {
    const { id, target, givesWay } = this.taker;
    const slot = givesWay
      ? await withLock(
        context,
        `the checks of ${target}`,
        id,
        () => this.afterLandings(context),
        this.probe(context),
      )
      : await this.firstOf(context, this.othersFrom(0));
    this.held.add(slot);
    this.idle.push(slot);
  }

  private async release(slot: Slot): Promise<void> {
    await slot.release();
    this.held.delete(slot);
  }

  private othersFrom(first: number): number[] {
    const own = new Set(Array.from(this.held, ({ index }) => index));
    return Array.from({ length: this.jobs }, (_, at) => at).filter((at) => at >= first && !own.has(at));
  }

  private async afterLandings(context: Context): Promise<Slot> {
    const seconds = Math.min(KEPT_FOR_LANDINGS_SECONDS, context.options.wait ?? DEFAULT_WAIT_SECONDS);
    for (let unusedSince = Date.now();;) {
      const askedAt = Date.now();
      const spare = this.othersFrom(1);
      const hasQueue = spare.length > 0 && callersOf(context, targetLockName(this.taker.target)).length > 0;
      const slot = await this.firstOf(context, hasQueue ? spare : this.othersFrom(0));
      if (Date.now() - askedAt > LOOK_EVERY_MS) unusedSince = Date.now();
      if (!this.isNeededByLanding(context, slot) || Date.now() - unusedSince >= seconds * 1000) return slot;
      await slot.release();
      context.step(`Waiting for the landings on ${this.taker.target}`);
      await sleep(LOOK_EVERY_MS);
      context.safePoint();
    }
  }

  private isNeededByLanding(context: Context, { index }: Slot): boolean {
    const { target } = this.taker;
    const landings = callersOf(context, targetLockName(target));
    return index === 0
      ? landings.length > 0
      : callersOf(context, slotLockName(target, index)).some((id) => landings.includes(id));
  }

  /** The lowest of the slots that is free, as its checkout is the likeliest to be set up. Else the first to get free. */
  private async firstOf(context: Context, indexes: number[]): Promise<Slot> {
    const { target } = this.taker;
    const free = indexes.find((index) => callersOf(context, slotLockName(target, index)).length === 0);
    const stop = new AbortController();
    const tries = (free === undefined ? indexes : [free]).map((index) =>
      this.hold(context.with(stop.signal, () => {}), index)
    );
    const first = await Promise.race(tries).catch((error: unknown) => ({ error }));
    stop.abort();
    for (const other of await Promise.allSettled(tries)) {
      if (other.status === "fulfilled" && other.value !== first) await other.value.release();
    }
    if ("error" in first) throw first.error;
    return first;
  }

  private hold(context: Context, index: number): Promise<Slot> {
    const { id, target } = this.taker;
    return new Promise((held, failed) => {
      const untilReleased = (): Promise<void> =>
        new Promise((release) => held({ index, release: () => (release(), locked) }));
      const locked = inBackground(
        withLock(context, slotLockName(target, index), id, untilReleased, this.probe(context)),
      );
      locked.catch(failed);
    });
  }

  /** For `--wait`, the queue moves while this caller has a run, and whenever another caller starts one. */
  private probe({ repo, options: { wait = DEFAULT_WAIT_SECONDS } }: Context): () => boolean {
    const { target } = this.taker;
    let [last, lookedAt] = ["", 0];
    return () => {
      if (this.held.size > 0) return true;
      // Many may wait, so each looks only often enough for its own limit.
      if (Date.now() - lookedAt < wait * 1000 / 4) return false;
      const holders = Array.from({ length: this.jobs }, (_, at) => slotLockName(target, at))
        .flatMap((name) => lockEntries(repo, name)[0]?.caller?.id ?? []);
      const runners = [target, ...holders.map((id) => runnerOf({ id, target, kind: "check" }))];
      const [before, isFirstLook] = [last, lookedAt === 0];
      [last, lookedAt] = [runners.map((runner) => readRunningCheck(repo, runner)?.since).join(), Date.now()];
      return !isFirstLook && last !== before;
    };
  }
}

/** The ids of those who hold or await a lock. Another user's has none. */
function callersOf({ repo }: Context, lock: string): string[] {
  return lockEntries(repo, lock).flatMap(({ caller, liveness }) =>
    liveness === "dead" ? [] : caller?.id ?? ""
  );
}
