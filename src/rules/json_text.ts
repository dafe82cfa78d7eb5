// A JSON text cut into pieces that can be put together again, so that a merge keeps how the file was written.
import { parseJsonc } from "../deps.ts";
import { messageOf, must } from "../system/errors.ts";
import { Unmergeable } from "./three_way.ts";

const DEEPEST = 200;

/** White space, a comment, a string, a bracket, comma or colon, or a number or word. */
const TOKEN = /\s+|\/\/.*|\/\*[^]*?\*\/|"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"/]+/g;

export interface Value {
  text: string;
  /** Its tokens without the white space. Two values with the same meaning differ only in layout. */
  meaning: string;
  /** Null unless it is an object. */
  object: JsonObject | null;
}

export interface JsonObject {
  members: Map<string, Member>;
  hasTrailingComma: boolean;
  /** The white space and comments before the closing brace. */
  tail: string;
}

export interface Member {
  /** The white space and comments before the key. */
  lead: string;
  /** The key as it was written, up to the value. */
  label: string;
  value: Value;
  /** The comments between the value and its comma, and those after it on the same line. */
  remark: string;
}

export interface Document {
  lead: string;
  value: Value;
  tail: string;
}

const isSpace = (token: string): boolean => /^\s/.test(token);
const isFiller = (token: string): boolean => /^[\s/]/.test(token);

/** The comments in a run of white space and comments. */
export function commentsOf(filler: string): string {
  return meaningOf(filler.match(TOKEN) ?? []);
}

function meaningOf(tokens: string[]): string {
  const plain = (token: string): string =>
    token.startsWith('"') && token.includes("\\") ? JSON.stringify(JSON.parse(token)) : token;
  return tokens.filter((token) => !isSpace(token)).map(plain).join(" ");
}

/** Comments and trailing commas are allowed. `side` names the text in an error. */
export function readDocument(text: string, side: string): Document {
  try {
    parseJsonc(text);
  } catch (error) {
    throw new Unmergeable(`${side} is not valid JSON (${messageOf(error)})`);
  }
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;
  const next = (): string => must(tokens[at++], "a JSON token");
  const filler = (isPart = isFiller): string => {
    const start = at;
    while (isPart(tokens[at] ?? "")) at++;
    return tokens.slice(start, at).join("");
  };

  /** What follows on this line, if that is comments alone. */
  const remark = (): string => {
    const start = at;
    const text = filler((token) => isFiller(token) && !token.includes("\n"));
    if (text.trim() !== "" && tokens[at]?.includes("\n")) return text;
    at = start;
    return "";
  };

  const object = (depth: number): JsonObject => {
    const members = new Map<string, Member>();
    let hasTrailingComma = false;
    let lead = filler();
    while (tokens[at] !== "}") {
      const key = next();
      const name: string = JSON.parse(key);
      if (members.has(name)) throw new Unmergeable(`${side} has the key ${key} twice`);
      const member = { lead, label: key + filler() + next() + filler(), value: value(depth + 1) };
      const end = at;
      const beforeComma = filler();
      hasTrailingComma = tokens[at] === ",";
      at = hasTrailingComma ? at + 1 : end;
      const moved = hasTrailingComma ? beforeComma.trimEnd() : "";
      members.set(name, { ...member, remark: moved + remark() });
      lead = filler();
    }
    at++;
    return { members, hasTrailingComma, tail: lead };
  };

  const value = (depth: number): Value => {
    if (depth > DEEPEST) throw new Unmergeable(`${side} is nested deeper than ${DEEPEST} levels`);
    const start = at;
    const first = next();
    const inner = first === "{" ? object(depth) : null;
    for (let open = first === "[" ? 1 : 0; open > 0;) {
      const token = next();
      open += token === "[" ? 1 : token === "]" ? -1 : 0;
    }
    const end = at;
    return {
      object: inner,
      get text() {
        return tokens.slice(start, end).join("");
      },
      get meaning() {
        return meaningOf(tokens.slice(start, end));
      },
    };
  };

  return { lead: filler(), value: value(0), tail: filler() };
}
