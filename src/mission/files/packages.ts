// Parses a work package from the YAML front matter of its file, tasks/WP*.md.
import { collectFault, Fault, faultAt, type MissionProblem, type SourceFile, textOf } from "./source_file.ts";
import { scalar, type YamlReader } from "./yaml.ts";

export interface WorkPackage {
  id: string;
  title: string;
  dependencies: string[];
  owned: string[];
  surface: string | null;
  mode: string | null;
  isCodebaseWide: boolean;
  file: SourceFile;
}

export const PACKAGE_FILE = /^tasks\/(WP\d+)[^/]*\.md$/i;

export function isPlanning({ mode }: WorkPackage): boolean {
  return mode === "planning_artifact";
}

/** Compares ids so that WP2 sorts before WP10, and lane-z before lane-aa. */
export function byId(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : a > b ? 1 : 0);
}

/** The packages among a mission's files, by id and in the order of their ids. */
export function parsePackages(
  files: Map<string, SourceFile>,
  readYaml: YamlReader,
  problems: MissionProblem[],
): Map<string, WorkPackage> {
  const packages = new Map<string, WorkPackage>();
  for (const [name, file] of [...files].filter(([name]) => PACKAGE_FILE.test(name))) {
    collectFault(problems, () => {
      const found = parsePackage(name, file, readYaml);
      const twin = packages.get(found.id);
      if (twin) throw faultAt(file, "work_package_id", `${found.id} is also the id of ${twin.file.path}`);
      packages.set(found.id, found);
    });
  }
  return new Map([...packages].sort(([a], [b]) => byId(a, b)));
}

function parsePackage(name: string, file: SourceFile, readYaml: YamlReader): WorkPackage {
  const fields = readYaml(file, splitFile(file).frontMatter);
  const list = (key: string): string[] => {
    const value = fields[key] ?? "";
    const items = typeof value === "string" ? splitList(key, value) : value;
    if (!Array.isArray(items) || items.some((item) => typeof item !== "string")) {
      throw faultAt(file, `${key}:`, `${key} must be a list of names`);
    }
    return [...new Set(items.flatMap((item) => scalar(item) ?? []))];
  };
  return {
    id: scalar(fields.work_package_id) ?? PACKAGE_FILE.exec(name)?.[1]?.toUpperCase() ?? name,
    title: scalar(fields.title) ?? "",
    dependencies: list("dependencies"),
    owned: list("owned_files").map((entry) => entry.replace(/^\.\//, "")),
    surface: scalar(fields.authoritative_surface)?.replace(/^\.\/(?=.)/, "") ?? null,
    mode: scalar(fields.execution_mode),
    isCodebaseWide: scalar(fields.scope) === "codebase-wide",
    file,
  };
}

/** Reads a list that was written as a string: `"[]"`, `WP01, WP02`, or one path. */
function splitList(key: string, text: string): string[] {
  if (text.trim() === "[]") return [];
  return key === "dependencies" ? text.split(/[\s,[\]"']+/) : [text];
}

/** What the package's file says below its front matter. */
export function promptOf({ file }: WorkPackage): string {
  return splitFile(file).rest.replace(/^.*\n*/, "").trimEnd();
}

/** The opening `---` becomes an empty line, so that line numbers match the file's. `rest` starts at the closing one. */
function splitFile(file: SourceFile): { frontMatter: string; rest: string } {
  const text = textOf(file);
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0];
  if (opening === undefined) {
    throw new Fault(file, 1, "it does not start with front matter between two --- lines");
  }
  const length = text.slice(opening.length).search(/^---[ \t]*$/m);
  if (length < 0) throw new Fault(file, 1, "its front matter has no closing --- line");
  const end = opening.length + length;
  return {
    frontMatter: opening.replace(/[^\n]/g, "") + text.slice(opening.length, end),
    rest: text.slice(end),
  };
}
