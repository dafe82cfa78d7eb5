// Tries the check of a config that is not committed yet, on the target's tip.
import { Checks } from "../checks/checks.ts";
import { checkInQueue } from "../queue/check_in_queue.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { randomId } from "../system/text.ts";

/** How the check went on the target's tip. */
export interface InitTrial {
  /** Whether `setup` and the check both exited with 0. */
  passed: boolean;
  /** In words, such as "exited with 1". */
  outcome: string;
  /** The file with their output. Null after a pass. */
  log: string | null;
  /** How long they took. */
  seconds: number;
}

export async function tryCheck(context: Context, target: Target, config: Config): Promise<InitTrial | null> {
  if (config.check === undefined) return null;
  const id = randomId();
  return await checkInQueue(
    context,
    { id, target: { ...target, config }, lanes: [] },
    async (watched, slots) => {
      const beganAt = Date.now();
      const checks = new Checks(context.repo, id, { ...target, config }, {
        beganAt,
        runsAnew: true,
        isTrial: true,
        slots,
      });
      const blame = await checks.checkCommit(watched, target.tip);
      const seconds = Math.round((Date.now() - beganAt) / 100) / 10;
      return { passed: !blame, outcome: blame?.outcome ?? "passed", log: blame?.log ?? null, seconds };
    },
  );
}
