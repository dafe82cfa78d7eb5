// The rule itself: which changes of their sides some merges have undone, and a candidate still lacks.
import { History } from "../audit/history.ts";
import { type Change, diffTrees, type Pair } from "../git/diff.ts";
import type { Repository } from "../git/repository.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import {
  entriesAfter,
  isJudgedByHunksToo,
  judgeByRules,
  lossByRule,
  type Ruled,
  type RuleJudge,
} from "./by_rule.ts";
import { isReplacedAlike, lacking, type Version, versionsAfter } from "./fates.ts";
import { withoutHarmless } from "./harmless.ts";
import { type Loss, lossOf } from "./loss.ts";
import { makersOf, originOf } from "./makers.ts";
import { type Compared, type File, type Part, partsOf } from "./parts.ts";
import { isRead, type Merge, remerge, type Remerged } from "./remerge.ts";
import { lostSharedLines } from "./shared_lines.ts";
import { Texts } from "./texts.ts";

/** What has followed a merge. */
export interface LaterHistory {
  /** The lane's tip. It need not descend from the merge, as the lane may have been rewritten. */
  tip: string;
  /** The tree that is to land. */
  candidate: string;
  /** The lane's newest commit of which the target has a squashed or rebased copy. */
  copied?: string | null;
  /** The target's commit that is that copy. */
  copiedAs?: string;
}

/** The losses of one resolution, which is a commit with both sides as its parents. Writes throw-away objects. */
export async function lossesOfResolution(
  repo: Repository,
  { commit, target }: { commit: string; target: string },
  judge?: RuleJudge,
): Promise<Loss[]> {
  const history = await History.read(repo, target, [commit]);
  const { parents, tree } = history.commit(commit);
  const merges = await remerge(history, [{ kind: "merge", commit, parents }]);
  return await findLosses(history, merges, () => ({ tip: commit, candidate: tree }), judge);
}

/** The number of git calls does not grow with the number of merges. Writes throw-away objects. */
export async function findLosses(
  history: History,
  merges: readonly Remerged[],
  laterHistoryOf: (merge: Merge) => LaterHistory,
  judge?: RuleJudge,
): Promise<Loss[]> {
  const texts = new Texts(history);
  const isEdited = ({ merge, answer }: Remerged): boolean =>
    history.tree(merge.commit) !== answer.tree || !answer.isClean;
  const compared = await compare(history, judge ? merges : merges.filter(isEdited));
  // A rule asks for the lane's changes too, which a lane is free to drop when it rewrites a merge.
  const standing = compared.filter(({ merge }) =>
    judge && (merge.kind !== "merge" || history.ancestors([laterHistoryOf(merge).tip]).has(merge.commit))
  );
  const isOnTarget = (oid: string): boolean => !history.isBeyondTarget(oid);
  const fromBase = judge ? await judgeByRules(standing, judge, isOnTarget) : [];
  const ruled = judge ? await judgedFromCopies(history, fromBase, laterHistoryOf, judge) : [];
  const isKeptByRule = isAmong(ruled.filter(({ problem }) => problem === null));

  const inMerge = lookUpIn(({ edits }) => edits);
  const parts = await partsOf(texts, compared, (file) => !isKeptByRule(file));
  const undone = await withoutHarmless(texts, await lacking(texts, parts, inMerge), inMerge);
  const broken = ruled.filter(({ problem }) => problem !== null);

  const suspects = [
    ...new Set([...undone.map(({ file }) => file), ...broken].map(({ remerged }) => remerged)),
  ];
  const later = await diffsOf(history.repo, suspects, ({ merge, answer: { tree } }) => [
    [tree, laterHistoryOf(merge).candidate],
    [tree, history.tree(history.target)],
  ]);
  const toCandidate = (remerged: Compared): Change[] => must(later.get(remerged)?.[0]);
  const toTarget = (remerged: Compared): Change[] => must(later.get(remerged)?.[1]);
  const inCandidate = lookUpIn(toCandidate);
  // Deleting a file later is work of its own, which leaves nothing to restore in that file.
  const isDeletedSince = ({ file }: Part): boolean => !inCandidate(file).entry && !!inMerge(file).entry;
  // While a rule refuses a file, the lost hunks are named too, as those can be restored.
  const refused = judge ? await stillBroken(broken, judge, toCandidate, toTarget) : [];
  const isMendedByRule = isAmong(
    broken.filter((one) => !refused.includes(one) && !isJudgedByHunksToo(one.file)),
  );
  const due = undone.filter((part) => !isDeletedSince(part) && !isMendedByRule(part.file));
  const onTarget = lookUpIn(toTarget);
  const goneFromCandidate = new Set(await lacking(texts, due, inCandidate));
  const goneFromTarget = new Set(await lacking(texts, due, onTarget));
  // A hunk of the lane's is not mended by the target's later change of its lines, whose author never saw it.
  for (const part of due.filter((one) => isReplacedAlike(texts, one, inCandidate, onTarget))) {
    if (!goneFromCandidate.has(part)) [goneFromCandidate, goneFromTarget].forEach((gone) => gone.add(part));
  }
  const lost = due.filter((part) => goneFromCandidate.has(part));
  return [
    ...await attribute(texts, wholeHunksFirst(lost), laterHistoryOf, goneFromTarget),
    ...refused.map(lossByRule),
    ...await lostSharedLines(history, merges, (merge) => laterHistoryOf(merge).candidate),
  ];
}

/**
 * Where one side of a merge has the lane's squashed commits and the other their copy, `update` takes those commits as
 * the base. So a file that its rule refuses from git's base is judged again from there.
 */
async function judgedFromCopies(
  history: History,
  ruled: readonly Ruled[],
  laterHistoryOf: (merge: Merge) => LaterHistory,
  judge: RuleJudge,
): Promise<Ruled[]> {
  const doubted = ruled.flatMap((one) => {
    const { merge, sides } = one.remerged;
    const { copied, copiedAs } = laterHistoryOf(merge);
    if (one.problem === null || merge.kind !== "merge" || !copied || !copiedAs) return [];
    const reaches = (oid: string): boolean => sides.some(({ tips }) => history.reachedFrom(tips).has(oid));
    return reaches(copied) && reaches(copiedAs) ? [{ one, copied }] : [];
  });
  if (doubted.length === 0) return [...ruled];
  const diffs = await diffTrees(
    history.repo,
    doubted.map(({ one, copied }): Pair => [one.remerged.answer.tree, history.tree(copied)]),
  );
  const files = doubted.map(({ one: { file, merged } }, at) => (
    { ...file, base: entriesAfter(must(diffs[at]))(file.path, merged) }
  ));
  const verdicts = await judge(files);
  const isSound = files.map(({ base, target, lane, result }, at) =>
    base === lane ? result === target : base === target ? result === lane : verdicts[at]?.problem === null
  );
  const accepted = new Set(doubted.filter((_, at) => isSound[at]).map(({ one }) => one));
  return ruled.map((one) => accepted.has(one) ? { ...one, problem: null } : one);
}

function isAmong(ruled: readonly Ruled[]): (file: File) => boolean {
  const names = new Set(ruled.map(({ remerged, file }) => `${remerged.merge.commit} ${file.path}`));
  return ({ remerged, change }) => names.has(`${remerged.merge.commit} ${change.path}`);
}

async function diffsOf<T>(
  repo: Repository,
  items: readonly T[],
  pairsOf: (item: T) => Pair[],
): Promise<Map<T, Change[][]>> {
  const pairs = items.map(pairsOf);
  const diffs = (await diffTrees(repo, pairs.flat(), { renames: true })).values();
  return new Map(items.map((item, at) => [item, must(pairs[at]).map(() => must(diffs.next().value))]));
}

async function compare(history: History, merges: readonly Remerged[]): Promise<Compared[]> {
  const diffs = await diffsOf(history.repo, merges, ({ merge, sides, base, answer: { tree } }) => [
    [tree, history.tree(merge.commit)],
    ...[...sides, base].map((side): Pair => [side.tree, tree]),
  ]);
  return [...diffs].map(([remerged, [edits = [], ofTheirs = [], ofOurs = [], ofBase = []]]) => (
    { ...remerged, edits, arriving: [ofTheirs, ofOurs, ofBase] }
  ));
}

/** Looks files up in one tree for each merge. `changesOf` leads from git's merge to that tree. */
function lookUpIn(changesOf: (remerged: Compared) => Change[]): (file: File) => Version {
  const lookUps = new Map<Compared, (file: File) => Version>();
  return (file) => {
    const lookUp = lookUps.get(file.remerged) ?? versionsAfter(changesOf(file.remerged));
    lookUps.set(file.remerged, lookUp);
    return lookUp(file);
  };
}

/** A single line is named only if the rest of its hunk is there. */
function wholeHunksFirst(parts: Part[]): Part[] {
  const hunks = new Set(parts.map(({ hunk }) => hunk));
  return parts.filter(({ whole }) => !whole || !hunks.has(whole));
}

/** The commits around a merge. */
interface CommitsAround {
  /** Those that only our side has, and those that only their side has. */
  ofSides: Set<string>[];
  /** The lane's commits that descend from the merge. */
  after: Set<string>;
  /** Empty if the lane no longer has the merge. */
  inLane: Set<string>;
  /** The lane's tip and its ancestors, also those on the target. */
  reached: ReadonlySet<string>;
  /** The lane's commits that have landed as copies. */
  copied: ReadonlySet<string>;
}

function surroundingsOf(
  history: History,
  { merge, sides }: Remerged,
  { tip, copied }: LaterHistory,
): CommitsAround {
  const ofTips = sides.map(({ tips }) => history.ancestors(tips));
  const ofSides = ofTips.map((own, at) =>
    new Set([...own].filter((oid) => !ofTips[1 - at]?.has(oid) && isRead(history, oid)))
  );
  const { commits } = history.beyondTarget(tip);
  const after = new Set<string>();
  for (const { oid, parents } of commits) {
    if (parents.some((parent) => parent === merge.commit || after.has(parent))) after.add(oid);
  }
  const hasMerge = tip === merge.commit || after.size > 0;
  const inLane = new Set(hasMerge ? commits.map(({ oid }) => oid) : []);
  return {
    ofSides,
    after,
    inLane,
    reached: history.ancestors([tip]),
    copied: history.ancestors(copied ? [copied] : []),
  };
}

/** Says whose each part was, and leaves out those that history shows to be no loss. */
async function attribute(
  texts: Texts,
  parts: Part[],
  laterHistoryOf: (merge: Merge) => LaterHistory,
  goneFromTarget: Set<Part>,
): Promise<Loss[]> {
  const { history } = texts;
  const around = new Map(
    [...groupBy(parts, ({ file }) => file.remerged).keys()].map((
      remerged,
    ) => [remerged, surroundingsOf(history, remerged, laterHistoryOf(remerged.merge))]),
  );
  const makers = await makersOf(texts, parts, (remerged) => {
    const { ofSides, after } = must(around.get(remerged));
    return [...ofSides, after].flatMap((oids) => [...oids]);
  });
  return parts.flatMap((part) => {
    const { side, remerged } = part.file;
    const { ofSides, after, inLane, reached, copied } = must(around.get(remerged));
    const madeIn = (commits?: Set<string>): string[] =>
      must(makers.get(part)).filter((oid) => commits?.has(oid));
    // A later commit has mended the mistake. What became of the part after that was somebody's choice.
    if (madeIn(after).length > 0) return [];
    // The other side had the same change, as after a squash or a cherry-pick, and has gone on from it.
    if (side !== "both" && madeIn(ofSides[1 - side]).length > 0) return [];

    const at = side === "both" ? 1 : side;
    const [maker] = history.newestOf(madeIn(ofSides[at]));
    const owner = maker ?? must(remerged.sides[at].tips[0]);
    // The target may have dropped its change since, and a lane that was rewritten may drop what it likes of its own.
    // A lane that was reset to before the target's change gets that change from its next merge.
    const isOwed = history.isBeyondTarget(owner) && !copied.has(owner)
      ? inLane.has(owner)
      : !goneFromTarget.has(part) && reached.has(owner);
    return isOwed ? [lossOf(part, maker ? originOf(history, maker) : null)] : [];
  });
}

/** Those that the rule does not accept in the candidate either. */
async function stillBroken(
  broken: readonly Ruled[],
  judge: RuleJudge,
  toCandidate: (remerged: Compared) => Change[],
  toTarget: (remerged: Compared) => Change[],
): Promise<Ruled[]> {
  if (broken.length === 0) return [];
  const judgeIn = (changesOf: typeof toTarget): ReturnType<RuleJudge> =>
    judge(broken.map(({ remerged, file, merged }) => (
      { ...file, result: entriesAfter(changesOf(remerged))(file.path, merged) }
    )));
  const verdicts = await judgeIn(toCandidate);
  // The target may have taken its own change back since.
  const onTarget = broken.some(({ file }) => isJudgedByHunksToo(file)) ? await judgeIn(toTarget) : [];
  return broken.filter(({ file }, at) => {
    const problem = verdicts[at]?.problem;
    return problem && !(isJudgedByHunksToo(file) && problem === onTarget[at]?.problem);
  });
}
