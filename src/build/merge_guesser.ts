// Guesses a merge's tree from the lane's changes, and from what the target and earlier lanes have changed.
import { type Change, isFolderChange } from "../git/diff.ts";
import { type Entry, isRegularFile, modeOf, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Edit, NewFile } from "../git/write_commits.ts";
import { foldersAbove } from "../system/files.ts";
import { mergeLines } from "./line_merge.ts";
import type { Step } from "./steps.ts";

/** In bytes. Files beyond these limits are not read, so git computes their merges. */
const TEXT_LIMITS = { each: 512 * 1024, total: 24 * 1024 * 1024 };

/** If a lane needs more files merged line by line, asking git is quicker than guessing. */
const MOST_LINE_MERGES = 16;

const LINE_MERGED = Symbol("merged line by line");

/** What the chain has at a path. Null: nothing. Undefined: unknown, because git computed that merge. */
type Content = Edit["to"] | undefined;

export interface GuessedMerge {
  edits: Edit[];
  /** The folders that only this lane has changed, which are taken from its tree as a whole. */
  wholeFolders: string[];
  /** The merged text of each file that both sides have changed, by path. */
  lineMerges: Map<string, NewFile>;
}

export type LineMergeJudge = (
  path: string,
  file: Record<"base" | "ours" | "theirs" | "result", string>,
) => boolean;

export class MergeGuesser {
  private constructor(
    /** The text of each blob that a line merge needs, by id. */
    private readonly texts: ReadonlyMap<string, string>,
    /** The paths of those line merges. */
    readonly pathsToMerge: string[],
    /** The paths that the merges so far have changed. */
    private readonly contents = new Map<string, Content>(),
  ) {}

  static async of(repo: Repository, steps: readonly Step[]): Promise<MergeGuesser> {
    const merges = filesToMerge(steps);
    const texts = await readSmallTexts(repo, merges.flatMap(({ oids }) => oids), TEXT_LIMITS);
    return new MergeGuesser(texts, [...new Set(merges.map(({ path }) => path))]);
  }

  get mayMergeLines(): boolean {
    return this.texts.size > 0;
  }

  copy(): MergeGuesser {
    return new MergeGuesser(this.texts, this.pathsToMerge, new Map(this.contents));
  }

  /** Null where git has to compute the merge. */
  guess(step: Step, keepsRule: LineMergeJudge): GuessedMerge | null {
    if (step.trees !== null || step.base === null) return null;
    const lineMerges = new Map<string, NewFile>();
    for (const change of step.changes) {
      const ours = this.contentAt(step, change);
      if (ours === change.from) continue;
      const merged = this.mergeFile(ours, change, keepsRule);
      if (!merged) return null;
      lineMerges.set(change.path, merged);
    }
    const isUntouched = (folder: Change): boolean => this.contentAt(step, folder) === folder.from;
    const taken = withWholeFolders(step.withFolders, isUntouched);
    return {
      edits: taken.map((change) => ({ path: change.path, to: lineMerges.get(change.path) ?? change.to })),
      wholeFolders: taken.filter(isFolderChange).map(({ path }) => path),
      lineMerges,
    };
  }

  /** Records the effect of a merge that has joined the chain. `guessed` is null where git computed it. */
  record(step: Step, guessed: GuessedMerge | null): void {
    for (const change of step.withFolders) {
      const isExact = guessed !== null && this.contentAt(step, change) === change.from;
      this.contents.set(change.path, isExact ? change.to : guessed?.lineMerges.get(change.path));
    }
    const settled = step.settlement?.files.map(({ path }) => path) ?? [];
    for (const path of [...step.resolution?.paths ?? [], ...settled]) {
      for (const folder of foldersAbove(path)) this.contents.set(`${folder}/`, undefined);
      this.contents.set(path, undefined);
    }
  }

  private contentAt({ targetChanges }: Step, change: Change): Content {
    return this.contents.has(change.path) ? this.contents.get(change.path) : onTarget(targetChanges, change);
  }

  private mergeFile(content: Content, { path, from, to }: Change, keepsRule: LineMergeJudge): NewFile | null {
    const [base, ours, theirs] = [from, content, to].map((version) => this.fileOf(version));
    if (!base || !ours || !theirs) return null;
    const text = mergeLines(base.text, ours.text, theirs.text);
    if (
      text === null ||
      !keepsRule(path, { base: base.text, ours: ours.text, theirs: theirs.text, result: text })
    ) return null;
    return { mode: ours.mode === base.mode ? theirs.mode : ours.mode, text };
  }

  private fileOf(content: Content): NewFile | null {
    if (typeof content !== "string") return content ?? null;
    const text = isRegularFile(content) ? this.texts.get(oidOf(content)) : undefined;
    return text === undefined ? null : { mode: modeOf(content), text };
  }
}

/** Returns the changed files. An outermost folder for which `isUntouched` holds stands in for its files. */
export function withWholeFolders(
  changes: readonly Change[],
  isUntouched: (folder: Change) => boolean,
): Change[] {
  let whole: string | undefined;
  return changes.filter((change) => {
    if (whole !== undefined && change.path.startsWith(whole)) return false;
    if (!isFolderChange(change)) return true;
    whole = isUntouched(change) ? change.path : undefined;
    return whole !== undefined;
  });
}

/** Each file that a lane changes after the target or another lane has, with the ids of its versions. */
function filesToMerge(steps: readonly Step[]): { path: string; oids: string[] }[] {
  const latest = new Map<string, Entry | null | typeof LINE_MERGED>();
  return steps.flatMap(({ changes, targetChanges }) => {
    const merges = changes.flatMap((change) => {
      const { path, from, to } = change;
      const ours = latest.has(path) ? latest.get(path) ?? null : onTarget(targetChanges, change);
      latest.set(path, ours === from ? to : LINE_MERGED);
      return ours === from ? [] : [{ path, versions: ours === LINE_MERGED ? [from, to] : [from, ours, to] }];
    });
    const canGuess = merges.length <= MOST_LINE_MERGES &&
      merges.every(({ versions }) => versions.every(isRegularFile));
    return canGuess
      ? merges.map(({ path, versions }) => ({ path, oids: versions.filter(isRegularFile).map(oidOf) }))
      : [];
  });
}

function onTarget(targetChanges: Step["targetChanges"], { path, from }: Change): Entry | null {
  return targetChanges.has(path) ? targetChanges.get(path)?.to ?? null : from;
}
