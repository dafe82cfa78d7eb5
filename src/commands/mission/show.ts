// `holdfast mission show`: prints one work package, with its prompt last.
import { type Call, command } from "../../cli/command.ts";
import { showPackage } from "../../library.ts";
import { standingOf } from "../../mission/board/standing.ts";
import { missionCommand } from "../../mission/command.ts";
import type { ShownPackage, ShowPackageOptions } from "../../mission/work/show.ts";
import { printable, short, table } from "../../system/text.ts";
import { PACKAGE, shared } from "../shared.ts";
import { briefLines } from "./package_text.ts";

export const MISSION_SHOW = command({
  name: "mission show",
  summary: "Show a work package: its prompt, its changes and its rejections.",
  operands: PACKAGE,
  flags: shared("mission"),
  examples: [["holdfast mission show WP01", "read what WP01 asks for, and what it has changed"]],
  async run(options: ShowPackageOptions, { spell }: Call) {
    const shown = await showPackage(options);
    return {
      json: shown,
      lines: [
        printable(`${shown.package}  ${shown.title}`).trimEnd(),
        ...table(facts(shown, spell).filter(([, value]) => value !== ""), "  "),
        ...await briefLines(shown),
      ],
    };
  },
});

function facts(shown: ShownPackage, spell: Call["spell"]): string[][] {
  const { state, reason, base, head } = shown;
  const isStopped = state === "blocked" || state === "canceled";
  return [
    ["State", [state, standingOf(shown)].filter((part) => part).join(", ")],
    ["Reason", isStopped ? reason ?? "" : ""],
    ["Built by", shown.builders.join(", ")],
    ["Depends on", Object.entries(shown.dependencyStates).map(([wp, its]) => `${wp} (${its})`).join(", ")],
    ["Needed by", shown.dependents.join(", ")],
    ["Owns", shown.ownedFiles.join(", ")],
    ["File", shown.file ?? ""],
    ["Branch", shown.branch ?? ""],
    ["Worktree", shown.path ?? ""],
    ["Base", short(base ?? "")],
    ["Head", short(head ?? "")],
    ...state === "in_review" ? verdictCommands(shown, spell) : [],
  ];
}

function verdictCommands(shown: ShownPackage, spell: Call["spell"]): string[][] {
  const { mission, package: wp, holder, builders, head } = shown;
  // Only git's user, who gives no --actor, reviews its own work.
  const review = ["--review-ref", "REF", ...holder && !builders.includes(holder) ? ["--actor", holder] : []];
  const move = (...words: string[]): string =>
    spell(missionCommand(mission, ["mission", "move", wp, "--to", ...words, ...review]));
  return [["Approve", move("approved", ...head ? ["--head", head] : [])], [
    "Send back",
    move("in_progress", "--reason", "WHY"),
  ]];
}
