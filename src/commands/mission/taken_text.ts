// What `mission start` and `mission next` print: the worktree's path, and the commands that come next.
import type { Outcome } from "../../cli/command.ts";
import { missionCommand } from "../../mission/command.ts";
import type { NextPackage } from "../../mission/work/next.ts";
import { type Remedy, sentence } from "../../system/errors.ts";
import { listed, printable } from "../../system/text.ts";
import { resolutionLines } from "../landing_text.ts";

/** `actor` is the name that the user gave, if any. The printed commands repeat it. */
export async function takenOutcome(taken: NextPackage, actor: string | undefined): Promise<Outcome> {
  const { describeRejection } = await import("../../mission/files/rejections.ts");
  const { mission: slug, package: wp, state, branch, path, merged, rejection } = taken;
  const command = (...words: string[]): Remedy => sentence("  ", missionCommand(slug, ["mission", ...words]));
  const move = (...words: string[]): Remedy =>
    command("move", wp, "--to", ...words, ...actor ? ["--actor", actor] : []);
  const steps = state === "in_progress"
    ? ["To read what it asks for:", command("show", wp), "Commit its work there. Then:", move("for_review")]
    : state === "in_review"
    ? [
      "To read what it asks for, and what was changed:",
      command("show", wp),
      "Then approve it or send it back, with REF and TEXT filled in:",
      move("approved", "--review-ref", "REF"),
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
      ...rejection ? [printable(`It was ${describeRejection(rejection)}`)] : [],
      ...steps,
    ],
  };
}
