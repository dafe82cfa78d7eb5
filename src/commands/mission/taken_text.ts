// What `mission start` and `mission next` print: the worktree's path, the prompt, and the commands that come next.
import type { Outcome } from "../../cli/command.ts";
import { missionCommand } from "../../mission/command.ts";
import type { NextPackage } from "../../mission/work/next.ts";
import { type Remedy, sentence } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { resolutionLines } from "../landing_text.ts";
import { briefLines } from "./package_text.ts";

/** `actor` is the name that the user gave, if any. The printed commands repeat it. */
export async function takenOutcome(taken: NextPackage, actor: string | undefined): Promise<Outcome> {
  const { mission: slug, package: wp, state, branch, path, merged, head, ownedFiles } = taken;
  const move = (...words: string[]): Remedy =>
    sentence(
      "  ",
      missionCommand(slug, ["mission", "move", wp, "--to", ...words, ...actor ? ["--actor", actor] : []]),
    );
  const steps = state === "in_progress"
    ? ["Commit its work in its worktree. Then:", move("for_review")]
    : state === "in_review"
    ? [
      "Approve it or send it back, with REF and TEXT filled in:",
      move("approved", ...head ? ["--head", head] : [], "--review-ref", "REF"),
      move("in_progress", "--review-ref", "REF", "--reason", "TEXT"),
    ]
    : [];
  return {
    json: taken,
    lines: path === null ? [] : [path],
    summary: [
      ...merged.length > 0 ? [`Merged in ${listed(merged)}.`] : [],
      ...resolutionLines(taken.resolutions),
      `${wp} is ${state}${branch === null ? "" : `, on ${branch}`}.`,
      ...ownedFiles.length > 0 ? [`It owns ${listed(ownedFiles, 20)}.`] : [],
      ...steps.length > 0 ? [...await briefLines(taken), "", ...steps] : [],
    ],
  };
}
