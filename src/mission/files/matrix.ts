// Reads and edits the issue matrix: JSON, or an older Markdown table. If both exist, the JSON is used.
import { decode, isRecord } from "../../system/text.ts";
import { type FileTexts, MATRIX, OLD_MATRIX } from "./file_names.ts";
import {
  Fault,
  faultAt,
  jsonOf,
  jsonText,
  refuseConflictMarkers,
  refuseNewerVersion,
  type SourceFile,
  textOf,
  withSortedKeys,
} from "./source_file.ts";
import { VERDICTS } from "./states.ts";

type MatrixFiles = ReadonlyMap<string, SourceFile>;

export interface IssueRow {
  issue: string;
  verdict: string;
  evidence: string;
}

const MATRIX_VERSION = 1;

/** Normalises an issue's name: `123`, `#123` and a link with the text `#123` all become `#123`. */
export function issueKey(text: string): string {
  const plain = withoutEmphasis(text).replace(/^\[([^\]]+)\]\(.*\)$/, "$1");
  return /^\d+$/.test(plain) ? `#${plain}` : plain;
}

function withoutEmphasis(cell: string): string {
  return cell.trim().replace(/^[`*]+|[`*]+$/g, "");
}

/** Whether a row holds up acceptance: its verdict is not final, or has no evidence. */
export function isOpenVerdict({ verdict, evidence }: IssueRow): boolean {
  return evidence.trim() === "" || verdict === "in-mission" || !VERDICTS.some((known) => known === verdict);
}

export function openIssues({ issues }: { issues: IssueRow[] }): string[] {
  return [...new Set(issues.filter(isOpenVerdict).map(({ issue }) => issue))];
}

export function parseMatrix(files: MatrixFiles): IssueRow[] {
  const [json, markdown] = [files.get(MATRIX), files.get(OLD_MATRIX)];
  if (json) {
    return Object.entries(jsonMatrix(json).rows).map(([issue, row]) => ({
      issue: issueKey(issue),
      verdict: String(row.verdict ?? "unknown"),
      evidence: String(row.evidence_ref ?? ""),
    }));
  }
  return (markdown ? tablesOf(markdown) : []).flatMap(({ columns, rows }) =>
    rows.map(({ cells }) => ({
      issue: issueKey(cells[columns.issue] ?? ""),
      verdict: withoutEmphasis(cells[columns.verdict] ?? "").toLowerCase() || "unknown",
      evidence: cells[columns.evidence]?.trim().replaceAll("\\|", "|") ?? "",
    }))
  );
}

function jsonMatrix(file: SourceFile): { rows: Record<string, Record<string, unknown>> } {
  const matrix = jsonOf(file);
  const { rows = {}, schema_version: version } = matrix;
  refuseNewerVersion(file, "schema_version", version, MATRIX_VERSION);
  if (!isRecord(rows) || !Object.values(rows).every(isRecord)) {
    throw faultAt(file, '"rows"', '"rows" must hold one object for each issue');
  }
  return { ...matrix, rows: rows as Record<string, Record<string, unknown>> };
}

interface Table {
  width: number;
  /** -1 for a column that is not there. */
  columns: { issue: number; verdict: number; evidence: number };
  /** The header's line in the file. Lines count from 0. */
  header: number;
  rows: { line: number; cells: string[] }[];
}

function cellsOf(line: string): string[] {
  return line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
}

/** Every table that has an issue and a verdict column. */
function tablesOf(file: SourceFile): Table[] {
  const text = textOf(file);
  refuseConflictMarkers(file, text);
  const lines = text.split("\n");
  const isRule = (line = ""): boolean => /^[\s|:-]+$/.test(line) && line.includes("-") && line.includes("|");
  const tables: Table[] = [];
  let table: Table | undefined;
  for (const [at, line] of lines.entries()) {
    if (line.trim() === "" || isRule(line)) continue;
    const cells = cellsOf(line);
    if (isRule(lines[at + 1])) {
      const column = (name: RegExp): number => cells.findIndex((cell) => name.test(withoutEmphasis(cell)));
      const columns = {
        issue: column(/^issue/i),
        verdict: column(/verdict/i),
        evidence: column(/^evidence/i),
      };
      table = { width: cells.length, columns, header: at, rows: [] };
      if (columns.issue >= 0 && columns.verdict >= 0) tables.push(table);
    } else if (line.trimStart().startsWith("|") || cells.length === table?.width) {
      table?.rows.push({ line: at, cells });
    } else table = undefined;
  }
  return tables;
}

/** The matrix's new text with one row set, in the format that the mission already uses. */
export function withVerdict(files: MatrixFiles, { issue, verdict, evidence }: IssueRow): FileTexts {
  const [json, markdown] = [files.get(MATRIX), files.get(OLD_MATRIX)];
  if (markdown && !json) return { [OLD_MATRIX]: withTableRow(markdown, { issue, verdict, evidence }) };
  const matrix = json ? jsonMatrix(json) : { schema_version: MATRIX_VERSION, rows: {} };
  const [key, row] = Object.entries(matrix.rows).find(([name]) => issueKey(name) === issue) ??
    [issue, { title: null, wp: null }];
  const rows = { ...matrix.rows, [key]: { ...row, verdict, evidence_ref: evidence } };
  return { [MATRIX]: jsonText(withSortedKeys({ ...matrix, rows })) };
}

function withTableRow(file: SourceFile, { issue, verdict, evidence }: IssueRow): string {
  const original = decode(file.bytes);
  const newline = /\r\n?/.exec(original)?.[0] ?? "\n";
  const lines = original.split(/\r\n?|\n/);
  const escaped = (text: string): string => ` ${text.replace(/\s*[\r\n]\s*/g, " ").replaceAll("|", "\\|")} `;
  const rendered = ({ width, columns, header }: Table, old?: string[]): string => {
    if (evidence && columns.evidence < 0) {
      throw new Fault(file, header + 1, "this table has no Evidence column");
    }
    const cells = Array.from({ length: Math.max(width, old?.length ?? 0) }, (_, at) => old?.[at] ?? " ");
    if (!old) cells[columns.issue] = escaped(issue);
    cells[columns.verdict] = escaped(verdict);
    if (evidence) cells[columns.evidence] = escaped(evidence);
    return `|${cells.join("|")}|`;
  };
  const tables = tablesOf(file);
  const matches = tables.flatMap((table) =>
    table.rows.filter(({ cells }) => issueKey(cells[table.columns.issue] ?? "") === issue)
      .map((row) => ({ table, ...row }))
  );
  for (const { table, line, cells } of matches) lines[line] = rendered(table, cells);
  const [first] = tables;
  if (!first) {
    const row = `|${escaped(issue)}| |${escaped(verdict)}|${escaped(evidence)}|`;
    lines.push("", "| Issue | Title | Verdict | Evidence ref |", "|---|---|---|---|", row, "");
  } else if (matches.length === 0) {
    lines.splice((first.rows.at(-1)?.line ?? first.header + 1) + 1, 0, rendered(first));
  }
  return lines.join(newline);
}
