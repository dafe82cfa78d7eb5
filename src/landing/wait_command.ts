// `wait`, which also waits for a pull request to be merged, and then finishes its landing.
import { findJournal } from "../records/journal_store.ts";
import { landingMeant } from "../records/meant.ts";
import { type LandResult, withLandingFacts } from "../records/result.ts";
import { Context } from "../repo/context.ts";
import { lookIfWaiting } from "../routes/pull_request/pull_request.ts";
import type { RemoteTips } from "../routes/pull_request/remote.ts";
import { sleep } from "../system/async.ts";
import { explained, hasCode } from "../system/errors.ts";
import type { Extensions } from "./claim_source.ts";
import { resumeLanding } from "./resume.ts";
import { waitFor, type WaitOptions } from "./wait.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
/** A review takes hours, so a remote that has answered before may fail this many times in a row. */
const FAILURES_BORNE = 5;
/** The ends of the last command after which a new look may find the request waiting, or merged. */
const NEEDS_NOBODY = ["in-review", "request-conflicts", "no-process", "fetch-failed", "interrupted"];

export async function wait(options: WaitOptions, extensions: Extensions): Promise<LandResult> {
  // The plan was confirmed when the request was opened.
  const context = await Context.open({ ...options, confirm: undefined });
  const { id } = await landingMeant(context, "wait", options.id);
  const deadline = Date.now() + (options.timeout ?? Infinity) * 1000;
  const isOver = (): boolean => Date.now() >= deadline || options.signal?.aborted === true;
  // In a log, a line for each look would fill pages.
  const silent = new Context(context.repo, { ...context.options, onProgress: undefined }, context.warnings);
  let failuresLeft = 0;
  let seen: RemoteTips | null = null;
  for (let pause = FIRST_PAUSE_MS;; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
    const end = await waitFor(context, id, Math.max(deadline - Date.now(), 0) / 1000).catch(explained);
    if (!(end instanceof Error)) return end;
    const journal = await findJournal(context, id);
    if (journal?.ending !== null || journal.phase !== "review" || !NEEDS_NOBODY.includes(end.code)) throw end;

    let stop = end;
    try {
      // A command that was cut short may have left a step undone, such as `propose`.
      seen = end.code === "in-review"
        ? await lookIfWaiting(silent, extensions.reviewGate, journal, seen)
        : null;
      if (!seen) return await resumeLanding(context, journal.id, extensions, { changes: {} });
      failuresLeft = FAILURES_BORNE;
    } catch (error) {
      if (hasCode(error, "in-review")) stop = explained(error);
      else if (!hasCode(error, "fetch-failed") || failuresLeft-- <= 0) {
        throw withLandingFacts(context, journal, error, true);
      }
    }
    if (pause === FIRST_PAUSE_MS || !seen) {
      context.step(`Waiting for the merge of ${journal.review?.url ?? journal.review?.branch}`);
    }
    await sleep(Math.min(pause, deadline - Date.now()), options.signal);
    if (isOver()) throw stop;
  }
}
