// Plugs a mission into `land`: supplies the lanes, adds the `done` events, and tidies up afterwards.
import { commonAncestor } from "../../git/commits.ts";
import type { Edit, Written } from "../../git/write_commits.ts";
import type { ClaimSource, Closing } from "../../landing/claim_source.ts";
import { claimedLanes, isRestoring, type Journal } from "../../records/journal.ts";
import type { Context } from "../../repo/context.ts";
import type { Target } from "../../repo/target.ts";
import { must } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { LEDGER_FILES, LOG, META } from "../files/file_names.ts";
import { copiesOf } from "../files/folders.ts";
import { openIssues } from "../files/matrix.ts";
import { mergeLedgerFiles } from "../files/union.ts";
import { loadYaml } from "../files/yaml.ts";
import { withEvents } from "../ledger/append.ts";
import { refuseRemoteRejections } from "../ledger/remote_ledger.ts";
import { editsOf, refuseUncommitted } from "../ledger/writer.ts";
import { Mission } from "../mission.ts";
import { MissionReader } from "../reader.ts";
import { dropContext } from "../work/workspace.ts";
import { carryLedger, flattenedMeta, ledgerLane } from "./carry.ts";
import { type ClaimOptions, deriveClaim, type MissionClaim } from "./claim.ts";
import { doneEvents, doneToRecord, recordDone, takeBackRecordedDone, undoneEvents } from "./landed_events.ts";
import { isLedgerMove } from "./plain_commands.ts";

export async function openMissionSource(context: Context, name: string): Promise<ClaimSource> {
  const reader = await MissionReader.open(context);
  const slug = await reader.choose(name);
  const mission = await reader.readOne(slug, "committed");
  // The drop of a canceled package lets those that depend on it land.
  const approvals = mission.packageIds()
    .filter((wp) => mission.log.stateOf(wp) === "approved" || mission.isDropped(wp))
    .map((wp) => must(mission.log.lastEvent(wp)).id);
  return new MissionSource(reader, slug, mission.target ?? undefined, approvals);
}

class MissionSource implements ClaimSource {
  /** The mission and claim that the most recent plan was made from. */
  private planned?: { mission: Mission; claim: MissionClaim };
  private hasAskedRemote = false;

  constructor(
    private readonly first: MissionReader,
    readonly name: string,
    readonly target: string | undefined,
    readonly approvals: string[],
  ) {}

  private async read({ target }: Journal): Promise<Mission> {
    return await (await MissionReader.open(this.first.context, target)).readOne(this.name, "committed");
  }

  async derive(target: Target, journal: Journal): ReturnType<ClaimSource["derive"]> {
    const { context } = this.first;
    const reader = await MissionReader.open(context, journal.target);
    const mission = await reader.readOne(this.name, "committed");
    const working = await reader.readOne(this.name, "working");
    working.refuseBroken();
    refuseUncommitted(working, mission.ledgerBranch().branch, [LOG]);
    const claim = await deriveClaim(mission, claimOptions(journal, target.tip));
    claim.warnings.forEach(context.warn);
    // Ask the remote only once: a rebuild holds a lock that other writers wait for.
    if (!this.hasAskedRemote) await refuseRemoteRejections(mission);
    this.hasAskedRemote = true;
    const open = openIssues(mission);
    const isLast = claim.remaining.length === 0;
    if (isLast && open.length > 0) {
      context.warn(`${this.name} has issues with no final verdict: ${listed(open)}.`);
    }
    if (target.name !== mission.target) {
      context.warn(`${this.name} belongs on ${mission.target}, where its packages will not show as done.`);
    }
    this.planned = { mission, claim };
    return {
      lanes: [...claim.lanes, ...isLast ? await ledgerLane(mission, target.tip) : []],
      excluded: claim.excluded,
      inUse: claim.remaining.flatMap((wp) => mission.laneOf(wp)?.id ?? []).map((id) =>
        mission.laneBranch(id)
      ),
      hasClosing: claim.packages.length > 0 ||
        (isLast && mission.coordination !== null && target.name === mission.target),
    };
  }

  async closing(candidate: Written, journal: Journal): Promise<Closing> {
    const { mission, claim } = must(this.planned, "the mission's plan");
    const { repo, folder: path, coordination } = mission;
    const ledger = mission.ledgerBranch();
    const isFlattened = coordination !== null && journal.target === mission.target;
    const notes = isFlattened ? { ledger: coordination, carried: ledger.tip } : undefined;
    const done = await doneEvents(mission, journal, claim);
    if (coordination !== null && claim.remaining.length > 0) {
      return { commit: null, notes: doneToRecord(mission, done) };
    }
    if (done.length === 0 && !isFlattened) return { commit: null, notes };

    const branch = journal.target;
    const { base, target } = await copiesOf(repo, path, {
      base: { branch, tip: await commonAncestor(repo, [candidate.oid, ledger.tip]) },
      target: { branch, tip: candidate.oid },
    });
    const copies = { base, target, ledger: must(mission.ledger) };
    const files = mergeLedgerFiles(
      mission,
      copies,
      (log) => done.filter(({ wp }) => log.stateOf(wp) !== "done"),
    );
    const meta = copies.target.files.get(META);
    if (isFlattened && meta) {
      files[META] = flattenedMeta(meta);
    }
    const what = done.length > 0
      ? `Mark ${listed(done.map(({ wp }) => wp))} of ${this.name} done`
      : `Close ${this.name}`;
    return { commit: { message: what, edits: await editsOf(repo, path, files) }, notes };
  }

  async beforePublish(journal: Journal): Promise<string | null> {
    const planned = this.planned?.mission;
    if (!planned || isRestoring(journal)) return null;
    const mission = await this.read(journal);
    const [before, now] = [planned.ledgerBranch(), mission.ledgerBranch()];
    if (before.tip === now.tip) return null;
    await deriveClaim(mission, claimOptions(journal, journal.before));
    if (now.branch === journal.target) return null;
    return await isLedgerMove(mission.repo, mission.snapshot.config, before.tip, now.tip) ? now.branch : null;
  }

  async beforeTeardown(landed: Journal): ReturnType<ClaimSource["beforeTeardown"]> {
    await recordDone({ reader: this.first, slug: this.name }, landed);
    const { journal, kept } = await carryLedger(this.first.context, this.name, landed);
    const mission = await this.read(journal);
    if (mission.coordination !== null) kept.set(mission.coordination, "it is still the mission's ledger");
    for (const lane of mission.codeLanes()) {
      const open = lane.packages.filter((wp) => mission.unfinished().includes(wp));
      const reopened = open.filter((wp) => mission.log.lastApproval(wp));
      const name = mission.laneBranch(lane.id);
      if (mission.problems.length > 0) kept.set(name, "the mission's files can no longer be read");
      else if (reopened.length > 0) kept.set(name, `${listed(reopened)} was reopened`);
      else if (open.length > 0) kept.set(name, `it is also the lane of ${listed(open)}`);
    }
    return { journal, kept };
  }

  async afterTeardown(journal: Journal): Promise<void> {
    const mission = await this.read(journal);
    const gone = new Set(claimedLanes(journal).filter(({ kept }) => !kept).map(({ name }) => name));
    for (const lane of mission.lanes) {
      if (gone.has(mission.laneBranch(lane.id))) dropContext(mission, lane);
    }
  }

  /** Adds events that revert the landing's `done`. Its rows stay, and the target stays the ledger. */
  async undoEdits(journal: Journal, tip: string): Promise<{ paths: string[]; edits: Edit[] }> {
    const { repo } = this.first;
    const path = this.first.folderOf(this.name);
    const { home } = await copiesOf(repo, path, { home: { branch: journal.target, tip } });
    const mission = new Mission(this.first, home, home, journal.target, await loadYaml());
    mission.refuseBroken();
    const events = await undoneEvents(mission, journal);
    return {
      paths: [...LEDGER_FILES, META].map((name) => `${path}/${name}`),
      edits: events.length > 0 ? await editsOf(repo, path, withEvents(mission, events)) : [],
    };
  }

  afterUndo(journal: Journal): Promise<void> {
    return takeBackRecordedDone({ reader: this.first, slug: this.name }, journal);
  }
}

function claimOptions(
  { request: { approved, unreviewed }, phase, lanes }: Journal,
  target: string,
): ClaimOptions {
  return { target, approved, unreviewed, planned: phase === "queued" ? undefined : claimedLanes({ lanes }) };
}
