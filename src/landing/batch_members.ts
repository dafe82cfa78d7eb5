// Makes a batch: the leader builds each waiter's candidate on the one before it. It plans, builds and verifies each
// as a landing of its own, from the data in that waiter's queue entry.
import process from "node:process";
import { checkCommandOf } from "../checks/gate.ts";
import type { ReviewGate } from "../checks/review_gate.ts";
import { joinProofs } from "../claim/proof.ts";
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { listWorktrees, type Worktree } from "../git/worktrees.ts";
import { refuseObstacles } from "../publish/publish.ts";
import { claimedLanes, type Journal } from "../records/journal.ts";
import { Landings } from "../records/landings.ts";
import type { BatchOffer, QueueEntry } from "../records/queue_entry.ts";
import { withNewOptions } from "../records/transitions.ts";
import { CheckEnvironment } from "../repo/check_environment.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { buildsOn, commitsOf } from "../stack/shares.ts";
import { hasCode, must } from "../system/errors.ts";
import { listFolder } from "../system/files.ts";
import { fileKey } from "../system/text.ts";
import { candidatesOn, chainOf } from "./candidates.ts";
import { planAndPrepare } from "./prepare.ts";
import {
  type Begun,
  type Checked,
  type Landing,
  makeLanding,
  type Member,
  type Reopened,
  unplanned,
  type Verified,
} from "./states.ts";

/** Settings that tell callers or lanes apart, and have no bearing on how a candidate is built. */
const PERSONAL_SETTINGS =
  /^(user\.(name|email)|author\.|committer\.|branch\..+\.(remote|merge|description)$|safe\.|core\.sparsecheckout|index\.sparse)/;

/** Gemini CLI's shell sets these. They bear only on a person's terminal, on a push, or on hooks. */
const TERMINAL_SETTINGS = /^(core\.(pager|editor|fsmonitor)|sequence\.editor)$/;
const PUSH_SETTINGS = /^(credential\.|core\.sshcommand$)/;

export function settingsKey({ settings, commonDir }: Repository, { request }: Journal): string {
  const hasHooks = settings.all("core.hookspath").some(Boolean) ||
    listFolder(join(commonDir, "hooks")).some((name) => !name.endsWith(".sample"));
  const shared = settings.entries.filter(([key]) =>
    !PERSONAL_SETTINGS.test(key) && !TERMINAL_SETTINGS.test(key) &&
    (request.push || !PUSH_SETTINGS.test(key)) && (hasHooks || key !== "core.hookspath")
  );
  return fileKey(JSON.stringify([process.getuid?.(), shared]));
}

/** Whether a landing may share a check with others. Missions and landings that have begun to move run alone. */
export function mayShareBatch({ kind, request, earlier }: Journal): boolean {
  return kind === "land" && request.mission === undefined && !request.pr && request.check !== false &&
    !request.newGate && !request.allowGuarded &&
    earlier.length === 0;
}

/**
 * Up to `most` of the waiters, in order. One that cannot join, because it conflicts or would be refused, is
 * skipped. It finds that out for itself in its own turn. The batch ends at a candidate that is known to fail.
 * `bottom` has the leader. If it is empty, the first waiter is built on the target.
 */
export async function buildWaitersOnto(
  context: Context,
  leader: Verified,
  waiters: QueueEntry[],
  most: number,
  bottom: [Verified] | [] = [leader],
): Promise<Member[]> {
  const { repo } = context;
  const { checks, plan: { target, reviewGate } } = leader.planned;
  const key = settingsKey(repo, leader.journal);
  const sameGate: QueueEntry[] = [];
  for (const entry of most > 0 ? waiters : []) {
    const { offer: data } = entry;
    if (!data?.environment || data.settingsKey !== key) continue;
    if (gateOf(data.journal, target) !== gateOf(leader.journal, target)) continue;
    if ((await checks.environment()).differencesFrom(data.environment).length === 0) {
      sameGate.push(entry);
    }
  }
  if (sameGate.length === 0) return [];
  const { refs, worktrees } = await readSurvey(repo);
  const { open } = await Landings.read(context, refs);
  const checkouts = await leader.planned.inspection;

  const members: Member[] = [];
  const bottomCandidate = must((await chainOf(repo, leader)).at(bottom.length > 0 ? -1 : 0));
  const commits = new Set(bottom.flatMap(ownCommits));
  const names = new Set(laneNames(leader.journal));
  for (const entry of sameGate) {
    const below = members.at(-1)?.verified ?? bottom[0];
    const tip = below?.proof.to ?? target.tip;
    // The callers after a change to the config have another gate.
    if (members.length >= most || below?.proof.diff?.changes.some(({ path }) => path === CONFIG_FILE)) break;
    const data = must(entry.offer);
    if (!isStillOnlyQueued(data, open) || laneNames(data.journal).some((name) => names.has(name))) continue;
    context.step(`Adding ${entry.id} to a batch of ${members.length + bottom.length}`);
    const verified = await prepareOn(
      context,
      data,
      { ...target, refs, tip },
      worktrees,
      reviewGate,
    );
    if (!verified || verified.proof.to === tip) continue;
    // A lane that builds on another in the batch could take that one's content out again before it was ever published.
    if (buildsOn(verified.planned.plan.history, verified.claim.lanes, commits)) continue;
    const diff = joinProofs([
      ...bottom,
      ...members.map(({ verified }) => verified),
      verified,
    ].map(({ proof }) => proof)).diff;
    if (
      !await refuseObstacles(repo, checkouts, verified.proof.to, { diff }).then(() => true, unlessInterrupted)
    ) continue;
    const base = members.at(-1)?.candidate ?? bottomCandidate;
    const added = await candidatesOn(repo, base, verified.journal, verified.built, verified.proof.diff);
    const candidate = must(added.at(-1));
    members.push({ entry, verified, candidate });
    if (await checks.hasFailed(context, candidate)) break;
    for (const oid of ownCommits(verified)) commits.add(oid);
    for (const name of laneNames(verified.journal)) names.add(name);
  }
  return members;
}

/** Equal for callers whose work has to pass the same checks and hooks. */
function gateOf({ request }: Journal, target: Target): string {
  return JSON.stringify([checkCommandOf(request, target), !request.push, !request.fresh, !request.noVerify]);
}

function unlessInterrupted(error: unknown): false {
  if (hasCode(error, "interrupted")) throw error;
  return false;
}

const laneNames = (journal: Journal): string[] => claimedLanes(journal).map(({ name }) => name);

/** No other open landing holds its lanes, and nobody has gone on with its own journal since it joined the queue. */
function isStillOnlyQueued({ journal, isRecorded }: BatchOffer, open: readonly Journal[]): boolean {
  const names = new Set(laneNames(journal));
  const holders = open.filter((other) =>
    other.id === journal.id ||
    (other.id !== journal.replaces && laneNames(other).some((name) => names.has(name)))
  );
  return holders.length === (isRecorded ? 1 : 0) &&
    holders.every(({ id, phase }) => id === journal.id && phase === "queued");
}

/** The waiter's plan and prepare phases, with the waiter's identity. Its warnings go into its journal. */
async function prepareOn(
  leader: Context,
  data: BatchOffer,
  target: Target,
  worktrees: Worktree[],
  reviewGate: ReviewGate | undefined,
): Promise<Verified | null> {
  const context = new Context(leader.repo, { signal: leader.options.signal });
  const landing = makeLanding(context, { signatures: Promise.resolve(data.signatures), reviewGate });
  const end = await planAndPrepare(landing, unplanned(data.journal, target, worktrees));
  leader.safePoint();
  return end.kind === "verified" ? { ...end, journal: { ...end.journal, warnings: context.warnings } } : null;
}

function ownCommits({ claim, planned: { plan: { history } } }: Verified): string[] {
  return commitsOf(history, claim.lanes);
}

/** What a leader needs to land this caller's work. Only a landing that has not been built yet can share a batch. */
export async function batchOfferOf(
  { context, signatures }: Landing,
  first: Begun | Reopened,
): Promise<BatchOffer | undefined> {
  const isRecorded = first.kind === "reopened";
  const journal = isRecorded ? withNewOptions(first.journal, first.changes ?? {}) : first.journal;
  if (journal.phase !== "queued" || !mayShareBatch(journal)) return undefined;
  if (!isRecorded && checkCommandOf(journal.request, first.beforeLock.target) === undefined) return undefined;
  const environment = new CheckEnvironment(await listWorktrees(context.repo), {}).fingerprint();
  // Without an identity the landing runs alone, and is refused with the reason.
  return await signatures.then(
    (signatures) => ({
      journal,
      isRecorded,
      signatures,
      settingsKey: settingsKey(context.repo, journal),
      environment,
    }),
    () => undefined,
  );
}

/** Notes the batch and its named checks in each journal. The members also get the `warnings` of its check. */
export function asBatch(
  leader: Verified,
  members: Member[],
  { hasRunCheck, warnings = [], checks }: { hasRunCheck: boolean; warnings?: string[]; checks?: CheckRow[] },
): Checked {
  const top = members.at(-1)?.candidate;
  const batch = top &&
    { leader: leader.journal.id, before: must(leader.proof.from), tip: top.oid, size: members.length + 1 };
  const noted = members.map((member) => {
    const { verified, verified: { journal } } = member;
    const all = [...journal.warnings ?? [], ...warnings];
    return { ...member, verified: { ...verified, journal: { ...journal, batch, checks, warnings: all } } };
  });
  return {
    kind: "checked",
    journal: { ...leader.journal, batch, checks },
    verified: leader,
    members: noted,
    hasRunCheck,
  };
}
