// A JSON text cut into pieces that can be put together again, so that a merge keeps how the file was written.
// The pieces are read on demand, by position. A parsed copy of a large file would take many times its size.
import { must } from "../system/errors.ts";
import { Tally, Unmergeable } from "./three_way.ts";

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
  starts: number[];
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
  /** For each key, how often an object has it after having had it already. */
  readonly repeats: Tally = new Tally();
  private readonly ends = new Map<number, number>();
  private isChecked = false;

  /** `side` names the text in an error. Throws `Unmergeable`. */
  constructor(readonly text: string, private readonly side: string) {
    const start = this.skipFiller(text.startsWith("\ufeff") ? 1 : 0);
    const end = this.skipValue(start, 0);
    if (this.skipFiller(end) < text.length) throw this.invalid(end);
    this.isChecked = true;
    [this.lead, this.value, this.tail] = [text.slice(0, start), new Value(this, start, end), text.slice(end)];
  }

  /** The members of the object that opens at `open`. */
  objectAt(open: number): JsonObject {
    const starts: number[] = [];
    let [start, hasTrailingComma] = [open + 1, false];
    for (let key = this.skipFiller(start); this.text[key] !== "}"; key = this.skipFiller(start)) {
      starts.push(start);
      const end = this.skipValue(this.skipLabel(key), 0);
      const comma = this.skipFiller(end);
      hasTrailingComma = this.text[comma] === ",";
      start = this.skipRemark(hasTrailingComma ? comma + 1 : end);
    }
    return { starts, hasTrailingComma, tail: this.text.slice(start, this.skipFiller(start)) };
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

  private skipValue(start: number, depth: number): number {
    const first = this.text[start];
    if (first === '"') return this.skipString(start);
    if (first === "{" || first === "[") return this.ends.get(start) ?? this.skipItems(start, depth);
    SCALAR.lastIndex = start;
    if (!SCALAR.test(this.text)) throw this.invalid(start);
    return SCALAR.lastIndex;
  }

  private skipItems(open: number, depth: number): number {
    if (depth > DEEPEST) throw new Unmergeable(`${this.side} is nested deeper than ${DEEPEST} levels`);
    const close = this.text[open] === "{" ? "}" : "]";
    const keys: number[] = [];
    let at = this.skipFiller(open + 1);
    while (this.text[at] !== close) {
      if (close === "}" && !this.isChecked) keys.push(at);
      at = this.skipFiller(this.skipValue(close === "}" ? this.skipLabel(at) : at, depth + 1));
      if (this.text[at] === ",") at = this.skipFiller(at + 1);
      else if (this.text[at] !== close) throw this.invalid(at);
    }
    if (keys.length > 1) {
      const numbers = new KeyNumbers(keys.length);
      for (const key of keys) {
        const { size } = numbers;
        if (numbers.of(this, key) < size) this.repeats.add(this.keyAt(key));
      }
    }
    if (at - open > WORTH_NOTING) this.ends.set(open, at + 1);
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
  size = 0;
  private readonly documents: Document[] = [];
  private readonly starts: number[] = [];
  /** A hash table of each key's number plus one. */
  private readonly slots: number[] | Int32Array;

  constructor(most: number) {
    this.slots = most < 32 ? new Array<number>(2 * most + 1).fill(0) : new Int32Array(2 * most + 1);
  }

  /** The number of the key of the member that starts at `start`. */
  of(document: Document, start: number): number {
    const key = document.keyAt(start);
    let hash = 0x811c9dc5;
    for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
    for (let slot = (hash >>> 0) % this.slots.length;; slot = (slot + 1) % this.slots.length) {
      const known = must(this.slots[slot]) - 1;
      if (known >= 0 && this.keyOf(known) === key) return known;
      if (known < 0) return (this.slots[slot] = this.add(document, start) + 1) - 1;
    }
  }

  /** A number of its own for a key that repeats. */
  add(document: Document, start: number): number {
    this.documents.push(document);
    this.starts.push(start);
    return this.size++;
  }

  keyOf(number: number): string {
    return must(this.documents[number]).keyAt(must(this.starts[number]));
  }
}
