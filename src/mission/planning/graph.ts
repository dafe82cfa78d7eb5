// Graph functions for the dependencies of packages and lanes. All allow cycles, which real missions have.

export type Edges = (node: string) => readonly string[];

/** Everything that `start` depends on, at any distance. */
export function reachableFrom(start: string, edges: Edges): Set<string> {
  const found = new Set(edges(start));
  for (const node of found) for (const next of edges(node)) found.add(next);
  return found;
}

/** Sorts `nodes` so that each follows its dependencies. In a cycle, the member listed first comes first. */
export function inDependencyOrder(nodes: readonly string[], edges: Edges): string[] {
  const waiting = new Set(nodes);
  const ordered: string[] = [];
  const waitsOnlyForItsCycle = (node: string): boolean =>
    [...reachableFrom(node, edges)].every((other) =>
      !waiting.has(other) || reachableFrom(other, edges).has(node)
    );
  while (waiting.size > 0) {
    const left = [...waiting];
    const ready = left.filter((node) => !edges(node).some((other) => waiting.has(other)));
    for (const node of ready.length > 0 ? ready : [left.find(waitsOnlyForItsCycle) ?? ""]) {
      waiting.delete(node);
      ordered.push(node);
    }
  }
  return ordered;
}

/** For each node, the length of the longest chain of dependencies below it. */
export function depths(nodes: readonly string[], edges: Edges): Map<string, number> {
  const found = new Map<string, number>();
  for (const node of inDependencyOrder(nodes, edges)) {
    found.set(node, Math.max(-1, ...edges(node).map((other) => found.get(other) ?? -1)) + 1);
  }
  return found;
}

/** The shortest cycle through `start`, or null. */
export function cycleThrough(start: string, edges: Edges): string[] | null {
  const ways = new Map([[start, [start]]]);
  for (const [node, way] of ways) {
    for (const next of edges(node)) {
      if (next === start) return [...way, start];
      if (!ways.has(next)) ways.set(next, [...way, next]);
    }
  }
  return null;
}
