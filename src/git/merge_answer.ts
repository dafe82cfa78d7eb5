// What git is asked to merge, and what it answers.
import type { Entry } from "./objects.ts";

/** Two commits to merge. git finds their base. */
export interface MergeQuestion {
  ours: string;
  theirs: string;
  /**
   * A tree with the `.gitattributes` files of `ours`. Without it, files merge as plain text and no driver
   * runs, which suits questions about content.
   */
  attributes?: string;
}

/** Three trees to merge. */
export interface TreeQuestion extends MergeQuestion {
  base: string;
}

export interface MergeAnswer extends MergeQuestion {
  /** Where it is not clean, this holds conflict markers. */
  tree: string;
  isClean: boolean;
  conflicts: string[];
  /** For those of the conflicts that choosing the file at their path would settle. */
  stages: Map<string, Stages>;
  /** The files that both sides have changed, and that git has merged without a conflict. */
  lineMerged: string[];
  /** Where there are several merge bases: the files whose lines git merged to make one base of them. */
  mergedInBase: string[];
}

/** The versions of a path that conflicts. */
export interface Stages {
  /** Null where the path is absent. */
  entries: readonly [base: Entry | null, ours: Entry | null, theirs: Entry | null];
  /** Both sides edited or added the file, and nothing else is wrong with it. */
  isOfContent: boolean;
  /** Set where the file conflicts because git's own merge drops lines that both sides have. */
  dropped?: DroppedLine[];
}

export interface DroppedLine {
  line: string;
  /** Its index in our side. */
  at: number;
  /** How often both sides have it. */
  times: number;
}
