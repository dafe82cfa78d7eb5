// The commits of a mission's lanes that the target lacks, and the lane that each of them belongs to.
import { type Ownership, readOwnership } from "../../audit/ownership.ts";
import { basename } from "../../deps.ts";
import { type Commit, readCommits } from "../../git/commits.ts";
import { HEADS } from "../../git/refs.ts";
import { namesIn, PLANNING_LANE } from "../files/lanes_file.ts";
import type { Mission } from "../mission.ts";
import { inDependencyOrder } from "../planning/graph.ts";

/** A lane, with the commits at which it stands and has stood. */
export interface KnownLane {
  id: string;
  branch: string;
  packages: string[];
  /**
   * The lane's current tips: its branch and any detached HEAD in its worktree, or else the commits that its events
   * name.
   */
  tips: string[];
  /** Where it stood before an amend, a rebase or a reset. */
  formerTips: string[];
  ownership: Ownership;
}

export interface LaneCommit extends Commit {
  lane: KnownLane;
  /** It came in through a merge, from a branch that is not the mission's. */
  isMergedIn: boolean;
}

export class LaneGraph {
  private constructor(readonly lanes: KnownLane[], private readonly commits: Map<string, Commit>) {}

  /** Reads what is beyond `bases`. */
  static async read(mission: Mission, bases: readonly string[]): Promise<LaneGraph> {
    const lanes = await knownLanes(mission);
    const tips = lanes.flatMap(({ tips, formerTips }) => [...tips, ...formerTips]);
    if (tips.length === 0) return new LaneGraph(lanes, new Map());
    const commits = await readCommits(
      mission.repo,
      [...new Set([...tips, mission.ledger?.place.tip ?? []].flat()), ...bases.map((base) => `^${base}`)],
      ["--ignore-missing", "--topo-order"],
    );
    return new LaneGraph(lanes, new Map(commits.map((commit) => [commit.oid, commit])));
  }

  has(oid: string): boolean {
    return this.commits.has(oid);
  }

  /** The commits that `tips` have and the target lacks. */
  reach(tips: readonly (string | null | undefined)[], links: "all" | "first-parent" = "all"): Set<string> {
    const found = new Set(tips.flatMap((tip) => tip && this.has(tip) ? tip : []));
    for (const oid of found) {
      const parents = this.commits.get(oid)?.parents.slice(0, links === "all" ? undefined : 1) ?? [];
      for (const parent of parents) if (this.has(parent)) found.add(parent);
    }
    return found;
  }

  /** The same commits, parents first. */
  history(tip: string): Commit[] {
    const reached = this.reach([tip]);
    return [...this.commits.values()].filter(({ oid }) => reached.has(oid)).reverse();
  }

  /**
   * Each commit with its lane, newest first. A commit that several lanes have belongs to the lane whose reflog shows
   * that it was made there, else to the first lane in dependency order.
   */
  laneCommits(): LaneCommit[] {
    if (this.commits.size === 0) return [];
    const spans = this.lanes.map((lane) => {
      const { record } = lane.ownership;
      const tips = [...lane.tips, ...lane.formerTips];
      // What a lane started from is not its work, even if the target was rewritten and no longer has it.
      const base = this.reach([record?.isFresh ? record.base : null]);
      return { lane, base, line: this.reach(tips, "first-parent"), all: this.reach(tips) };
    });
    return [...this.commits.values()].flatMap((commit) => {
      const { oid } = commit;
      const holders = spans.filter(({ all, base }) => all.has(oid) && !base.has(oid));
      const owner = holders.find(({ lane }) => lane.ownership.owns(oid)) ??
        holders.find(({ line }) => line.has(oid)) ?? holders[0];
      return owner ? { ...commit, lane: owner.lane, isMergedIn: !owner.line.has(oid) } : [];
    });
  }
}

/**
 * The lane that holds a package's commits. For a package that was deleted from the plan, only its events name the
 * lane.
 */
export function laneIdOf(mission: Mission, wp: string): string | undefined {
  return mission.laneOf(wp)?.id ??
    namesIn(mission.log.historyOf(wp).map(({ policy }) => policy.lane_id)).at(-1);
}

/** In dependency order. A branch that is named like a lane counts, even if lanes.json does not list it. */
async function knownLanes(mission: Mission): Promise<KnownLane[]> {
  const { log, snapshot: { refs, config, worktrees } } = mission;
  const packages = mission.packageIds();
  const ids = new Set([
    ...packages.flatMap((wp) => laneIdOf(mission, wp) ?? []),
    ...[...refs.under(HEADS + mission.laneBranch("lane-")).keys()].map((letters) => `lane-${letters}`),
  ]);
  ids.delete(PLANNING_LANE);
  const local = [...ids].map((id) => mission.laneBranch(id)).filter((branch) => refs.branch(branch));
  const ownershipOf = await readOwnership(mission.repo, local);
  const dependsOn = (id: string): string[] => mission.lanes.find((lane) => lane.id === id)?.dependsOn ?? [];

  return inDependencyOrder([...ids], dependsOn).map((id) => {
    const branch = mission.laneBranch(id);
    const members = packages.filter((wp) => laneIdOf(mission, wp) === id);
    const [tip, ownership] = [mission.snapshot.tipOf(branch), ownershipOf(branch)];
    const recorded = members.flatMap((wp) => log.historyOf(wp).flatMap(({ laneHead }) => laneHead ?? []));
    const last = members.filter((wp) => tip === null || log.stateOf(wp) === "canceled")
      .flatMap((wp) => log.historyOf(wp).findLast(({ laneHead }) => laneHead)?.laneHead ?? []);
    // Its worktree is on another branch if the lane was renamed.
    const heads = worktrees.flatMap(({ path, ref, head }) =>
      basename(path) === `${mission.slug}-${id}` && (ref === null || !refs.branch(branch)) ? head ?? [] : []
    );
    const pushed = refs.tips.get(`refs/remotes/${config.remote}/${branch}`);
    return {
      id,
      branch,
      packages: members,
      tips: [tip ?? [], heads, last].flat(),
      formerTips: [pushed ?? [], recorded, tip ? ownership.tipsUpTo(tip) : []].flat(),
      ownership,
    };
  });
}
