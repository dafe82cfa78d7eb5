// Parses YAML. The parser is loaded on first use, because most commands read none.
import { messageOf } from "../system/errors.ts";
import { isRecord } from "../system/state_file.ts";
import { Fault, lineAt, refuseConflictMarkers, type SourceFile } from "./source_file.ts";

/** Parses `text`, which is all of `file` or the start of it, as one mapping. Every scalar is a string. */
export type YamlReader = (file: SourceFile, text: string) => Record<string, unknown>;

export async function loadYaml(): Promise<YamlReader> {
  const { parseDocument } = await import("npm:yaml@2.9.1");
  return (file, text) => {
    refuseConflictMarkers(file, text);
    const document = parseDocument(text, { schema: "failsafe", prettyErrors: false, logLevel: "silent" });
    const [error] = document.errors;
    const bad = (offset: number, cause: string): Fault =>
      new Fault(file, lineAt(text.trimEnd(), offset), `it is not valid YAML (${cause})`);
    if (error) throw bad(error.pos[0], error.message);
    let value: unknown;
    try {
      value = document.toJS() || {};
    } catch (thrown) {
      throw bad(text.indexOf("*"), messageOf(thrown));
    }
    if (!isRecord(value)) throw new Fault(file, 1, "its YAML must be a mapping of keys to values");
    return value;
  };
}

/** The trimmed string, or null if `value` is not a string or is one of YAML's spellings of null. */
export function scalar(value: unknown): string | null {
  return typeof value === "string" && !/^(|~|null|Null|NULL)$/.test(value.trim()) ? value.trim() : null;
}
