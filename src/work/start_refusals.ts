// When `start` refuses a lane, by what the repository holds already. Nothing here writes.
import { type LaneRecord, laneRecords } from "../audit/lane_record.ts";
import { collidesWith } from "../checkout/obstacles.ts";
import { branchRef, HEADS, isValidBranchName, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { halfMadeWorktrees } from "../lane/half_made.ts";
import { newLanePath, refuseUsedPath } from "../lane/lane_place.ts";
import { homeOf } from "../repo/home.ts";
import type { Target } from "../repo/target.ts";
import { holdfast, HoldfastError, must, refusal, remedy, usageError } from "../system/errors.ts";
import { quote } from "../system/text.ts";
import { recoverRemedy } from "./lane_path.ts";

const ANOTHER_NAME = remedy("Choose another name.");

export const remoteRef = (target: Target, name: string): string =>
  `refs/remotes/${target.config.remote}/${name}`;

export async function refuseInvalidName(repo: Repository, name: string): Promise<void> {
  if (await isValidBranchName(repo, name)) return;
  throw usageError(`${JSON.stringify(name)} is not a name that git allows for a branch.`, ANOTHER_NAME);
}

/** A new lane must not exist yet, and a lane to recover must. `earlier` is the lane's record, if it has one. */
export function refuseWrongState(
  { refs, worktrees }: Survey,
  target: Target,
  { name, recover }: { name: string; recover?: boolean },
  earlier: LaneRecord | undefined,
): void {
  const tip = refs.branch(name);
  if (recover) {
    if (tip || earlier || refs.tips.has(remoteRef(target, name))) return;
    const message = `There is no branch ${name} to recover.`;
    throw refusal("unknown-lane", message, holdfast(["start", name], "makes it"));
  }
  const own = worktrees.filter(({ ref }) => ref === branchRef(name));
  const moved = own.find(({ link }) => link === "broken");
  if (moved) throw needsRecovery(name, `is in ${moved.path}, but git's links to it are out of date`);
  if (earlier?.isReady === false) throw needsRecovery(name, "was being started");
  const attached = own.find(({ isMissing }) => !isMissing);
  if (attached) {
    throw refusal(
      "lane-exists",
      `${name} exists already, in ${attached.path}.`,
      remedy(`cd ${quote(attached.path)}`, "to work there"),
    );
  }
  if (tip) throw needsRecovery(name, "exists, with no worktree");
}

/** `others` are the names of branches that are about to be made. */
export function refuseNameClash(refs: Refs, name: string, others: Iterable<string> = []): void {
  const clash = [...refs.under(HEADS).keys(), ...others].find(collidesWith([name]));
  if (!clash) return;
  throw refusal("name-clash", `git cannot have both ${name} and ${clash} as branches.`, ANOTHER_NAME);
}

export function needsRecovery(name: string, condition: string): HoldfastError {
  return refusal(
    "needs-recovery",
    `${name} ${condition}. Nothing changed.`,
    recoverRemedy(name, "reuses the branch, with any commits that it has"),
  );
}

/** Refuses several lanes before the first is made, if any of them would be refused in its turn. */
export async function refuseAny(
  repo: Repository,
  target: Target,
  names: readonly string[],
  recover: boolean | undefined,
): Promise<void> {
  for (const name of names) await refuseInvalidName(repo, name);
  const halfMade = recover
    ? undefined
    : halfMadeWorktrees(repo).find(({ lane }) => names.includes(lane ?? ""));
  if (halfMade) throw needsRecovery(must(halfMade.lane), "has a half-made worktree");
  const survey = await readSurvey(repo);
  const records = laneRecords(repo);
  const home = homeOf(repo, survey.worktrees);
  const newLanes = new Map<string, string>();
  const refused: { name: string; error: HoldfastError }[] = [];
  for (const name of names) {
    try {
      refuseWrongState(survey, target, { name, recover }, records.get(name));
      if (recover) continue;
      refuseNameClash(survey.refs, name, newLanes.values());
      const path = newLanePath(home, target.config, name);
      refuseUsedPath(path, survey.worktrees);
      const other = newLanes.get(path);
      if (other) throw refusal("path-in-use", `${other} and ${name} would both be in ${path}.`, ANOTHER_NAME);
      newLanes.set(path, name);
    } catch (error) {
      if (!(error instanceof HoldfastError)) throw error;
      refused.push({ name, error });
    }
  }
  const first = refused[0]?.error;
  if (!first) return;
  const others = names.filter((name) => !refused.some((one) => one.name === name));
  throw first.with({
    message: [...refused.map(({ error }) => error.message), "No lane was started."].join("\n"),
    remedies: [
      ...others.length > 0
        ? [holdfast(["start", ...others, ...recover ? ["--recover"] : []], "starts the others")]
        : [],
      ...new Set(refused.flatMap(({ error }) => error.remedies)),
    ],
  });
}
