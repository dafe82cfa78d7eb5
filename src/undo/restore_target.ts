// Takes a landing off the target: builds the move back or the revert, checks it, and publishes it by a route.
import { pendingMove } from "../checkout/move_record.ts";
import { Checks } from "../checks/checks.ts";
import { proveMoveBack } from "../claim/branch_proof.ts";
import type { CompletedMove, Proof } from "../claim/proof.ts";
import { isAncestor } from "../git/commits.ts";
import { branchRef, readRef, readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { ClaimSource } from "../landing/claim_source.ts";
import { checkoutsOf, type Classification } from "../preflight.ts";
import { commitMessageHook } from "../publish/hooks.ts";
import {
  finishInterruptedMove,
  inspectCheckouts,
  refuseObstacles,
  withMoveLock,
} from "../publish/publish.ts";
import { fastForwardTarget, remoteTargetTip } from "../publish/push.ts";
import { type Journal, movesOf } from "../records/journal.ts";
import { saveAndPinJournal } from "../records/journal_store.ts";
import { toUndoing } from "../records/transitions.ts";
import { DEFAULT_CONFIG } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { resolveTarget, type Target } from "../repo/target.ts";
import { LOCAL } from "../routes/local.ts";
import { PUSH, remoteBase } from "../routes/push.ts";
import { Retries } from "../routes/retry.ts";
import { rewoundProblem, rewoundWarning } from "../routes/rewound.ts";
import type { Route } from "../routes/route.ts";
import { explained, hasCode, nullIfCode, remedy } from "../system/errors.ts";
import { quote } from "../system/text.ts";
import { refuseFailingUndo } from "./check.ts";
import { movesToUndo } from "./lanes.ts";
import { canMoveBack } from "./move_back.ts";
import { buildRevert, hasCopyOf } from "./revert.ts";

/** How `undo` brings the target back. */
export interface RestoreOptions {
  /** False: does not check the result, also where the target has never had that tree. */
  check?: false;
  /** Skips the `commit-msg` and `pre-push` hooks. */
  noVerify?: boolean;
  /** Whether to push the revert of a landing that the remote has. Default: as the config's `push` says. */
  push?: boolean;
}

/** The target as an undo finds it. Null where its branch is gone. */
export async function targetOf(repo: Repository, { target: name }: Journal): Promise<Target | null> {
  const refs = await readRefs(repo);
  const tip = refs.branch(name);
  if (tip === undefined) return null;
  // The landing that is taken back may have broken the config.
  return await resolveTarget(repo, refs, name).catch(nullIfCode("bad-config")) ??
    { name, ref: branchRef(name), tip, config: DEFAULT_CONFIG };
}

/** Whether the remote may have the landing, as far as is known here, and whether the undo is to be pushed then. */
export async function remoteShare(
  context: Context,
  journal: Journal,
  target: Target,
  options: RestoreOptions,
): Promise<{ mayBeOnRemote: boolean; pushes: boolean }> {
  const { repo } = context;
  const { upstream } = target;
  const [move] = movesOf(journal);
  const mayBeOnRemote = !!move && (journal.mayBePushed || options.push ||
    (!!upstream && await isAncestor(repo, move.after, upstream.tip).catch(() => false)));
  if (!mayBeOnRemote) return { mayBeOnRemote, pushes: false };
  // The revert is built on the remote's tip, so the config there counts.
  const { config } = await remoteBase(context, target, { fetches: false }).catch(() => target);
  return { mayBeOnRemote, pushes: options.push ?? journal.undo?.pushes ?? config.push === true };
}

/** The caller holds the target's lock. */
export async function restoreTarget(
  context: Context,
  journal: Journal,
  source: ClaimSource | undefined,
  options: RestoreOptions & { keepEdits?: boolean },
): Promise<void> {
  const { repo } = context;
  const { id } = journal;
  const [retries, beganAt] = [new Retries(), Date.now()];
  for (;;) {
    const local = await targetOf(repo, journal);
    if (local === null) {
      return await saveAndPinJournal(
        repo,
        toUndoing(journal, { from: journal.before, to: journal.before, mode: "nothing" }),
      );
    }
    const base = await baseOf(context, journal, local, options);
    const { target, route } = base;
    const built = await withMoveLock(
      context,
      target.ref,
      id,
      () => buildUndo(context, journal, base, source, options),
    );
    if (built === null) {
      return target.localTip ? await fastForwardTarget(context, id, target.name, target.tip) : undefined;
    }

    const { proof, mode, inspected } = built;
    if (options.check !== false) await refuseFailingUndo(context, journal, target, proof, beganAt);
    const checks = new Checks(repo, id, target, { check: false, beganAt });
    const outcome = await route.publish(context, {
      verb: "undo",
      target,
      proof,
      journal: toUndoing(journal, { from: target.tip, to: proof.to, mode, pushes: route === PUSH }),
      members: [],
      saved: journal,
      inspected,
      checks,
      noVerify: options.noVerify,
    }).finally(() => checks.release(context));
    if (outcome.kind === "on-target") {
      const isUnpushed = route === LOCAL && mode === "reverted" && journal.push === "done";
      return isUnpushed ? await adviseOnPush(context, id, target) : undefined;
    }
    const hasLostRace = outcome.kind === "stopped" && outcome.error.code === "target-moved" &&
      route === LOCAL;
    if ("error" in outcome && !hasLostRace) throw outcome.error;
    await retries.pause(context, outcome.kind === "retry" ? outcome.cause : `${target.name} has moved here.`);
  }
}

/** For a revert that stays here, of a landing that was pushed. */
async function adviseOnPush(context: Context, id: string, target: Target): Promise<void> {
  const { name, config, pushTo } = target;
  const tips = pushTo?.tips ??
    [await remoteTargetTip(context, target).catch(() => null)].flatMap((tip) => tip ?? []);
  const warning = await rewoundWarning(context, target, tips);
  if (warning) return context.warn(warning);
  const push = `git push ${quote(config.remote)} ${quote(name)}`;
  context.note(
    config.push === "pr"
      ? `The remote has the landing until a pull request brings it the revert. Push a branch for one: ${push}:refs/heads/revert-${id}`
      : `The remote has the landing until you push ${name}, which now has the revert: ${push}`,
  );
}

interface Base {
  target: Target;
  route: Route;
  isOnRemote: boolean;
}

/** The undo of a landing that the remote has builds on the remote's tip. */
async function baseOf(
  context: Context,
  journal: Journal,
  local: Target,
  options: RestoreOptions,
): Promise<Base> {
  const { mayBeOnRemote, pushes } = await remoteShare(context, journal, local, options);
  if (!mayBeOnRemote) return { target: local, route: LOCAL, isOnRemote: false };
  const target = await remoteBase(context, local, { fetches: true }).catch(async (thrown: unknown) => {
    if (!hasCode(thrown, "fetch-failed", "remote-ahead", "no-destination")) throw thrown;
    const error = explained(thrown);
    const onlyHere = remedy("Or add --no-push, to undo only here.");
    if (pushes) throw error.with({ remedies: [...error.remedies.slice(0, 1), onlyHere] });
    return await remoteBase(context, local, { fetches: false }).catch(() => local);
  });
  const remoteTips = target.pushTo?.tips ?? [];
  const isOnRemote = remoteTips[0] !== undefined &&
    (await movesOnTarget(context, journal, remoteTips[0])).length > 0;
  // The fetch may have brought a config that allows no push.
  const stillPushes = pushes && (await remoteShare(context, journal, target, options)).pushes;
  if (!stillPushes || !isOnRemote) return { target, route: LOCAL, isOnRemote };
  const rewound = await rewoundProblem(context, target, remoteTips, [target]);
  if (rewound) throw rewound.with({ remedies: rewound.remedies.slice(0, 1) });
  return { target, route: PUSH, isOnRemote };
}

/** Null where the target has nothing of the landing left. The journal on disk then says how that came about. */
async function buildUndo(
  context: Context,
  journal: Journal,
  { target, isOnRemote }: Base,
  source: ClaimSource | undefined,
  { keepEdits, noVerify }: RestoreOptions & { keepEdits?: boolean },
): Promise<{ proof: Proof; mode: "moved-back" | "reverted"; inspected: Classification[] } | null> {
  const { repo } = context;
  const { id, undo: begun } = journal;
  const { ref, tip } = target;
  const moves = await movesOnTarget(context, journal, tip);
  if (begun && (moves.length === 0 || (begun.mode === "reverted" && await isAncestor(repo, begun.to, tip)))) {
    const fallback = target.localTip ? undefined : { id, isLanding: true, from: begun.from, to: begun.to };
    await finishInterruptedMove(context, ref, id, { keepEdits, fallback });
    return null;
  }

  const isBack = !isOnRemote && await canMoveBack(repo, journal, moves, tip);
  const proof = !moves[0]
    ? null
    : isBack
    ? proveMoveBack(ref, tip, moves[0].before, moves)
    : await buildRevert(
      context,
      journal,
      moves,
      tip,
      source,
      noVerify ? undefined : await commitMessageHook(context, ref),
    );
  const worktrees = await listWorktrees(repo);
  if (proof === null) {
    if (pendingMove(repo, ref, checkoutsOf(worktrees, ref))?.id === id) {
      await finishInterruptedMove(context, ref, id, { keepEdits: true });
    }
    context.safePoint();
    await saveAndPinJournal(repo, toUndoing(journal, { from: tip, to: tip, mode: "nothing" }));
    return null;
  }
  // A write to a mission's ledger may have moved the target since it was read. The publish then finds that.
  const inspected = await inspectCheckouts(repo, ref, await readRef(repo, ref) ?? tip, worktrees);
  await refuseObstacles(repo, inspected, proof.to);
  return { proof, mode: isBack ? "moved-back" : "reverted", inspected };
}

/**
 * The landing's moves that the target has at `tip`. After an amend or a rebase of the target, it has their content
 * but not their commits.
 */
export async function movesOnTarget(
  { repo }: Context,
  journal: Journal,
  tip: string | null,
): Promise<CompletedMove[]> {
  if (tip === null) return [];
  const { ending, phase, undo } = journal;
  // Before these phases the landing may never have moved the target, and the same content would be someone else's.
  const hasMoved = ending === "landed" || phase === "pushing" || phase === "teardown" ||
    undo?.mode === "reverted";
  const moves = await movesToUndo(repo, journal);
  const present = await Promise.all(
    moves.map(async (move) =>
      await isAncestor(repo, move.after, tip).catch(() => false) ||
      (hasMoved && await hasCopyOf(repo, journal, move, tip))
    ),
  );
  return moves.filter((_, at) => present[at]);
}
