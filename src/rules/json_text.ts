// A JSON text cut into pieces that can be put together again, so that a merge keeps how the file was written.
// The pieces are read on demand, by position. A parsed copy of a large file would take many times its size.
import { Tally } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { IntList, Unmergeable } from "./three_way.ts";

const DEEPEST = 200;

/** The end of a longer object or array is noted. A shorter one is read again. */
const WORTH_NOTING = 256;

const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const COMMENT = /\/\/[^\r\n]*|\/\*[^]*?\*\//g;

export interface Member {
  /** The white space and comments before the key. */
  lead: string;
  /** The key as it was written, up to the value. */
  label: string;
  value: Value;
  /** What stands between the value and its comma. Undefined where no comma follows. */
  beforeComma: string | undefined;
  /** The comments after those on the same line. */
  remark: string;
}

export interface JsonObject {
  /** Where each member starts. */
  starts: Int32Array;
  hasTrailingComma: boolean;
  /** The white space and comments before the closing brace. */
  tail: string;
}

/** The comments in a run of white space and comments. */
export function commentsOf(filler: string): string {
  return filler.includes("/") ? (filler.match(COMMENT) ?? []).join(" ") : "";
}

/** A JSON text. Comments and trailing commas are allowed. */
export class Document {
  readonly lead: string;
  readonly value: Value;
  readonly tail: string;
  /** Each comment, without the white space inside it. */
  readonly comments: Tally = new Tally();
  private counted: Tally | undefined;
  private readonly ends = new Map<number, number>();
  /** How many items each of those has. */
  private readonly sizes = new Map<number, number>();
  private isChecked = false;

  /** `side` names the text in an error. Throws `Unmergeable`. */
  constructor(readonly text: string, private readonly side: string) {
    const start = this.skipFiller(text.startsWith("\ufeff") ? 1 : 0);
    const end = this.skipValue(start, 0);
    if (this.skipFiller(end) < text.length) throw this.invalid(end);
    this.isChecked = true;
    [this.lead, this.value, this.tail] = [text.slice(0, start), new Value(this, start, end), text.slice(end)];
  }

  /** For each key, how often an object has it after having had it already. The first use reads the text once more. */
  get repeats(): Tally {
    if (!this.counted) this.skipValue(this.lead.length, 0, this.counted = new Tally());
    return this.counted;
  }

  /** The members of the object that opens at `open`. */
  objectAt(open: number): JsonObject {
    const starts = new IntList(this.sizes.get(open));
    let [start, hasTrailingComma] = [open + 1, false];
    for (let key = this.skipFiller(start); this.text[key] !== "}"; key = this.skipFiller(start)) {
      starts.push(start);
      const end = this.skipValue(this.skipLabel(key), 0);
      const comma = this.skipFiller(end);
      hasTrailingComma = this.text[comma] === ",";
      start = this.skipRemark(hasTrailingComma ? comma + 1 : end);
    }
    return { starts: starts.all(), hasTrailingComma, tail: this.text.slice(start, this.skipFiller(start)) };
  }

  memberAt(start: number): Member {
    const { text } = this;
    const key = this.skipFiller(start);
    const from = this.skipLabel(key);
    const to = this.skipValue(from, 0);
    const comma = this.skipFiller(to);
    const end = text[comma] === "," ? comma + 1 : to;
    return {
      lead: text.slice(start, key),
      label: text.slice(key, from),
      value: new Value(this, from, to),
      beforeComma: end > to ? text.slice(to, comma) : undefined,
      remark: text.slice(end, this.skipRemark(end)),
    };
  }

  /** The key of the member, or the value of the string, that starts at `start`. */
  keyAt(start: number): string {
    const from = this.skipFiller(start);
    const to = this.skipString(from);
    const inner = this.text.slice(from + 1, to - 1);
    return inner.includes("\\") ? JSON.parse(`"${inner}"`) : inner;
  }

  /** Whether `keyAt(start)` is the key at `otherStart` in `other`. Keys that are written alike are not read into strings. */
  hasKeyOf(start: number, other: Document, otherStart: number): boolean {
    const from = this.skipFiller(start);
    const shift = other.skipFiller(otherStart) - from;
    for (let at = this.skipString(from) - 1; at > from; at--) {
      if (this.text[at] !== other.text[at + shift]) return this.keyAt(start) === other.keyAt(otherStart);
    }
    return true;
  }

  /** A hash of `keyAt(start)`. */
  hashAt(start: number): number {
    let key = this.text;
    let from = this.skipFiller(start) + 1;
    let to = this.skipString(from - 1) - 1;
    for (let at = from; at < to; at++) {
      if (key[at] !== "\\") continue;
      key = this.keyAt(start);
      [from, to] = [0, key.length];
      break;
    }
    let hash = 0x811c9dc5 | 0;
    for (let at = from; at < to; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
    return hash;
  }

  /** The tokens and comments from `start` up to `end`, each in one spelling. */
  *tokens(start: number, end: number): Generator<string, undefined> {
    for (let at = start; at < end;) {
      const next = this.skipFiller(at);
      const comments = commentsOf(this.text.slice(at, next));
      if (comments !== "") yield comments;
      const first = must(this.text[next]);
      at = "{}[],:".includes(first) ? next + 1 : this.skipValue(next, 0);
      yield first === '"' ? `"${this.keyAt(next)}` : this.text.slice(next, at);
    }
  }

  private invalid(at: number): Unmergeable {
    let line = 1;
    for (let end = this.text.indexOf("\n"); end >= 0 && end < at; end = this.text.indexOf("\n", end + 1)) {
      line++;
    }
    return new Unmergeable(`${this.side} is not valid JSON, at line ${line}`);
  }

  private skipComment(at: number): number {
    const { text } = this;
    let end = at + 2;
    if (text[at + 1] === "/") { while (end < text.length && text[end] !== "\n" && text[end] !== "\r") end++; }
    else end = text[at + 1] === "*" ? text.indexOf("*/", end) + 2 : 0;
    if (end <= at + 1) throw this.invalid(at);
    if (!this.isChecked) this.comments.add(text.slice(at, end).replace(/\s+/g, " ").trim());
    return end;
  }

  private skipFiller(at: number): number {
    for (;;) {
      const next = this.text[at];
      if (next === "/") at = this.skipComment(at);
      else if (next === " " || next === "\n" || next === "\t" || next === "\r") at++;
      else return at;
    }
  }

  /** Past what follows on this line, if that is comments alone. */
  private skipRemark(start: number): number {
    let end = start;
    for (let at = start;;) {
      const next = this.text[at];
      if (next === "/") end = at = this.skipComment(at);
      else if (next === " " || next === "\t") at++;
      else return next === "\n" || next === "\r" ? end : start;
    }
  }

  private skipString(start: number): number {
    const { text } = this;
    if (text[start] !== '"') throw this.invalid(start);
    for (let at = start + 1; text.charCodeAt(at) >= 0x20; at++) {
      if (text[at] === '"') return at + 1;
      if (text[at] === "\\" && !/^(["\\/bfnrt]|u[\da-fA-F]{4})/.test(text.slice(++at, at + 5))) break;
    }
    throw this.invalid(start);
  }

  private skipLabel(key: number): number {
    const colon = this.skipFiller(this.skipString(key));
    if (this.text[colon] !== ":") throw this.invalid(colon);
    return this.skipFiller(colon + 1);
  }

  private skipValue(start: number, depth: number, repeats?: Tally): number {
    const first = this.text[start];
    if (first === '"') return this.skipString(start);
    if (first === "{" || first === "[") {
      return (repeats ? undefined : this.ends.get(start)) ?? this.skipItems(start, depth, repeats);
    }
    SCALAR.lastIndex = start;
    if (!SCALAR.test(this.text)) throw this.invalid(start);
    return SCALAR.lastIndex;
  }

  private skipItems(open: number, depth: number, repeats?: Tally): number {
    if (depth > DEEPEST) throw new Unmergeable(`${this.side} is nested deeper than ${DEEPEST} levels`);
    const close = this.text[open] === "{" ? "}" : "]";
    const keys = close === "}" && repeats ? new IntList(this.sizes.get(open)) : undefined;
    let size = 0;
    let at = this.skipFiller(open + 1);
    while (this.text[at] !== close) {
      keys?.push(at);
      size++;
      at = this.skipFiller(this.skipValue(close === "}" ? this.skipLabel(at) : at, depth + 1, repeats));
      if (this.text[at] === ",") at = this.skipFiller(at + 1);
      else if (this.text[at] !== close) throw this.invalid(at);
    }
    if (keys && keys.length > 1) {
      const numbers = new KeyNumbers([this], keys.length);
      keys.all().forEach((key) => {
        const { size } = numbers;
        if (numbers.of(0, key) < size) repeats?.add(this.keyAt(key));
      });
    }
    if (at - open > WORTH_NOTING) {
      this.ends.set(open, at + 1);
      this.sizes.set(open, size);
    }
    return at + 1;
  }
}

export class Value {
  constructor(readonly document: Document, private readonly start: number, private readonly end: number) {}

  get text(): string {
    return this.document.text.slice(this.start, this.end);
  }

  get isObject(): boolean {
    return this.document.text[this.start] === "{";
  }

  /** Null unless the value is an object. */
  object(): JsonObject | null {
    return this.isObject ? this.document.objectAt(this.start) : null;
  }

  member(key: string): Member | undefined {
    const start = this.object()?.starts.findLast((at) => this.document.keyAt(at) === key);
    return start === undefined ? undefined : this.document.memberAt(start);
  }

  /** Whether the two values differ at most in layout. */
  means(other: Value | undefined): boolean {
    if (!other || this.text === other.text) return other !== undefined;
    const others = other.document.tokens(other.start, other.end);
    for (const token of this.document.tokens(this.start, this.end)) {
      if (token !== others.next().value) return false;
    }
    return others.next().done === true;
  }
}

/** Numbers keys from 0 on. It holds only their positions: a `Map` of a million strings takes over 100 MB. */
export class KeyNumbers {
  /** For each number, the document and the position at which its key was first met. */
  private readonly versions: Uint8Array;
  private readonly starts: Int32Array;
  private readonly hashes: Int32Array;
  /** A hash table of each key's number plus one. */
  private readonly slots: Int32Array;
  size = 0;

  /** There are at `most` so many keys. */
  constructor(private readonly documents: readonly (Document | undefined)[], most: number) {
    this.versions = new Uint8Array(most);
    this.starts = new Int32Array(most);
    this.hashes = new Int32Array(most);
    this.slots = new Int32Array(Math.ceil(1.3 * most) + 1);
  }

  /** The number of the key of the member that starts at `start`. */
  of(version: number, start: number): number {
    const document = must(this.documents[version]);
    const hash = document.hashAt(start);
    for (let slot = (hash >>> 0) % this.slots.length;; slot = (slot + 1) % this.slots.length) {
      const known = must(this.slots[slot]) - 1;
      if (known >= 0) {
        const first = must(this.documents[must(this.versions[known])]);
        if (this.hashes[known] === hash && document.hasKeyOf(start, first, must(this.starts[known]))) {
          return known;
        }
        continue;
      }
      this.hashes[this.size] = hash;
      this.slots[slot] = this.size + 1;
      return this.add(version, start);
    }
  }

  /** A number of its own for a key that repeats. */
  add(version: number, start: number): number {
    this.versions[this.size] = version;
    this.starts[this.size] = start;
    return this.size++;
  }

  keyOf(number: number): string {
    return must(this.documents[must(this.versions[number])]).keyAt(must(this.starts[number]));
  }
}
