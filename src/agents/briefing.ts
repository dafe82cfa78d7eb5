// The short status that an agent gets at the start of a session.
import { currentLane } from "../audit/lanes.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { PORTS_IN_BLOCK, reservePorts } from "../repo/ports.ts";
import type { LaneStatus } from "../status/lanes.ts";
import { orWarn } from "../status/or_warn.ts";
import type { StatusResult } from "../status/result.ts";
import { status } from "../status/status.ts";
import { count, listed, printable, truncated } from "../system/text.ts";

/** With at most 16 lines, the text stays well below the 10,000 characters that Claude Code keeps. */
const LONGEST_LINE = 400;
const MOST_OF_A_KIND = 3;

export async function briefing(options: CommonOptions): Promise<{ text: string; port: number | null }> {
  const context = await Context.open(options);
  const result = await status(options);
  const { target, lanes, landings, missions, next, warnings } = result;
  const name = currentLane(context.repo, await listWorktrees(context.repo).catch(() => []));
  const own = lanes.find((lane) => lane.name === name);
  // A worktree that the agent made itself has no ports yet.
  const port = own ? await orWarn(context.warn, null, () => reservePorts(context, { lane: own.name })) : null;
  const others = lanes.filter((lane) => lane !== own && (lane.worktree || lane.ahead > 0))
    .sort((a, b) => Number(b.worktree !== null) - Number(a.worktree !== null));
  const lines = [
    `holdfast lands this repository's branches, which it calls lanes${target ? `, on ${target}` : ""}.`,
    own ? laneLine(own) : 'You are in no lane. "holdfast start NAME" makes one, and prints its folder.',
    port !== null && `Your ports are ${port} to ${port + PORTS_IN_BLOCK - 1}. Other lanes have others.`,
    ...own ? overlapLines(result, own.name).slice(0, MOST_OF_A_KIND) : [],
    others.length > 0 && `Other lanes: ${listed(others.map(({ name, state }) => `${name} (${state})`))}.`,
    landings.length > 0 && `Open landings: ${listed(landings.map(({ id, phase }) => `${id} (${phase})`))}.`,
    missions.length > 0 && `Open missions: ${listed(missions.map(({ slug }) => slug))}.`,
    ...warnings.slice(0, MOST_OF_A_KIND).map((warning) => `Warning: ${warning}`),
    next && `The next step, when you are asked to carry on: ${next.action} (${next.reason}).`,
    'Land with holdfast, never with git merge. "holdfast status" says more.',
  ];
  const text = lines.flatMap((line) => line ? truncated(printable(line), LONGEST_LINE) : []).join("\n");
  return { text, port };
}

function laneLine({ name, state, ahead, behind, inFlight, conflicts }: LaneStatus): string {
  const facts = [
    ahead > 0 ? `${count(ahead, "commit")} to land` : state,
    behind && `${behind} behind`,
    inFlight.length > 0 && `${count(inFlight.length, "path")} uncommitted`,
    conflicts.length > 0 && `conflicts with ${listed(conflicts.map((conflict) => conflict.with), 3)}`,
  ];
  return `You are in the lane ${name}: ${facts.filter(Boolean).join("; ")}.`;
}

function overlapLines({ overlaps }: StatusResult, lane: string): string[] {
  return overlaps.filter(({ between }) => between.includes(lane)).map(
    ({ between, paths, conflicts, conflicting }) => {
      const clash = conflicting.includes(lane) ? ` You conflict on ${listed(conflicts, 3)}.` : "";
      return `You share ${listed(paths, 3)} with ${
        listed(between.filter((one) => one !== lane), 3)
      }.${clash}`;
    },
  );
}
