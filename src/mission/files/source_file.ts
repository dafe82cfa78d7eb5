// Reads a mission's files as text or JSON, and reports faults by file and line.
import { HoldfastError, messageOf, remedy } from "../../system/errors.ts";
import { FILE_SIZE_LIMIT } from "../../system/files.ts";
import { decode, encode, isRecord } from "../../system/text.ts";
import { LOG } from "./file_names.ts";

/** A fault in one of a mission's files. */
export interface MissionProblem {
  /** The path from the repository's root. */
  file: string;
  /** Counted from 1. */
  line: number;
  /** What is wrong there. */
  message: string;
  /** The copy that was read: a branch, or the checkout that holds an uncommitted change. */
  where: string;
}

const LOG_SIZE_LIMIT = 256 * 1024 * 1024;
export const CONFLICT_MARKER = /^(?:<{7}|>{7})(?: |$)/m;

export function sizeLimit(path: string): number {
  return path.endsWith(LOG) ? LOG_SIZE_LIMIT : FILE_SIZE_LIMIT;
}

export interface SourceFile {
  path: string;
  where: string;
  size: number;
  /** Empty for a file on disk that is over the size limit. */
  bytes: Uint8Array;
}

/** Wraps text that holdfast has merged in memory as a file, so that the parsers can read it. */
export function mergedFile(folder: string, name: string, text: string): SourceFile {
  const bytes = encode(text);
  return { path: `${folder}/${name}`, where: "as merged", size: bytes.length, bytes };
}

export class Fault extends Error {
  readonly problem: MissionProblem;

  constructor({ path, where }: SourceFile, line: number, message: string) {
    super(message);
    this.problem = { file: path, line, message, where };
  }
}

/** Runs a parser. A fault is added to `problems` and not thrown, so that one bad file does not hide the others. */
export function collectFault<T>(problems: MissionProblem[], parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    problems.push(error.problem);
    return undefined;
  }
}

/** Runs a parser, and refuses the mission if it finds any fault. */
export function parsedOrRefused<T>(slug: string, parse: (problems: MissionProblem[]) => T): T {
  const problems: MissionProblem[] = [];
  const result = collectFault(problems, () => parse(problems));
  if (result === undefined || problems.length > 0) throw brokenMission(slug, problems);
  return result;
}

/** The file's text, without a BOM and with LF line ends. */
export function textOf(file: SourceFile): string {
  const limit = sizeLimit(file.path);
  if (file.size > limit) throw new Fault(file, 1, `it is larger than the limit of ${limit / 1024 / 1024} MB`);
  if (file.bytes.subarray(0, 4).includes(0)) {
    throw new Fault(file, 1, "it is not UTF-8 text; save it as UTF-8");
  }
  const text = decode(file.bytes).replace(/^\ufeff/, "");
  return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, Math.max(0, offset)).split("\n").length;
}

export function refuseConflictMarkers(file: SourceFile, text: string): void {
  const at = text.search(CONFLICT_MARKER);
  if (at >= 0) throw new Fault(file, lineAt(text, at), "it has conflict markers");
}

export function jsonOf(file: SourceFile): Record<string, unknown> {
  const text = textOf(file);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    refuseConflictMarkers(file, text);
    throw new Fault(file, lineAt(text, endOfValidJson(text)), `it is not valid JSON (${messageOf(error)})`);
  }
  if (!isRecord(value)) throw new Fault(file, 1, "it must hold one JSON object");
  return value;
}

/** The offset of the first token that is not valid JSON. Not every runtime's `JSON.parse` gives it. */
function endOfValidJson(text: string): number {
  const token = /\s*("(?:[^"\\\n]|\\.)*"|-?\d[\d.eE+-]*|true|false|null|[{}[\]:,])/y;
  const closers: string[] = [];
  let expected = "value";
  let at = 0;
  for (let match = token.exec(text); match; at = token.lastIndex, match = token.exec(text)) {
    const word = match[1] ?? "";
    const mayClose = expected === "," || expected.endsWith("?");
    if (mayClose && word === closers.at(-1)) {
      closers.pop();
      expected = ",";
    } else if (expected === "," && word === "," && closers.length > 0) {
      expected = closers.at(-1) === "}" ? "key" : "value";
    } else if (expected === ":" && word === ":") expected = "value";
    else if (expected.startsWith("key") && word.startsWith('"')) expected = ":";
    else if (expected.startsWith("value") && !"}]:,".includes(word)) {
      if (word === "{" || word === "[") closers.push(word === "{" ? "}" : "]");
      expected = word === "{" ? "key?" : word === "[" ? "value?" : ",";
    } else break;
  }
  return at + text.slice(at).search(/\S/);
}

/** A fault, placed at the first line that contains `word`. */
export function faultAt(file: SourceFile, word: string, message: string): Fault {
  const text = textOf(file);
  return new Fault(file, lineAt(text, text.indexOf(word)), message);
}

export function refuseNewerVersion(file: SourceFile, key: string, version: unknown, newest: number): void {
  if (typeof version !== "number" || version <= newest) return;
  throw faultAt(file, `"${key}"`, `it has version ${version}, and this holdfast reads up to ${newest}`);
}

export function textOrNull(value: unknown): string | null {
  return typeof value === "string" && value.trim() !== "" ? value : null;
}

/** The same value with the keys of every object in order, as spec-kitty writes them. */
export function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.keys(value).sort().map((key) => [key, withSortedKeys(value[key])]));
}

export function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function describeProblem({ file, line, message, where }: MissionProblem): string {
  return `${file}:${line}: ${message} (${where})`;
}

export function brokenMission(slug: string, problems: MissionProblem[]): HoldfastError {
  const shown = problems.slice(0, 10).map((problem) => `  ${describeProblem(problem)}`);
  const more = problems.length > shown.length ? [`  and ${problems.length - shown.length} more`] : [];
  const message = [`The mission ${slug} cannot be read:`, ...shown, ...more].join("\n");
  const remedies = [
    remedy("Fix those lines, keeping every whole row, and commit the files on that branch."),
  ];
  return new HoldfastError("broken-mission", message, { remedies, details: { mission: slug, problems } });
}
