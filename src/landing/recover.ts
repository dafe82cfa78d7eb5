// The first phase, once the locks are held: find out from the disk and from history where the landing stands.
import { isAncestor } from "../git/commits.ts";
import { branchRef } from "../git/refs.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { checkoutsOf } from "../preflight.ts";
import { finishInterruptedMove, hasInterruptedMove } from "../publish/publish.ts";
import { inspectSettledTarget } from "../publish/target_checkouts.ts";
import { reconcile } from "../reconciliation.ts";
import { claimedLanes, hasOpenRequest, type Journal, targetTipOf } from "../records/journal.ts";
import { findJournal, listLandings, refuseVanishedCommits } from "../records/journal_store.ts";
import { toRestoring, withNewOptions } from "../records/transitions.ts";
import { configAt } from "../repo/config.ts";
import { resolveTarget } from "../repo/target.ts";
import { contentGone, lostSince } from "../routes/later_loss.ts";
import { settlePush } from "../routes/settle_push.ts";
import { inBackground } from "../system/async.ts";
import { explained, holdfast, HoldfastError, must, refusal } from "../system/errors.ts";
import { takeResolution } from "./conflict.ts";
import { noLongerHeld } from "./finish.ts";
import { runPostMergeOnce } from "./post_merge.ts";
import { refuseHeldLanes, touches } from "./same_landing.ts";
import {
  type BeforeLock,
  type Begun,
  type Conflicted,
  type Landed,
  type Landing,
  type Moved,
  type Overtaken,
  type Refused,
  refused,
  type Reopened,
  type Unplanned,
  type Unresolved,
} from "./states.ts";

/** For a new landing: other landings may have been opened while it waited. */
export async function begin(
  landing: Landing,
  { journal, beforeLock }: Begun,
): Promise<Unplanned | Overtaken> {
  const { context } = landing;
  const survey = await readSurvey(context.repo);
  const open = await listLandings(context, survey.refs, "open");
  if (isOvertaken(beforeLock, open)) return { kind: "overtaken", journal };
  refuseHeldLanes(open, claimedLanes(journal).filter(({ hasBranch }) => hasBranch));
  return { ...await readTarget(landing, journal, survey, beforeLock), beforeLock };
}

/** Whether one of the landings that are `open` now was opened after this one arrived, for some of the same lanes. */
export function isOvertaken(beforeLock: BeforeLock, open: readonly Journal[]): boolean {
  const isNew = ({ id }: Journal): boolean => !beforeLock.open.some((known) => known.id === id);
  return open.some((other) => isNew(other) && touches(other, beforeLock.asked));
}

/** For a landing that is on disk. Whether it moved the target is read from the target's history, never the journal. */
export async function recover(
  landing: Landing,
  state: Reopened,
): Promise<Unplanned | Conflicted | Unresolved | Moved | Landed | Refused> {
  const { context } = landing;
  const { repo } = context;
  const first = await readSurvey(repo);
  // Another process may have worked on the landing while this one waited.
  const saved = await findJournal(context, state.journal.id, first.refs);
  if (saved?.ending === "landed") return { kind: "landed", journal: saved };
  if (saved?.ending !== null || saved.phase === "undoing") {
    return refused(saved ?? state.journal, closedMeanwhile(state.journal.id, saved));
  }
  await refuseVanishedCommits(repo, saved);

  let journal = await settlePush(context, withNewOptions(saved, state.changes ?? {}), landing.keepEdits);
  if (hasOpenRequest(journal)) {
    const outcome = await must(landing.forge).recover(landing, journal);
    if ("journal" in outcome) return outcome;
    journal = outcome;
  }
  const survey = saved.push ? await readSurvey(repo) : first;
  const tip = targetTipOf(journal, survey.refs);
  const isOnTarget = async (commit?: string | null): Promise<boolean> =>
    !!commit && tip !== undefined && await isAncestor(repo, commit, tip);
  if (await isOnTarget(journal.candidate)) {
    if (await verifyEarlierMove(landing, journal, must(tip)) === "whole") {
      // A batch moves the target once, so only its leader runs the hook.
      if (isPublishingMove(journal) && (journal.batch?.leader ?? journal.id) === journal.id) {
        const checkouts = checkoutsOf(survey.worktrees, branchRef(journal.target));
        journal = await runPostMergeOnce(context, journal, checkouts, journal.before);
      }
      const config = await configAt(repo, journal.earlier[0]?.before ?? journal.before, journal.target);
      return { kind: "moved", journal, config, worktreeStates: [] };
    }
    journal = toRestoring(journal);
  } else if (journal.kind === "clean" && journal.phase === "teardown") {
    // Nobody has asked for its lanes to be landed.
    return refused(journal, noLongerHeld(journal));
  }
  if (!await isOnTarget(journal.earlier[0]?.after)) journal = { ...journal, earlier: [] };

  if (journal.conflict && !state.skipsConflict) {
    const target = await resolveTarget(repo, survey.refs, journal.target);
    const outcome = await takeResolution(context, journal, target, state.isByResolver);
    if ("journal" in outcome) return outcome;
    journal = outcome;
  }
  return { ...await readTarget(landing, journal, survey), skipsConflict: state.skipsConflict };
}

/** Finishes any sync that a killed command left, reads the target, and starts to inspect its checkouts. */
async function readTarget(
  { context, keepEdits }: Landing,
  journal: Journal,
  survey: Survey,
  seen?: BeforeLock,
): Promise<Unplanned> {
  const { repo } = context;
  const ref = branchRef(journal.target);
  const isInterrupted = hasInterruptedMove(repo, ref, survey.worktrees);
  if (isInterrupted) await finishInterruptedMove(context, ref, journal.id, { keepEdits });
  const { refs, worktrees } = isInterrupted ? await readSurvey(repo) : survey;
  const unmoved = seen?.target.tip === refs.tips.get(ref) ? seen : undefined;
  const target = unmoved?.target ?? await resolveTarget(repo, refs, journal.target);
  const inspection = inBackground(
    inspectSettledTarget(context, journal.id, target, worktrees, unmoved?.reading),
  );
  return { kind: "unplanned", journal, target, worktrees, inspection };
}

/** Verifies a move that an earlier command made, and finishes its sync. Says if its content is all still there. */
async function verifyEarlierMove(
  { context, keepEdits }: Landing,
  journal: Journal,
  tip: string,
): Promise<"whole" | "to-restore"> {
  const { id, before, request, batch } = journal;
  const candidate = must(journal.candidate);
  const ref = branchRef(journal.target);
  if (journal.claim) await reconcile(context.repo, journal.claim, candidate);
  const lost = request.laterLoss === "accept" ? [] : await lostSince(context, journal, tip);
  if (lost.length > 0 && request.laterLoss !== "reapply") throw contentGone(journal, lost);

  if (isPublishingMove(journal)) {
    const fallback = { id, isLanding: true, from: batch?.before ?? before, to: batch?.tip ?? candidate };
    await finishInterruptedMove(context, ref, id, { keepEdits, fallback }).catch((error: unknown) => {
      throw explained(error).with({ details: { after: candidate } });
    });
  }
  return lost.length === 0 ? "whole" : "to-restore";
}

/** Whether the landing was cut short in a move of the target, so that its checkouts may not have followed. */
function isPublishingMove({ phase, candidate, before }: Journal): boolean {
  return phase === "publishing" && candidate !== before;
}

function closedMeanwhile(id: string, saved: Journal | undefined): HoldfastError {
  const fate = saved?.phase === "undoing" ? "taken back" : "dropped";
  return refusal(
    "landing-closed",
    `Landing ${id} was ${fate} meanwhile.`,
    holdfast(["log"], "shows what happened"),
  );
}
