// What the files of a JavaScript workspace take from its packages. A package can import any other that is installed,
// also one that its manifest does not name, and a lane can add such an import at any time.
import { basename, dirname, join } from "../deps.ts";
import { type Entry, isRegularFile, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { groupBy } from "../system/collections.ts";
import { foldersAbove } from "../system/files.ts";
import { type Alias, aliasesIn } from "./aliases.ts";
import { type Project, stringsIn, tableOf } from "./project.ts";
import { nodeMembers } from "./workspaces.ts";

const DEPENDENCY_TABLES = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
const SOURCE = /\.([cm]?[jt]sx?|vue|svelte|astro|mdx|s?css|less|jsonc?|sh)$/;
const IMPORT =
  /\b(?:from|import|require|resolve|mock|extends|preset)["']?[\s:(]{0,80}["'`]([^"'`\s]{1,300})/g;
const PATH_UPWARDS = /(?<![\w./])(?:\.\/)?\.\.\/[\w@./-]*/g;
/** A larger file is a bundle or data. */
const LARGEST_SOURCE = 2 ** 20;
const FILES_AT_ONCE = 1000;

/** What a manifest's dependencies may call a member: its name, also as the target of an alias, or its path. */
export function namedIn(project: Project): string[] {
  const tables = DEPENDENCY_TABLES.map((key) => tableOf(project.json("package.json")[key]));
  return [
    ...tables.flatMap(Object.keys),
    ...stringsIn(tables).map((spec) => spec.replace(/^\w+:|(?<=.)@[^/]*$/g, "")).map((spec) =>
      spec.startsWith(".") ? `/${project.path(spec)}` : spec
    ),
  ];
}

/** The members of all workspaces in and under one folder. */
export class Workspace {
  private readonly byFolder: Map<string, Project>;
  private readonly byName: Map<unknown, Project[]>;

  constructor(readonly top: Project) {
    const members = top.foldersWith("package.json", "pnpm-workspace.yaml").flatMap(nodeMembers);
    this.byFolder = new Map(members.map((member) => [member.folder, member]));
    this.byName = groupBy(this.byFolder.values(), (member) => member.json("package.json").name);
  }

  get isEmpty(): boolean {
    return this.byFolder.size === 0;
  }

  /** The innermost member that is or holds a path in the repository. */
  memberAt(path: string): Project | undefined {
    return [...foldersAbove(path), path].map((folder) => this.byFolder.get(folder)).findLast(Boolean);
  }

  /** Each word is a package's name, maybe with a path in it, or a path in the repository after a slash. */
  membersNamed(words: string[]): Project[] {
    return words.flatMap((word) =>
      word.startsWith("/")
        ? this.memberAt(word.slice(1)) ?? []
        : this.byName.get(/^(@[^/]*\/)?[^/]*/.exec(word)?.[0]) ?? []
    );
  }

  /** The members that an alias leads to by another name than their own. `path` is from the repository's top. */
  membersBehind({ name, path }: Alias): Project[] {
    const [start = "", rest] = path.split("*");
    const inside = this.memberAt(start.replace(/\/$/, ""));
    const matching = [...this.byFolder.values()].filter(({ folder }) =>
      rest !== undefined && folder.startsWith(start)
    );
    return (inside ? [inside] : matching).filter((member) =>
      !this.membersNamed([inside ? name : name.replace("*", member.folder.slice(start.length))]).includes(
        member,
      )
    );
  }

  /** The folders of these projects, and of the members that their manifests lead to. */
  neededBy(projects: Project[]): Set<string> {
    const found = new Map(projects.map((project) => [project.folder, project]));
    for (const project of found.values()) {
      for (const member of this.membersNamed(namedIn(project))) found.set(member.folder, member);
    }
    return new Set(found.keys());
  }
}

/** Reads each version of a file once. */
export class WorkspaceUses {
  private readonly words = new Map<Entry, { imports: string[]; paths: string[]; aliases: Alias[] }>();

  constructor(private readonly repo: Repository) {}

  /** The packages, and the paths outside any package, that `files` use beyond their own package. */
  async of(workspace: Workspace | undefined, files: [path: string, entry: Entry][]): Promise<string[]> {
    if (!workspace || workspace.isEmpty) return [];
    const sources = files.filter(([path, entry]) => isRegularFile(entry) && SOURCE.test(path));
    await this.read(sources.map(([, entry]) => entry));
    return sources.flatMap(([path, entry]) => {
      const own = workspace.memberAt(path);
      const { imports = [], paths = [], aliases = [] } = this.words.get(entry) ?? {};
      // Any package may import through an alias at the top. An alias of the top itself shows in the import.
      const aliased = (own ? [] : aliases).map((alias) => ({
        ...alias,
        path: join(dirname(path), alias.path),
      }))
        .flatMap((alias) => alias.path === "*" && alias.name === "*" ? [] : workspace.membersBehind(alias))
        .map(({ folder }) => folder);
      // Settings at the top, such as a tsconfig.json, list every package.
      if (!own && /\.jsonc?$/.test(path) && basename(path) !== "package.json") return aliased;
      const fromTop = imports.filter((word) => !word.startsWith(".")).map((word) =>
        `/${workspace.top.path(word)}`
      );
      const ends = [...imports.filter((word) => word.startsWith(".")), ...own ? paths : []]
        .map((word) => join(dirname(path), word).replace(/\/$/, ""));
      const declared = basename(path) === "package.json" ? namedIn(workspace.top.at(dirname(path))) : [];
      return [
        ...aliased,
        ...workspace.membersNamed([...imports, ...fromTop, ...declared]).map(({ folder }) => folder),
        ...ends.map((end) => workspace.memberAt(end)?.folder ?? end),
      ].filter((end) => end !== own?.folder);
    });
  }

  private async read(entries: Entry[]): Promise<void> {
    const unread = [...new Set(entries)].filter((entry) => !this.words.has(entry));
    for (let at = 0; at < unread.length; at += FILES_AT_ONCE) {
      const some = unread.slice(at, at + FILES_AT_ONCE);
      const texts = await readSmallTexts(this.repo, some.map(oidOf), {
        each: LARGEST_SOURCE,
        total: Infinity,
      });
      for (const entry of some) {
        const text = texts.get(oidOf(entry)) ?? "";
        // A part of a string keeps the whole in memory, and a copy through JSON does not.
        const copied = <T>(words: T[]): T[] => JSON.parse(JSON.stringify([...new Set(words)]));
        const imports = copied(Array.from(text.matchAll(IMPORT), ([, word = ""]) => word));
        this.words.set(entry, {
          imports,
          paths: copied(text.match(PATH_UPWARDS) ?? []),
          aliases: copied(aliasesIn(text)),
        });
      }
    }
  }
}
