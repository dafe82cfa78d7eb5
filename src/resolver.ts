// Finds where any job stands, always in one order: by its state file, else by the refs, else it is fresh.
import type { Context } from "./repo/context.ts";
import { readState, type StateFormat } from "./system/state_file.ts";

export type Resolved<T> =
  | { source: "state-file" | "refs"; state: T }
  | { source: "fresh"; state: null };

export interface StateSources<Stored, T> {
  file: string;
  format: StateFormat<Stored>;
  /** Checks the stored state against the history. Throws if it names commits that are not there. */
  fromFile(stored: Stored): T | Promise<T>;
  /** Rebuilds the state from refs and trailers. Null where they show no such job. */
  fromRefs(): Promise<T | null>;
}

export async function resolveState<Stored, T>(
  context: Context,
  sources: StateSources<Stored, T>,
): Promise<Resolved<T>> {
  const read = readState(sources.file, sources.format);
  if (read.kind === "read") return { source: "state-file", state: await sources.fromFile(read.state) };
  if (read.kind === "unreadable") {
    context.warn(`${sources.file} is unreadable (${read.reason}). Going by the refs instead.`);
  }
  const state = await sources.fromRefs();
  return state === null ? { source: "fresh", state: null } : { source: "refs", state };
}
