// This folder defines, reads and writes the JSON files in which holdfast keeps its state.
// This file has the definition of a format. Each stands beside the code that uses it, and cleanup/formats.ts lists them.
import { join } from "../deps.ts";
import { fillPlace, folderOfPlace, searchPlace } from "./place.ts";
import { type Schema, StateFile } from "./state_file.ts";

/** What a run of `gc` knows, when it asks whether a file has expired. */
export interface GcFacts {
  /** Whether this time, in milliseconds, is longer ago than `keepTrashDays`. */
  isOld(time: number): boolean;
  /** Whether this run has removed the job with this id. */
  wasRemoved(id: string): boolean;
  /** Whether the job still has a journal, or a living process. */
  isKept(id: string): boolean;
  hasLane(name: string): boolean;
}

export interface Definition<T extends object> extends Schema<T> {
  /** The path of its files, with blanks: see place.ts. */
  place: string;
  /** For the manual: what a file holds. */
  holds: string;
  /** For the manual: when a file is deleted. */
  until: string;
  /** Whether `gc` deletes this file. Without it, the code that writes the format also deletes it. */
  isExpired?(gc: GcFacts, file: ListedFile<T>): boolean;
}

export type ListedFile<T extends object> = StateFile<T> & { blanks: string[] };

/** The type of a format's state. */
export type StateOf<F> = F extends Format<infer T, never> ? T : never;

/** `Root` is what a caller names in order to find the files: the repository, or a checkout's admin folder. */
export class Format<T extends object, Root> {
  constructor(readonly definition: Definition<T>, private readonly pathOf: (root: Root) => string) {}

  /** The file that has `names` in the blanks of the place. */
  file(root: Root, ...names: string[]): StateFile<T> {
    return this.at(join(this.pathOf(root), fillPlace(this.definition.place, names)));
  }

  /** A file of this format at any path. */
  at(path: string): StateFile<T> {
    return new StateFile(path, this.definition);
  }

  folder(root: Root): string {
    return join(this.pathOf(root), folderOfPlace(this.definition.place));
  }

  /** Every file, or those in the folder that has `names` in its blanks. */
  files(root: Root, ...names: string[]): ListedFile<T>[] {
    return searchPlace(this.pathOf(root), this.definition.place, names)
      .map(({ path, blanks }) => Object.assign(this.at(path), { blanks }));
  }

  /** The states of all the files that can be read. */
  readAll(root: Root): T[] {
    return this.files(root).flatMap((file) => file.read() ?? []);
  }
}

/** A format whose place is under `holdfast/` in the git common folder. */
export function stateFormat<T extends object>(definition: Definition<T>): Format<T, { stateDir: string }> {
  return new Format(definition, ({ stateDir }) => stateDir);
}

/** A format whose place is in a checkout's admin folder, so that the file goes where the checkout goes. */
export function checkoutFormat<T extends object>(definition: Definition<T>): Format<T, string> {
  return new Format(definition, (gitDir) => gitDir);
}

/** The expiry of a file that only its age counts for. */
export function isOld(gc: GcFacts, file: Pick<StateFile<object>, "writtenAt">): boolean {
  return gc.isOld(file.writtenAt());
}

/** The expiry of a file whose first blank is a job's id: it goes with the job, or by its age if there is no such job. */
export function isOfEndedJob(gc: GcFacts, file: Pick<ListedFile<object>, "writtenAt" | "blanks">): boolean {
  const [id = ""] = file.blanks;
  return gc.wasRemoved(id) || (!gc.isKept(id) && isOld(gc, file));
}
