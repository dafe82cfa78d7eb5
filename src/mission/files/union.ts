// Merges the target's and the ledger's copies of the ledger files row by row, so that no row is lost.
import { decode } from "../../system/text.ts";
import { type NewEvent, withEvents, withLines } from "../ledger/append.ts";
import type { Mission } from "../mission.ts";
import { EventLog, isSameRow, parseLog } from "./events.ts";
import { type FileTexts, LOG, MATRIX, OLD_MATRIX } from "./file_names.ts";
import type { Folder } from "./folders.ts";
import { type IssueRow, parseMatrix, withVerdict } from "./matrix.ts";
import { collectFault, mergedFile, parsedOrRefused, type SourceFile } from "./source_file.ts";

export interface Copies {
  /** The copy at the merge base. */
  base: Folder;
  target: Folder;
  ledger: Folder;
}

function textIn({ files }: Folder, name: string): string | undefined {
  const file = files.get(name);
  return file && decode(file.bytes);
}

/** Merges the two copies, then appends the events that `more` returns for the merged log. */
export function mergeLedgerFiles(
  mission: Mission,
  copies: Copies,
  more: (merged: EventLog) => NewEvent[],
): FileTexts {
  const { base, target, ledger } = copies;
  const { ours, theirs, matrix } = parsedOrRefused(mission.slug, (problems) => ({
    ours: parseLog(target.files.get(LOG), problems),
    theirs: parseLog(ledger.files.get(LOG), problems),
    matrix: mergedMatrix(copies),
  }));

  const isUntouched = textIn(base, LOG) === textIn(target, LOG);
  const [first, rows, others] = isUntouched
    ? [ledger, theirs.rows, ours.rows]
    : [target, ours.rows, theirs.rows];
  const known = new Map(rows.map(({ key, row }) => [key, row]));
  // A row with a known id but another body is added too, so that parsing the result reports the conflict.
  const added = others.filter(({ key, row }) => !isSameRow(known.get(key) ?? {}, row)).map(({ line }) =>
    line
  );
  const merged = withLines({ ...mission, files: first.files }, added);
  return { ...matrix, ...withEvents(merged, more(merged.log)) };
}

/** Merges the issue matrix by issue. If both sides changed a row, the ledger's wins. */
function mergedMatrix({ base, target, ledger }: Copies): FileTexts {
  const files = new Map<string, SourceFile>();
  for (const name of [MATRIX, OLD_MATRIX]) {
    const side = textIn(ledger, name) === textIn(base, name) || !ledger.files.has(name) ? target : ledger;
    const file = side.files.get(name);
    if (file) files.set(name, file);
  }
  const rowText = (rows: IssueRow[], issue: string): string =>
    JSON.stringify(rows.findLast((row) => row.issue === issue));
  const before = collectFault([], () => parseMatrix(base.files)) ?? [];
  const [ours, theirs] = [parseMatrix(target.files), parseMatrix(ledger.files)];
  for (const issue of new Set([...ours, ...theirs].map((row) => row.issue))) {
    const isTheirs = rowText(theirs, issue) !== rowText(before, issue);
    const wanted = [...isTheirs ? ours : theirs, ...isTheirs ? theirs : ours].findLast((row) =>
      row.issue === issue
    );
    if (!wanted || rowText(parseMatrix(files), issue) === JSON.stringify(wanted)) continue;
    for (const [name, text] of Object.entries(withVerdict(files, wanted))) {
      files.set(name, mergedFile(target.path, name, text));
    }
  }
  return Object.fromEntries([...files].map(([name, { bytes }]) => [name, decode(bytes)]));
}
