// The tracked files on which the result of a check with `paths` depends. They are those that the patterns match, what
// `setup` reads, the files that decide how git checks others out, and whatever one of them leads to: by a
// symbolic link, or as a dependency in a JavaScript workspace.
import { basename, dirname, join } from "../deps.ts";
import { matchPatterns } from "../git/ignore.ts";
import { type Entry, isRegularFile, isSubmodule, listTreeFiles, oidOf, readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { Project } from "../project/project.ts";
import { Workspace, WorkspaceUses } from "../project/workspace_uses.ts";
import type { CheckEnvironment } from "../repo/check_environment.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Copy } from "../scratch/copy.ts";
import { programsOf, readSetupInputs, type SetupInputs } from "../scratch/kept_setup.ts";
import { fileStamp, foldersAbove } from "../system/files.ts";
import { decode, sha256 } from "../system/text.ts";
import type { Candidate } from "./candidate.ts";

type File = [path: string, entry: Entry];

const READ_BY_GIT = [".gitattributes", ".gitmodules", ".lfsconfig"];

/** A pattern that ends in a slash may be meant for a link or a submodule, which git does not take for a folder. */
export function spellingsOf(path: string, entry: Entry): string[] {
  return isRegularFile(entry) ? [path] : [path, `${path}/`];
}

export type Inputs =
  | { kind: "known"; hash: string }
  /** `paths` match no file. */
  | { kind: "none" }
  /** `setup` may read any file. */
  | { kind: "all" };

/** A check with `paths`, and what it gets from its caller. */
export interface Reader {
  run: string;
  paths: string[];
  config: Config;
  copies: Copy[];
  environment: CheckEnvironment;
}

export class InputFiles {
  private readonly found = new Map<string, Inputs>();
  /** By list of patterns and by path, the position of the pattern that matches. -1 where none does. */
  private readonly matches = new Map<string, Map<string, number>>();
  private readonly linkTexts = new Map<Entry, string>();
  /** A large repository's listings would fill the memory, so only the last is kept. */
  private last?: {
    tree: string;
    files: File[];
    setups: Map<Config, SetupInputs | null>;
    workspace?: Workspace;
  };
  private readonly uses: WorkspaceUses;

  constructor(private readonly repo: Repository) {
    this.uses = new WorkspaceUses(repo);
  }

  async of(context: Context, candidate: Candidate, reader: Reader): Promise<Inputs> {
    const { run, paths, config: { setup, setupInputs, copy } } = reader;
    const key = JSON.stringify([candidate.tree, run, paths, setup, setupInputs, copy]);
    const inputs = this.found.get(key) ?? await this.find(context, candidate, reader);
    this.found.set(key, inputs);
    return inputs;
  }

  /** Warns of each of `patterns` that matches no file. It is most likely misspelled. */
  async warnOfUnused(
    context: Context,
    candidate: Candidate,
    patterns: string[],
    where: string,
  ): Promise<void> {
    const { files } = await this.listingOf(candidate);
    const deciding = new Set((await this.positions(patterns, files)).values());
    for (const [at, pattern] of patterns.entries()) {
      if (deciding.has(at) || /^[!#]/.test(pattern)) continue;
      if ((await this.matching([pattern], files)).length > 0) continue;
      context.warn(`${JSON.stringify(pattern)} in ${where} matches no file.`);
    }
  }

  private async find(context: Context, candidate: Candidate, reader: Reader): Promise<Inputs> {
    const { run, paths, config, copies, environment } = reader;
    const { files, setups } = await this.listingOf(candidate);
    const own = await this.matching(paths, files);
    if (own.length === 0) return { kind: "none" };
    if (!setups.has(config)) {
      const tree = { commit: candidate.oid, tracked: files };
      setups.set(config, await readSetupInputs(context, config, tree, copies, environment));
    }
    const setup = setups.get(config);
    if (config.setup !== undefined && !setup) return { kind: "all" };

    const inputs = await this.withWhatTheyLeadTo(candidate, [
      ...own,
      ...files.filter(([path, entry]) => isSubmodule(entry) || READ_BY_GIT.includes(basename(path))),
    ]);
    const programs = programsOf(run, environment).map((path) => [path, fileStamp(path)]);
    const all = [setup?.hash, programs, files.filter((file) => inputs.has(file))];
    return { kind: "known", hash: sha256(JSON.stringify(all)) };
  }

  private async listingOf({ tree }: Candidate): Promise<NonNullable<InputFiles["last"]>> {
    if (this.last?.tree === tree) return this.last;
    return this.last = { tree, files: await listTreeFiles(this.repo, tree), setups: new Map() };
  }

  private async matching(patterns: string[], files: File[]): Promise<File[]> {
    const positions = await this.positions(patterns, files);
    return files.filter((file) => spellingsOf(...file).some((path) => positions.get(path) !== -1));
  }

  /** git is asked only about paths that no earlier tree had. */
  private async positions(patterns: string[], files: File[]): Promise<Map<string, number>> {
    const key = JSON.stringify(patterns);
    const known = this.matches.get(key) ?? new Map<string, number>();
    this.matches.set(key, known);
    const unknown = files.flatMap((file) => spellingsOf(...file)).filter((path) => !known.has(path));
    const matched = await matchPatterns(this.repo, patterns, unknown);
    for (const path of unknown) known.set(path, matched.get(path) ?? -1);
    return known;
  }

  private async withWhatTheyLeadTo(candidate: Candidate, first: File[]): Promise<Set<File>> {
    const listing = await this.listingOf(candidate);
    const { files } = listing;
    const hasManifest = files.some(([path]) => path.endsWith("/package.json"));
    if (hasManifest) listing.workspace ??= new Workspace(await Project.read(this.repo, candidate.oid));
    const all = new Set(first);
    for (let added = first; added.length > 0;) {
      const ends = new Set([
        ...await this.endsOfLinks(added),
        ...await this.uses.of(listing.workspace, added),
      ]);
      if (ends.size === 0) break;
      // The way to an end may pass through another link.
      const onTheWay = new Set([...ends].flatMap(foldersAbove));
      const isReached = (path: string): boolean =>
        onTheWay.has(path) || [".", path, ...foldersAbove(path)].some((one) => ends.has(one));
      added = files.filter((file) => !all.has(file) && isReached(file[0]));
      for (const file of added) all.add(file);
    }
    return all;
  }

  /** Where the symbolic links among `files` lead, from the top of the tree. */
  private async endsOfLinks(files: File[]): Promise<string[]> {
    const links = files.filter(([, entry]) => !isRegularFile(entry) && !isSubmodule(entry));
    const unread = links.map(([, entry]) => entry).filter((entry) => !this.linkTexts.has(entry));
    const blobs = await readObjects(this.repo, unread.map(oidOf));
    unread.forEach((entry, at) => this.linkTexts.set(entry, decode(blobs[at]?.content ?? new Uint8Array())));
    return links.flatMap(([path, entry]) => {
      const text = this.linkTexts.get(entry) ?? "";
      return text.startsWith("/") ? [] : join(dirname(path), text).replace(/\/$/, "");
    });
  }
}
