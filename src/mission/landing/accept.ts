// `mission accept`: checks that a whole mission is complete, and records that in meta.json.
import { commonAncestor } from "../../git/commits.ts";
import { diffCommits } from "../../git/diff.ts";
import { mapLimited } from "../../system/async.ts";
import { refusal, type Remedy, remedy, sentence } from "../../system/errors.ts";
import { isWithin } from "../../system/files.ts";
import { listed } from "../../system/text.ts";
import { missionCommand } from "../command.ts";
import { timeOf } from "../files/events.ts";
import { LOG, META, OCCURRENCE_MAP } from "../files/file_names.ts";
import { isOpenVerdict, openIssues } from "../files/matrix.ts";
import { jsonText, parsedOrRefused, withSortedKeys } from "../files/source_file.ts";
import { hasPassed } from "../files/states.ts";
import { loadYaml } from "../files/yaml.ts";
import { timestamp } from "../ledger/append.ts";
import { refuseRemoteRejections } from "../ledger/remote_ledger.ts";
import { actorOf, refuseUncommitted, withWriter } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { coveredBy } from "../planning/owned_files.ts";
import { needingOwner } from "../planning/ruled_files.ts";
import { chooseMission, type MissionOptions } from "../reader.ts";
import { commitsBeyond, laneTip, pathsTouchedBy, upstreamHeads } from "../review/lane_commits.ts";
import { sortByOccurrenceMap, type SortedFile } from "../work/bulk_edit.ts";

/** What {@linkcode acceptMission} takes. */
export interface AcceptOptions extends MissionOptions {
  /** Who accepts. Default: git's user. */
  actor?: string;
}

/** What {@linkcode acceptMission} found and recorded. */
export interface AcceptResult {
  /** The mission's slug. */
  mission: string;
  /** When it was accepted. */
  acceptedAt: string;
  /** Who accepted it. */
  acceptedBy: string;
  /** For each lane that has any, the changed files that none of its packages owns. */
  outsideOwnership: Record<string, string[]>;
  /** For a bulk edit, every changed file with its category and action. */
  files: SortedFile[];
  /** The paths among `files` that a person should review. */
  manualReview: string[];
  /** The commit that records the acceptance. Null if it was accepted before, and has at most landed since. */
  commit: string | null;
  /** Whether the mission has landed already. */
  isLanded: boolean;
  /** Problems that did not block acceptance. */
  warnings: string[];
}

/** Checks that a mission is complete, and records its acceptance in meta.json on the target. */
export async function acceptMission(options: AcceptOptions = {}): Promise<AcceptResult> {
  const chosen = await chooseMission(options);
  const actor = await actorOf(chosen.reader.repo, options.actor);
  // Ask the remote before taking the lock, so that other writers do not wait for the network.
  const before = await chosen.reader.readOne(chosen.slug, "committed");
  before.refuseBroken();
  await refuseRemoteRejections(before);

  return await withWriter(chosen, "target", async ({ mission, working, commit }) => {
    const { meta, slug, log } = mission;
    refuseUncommitted(working, mission.ledgerBranch().branch, [LOG]);
    const { outsideOwnership, sorted } = await refuseUnacceptable(mission);
    for (const [lane, paths] of Object.entries(outsideOwnership)) {
      mission.context.warn(`${lane} changes files outside its owned_files: ${listed(paths, 20)}.`);
    }

    const isCurrent = isAccepted(mission);
    const record = isCurrent ? meta : {
      ...meta,
      accepted_at: timestamp(),
      accepted_by: actor,
      accept_commit: mission.homeBranch().tip,
      accepted_event_count: log.rows.length,
    };
    const files = { [META]: jsonText(withSortedKeys(record)) };
    return {
      mission: slug,
      acceptedAt: String(record.accepted_at),
      acceptedBy: String(record.accepted_by),
      outsideOwnership,
      files: sorted,
      manualReview: toReview(sorted),
      commit: isCurrent ? null : await commit({ message: `Accept mission ${slug}`, files }),
      isLanded: !mission.isOpen(),
      warnings: mission.context.warnings,
    };
  });
}

/** Whether the mission was accepted, and no package has moved since but between `approved` and `done`. */
export function isAccepted({ meta, log }: Mission): boolean {
  const { accepted_at: at, accepted_event_count: count } = meta;
  if (typeof at !== "string") return false;
  // spec-kitty records no count.
  const later = typeof count === "number" ? new Set(log.rows.slice(count).map(({ key }) => key)) : null;
  return [...log.histories.values()].flat()
    .filter(({ id, time }) => later ? later.has(id) : time > timeOf(at))
    .every(({ from, to }) => from !== null && from !== to && hasPassed(from) && hasPassed(to));
}

/** What is left to do for a mission that has no unfinished package: its acceptance, its landing, or nothing. */
export function closingStep(mission: Mission, actor?: string): Remedy | null {
  const hasWork = mission.packageIds().some((wp) => hasPassed(mission.log.stateOf(wp)));
  if (hasWork && !isAccepted(mission)) {
    return mission.command(["accept", ...actor ? ["--actor", actor] : []], "records its acceptance");
  }
  return mission.isOpen() ? missionCommand(mission.slug, ["land"], "lands it") : null;
}

/** Returns what the checks found on the way. */
export async function refuseUnacceptable(
  mission: Mission,
): Promise<Pick<AcceptResult, "outsideOwnership"> & { sorted: SortedFile[] }> {
  refuseUnfinished(mission);
  refuseOpenVerdicts(mission);
  const { changed, outsideOwnership } = await changedFiles(mission);
  const sorted = mission.meta.change_mode === "bulk_edit" ? await sortedBulkEdit(mission, changed) : [];
  return { outsideOwnership, sorted };
}

export function refuseUnfinished(mission: Mission): void {
  const left = mission.unfinished();
  if (left.length === 0 && mission.packageIds().length > 0) return;
  const message = left.length > 0
    ? `Not every package of ${mission.slug} is approved, done or canceled: ${mission.log.withStates(left)}.`
    : `The mission ${mission.slug} has no work package.`;
  throw refusal(
    "not-approved",
    message,
    ...mission.dropRemedies(mission.awaitingDrop()),
    mission.command(["board"], "see what is left"),
    ...mission.packageIds().some((wp) => mission.log.stateOf(wp) === "approved")
      ? [
        sentence(
          "To land what is approved, and go on: ",
          missionCommand(mission.slug, ["land", "--approved"]),
        ),
      ]
      : [],
  )
    .withDetails({ mission: mission.slug, unfinished: left });
}

function refuseOpenVerdicts(mission: Mission): void {
  const open = openIssues(mission);
  if (open.length === 0) return;
  const rows = mission.issues.filter(isOpenVerdict).map(({ issue, verdict, evidence }) =>
    `${issue} (${verdict}${evidence.trim() === "" ? ", with no evidence" : ""})`
  );
  throw refusal(
    "open-verdict",
    `These issues of ${mission.slug} have no final verdict: ${listed(rows)}.`,
    sentence(
      "Record what became of each with ",
      mission.command(["verdict", "ISSUE", "VERDICT", "--evidence", "TEXT"]),
      ".",
    ),
  ).withDetails({ mission: mission.slug, openIssues: open });
}

/** The files that the approved lanes change outside the mission's folder, and those that a lane does not own. */
async function changedFiles(
  mission: Mission,
): Promise<Pick<AcceptResult, "outsideOwnership"> & { changed: string[] }> {
  const { repo } = mission;
  const target = mission.homeBranch().tip;
  const changedAt = async (tip: string | null | undefined): Promise<string[]> => {
    const base = tip ? await commonAncestor(repo, [target, tip]) : null;
    const [changes = []] = tip && base ? await diffCommits(repo, [[base, tip]]) : [];
    return changes.map(({ path }) => path).filter((path) => !isWithin(path, mission.folder));
  };
  const landing = mission.codeLanes().filter(({ packages }) =>
    packages.some((wp) => hasPassed(mission.log.stateOf(wp)))
  );
  const lanes = await mapLimited(landing, async (lane) => {
    const tip = laneTip(mission, lane);
    const changed = await changedAt(tip);
    const packages = lane.packages.flatMap((wp) => mission.packages.get(wp) ?? []);
    const isOwned = coveredBy(packages.flatMap(({ owned }) => owned));
    const unowned = packages.some(({ isCodebaseWide }) => isCodebaseWide)
      ? []
      : await needingOwner(mission, changed.filter((path) => !isOwned(path)));
    if (tip === null || unowned.length === 0) return { id: lane.id, changed, outside: [] };
    // Count only the lane's own commits, not those merged in from the lanes that it depends on.
    const own = await commitsBeyond(mission.repo, tip, [target, ...upstreamHeads(mission, lane.packages)]);
    const touched = new Set((await pathsTouchedBy(mission.repo, own)).flat());
    return { id: lane.id, changed, outside: unowned.filter((path) => touched.has(path)) };
  });
  const ofLedger = await changedAt(mission.ledger?.place.tip);
  const straying = lanes.filter(({ outside }) => outside.length > 0);
  return {
    changed: [...new Set([...lanes.flatMap(({ changed }) => changed), ...ofLedger])].sort(),
    outsideOwnership: Object.fromEntries(straying.map(({ id, outside }) => [id, outside])),
  };
}

function toReview(files: SortedFile[]): string[] {
  return files.filter(({ action }) => action === "manual_review").map(({ path }) => path);
}

async function sortedBulkEdit(mission: Mission, changed: string[]): Promise<SortedFile[]> {
  const map = mission.files.get(OCCURRENCE_MAP);
  if (!map) {
    throw refusal(
      "no-occurrence-map",
      `${mission.slug} is a bulk edit, but has no committed ${OCCURRENCE_MAP}.`,
      remedy(`Write ${mission.folder}/${OCCURRENCE_MAP}, and commit it on ${mission.target}.`),
    );
  }
  const readYaml = await loadYaml();
  const files = parsedOrRefused(mission.slug, () => sortByOccurrenceMap(map, readYaml, changed));
  const forbidden = files.filter(({ action }) => action === "do_not_change");
  if (forbidden.length === 0) return files;
  const names = listed(forbidden.map(({ path, category }) => `${path} (${category})`), 20);
  throw refusal(
    "do-not-change",
    `The lanes change files that ${OCCURRENCE_MAP} marks do_not_change: ${names}.`,
    remedy("Restore those files in their lanes, commit, and have the lanes approved again."),
    remedy(`If a change is meant, add an exception for its path to ${OCCURRENCE_MAP}, and commit that.`),
  ).withDetails({ mission: mission.slug, files, manualReview: toReview(files) });
}
