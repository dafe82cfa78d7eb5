// Tells the errors that an agent can mend from those that pause the run, and words them for the agent.
import type { ErrorCode } from "../system/error_codes.ts";
import { explained } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { isRecord } from "../system/text.ts";
import type { Problem, TaskState } from "../tasks/record.ts";

/** How much of a check's log the agent is given. It may be unable to read the file. */
export const LOG_LINES = 80;

/** The task's state, and what the agent is asked to do. The errors' own remedies are for people, and offer waivers. */
const OF_THE_TASK: Partial<Record<ErrorCode, [TaskState, string]>> = {
  "check-failed": ["check-failed", "Fix the cause."],
  guarded: ["guarded", "Put those files back as the target has them, and make the code pass with them."],
  conflict: ["conflict", ""],
  "conflict-markers": ["conflict", "Resolve those conflicts."],
  "taken-back": ["refused", "Make those changes again. They are others' work."],
  "dirty-lane": ["refused", "Finish that, and leave the lane on its branch."],
  "hook-failed": ["refused", "Fix the cause, and commit the work yourself."],
  "bad-config": ["refused", "Fix the file."],
  "rebase-differs": ["refused", "Rebase the lane on the target."],
};

/** What the agent is told of the error. Throws the error where the task is not at fault. */
export function problemOf(thrown: unknown): Problem {
  const error = explained(thrown);
  const { check } = error.details;
  const known = OF_THE_TASK[error.code];
  if (!known || (isRecord(check) && check.targetWasFailing)) throw error;
  const [state, request] = known;
  const log = isRecord(check) && typeof check.log === "string" && exists(check.log) ? check.log : null;
  // The message has only the log's last few lines.
  const message = log ? error.message.replace(tailOf(log), () => tailOf(log, LOG_LINES)) : error.message;
  return { state, text: `${message}\n${request}`.trimEnd() };
}

export interface Briefing {
  prompt: string;
  attempt: number;
  attempts: number;
  problem?: Problem;
  conflict?: string;
  wasCutShort: boolean;
}

/** A first turn gets the task's prompt alone. */
export function promptFor({ prompt, attempt, attempts, problem, conflict, wasCutShort }: Briefing): string {
  const parts = [
    // The conflict that is open in the lane takes the place of the landing's.
    problem && !(conflict && problem.state === "conflict") &&
    `The last turn's work was not taken:\n\n${problem.text}`,
    conflict && `A merge is open in this folder:\n\n${conflict}\n\n` +
      "Keep what both sides meant, and never take one side's file whole. Do not abort or commit the merge.",
    wasCutShort && "An earlier turn was cut short.",
  ].filter((part) => typeof part === "string");
  if (parts.length === 0) return prompt;
  const heading =
    `This is attempt ${attempt} of ${attempts} at the task above. The work so far is in this folder.`;
  return `${[prompt.trimEnd(), "---", heading, ...parts].join("\n\n")}\n`;
}
