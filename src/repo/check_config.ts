// The config's `check`: one command, or several by name.
import { closest, isRecord } from "../system/text.ts";

export type CheckSetting = string | Record<string, string | { run: string; paths?: string[] }>;

export interface ConfiguredCheck {
  /** Null where `check` is one command. */
  name: string | null;
  run: string;
  /** Patterns for the only files that its result depends on. */
  paths?: string[];
}

export function configuredChecks(setting: CheckSetting | undefined): ConfiguredCheck[] {
  if (typeof setting === "string") return [{ name: null, run: setting }];
  return Object.entries(setting ?? {}).map(([name, one]) =>
    typeof one === "string" ? { name, run: one } : { name, run: one.run, paths: one.paths }
  );
}

const KEYS = ["run", "paths"];

const isCommand = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";

/** What is wrong with one named check, if anything. `isPathList` is the rule for the config's lists of patterns. */
export function namedCheckProblem(
  name: string,
  check: unknown,
  isPathList: (value: unknown) => boolean,
): string | null {
  const where = `"check": ${JSON.stringify(name)}`;
  // JSON readers put keys that are numbers first, and checks run in the order of the file.
  if (/^[\d\s]*$|\p{Cc}/u.test(name)) return `${where} needs a name that is one line, and not a number.`;
  if (KEYS.includes(name)) {
    return `${where} belongs inside a named check, as in "check": { "NAME": { "run": "COMMAND", "paths": [] } }.`;
  }
  if (isCommand(check)) return null;
  const unknown = isRecord(check) ? Object.keys(check).find((key) => !KEYS.includes(key)) : undefined;
  if (unknown !== undefined) {
    const meant = closest(unknown, KEYS);
    const hint = meant ? `Did you mean "${meant}"?` : `The keys are ${KEYS.join(", ")}.`;
    return `${where} has the unknown key ${JSON.stringify(unknown)}. ${hint}`;
  }
  if (!isRecord(check) || !isCommand(check.run)) {
    return `${where} must have a command or { "run": "COMMAND" }, not ${JSON.stringify(check)}.`;
  }
  if (check.paths === undefined || isPathList(check.paths)) return null;
  return `${where} must have as "paths" a list of paths inside the repository, not ${
    JSON.stringify(check.paths)
  }.`;
}
