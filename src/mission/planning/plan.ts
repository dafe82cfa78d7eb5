// `mission plan`: validates the packages, uncommitted edits included, and commits them with lanes.json.
// It also enters each new package in the log.
import { readCheckout, storeAsCheckedIn } from "../../git/checkout.ts";
import { branchName, HEADS } from "../../git/refs.ts";
import type { Adopted } from "../../publish/sync.ts";
import { must, refusal, remedy } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { type FileTexts, LANES, LEDGER_FILES, LOG } from "../files/file_names.ts";
import { workingFolders } from "../files/folders.ts";
import { LANES_VERSION, missionBranch, PLANNING_LANE } from "../files/lanes_file.ts";
import { isPlanning, PACKAGE_FILE } from "../files/packages.ts";
import { describeProblem, jsonText } from "../files/source_file.ts";
import { isClosed } from "../files/states.ts";
import { seedEvent, timestamp, withEvents } from "../ledger/append.ts";
import { refuseUncommitted, withWriter } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { chooseMission, type MissionOptions } from "../reader.ts";
import { type Layout, layOut, type PlannedLane } from "./layout.ts";
import { type SharedOwnership, sharedOwnershipIn } from "./ruled_files.ts";
import { validatePackages } from "./validate.ts";

/** What {@linkcode planMission} did. */
export interface PlanResult {
  /** The mission's slug. */
  mission: string;
  /** The branch that holds the plan. */
  target: string;
  /** The lanes, by id. */
  lanes: PlannedLane[];
  /** The files that were uncommitted, and are in the plan's commit. */
  adopted: string[];
  /** The plan's commit. Null if the plan was up to date. */
  commit: string | null;
  /** Problems that did not block the plan. */
  warnings: string[];
}

/** Validates a mission's packages, gives them lanes, and commits both on the target. */
export async function planMission(options: MissionOptions = {}): Promise<PlanResult> {
  const chosen = await chooseMission(options);
  const { result, needsSeeds } = await withWriter(chosen, "adopting", async ({ mission, commit }) => {
    await refusePackagesElsewhere(mission);
    const layout = await checkedLayout(mission, mission.context.warn);
    const adopted = await uncommittedDefinition(mission);
    const text = lanesText(mission, layout);
    const seeds = seedFiles(mission);
    const isOwnLedger = mission.coordination === null;
    refuseUncommitted(mission, mission.ledgerBranch().branch, Object.keys(seeds));
    const result = {
      mission: mission.slug,
      target: mission.homeBranch().branch,
      lanes: layout.lanes,
      adopted: adopted.map(({ path }) => path),
      commit: await commit({
        message: `Plan the lanes of ${mission.slug}`,
        files: { ...text ? { [LANES]: text } : {}, ...isOwnLedger ? seeds : {} },
        adopted,
      }),
      warnings: mission.context.warnings,
    };
    return { result, needsSeeds: !isOwnLedger && LOG in seeds };
  });
  if (needsSeeds) {
    const message = `Enter the packages of ${chosen.slug} as planned`;
    await withWriter(
      chosen,
      "ledger",
      ({ mission, commit }) => commit({ message, files: seedFiles(mission) }),
    );
  }
  return result;
}

/** The log and its summary, with a first event for each package that has none. Empty if all have one. */
function seedFiles(mission: Mission): FileTexts {
  const seeds = [...mission.packages.values()].filter(({ id }) => !mission.log.histories.has(id))
    .map((found) => seedEvent({ wp: found.id, isOnTarget: isPlanning(found) }));
  return seeds.length > 0 ? withEvents(mission, seeds) : {};
}

/** The lanes that a plan would commit. Throws where the packages cannot be planned. */
export async function checkedLayout(mission: Mission, warn?: (message: string) => void): Promise<Layout> {
  const shared = await sharedOwnershipIn(mission);
  refuseInvalid(mission, shared, warn);
  const layout = layOut(mission, startedLanes(mission), shared);
  refuseMovingStartedWork(mission, layout);
  return layout;
}

function refuseInvalid(mission: Mission, shared: SharedOwnership, warn?: (message: string) => void): void {
  if (mission.packages.size === 0) {
    throw refusal(
      "invalid-plan",
      `The mission ${mission.slug} has no work package.`,
      remedy(`Write one as ${mission.folder}/tasks/WP01-name.md, then run the same command again.`),
    );
  }
  const { problems, warnings } = validatePackages(mission, shared);
  for (const warning of warnings) warn?.(warning);
  if (problems.length === 0) return;
  const lines = problems.map((problem) => `  ${describeProblem(problem)}`);
  throw refusal(
    "invalid-plan",
    `The packages of ${mission.slug} cannot be planned:\n${lines.join("\n")}`,
    remedy("Correct those packages, then run the same command again."),
  ).withDetails({ mission: mission.slug, problems });
}

/** Refuses packages that the caller edited outside the target's checkout: the plan would miss them. */
async function refusePackagesElsewhere(mission: Mission): Promise<void> {
  const { repo, folder: path, snapshot: { caller } } = mission;
  const home = mission.homeBranch();
  if (!caller || caller === home.checkout) return;
  const place = { branch: caller.ref && branchName(caller.ref), tip: caller.head, checkout: caller };
  const [folder] = await workingFolders(repo, [{ place, path }]);
  const names = folder?.uncommitted.filter((name) => PACKAGE_FILE.test(name)) ?? [];
  if (names.length === 0) return;
  throw refusal(
    "wrong-checkout",
    `Packages are planned from ${home.branch}, but these are changed in ${caller.path}: ${listed(names)}.`,
    remedy(
      `Make those changes in ${home.checkout?.path ?? `a checkout of ${home.branch}`}, and plan from there.`,
    ),
  );
}

function startedLanes(mission: Mission): Set<string> {
  const { refs, config } = mission.snapshot;
  const under = (prefix: string): string[] => [...refs.under(prefix + mission.laneBranch("")).keys()];
  return new Set(
    [HEADS, `refs/remotes/${config.remote}/`].flatMap(under).filter((id) => id.startsWith("lane-")),
  );
}

/** Refuses a plan that would take a started package out of the lane that holds its commits. */
function refuseMovingStartedWork(mission: Mission, { lanes }: Layout): void {
  const moved = mission.lanes.flatMap(({ packages }) => packages).filter((wp) => {
    const state = mission.log.stateOf(wp);
    const now = lanes.find(({ packages }) => packages.includes(wp));
    return state !== "planned" && !isClosed(state) && now?.id !== mission.laneOf(wp)?.id;
  });
  if (!moved[0]) return;
  throw refusal(
    "package-under-way",
    `This plan would take work that has begun out of its lane: ${mission.log.withStates(moved)}.`,
    remedy("Put back the file, ownership and execution_mode that such a package had."),
    mission.command(
      ["move", moved[0], "--to", "canceled"],
      "or give the package up; its commits stay on their branch",
    ),
  );
}

/** Stores the uncommitted files that the plan was made from, as `git add` would, for the plan's commit. */
async function uncommittedDefinition({ repo, home, folder }: Mission): Promise<Adopted[]> {
  const names = home.uncommitted.filter((name) => name !== LANES && !LEDGER_FILES.includes(name)).sort();
  if (names.length === 0) return [];
  const checkout = must(home.place.checkout);
  const { staged, edited } = await readCheckout(repo, checkout);
  const stagedAndEdited = names.map((name) => `${folder}/${name}`).filter((path) =>
    staged.has(path) && edited.has(path)
  );
  if (stagedAndEdited.length > 0) {
    throw refusal(
      "in-the-way",
      `In ${checkout.path}, one version is staged and another is in the file: ${listed(stagedAndEdited)}.`,
      remedy("Stage the version that you want with git add, then run the same command again."),
    );
  }
  return await Promise.all(names.map(async (name) => {
    const [path, file] = [`${folder}/${name}`, home.files.get(name)];
    const to = file ? `100644 ${await storeAsCheckedIn(repo, checkout, path, file.bytes)}` : null;
    return { checkout: checkout.path, path, to };
  }));
}

/** The new text of lanes.json, or null if it would not change. */
function lanesText(mission: Mission, { lanes, retired }: Layout): string | null {
  const earlier = mission.lanesFile?.raw ?? {};
  const planned = {
    ...earlier,
    version: LANES_VERSION,
    mission_slug: earlier.mission_slug ?? mission.slug,
    mission_id: mission.id,
    mission_branch: earlier.mission_branch ?? mission.coordination ?? missionBranch(mission),
    target_branch: mission.target,
    lanes: lanes.map(({ id, packages, dependsOn, group }) => {
      const kept = mission.lanes.find((lane) => lane.id === id)?.raw;
      return {
        ...kept,
        lane_id: id,
        wp_ids: packages,
        write_scope: [...new Set(packages.flatMap((wp) => mission.packages.get(wp)?.owned ?? []))].sort(),
        predicted_surfaces: kept?.predicted_surfaces ?? [],
        depends_on_lanes: dependsOn,
        parallel_group: group,
      };
    }),
    computed_at: earlier.computed_at ?? "",
    computed_from: earlier.computed_from ?? "dependency_graph+ownership",
    planning_artifact_wps: lanes.find(({ id }) => id === PLANNING_LANE)?.packages ?? [],
    ...(retired.length > 0 ? { retired_lane_ids: retired } : {}),
  };
  const isCurrent = jsonText(planned) === jsonText(earlier) && !mission.home.uncommitted.includes(LANES);
  return isCurrent ? null : jsonText({ ...planned, computed_at: timestamp() });
}
