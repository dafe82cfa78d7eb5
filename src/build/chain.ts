// Merges the lanes one after another, as a chain of commits. Every strategy takes its trees from this chain.
// Guessed merges are written in batches, and git confirms a batch in one call. git computes the others.
import type { History } from "../audit/history.ts";
import { type Claim, type Conflict, copiedTips, type Ruling } from "../claim/claim.ts";
import { diffTrees } from "../git/diff.ts";
import { changesMergeRules, type MergeAnswer, mergeCommits, mergeRulesOf, mergeTrees } from "../git/merge.ts";
import type { Signatures } from "../git/repository.ts";
import { type NewCommit, writeCommits, type Written } from "../git/write_commits.ts";
import type { Context } from "../repo/context.ts";
import { withThoseStackedOn } from "../stack/shares.ts";
import { must } from "../system/errors.ts";
import type { Guess, Guesses } from "./guesses.ts";
import type { GuessedMerge, LineMergeJudge, MergeGuesser } from "./merge_guesser.ts";
import type { Step, Steps } from "./steps.ts";

/** The size of a batch after a wrong guess. It doubles from there, so many wrong guesses stay cheap. */
const SMALLEST_BATCH = 4;

/** One commit of the chain. */
export interface Link extends Written {
  step: Step;
  /** Its first parent. */
  previous: Written;
  /** Null where git computed the merge. */
  guessed: GuessedMerge | null;
  /** A tree with the `.gitattributes` files that applied to this merge. */
  attributes: string;
}

interface GuessedStep {
  step: Step;
  guessed: GuessedMerge;
}

export interface ChainOptions {
  who: Signatures;
  guesses: Guesses;
  messageOf(step: Step): string;
  /** Leaves out a lane that conflicts, and those stacked on it. */
  skipConflicts: boolean;
  rules: {
    /** Undefined where git's merge stands as it is. */
    apply(lane: string, merge: MergeAnswer): Promise<Ruling | undefined>;
    /** Says of a guessed line merge at one of `paths` whether it keeps the path's rule. */
    judgeOf(paths: string[]): Promise<LineMergeJudge>;
  };
}

export class Chain {
  readonly links: Link[] = [];
  readonly conflicts: Conflict[] = [];
  /** Maps each lane that was left out to the conflicting lane that it is stacked on. */
  readonly skipped = new Map<string, string>();
  private head: Written;
  private attributes: string;
  /** A merge that git has computed. Its commit is written with the next batch, which saves a git call. */
  private unwritten: { step: Step; tree: string } | null = null;
  private batchLimit = Infinity;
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
    // git will need the attributes to confirm a line merge, so start reading them now.
    if (this.guesser.mayMergeLines) mergeRulesOf(this.context.repo, this.attributes);
    const keepsRule = await this.options.rules.judgeOf(this.guesser.pathsToMerge);
    const copied = copiedTips(this.claim);
    if (copied.length > 0) {
      // Lanes that landed as copies become parents here, so that git uses their tips as merge bases.
      const start = { parents: [this.head.oid, ...copied], message: "Lanes that landed as copies\n" };
      this.head = must((await writeCommits(this.context.repo, [start], this.options.who))[0]);
    }
    while (this.pending.length > 0 || this.unwritten) {
      this.context.safePoint();
      const [done, total] = [this.links.length, this.plan.steps.length];
      const event = { kind: "merged", id: this.claim.id, done, total } as const;
      this.context.step(`Merging: ${done} of ${total} done`, event);
      await this.round(keepsRule);
    }
  }

  /** Appends one batch of guessed merges, then the merge after it that git has to compute. */
  private async round(keepsRule: LineMergeJudge): Promise<void> {
    const { batch, isAtLimit } = this.guessBatch(keepsRule);
    const written = await this.write(batch);
    const isRight = await this.options.guesses.confirm(this.guessesOf(batch, written));
    for (const [at, { step, guessed }] of batch.entries()) {
      if (!isRight[at]) {
        this.batchLimit = SMALLEST_BATCH;
        this.pending = this.pending.slice(at);
        return await this.mergeNext();
      }
      this.append(step, must(written[at]), guessed);
    }
    this.pending = this.pending.slice(batch.length);
    this.batchLimit *= 2;
    if (this.pending.length > 0 && !isAtLimit) await this.mergeNext();
  }

  /** Guesses the pending merges, up to the first that cannot be guessed or the limit of a batch. */
  private guessBatch(keepsRule: LineMergeJudge): { batch: GuessedStep[]; isAtLimit: boolean } {
    const guesser = this.guesser.copy();
    if (this.unwritten) guesser.record(this.unwritten.step, null);
    const batch: GuessedStep[] = [];
    for (const step of this.pending) {
      if (batch.length >= this.batchLimit) return { batch, isAtLimit: true };
      const guessed = guesser.guess(step, keepsRule);
      if (!guessed) break;
      guesser.record(step, guessed);
      batch.push({ step, guessed });
    }
    return { batch, isAtLimit: false };
  }

  /** Writes the unwritten merge and appends it. Also writes the batch on top, and returns those commits. */
  private async write(batch: GuessedStep[]): Promise<Written[]> {
    const computed = this.unwritten;
    const contents = [
      ...computed ? [{ step: computed.step, content: { tree: computed.tree } }] : [],
      ...batch.map(({ step, guessed }) => ({ step, content: { edits: guessed.edits } })),
    ];
    const commits = contents.map(({ step, content }, at): NewCommit => {
      const previous = at === 0 ? this.head.oid : at - 1;
      const parents = step.kind === "merge" ? [previous, step.lane.tip] : [previous];
      return { parents, message: this.options.messageOf(step), ...content };
    });
    const written = await writeCommits(this.context.repo, commits, this.options.who);
    if (computed) this.append(computed.step, must(written.shift()), null);
    this.unwritten = null;
    return written;
  }

  /** The guesses for git to confirm. Attributes matter only where a file's lines were merged. */
  private guessesOf(batch: GuessedStep[], written: Written[]): Guess[] {
    let { attributes } = this;
    return batch.map(({ step, guessed }, at) => {
      const { tree } = must(written[at]);
      const guess = { ours: (written[at - 1] ?? this.head).oid, theirs: step.lane.tip, tree };
      const before = attributes;
      if (changesMergeRules(this.context.repo, step.changes)) attributes = tree;
      return guessed.lineMerges.size > 0 ? { ...guess, attributes: before } : guess;
    });
  }

  private append(step: Step, commit: Written, guessed: GuessedMerge | null): void {
    this.links.push({ ...commit, step, previous: this.head, guessed, attributes: this.attributes });
    this.head = commit;
    this.guesser.record(step, guessed);
    if (step.trees || step.settlement || changesMergeRules(this.context.repo, step.changes)) {
      this.attributes = commit.tree;
    }
  }

  /** Asks git for the next merge. */
  private async mergeNext(): Promise<void> {
    const step = must(this.pending.shift());
    const { repo } = this.context;
    const { attributes, head } = this;
    const [answer] = step.trees
      ? await mergeTrees(repo, [{ ...step.trees, ours: head.tree, attributes }])
      : await mergeCommits(repo, [{ ours: head.oid, theirs: step.lane.tip, attributes }]);
    const ruling = await this.options.rules.apply(step.lane.name, must(answer));
    if (ruling) await this.settle(step, must(answer), ruling);
    else this.unwritten = { step, tree: must(answer).tree };
  }

  private async settle(step: Step, answer: MergeAnswer, ruling: Ruling): Promise<void> {
    const { files, left, tree } = ruling;
    if (left.length > 0 || files.length === 0) return this.recordConflict(step, answer, ruling);
    const remembered = files.filter(({ by, path }) =>
      by === "remembered" && (answer.stages.has(path) || answer.lineMerged.includes(path))
    );
    const [made = []] = remembered.length > 0
      ? await diffTrees(this.context.repo, [[this.head.tree, tree]])
      : [];
    const changed = new Set(made.map(({ path }) => path));
    const dropped = remembered.map(({ path }) => path).filter((path) => !changed.has(path));
    const settlement = { lane: step.lane.name, kind: step.kind, files, dropped };
    this.unwritten = { step: { ...step, settlement }, tree };
  }

  private recordConflict({ lane, kind }: Step, { ours, theirs, tree }: MergeAnswer, ruling: Ruling): void {
    this.conflicts.push({ lane: lane.name, kind, paths: ruling.left, ruling, ours, theirs, tree });
    const leftOut = withThoseStackedOn(lane.name, this.plan.stackedOn);
    for (const name of leftOut) if (name !== lane.name) this.skipped.set(name, lane.name);
    this.pending = this.pending.filter((step) => this.options.skipConflicts && !leftOut.has(step.lane.name));
  }
}
