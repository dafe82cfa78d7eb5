// Rebuilds a journal from the trailers of the landing's commits, where both its file and its pin are lost.
import { readLandingTrailers } from "../audit/trailers.ts";
import { recordedMoves } from "../checkout/move_record.ts";
import { readCommits } from "../git/commits.ts";
import { branchName, HEADS, readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { targetName } from "../repo/target.ts";
import { must } from "../system/errors.ts";
import { type Journal, newJournal } from "./journal.ts";

/** Null where the landing never reached its target. */
export async function journalFromTrailers(repo: Repository, id: string): Promise<Journal | null> {
  const refs = await readRefs(repo);
  const moved = recordedMoves(repo).find((move) => move.id === id)?.ref;
  const name = await targetName(repo, refs, moved && branchName(moved)).catch(() => "");
  const tip = refs.branch(name);
  const matching = tip
    ? await readCommits(repo, [tip], ["--first-parent", "--fixed-strings", `--grep=${id}`])
    : [];
  const commits = matching.filter(({ message }) => readLandingTrailers(message)?.landing === id);
  const before = commits.at(-1)?.parents[0];
  if (before === undefined) return null;

  const marks = commits.map(({ message }) => must(readLandingTrailers(message)));
  const originals = new Set(marks.flatMap(({ original, covers }) => [...original, ...covers]));
  const lanes = [...refs.under(HEADS)].filter(([, oid]) => originals.has(oid))
    .map(([name, tip]) => ({ name, tip, hasBranch: true }));
  const strategy = commits.some(({ parents }) => parents.length > 1)
    ? "merge"
    : originals.size > lanes.length
    ? "rebase"
    : "squash";
  // Without the claim, the commits cannot be verified against it, so the lanes are left to `clean`.
  const request = { selection: lanes.map((lane) => lane.name), exclude: [], allowPatches: [], keep: true };
  const journal = newJournal({ name, tip: before }, strategy, request, lanes);
  return { ...journal, id, phase: "publishing", candidate: must(commits[0]).oid };
}
