// Turns lost parts into a change that git can merge into the target, for `--reapply`.
import { mergeTrees } from "../git/merge.ts";
import { type Entry, modeOf, oidOf, readObjects } from "../git/objects.ts";
import { type Edit, writeCommits } from "../git/write_commits.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { decode } from "../system/text.ts";
import { anyWrote, placeOfHunk } from "./fate.ts";
import type { History } from "./history.ts";
import type { Missing } from "./missing.ts";
import type { Part } from "./parts.ts";

/** Lost content, as a change from `base` to `tree` that can be merged into the target. */
export interface Restoration {
  /** The commit whose content it is. */
  of: string;
  base: string;
  tree: string;
  /** A commit that keeps both trees. */
  keeper: string;
}

/** One restoration for each list of missing parts. */
export async function restorationsOf(history: History, lists: readonly Missing[][]): Promise<Restoration[]> {
  const groups = lists.map((
    parts,
  ) => [...groupBy(parts, ({ delivery, isTakenBack }) => `${delivery.tip} ${isTakenBack}`).values()]);
  const texts = await readTexts(history, lists.flat());
  const written = (await writeCommits(
    history.repo,
    groups.flat().map((parts) => ({ parents: [must(parts[0]).delivery.tip], edits: without(parts, texts) })),
  )).values();
  const restorations: Restoration[] = [];
  for (const ofLane of groups) {
    const steps = ofLane.map((parts): Restoration => {
      const { delivery: { tip }, isTakenBack } = must(parts[0]);
      const { oid: keeper, tree: lacking } = must(written.next().value);
      const [base, tree] = isTakenBack ? [history.tree(tip), lacking] : [lacking, history.tree(tip)];
      return { of: tip, base, tree, keeper };
    });
    restorations.push(steps.length === 1 ? must(steps[0]) : await joined(history, steps));
  }
  return restorations;
}

/**
 * Several deliveries' restorations as one. If one conflicts, it is returned alone for a person to resolve, and the
 * audit after the publish asks for the others.
 */
async function joined(history: History, steps: Restoration[]): Promise<Restoration> {
  const { repo, target } = history;
  let ours = history.tree(target);
  for (const step of steps) {
    const [answer] = await mergeTrees(repo, [{ base: step.base, ours, theirs: step.tree }]);
    if (!answer?.isClean) return step;
    ours = answer.tree;
  }
  const [keeper] = await writeCommits(repo, [{ parents: [target], tree: ours }]);
  return { of: must(steps.at(-1)).of, base: history.tree(target), tree: ours, keeper: must(keeper).oid };
}

async function readTexts({ repo }: History, parts: Part[]): Promise<Map<string, string>> {
  const ofLines = parts.filter(({ hunk }) => hunk && !hunk.isOpaque);
  const blobs = await readObjects(repo, [...new Set(ofLines.map(({ change }) => oidOf(must(change.to))))]);
  return new Map(blobs.map((blob) => [must(blob).oid, decode(must(blob).content)]));
}

/** The edits that take exactly these parts out of their delivery's tip. */
function without(parts: Part[], texts: Map<string, string>): Edit[] {
  return [...groupBy(parts, ({ change }) => change)].flatMap(([change, ofFile]): Edit[] => {
    const { path, from, to, renamedFrom } = change;
    const has = (wanted: Part["kind"]): boolean => ofFile.some(({ kind }) => kind === wanted);
    if (to === null || (from === null && has("added"))) return [{ path, to: from }];
    const file = contentWithout(ofFile, modeOf(has("mode") ? must(from) : to), texts);
    if (renamedFrom === undefined) return [{ path, to: file }];
    const oldFile = has("deleted") ? [{ path: renamedFrom, to: has("added") ? file : from }] : [];
    return [...oldFile, { path, to: has("added") ? null : file }];
  });
}

function contentWithout(parts: Part[], mode: string, texts: Map<string, string>): Edit["to"] {
  const { from, to } = must(parts[0]).change;
  const withMode = (oid: string): Entry => `${mode} ${oid}`;
  const hunks = parts.flatMap(({ hunk }) => hunk ?? []);
  const opaque = hunks.find(({ isOpaque }) => isOpaque);
  if (opaque) return opaque.removed[0] === undefined ? from : withMode(opaque.removed[0]);
  if (hunks.length === 0) return withMode(oidOf(must(to)));

  const lines = must(texts.get(oidOf(must(to)))).match(/[^\n]*\n|[^\n]+/g) ?? [];
  const pieces: string[][] = [];
  // An inner hunk that touches a lost hunk of the total change is a part of that.
  const total = parts.flatMap(({ hunk, isInner }) => isInner ? [] : hunk ?? []);
  const apart = hunks.filter((hunk) => total.includes(hunk) || !anyWrote(total, placeOfHunk(hunk)));
  let at = 0;
  for (const { newStart, added, removed } of apart.sort((a, b) => a.newStart - b.newStart)) {
    if (newStart < at) continue;
    pieces.push(lines.slice(at, newStart), removed);
    at = newStart + added.length;
  }
  return { mode, text: [...pieces, lines.slice(at)].flat().join("") };
}
