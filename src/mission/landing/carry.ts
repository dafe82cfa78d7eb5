// Brings the coordination branch onto the target. The branch lands as one of the landing's lanes. Whatever was
// written to the branch during the landing is then "carried" to the target, in one more commit.
import type { LaneTip } from "../../audit/lanes.ts";
import { addTrailers } from "../../audit/trailers.ts";
import { commonAncestor, isAncestor, lookUpCommits, readCommits } from "../../git/commits.ts";
import { type Change, changesBetween } from "../../git/diff.ts";
import { readSignatures } from "../../git/identity.ts";
import { mergeTrees } from "../../git/merge.ts";
import { branchRef, readRef } from "../../git/refs.ts";
import { writeCommits, writeUserCommits } from "../../git/write_commits.ts";
import { publish, withMoveLock } from "../../publish/publish.ts";
import { type Journal, journalLane } from "../../records/journal.ts";
import { saveAndPinJournal } from "../../records/journal_store.ts";
import type { Context } from "../../repo/context.ts";
import { must } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { EventLog, parseLog } from "../files/events.ts";
import { LEDGER_FILES, LOG } from "../files/file_names.ts";
import { copiesOf, type Folder } from "../files/folders.ts";
import { jsonOf, jsonText, type SourceFile } from "../files/source_file.ts";
import { mergeLedgerFiles } from "../files/union.ts";
import type { NewEvent } from "../ledger/append.ts";
import { proveCarry } from "../ledger/ledger_proof.ts";
import { editsOf, withBranchLocked } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { laneFields } from "../work/move.ts";

/** The text of meta.json once the target is the ledger, as spec-kitty writes it. */
export function flattenedMeta(meta: SourceFile): string {
  return jsonText({ ...jsonOf(meta), coordination_branch: undefined, topology: undefined, flattened: true });
}

function isLedgerFile({ folder }: Mission): (change: Change) => boolean {
  return ({ path }) => LEDGER_FILES.some((name) => path === `${folder}/${name}`);
}

/**
 * The coordination branch as a lane of the landing, or nothing if it need not be merged. If it changed only
 * ledger files and the target changed those too, git would report a conflict, so the closing commit brings
 * its rows instead.
 */
export async function ledgerLane(mission: Mission, target: string): Promise<LaneTip[]> {
  const { repo } = mission;
  const { branch: name, tip } = mission.ledgerBranch();
  if (mission.coordination === null) return [];
  const base = await commonAncestor(repo, [target, tip]);
  if (base === tip) return [];
  const isOnlyRows = base !== null &&
    (await changesBetween(repo, base, target)).some(isLedgerFile(mission)) &&
    (await changesBetween(repo, base, tip)).every(isLedgerFile(mission));
  return isOnlyRows ? [] : [mission.laneAt(name, tip)];
}

/**
 * Carries the coordination branch's new commits to the target, and lists the branch for removal. Returns any reason
 * to keep the branch.
 */
export async function carryLedger(
  context: Context,
  slug: string,
  journal: Journal,
): Promise<{ journal: Journal; kept: Map<string, string> }> {
  const { repo } = context;
  const { ledger: name, carried } = journal.notes ?? {};
  const kept = new Map<string, string>();
  if (typeof name !== "string" || typeof carried !== "string") return { journal, kept };
  const row = journal.lanes.find((lane) => lane.name === name);
  // Wait for writers that read the mission before the landing: they still write to this branch.
  return await withMoveLock(context, branchRef(name), journal.id, async () => {
    const tip = await readRef(repo, branchRef(name));
    if (tip === null) return { journal, kept };
    const problem = tip === carried ? null : await withBranchLocked(
      context,
      journal.target,
      async (reader) => await carry(await reader.readOne(slug, "committed"), journal, { name, carried, tip }),
      journal.target,
    );
    if (problem) {
      context.warn(`${name} is kept: ${problem}.`);
      kept.set(name, problem);
    }
    if (problem || row?.isLeftOut || row?.tip === tip) return { journal, kept };
    const lane = { ...journalLane({ name, tip, hasBranch: true }), state: "landed" as const };
    const lanes = [...journal.lanes.filter((other) => other !== row), lane];
    const next = { ...journal, lanes, notes: { ...journal.notes, carried: tip } };
    await saveAndPinJournal(repo, next);
    return { journal: next, kept };
  });
}

interface LateCommits {
  name: string;
  /** The branch's earlier tip, whose content is already on the target. */
  carried: string;
  tip: string;
}

/** Commits the late rows on the target, with the branch's other changes if possible. Returns why not, or null. */
async function carry(mission: Mission, journal: Journal, late: LateCommits): Promise<string | null> {
  const { repo, context, folder, snapshot } = mission;
  const { id, target } = journal;
  mission.refuseBroken();
  const from = must(snapshot.refs.branch(target));
  const copies = await copiesOf(repo, folder, {
    base: { branch: late.name, tip: late.carried },
    target: { branch: target, tip: from },
    ledger: { branch: late.name, tip: late.tip },
  });
  const files = mergeLedgerFiles(mission, copies, (log) => repeatLateMoves(mission, log, copies.ledger));
  const edits = await editsOf(repo, folder, files);
  const { tree, before, problem } = await withOtherChanges(mission, journal, from, late);

  const isMerged = problem === null && journal.strategy === "merge" &&
    !await isAncestor(repo, late.tip, from);
  const message = addTrailers(`Carry the last commits of ${late.name}`, {
    landing: id,
    original: problem ? [] : [late.tip],
  });
  const draft = { parents: isMerged ? [from, late.tip] : [from], tree, edits, message };
  const commit = must((await writeUserCommits(repo, [draft], await readSignatures(repo)))[0]);
  if (commit.tree === before && !isMerged) return problem;
  const proof = await proveCarry(repo, { branch: target, from, to: commit.oid, folder }, {
    ...late,
    isWhole: problem === null,
  });
  await publish(context, proof, { id, isLanding: true, reason: `carry ${late.name}` });
  return problem;
}

/** Repeats the moves made during the landing, so that they decide the state whatever their timestamps. */
function repeatLateMoves(mission: Mission, merged: EventLog, ledger: Folder): NewEvent[] {
  const known = new Set(mission.log.rows.map(({ key }) => key));
  const log = parseLog(ledger.files.get(LOG), []);
  return [...log.histories.keys()].flatMap((wp): NewEvent[] => {
    const { id, to, actor, laneHead } = must(log.lastEvent(wp));
    if (known.has(id) || merged.stateOf(wp) === to) return [];
    const reason = `Repeats ${id}, which crossed the landing`;
    return [{ ...laneFields(mission, wp, laneHead), to, actor, force: true, reason }];
  });
}

/** Merges the late changes to files other than the ledger's into the target's tree. */
async function withOtherChanges(
  mission: Mission,
  journal: Journal,
  from: string,
  { name, carried, tip }: LateCommits,
): Promise<{ tree: string; before: string; problem: string | null }> {
  const { repo } = mission;
  const commits = await lookUpCommits(repo, [from, carried]);
  const before = must(commits.get(from)).tree;
  const without = (problem: string | null) => ({ tree: before, before, problem });
  if (journal.lanes.some((lane) => lane.name === name && lane.isLeftOut)) {
    return without("the landing left it out");
  }
  const excluded = new Set(journal.claim?.excluded.flatMap((exclusion) => exclusion.commits));
  if ((await readCommits(repo, [tip, `^${carried}`])).some(({ oid }) => excluded.has(oid))) {
    return without("it has gained an excluded commit");
  }
  const edits = (await changesBetween(repo, carried, tip)).filter((change) => !isLedgerFile(mission)(change));
  if (edits.length === 0) return without(null);
  const theirs = must((await writeCommits(repo, [{ parents: [carried], edits }]))[0]).tree;
  const question = { base: must(commits.get(carried)).tree, ours: before, theirs, attributes: before };
  const { isClean, tree, conflicts } = must((await mergeTrees(repo, [question]))[0]);
  return isClean
    ? { tree, before, problem: null }
    : without(`its last commits conflict on ${listed(conflicts)}`);
}
