// Renders boards as one HTML page, with no script and no outside resource.
import { count, printable } from "../../system/text.ts";
import { describeProblem } from "../files/source_file.ts";
import { STATES } from "../files/states.ts";
import type { Board, BoardLane } from "./board.ts";
import { hasUnknownStates, standingOf } from "./standing.ts";

/** Trusted HTML. Any other value put into a `markup` template is escaped. */
class Markup {
  constructor(readonly source: string) {}
}

type MarkupPart = Markup | string | number | MarkupPart[];

function rendered(part: MarkupPart): string {
  if (Array.isArray(part)) return part.map(rendered).join("");
  if (part instanceof Markup) return part.source;
  return printable(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function markup(strings: TemplateStringsArray, ...parts: MarkupPart[]): Markup {
  return new Markup(strings.map((text, at) => text + rendered(parts[at] ?? "")).join(""));
}

const STYLE = new Markup(`
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2330; --soft: #5b6577; --line: #d5dae3 }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181f; --card: #1e242e; --ink: #e6eaf0; --soft: #9aa5b6; --line: #39424f }
}
.planned, .canceled { --state: #8490a3 } .claimed, .in_progress { --state: #2f7de1 } .blocked { --state: #d9463e }
.for_review, .in_review { --state: #c98a06 } .approved { --state: #12a0a0 } .done { --state: #2b9a4b }
body { margin: 0 auto; padding: 24px; max-width: 1400px; background: var(--page); color: var(--ink);
  font: 15px/1.4 system-ui, sans-serif; overflow-wrap: anywhere }
article + article { margin-top: 40px; padding-top: 24px; border-top: 1px solid var(--line) }
h1 { margin: 0; font-size: 24px } h2 { margin: 28px 0 10px; font-size: 17px }
h3 { margin: 0; padding-bottom: 6px; font-size: 13px; border-bottom: 3px solid var(--state) }
p { margin: 6px 0 } small, .soft { color: var(--soft) } small { display: block; margin-top: 4px }
progress { width: min(360px, 70%); margin-right: 8px; accent-color: #2b9a4b }
.problem { padding: 8px 12px; border-left: 4px solid #d9463e; background: var(--card) }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 12px }
ul { margin: 0; padding: 0; list-style: none }
li { margin-top: 8px; padding: 8px 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--card);
  font-size: 14px }
.standing { font-size: 13px; font-weight: 600; color: var(--state) }
.ready { --state: #2b9a4b; border-color: var(--state) }
.reason { padding-left: 8px; border-left: 3px solid #d9463e; font-size: 13px }
.graph { overflow-x: auto } svg { display: block; font-size: 13px; fill: var(--ink) }
.lane { fill: var(--card); stroke: var(--line) } circle { fill: var(--state) } svg .soft { fill: var(--soft) }
.edge { fill: none; stroke: var(--soft); stroke-width: 1.5 } .back { stroke-dasharray: 5 4 }
`);

/** A page with each mission's board and lane graph. */
export function boardPage(boards: readonly Board[]): string {
  const title = boards.length === 1 ? boards[0]?.title ?? "" : count(boards.length, "mission");
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${STYLE}</style>
${boards.length > 0 ? boards.map(article) : markup`<p>There is no mission.</p>`}
</html>
`.source;
}

function article(board: Board, position: number): Markup {
  const notes = [...board.problems.map(describeProblem), ...board.warnings];
  const facts = [
    board.mission,
    `lands on ${board.target ?? "no known target"}`,
    ...(board.acceptedAt ? [`accepted ${board.acceptedAt.slice(0, 10)}`] : []),
    ...(board.openIssues.length > 0 ? [`open verdicts: ${board.openIssues.join(", ")}`] : []),
  ];
  const head = markup`<h1>${board.title}</h1><p class="soft">${facts.join(" · ")}</p>
${notes.map((note) => markup`<p class="problem">${note}</p>`)}`;
  if (hasUnknownStates(board)) return markup`<article>${head}</article>\n`;
  const lanes = board.lanes.length > 0 && laneGraph(board, `arrow${position}`);
  return markup`<article>${head}
<p><progress max="100" value="${board.progress}" aria-label="Progress"></progress><b>${board.progress}%</b></p>
${board.ready.length > 0 ? markup`<p>Ready to start: <b>${board.ready.join(", ")}</b></p>` : ""}
<h2>Packages</h2><div class="columns">${columns(board)}</div>
${lanes ? markup`<h2>Lanes</h2><div class="graph">${lanes}</div>` : ""}
</article>\n`;
}

function columns({ packages, counts, ready }: Board): Markup[] {
  const shown = STATES.filter((state) =>
    counts[state] > 0 || !["claimed", "blocked", "canceled"].includes(state)
  );
  return shown.map((state) => {
    const cards = Object.entries(packages).filter(([, found]) => found.state === state).map(([id, found]) => {
      const after = found.dependencies.length > 0 ? `after ${found.dependencies.join(", ")}` : null;
      const details = [found.lane, after, found.holder ? null : found.actor].filter((detail) => detail);
      const standing = standingOf(found);
      return markup`<li${ready.includes(id) ? markup` class="ready"` : ""}><b>${id}</b> ${found.title}
${standing && markup`<p class="standing">${standing}</p>`}
${found.reason === null ? "" : markup`<p class="reason">${found.reason}</p>`}<small>${
        details.join(" · ")
      }</small></li>`;
    });
    return markup`<section class="${state}"><h3>${state} <span class="soft">${cards.length}</span></h3>
<ul>${cards}</ul></section>`;
  });
}

const BOX = { width: 190, head: 36, row: 20, gapX: 70, gapY: 16, margin: 2 };

interface Box {
  lane: BoardLane;
  x: number;
  y: number;
  height: number;
}

/** Draws the lanes as SVG, one column a group. An arrow that skips a column or points back runs below the boxes. */
function laneGraph({ lanes, packages }: Board, arrow: string): Markup {
  const filled: number[] = [];
  const boxes = lanes.map((lane): Box => {
    const [y, height] = [filled[lane.group] ?? BOX.margin, BOX.head + BOX.row * lane.packages.length];
    filled[lane.group] = y + height + BOX.gapY;
    return { lane, x: BOX.gapX / 2 + lane.group * (BOX.width + BOX.gapX), y, height };
  });
  let floor = Math.max(...boxes.map(({ y, height }) => y + height)) + BOX.gapY / 2;
  const edges = boxes.flatMap((to) =>
    boxes.filter(({ lane }) => to.lane.dependsOn.includes(lane.id)).map((from) => {
      const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + from.height / 2, to.x, to.y + to.height / 2];
      const [steps, bend] = [to.lane.group - from.lane.group, BOX.gapX / 2];
      if (steps !== 1) floor += 6;
      const path = steps === 1
        ? `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`
        : `M${x1} ${y1}h10q10 0 10 10V${floor}H${x2 - 26}V${y2 + 10}q0 -10 10 -10H${x2}`;
      return markup`<path class="edge${steps < 1 ? " back" : ""}" d="${path}" marker-end="url(#${arrow})"/>`;
    })
  );
  const nodes = boxes.map(({ lane, x, y, height }) => {
    const rows = lane.packages.map((id, at) => {
      const [state, line] = [packages[id]?.state ?? "planned", BOX.head + BOX.row * at + 8];
      return markup`<circle class="${state}" cx="16" cy="${line - 4}" r="5"/>
<text x="28" y="${line}">${id} <tspan class="soft">${state}</tspan></text>`;
    });
    return markup`<g transform="translate(${x} ${y})"><rect class="lane" width="${BOX.width}" height="${height}" rx="6"/>
<text x="11" y="22" font-weight="600">${lane.id}</text>
<text class="soft" x="${BOX.width - 11}" y="22" text-anchor="end">${lane.progress}%</text>${rows}</g>`;
  });
  const [width, height] = [filled.length * (BOX.width + BOX.gapX), floor + 4];
  return markup`<svg width="${width}" height="${height}" role="img" aria-label="The lanes, and which builds on which">
<marker id="${arrow}" markerWidth="6" markerHeight="6" refX="6" refY="3" orient="auto">
<path class="soft" d="M0 0L6 3L0 6z"/></marker>${edges}${nodes}</svg>`;
}
