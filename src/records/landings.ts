// The one view of the landings that have not ended: which landing holds a lane?
import type { LaneTip } from "../audit/lanes.ts";
import type { Refs } from "../git/refs.ts";
import type { Context } from "../repo/context.ts";
import { groupBy } from "../system/collections.ts";
import { holdfast, type HoldfastError, must, refusal } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { abortRemedy, landForReview, resumeRemedy } from "./commands.ts";
import { claimedLanes, hasOpenPullRequest, type Journal } from "./journal.ts";
import { listLandings } from "./journal_store.ts";
import { queueRows } from "./queue_rows.ts";

/** A landing that is open, or that waits in a queue. */
export interface Holder {
  id: string;
  target: string;
  lanes: string[];
  /** Absent for a landing that so far only waits in its caller's own process. */
  journal?: Journal;
}

export class Landings {
  private byLane?: Map<string, Holder>;
  private past?: Promise<Journal[]>;

  /** `open` is newest first. */
  private constructor(
    private readonly context: Context,
    private readonly refs: Refs,
    readonly open: Journal[],
  ) {}

  static async read(context: Context, refs: Refs): Promise<Landings> {
    return new Landings(context, refs, withoutReplaced(await listLandings(context, refs, "open")));
  }

  /** Every journal, newest first. */
  all(): Promise<Journal[]> {
    return this.past ??= listLandings(this.context, this.refs, "all");
  }

  holderOf(lane: string): Holder | undefined {
    this.byLane ??= new Map(
      [
        ...queueRows(this.context.repo).filter(({ kind }) => kind === "land").reverse(),
        ...this.open.toReversed().map((journal) => (
          {
            id: journal.id,
            target: journal.target,
            lanes: claimedLanes(journal).map(({ name }) => name),
            journal,
          }
        )),
      ].flatMap((holder: Holder) => holder.lanes.map((name) => [name, holder])),
    );
    return this.byLane.get(lane);
  }

  /** Refuses lanes that a landing holds, unless that landing `mayShare` the lane with the caller. */
  refuseHeld(
    lanes: readonly { name: string }[],
    mayShare: (holder: Holder, lane: string) => boolean = () => false,
  ): void {
    const held = lanes.map(({ name }) => name).filter((name) => {
      const holder = this.holderOf(name);
      return holder && !mayShare(holder, name);
    });
    const holder = held[0] === undefined ? undefined : this.holderOf(held[0]);
    if (holder) throw heldBy(holder, held.filter((name) => holder.lanes.includes(name)));
  }
}

/** A landing that another open one replaces holds nothing, and is closed once that one has got far enough. */
export function withoutReplaced(journals: Journal[]): Journal[] {
  const replaced = new Set(journals.flatMap(({ replaces, ending }) => ending === null && replaces || []));
  return journals.filter(({ id, ending }) => ending !== null || !replaced.has(id));
}

function heldBy({ id, target, journal }: Holder, lanes: string[]): HoldfastError {
  if (!journal) {
    return refusal(
      "landing-open",
      `Landing ${id} is about to land ${listed(lanes)}.`,
      holdfast(["wait", id], "waits for it"),
      holdfast(["abort", id], "stops it; the lanes stay as they are"),
    ).withDetails({ id });
  }
  return refusal(
    "landing-open",
    `The open landing ${id} on ${target} (phase: ${journal.phase}) holds ${listed(lanes)}.`,
    ...hasOpenPullRequest(journal) ? [holdfast(landForReview(journal), "update its pull request")] : [],
    resumeRemedy(id, "finish that landing first"),
    abortRemedy(journal),
  ).withDetails({ id });
}

/** The lanes that finished landings on `target` have landed, each at its latest tip. `landings` are newest first. */
export function landedLanes(landings: Journal[], target: string): Map<string, LaneTip> {
  const finished = landings.filter((journal) => journal.ending === "landed" && journal.target === target);
  return new Map(
    [...groupBy(finished.flatMap(claimedLanes), ({ name }) => name)].map(([name, [latest, ...earlier]]) => {
      // If an earlier landing removed a lane of this name, that was another lane.
      const end = earlier.findIndex(({ kept }) => !kept);
      const earlierTips = earlier.slice(0, end < 0 ? undefined : end).map(({ tip }) => tip);
      return [name, { name, tip: must(latest).tip, hasBranch: false, earlierTips }];
    }),
  );
}
