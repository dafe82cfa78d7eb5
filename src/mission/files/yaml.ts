// Parses YAML. The parser is loaded on first use, because most commands read none.
import { isRecord } from "../../system/text.ts";
import { Fault, lineAt, refuseConflictMarkers, type SourceFile } from "./source_file.ts";

const MOST_ALIASES = 100;

/** Parses `text`, which is all of `file` or the start of it, as one mapping. Every scalar is a string. */
export type YamlReader = (file: SourceFile, text: string) => Record<string, unknown>;

export async function loadYaml(): Promise<YamlReader> {
  const yaml = await import("npm:js-yaml@5.6.1");
  const { strTag, seqTag, legacyMapTag } = yaml;
  // A tag such as `!!int` is ignored. The legacy mapping takes any key, as in a template's unfilled `{{name}}`.
  const kinds = [strTag, seqTag, legacyMapTag];
  const anyTag = kinds.map((kind) => ({ ...kind, tagName: "", matchByTagPrefix: true }));
  const options = { schema: new yaml.Schema([...kinds, ...anyTag]), maxAliases: MOST_ALIASES };
  return (file, text) => {
    refuseConflictMarkers(file, text);
    let value: unknown;
    try {
      value = yaml.loadAll(text, options)[0] || {};
    } catch (error) {
      if (!(error instanceof yaml.YAMLException)) throw error;
      const line = lineAt(text.trimEnd(), error.mark?.position ?? 0);
      throw new Fault(file, line, `it is not valid YAML (${error.reason})`);
    }
    if (!isRecord(value)) throw new Fault(file, 1, "its YAML must be a mapping of keys to values");
    return value;
  };
}

/** The trimmed string, or null if `value` is not a string or is one of YAML's spellings of null. */
export function scalar(value: unknown): string | null {
  return typeof value === "string" && !/^(|~|null|Null|NULL)$/.test(value.trim()) ? value.trim() : null;
}
