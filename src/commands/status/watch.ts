// `holdfast status --watch`: a live view of the queue, the lanes and the recent landings.
// The queue is read from files on every tick. git is asked again only when something has changed.
import { Screen } from "../../cli/screen.ts";
import { isUnderWay, listRecords, outcomeOf } from "../../records/landing_record.ts";
import { type QueueRow, queueRows } from "../../records/queue_rows.ts";
import { Context } from "../../repo/context.ts";
import type { StatusResult } from "../../status/result.ts";
import { repositoryStamp } from "../../status/stamp.ts";
import { status, type StatusOptions } from "../../status/status.ts";
import { messageOf } from "../../system/errors.ts";
import { listed, table } from "../../system/text.ts";
import { statusLines } from "./text.ts";

const TICK_MS = 500;
/** After a reading, git rests for this many times as long as the reading took, so that landings keep the machine. */
const REST_FACTOR = 4;
const MOST_RECENT = 5;
/** q, Ctrl-C and Ctrl-D. */
const QUIT_KEYS = ["q", "\x03", "\x04"];

interface Reading {
  /** Null where the repository could not be read. */
  status: StatusResult | null;
  recent: string[];
  warnings: string[];
  /** The local time at which it was read. */
  time: string;
}

export async function watch(given: StatusOptions): Promise<void> {
  const quit = new AbortController();
  const signal = given.signal ? AbortSignal.any([given.signal, quit.signal]) : quit.signal;
  // Progress and warnings would be printed across the view.
  const options = { ...given, signal, onProgress: undefined };
  const context = await Context.open(options);
  const { repo } = context;

  let reading: Reading = { status: null, recent: [], warnings: [], time: "never" };
  let readStamp = "";
  let restUntil = 0;
  let wake = (): void => {};
  const screen = new Screen((key) => {
    if (QUIT_KEYS.includes(key)) quit.abort();
    if (key === "r") [readStamp, restUntil] = ["", 0];
    wake();
  });
  const readAgain = async (stamp: string): Promise<void> => {
    const started = Date.now();
    [readStamp, restUntil] = [stamp, Infinity];
    reading = await read(context, options);
    // A fetch changes the stamp, so one on every reading would never end.
    options.fetch = false;
    restUntil = Date.now() + REST_FACTOR * (Date.now() - started);
    wake();
  };

  let pending = Promise.resolve();
  try {
    while (!signal.aborted) {
      const queue = queueRows(repo);
      const stamp = repositoryStamp(repo) + queue.map(({ id }) => id).join();
      if (stamp !== readStamp && Date.now() >= restUntil) pending = pending.then(() => readAgain(stamp));
      screen.draw(frame(reading, queue, screen, options.all));
      await new Promise<void>((done) => {
        const timer = setTimeout(done, TICK_MS);
        wake = () => done(clearTimeout(timer));
      });
    }
  } finally {
    screen.close();
    // A reading has temporary files, which it removes when it ends.
    await pending;
  }
}

async function read(context: Context, options: StatusOptions): Promise<Reading> {
  const time = new Date().toTimeString().slice(0, 8);
  try {
    const [result, recent] = await Promise.all([status(options), recentLines(context)]);
    return { status: result, recent, warnings: result.warnings, time };
  } catch (error) {
    return { status: null, recent: [], warnings: [messageOf(error)], time };
  }
}

async function recentLines(context: Context): Promise<string[]> {
  const rows: string[][] = [];
  for (const record of await listRecords(context)) {
    const { id, startedAt, journal, outcome, facts: { target, lanes } } = record;
    const ending = outcomeOf(record, isUnderWay(context.repo, record));
    if (ending === "open") continue;
    const why = ending === "refused" ? ` (${outcome?.error?.code})` : "";
    const time = new Date(journal?.endedAt ?? outcome?.endedAt ?? startedAt).toString().slice(4, 21);
    const names = lanes.map(({ name, state }) =>
      ["landed", "ready"].includes(state) ? name : `${name} (${state})`
    );
    if (rows.push([id, time, ending + why, target, listed(names, 5)]) === MOST_RECENT) break;
  }
  return rows.length > 0 ? ["Recent landings:", ...table(rows, "  ")] : [];
}

/** The recent landings get up to a third of a screen that is too small for everything. */
function frame(
  { status, recent, warnings, time }: Reading,
  queue: QueueRow[],
  { rows, columns }: Screen,
  all?: boolean,
): string[] {
  const top = [
    `holdfast status, lanes as of ${time}. r reads them again, q quits.`,
    ...warnings.slice(0, 3).map((warning) => `warning: ${warning}`),
    ...status ? statusLines({ ...status, queue }, { width: columns, all }) : [],
  ];
  const room = Math.max(rows - top.length, Math.floor(rows / 3)) - 1;
  const bottom = recent.length > 0 && room > 1 ? ["", ...recent.slice(0, room)] : [];
  const left = rows - bottom.length;
  return [...top.length > left ? [...top.slice(0, left - 1), "  ..."] : top, ...bottom];
}
