// The only way to write a mission's files: one verified commit on the ledger or the target, made under that
// branch's move lock. If the branch is missing, the write is refused.
import { proveNewBranches } from "../../claim/branch_proof.ts";
import { subjectOf } from "../../git/commits.ts";
import { readSignatures } from "../../git/identity.ts";
import { writeObject } from "../../git/objects.ts";
import { branchRef } from "../../git/refs.ts";
import type { Repository } from "../../git/repository.ts";
import { type Edit, writeUserCommits } from "../../git/write_commits.ts";
import {
  createBranches,
  finishInterruptedMove,
  hasInterruptedMove,
  publish,
  withMoveLock,
} from "../../publish/publish.ts";
import type { Adopted } from "../../publish/sync.ts";
import type { Context } from "../../repo/context.ts";
import { must, refusal, remedy } from "../../system/errors.ts";
import { decode, encode, listed, randomId } from "../../system/text.ts";
import type { FileTexts } from "../files/file_names.ts";
import type { BranchPlace, Mission } from "../mission.ts";
import { type ChosenMission, MissionReader } from "../reader.ts";
import { proveLedgerMove } from "./ledger_proof.ts";

export interface Write {
  message: string;
  files: FileTexts;
  /** Uncommitted files of the user's to include in the commit, exactly as the checkout has them. */
  adopted?: Adopted[];
  /** The issues whose rows may change. */
  issues?: string[];
}

/** What a writer gets while it holds the branch's lock. */
export interface Writer {
  /** The mission as committed. For `adopting`, the same as `working`. */
  mission: Mission;
  /** The mission with the checkouts' uncommitted edits. */
  working: Mission;
  /** Commits the files, and returns the commit. Returns null if they already have that content. */
  commit(write: Write): Promise<string | null>;
}

/** Which branch to write. `adopting` is the target, with the user's uncommitted files included. */
export type BranchToWrite = "ledger" | "target" | "adopting";

/** Locks the branch that `side` names, reads the mission again, and runs `work` under that lock. */
export async function withWriter<T>(
  { reader: first, slug }: ChosenMission,
  side: BranchToWrite,
  work: (writer: Writer) => T | Promise<T>,
): Promise<T> {
  const { context } = first;
  const branchToWrite = (mission: Mission): BranchPlace => {
    const ledger = mission.ledgerBranch();
    return side === "ledger" ? ledger : mission.homeBranch();
  };
  const view = side === "adopting" ? "working" : "committed";
  let { branch } = branchToWrite(await first.readOne(slug, view));
  for (;;) {
    const outcome = await withBranchLocked(context, branch, async (reader) => {
      const working = await reader.readOne(slug, "working");
      const isClean = working.home.uncommitted.length === 0 && !working.ledger?.uncommitted.length;
      const mission = isClean || view === "working" ? working : await reader.readOne(slug, view);
      mission.refuseBroken();
      working.refuseBroken();
      const place = branchToWrite(mission);
      // A landing made the target the ledger while this writer waited, so lock that branch instead.
      if (place.branch !== branch) return place.branch;
      const commit: Writer["commit"] = (write) => commitWrite(mission, working, place, write);
      return { result: await work({ mission, working, commit }) };
    });
    if (typeof outcome !== "string") return outcome.result;
    branch = outcome;
  }
}

/** Runs `work` under the move lock of `branch`, after finishing any interrupted move of it. */
export function withBranchLocked<T>(
  context: Context,
  branch: string,
  work: (reader: MissionReader) => Promise<T>,
  fallbackTarget?: string,
): Promise<T> {
  const [ref, id] = [branchRef(branch), randomId()];
  return withMoveLock(context, ref, id, async () => {
    const reader = await MissionReader.open(context, fallbackTarget);
    if (hasInterruptedMove(context.repo, ref, reader.worktrees)) {
      await finishInterruptedMove(context, ref, id);
    }
    return await work(reader);
  });
}

async function commitWrite(
  mission: Mission,
  working: Mission,
  place: BranchPlace,
  write: Write,
): Promise<string | null> {
  refuseUncommitted(working, place.branch, Object.keys(write.files));
  const changed = Object.entries(write.files).filter(([name, text]) => {
    const file = mission.files.get(name);
    return !file || decode(file.bytes) !== text;
  });
  if (changed.length === 0 && !write.adopted?.length) return null;
  if (!mission.snapshot.refs.branch(place.branch)) await startLedger(mission.repo, place.branch, place.tip);
  const files = Object.fromEntries(changed);
  return await commitFiles(mission.context, place, mission.folder, { ...write, files });
}

/** Refuses where the checkout of `branch` has uncommitted changes to any of the named files. */
export function refuseUncommitted(working: Mission, branch: string, names: readonly string[]): void {
  const folder = [working.home, working.ledger].find((side) => side?.place.branch === branch);
  const edited = names.filter((name) => folder?.uncommitted.includes(name));
  if (edited.length === 0) return;
  const paths = listed(edited.map((name) => `${working.folder}/${name}`));
  throw refusal(
    "in-the-way",
    `In ${folder?.place.checkout?.path}, uncommitted changes are in the way: ${paths}.`,
    remedy("Commit those changes, then run the same command again."),
  );
}

export async function startLedger(repo: Repository, branch: string, tip: string): Promise<void> {
  const proof = await proveNewBranches(repo, [{ name: branch, tip }]);
  await createBranches(repo, proof, "holdfast: start the ledger");
}

/** Stores the texts as blobs, and returns the edits that put them into `folder`. */
export function editsOf(repo: Repository, folder: string, files: FileTexts): Promise<Edit[]> {
  return Promise.all(
    Object.entries(files).map(async ([name, text]) => (
      { path: `${folder}/${name}`, to: `100644 ${await writeObject(repo, "blob", encode(text))}` }
    )),
  );
}

/** Builds, verifies and publishes one commit. The caller must hold the branch's move lock. */
export async function commitFiles(
  context: Context,
  { branch, tip }: BranchPlace,
  folder: string,
  { message, files, adopted = [], issues }: Write,
): Promise<string> {
  const { repo } = context;
  const [who, written] = await Promise.all([readSignatures(repo), editsOf(repo, folder, files)]);
  const edits = [...adopted, ...written];
  const draft = { parents: [tip], edits, message: `${message}\n` };
  const { oid } = must((await writeUserCommits(repo, [draft], who))[0]);
  const paths = edits.map(({ path }) => path);
  const proof = await proveLedgerMove(repo, { branch, from: tip, to: oid, folder, paths, issues });
  await publish(context, proof, { id: randomId(), isLanding: false, reason: subjectOf(draft), adopted });
  return oid;
}

/** The actor to record in an event: `given`, else git's user name. */
export async function actorOf(repo: Repository, given?: string): Promise<string> {
  return given?.trim() || (await readSignatures(repo)).author.replace(/ ?<.*$/, "");
}
