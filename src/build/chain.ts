// The chain of merges behind every strategy. Where a lane touches only lines that nothing else has
// touched, its tree is guessed, and git confirms a whole run of guesses in one call.
import type { History } from "../audit/history.ts";
import { type Claim, type Conflict, copiedTips } from "../claim/claim.ts";
import { changesMergeRules, type MergeAnswer, mergeCommits, mergeRulesOf, mergeTrees } from "../git/merge.ts";
import type { Signatures } from "../git/repository.ts";
import { type CommitLink, type NewCommit, writeCommits, type Written } from "../git/write_commits.ts";
import type { Context } from "../repo/context.ts";
import { must } from "../system/errors.ts";
import type { Guess, Guesses } from "./guesses.ts";
import type { GuessedMerge, MergeGuesser } from "./merge_guesser.ts";
import { type Step, type Steps, withThoseStackedOn } from "./steps.ts";

/** After a wrong guess, runs start this short again, so that many wrong guesses stay cheap. */
const CAUTIOUS_RUN = 8;

export interface Link extends Written {
  step: Step;
  /** The link before it. */
  previous: Written;
  /** Null where git computed it. */
  draft: GuessedMerge | null;
  /** A tree with the attributes that ruled this merge. */
  attributes: string;
}

interface Guessed {
  step: Step;
  draft: GuessedMerge;
}

export interface ChainOptions {
  who: Signatures;
  guesses: Guesses;
  messageOf(step: Step): string;
  /** Goes on without a lane that conflicts, and without those stacked on it. */
  skipConflicts: boolean;
}

export class Chain {
  readonly links: Link[] = [];
  readonly conflicts: Conflict[] = [];
  /** Each lane that is left out because of another, and that other. */
  readonly skipped = new Map<string, string>();
  private head: Written;
  private attributes: string;
  /** A merge that git has computed, whose commit goes out with the next batch. */
  private unwritten: { step: Step; tree: string } | null = null;
  private longestRun = Infinity;
  private pending: Step[];

  constructor(
    private readonly context: Context,
    history: History,
    private readonly claim: Claim,
    private readonly plan: Steps,
    private readonly guesser: MergeGuesser,
    private readonly options: ChainOptions,
  ) {
    this.head = history.commit(claim.before);
    this.attributes = this.head.tree;
    this.pending = [...plan.steps];
  }

  async build(): Promise<void> {
    if (this.guesser.mayMergeLines) mergeRulesOf(this.context.repo, this.attributes);
    const copied = copiedTips(this.claim);
    if (copied.length > 0) {
      // With these as parents, git takes the tips that landed as merge bases.
      const start = { parents: [this.head.oid, ...copied], message: "Lanes that landed as copies\n" };
      this.head = must((await writeCommits(this.context.repo, [start], this.options.who))[0]);
    }
    while (this.pending.length > 0 || this.unwritten) {
      this.context.safePoint();
      const [done, total] = [this.links.length, this.plan.steps.length];
      this.context.step(`Merging: ${done} of ${total} done`, {
        kind: "merged",
        id: this.claim.id,
        done,
        total,
      });
      await this.round();
    }
  }

  private async round(): Promise<void> {
    const { run, isCutShort } = this.guessableRun();
    const written = await this.write(run);
    const verdicts = await this.options.guesses.judge(this.guessesOf(run, written));
    for (const [at, { step, draft }] of run.entries()) {
      if (!verdicts[at]) {
        this.longestRun = CAUTIOUS_RUN / 2;
        this.pending = this.pending.slice(at);
        return await this.mergeNext();
      }
      this.append(step, must(written[at]), draft);
    }
    this.pending = this.pending.slice(run.length);
    this.longestRun *= 2;
    if (this.pending.length > 0 && !isCutShort) await this.mergeNext();
  }

  /** Unless it is cut short, the run ends at a merge that cannot be guessed. */
  private guessableRun(): { run: Guessed[]; isCutShort: boolean } {
    const guesser = this.guesser.copy();
    if (this.unwritten) guesser.place(this.unwritten.step, null);
    const run: Guessed[] = [];
    for (const step of this.pending) {
      if (run.length >= this.longestRun) return { run, isCutShort: true };
      const draft = guesser.guess(step);
      if (!draft) break;
      guesser.place(step, draft);
      run.push({ step, draft });
    }
    return { run, isCutShort: false };
  }

  /** Writes the merge that is waiting, which joins the chain, and after it the guesses, which do not yet. */
  private async write(run: Guessed[]): Promise<Written[]> {
    const waiting = this.unwritten;
    const contents = [
      ...waiting ? [{ step: waiting.step, content: { tree: waiting.tree } }] : [],
      ...run.map(({ step, draft }) => ({ step, content: { edits: draft.edits } })),
    ];
    const commits = contents.map(({ step, content }, at): NewCommit => {
      const previous: CommitLink = at === 0 ? this.head.oid : at - 1;
      const parents = step.kind === "merge" ? [previous, step.lane.tip] : [previous];
      return { parents, message: this.options.messageOf(step), ...content };
    });
    const written = await writeCommits(this.context.repo, commits, this.options.who);
    if (waiting) this.append(waiting.step, must(written.shift()), null);
    this.unwritten = null;
    return written;
  }

  /** Attributes have a say only where git merges a file's lines. */
  private guessesOf(run: Guessed[], written: Written[]): Guess[] {
    let { attributes } = this;
    return run.map(({ step, draft }, at) => {
      const { tree } = must(written[at]);
      const guess = { ours: (written[at - 1] ?? this.head).oid, theirs: step.lane.tip, tree };
      const inForce = attributes;
      if (changesMergeRules(step.changes)) attributes = tree;
      return draft.lineMerges.size > 0 ? { ...guess, attributes: inForce } : guess;
    });
  }

  private append(step: Step, commit: Written, draft: GuessedMerge | null): void {
    this.links.push({ ...commit, step, previous: this.head, draft, attributes: this.attributes });
    this.head = commit;
    this.guesser.place(step, draft);
    if (step.trees || changesMergeRules(step.changes)) this.attributes = commit.tree;
  }

  /** Has git compute the next merge, with the attributes in force. */
  private async mergeNext(): Promise<void> {
    const step = must(this.pending.shift());
    const { repo } = this.context;
    const { attributes, head } = this;
    const [answer] = step.trees
      ? await mergeTrees(repo, [{ ...step.trees, ours: head.tree, attributes }])
      : await mergeCommits(repo, [{ ours: head.oid, theirs: step.lane.tip, attributes }]);
    if (answer?.isClean) this.unwritten = { step, tree: answer.tree };
    else this.meetConflict(step, must(answer));
  }

  private meetConflict({ lane, kind }: Step, { conflicts, ours, theirs, tree }: MergeAnswer): void {
    this.conflicts.push({ lane: lane.name, kind, paths: conflicts, ours, theirs, tree });
    const fallen = withThoseStackedOn(lane.name, this.plan.stackedOn);
    for (const name of fallen) if (name !== lane.name) this.skipped.set(name, lane.name);
    this.pending = this.options.skipConflicts
      ? this.pending.filter((step) => !fallen.has(step.lane.name))
      : [];
  }
}
