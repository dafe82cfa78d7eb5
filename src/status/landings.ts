// Lists the open landings, and whether a process is still running each.
import type { Landings } from "../records/landings.ts";
import { readOutcome } from "../records/outcome.ts";
import { livenessOf } from "../records/owner.ts";
import type { Context } from "../repo/context.ts";
import { type LandingRow, landingRow } from "./log.ts";

/** A landing that has not ended. */
export interface OpenLanding extends LandingRow {
  /** Whether its process lives: `unknown` for one on another host, null where it stopped by itself. */
  owner: "alive" | "dead" | "unknown" | null;
  /** The conflict that it waits on, and its scratch worktree, unless it is to be resolved in the lane. */
  conflict: { lane: string; paths: string[]; worktree: string | null } | null;
  /**
   * Only for a pull request that needs more than its review: the error that its last command ended with. `command` is
   * the first of its remedies that is a holdfast command.
   */
  stoppedBy?: { code: string; message: string; remedies: string[]; command: string | null };
}

/** The open landings, oldest first. */
export function openLandings(context: Context, { open }: Landings): OpenLanding[] {
  return open.toReversed().map((journal) => {
    const conflict = journal.phase === "conflict" ? journal.conflict : null;
    return {
      ...landingRow(context, journal),
      owner: livenessOf(context.repo, journal.id),
      conflict: conflict ? { lane: conflict.lane, paths: conflict.paths, worktree: conflict.worktree } : null,
      ...journal.phase === "review" && stopOf(context, journal.id),
    };
  });
}

/** After an error with one of these codes, the pull request may simply be waiting for its reviewers. */
const HARMLESS_STOPS = ["in-review", "fetch-failed", "interrupted"];

function stopOf({ repo, spell }: Context, id: string): Pick<OpenLanding, "stoppedBy"> {
  const error = readOutcome(repo, id)?.error;
  if (!error || HARMLESS_STOPS.includes(error.code)) return {};
  const { code, message, remedies } = error;
  const command = remedies.find(({ commands }) => commands);
  return {
    stoppedBy: { code, message, remedies: remedies.map(spell), command: command ? spell(command) : null },
  };
}
