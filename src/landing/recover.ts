// The first phase, once the locks are held: find out from the disk and from history where the landing stands.
import { isAncestor } from "../git/commits.ts";
import { branchRef } from "../git/refs.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { checkoutsOf } from "../preflight.ts";
import { finishInterruptedMove, hasInterruptedMove } from "../publish/publish.ts";
import { inspectSettledTarget } from "../publish/target_checkouts.ts";
import { verifyCandidate } from "../reconciliation.ts";
import { claimedLanes, type Journal, targetTipOf } from "../records/journal.ts";
import { findJournal, refuseVanishedCommits } from "../records/journal_store.ts";
import { Landings } from "../records/landings.ts";
import { toRestoring, withNewOptions } from "../records/transitions.ts";
import { configAt } from "../repo/config.ts";
import { resolveTarget } from "../repo/target.ts";
import { routeOf } from "../routes/choose.ts";
import { canRestore, contentGone, lostSince } from "../routes/later_loss.ts";
import { type InReview, type Stopped, stopped } from "../routes/route.ts";
import { inBackground } from "../system/async.ts";
import { explained, holdfast, HoldfastError, must, refusal } from "../system/errors.ts";
import { takeResolution } from "./conflict.ts";
import { noLongerHeld } from "./finish.ts";
import { runPostMergeOnce } from "./post_merge.ts";
import { touches } from "./same_landing.ts";
import type {
  BeforeLock,
  Begun,
  Conflicted,
  Landed,
  Landing,
  Moved,
  Reopened,
  Superseded,
  Unplanned,
  Unresolved,
} from "./states.ts";

/** For a new landing: other landings may have been opened while it waited. */
export async function begin(
  landing: Landing,
  { journal, beforeLock }: Begun,
): Promise<Unplanned | Superseded> {
  const { context } = landing;
  const survey = await readSurvey(context.repo);
  if (isSuperseded(await Landings.read(context, survey.refs), journal, beforeLock)) {
    return { kind: "superseded", journal };
  }
  return { ...await readTarget(landing, journal, survey, beforeLock), beforeLock };
}

/** Whether a landing of the same lanes has been opened since `beforeLock`. Refuses lanes that any other now holds. */
export function isSuperseded(landings: Landings, journal: Journal, beforeLock: BeforeLock): boolean {
  const isNew = ({ id }: Journal): boolean => !beforeLock.open.some((known) => known.id === id);
  if (landings.open.some((other) => isNew(other) && touches(other, beforeLock.asked))) return true;
  const lanes = claimedLanes(journal).filter(({ hasBranch }) => hasBranch);
  landings.refuseHeld(lanes, (holder) => !holder.journal || holder.id === journal.replaces);
  return false;
}

/** For a landing that is on disk. Whether it moved the target is read from the target's history, never the journal. */
export async function recover(
  landing: Landing,
  state: Reopened,
): Promise<Unplanned | Conflicted | Unresolved | Moved | Landed | InReview | Stopped> {
  const { context } = landing;
  const { repo } = context;
  const first = await readSurvey(repo);
  // Another process may have worked on the landing while this one waited.
  const saved = await findJournal(context, state.journal.id, first.refs);
  if (saved?.ending === "landed") return { kind: "landed", journal: saved };
  if (saved?.ending !== null || saved.phase === "undoing") {
    return stopped(saved ?? state.journal, closedMeanwhile(state.journal.id, saved));
  }
  await refuseVanishedCommits(repo, saved);

  const wanted = withNewOptions(saved, state.changes ?? {});
  const recovered = await (await routeOf(wanted)).recover(context, wanted, landing);
  if (recovered.kind === "in-review" || recovered.kind === "stopped") return recovered;
  let { journal } = recovered;
  // The target's config from before the landing counts, as the lanes may have changed it.
  const moved = async (): Promise<Moved> => {
    const config = await configAt(repo, journal.earlier[0]?.before ?? journal.before, journal.target);
    return { kind: "moved", journal, config, worktreeStates: [] };
  };
  if (recovered.kind === "on-target") return await moved();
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
      return await moved();
    }
    journal = toRestoring(journal);
  } else if (journal.kind === "clean" && journal.phase === "teardown") {
    // Nobody has asked for its lanes to be landed.
    return stopped(journal, noLongerHeld(journal));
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
export async function readTarget(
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
    inspectSettledTarget(context, journal.id, target, worktrees, unmoved?.earlyInspection),
  );
  return { kind: "unplanned", journal, target, worktrees, refs, inspection };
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
  if (journal.claim) await verifyCandidate(context.repo, journal.claim, candidate);
  const lost = request.laterLoss === "accept" ? [] : await lostSince(context, journal, tip);
  const restores = request.laterLoss === "reapply" && canRestore(journal);
  if (lost.length > 0 && !restores) throw contentGone(journal, lost);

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
