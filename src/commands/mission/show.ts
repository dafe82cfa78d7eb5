// `holdfast mission show`: prints one work package, with its prompt last.
import { command } from "../../cli/command.ts";
import { showPackage } from "../../library.ts";
import { standingOf } from "../../mission/board/standing.ts";
import { missionCommand } from "../../mission/command.ts";
import type { ShownPackage, ShowPackageOptions } from "../../mission/work/show.ts";
import { printable, short, table } from "../../system/text.ts";
import { PACKAGE, shared } from "../shared.ts";

export const MISSION_SHOW = command({
  name: "mission show",
  summary: "Show a work package: its prompt, its changes and its rejections.",
  operands: PACKAGE,
  flags: shared("mission"),
  examples: [["holdfast mission show WP01", "read what WP01 asks for, and what it has changed"]],
  async run(options: ShowPackageOptions) {
    const shown = await showPackage(options);
    const { describeRejection } = await import("../../mission/files/rejections.ts");
    const { commits, changes, mergedFiles, uncommitted, rejections, prompt } = shown;
    const section = (title: string, rows: string[][]): string[] =>
      rows.length > 0 ? ["", title, ...table(rows, "  ")] : [];
    return {
      json: shown,
      lines: [
        printable(`${shown.package}  ${shown.title}`).trimEnd(),
        ...table(facts(shown).filter(([, value]) => value !== ""), "  "),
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

function facts(shown: ShownPackage): string[][] {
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
    ...state === "in_review" ? verdictCommands(shown) : [],
  ];
}

function verdictCommands({ mission: slug, package: wp, holder }: ShownPackage): string[][] {
  const move = (...words: string[]): string =>
    missionCommand(
      { slug },
      "mission",
      "move",
      wp,
      "--to",
      ...words,
      "--review-ref",
      "REF",
      "--actor",
      holder ?? "",
    );
  return [["Approve", move("approved")], ["Send back", move("in_progress", "--reason", "WHY")]];
}
