// This folder settles conflicts without a person: by a remembered resolution, or by the config's rule for the path.
// This file tries them in order on one merge. Whatever they cannot settle stays an ordinary conflict.
import type { LineMergeJudge } from "../build/merge_guesser.ts";
import type { ResolvedFile, Ruling } from "../claim/claim.ts";
import { filesDroppingLines } from "../git/dropped_lines.ts";
import type { MergeAnswer, Stages } from "../git/merge.ts";
import { type Entry, isRegularFile, oidOf, readObjects } from "../git/objects.ts";
import { type Edit, writeCommits } from "../git/write_commits.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { judgeByRule } from "../rules/breach.ts";
import { rulesFor } from "../rules/rules_for.ts";
import { mergeByRule, mergedMode, readTexts } from "../rules/text_rules.ts";
import { type ThreeVersions, Unmergeable } from "../rules/three_way.ts";
import { regenerate, type Regenerated } from "../scratch/regenerate.ts";
import { must } from "../system/errors.ts";
import { decode, printable } from "../system/text.ts";
import { type JudgedMerge, judgeMerges, withMarkers } from "./clean_merges.ts";
import { forget, recall, type Recalled } from "./memory.ts";

export interface RulesOptions {
  /** Names the logs of commands. */
  id: string;
  /** Its config has the rules. */
  target: Target;
  /** The side of each merge that is the target's, or lands first. */
  targetSide: "ours" | "theirs";
  /** `--forget-resolutions`. */
  forgets?: boolean;
  /** The merge takes a landing back out, so no remembered resolution applies. */
  isRevert?: boolean;
  /** Runs no command and forgets nothing. The target's side stands in for a regenerated file. */
  isDryRun?: boolean;
}

/** The rules, for the merges of one job. */
export class Rules {
  /** By what a run started from. A build may meet the same conflict twice, and a command may be slow. */
  private readonly runs = new Map<string, Regenerated>();

  constructor(private readonly context: Context, private readonly options: RulesOptions) {}

  /** Undefined where git's merge is clean, and keeps every rule. */
  async apply(lane: string, answer: MergeAnswer): Promise<Ruling | undefined> {
    const { repo } = this.context;
    const merge = await this.judge(answer);
    if (merge.isClean) return undefined;
    const { edits, files, toRegenerate, reasons } = await this.settleWithoutCommands(merge);
    const taken = new Set([...files.map(({ path }) => path), ...toRegenerate]);
    const left = merge.conflicts.filter((path) => !taken.has(path));
    const unmerged = left.filter((path) => merge.breaches.has(path))
      .map((path) => ({ path, entries: must(merge.stages.get(path)).entries }));
    for (const { path } of unmerged) edits.push(await this.marked(lane, merge, path));
    for (const file of filesDroppingLines(merge).filter(({ path }) => left.includes(path))) {
      unmerged.push(file);
      reasons.push(printable(
        `git would drop lines of ${file.path} that both sides have, as the merge bases hold a change and its copy. ` +
          "So each difference between the sides is marked.",
      ));
    }
    const write = async (more: Edit[]) =>
      must((await writeCommits(repo, [{ parents: [], tree: merge.tree, edits: [...edits, ...more] }]))[0]);
    const { oid: keeper, tree } = edits.length > 0 ? await write([]) : { oid: null, tree: merge.tree };
    const ruling: Ruling = { tree, keeper, files, left, toRegenerate, reasons, unmerged };
    if (left.length > 0 || toRegenerate.length === 0) return ruling;

    const starts = toRegenerate.map((path) => ({ path, to: this.sidesOf(must(merge.stages.get(path)))[1] }));
    const run = await this.regenerate(lane, (await write(starts)).tree, toRegenerate, merge);
    if ("reason" in run) {
      return { ...ruling, left: toRegenerate, toRegenerate: [], reasons: [...reasons, run.reason] };
    }
    const regenerated = run.paths.map((path): ResolvedFile => ({ path, by: "regenerate" }));
    const others = files.filter(({ path }) => !run.paths.includes(path));
    return { ...ruling, tree: run.tree, files: [...others, ...regenerated], toRegenerate: [] };
  }

  /** `merge`, with the files as conflicts that git has merged against their rule. */
  async judge(merge: MergeAnswer): Promise<JudgedMerge> {
    return must((await judgeMerges(this.context.repo, this.options.target.config, [merge]))[0]);
  }

  /** The same judgement for merges that are guessed, and whose texts are at hand. */
  async judgeOf(paths: string[]): Promise<LineMergeJudge> {
    const rules = await rulesFor(this.context.repo, this.options.target.config, paths);
    return (path, file) => {
      const rule = rules.get(path);
      return typeof rule !== "string" || judgeByRule(rule, path, file).is !== "broken";
    };
  }

  private async marked(lane: string, merge: MergeAnswer, path: string): Promise<Edit> {
    const { target: { name }, targetSide } = this.options;
    const sides = this.sidesOf(must(merge.stages.get(path)));
    const blobs = await readObjects(this.context.repo, [oidOf(must(sides[1])), `${merge.tree}:${path}`]);
    const [target = "", merged = ""] = blobs.map((blob) => decode(must(blob).content));
    const text = withMarkers({ target, merged }, targetSide, { target: name, lane });
    return { path, to: { mode: mergedMode(sides), text } };
  }

  private async regenerate(
    lane: string,
    tree: string,
    paths: string[],
    merge: MergeAnswer,
  ): Promise<Regenerated> {
    const { id, target, isDryRun } = this.options;
    if (isDryRun) return { tree, paths };
    const key = [tree, ...paths.map((path) => merge.stages.get(path)?.entries)].join();
    const run = this.runs.get(key) ??
      await regenerate(this.context, { id, target, lane, tree, paths, merge });
    this.runs.set(key, run);
    return run;
  }

  private async settleWithoutCommands(
    merge: JudgedMerge,
  ): Promise<Pick<Ruling, "files" | "toRegenerate" | "reasons"> & { edits: Edit[] }> {
    const { repo } = this.context;
    const { target, forgets, isDryRun, isRevert } = this.options;
    const recalled = isRevert
      ? new Map<string, Recalled>()
      : await recall(this.context, this.options.target.config, merge);
    if (forgets && !isDryRun) forget(repo, Array.from(recalled.values(), ({ name }) => name));
    if (forgets) recalled.clear();
    const settled = new Map<string, ResolvedFile & Edit>();
    for (const { name, edits } of recalled.values()) {
      for (const { path, to } of edits) settled.set(path, { path, to, by: "remembered", memory: name });
    }

    const toRegenerate: string[] = [];
    const reasons: string[] = [];
    const open = merge.conflicts.filter((path) => !settled.has(path));
    for (const [path, rule] of await rulesFor(repo, target.config, open)) {
      const by = typeof rule === "string" ? rule : "regenerate";
      try {
        const sides = this.sidesOf(ofContent(merge.stages.get(path)));
        if (by === "regenerate") toRegenerate.push(path);
        else if (!merge.stages.get(path)?.dropped) {
          const text = mergeByRule(by, path, await readTexts(repo, sides));
          settled.set(path, { path, by, to: { mode: mergedMode(sides), text } });
        }
      } catch (error) {
        if (!(error instanceof Unmergeable)) throw error;
        reasons.push(printable(`The ${by} rule cannot resolve ${path}: ${error.message}.`));
        const breach = merge.breaches.get(path);
        if (breach) reasons.push(printable(`git merges ${path} without a conflict, but then ${breach}.`));
      }
    }
    const edits = [...settled.values()];
    return { edits, files: edits.map(({ to: _, ...file }) => file), toRegenerate, reasons };
  }

  private sidesOf({ entries: [base, ours, theirs] }: Stages): ThreeVersions<Entry | null> {
    return this.options.targetSide === "ours" ? [base, ours, theirs] : [base, theirs, ours];
  }
}

/** Rules are for two edits of one file. */
export function isForRules(stages: Stages | undefined): stages is Stages {
  return stages?.isOfContent === true && stages.entries.slice(1).every(isRegularFile);
}

function ofContent(stages: Stages | undefined): Stages {
  if (isForRules(stages)) return stages;
  throw new Unmergeable(
    "the conflict is about a deletion, a rename or a link, and not about the file's content",
  );
}
