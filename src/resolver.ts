// Finds where any job stands, always in one order: by its state file, else by the refs, else it is fresh.
import type { Context } from "./repo/context.ts";
import type { StateFile } from "./store/state_file.ts";

export type Resolved<T> =
  | { source: "state-file" | "refs"; state: T }
  | { source: "fresh"; state: null };

export interface StateSources<Stored extends object, T> {
  file: StateFile<Stored>;
  /** Checks the stored state against the history. Throws if it names commits that are not there. */
  fromFile(stored: Stored): T | Promise<T>;
  /** Rebuilds the state from refs and trailers. Null where they show no such job. */
  fromRefs(): Promise<T | null>;
}

export async function resolveState<Stored extends object, T>(
  context: Context,
  sources: StateSources<Stored, T>,
): Promise<Resolved<T>> {
  const read = sources.file.inspect();
  if (read.kind === "read") return { source: "state-file", state: await sources.fromFile(read.state) };
  if (read.kind === "unreadable") {
    context.warn(`${sources.file.path} is unreadable (${read.reason}). Going by the refs instead.`);
  }
  const state = await sources.fromRefs();
  return state === null ? { source: "fresh", state: null } : { source: "refs", state };
}
