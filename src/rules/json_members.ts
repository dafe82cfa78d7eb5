// Lines up the members of one JSON object across its versions.
import { must } from "../system/errors.ts";
import { type JsonObject, KeyNumbers, type Member, type Value } from "./json_text.ts";
import { positionsOf } from "./three_way.ts";

const NO_MEMBERS: JsonObject = { starts: new Int32Array(), hasTrailingComma: false, tail: "" };

/** Each key has an id below `size`. The second member with a key is paired with the second in the other versions. */
export class Members {
  readonly objects: JsonObject[];
  /** The ids of each version, in its order. */
  readonly orders: Int32Array[];
  /** For each key that repeats, the ids of its later members. */
  readonly repeats: Map<number, number[]> = new Map();
  readonly positions: Int32Array[];
  private readonly numbers: KeyNumbers;

  /** An absent value counts as an empty object. */
  constructor(private readonly values: readonly (Value | undefined)[]) {
    this.objects = values.map((value) => value?.object() ?? NO_MEMBERS);
    const most = this.objects.reduce((sum, { starts }) => sum + starts.length, 0);
    this.numbers = new KeyNumbers(values.map((value) => value?.document), most);
    const seen = new Int32Array(most);
    this.orders = this.objects.map(({ starts }, version) => {
      seen.fill(0, 0, this.size);
      return starts.map((start) => {
        const id = this.numbers.of(version, start);
        const earlier = must(seen[id]);
        seen[id] = earlier + 1;
        if (earlier === 0) return id;
        const later = this.repeats.get(id) ?? [];
        this.repeats.set(id, later);
        return later[earlier - 1] ??= this.numbers.add(version, start);
      });
    });
    this.positions = this.orders.map((ids) => positionsOf(ids, this.size));
  }

  get size(): number {
    return this.numbers.size;
  }

  keyOf(id: number): string {
    return this.numbers.keyOf(id);
  }

  /** -1 where the version lacks the member. */
  positionOf(version: number, id: number): number {
    return must(this.positions[version]?.[id]);
  }

  at(version: number, id: number | undefined): Member | undefined {
    const start = id === undefined ? undefined : this.objects[version]?.starts[this.positionOf(version, id)];
    return start === undefined ? undefined : this.values[version]?.document.memberAt(start);
  }

  /** Whether each version has the member written alike, and neither first nor last. It reads no member into strings. */
  isUntouched(id: number): boolean {
    const from = this.startOf(0, id, 0);
    const length = this.startOf(0, id, 1) - from;
    const old = this.values[0]?.document.text ?? "";
    for (let version = 0; version < this.values.length; version++) {
      const start = this.startOf(version, id, 0);
      if (this.positionOf(version, id) < 1 || this.startOf(version, id, 1) - start !== length) return false;
      const { text } = must(this.values[version]).document;
      for (let at = 0; version > 0 && at < length; at++) {
        if (text.charCodeAt(start + at) !== old.charCodeAt(from + at)) return false;
      }
    }
    return true;
  }

  /** The text of `count` members from `id` on, none of which is the last. */
  textOf(version: number, id: number, count: number): string {
    return must(this.values[version]).document.text.slice(
      this.startOf(version, id, 0),
      this.startOf(version, id, count),
    );
  }

  /** Where the member starts that comes `later` places after `id`. NaN if there is none. */
  private startOf(version: number, id: number, later: number): number {
    return this.objects[version]?.starts[this.positionOf(version, id) + later] ?? NaN;
  }

  /** Whether the first key that matches wins in this object, which lies under `keys`. */
  isOrdered(keys: string[]): boolean {
    const [top, ...below] = keys[0] === "publishConfig" ? keys.slice(1) : keys;
    if (top === "exports" && below.length === 0) return this.size > 0 && !this.keyOf(0).startsWith(".");
    return top === "exports" || top === "typesVersions" || (top === "imports" && below.length > 0) ||
      keys.at(-1) === "moduleNameMapper";
  }
}

/** The path of keys, for a message. */
export function placeOf(keys: string[]): string {
  return keys.length > 0 ? keys.map((key) => JSON.stringify(key)).join(".") : "the top level";
}
