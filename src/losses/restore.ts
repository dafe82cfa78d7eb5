// Brings lost changes back on top of a tree, by merges, so that later work on the same files is kept.
import { mergeTrees } from "../git/merge.ts";
import { isRegularFile, listTreeFiles, modeOf, oidOf, readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { type Edit, writeCommits } from "../git/write_commits.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { decode } from "../system/text.ts";
import { linesOf } from "./lines.ts";
import { type Loss, restorableOf } from "./loss.ts";
import { type Part, pathsOf } from "./parts.ts";

export interface Restored {
  /** The given tree, with `restored` in it again. */
  tree: string;
  restored: Loss[];
  /** Those that need a person: other work has changed the same lines or the next, or a rule cannot merge the file. */
  left: Loss[];
}

/** `losses` must have been found in this process, on the same objects. It moves no ref. */
export async function restoreLosses(
  repo: Repository,
  tree: string,
  losses: readonly Loss[],
): Promise<Restored> {
  const partOf = ({ part }: Loss): Part => must(part);
  const restored = new Set<Loss>();
  // Hunks that come back by their lines alone can put an entry under another heading, so the rules go first.
  for (const { path, merge, mend } of losses) {
    const mended = mend && await withMended(repo, tree, path, mend);
    if (!mended) continue;
    tree = mended;
    losses.filter((loss) => loss.merge === merge && loss.path === path).forEach((loss) => restored.add(loss));
  }
  const possible = restorableOf(losses).filter((loss) => loss.part && !restored.has(loss));
  const ofLines = possible.filter(({ lines }) => lines).map((loss) =>
    oidOf(must(partOf(loss).file.change.to))
  );
  const blobs = await readObjects(repo, [...new Set(ofLines)]);
  const texts = new Map(blobs.map((blob) => [must(blob).oid, decode(must(blob).content)]));

  // The sides of a merge have different texts where it conflicts, so each side takes a merge of its own.
  const steps = [...groupBy(possible, (loss) => partOf(loss).file.remerged).values()]
    .flatMap((ofMerge) => [...groupBy(ofMerge, (loss) => partOf(loss).file.side).values()]);
  for (const step of steps) {
    const merged = partOf(must(step[0])).file.remerged.answer.tree;
    const files = [...groupBy(step.map(partOf), ({ file }) => file)];
    const [base, theirs] = await writeCommits(repo, [
      { parents: [], tree: merged, edits: files.flatMap(([, parts]) => without(parts, texts)) },
      { parents: [], tree: merged, edits: files.map(([{ change }]) => change) },
    ]);
    const question = { base: must(base).tree, ours: tree, theirs: must(theirs).tree };
    const answer = must((await mergeTrees(repo, [question]))[0]);
    if (answer.isClean) {
      tree = answer.tree;
      step.forEach((loss) => restored.add(loss));
    } else steps.push(...smallerSteps(step, new Set(answer.conflicts)));
  }
  return {
    tree,
    restored: losses.filter((loss) => restored.has(loss)),
    left: losses.filter((loss) => !restored.has(loss)),
  };
}

/** Null where `mend` cannot change the file. */
async function withMended(
  repo: Repository,
  tree: string,
  path: string,
  mend: NonNullable<Loss["mend"]>,
): Promise<string | null> {
  const entry = new Map(await listTreeFiles(repo, tree)).get(path) ?? null;
  if (!isRegularFile(entry)) return null;
  const now = decode(must((await readObjects(repo, [oidOf(entry)]))[0]).content);
  const text = mend(now);
  if (text === null || text === now) return null;
  const edits = [{ path, to: { mode: modeOf(entry), text } }];
  return must((await writeCommits(repo, [{ parents: [], tree, edits }]))[0]).tree;
}

/** What to try after a conflict: the files that had none. Half of a file's hunks may be worse than none. */
function smallerSteps(step: Loss[], conflicts: Set<string>): Loss[][] {
  const others = step.filter(({ part }) =>
    !pathsOf(must(part).file.change).some((path) => conflicts.has(path))
  );
  if (others.length < step.length) return others.length > 0 ? [others] : [];
  // The conflict is under a name that the file has got since.
  const files = [...groupBy(step, ({ path }) => path).values()];
  return files.length > 1 ? files : [];
}

/** The edits that take exactly these parts of one file out of git's merge. */
function without(parts: Part[], texts: Map<string, string>): Edit[] {
  const { path, from, to, renamedFrom } = must(parts[0]).file.change;
  if (from === null || to === null) return [{ path, to: from }];
  const has = (wanted: Part["kind"]): boolean => parts.some(({ kind }) => kind === wanted);
  const mode = modeOf(has("mode") ? from : to);
  const hunks = parts.flatMap(({ hunk }) => hunk ?? []).sort((a, b) => a.newStart - b.newStart);
  let file: Edit["to"] = has("content") ? from : `${mode} ${oidOf(to)}`;
  if (hunks.length > 0) {
    const lines = linesOf(must(texts.get(oidOf(to))));
    const ends = [0, ...hunks.map(({ newStart, added }) => newStart + added.length)];
    const pieces = ends.map((end, at) => [lines.slice(end, hunks[at]?.newStart), hunks[at]?.removed ?? []]);
    file = { mode, text: pieces.flat(2).join("") };
  }
  return has("renamed") ? [{ path, to: null }, { path: must(renamedFrom), to: file }] : [{ path, to: file }];
}
