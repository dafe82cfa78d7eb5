// Notes each lane or target that has been blamed, for `status`. A note lies beside the log that it names.
import type { Repository } from "../git/repository.ts";
import { isOld, stateFormat } from "../store/format.ts";
import { fields, isBoolean, isText, optional } from "../store/shape.ts";
import { exists } from "../system/files.ts";
import { logOf, type Result } from "./results.ts";

/** A check that a lane or the target is known to fail. */
export interface FailedCheck {
  /** Only for a named check: its name. */
  name?: string;
  /** How it failed, such as "exited with 1". */
  outcome: string;
  /** The file with its output. */
  log: string;
  /** Only where `guard` refused the lane. */
  guarded?: true;
}

export const BLAME_NOTE = stateFormat({
  place: "logs/failed-HASH.json",
  version: 1,
  shape: fields({
    tip: isText,
    outcome: isText,
    logName: isText,
    name: optional(isText),
    isGuarded: optional(isBoolean),
  }),
  durable: false,
  holds: "The tip at which a lane or a target failed its check, for `status`.",
  until: "It passes, or `gc`",
  isExpired: isOld,
});

const noteOf = (repo: Repository, target: string, branch: string) =>
  BLAME_NOTE.file(repo, `${target} ${branch}`);

type Branch = { name: string; tip: string };

/** `branch` is a lane of `target`, or the target itself. */
export function saveBlame(
  repo: Repository,
  target: string,
  { name, tip }: Branch,
  { name: check, ...failure }: Pick<Result, "outcome" | "logName"> & {
    name: string | null;
    isGuarded: boolean;
  },
): void {
  noteOf(repo, target, name).write({ tip, ...failure, name: check ?? undefined });
}

/** For a branch that has passed at this tip: the check `only`, or else all. */
export function forgetBlame(
  repo: Repository,
  target: string,
  { name, tip }: Branch,
  only?: { name: string | null },
): void {
  const file = noteOf(repo, target, name);
  const note = file.read();
  if (note?.tip === tip && (!only || only.name === (note.name ?? null))) file.remove();
}

/** Null unless the branch failed at this very tip, and the log is still there. */
export function failedCheckOf(repo: Repository, target: string, { name, tip }: Branch): FailedCheck | null {
  const note = noteOf(repo, target, name).read();
  if (note?.tip !== tip) return null;
  const log = logOf(repo, note);
  return exists(log)
    ? {
      ...note.name && { name: note.name },
      outcome: note.outcome,
      log,
      ...note.isGuarded && { guarded: true },
    }
    : null;
}
