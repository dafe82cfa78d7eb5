// Classifies the files that a bulk edit changed, by its occurrence_map.yaml and spec-kitty's path rules.
import { isWithin } from "../../system/files.ts";
import { globPattern } from "../../system/glob.ts";
import { isRecord } from "../../system/text.ts";
import { namesIn } from "../files/lanes_file.ts";
import { faultAt, type SourceFile, textOf } from "../files/source_file.ts";
import { scalar, type YamlReader } from "../files/yaml.ts";

/** A changed file of a bulk edit. */
export interface SortedFile {
  /** From the repository's root. */
  path: string;
  /** Its category, or `exception`, `move`, `structural` or `unclassified`. */
  category: string;
  /** `rename`, `rename_if_user_visible`, `manual_review` or `do_not_change`. */
  action: string;
}

const ACTIONS = ["rename", "rename_if_user_visible", "manual_review", "do_not_change"];

/** The first category whose pattern matches a path is that path's category. */
const CATEGORIES: [category: string, paths: RegExp][] = [
  [
    "tests_fixtures",
    /(^|\/)((tests?|testing|fixtures?|__snapshots__|__tests__)\/|(conftest|test_[^/]+)\.py$)|_test\.py$|\.test\.[jt]sx?$/,
  ],
  ["cli_commands", /(^|\/)(cli\/commands\/|commands\/[^/]+\.py$|bin\/[^/]+$)/],
  ["user_facing_strings", /\.(md|rst|txt)$|(^|\/)(docs?\/|(README|CHANGELOG|LICENSE)(\.[^/]+)?$)/],
  ["serialized_keys", /\.(ya?ml|json|toml|ini|cfg)$/],
  ["code_symbols", /\.(pyi?|[jt]sx?|[mc]js|go|rs|java|rb|kt|swift|cc?|cpp|h|hpp)$/],
];

/** Whether `pattern` is the path, a folder above it, or a glob for it. As in spec-kitty, `*` matches slashes. */
function matches(path: string, pattern: string | null): boolean {
  return pattern !== null &&
    (isWithin(path, pattern.replace(/\/+$/, "")) || globPattern(pattern, "deep-path").test(path));
}

export function sortByOccurrenceMap(
  file: SourceFile,
  readYaml: YamlReader,
  paths: readonly string[],
): SortedFile[] {
  const map = readYaml(file, textOf(file));
  const entries = (key: string): Record<string, unknown>[] => [map[key]].flat().filter(isRecord);
  const actionOf = (entry: unknown, name: string): string => {
    const action = scalar(isRecord(entry) ? entry.action : entry);
    if (action !== null && ACTIONS.includes(action)) return action;
    throw faultAt(file, name, `the action for ${name} must be one of ${ACTIONS.join(", ")}`);
  };
  if (!isRecord(map.categories)) {
    throw faultAt(file, "categories", "it must have categories, each with an action");
  }
  const actions = new Map(
    Object.entries(map.categories).map(([name, entry]) => [name, actionOf(entry, name)]),
  );
  // Skip exceptions with a `field_path`: they are about one field, not the whole file.
  const exceptions = entries("exceptions").filter((entry) => !scalar(entry.field_path))
    .map((entry) => ({ pattern: scalar(entry.path), action: actionOf(entry, String(entry.path)) }));
  const moved = entries("moves").flatMap((entry) => namesIn([entry.from, entry.to].flat()));
  const structural = entries("structural_targets").map((entry) => scalar(entry.path))
    .filter((pattern) => /^(?!.*\*\*).*\.\w+$/.test(pattern ?? ""));

  return paths.map((path) => {
    const exception = exceptions.find(({ pattern }) => matches(path, pattern));
    if (exception) return { path, category: "exception", action: exception.action };
    if (moved.some((pattern) => matches(path, pattern))) return { path, category: "move", action: "rename" };
    if (structural.some((pattern) => matches(path, pattern))) {
      return { path, category: "structural", action: "manual_review" };
    }
    const category = CATEGORIES.find(([, pattern]) => pattern.test(path))?.[0] ?? "unclassified";
    return { path, category, action: actions.get(category) ?? "manual_review" };
  });
}
