// This folder works out how a project is installed and tested, so that `init` can propose a config.
// This file reads the top-level files of the target's tip, which is where the check will run.
import { parseJsonc } from "../deps.ts";
import { readObjects, readTrees } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Target } from "../repo/target.ts";
import { messageOf, refusal, remedy } from "../system/errors.ts";
import { isRecord } from "../system/state_file.ts";

/** The files whose content is read. Of any other, only the name is known. */
const READ = [
  "package.json",
  "yarn.lock",
  ".yarnrc.yml",
  "deno.json",
  "deno.jsonc",
  "pyproject.toml",
  "setup.cfg",
  "tox.ini",
  "requirements.txt",
  "requirements-dev.txt",
  "GNUmakefile",
  "makefile",
  "Makefile",
] as const;

export type Manifest = typeof READ[number];

export class Project {
  private constructor(
    private readonly branch: string,
    private readonly names: Set<string>,
    private readonly texts: Map<string, string>,
  ) {}

  static async read(repo: Repository, { name, tip }: Target): Promise<Project> {
    const [listing] = await readTrees(repo, [`${tip}^{tree}`]);
    const files = await readObjects(repo, READ.map((file) => `${tip}:${file}`));
    const texts = READ.flatMap((file, at): [string, string][] =>
      files[at]?.type === "blob" ? [[file, new TextDecoder().decode(files[at].content)]] : []
    );
    return new Project(name, new Set(listing?.keys()), new Map(texts));
  }

  /** Whether this top-level file or folder is committed. */
  has(name: string): boolean {
    return this.names.has(name);
  }

  /** The top-level files and folders whose names match. */
  named(pattern: RegExp): string[] {
    return [...this.names].filter((name) => pattern.test(name));
  }

  matches(file: Manifest, pattern: RegExp): boolean {
    return pattern.test(this.texts.get(file) ?? "");
  }

  /** The object in a JSON file, or an empty one if there is no such file. Throws if the file is broken. */
  json(file: Manifest): Record<string, unknown> {
    let problem = "it must hold one object, in braces";
    try {
      const value = parseJsonc(this.texts.get(file) ?? "{}");
      if (isRecord(value)) return value;
    } catch (error) {
      problem = `it is not valid JSON in UTF-8 (${messageOf(error)})`;
    }
    throw refusal(
      "bad-manifest",
      `${file} on ${this.branch} cannot be read: ${problem}.`,
      remedy(`Correct ${file}, commit it on ${this.branch}, and run the same command again.`),
    );
  }

  /** The entries of a table in a JSON file, such as the `scripts` of package.json. */
  entries(file: Manifest, key: string): Record<string, unknown> {
    const table = this.json(file)[key];
    return isRecord(table) ? table : {};
  }
}
