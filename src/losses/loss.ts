// This folder holds one rule: outside the regions in conflict, a merge may not undo a hunk of either side.
//
//   Which merges has a lane made?              lane_merges.ts
//   What would git have made of each?          remerge.ts
//   What did each side bring to git's merge?   parts.ts
//   Does some version lack a part?             fates.ts, by the rule in audit/fate.ts
//   Is the part only moved, or of no account?  harmless.ts
//   Which commits made a part?                 makers.ts
//
// rule.ts asks the last five in turn. This file has what it finds, and the words for that.
import type { Hunk } from "../git/hunks.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { count, isWordy, listed, printable, short, truncated } from "../system/text.ts";
import type { Part } from "./parts.ts";
import type { Merge } from "./remerge.ts";

/** The commit that made a change. */
export interface Origin {
  commit: string;
  subject: string;
  /** The target has the commit. */
  isOnTarget: boolean;
  /** Where the target's history names them. */
  lane?: string;
  landing?: string;
}

/** A change of one side that a merge took back. */
export interface Loss {
  /** The same for the same change, wherever the lane and the target have moved since. */
  key: string;
  /** `rule`: the path's rule in the config does not accept the file. Otherwise, what the side had done. */
  kind: Part["kind"] | "rule";
  path: string;
  /** For `lines`: the first line's number in git's merge, and what the side had removed and added there. */
  lines: { start: number; removed: string[]; added: string[] } | null;
  /** For `rule`: why not. */
  problem?: string;
  /** Null where no single commit made the change. */
  origin: Origin | null;
  merge: Merge;
  /** For `restoreLosses`. It is not for storing. */
  part?: Part;
  /** For `rule`, in place of a part: gives the file's present text as the rule would have it, or null if it cannot. */
  mend?: (text: string) => string | null;
}

export function lossOf(part: Part, origin: Origin | null): Loss {
  const { key, kind, hunk, file: { change: { path }, remerged: { merge } } } = part;
  return { key, kind, path, lines: hunk ? placeOf(hunk) : null, origin, merge, part };
}

/**
 * Those that `restoreLosses` can try. None of a file's hunks is restored while another merge has a loss in a conflict
 * there: the restored lines would pass for a deliberate edit of that loss's lines.
 */
export function restorableOf(losses: readonly Loss[]): Loss[] {
  const inConflict = groupBy(losses.filter(({ part }) => part?.isInConflict), ({ path }) => path);
  return losses.filter(({ part, mend, path, merge }) =>
    part
      ? !part.isInConflict && (inConflict.get(path) ?? []).every((other) => other.merge === merge)
      : mend !== undefined
  );
}

function placeOf({ newStart, removed, added }: Hunk): Loss["lines"] {
  return { start: newStart + 1, removed, added };
}

const OF_FILE = {
  added: "the new file",
  deleted: "the deletion",
  renamed: "the rename",
  mode: "the new mode",
  content: "the new content",
};

function whatOf({ kind, lines, problem }: Loss): string {
  if (kind === "rule") return must(problem);
  if (kind !== "lines") return OF_FILE[kind];
  const { added, removed } = must(lines);
  const shown = added.length > 0 ? added : removed;
  const first = shown.find(isWordy) ?? must(shown[0]);
  const text = first.trim() ? `"${truncated(printable(first.trim()), 60)}"` : "a blank line";
  const more = shown.length > 1 ? ` and ${count(shown.length - 1, "more line")}` : "";
  return `${shown === added ? "" : "the removal of "}${text}${more}`;
}

function whoseOf({ commit, subject, lane, landing }: Origin): string {
  const names = [lane && `lane ${lane}`, landing && `landing ${landing}`].filter(Boolean).join(", ");
  return `, from ${short(commit)} "${truncated(printable(subject), 50)}"${names && ` (${names})`}`;
}

/** One indented line for each loss, up to `most`, and then one for the rest. */
export function describeLosses(losses: readonly Loss[], most = 40): string[] {
  const rest = losses.slice(most);
  const rows = losses.slice(0, most).map((loss) => {
    const place = loss.lines ? `${loss.path}:${loss.lines.start}` : loss.path;
    return `${place}: ${whatOf(loss)}${loss.origin ? whoseOf(loss.origin) : ""}`;
  });
  if (rest.length > 0) {
    rows.push(`and ${rest.length} more in ${listed(new Set(rest.map(({ path }) => path)))}`);
  }
  return rows.map((row) => printable(`  ${row}`));
}
