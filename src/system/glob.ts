// Shell patterns, with the syntax that git gives them.
import { encode } from "./text.ts";

/** Whether a name holds characters that no branch name may, and so is meant as a pattern. */
export function isGlob(text: string): boolean {
  return /[*?[]/.test(text);
}

/** What `[:name:]` stands for inside brackets. As in git, only ASCII counts. */
const CLASSES = new Map(Object.entries({
  alnum: "A-Za-z0-9",
  alpha: "A-Za-z",
  blank: " \\t",
  cntrl: "\\x00-\\x1f\\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-/:-@\\[-`{-~",
  space: " \\t\\n\\r",
  upper: "A-Z",
  xdigit: "0-9A-Fa-f",
}));

/** Stars, a set in brackets, an escaped character, or any other. A `]` that comes first in a set is a member. */
const TOKEN =
  /\*\*\/|\*+|\[(?:[!^]|(?![!^]))(?:\]|(?!\]))(?:\[:[^\]]*:\]|\\.|(?!\[:[^\]]*:\])[^\]\\])*\]|\\.|./gsu;
/** In a set: a class, or a character with the end of its range if it has one. */
const MEMBER = /\[:([^\]]*):\]|\\?(.)(?:-\\?(.))?/gsu;

const NOTHING = "(?!)";

export function globTokens(glob: string): string[] {
  return glob.match(TOKEN) ?? [];
}

export type Pattern = Pick<RegExp, "test">;

/**
 * A pattern for one kind of subject.
 * - `path`: only `**` crosses slashes.
 * - `deep-path`: `*` does too.
 * - `branch`: as for `git branch --list`, which matches bytes and gives a slash no special meaning.
 */
export function globPattern(glob: string, subject: "path" | "deep-path" | "branch"): Pattern {
  if (subject !== "branch") return patternOf(globTokens(glob), subject === "path" ? "[^/]" : ".");
  const tokens = globTokens(asBytes(glob)).flatMap((token) => token === "**/" ? ["*", "/"] : token);
  const pattern = patternOf(tokens, ".");
  return { test: (branch) => pattern.test(asBytes(branch)) };
}

const asBytes = (text: string): string => encode(text).toString("latin1");

function patternOf(tokens: string[], anyCharacter: string): RegExp {
  const parts = tokens.map((token) => {
    if (token === "**/") return "(?:.*/)?";
    if (token === "*") return `${anyCharacter}*`;
    if (token.startsWith("*")) return ".*";
    if (token === "?") return anyCharacter;
    if (token.startsWith("[") && token.length > 1) return `(?=${anyCharacter})${setOf(token)}`;
    return literal(token.replace(/^\\(?=.)/s, ""));
  });
  return new RegExp(`^${parts.join("")}$`, "su");
}

function setOf(token: string): string {
  const isNegated = /^\[[!^]/.test(token);
  const members = Array.from(
    token.slice(isNegated ? 2 : 1, -1).matchAll(MEMBER),
    ([, name, first = "", last = first]) => {
      if (name !== undefined) return CLASSES.get(name);
      // git takes a range that runs backwards as its first character.
      return codeOf(last) > codeOf(first) ? `${literal(first)}-${literal(last)}` : literal(first);
    },
  );
  return members.includes(undefined) ? NOTHING : `[${isNegated ? "^" : ""}${members.join("")}]`;
}

const codeOf = (character: string): number => character.codePointAt(0) ?? 0;

const literal = (character: string): string => `\\u{${codeOf(character).toString(16)}}`;
