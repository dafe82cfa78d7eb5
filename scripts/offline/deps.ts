// Stands in for src/deps.ts where JSR is out of reach. It only delegates, and accepts no more than @std.
// @ts-types="npm:@types/minimist@1.2.5"
import minimist from "npm:minimist@1.2.8";
import { eastAsianWidth } from "npm:get-east-asian-width@1.7.0";
import { parse, type ParseError, printParseErrorCode } from "npm:jsonc-parser@3.3.1";
import { posix } from "node:path";

export const basename: (path: string) => string = posix.basename;
export const dirname: (path: string) => string = posix.dirname;
export const isAbsolute: (path: string) => boolean = posix.isAbsolute;
export const join: (path: string, ...paths: string[]) => string = posix.join;
export const relative: (from: string, to: string) => string = posix.relative;
export const resolve: (...paths: string[]) => string = posix.resolve;

export const usesOfflineAdapters: boolean = true;

interface ParseOptions {
  string: string[];
  boolean: string[];
  collect: string[];
  /** Long names, by letter. */
  alias: Record<string, string>;
  unknown: (arg: string) => never;
}

/** For flags only, with every value attached by `=`. */
export function parseArgs(args: string[], options: ParseOptions): Record<string, unknown> {
  // Unlike @std, minimist reads `--no-x` as x = false, and takes `--constructor` for a known flag.
  // A mark before each long name prevents both. Like @std, this drops the `no-` of `--no-x=value`.
  const mark = (name: string): string => `+${name}`;
  const parsed = minimist(args.map((arg) => arg.replace(/^--(no-(?=[^=]+=))?/, "--+")), {
    string: options.string.map(mark),
    boolean: options.boolean.map(mark),
    alias: Object.fromEntries(Object.entries(options.alias).map(([letter, name]) => [letter, mark(name)])),
    unknown: (arg) => options.unknown(arg.replace(/^--\+/, "--")),
  });
  return Object.fromEntries([...options.string, ...options.boolean].map((name) => {
    const values = [parsed[mark(name)] ?? []].flat();
    return [name, options.collect.includes(name) ? values : values.at(-1)];
  }));
}

export function unicodeWidth(text: string): number {
  // Printable ASCII is counted at once: compiling the pattern below would add milliseconds to each start.
  let width = text.length;
  for (const character of text.match(/[^ -~]/gu) ?? []) {
    const isInvisible = /[\p{Cc}\p{Cf}\p{Me}\p{Mn}]/u.test(character);
    width += (isInvisible ? 0 : eastAsianWidth(character.codePointAt(0) ?? 0)) - character.length;
  }
  return width;
}

export function parseJsonc(text: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  if (errors[0]) {
    throw new SyntaxError(`${printParseErrorCode(errors[0].error)} at position ${errors[0].offset}`);
  }
  return value;
}
