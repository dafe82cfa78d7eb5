// The names of the files in a mission's folder.

export const META = "meta.json";
export const LANES = "lanes.json";
export const LOG = "status.events.jsonl";
export const SNAPSHOT = "status.json";
export const MATRIX = "issue-matrix.json";
export const OLD_MATRIX = "issue-matrix.md";
export const OCCURRENCE_MAP = "occurrence_map.yaml";

/** The files that are read from and written to the ledger. All others belong to the target. */
export const LEDGER_FILES: readonly string[] = [LOG, SNAPSHOT, MATRIX, OLD_MATRIX];

/** New content for files of a mission's folder, by their name in it. */
export type FileTexts = Record<string, string>;
