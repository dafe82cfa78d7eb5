// Saving and finding journals. Each is kept twice: in a file, and in the message of a commit under
// refs/holdfast/. That commit, the pin, has the landing's commits as parents, so `git gc` keeps them.
import fs from "node:fs";
import { dirname } from "../deps.ts";
import { lookUpCommits } from "../git/commits.ts";
import { emptyTree, missingObjects, writeObject } from "../git/objects.ts";
import { lines } from "../git/process.ts";
import { readRefs, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type RefUpdate, updateRefs } from "../git/write_refs.ts";
import type { Context } from "../repo/context.ts";
import { resolveState } from "../resolver.ts";
import { parseState, type StateFile } from "../store/state_file.ts";
import { refusal, remedy } from "../system/errors.ts";
import { makeFolderDurably } from "../system/flush.ts";
import { listed, quote, short } from "../system/text.ts";
import { type Ending, JOURNAL, type Journal } from "./journal.ts";
import { journalFromTrailers } from "./journal_from_trailers.ts";
import { toPartlyUndone, withClaimedLanes } from "./transitions.ts";

export interface FoundJournal {
  journal: Journal;
  source: "state-file" | "refs";
}

const PINS = "refs/holdfast/";
const PIN_STATES = ["open", "landed", "dropped", "aborted", "undone"] as const;
type PinState = typeof PIN_STATES[number];
const PIN_SUBJECT = "holdfast keeps these commits for a landing";

const pinRef = (state: PinState, id: string): string => `${PINS}${state}/${id}`;

function journalFile(repo: Repository, id: string, isOpen: boolean): StateFile<Journal> {
  return JOURNAL.file(repo, isOpen ? "open" : "closed", id);
}

/** Saves the file alone. That is enough where the journal names no commit that its pin lacks. */
export function saveJournalFile(repo: Repository, journal: Journal): void {
  journalFile(repo, journal.id, true).write(journal);
}

function pinnedCommits(journal: Journal): string[] {
  const { before, candidate, lanes, request, resolutions, conflict, undo, review } = journal;
  const pushed = review?.offer;
  return [
    ...new Set([
      before,
      ...candidate ? [candidate] : [],
      ...journal.earlier.map(({ after }) => after),
      ...[...lanes, ...request.exclude, ...request.update ?? []].map(({ tip }) => tip),
      ...resolutions.map(({ commit }) => commit),
      ...journal.claim?.lanes.flatMap(({ restoration }) => restoration?.keeper ?? []) ?? [],
      ...conflict ? [conflict.ours, conflict.theirs] : [],
      ...conflict?.ruling?.keeper ? [conflict.ruling.keeper] : [],
      ...undo ? [undo.from, undo.to] : [],
      ...journal.keepers ?? [],
      ...pushed ? [pushed.candidate, ...pushed.lanes.map(({ tip }) => tip)] : [],
      ...pushed?.resolutions.map(({ commit }) => commit) ?? [],
    ]),
  ];
}

/** Pins the landing's commits and its journal as it now stands, then saves the journal. */
export async function saveAndPinJournal(repo: Repository, journal: Journal): Promise<void> {
  const signature = `holdfast <holdfast> ${Math.floor(Date.now() / 1000)} +0000`;
  const header = [
    `tree ${emptyTree(repo)}`,
    ...pinnedCommits(journal).map((oid) => `parent ${oid}`),
    `author ${signature}`,
    `committer ${signature}`,
  ];
  const [pin] = await Promise.all([
    writeObject(repo, "commit", `${lines(header)}\n${PIN_SUBJECT}\n\n${JSON.stringify(journal)}\n`),
    writeObject(repo, "tree", ""),
  ]);
  // Only an undo opens a landing that has ended.
  await movePin(repo, journal.id, "open", pin, journal.undo ? ["landed", "dropped"] : []);
  saveJournalFile(repo, journal);
  journalFile(repo, journal.id, false).remove();
}

async function movePin(
  repo: Repository,
  id: string,
  to: PinState,
  pin: string,
  from: PinState[],
): Promise<void> {
  const deletions = from.map((state): RefUpdate => ({ verb: "delete", ref: pinRef(state, id) }));
  await updateRefs(repo, [{ verb: "update", ref: pinRef(to, id), oid: pin }, ...deletions]);
}

/** Ends a landing, and returns its last journal. `refs` must have been read since the landing was last recorded. */
export async function closeLanding(
  repo: Repository,
  journal: Journal,
  ending: Ending,
  refs?: Refs,
): Promise<Journal> {
  const { id } = journal;
  const pins = refs ?? await readRefs(repo, PIN_STATES.map((state) => pinRef(state, id)));
  const held = PIN_STATES.filter((state) => pins.tips.has(pinRef(state, id)));
  const pin = held[0] && pins.tips.get(pinRef(held[0], id));
  if (pin) await movePin(repo, id, ending, pin, held.filter((state) => state !== ending));
  const ended = { ...journal, ending, endedAt: new Date().toISOString() };
  saveJournalFile(repo, ended);
  const closed = journalFile(repo, id, false).path;
  makeFolderDurably(dirname(closed));
  fs.renameSync(journalFile(repo, id, true).path, closed);
  return ended;
}

/** After a publish that was refused: puts back the journal that was on disk before, if there was one. */
export async function restoreJournal(
  repo: Repository,
  id: string,
  saved: Journal | undefined,
): Promise<void> {
  if (!saved) await forgetLandings(repo, [id]);
  else if (saved.ending === null) await saveAndPinJournal(repo, saved);
  else await closeLanding(repo, { ...saved, undoLanes: undefined }, saved.ending);
}

/** Deletes the journals and pins of landings: one that was refused after it was recorded, or those that have expired. */
export async function forgetLandings(repo: Repository, ids: string[]): Promise<void> {
  const pins = await readRefs(repo, [PINS]);
  const refs = ids.flatMap((id) => PIN_STATES.map((state) => pinRef(state, id))).filter((ref) =>
    pins.tips.has(ref)
  );
  await updateRefs(repo, refs.map((ref) => ({ verb: "delete", ref })));
  for (const id of ids) [true, false].forEach((isOpen) => journalFile(repo, id, isOpen).remove());
}

/** The landing `id`, from its journal, else from its pin, else from the trailers of its commits. */
export async function findLanding(context: Context, id: string, refs?: Refs): Promise<FoundJournal | null> {
  const { repo } = context;
  if (!/^[a-z0-9]+$/.test(id)) return null;
  const isOpen = journalFile(repo, id, true).exists();
  const found = await resolveState(context, {
    file: journalFile(repo, id, isOpen),
    fromFile: (journal) => journal,
    fromRefs: async () =>
      await readPin(repo, id, refs ?? await readRefs(repo, [PINS])) ??
        (isOpen ? await journalFromTrailers(repo, id) : null),
  });
  return found.source === "fresh" ? null : { journal: found.state, source: found.source };
}

export async function findJournal(context: Context, id: string, refs?: Refs): Promise<Journal | undefined> {
  return (await findLanding(context, id, refs))?.journal;
}

async function readPin(repo: Repository, id: string, refs: Refs): Promise<Journal | null> {
  const state = PIN_STATES.find((candidate) => refs.tips.has(pinRef(candidate, id)));
  const pin = state && refs.tips.get(pinRef(state, id));
  if (!state || !pin) return null;
  const message = (await lookUpCommits(repo, [pin])).get(pin)?.message ?? "";
  const journal =
    parseState(message.slice(message.indexOf("\n\n")), pinRef(state, id), JOURNAL.definition).state;
  if (!journal) return null;
  if (state !== "landed" && state !== "dropped") {
    return { ...journal, ending: state === "open" ? null : state };
  }
  const landed = state === "landed" ? { state, reason: "" } : {};
  const finished = withClaimedLanes(journal, ({ name }) => ({ ...landed, kept: !!refs.lane(name) }));
  return { ...finished.undo ? toPartlyUndone(finished) : finished, ending: state };
}

/** The open landings, or all, newest first. */
export async function listLandings(context: Context, refs: Refs, which: "open" | "all"): Promise<Journal[]> {
  const folders = which === "open" ? ["open"] : ["open", "closed"];
  const files = folders.flatMap((folder) => JOURNAL.files(context.repo, folder));
  const states = which === "open" ? ["open"] : PIN_STATES;
  const ids = new Set([
    ...files.flatMap(({ blanks }) => blanks),
    ...states.flatMap((state) => [...refs.under(`${PINS}${state}/`).keys()]),
  ]);
  const journals: Journal[] = [];
  for (const id of ids) {
    const journal = await findJournal(context, id, refs);
    if (journal && (which === "all" || journal.ending === null)) journals.push(journal);
  }
  return journals.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}

/** Refuses to resume a landing whose commits the repository no longer has. */
export async function refuseVanishedCommits(repo: Repository, journal: Journal): Promise<void> {
  const missing = await missingObjects(repo, pinnedCommits(journal));
  if (missing.length === 0) return;
  const path = journalFile(repo, journal.id, journal.ending === null).path;
  throw refusal(
    "unknown-commits",
    `The journal ${path} names commits that are not in this repository: ${listed(missing.map(short))}.`,
    remedy("Restore those commits, from a remote or a backup, and run the same command again."),
    remedy(`mv ${quote(path)} ${quote(`${path}.aside`)}`, "sets the journal aside; then land the lanes anew"),
  );
}
