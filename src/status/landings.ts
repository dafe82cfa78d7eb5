// Lists the open landings, and whether a process is still running each.
import type { Context } from "../repo/context.ts";
import type { Refs } from "../git/refs.ts";
import { listLandings } from "../journal/journal_store.ts";
import type { LockEntry } from "../repo/lock.ts";
import { type LandingRow, landingRow } from "../jobs/log.ts";

/** A landing that has not ended. */
export interface OpenLanding extends LandingRow {
  /** Whether its process lives: `unknown` for one on another host, null where it stopped by itself. */
  owner: "alive" | "dead" | "unknown" | null;
  /** The conflict that it waits on, and the worktree in which to resolve it. */
  conflict: { lane: string; paths: string[]; worktree: string } | null;
}

/** The open landings, oldest first. */
export async function openLandings(context: Context, refs: Refs, locks: LockEntry[]): Promise<OpenLanding[]> {
  return (await listLandings(context, refs, "open")).reverse().map((journal) => {
    const { id } = journal;
    const conflict = journal.phase === "conflict" ? journal.conflict : null;
    const callers = locks.filter(({ caller }) => caller?.name === `landing ${id}`);
    const owner = (["alive", "unknown", "dead"] as const).find((state) =>
      callers.some(({ liveness }) => liveness === state)
    );
    return {
      ...landingRow(context, journal),
      owner: owner ?? null,
      conflict: conflict ? { lane: conflict.lane, paths: conflict.paths, worktree: conflict.worktree } : null,
    };
  });
}
