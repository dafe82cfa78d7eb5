// Trees that the builder has guessed. None counts until git's own merge has given the same.
import { ahead } from "../system/async.ts";
import { hasMergeDrivers, mergeCommits, type MergeQuestion } from "../git/merge.ts";
import type { Repository } from "../git/repository.ts";

export interface Guess extends MergeQuestion {
  tree: string;
}

/** Wrong guesses are rare, so a hopeful build goes on while git confirms them, and starts over if one is. */
export class Guesses {
  private waiting: Guess[] = [];
  /** Until git has answered, a driver of the user's may turn out to rule a file whose lines were guessed. */
  mayMeetDriver = false;
  private readonly verdicts: Promise<boolean[]>[] = [];

  constructor(private readonly repo: Repository, private readonly isHopeful: boolean) {}

  /** Whether each may be built on. */
  async judge(guesses: Guess[]): Promise<boolean[]> {
    if (!this.isHopeful) return await this.ask(guesses);
    this.waiting = this.waiting.concat(guesses);
    this.mayMeetDriver ||= guesses.some(({ attributes }) => attributes) && hasMergeDrivers(this.repo);
    return guesses.map(() => true);
  }

  /** Hands git, in one call, all that has been taken on trust so far. */
  submit(): void {
    this.verdicts.push(ahead(this.ask(this.waiting)));
    this.waiting = [];
  }

  async haveAllHeld(): Promise<boolean> {
    this.submit();
    return (await Promise.all(this.verdicts)).flat().every(Boolean);
  }

  private async ask(guesses: Guess[]): Promise<boolean[]> {
    const answers = await mergeCommits(this.repo, guesses, { runsDrivers: false });
    return answers.map(({ isClean, tree }, at) => isClean && tree === guesses[at]?.tree);
  }
}
