// What the builder knows of the tree that it is building, from which it guesses the next merge.
import { foldersAbove } from "../system/files.ts";
import { type Change, isFolderChange } from "../git/diff.ts";
import { type Entry, isRegularFile, modeOf, oidOf, readSmallTexts } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Edit, NewFile } from "../git/write_commits.ts";
import { mergeLines } from "./line_merge.ts";
import type { Step } from "./steps.ts";

/** Larger files, and all beyond the total, are left to git alone. */
const TEXT_LIMITS = { each: 512 * 1024, total: 24 * 1024 * 1024 };

/** For a lane that meets other changes in more files, a git call of its own is quicker than a guess. */
const MOST_LINE_MERGES = 16;

const BLENDED = Symbol("merged line by line");

/** What lies at a path. Undefined where only git knows. */
type Content = Edit["to"] | undefined;

/** A guessed merge. */
export interface GuessedMerge {
  edits: Edit[];
  /** The folders that nothing else has touched, and that are taken from the lane whole. */
  wholeFolders: string[];
  /** By path, the files that both sides have changed. */
  lineMerges: Map<string, NewFile>;
}

export class MergeGuesser {
  private constructor(
    /** By id, the versions of the files in which changes meet. */
    private readonly texts: ReadonlyMap<string, string>,
    /** What the chain has put at each path. */
    private readonly placed = new Map<string, Content>(),
  ) {}

  static async of(repo: Repository, steps: readonly Step[]): Promise<MergeGuesser> {
    return new MergeGuesser(await readSmallTexts(repo, versionsThatMeet(steps), TEXT_LIMITS));
  }

  get mayMergeLines(): boolean {
    return this.texts.size > 0;
  }

  copy(): MergeGuesser {
    return new MergeGuesser(this.texts, new Map(this.placed));
  }

  /** Null where git has to compute the merge. */
  guess(step: Step): GuessedMerge | null {
    if (step.trees !== null || step.base === null) return null;
    const lineMerges = new Map<string, NewFile>();
    for (const change of step.changes) {
      const ours = this.contentAt(step, change);
      if (ours === change.from) continue;
      const blend = this.blend(ours, change);
      if (!blend) return null;
      lineMerges.set(change.path, blend);
    }
    const taken = withWholeFolders(
      step.withFolders,
      (folder) => this.contentAt(step, folder) === folder.from,
    );
    return {
      edits: taken.map((change) => ({ path: change.path, to: lineMerges.get(change.path) ?? change.to })),
      wholeFolders: taken.filter(isFolderChange).map(({ path }) => path),
      lineMerges,
    };
  }

  /** Notes a merge that was made by `draft`, or else by git. */
  place(step: Step, draft: GuessedMerge | null): void {
    for (const change of step.withFolders) {
      const isExact = draft !== null && this.contentAt(step, change) === change.from;
      this.placed.set(change.path, isExact ? change.to : draft?.lineMerges.get(change.path));
    }
    for (const path of step.resolution?.paths ?? []) {
      for (const part of [...foldersAbove(path).map((folder) => `${folder}/`), path]) {
        this.placed.set(part, undefined);
      }
    }
  }

  private contentAt({ drift }: Step, change: Change): Content {
    return this.placed.has(change.path) ? this.placed.get(change.path) : onTarget(drift, change);
  }

  private blend(content: Content, { from, to }: Change): NewFile | null {
    const [base, ours, theirs] = [from, content, to].map((version) => this.fileOf(version));
    if (!base || !ours || !theirs) return null;
    const text = mergeLines(base.text, ours.text, theirs.text);
    return text === null ? null : { mode: ours.mode === base.mode ? theirs.mode : ours.mode, text };
  }

  private fileOf(content: Content): NewFile | null {
    if (typeof content !== "string") return content ?? null;
    const text = isRegularFile(content) ? this.texts.get(oidOf(content)) : undefined;
    return text === undefined ? null : { mode: modeOf(content), text };
  }
}

/** The files of `changes`, but each outermost folder that `isUntouched` in place of its files. */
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

/** The ids of all versions of each file that a lane changes after the target or an earlier lane has. */
function versionsThatMeet(steps: readonly Step[]): string[] {
  const latest = new Map<string, Entry | null | typeof BLENDED>();
  return steps.flatMap(({ changes, drift }) => {
    const meetings = changes.flatMap((change) => {
      const { path, from, to } = change;
      const ours = latest.has(path) ? latest.get(path) ?? null : onTarget(drift, change);
      latest.set(path, ours === from ? to : BLENDED);
      return ours === from ? [] : [ours === BLENDED ? [from, to] : [from, ours, to]];
    });
    const versions = meetings.flat();
    return meetings.length <= MOST_LINE_MERGES && versions.every(isRegularFile) ? versions.map(oidOf) : [];
  });
}

function onTarget(drift: Step["drift"], { path, from }: Change): Entry | null {
  return drift.has(path) ? drift.get(path)?.to ?? null : from;
}
