// `mission close`: records a mission that was merged by other means, once an audit finds its work on the target.
import { auditLanes } from "../../audit/audit.ts";
import { confirmPlan } from "../../confirm.ts";
import { commonAncestor } from "../../git/commits.ts";
import { missingObjects } from "../../git/objects.ts";
import { branchRef } from "../../git/refs.ts";
import { withMoveLock } from "../../publish/publish.ts";
import { resumeRemedy } from "../../records/commands.ts";
import { listLandings } from "../../records/journal_store.ts";
import { mapLimited } from "../../system/async.ts";
import { type HoldfastError, refusal, remedy, sentence } from "../../system/errors.ts";
import { listed, randomId, short, table } from "../../system/text.ts";
import { missionCommand } from "../command.ts";
import { LOG, META } from "../files/file_names.ts";
import { copiesOf } from "../files/folders.ts";
import { mergeLedgerFiles } from "../files/union.ts";
import type { NewEvent } from "../ledger/append.ts";
import { actorOf, commitFiles, refuseUncommitted, withBranchLocked } from "../ledger/writer.ts";
import type { BranchPlace, Mission } from "../mission.ts";
import { chooseMission, type MissionOptions } from "../reader.ts";
import { laneTip, packageLaneAt } from "../review/lane_commits.ts";
import { laneFields } from "../work/move.ts";
import { flattenedMeta } from "./carry.ts";
import { approvalOf } from "./done.ts";

/** What {@linkcode closeMission} takes. */
export interface CloseOptions extends MissionOptions {
  /** Who closes it. Default: git's user. */
  actor?: string;
  /** Where or how it was merged. It is added to each event's reason. */
  reason?: string;
  /** Cancels the packages that are not approved and have no work on the target. */
  cancelRest?: boolean;
}

/** What the audit found of one package. */
export interface ClosedPackage {
  /** Its id. */
  package: string;
  /**
   * `landed`: the target holds its commit. `untraced`: it is approved, and no branch or event names a commit to look
   * for. `missing`: the target lacks some of its work. `unbuilt`: it is not approved, and no work of it is known.
   */
  finding: "landed" | "untraced" | "missing" | "unbuilt";
  /** The commit that was looked for. */
  commit: string | null;
  /** Why. */
  evidence: string;
}

/** What {@linkcode closeMission} recorded. */
export interface CloseResult {
  /** The mission's slug. */
  mission: string;
  /** The branch that was audited, and holds the record. */
  target: string;
  /** The packages that were still open. Those that are `landed` or `untraced` are now done, the others canceled. */
  packages: ClosedPackage[];
  /** The commit that holds the record. Null if the mission was closed already. */
  commit: string | null;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

/** Audits a mission's open packages against its target, and marks them done there. No lane is moved or removed. */
export async function closeMission(options: CloseOptions = {}): Promise<CloseResult> {
  const { reader, slug } = await chooseMission(options);
  const { context } = reader;
  const actor = await actorOf(reader.repo, options.actor);
  const first = await reader.readOne(slug, "committed");
  const { branch: target } = placeToClose(first);
  const shown = await auditForClose(first, options.cancelRest);
  if (shown.length > 0) {
    const rows = shown.map((one) => [one.package, isDone(one) ? "done" : "canceled", one.evidence]);
    await confirmPlan(context, [`Close ${slug} on ${target}:`, ...table(rows, "  ")]);
  }

  // The coordination branch is locked too, so that no move is written to it while its rows are copied.
  return await withMoveLock(
    context,
    branchRef(first.coordination ?? target),
    randomId(),
    () =>
      withBranchLocked(context, target, async (now) => {
        const mission = await now.readOne(slug, "committed");
        const packages = await auditForClose(mission, options.cancelRest);
        const working = await now.readOne(slug, "working");
        for (const branch of [target, mission.coordination ?? target]) {
          refuseUncommitted(working, branch, [LOG, META]);
        }
        const events = packages.map((one) => eventOf(mission, one, actor, options.reason));
        const commit = events.length > 0 || mission.coordination !== null
          ? await record(mission, events)
          : null;
        warnOfDoubts(mission, packages);
        return { mission: slug, target, packages, commit, warnings: context.warnings };
      }),
  );
}

/** What became of each package that is neither done nor canceled. Throws where the mission cannot be closed. */
export async function auditForClose(mission: Mission, cancelRest = false): Promise<ClosedPackage[]> {
  const { context, log, slug, snapshot } = mission;
  mission.refuseBroken();
  const home = placeToClose(mission);
  const landing = (await listLandings(context, snapshot.refs, "open")).find(({ request }) =>
    request.mission === slug
  );
  if (landing) {
    throw refusal(
      "landing-open",
      `The landing ${landing.id} of ${slug} is open.`,
      resumeRemedy(landing.id, "finish it"),
    );
  }
  const unfinished = mission.unfinished();
  const open = mission.packageIds().filter((wp) => log.stateOf(wp) === "approved" || unfinished.includes(wp));
  const commits = new Map(open.map((wp) => [wp, commitOf(mission, wp)]));
  const known = [...commits.values()].flatMap((oid) => oid ?? []);
  const absent = known.length > 0 ? await missingObjects(mission.repo, known) : [];
  const lanes = await mapLimited(
    [...commits].flatMap(([wp, tip]) => tip && !absent.includes(tip) ? { wp, tip } : []),
    async ({ wp, tip }) => ({ wp, ...await packageLaneAt(mission, wp, tip) }),
  );
  const { audits } = lanes.length > 0 ? await auditLanes(mission.repo, home.tip, lanes) : { audits: [] };

  const found = [...commits].map(([wp, commit]): ClosedPackage => {
    const is = (finding: ClosedPackage["finding"], evidence: string) => ({
      package: wp,
      finding,
      commit,
      evidence,
    });
    const audit = audits[lanes.findIndex((lane) => lane.wp === wp)];
    const state = log.stateOf(wp);
    if (commit && !audit) return is("missing", `its commit ${short(commit)} is not in this repository`);
    if (audit?.state === "landed") return is("landed", audit.evidence);
    if (audit && audit.state !== "empty") return is("missing", `${audit.state}: ${audit.evidence}`);
    if (state !== "approved") return is("unbuilt", `it is ${state}, and no commit of it is known`);
    if (mission.worksOnTarget(wp)) return is("landed", `its work is made on ${home.branch}`);
    return audit
      ? is("missing", "its lane has no commit")
      : is("untraced", "no branch or event names its commit");
  });
  const blocking = found.filter((one) =>
    !isDone(one) && (!cancelRest || log.stateOf(one.package) === "approved")
  );
  if (blocking.length > 0) throw notMerged(mission, blocking).withDetails({ mission: slug, packages: found });
  return found;
}

/** The mission's target. If that branch is gone, as after its own merge, the default target that has the mission. */
function placeToClose(mission: Mission): BranchPlace {
  const { home: { place }, snapshot, target } = mission;
  const { branch, tip } = place;
  const isGone = target !== null && snapshot.tipOf(target) === null;
  return isGone && branch !== null && branch === snapshot.defaultTarget && tip !== null
    ? { ...place, branch, tip }
    : mission.homeBranch();
}

function isDone({ finding }: ClosedPackage): boolean {
  return finding === "landed" || finding === "untraced";
}

/** The newest commit that may be the package's work. Null if it has not begun, or has made none that is known. */
function commitOf(mission: Mission, wp: string): string | null {
  const history = mission.log.historyOf(wp);
  if (history.every(({ to }) => to === "planned")) return null;
  const recorded = history.flatMap(({ laneHead }) => laneHead ?? []);
  const isApproved = mission.log.stateOf(wp) === "approved";
  // If the lane went on with another package, the commits after the approval belong to that other package.
  const isLast = mission.laneOf(wp)?.packages.findLast((id) => mission.log.stateOf(id) !== "planned") === wp;
  const tip = (isApproved && !isLast ? recorded.at(-1) : null) ?? laneTip(mission, mission.laneOf(wp)) ??
    recorded.at(-1);
  return !tip || (!isApproved && tip === recorded[0]) ? null : tip;
}

function notMerged(mission: Mission, blocking: ClosedPackage[]): HoldfastError {
  const rows = blocking.slice(0, 20).map((one) => `\n  ${one.package}: ${one.evidence}`);
  const approved = blocking.filter((one) => mission.log.stateOf(one.package) === "approved");
  const rest = blocking.filter((one) => !approved.includes(one)).map((one) => one.package);
  return refusal(
    "not-merged",
    `${placeToClose(mission).branch} does not hold all of ${mission.slug}:${rows.join("")}`,
    remedy(
      `If it was merged on the remote, pull ${
        placeToClose(mission).branch
      }, then run the same command again.`,
    ),
    ...approved.length > 0
      ? [
        sentence("To land what is approved: ", missionCommand(mission.slug, ["land", "--approved"])),
        sentence(
          "If a reviewer finds it merged in another form: ",
          mission.command(["move", approved[0]?.package ?? "", "--to", "done"]),
          " --review-ref REF",
        ),
      ]
      : [],
    ...rest.length > 0 ? [remedy(`If nobody will finish ${listed(rest)}, add --cancel-rest.`)] : [],
  );
}

function eventOf(mission: Mission, one: ClosedPackage, actor: string, given?: string): NewEvent {
  const wp = one.package;
  const fields = laneFields(mission, wp, one.commit);
  const isApproved = mission.log.stateOf(wp) === "approved";
  const what = isDone(one)
    ? `Merged into ${placeToClose(mission).branch} by other means`
    : "Canceled when the mission was closed";
  const policy = {
    ...fields.policy,
    closed: one.finding,
    unreviewed: (isDone(one) && !isApproved) || undefined,
  };
  return {
    ...fields,
    policy,
    to: isDone(one) ? "done" : "canceled",
    actor,
    force: isDone(one) && !isApproved,
    reason: [what, one.evidence, given?.trim()].filter(Boolean).join("; "),
    review: isApproved ? approvalOf(mission, wp) : undefined,
  };
}

/** One commit on the target, with the coordination branch's rows if that still exists. The target is then the ledger. */
async function record(mission: Mission, events: NewEvent[]): Promise<string> {
  const { repo, folder, home: target } = mission;
  const [place, ledger] = [placeToClose(mission), mission.ledger ?? target];
  const fork = await commonAncestor(repo, [place.tip, ledger.place.tip ?? place.tip]);
  const { base } = await copiesOf(repo, folder, { base: { branch: place.branch, tip: fork } });
  const files = mergeLedgerFiles(mission, { base, target, ledger }, () => events);
  const meta = target.files.get(META);
  if (mission.coordination !== null && meta) files[META] = flattenedMeta(meta);
  const issues = mission.issues.map(({ issue }) => issue);
  return await commitFiles(mission.context, place, folder, {
    message: `Close ${mission.slug}`,
    files,
    issues,
  });
}

function warnOfDoubts({ context, log }: Mission, packages: ClosedPackage[]): void {
  const ids = (test: (one: ClosedPackage) => boolean): string =>
    listed(packages.filter(test).map((one) => one.package));
  const untraced = ids(({ finding }) => finding === "untraced");
  const unreviewed = ids((one) => isDone(one) && log.stateOf(one.package) !== "approved");
  if (untraced) context.warn(`No commit of ${untraced} is known, so that work could not be audited.`);
  if (unreviewed) context.warn(`The work of ${unreviewed} was merged without an approval. That is recorded.`);
}
