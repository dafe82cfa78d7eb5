// `holdfast mission board`: prints one mission's board or all of them, and may write an HTML page.
import { command } from "../../cli/command.ts";
import { helpRemedy } from "../../cli/unknown_command.ts";
import { resolve } from "../../deps.ts";
import { allBoards, missionBoard } from "../../library.ts";
import type { Board } from "../../mission/board/board.ts";
import { hasUnknownStates, standingOf } from "../../mission/board/standing.ts";
import { tally } from "../../mission/files/states.ts";
import type { MissionOptions } from "../../mission/reader.ts";
import { usageError } from "../../system/errors.ts";
import { listed, printable, table } from "../../system/text.ts";
import { shared } from "../shared.ts";

export const MISSION_BOARD = command({
  name: "mission board",
  summary: "Show a mission's states, holders, lanes and progress.",
  flags: {
    all: "List every mission.",
    html: { value: "FILE", completes: "file", help: "Also write the board as a self-contained page." },
    ...shared("mission"),
  },
  examples: [
    ["holdfast mission board", "see where the open mission stands"],
    ["holdfast mission board --html board.html", "write a page with the lane graph"],
  ],
  async run({ all, html, ...options }: MissionOptions & { all?: boolean; html?: string }) {
    if (all && options.mission !== undefined) {
      throw usageError("Give --all or --mission, not both.", helpRemedy("mission board"));
    }
    const result = all ? await allBoards(options) : await missionBoard(options);
    const boards = "missions" in result ? Object.values(result.missions) : [result];
    const page = html === undefined ? undefined : await writePage(boards, html, options.cwd);
    return {
      json: { ...result, html: page },
      lines: "missions" in result ? overview(boards) : boardLines(result),
      summary: [...(boards.length === 0 ? ["There is no mission."] : []), ...(page ? [`Wrote ${page}`] : [])],
    };
  },
});

async function writePage(boards: Board[], file: string, cwd: string | undefined): Promise<string> {
  const { existingFolder } = await import("../../git/repository.ts");
  const { boardPage } = await import("../../mission/board/board_page.ts");
  const { writeFile } = await import("../../system/files.ts");
  const page = resolve(existingFolder(cwd), file);
  writeFile(page, boardPage(boards));
  return page;
}

function overview(boards: Board[]): string[] {
  return table(
    boards.map((board) =>
      hasUnknownStates(board)
        ? [board.mission, "?".padStart(4), "cannot be read"]
        : [board.mission, `${Math.floor(board.progress)}%`.padStart(4), tally(board.counts)]
    ),
  );
}

function boardLines(board: Board): string[] {
  const { mission, target, progress, packages, ready, lanes, openIssues, next } = board;
  const after = (names: string[]): string => names.length > 0 ? `after ${names.join(", ")}` : "";
  const sections = [
    [printable(`${mission} -> ${target ?? "?"}: ${progress}% (${tally(board.counts)})`)],
    table(
      Object.entries(packages).map((
        [id, found],
      ) => [id, found.state, found.lane ?? "-", found.title, after(found.dependencies), standingOf(found)]),
      "  ",
    ),
    Object.entries(packages).flatMap(([id, { reason }]) => reason ? printable(`  ${id}: ${reason}`) : []),
    table(
      lanes.map((lane) => [lane.id, `${lane.progress}%`, lane.packages.join(" "), after(lane.dependsOn)]),
      "  ",
    ),
    [
      ...(ready.length > 0 ? [`Ready: ${listed(ready, 20)}`] : []),
      ...(openIssues.length > 0 ? [`Open verdicts: ${listed(openIssues)}`] : []),
      ...(board.heldUpBy ? [printable(`Held up: ${board.heldUpBy.replace(/\s*\n\s*/g, " ")}`)] : []),
      ...(next ? [`Next: ${next}`] : []),
    ],
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, at) => at > 0 ? ["", ...lines] : lines);
}
