// `holdfast mission show`: prints one work package, with its prompt last.
import { type Call, command } from "../../cli/command.ts";
import { type ShownPackage, showPackage, type ShowPackageOptions } from "../../library.ts";
import { standingOf } from "../../mission/board/standing.ts";
import { missionCommand } from "../../mission/command.ts";
import { printable, short, table } from "../../system/text.ts";
import { PACKAGE, shared } from "../shared.ts";

export const MISSION_SHOW = command({
  name: "mission show",
  summary: "Show a work package: its prompt, its changes and its rejections.",
  operands: PACKAGE,
  flags: shared("mission"),
  examples: [["holdfast mission show WP01", "read what WP01 asks for, and what it has changed"]],
  async run(options: ShowPackageOptions, { spell }: Call) {
    const shown = await showPackage(options);
    const { describeRejection } = await import("../../mission/files/rejections.ts");
    const { commits, changes, mergedFiles, uncommitted, rejections, prompt } = shown;
    const section = (title: string, rows: string[][]): string[] =>
      rows.length > 0 ? ["", title, ...table(rows, "  ")] : [];
    return {
      json: shown,
      lines: [
        printable(`${shown.package}  ${shown.title}`).trimEnd(),
        ...table(facts(shown, spell).filter(([, value]) => value !== ""), "  "),
        ...section("Commits:", commits.map(({ oid, subject }) => [short(oid), subject])),
        ...section(
          "Changed since the base:",
          changes.map((
            { change, path, isOwned },
          ) => [change, path, isOwned ? "" : "not among its owned files"]),
        ),
        ...section("Merged from two sides:", mergedFiles.map((path) => [path])),
        ...section("Uncommitted:", uncommitted.map((path) => [path])),
        ...section(
          "Rejections:",
          rejections.map((one) => [one.at.slice(0, 10), short(one.commit ?? ""), describeRejection(one)]),
        ),
        ...prompt === "" ? [] : ["", prompt],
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

function verdictCommands({ mission, package: wp, holder }: ShownPackage, spell: Call["spell"]): string[][] {
  const review = ["--review-ref", "REF", "--actor", holder ?? ""];
  const move = (...words: string[]): string =>
    spell(missionCommand(mission, ["mission", "move", wp, "--to", ...words, ...review]));
  return [["Approve", move("approved")], ["Send back", move("in_progress", "--reason", "WHY")]];
}
