// Parses a staged change's Markdown files: the plan's slices, its review, and the roadmap's phases.

interface MarkdownSection {
  title: string;
  /** Its own lines, up to the next heading of any level. */
  lines: string[];
  level: number;
}

/** Splits Markdown at its headings. Fenced code blocks are left out, because they hold examples. */
function sectionsOf(text: string): MarkdownSection[] {
  const sections: MarkdownSection[] = [{ title: "", level: 0, lines: [] }];
  let fence: string | undefined;
  for (const line of text.split(/\r\n?|\n/)) {
    const marks = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
    if (fence !== undefined) fence = marks?.startsWith(fence) ? undefined : fence;
    else if (marks) fence = marks;
    else {
      const [, hashes, title = ""] = /^ {0,3}(#{1,6})\s(.*)/s.exec(line) ?? [];
      if (hashes) sections.push({ title: title.trim(), level: hashes.length, lines: [] });
      else sections.at(-1)?.lines.push(line);
    }
  }
  return sections;
}

/** The sections whose title matches, each with the lines of the sections under it. */
function matching(text: string, title: RegExp): { words: string[]; lines: string[] }[] {
  const found: { words: string[]; lines: string[] }[] = [];
  let level = Infinity;
  for (const section of sectionsOf(text)) {
    const words = title.exec(section.title)?.slice(1);
    if (words) found.push({ words, lines: [] });
    level = words ? section.level : section.level > level ? level : Infinity;
    for (const line of level === Infinity ? [] : ["", ...section.lines]) found.at(-1)?.lines.push(line);
  }
  return found;
}

const LABEL = /^(?:[-*+]\s+)?\**([A-Za-z][\w /-]{0,30})\**:\**(.*)/s;
const NEW_ITEM = /^(\s*$|[-*+]\s|\*\*)/;

/** The value of `**Name:** value` or `- name: value`, including its continuation lines. */
function field(lines: string[], name: string): string | null {
  const at = lines.findIndex((line) => LABEL.exec(line.trimStart())?.[1]?.toLowerCase() === name);
  if (at < 0) return null;
  const [first = "", ...rest] = lines.slice(at);
  const value = LABEL.exec(first.trimStart())?.[2]?.trim() ?? "";
  // A label that stands alone is followed by its text, which may be a list.
  const end = rest.findIndex((line) => value === "" ? /^(\s*$|\*\*)/.test(line) : NEW_ITEM.test(line));
  return [value, ...rest.slice(0, end < 0 ? undefined : end)].map((line) => line.trim()).join(" ").trim() ||
    null;
}

/** The first word in lower case: `Complete.` and `complete (see below)` both give `complete`. */
function firstWord(value: string | null): string | null {
  return /[a-z][\w-]*/.exec(value?.toLowerCase().replace(/^in progress/, "in-progress") ?? "")?.[0] ?? null;
}

export interface PlanSlice {
  id: string;
  title: string;
  status: string | null;
  evidence: string | null;
  /** The file that holds its evidence, as the plan names it. */
  detail: string | null;
  /** What a person must do after it, such as `human-verify`, with the reason. */
  checkpoint: string | null;
}

export function slicesOf(plan: string): PlanSlice[] {
  return matching(plan, /^Slice\s+(\d[\w.]*?)\s*(?:[:–—]|\s-\s|$)(.*)/is).map(({ words, lines }) => {
    const detail = field(lines, "detail")?.slice(0, 1000) ?? "";
    const link = /\]\(<?([^)#>]+)/.exec(detail) ?? /`([^`]+\.md)`/.exec(detail) ?? /(\S+\.md)\b/.exec(detail);
    return {
      id: words[0] ?? "",
      title: words[1]?.trim() ?? "",
      status: firstWord(field(lines, "status")),
      evidence: field(lines, "evidence"),
      detail: link?.[1] ?? null,
      checkpoint: checkpointOf(lines),
    };
  });
}

function checkpointOf(lines: string[]): string | null {
  const [kind, reason] = [firstWord(field(lines, "checkpoint after")), field(lines, "checkpoint reason")];
  if (kind === null || !["human-verify", "human-action", "decision"].includes(kind)) return null;
  return reason ? `${kind}: ${reason}` : kind;
}

/** The evidence in a slice's own file: after a label, or under a heading. */
export function evidenceOf(detail: string): string | null {
  const underHeading = matching(detail, /^(?:\w+ )?Evidence$/i)[0]?.lines.join(" ").replace(/\s+/g, " ")
    .trim();
  return field(sectionsOf(detail).flatMap(({ lines }) => [...lines, ""]), "evidence") ??
    (underHeading || null);
}

/** The engineering review of a plan. */
export interface PlanReview {
  /** `approved`, `approved_with_risks` or `needs_correction`. */
  verdict: string;
  /** What the review found good. */
  strength: string | null;
  /** What it worried about. */
  concern: string | null;
  /** What it asked for. */
  action: string | null;
}

/** The plan's latest review. `recorded`, the verdict in the change's state, outranks the plan's own. */
export function reviewOf(plan: string, recorded: string | null): PlanReview | null {
  const lines = matching(plan, /^Review:\s*Engineering\b/i).at(-1)?.lines ?? [];
  const verdict = recorded ?? firstWord(field(lines, "verdict"));
  if (verdict === null) return null;
  const [strength = null, concern = null, action = null] = ["strength", "concern", "action"].map((name) =>
    field(lines, name)
  );
  return { verdict, strength, concern, action };
}

/** A phase of the roadmap. */
export interface RoadmapPhase {
  /** Its number, as written. */
  id: string;
  /** Its name. */
  name: string;
  /** `pending`, `active` or `done`, or whatever other word the roadmap has. */
  status: string;
}

const SYNONYMS = new Map([["planned", "pending"], ["complete", "done"]]);

export function phasesOf(roadmap: string): RoadmapPhase[] {
  return matching(roadmap, /^Phase\s+(\d[\w.]*)\s*[:–—-](.*)/is).map(({ words, lines }) => {
    const status = firstWord(field(lines, "status")) ?? "pending";
    return { id: words[0] ?? "", name: words[1]?.trim() ?? "", status: SYNONYMS.get(status) ?? status };
  });
}
