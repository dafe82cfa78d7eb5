// Checks guessed merges against `git merge-tree`. A guess counts only if git gives the same tree.
import { hasMergeDrivers, mergeCommits, type MergeQuestion } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";
import { inBackground } from "../system/async.ts";

export interface Guess extends MergeQuestion {
  tree: string;
}

/** With `defersAnswers`, the build does not wait for git, and must ask `wereAllRight` at its end. */
export class Guesses {
  private deferred: Guess[] = [];
  /** A user's merge driver may apply to a file whose lines were guessed, which would make the guess wrong. */
  mayNeedDriver = false;
  private readonly answers: Promise<boolean[]>[] = [];

  constructor(private readonly repo: Repository, private readonly defersAnswers: boolean) {}

  /** Returns whether each guess is right. While answers are deferred, each is assumed to be. */
  async confirm(guesses: Guess[]): Promise<boolean[]> {
    if (!this.defersAnswers) return await this.ask(guesses);
    this.deferred = this.deferred.concat(guesses);
    this.mayNeedDriver ||= guesses.some(({ attributes }) => attributes) && hasMergeDrivers(this.repo);
    return guesses.map(() => true);
  }

  /** Starts one git call for all the guesses that were deferred since the last. */
  submit(): void {
    this.answers.push(inBackground(this.ask(this.deferred)));
    this.deferred = [];
  }

  async wereAllRight(): Promise<boolean> {
    this.submit();
    return (await Promise.all(this.answers)).flat().every(Boolean);
  }

  private async ask(guesses: Guess[]): Promise<boolean[]> {
    const answers = await mergeCommits(this.repo, guesses, { runsDrivers: false });
    return answers.map(({ isClean, tree }, at) => isClean && tree === guesses[at]?.tree);
  }
}
