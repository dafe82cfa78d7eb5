// Helpers for lists and maps.

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** How often each key occurs. */
export class Tally extends Map<string, number> {
  constructor(keys: Iterable<string> = []) {
    super();
    for (const key of keys) this.add(key);
  }

  add(key: string): void {
    this.set(key, this.of(key) + 1);
  }

  of(key: string): number {
    return this.get(key) ?? 0;
  }
}

/** Remembers the last `size` values that it has made. */
export class Recent<T> {
  private readonly values = new Map<string, T>();

  constructor(private readonly size: number) {}

  get(key: string, make: () => T): T {
    const value = this.values.get(key) ?? make();
    this.values.set(key, value);
    const [oldest = key] = this.values.keys();
    if (this.values.size > this.size) this.values.delete(oldest);
    return value;
  }
}
