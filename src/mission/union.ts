// Joining two copies of the ledger's files, so that no row of either is lost and neither is merged as text.
import { decode } from "../system/text.ts";
import { type NewEvent, withEvents, withLines } from "./append.ts";
import { isSameRow, parseLog } from "./events.ts";
import type { Folder } from "./folders.ts";
import { type IssueRow, parseMatrix, withVerdict } from "./matrix.ts";
import type { Mission } from "./mission.ts";
import {
  composed,
  type FileTexts,
  LOG,
  MATRIX,
  noting,
  OLD_MATRIX,
  parsedOrRefused,
  type SourceFile,
} from "./source_file.ts";

export interface Copies {
  /** Where the two parted. */
  base: Folder;
  target: Folder;
  ledger: Folder;
}

function textIn({ files }: Folder, name: string): string | undefined {
  const file = files.get(name);
  return file && decode(file.bytes);
}

/**
 * The ledger's files for the target: the union of both copies, and after it the events that `more` asks for.
 * `more` is shown the mission as that union reads.
 */
export function unionOf(mission: Mission, copies: Copies, more: (united: Mission) => NewEvent[]): FileTexts {
  const { base, target, ledger } = copies;
  const { ours, theirs, matrix } = parsedOrRefused(mission.slug, (problems) => ({
    ours: parseLog(target.files.get(LOG), problems),
    theirs: parseLog(ledger.files.get(LOG), problems),
    matrix: unitedMatrix(copies),
  }));

  const isUntouched = textIn(base, LOG) === textIn(target, LOG);
  const [first, rows, others] = isUntouched
    ? [ledger, theirs.rows, ours.rows]
    : [target, ours.rows, theirs.rows];
  const known = new Map(rows.map(({ key, row }) => [key, row]));
  // A row with a known id and another body is added too, so that it is reported as the conflict that it is.
  const added = others.filter(({ key, row }) => !isSameRow(known.get(key) ?? {}, row)).map(({ line }) =>
    line
  );
  const united = withLines({ ...mission, files: first.files }, added);
  return { ...matrix, ...withEvents(united, more(united)) };
}

/** The ledger's matrix, with the rows that only the target has changed. */
function unitedMatrix({ base, target, ledger }: Copies): FileTexts {
  const files = new Map<string, SourceFile>();
  for (const name of [MATRIX, OLD_MATRIX]) {
    const side = textIn(ledger, name) === textIn(base, name) || !ledger.files.has(name) ? target : ledger;
    const file = side.files.get(name);
    if (file) files.set(name, file);
  }
  const said = (rows: IssueRow[], issue: string): string =>
    JSON.stringify(rows.findLast((row) => row.issue === issue));
  const before = noting([], () => parseMatrix(base.files)) ?? [];
  const [ours, theirs] = [parseMatrix(target.files), parseMatrix(ledger.files)];
  for (const issue of new Set([...ours, ...theirs].map((row) => row.issue))) {
    const isTheirs = said(theirs, issue) !== said(before, issue);
    const wanted = [...isTheirs ? ours : theirs, ...isTheirs ? theirs : ours].findLast((row) =>
      row.issue === issue
    );
    if (!wanted || said(parseMatrix(files), issue) === JSON.stringify(wanted)) continue;
    for (const [name, text] of Object.entries(withVerdict(files, wanted))) {
      files.set(name, composed(target.path, name, text));
    }
  }
  return Object.fromEntries([...files].map(([name, { bytes }]) => [name, decode(bytes)]));
}
