// Versioned JSON files that are either whole or absent, whenever the writer is killed.
import fs from "node:fs";
import { dirname } from "../deps.ts";
import { messageOf, refusal, remedy } from "./errors.ts";
import { lstat, makeFolder, removeFile } from "./files.ts";
import { flush } from "./flush.ts";
import { applySharing } from "./sharing.ts";
import { parseJson, randomId } from "./text.ts";

/** The most that a config, state or front-matter file may hold. */
export const FILE_SIZE_LIMIT = 16 * 1024 * 1024;

export function refuseOversized(name: string, size: number, limit = FILE_SIZE_LIMIT): void {
  if (size <= limit) return;
  throw refusal(
    "limit",
    `${name} is larger than the limit of ${limit / 1024 / 1024} MB.`,
    remedy("Check that it is the right file, and make it smaller."),
  );
}

/** Replaces a file in one step. Unless it is `durable`, a power cut may still lose or empty it. */
export function writeAtomically(
  path: string,
  content: string,
  { durable = true, mode }: { durable?: boolean; mode?: number } = {},
): void {
  // The folders that get a new entry: the file's own, and the parent of each that has to be made.
  const folders = [dirname(path)];
  for (let folder = dirname(path); durable && !lstat(folder); folder = dirname(folder)) {
    folders.push(dirname(folder));
  }
  makeFolder(dirname(path));
  const temporary = `${path}.${randomId()}.tmp`;
  try {
    const descriptor = fs.openSync(temporary, "wx");
    try {
      if (mode !== undefined) fs.fchmodSync(descriptor, mode & 0o777);
      fs.writeFileSync(descriptor, content);
      if (durable) fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    applySharing(temporary);
    fs.renameSync(temporary, path);
  } catch (error) {
    removeFile(temporary);
    throw error;
  }
  if (durable) folders.forEach(flush);
}

export function writeState(path: string, state: { format: number }): void {
  const content = `${JSON.stringify(state)}\n`;
  refuseOversized(path, content.length);
  writeAtomically(path, content);
}

export type StateRead<T> =
  | { kind: "read"; state: T }
  | { kind: "absent"; state?: undefined }
  | { kind: "unreadable"; reason: string; state?: undefined };

/** A kind of state: the newest version that this build knows, and the check of its shape. */
export interface StateFormat<T> {
  version: number;
  /** The key that holds the version. Default: `format`. */
  versionKey?: string;
  isWhole(value: Record<string, unknown>): value is Record<string, unknown> & T;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads a state file. One from a newer format is refused, and left as it is. */
export function readState<T>(path: string, format: StateFormat<T>): StateRead<T> {
  const stats = lstat(path);
  if (!stats) return { kind: "absent" };
  refuseOversized(path, stats.size);
  let text: string;
  try {
    text = new TextDecoder().decode(fs.readFileSync(path));
  } catch (error) {
    return lstat(path) ? { kind: "unreadable", reason: messageOf(error) } : { kind: "absent" };
  }
  return parseState(text, path, format);
}

export function parseState<T>(text: string, source: string, format: StateFormat<T>): StateRead<T> {
  const value = parseJson(text);
  if (value === undefined) {
    return { kind: "unreadable", reason: text.trim() ? "it is not JSON" : "it is empty" };
  }
  if (!isRecord(value)) return { kind: "unreadable", reason: "it is not a JSON object" };
  const version = value[format.versionKey ?? "format"];
  if (typeof version === "number" && version > format.version) {
    throw refusal(
      "newer-format",
      `${source} has format ${version}, and this holdfast reads up to ${format.version}. It was left as it is.`,
      remedy("Install a newer holdfast, and run the same command again."),
    );
  }
  if (typeof version === "number" && format.isWhole(value)) return { kind: "read", state: value };
  return { kind: "unreadable", reason: "parts of it are missing" };
}
