// This folder works out how a project is installed and tested, for `init` and for skipping `setup`.
// This file reads a commit's manifests, and shows them folder by folder.
import { basename, dirname, isAbsolute, join, parseJsonc } from "../deps.ts";
import { isRegularFile, listTreeFiles, oidOf, readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { groupBy } from "../system/collections.ts";
import { messageOf } from "../system/errors.ts";
import { foldersAbove } from "../system/files.ts";
import { isRecord, quote } from "../system/text.ts";

/** The files whose content is read, in any folder. Of any other, only the name is known. */
const READ = [
  "package.json",
  ".npmrc",
  "pnpm-workspace.yaml",
  ".pnpmfile.cjs",
  ".pnpmfile.mjs",
  "yarn.lock",
  ".yarnrc.yml",
  "deno.json",
  "deno.jsonc",
  "pyproject.toml",
  "uv.toml",
  "setup.cfg",
  "tox.ini",
  "requirements.txt",
  "requirements-dev.txt",
  "CMakeLists.txt",
  "GNUmakefile",
  "makefile",
  "Makefile",
] as const;

export type Manifest = typeof READ[number];

/** How to test a project, or a sentence that says why there is no way. */
export type Tests = {
  /** Runs before `command`, so that the tests find its output, and a lane that breaks it is refused. */
  build?: string;
  command: string;
  warning?: string;
} | { missing: string };

/** Folders whose manifests belong to samples or to other people's code. */
const SAMPLES = new RegExp(
  "(^|/)([._][^/]*|tests?|spec|testdata|(test[-_])?fixtures?|examples?|samples?|demos?|templates?|playgrounds?|" +
    "bench(es|marks?)?|fuzz(ing)?|node_modules|vendor(ed)?|third[-_]?party|extern(al)?|deps)(/|$)",
  "i",
);

export function isSample(folder: string): boolean {
  return SAMPLES.test(folder);
}

interface Tree {
  /** The names in each folder. */
  names: Map<string, Set<string>>;
  texts: Map<string, string>;
  /** The content of each pnpm-workspace.yaml, by its folder. */
  pnpmSettings: Map<string, Record<string, unknown>>;
}

/** One folder of a commit. */
export class Project {
  /** `folder` is its path in the repository, and empty for the top. */
  private constructor(private readonly tree: Tree, readonly folder: string) {}

  /** The top folder of `commit`. It takes two git calls. */
  static async read(repo: Repository, commit: string): Promise<Project> {
    const entries = await listTreeFiles(repo, commit);
    const wanted = new Set<string>(READ);
    const manifests = entries.filter(([path, entry]) => wanted.has(basename(path)) && isRegularFile(entry));
    const blobs = await readObjects(repo, manifests.map(([, entry]) => oidOf(entry)));
    const texts = new Map(
      manifests.map(([path], at) => [path, new TextDecoder().decode(blobs[at]?.content)]),
    );
    const paths = new Set(entries.flatMap(([path]) => [...foldersAbove(path), path]));
    const names = new Map(
      Array.from(groupBy(paths, parentOf), ([folder, inner]) => [
        folder,
        new Set(inner.map((path) => basename(path))),
      ]),
    );
    const pnpmSettings: Tree["pnpmSettings"] = new Map();
    for (const [path, text] of texts) {
      if (basename(path) === "pnpm-workspace.yaml") pnpmSettings.set(parentOf(path), await parseYaml(text));
    }
    return new Project({ names, texts, pnpmSettings }, "");
  }

  /** The path in the repository of `name`, which is relative to this folder. It may lead outside. */
  path(name: string): string {
    return isAbsolute(name) ? name : join(this.folder, name, ".").replace(/^\.$|\/$/, "");
  }

  /** The inverse of `path`, for a path under this folder. */
  relative(path: string): string {
    return this.folder === "" ? path : path.slice(this.folder.length + 1);
  }

  at(name: string): Project {
    return new Project(this.tree, this.path(name));
  }

  /** This folder and those under it that have one of these files, each before its own subfolders. */
  foldersWith(...names: string[]): Project[] {
    const folders = this.files().filter((path) => names.includes(basename(path))).map(parentOf);
    return [...new Set(folders)].sort().map((folder) => new Project(this.tree, folder));
  }

  /** The paths in the repository of all files under this folder. */
  files(): string[] {
    const under = (folder: string): string[] =>
      [...this.tree.names.get(folder) ?? []].map((name) => folder ? `${folder}/${name}` : name)
        .flatMap((path) => this.tree.names.has(path) ? under(path) : [path]);
    return under(this.folder);
  }

  /** Whether a path in the repository lies under this folder. */
  contains(path: string): boolean {
    return this.folder === "" || path.startsWith(`${this.folder}/`);
  }

  /** Whether this file or folder is committed. */
  has(name: string): boolean {
    const path = this.path(name);
    return this.tree.names.get(parentOf(path))?.has(basename(path)) ?? false;
  }

  /** The files and folders in this folder whose names match. */
  named(pattern: RegExp): string[] {
    return [...this.tree.names.get(this.folder) ?? []].filter((name) => pattern.test(name));
  }

  text(file: Manifest): string {
    return this.tree.texts.get(this.path(file)) ?? "";
  }

  matches(file: Manifest, pattern: RegExp): boolean {
    return pattern.test(this.text(file));
  }

  /** The object in a JSON file. It is empty if the file is missing or broken. */
  json(file: Manifest): Record<string, unknown> {
    return tableOf(this.parse(file));
  }

  /** Why a JSON file cannot be read, or null. */
  jsonProblem(file: Manifest): string | null {
    const parsed = this.parse(file);
    return typeof parsed === "string" ? parsed : null;
  }

  private parse(file: Manifest): Record<string, unknown> | string {
    try {
      const value = parseJsonc(this.tree.texts.get(this.path(file)) ?? "{}");
      return isRecord(value) ? value : "it must hold one object, in braces";
    } catch (error) {
      return `it is not valid JSON in UTF-8 (${messageOf(error)})`;
    }
  }

  /** The entries of a table in a JSON file, such as the `scripts` of package.json. */
  entries(file: Manifest, key: string): Record<string, unknown> {
    return tableOf(this.json(file)[key]);
  }

  /** The settings in pnpm-workspace.yaml. */
  pnpmSettings(): Record<string, unknown> {
    return this.tree.pnpmSettings.get(this.folder) ?? {};
  }

  /** The text of the tables of pyproject.toml whose names match, with their headers and without comments. */
  pythonTables(name: RegExp): string {
    const tables = this.text("pyproject.toml").replace(/(^|\s)#.*/g, "").split(
      /^[ \t]*(?=\[+[\w ."'-]+\]+\s*$)/m,
    );
    return tables.filter((table) => name.test(/^\[+\s*(.*?)\s*\]/.exec(table)?.[1] ?? "")).join("\n");
  }
}

/** A shell command that runs `command` in `folder`. */
export function inFolder(folder: string, command: string): string {
  return folder === "" ? command : `(cd ${quote(folder.replace(/^-/, "./-"))} && ${command})`;
}

/** The line of an ignore file that matches this path in the repository, and no other. */
export function lineFor(path: string): string {
  return `/${path.replace(/[*?[\\]| $/g, "\\$&")}`;
}

function parentOf(path: string): string {
  return path.includes("/") ? dirname(path) : "";
}

export function tableOf(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}

/** Every string in a parsed value, at any depth. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** The mapping in a YAML text. It is empty if the text is broken, which the file's own tool will report. */
export async function parseYaml(text: string): Promise<Record<string, unknown>> {
  const yaml = await import("npm:js-yaml@5.6.1");
  try {
    return tableOf(yaml.loadAll(text, { maxAliases: 100 })[0]);
  } catch {
    return {};
  }
}
