// The commit that takes a landing's own changes back out, where the target cannot simply move back.
import { auditLanes } from "../audit/audit.ts";
import { History } from "../audit/history.ts";
import { publicName } from "../audit/lanes.ts";
import { type Part, partsOfMoves } from "../audit/parts.ts";
import { proveRevert, type Reversal } from "../claim/branch_proof.ts";
import type { Ruling } from "../claim/claim.ts";
import type { CompletedMove, Proof } from "../claim/proof.ts";
import { Rules } from "../conflicts/rules.ts";
import { HOW_RESOLVED } from "../conflicts/words.ts";
import { lookUpCommits } from "../git/commits.ts";
import { changesBetween } from "../git/diff.ts";
import { readSignatures } from "../git/identity.ts";
import { type MergeAnswer, mergeTrees } from "../git/merge.ts";
import { branchRef } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { writeCommits, writeUserCommits } from "../git/write_commits.ts";
import type { ClaimSource } from "../landing/claim_source.ts";
import type { MessageHook } from "../publish/hooks.ts";
import type { Journal } from "../records/journal.ts";
import { configAt } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { groupBy } from "../system/collections.ts";
import { holdfast, must, refusal, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { type Blocker, findBlocker } from "./blocker.ts";
import { lanesToUndo } from "./lanes.ts";

/** Null where the target has none of the landing's content left. */
export async function buildRevert(
  context: Context,
  journal: Journal,
  moves: CompletedMove[],
  tip: string,
  source: ClaimSource | undefined,
  hook: MessageHook | undefined,
): Promise<Proof | null> {
  const { repo } = context;
  const own = await source?.undoEdits(journal, tip) ?? { paths: [], edits: [] };
  const commits = await lookUpCommits(repo, [tip, ...moves.map(({ after }) => after)]);
  const tipTree = must(commits.get(tip)).tree;
  const reversals: Reversal[] = [];
  for (const { before, after } of [...moves].reverse()) {
    const changes = (await changesBetween(repo, before, after)).filter(({ path }) =>
      !own.paths.includes(path)
    );
    const [without] = await writeCommits(repo, [{
      parents: [after],
      edits: changes.map(({ path, from }) => ({ path, to: from })),
    }]);
    reversals.push({ base: must(commits.get(after)).tree, theirs: must(without).tree });
  }
  if (own.edits.length > 0) {
    reversals.push({
      base: tipTree,
      theirs: must((await writeCommits(repo, [{ parents: [tip], edits: own.edits }]))[0]).tree,
    });
  }

  let tree = tipTree;
  for (const reversal of reversals) {
    const answer = must((await mergeTrees(repo, [{ ...reversal, ours: tree, attributes: tree }]))[0]);
    if (!answer.isClean || answer.lineMerged.length > 0) {
      reversal.ruling = await settleByRules(context, journal, moves, tip, reversal, answer);
    }
    tree = (reversal.ruling ?? answer).tree;
  }
  await refuseRemains(repo, journal, moves, tip, tree, own.paths);
  if (tree === tipTree) return null;

  const lanes = lanesToUndo(journal).map(({ name }) => publicName(name));
  const ranges = moves.map(({ before, after }) => `This reverts the commits from ${before} to ${after}.\n`);
  const message = `Revert the landing of ${listed(lanes, 3)}\n\n${
    ranges.join("")
  }\nHoldfast-Undoes: ${journal.id}\n`;
  const [commit] = await writeUserCommits(
    repo,
    [{ parents: [tip], tree, message: await hook?.(message, "the revert") ?? message }],
    await readSignatures(repo),
  );
  return await proveRevert(
    repo,
    { ref: branchRef(journal.target), from: tip, to: must(commit).oid },
    reversals,
  );
}

/** A later lane's line in a changelog, or its dependency, lies next to the one that is taken out. */
async function settleByRules(
  context: Context,
  journal: Journal,
  moves: CompletedMove[],
  tip: string,
  reversal: Reversal,
  merge: MergeAnswer,
): Promise<Ruling | undefined> {
  const { repo } = context;
  const { id, target: name } = journal;
  const target = { name, ref: branchRef(name), tip, config: await configAt(repo, tip, name) };
  const rules = new Rules(context, { id, target, targetSide: "ours", isRevert: true });
  const refuse = async (paths: string[], reasons?: string[]): Promise<never> => {
    const blocker = await findBlocker(context, reversal, { after: must(moves[0]).after, tip }, paths);
    throw sameLines(journal, blocker, paths, reasons);
  };
  const ruling = await rules.apply(`the undo of ${id}`, merge);
  if (!ruling) return undefined;
  if (ruling.left.length > 0) await refuse(ruling.left, ruling.reasons);
  // In a line that later work shares, the audit could not see that the change is gone, and would call it landed.
  const reverted = must((await writeCommits(repo, [{ parents: [tip], tree: ruling.tree }]))[0]).oid;
  const byLine = new Set(ruling.files.flatMap(({ path, by }) => by === "regenerate" ? [] : path));
  const unseen = (await partsAt(repo, moves, reverted))
    .filter(({ path, fate, isInner }) => byLine.has(path) && fate === "replaced" && !isInner);
  if (unseen.length > 0) await refuse([...new Set(unseen.map(({ path }) => path))]);
  context.note(
    `Resolved in the revert: ${listed(ruling.files.map(({ path, by }) => `${path} (${HOW_RESOLVED[by]})`))}.`,
  );
  return ruling;
}

function sameLines(
  journal: Journal,
  blocker: Blocker | null,
  paths: string[],
  reasons: string[] = [],
): Error {
  const { id, target, undoLanes } = journal;
  const what = `${undoLanes ? `${listed(undoLanes)} of ` : ""}landing ${id}`;
  const cause = `Later commits on ${target} changed the same lines as ${what}, in ${listed(paths)}, ` +
    "so it cannot be reverted without picking a side.";
  return refusal(
    "undo-conflict",
    [cause, ...blocker ? [`In the way: ${blocker.name}.`] : [], ...reasons].join("\n"),
    ...blocker?.undo
      ? [holdfast(blocker.undo, "takes that back too, if it may go; then run this undo again")]
      : [],
    remedy(
      `Take the changes out in a new lane${journal.mayBePushed ? " (start --fetch)" : ""}, and land that.`,
    ),
  );
}

async function partsAt(repo: Repository, moves: CompletedMove[], commit: string): Promise<Part[]> {
  const history = await History.read(repo, commit, moves.flatMap(({ before, after }) => [before, after]));
  return await partsOfMoves(history, moves);
}

/** Whether the target at `tip` has the content of a move whose commits it no longer has, or has built on that. */
export async function hasCopyOf(
  repo: Repository,
  journal: Journal,
  move: CompletedMove,
  tip: string,
): Promise<boolean> {
  const parts = await partsAt(repo, [move], tip);
  if (remainsOf(parts).length > 0) return true;
  if (!parts.some(({ fate }) => fate === "replaced")) return false;
  // After a reset, other work in the same place looks alike. Only the history tells whether the lanes came first.
  const { audits } = await auditLanes(repo, tip, lanesToUndo(journal).filter(({ proven }) => !proven));
  return audits.some(({ state }) => state === "landed" || state === "partial");
}

/** The present paths at which these parts are still as they were made. */
function remainsOf(parts: Part[]): string[] {
  const files = [...groupBy(parts, ({ change }) => change).values()];
  // An added file counts until it is deleted, or every line that it was added with is.
  const isEmptied = (file: Part[]): boolean =>
    file.some(({ change, hunk, fate }) => change.from === null && hunk && fate === "lost");
  return files.filter((file) => !isEmptied(file)).flat().filter(({ fate }) => fate === "kept")
    .flatMap(({ kind, path, lastPath }) => kind === "deleted" ? path : lastPath ?? []);
}

/** git's revert does not see a file that was renamed and then much changed, so it leaves that file as it is. */
async function refuseRemains(
  repo: Repository,
  { id, target }: Journal,
  moves: CompletedMove[],
  tip: string,
  tree: string,
  ownPaths: string[],
): Promise<void> {
  const reverted = must((await writeCommits(repo, [{ parents: [tip], tree }]))[0]).oid;
  const [remains, changes] = await Promise.all([
    partsAt(repo, moves, reverted).then(remainsOf),
    changesBetween(repo, tip, reverted),
  ]);
  const handled = new Set([...ownPaths, ...changes.map(({ path }) => path)]);
  const missed = [...new Set(remains.filter((path) => !handled.has(path)))];
  if (missed.length === 0) return;
  throw refusal(
    "undo-conflict",
    `Later commits on ${target} moved content of landing ${id} to ${
      listed(missed)
    }, where a revert cannot reach it.`,
    remedy(
      "Delete that content in a new lane, or move it back. Land that, then run the same command again.",
    ),
  );
}
