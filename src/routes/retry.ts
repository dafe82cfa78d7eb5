// How long a job goes on trying while others keep moving the target first.
import type { Context } from "../repo/context.ts";
import { DEFAULT_WAIT_SECONDS } from "../repo/lock.ts";
import { sleep } from "../system/async.ts";
import { must, refusal, remedy } from "../system/errors.ts";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;
/** Without `--wait`. Each try runs the check, so a long check would use up the default time in one or two. */
const LEAST_TRIES = 8;

export class Retries {
  get hasRetried(): boolean {
    return this.lostAt.length > 0;
  }

  /** When each try so far has lost its race, by `performance.now()`. */
  private readonly lostAt: number[] = [];

  /** Pauses before the next try. Refuses once `--wait` seconds have passed since the first loss. */
  async pause(context: Context, cause: string): Promise<void> {
    const { lostAt } = this;
    const now = performance.now();
    lostAt.push(now);
    const wait = context.options.wait ?? DEFAULT_WAIT_SECONDS;
    const left = must(lostAt[0]) + wait * 1000 - now;
    if (left <= 0 && (context.options.wait !== undefined || lostAt.length >= LEAST_TRIES)) {
      throw refusal(
        "push-failed",
        `${cause} Nothing was pushed, and the ${wait} s for trying again are over.`,
        remedy("Run the same command again, or give it longer with --wait SECONDS."),
      );
    }
    context.note(`${cause} Building again on the new tip.`);
    // Chance keeps clones that lost together from coming back together.
    const longest = Math.min(FIRST_PAUSE_MS * 2 ** (lostAt.length - 1), LONGEST_PAUSE_MS, Math.max(left, 0));
    await sleep(Math.random() * longest);
    context.safePoint();
  }
}
