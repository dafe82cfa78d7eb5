// `holdfast mission board`: prints one mission's board or all of them, and may write an HTML page.
import { resolve } from "../deps.ts";
import { existingFolder } from "../git/repository.ts";
import { allBoards, type Board, hasUnknownStates, missionBoard, standingOf } from "../mission/board/board.ts";
import { boardPage } from "../mission/board/board_page.ts";
import { tally } from "../mission/files/states.ts";
import { usageError } from "../system/errors.ts";
import { writeFile } from "../system/files.ts";
import { listed, printable, table } from "../system/text.ts";
import { helpRemedy } from "./arguments.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ text, isOn, common }) => {
  const [mission, html] = [text("mission"), text("html")];
  if (isOn("all") && mission !== undefined) {
    throw usageError("Give --all or --mission, not both.", helpRemedy("mission board"));
  }
  const result = isOn("all") ? await allBoards(common) : await missionBoard({ ...common, mission });
  const boards = "missions" in result ? Object.values(result.missions) : [result];
  const page = html === undefined ? undefined : resolve(existingFolder(common.cwd), html);
  if (page) writeFile(page, boardPage(boards));
  return {
    json: { ...result, html: page },
    lines: "missions" in result ? overview(boards) : boardLines(result),
    summary: [...(boards.length === 0 ? ["There is no mission."] : []), ...(page ? [`Wrote ${page}`] : [])],
  };
};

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
