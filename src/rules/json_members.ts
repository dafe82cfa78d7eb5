// Lines up the members of one JSON object across its versions.
import { must } from "../system/errors.ts";
import { type JsonObject, KeyNumbers, type Member, type Value } from "./json_text.ts";
import { positionsOf } from "./three_way.ts";

const NO_MEMBERS: JsonObject = { starts: [], hasTrailingComma: false, tail: "" };

/** Each key has an id below `size`. The second member with a key is paired with the second in the other versions. */
export class Members {
  readonly objects: JsonObject[];
  /** The ids of each version, in its order. */
  readonly orders: number[][];
  /** For each key that repeats, the ids of its later members. */
  readonly repeats: Map<number, number[]> = new Map();
  private readonly positions: Int32Array[];
  private readonly numbers: KeyNumbers;

  /** An absent value counts as an empty object. */
  constructor(private readonly values: readonly (Value | undefined)[]) {
    this.objects = values.map((value) => value?.object() ?? NO_MEMBERS);
    const most = this.objects.reduce((sum, { starts }) => sum + starts.length, 0);
    this.numbers = new KeyNumbers(most);
    this.orders = this.objects.map(({ starts }, version) => {
      const seen = new Int32Array(this.size + starts.length);
      return starts.map((start) => {
        const { document } = must(values[version]);
        const id = this.numbers.of(document, start);
        const earlier = must(seen[id]);
        seen[id] = earlier + 1;
        if (earlier === 0) return id;
        const later = this.repeats.get(id) ?? [];
        this.repeats.set(id, later);
        return later[earlier - 1] ??= this.numbers.add(document, start);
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
