// Finds the lanes that `undo` has taken back, so that status does not advise landing them again.
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import { trailers } from "../git/commits.ts";
import { JOURNAL } from "../records/journal.ts";
import { must } from "../system/errors.ts";

/** Only so many of the journals that were written last are read. */
const MOST_JOURNALS = 100;

/** Gives the id of the landing whose undo took a lane back, if the lane has not changed since. */
export function undoneLandings(history: History): (audit: Audit) => string | null {
  let movedBack: Map<string, string> | undefined;
  return ({ name, tip, state, ahead, lost }) => {
    if (state === "ready") return (movedBack ??= takenBackLately(history)).get(`${tip} ${name}`) ?? null;
    if (state === "landed" || ahead > 0) return null;
    const ids = [...new Set(lost.map(({ depth }) => depth))].map((depth) =>
      trailers(history.commit(must(history.firstParents[depth])).message, "Holdfast-Undoes")[0]
    );
    return ids.includes(undefined) ? null : ids[0] ?? null;
  };
}

/** By "TIP NAME". An undo that moves the target back leaves no commit, so only the journal tells of it. */
function takenBackLately({ repo }: History): Map<string, string> {
  const latest = JOURNAL.files(repo, "closed").map((file) => ({ file, time: file.writtenAt() }))
    .sort((a, b) => a.time - b.time).slice(-MOST_JOURNALS);
  const journals = latest.flatMap(({ file }) => file.read() ?? []).filter(({ kind }) => kind === "land");
  return new Map(
    journals.flatMap(({ id, ending, lanes }) =>
      lanes.filter(({ isLeftOut, isTakenBack }) => isTakenBack || (ending === "undone" && !isLeftOut))
        .map(({ name, tip }) => [`${tip} ${name}`, id])
    ),
  );
}
