// One JSON file of a known format. It is either whole or absent, whenever its writer is killed.
import fs from "node:fs";
import { writeAtomically } from "../system/atomic_write.ts";
import { messageOf, refusal, remedy } from "../system/errors.ts";
import { exists, lstat, refuseOversized, removeFile } from "../system/files.ts";
import { isRecord, parseJson } from "../system/text.ts";
import type { Shape } from "./shape.ts";

/** What a file of some format holds, and how it is written. */
export interface Schema<T> {
  /** The newest version that this build knows. It reads every earlier one as it is. */
  version: number;
  /** The key that holds the version. Default: `format`. */
  versionKey?: string;
  /** The version that a state is written with. Default: the newest. */
  versionOf?(state: T): number;
  shape: Shape<T>;
  /** False: a write is not flushed, so a power cut may lose or empty the file. Default: true. */
  durable?: boolean;
}

export type StateRead<T> =
  | { kind: "read"; state: T }
  | { kind: "absent"; state?: undefined }
  | { kind: "unreadable"; reason: string; state?: undefined };

export class StateFile<T extends object> {
  constructor(readonly path: string, readonly schema: Schema<T>) {}

  /** Undefined where the file is absent or unreadable. */
  read(): T | undefined {
    return this.inspect().state;
  }

  /** Reads the file, or says why not. A file of a newer version is refused, and left as it is. */
  inspect(): StateRead<T> {
    const { path } = this;
    const stats = lstat(path);
    if (!stats) return { kind: "absent" };
    refuseOversized(path, stats.size);
    let text: string;
    try {
      text = new TextDecoder().decode(fs.readFileSync(path));
    } catch (error) {
      return lstat(path) ? { kind: "unreadable", reason: messageOf(error) } : { kind: "absent" };
    }
    return parseState(text, path, this.schema);
  }

  write(state: T, { durable } = { durable: this.schema.durable ?? true }): void {
    const content = `${stringifyState(state, this.schema)}\n`;
    refuseOversized(this.path, content.length);
    writeAtomically(this.path, content, { durable });
  }

  exists(): boolean {
    return exists(this.path);
  }

  /** When the file was last written, in milliseconds. 0 where it is absent. */
  writtenAt(): number {
    return lstat(this.path)?.mtimeMs ?? 0;
  }

  remove(): void {
    removeFile(this.path);
  }
}

export function stringifyState<T extends object>(state: T, schema: Schema<T>): string {
  const version = { [schema.versionKey ?? "format"]: schema.versionOf?.(state) ?? schema.version };
  // The version comes first, and replaces the one that `state` was read with.
  return JSON.stringify({ ...version, ...state, ...version });
}

export function parseState<T>(text: string, source: string, schema: Schema<T>): StateRead<T> {
  const value = parseJson(text);
  if (value === undefined) {
    return { kind: "unreadable", reason: text.trim() ? "it is not JSON" : "it is empty" };
  }
  if (!isRecord(value)) return { kind: "unreadable", reason: "it is not a JSON object" };
  const version = value[schema.versionKey ?? "format"];
  if (typeof version === "number" && version > schema.version) {
    throw refusal(
      "newer-format",
      `${source} has format ${version}, and this holdfast reads up to ${schema.version}. It was left as it is.`,
      remedy("Install a newer holdfast, and run the same command again."),
    );
  }
  if (typeof version === "number" && schema.shape(value)) return { kind: "read", state: value };
  return { kind: "unreadable", reason: "parts of it are missing" };
}
