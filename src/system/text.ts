// Text helpers: decoding git's bytes, and quoting, escaping and laying out text for shells and terminals.
import type * as Crypto from "node:crypto";
import { createRequire } from "node:module";
import { Buffer, isUtf8 as areBytesUtf8 } from "node:buffer";
import { unicodeWidth } from "../deps.ts";

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
const ESCAPED_BYTE = /([\udc80-\udcff])/u;
const NON_ASCII_CHARACTER =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Decodes UTF-8. git's paths and names may hold any other byte, which becomes a lone surrogate for `encode`. */
export function decode(bytes: Uint8Array): string {
  if (areBytesUtf8(bytes)) return utf8.decode(bytes);
  return Buffer.from(bytes).toString("latin1").replace(NON_ASCII_CHARACTER, (found) => {
    const part = Buffer.from(found, "latin1");
    return areBytesUtf8(part)
      ? utf8.decode(part)
      : String.fromCharCode(...[...part].map((byte) => 0xdc00 + byte));
  });
}

/** Whether the bytes that `text` was decoded from were valid UTF-8. */
export function isUtf8(text: string): boolean {
  return !ESCAPED_BYTE.test(text);
}

/** The inverse of `decode`. */
export function encode(text: string): Buffer {
  if (isUtf8(text)) return Buffer.from(text);
  const parts = text.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, at) => at % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part)),
  );
}

/** The value of a JSON text, or undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Escapes newlines and any other character that could control a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    const isByte = code < 0x100 || (code >= 0xdc80 && code <= 0xdcff);
    return isByte ? `\\x${(code & 0xff).toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

/** `word` as one argument of a POSIX shell command. */
export function quote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** "1 lane", "2 lanes". */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** Names for a sentence: "a, b, c and 7 more". */
export function listed(names: Iterable<string>, most = 8): string {
  const all = [...names];
  const shown = all.slice(0, most).map(printable).join(", ");
  return all.length > most ? `${shown} and ${all.length - most} more` : shown;
}

export function short(oid: string): string {
  return oid.slice(0, 7);
}

/** Lays out rows of cells as lines whose columns align on a terminal. */
export function table(rows: string[][], indent = ""): string[] {
  const cells = rows.map((row) => row.map(printable).map((text) => ({ text, width: unicodeWidth(text) })));
  const widths: number[] = [];
  for (const row of cells) row.forEach(({ width }, at) => widths[at] = Math.max(widths[at] ?? 0, width));
  return cells.map((row) => {
    const padded = row.map(({ text, width }, at) => text + " ".repeat((widths[at] ?? 0) - width));
    return (indent + padded.join("  ")).trimEnd();
  });
}

/** Joins words with spaces into lines of at most `width` columns. Lines after the first start with `indent`. */
export function wrapped(words: readonly string[], width: number, indent = ""): string[] {
  const lines: string[] = [];
  let room = 0;
  for (const word of words) {
    room -= 1 + unicodeWidth(word);
    if (room >= 0) lines[lines.length - 1] += ` ${word}`;
    else {
      const line = lines.length > 0 ? indent + word : word;
      lines.push(line);
      room = width - unicodeWidth(line);
    }
  }
  return lines;
}

/** The longest start of `text` that fits in `columns` of a terminal. */
export function truncated(text: string, columns: number): string {
  let room = columns;
  return [...text].filter((character) => (room -= unicodeWidth(character)) >= 0).join("");
}

/** The choice that `word` is most likely a typo of. */
export function closest(word: string, choices: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.min(3, Math.max(1, Math.floor(word.length / 3))) + 1;
  for (const choice of choices) {
    const distance = editDistance(word.toLowerCase(), choice.toLowerCase());
    if (distance < bestDistance) [best, bestDistance] = [choice, distance];
  }
  return best;
}

/** The edit distance from `a` to `b`. Swapping two adjacent characters counts as one edit. */
function editDistance(a: string, b: string): number {
  const rows: number[][] = [];
  const at = (i: number, j: number): number => i < 0 ? j + 1 : j < 0 ? i + 1 : rows[i]?.[j] ?? 0;
  for (let i = 0; i < a.length; i++) {
    const row: number[] = rows[i] = [];
    for (let j = 0; j < b.length; j++) {
      const swapped = i > 0 && j > 0 && a[i] === b[j - 1] && a[i - 1] === b[j]
        ? at(i - 2, j - 2) + 1
        : Infinity;
      row[j] = Math.min(
        at(i - 1, j) + 1,
        at(i, j - 1) + 1,
        at(i - 1, j - 1) + (a[i] === b[j] ? 0 : 1),
        swapped,
      );
    }
  }
  return at(a.length - 1, b.length - 1);
}

/** Hashes any text to a short file name (64-bit FNV-1a). */
export function fileKey(text: string): string {
  // The hash is kept in two halves, as BigInt is several times slower. The prime is 2 ** 40 + 0x1b3.
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (const byte of encode(text)) {
    const mixed = (low ^ byte) >>> 0;
    high = (high * 0x1b3 + (mixed << 8) + Math.floor(mixed * 0x1b3 / 2 ** 32)) >>> 0;
    low = (mixed * 0x1b3) >>> 0;
  }
  return [high, low].map((half) => half.toString(16).padStart(8, "0")).join("");
}

/** A random id that starts with a letter, so that no parser takes it for a number. */
export function randomId(length = 8): string {
  const alphabet = "abcdefghjkmnpqrstvwxyz0123456789";
  const bytes = crypto.getRandomValues(new Uint8Array(length));
  return Array.from(bytes, (byte, at) => alphabet[byte % (at === 0 ? 22 : 32)]).join("");
}

/**
 * Removes the user name and password from every URL in `text`. A token can stand in either place, and a password may
 * have a slash that was not escaped.
 */
export function withoutCredentials(text: string): string {
  return text.replace(/:\/\/([^\s/]*|[^\s/:[]*:(?!\d+\/)[^\s@]{0,2000})@/g, "://");
}

let cryptoModule: typeof Crypto | undefined;

export function createHash(algorithm: "sha1" | "sha256"): Crypto.Hash {
  // Loaded here, because a bundle would load an imported module at every start.
  const loaded: typeof Crypto = cryptoModule ??= createRequire("/holdfast.js")("node:crypto");
  return loaded.createHash(algorithm);
}

export function sha256(text: string): string {
  return createHash("sha256").update(encode(text)).digest("hex");
}

export function duration(seconds: number): string {
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** Whether the text has a letter or a digit. */
export const isWordy = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);
