// Finds the lanes that `undo` has taken back, so that status does not advise landing them again.
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import { readLandingTrailers } from "../audit/trailers.ts";
import { trailers } from "../git/commits.ts";
import type { Refs } from "../git/refs.ts";
import { JOURNAL } from "../records/journal.ts";
import { must } from "../system/errors.ts";

export const UNDONE_PINS = "refs/holdfast/undone/";
/** Only the landings of so many of the target's last commits are read. */
const MOST_COMMITS = 100;

/** Gives the id of the landing whose undo took a lane back, if the lane has not changed since. */
export function undoneLandings(history: History, refs: Refs): (audit: Audit) => string | null {
  let movedBack: Map<string, string> | undefined;
  return ({ name, tip, state, ahead, lost }) => {
    if (state === "ready") return (movedBack ??= takenBack(history, refs)).get(`${tip} ${name}`) ?? null;
    if (state === "landed" || ahead > 0) return null;
    const ids = [...new Set(lost.map(({ depth }) => depth))].map((depth) =>
      trailers(history.commit(must(history.firstParents[depth])).message, "Holdfast-Undoes")[0]
    );
    return ids.includes(undefined) ? null : ids[0] ?? null;
  };
}

/**
 * By "TIP NAME". An undo that moves the target back leaves no commit, so only the journal tells of it. After
 * `undo --lane`, the target still has the commits of the landing's other lanes, which name the landing.
 */
function takenBack(history: History, refs: Refs): Map<string, string> {
  const ids = new Set([
    ...refs.under(UNDONE_PINS).keys(),
    ...history.firstParents.slice(0, MOST_COMMITS)
      .flatMap((oid) => readLandingTrailers(history.commit(oid).message)?.landing.match(/^[a-z0-9]+$/) ?? []),
  ]);
  const journals = [...ids].flatMap((id) => JOURNAL.file(history.repo, "closed", id).read() ?? []);
  return new Map(
    journals.filter(({ kind }) => kind === "land").flatMap(({ id, ending, lanes }) =>
      lanes.filter(({ isLeftOut, isTakenBack }) => isTakenBack || (ending === "undone" && !isLeftOut))
        .map(({ name, tip }) => [`${tip} ${name}`, id])
    ),
  );
}
