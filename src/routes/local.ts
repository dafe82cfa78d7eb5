// The local route. One compare-and-swap on the target is the commit point.
import { proveFastForward } from "../claim/branch_proof.ts";
import { joinProofs } from "../claim/proof.ts";
import { readRef } from "../git/refs.ts";
import { publish } from "../publish/publish.ts";
import { forgetLandings, saveAndPinJournal } from "../records/journal_store.ts";
import type { Context } from "../repo/context.ts";
import { localTipOf } from "../repo/target.ts";
import { explained } from "../system/errors.ts";
import { type OnTarget, type Route, type Stopped, stopped, type TargetMove } from "./route.ts";

export const LOCAL: Route = {
  movesTarget: true,
  base: (_, target) => Promise.resolve(target),
  publish: publishLocally,
  recover: (_, journal) => Promise.resolve({ kind: "settled", journal }),
  withdraw: () => Promise.resolve(true),
};

async function publishLocally(context: Context, move: TargetMove): Promise<OnTarget | Stopped> {
  const { repo } = context;
  const { journal, members, saved, target } = move;
  context.safePoint();
  try {
    for (const one of [journal, ...members]) await saveAndPinJournal(repo, one);
    return await moveLocalTarget(context, move);
  } catch (thrown) {
    const error = explained(thrown);
    const isRefusal = error.code !== "target-moved" && error.code !== "interrupted" &&
      await readRef(repo, target.ref) === localTipOf(target);
    // A refusal leaves no journal. If that fails, the landing stays open.
    if (isRefusal && !saved) await forgetLandings(repo, [journal.id]).catch(() => {});
    return stopped(journal, error);
  }
}

/** Moves the local target and its checkouts. If the target is behind the tip that was built on, it catches up too. */
export async function moveLocalTarget(
  context: Context,
  { verb, target, proof, journal, inspected }: TargetMove,
): Promise<OnTarget> {
  const { id } = journal;
  const from = localTipOf(target);
  if (proof.to === from) return { kind: "on-target", journal, followed: [], from };
  const whole = from === target.tip
    ? proof
    : joinProofs([await proveFastForward(context.repo, target.ref, from, target.tip), proof]);
  const options = { id, isLanding: true, reason: `${verb} ${id}`, inspected, overLag: verb === "undo" };
  return { kind: "on-target", journal, followed: await publish(context, whole, options), from };
}
