// What a landing checks in the checkouts of its target, before it writes anything.
import type { Proof } from "../claim/proof.ts";
import { join } from "../deps.ts";
import { changesBetween } from "../git/diff.ts";
import { readObjects } from "../git/objects.ts";
import { readRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Survey } from "../git/survey.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { checkoutsOf, type Classification, classify, editedPaths } from "../preflight.ts";
import { CONFIG_FILE, configAt, DEFAULT_CONFIG } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { localTipOf, type Target } from "../repo/target.ts";
import { hasCode, refusal, remedy } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { inspectCheckouts, refuseObstacles, withMoveLock } from "./publish.ts";

/** Reads a branch's checkouts for an inspection that follows at once. That inspection reports any fault. */
export function readCheckoutsOf(
  repo: Repository,
  { refs, worktrees }: Survey,
  ref: string,
): Promise<Classification[]> {
  const tip = refs.tips.get(ref);
  const readings = tip ? checkoutsOf(worktrees, ref).map((each) => classify(repo, each, tip, null)) : [];
  return Promise.all(readings).catch(() => []);
}

/** A checkout in `earlier` is not read again if its index is unchanged. */
export async function inspectTarget(
  repo: Repository,
  target: Target,
  worktrees: Worktree[],
  earlier?: Promise<Classification[]>,
): Promise<Classification[]> {
  const verdicts = await inspectCheckouts(repo, target.ref, localTipOf(target), worktrees, await earlier);
  for (const verdict of verdicts) {
    if (!await hasUncommittedConfig(repo, target, verdict)) continue;
    throw refusal(
      "uncommitted-config",
      `${
        join(verdict.checkout.path, CONFIG_FILE)
      } has an uncommitted change, and only the committed file would count.`,
      remedy(
        `Commit that file alone on ${target.name}, or take the change back, then run the same command again.`,
      ),
    );
  }
  return verdicts;
}

async function hasUncommittedConfig(
  repo: Repository,
  target: Target,
  { checkout, state, base }: Classification,
): Promise<boolean> {
  if (editedPaths(state).includes(CONFIG_FILE)) return true;
  if (target.config !== DEFAULT_CONFIG || !exists(join(checkout.path, CONFIG_FILE))) return false;
  return (await readObjects(repo, [`${base}:${CONFIG_FILE}`]))[0] === null;
}

/**
 * Inspects the target's checkouts. While another run moves the target, as for a ledger write, they seem to lag.
 * Then they are inspected again under the move lock.
 */
export function inspectSettledTarget(
  context: Context,
  id: string,
  target: Target,
  worktrees?: Worktree[],
  earlier?: Promise<Classification[]>,
): Promise<Classification[]> {
  const { repo } = context;
  const underMoveLock = (): Promise<Classification[]> =>
    withMoveLock(context, target.ref, id, async () => {
      const [tip, listed] = await Promise.all([readRef(repo, target.ref), listWorktrees(repo)]);
      return await inspectTarget(repo, { ...target, localTip: tip ?? localTipOf(target) }, listed);
    });
  if (!worktrees) return underMoveLock();
  return inspectTarget(repo, target, worktrees, earlier).catch((error: unknown) => {
    if (!hasCode(error, "lagging-checkout", "unknown-base")) throw error;
    return underMoveLock();
  });
}

/** Refuses a candidate that would overwrite local work, or leave the target with a config that cannot be read. */
export async function refuseHarmful(
  repo: Repository,
  target: Target,
  verdicts: Classification[],
  { to: candidate, diff }: Proof,
): Promise<void> {
  const changes = await changesBetween(repo, target.tip, candidate, diff);
  if (changes.some(({ path }) => path === CONFIG_FILE)) await configAt(repo, candidate, "the lanes");
  // If the target has moved on, this candidate will be built again, so what is in its way does not matter.
  await refuseObstacles(
    repo,
    verdicts.filter(({ checkout }) => checkout.head === localTipOf(target)),
    candidate,
    {
      diff,
    },
  );
}
