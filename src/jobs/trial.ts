// Tries the check of a config that is not committed yet, on the target's tip.
import { checkTip } from "../landing/check.ts";
import { withTargetLock } from "../landing/locks.ts";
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
  const { check } = config;
  if (check === undefined) return null;
  const id = randomId();
  return await withTargetLock(context, target.name, id, async () => {
    const began = performance.now();
    const { run: { passed, outcome, log } } = await checkTip(context, id, { ...target, config }, check);
    const seconds = Math.round((performance.now() - began) / 100) / 10;
    return passed ? { passed, outcome: "passed", log: null, seconds } : { passed, outcome, log, seconds };
  });
}
