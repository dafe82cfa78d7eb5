// Reads a file for the `union` rule: its headings or tables, and the entries under each.
import { basename } from "../deps.ts";
import { must } from "../system/errors.ts";
import { isWordy } from "../system/text.ts";
import { Unmergeable } from "./three_way.ts";

/** More lines would take gigabytes. */
const MOST_LINES = 250_000;

/** A longer line is no heading, rule or fence. The patterns for those would be slow on it. */
const LONGEST_MARKUP = 500;

/** `prose` has headings, as Markdown and reStructuredText do. `plain` has tables only where a line looks like one. */
export type Syntax = "prose" | "toml" | "ini" | "plain";

/** A line that is not blank. A heading counts as one line, with its underline and the comments that lead it. */
export interface Line {
  /** As it was written, with its line end. */
  raw: string;
  /** For comparing. It has no white space at its end. */
  text: string;
  /** The blank lines and horizontal rules before it. */
  gap: string;
  /** `item` begins with a bullet or a number. `rest` goes on with the entry before it. */
  kind: "heading" | "item" | "text" | "rest";
  /** Headings have negative indents, the outermost the lowest. */
  indent: number;
  /** Its position in `Outline.lines`. */
  index: number;
  /** For a heading, the section that holds the heading's own. */
  section: Section;
  /** For a heading, its own section. */
  opens: Section | null;
  /** The line under which it is indented. */
  parent: Line | null;
  /** The lines of its entry. */
  entry: Line[];
}

export interface Section {
  /** Null for the whole file. */
  heading: Line | null;
  /** The heading's text, less its markup. */
  name: string;
  /** The names of the headings that lead to it. */
  place: string;
  /** A line such as `Unreleased` or `**Fixed**`, which has no heading's markup, heads it. */
  isLabelled: boolean;
  body: Line[];
  children: Section[];
}

export interface Outline {
  syntax: Syntax;
  root: Section;
  lines: Line[];
  /** The blank lines and horizontal rules at the end. */
  tail: string;
}

interface Heading {
  name: string;
  level: number;
  /** How many rows it takes. */
  rows: number;
  isLabel?: boolean;
}

const CHANGELOG = /^(change-?log|changes|history|news|release[-_]?notes|releases)(\.(txt|md|rst|adoc))?$/i;
const ITEM = /^\s*([-*+]|\d+[.)])\s/;
const FENCE = /^\s*(?:[-*+]\s+)?(`{3,}(?!.*`)|~{3,})/;
const HORIZONTAL_RULE = /^ {0,3}([-*_])( *\1){2,}$/;
const TABLE = /^(\[\[?)\s*((?:[^[\]"',]|"[^"]*"|'[^']*')+)\]\]?\s*([#;].*)?$/;
/** A line that belongs to the heading below it: a comment, or the target of a link. */
const PROSE_LEAD = /^(<a (name|id)=.*|\.\. _[^:]+:|\([\w.-]+\)=)$/;
const COMMENT = /^\s*[#;]/;
const DEEPEST_LEVEL = 20;

/** Lines that head entries in a changelog without markup, the outermost first. */
const LABELS = [
  /^(version |release |v)?\d+\.\d+\S*( [-–/(].*| \d.*)?$|^\W*unreleased\W*$/i,
  /^\*\*[^*]+\*\*:?$|^\p{Lu}\p{L}*( \p{L}+){0,2}:$/u,
];

export const isUnreleased = (name: string): boolean => /\bunreleased\b/.test(name);

function syntaxOf(path: string): Syntax {
  const name = basename(path);
  if (CHANGELOG.test(name) || /\.(md|mdx|markdown|rst|adoc)$/i.test(name)) return "prose";
  return /\.toml$|^Pipfile$/i.test(name) ? "toml" : /\.(ini|cfg)$/i.test(name) ? "ini" : "plain";
}

/**
 * The texts without their `end`: the sections that each has alike, but for the first. Those are a changelog's old
 * releases, which make most of the file and have no say in a merge.
 */
export function withoutOldSections<Texts extends readonly string[]>(
  path: string,
  texts: Texts,
): { texts: { [At in keyof Texts]: string }; end: string } {
  const [first = ""] = texts;
  let shared = syntaxOf(path) === "prose" ? first.length : 0;
  for (const text of texts) {
    let length = 0;
    while (length < shared && text.at(-1 - length) === first.at(-1 - length)) length++;
    shared = length;
  }
  const alike = first.slice(first.length - shared);
  const [, second] = alike.matchAll(/(?<=\S\r?\n)(\r?\n)+(?=##? |\w.{0,200}\r?\n[=-]{3})/g);
  const end = second ? alike.slice(second.index) : "";
  return {
    texts: texts.map((text) => text.slice(0, text.length - end.length)) as { [At in keyof Texts]: string },
    end,
  };
}

/** Reads each version of the file at `path`. Throws `Unmergeable`. */
export function readOutlines<Texts extends readonly string[]>(
  path: string,
  texts: Texts,
): { [At in keyof Texts]: Outline } {
  const outlines = texts.map((text) => readOutline(path, text));
  // A title is above every entry, so its wording says nothing of where an entry is.
  const titles = new Set(outlines.map((outline) => titleOf(outline)?.name));
  for (const { root: { children: [first] } } of outlines) {
    if (first && titles.has(first.name)) first.name = "";
  }
  for (const { root } of outlines) notePlaces(root);
  return outlines as { [At in keyof Texts]: Outline };
}

function titleOf({ syntax, root: { children: [title, other] } }: Outline): Section | undefined {
  const isTitle = syntax === "prose" && title && !other && title.children.length > 0 &&
    !/\d/.test(title.name) && !isUnreleased(title.name);
  return isTitle ? title : undefined;
}

function notePlaces({ place, children }: Section): void {
  for (const child of children) {
    // One of an array of tables is known by its name.
    const own = child.name.startsWith("[[") && child.body.find(({ text }) => /^\s*(name|id)\s*=/.test(text));
    if (own) child.name += ` ${own.text.trim()}`;
    child.place = child.name === "" ? place : `${place}\n${child.name}`;
    notePlaces(child);
  }
}

function readOutline(path: string, content: string): Outline {
  const syntax = syntaxOf(path);
  const lineEnd = /\r?\n/.exec(content)?.[0] ?? "\n";
  const rows = (content.endsWith("\n") || content === "" ? content : content + lineEnd)
    .split(/(?<=\n)/, MOST_LINES + 1);
  if (rows.length > MOST_LINES) throw new Unmergeable(`it has more than ${MOST_LINES} lines`);
  const texts = rows.map((row) => row.trimEnd());
  const isRst = /\.rst$/i.test(path);
  const headingAt = syntax === "prose"
    ? proseHeadings(texts, isRst, CHANGELOG.test(basename(path)))
    : tableHeadings(texts, syntax);
  const isVerbatim = verbatimRows(texts, isRst ? "plain" : syntax);

  const sectionOf = (name: string, heading: Line | null, isLabelled = false): Section => (
    { heading, name, place: "", isLabelled, body: [], children: [] }
  );
  const root = sectionOf("", null);
  const open = [root];
  const lines: Line[] = [];
  let gap = "";
  const add = (line: Pick<Line, "raw" | "text" | "kind" | "indent" | "parent">): Line => {
    const entry = line.kind === "rest" ? must(lines.at(-1)).entry : [];
    const { raw, text, kind, indent, parent } = line;
    const added: Line = {
      raw,
      text,
      kind,
      indent,
      parent,
      gap,
      opens: null,
      index: lines.length,
      section: must(open.at(-1)),
      entry,
    };
    entry.push(added);
    lines.push(added);
    gap = "";
    return added;
  };

  for (let at = 0; at < rows.length; at++) {
    const [raw, text] = [must(rows[at]), must(texts[at])];
    const last = must(open.at(-1)).body.at(-1);
    const mayBeMarkup = !isVerbatim[at] && text.length <= LONGEST_MARKUP;
    const heading = !mayBeMarkup ? undefined : headingAt(at, gap !== "" || !last);
    if (heading) {
      const lead = takeLead(lines, must(open.at(-1)), gap, syntax);
      const own = rows.slice(at, at + heading.rows).join("");
      const whole = lead.length > 0
        ? lead.map((one, at) => (at > 0 ? one.gap : "") + one.raw).join("") + gap + own
        : own;
      gap = lead[0]?.gap ?? gap;
      const indent = heading.level - DEEPEST_LEVEL - LABELS.length - 1;
      while ((open.at(-1)?.heading?.indent ?? -Infinity) >= indent) open.pop();
      const line = add({
        raw: whole,
        text: must(texts[heading.rows === 3 ? at + 1 : at]),
        kind: "heading",
        indent,
        parent: null,
      });
      line.opens = sectionOf(heading.name, line, heading.isLabel);
      line.section.children.push(line.opens);
      open.push(line.opens);
      at += heading.rows - 1;
    } else if (text === "" || (syntax === "prose" && mayBeMarkup && HORIZONTAL_RULE.test(text))) {
      gap += raw;
    } else {
      const indent = text.search(/\S/) + 3 * (/^\t*/.exec(text)?.[0].length ?? 0);
      const kind = last && isVerbatim[at] ? "rest" : kindOf(text, indent, gap, last, syntax);
      // In prose, a list that is one space out of line is not nested.
      const step = syntax === "prose" ? 2 : 1;
      let parent = last ?? null;
      if (syntax === "prose" && kind === "rest") parent = must(last?.entry[0]);
      else {while (
          parent && (parent.indent > indent - step || (syntax === "prose" && parent.kind !== "item"))
        ) parent = parent.parent;}
      const line = add({ raw, text, kind, indent, parent });
      line.section.body.push(line);
    }
  }
  return { syntax, root, lines, tail: gap };
}

function kindOf(
  text: string,
  indent: number,
  gap: string,
  last: Line | undefined,
  syntax: Syntax,
): Line["kind"] {
  if (syntax === "toml" || syntax === "ini") return "text";
  if (ITEM.test(text)) return "item";
  const first = last?.entry[0];
  return first && (gap === "" || indent > first.indent) ? "rest" : "text";
}

/** Takes the lines that belong to the coming heading off the end of `section`. */
function takeLead(lines: Line[], { body }: Section, gap: string, syntax: Syntax): Line[] {
  if (syntax !== "prose" && gap !== "") return [];
  let from = body.length;
  while ((syntax === "prose" ? PROSE_LEAD : COMMENT).test(body[from - 1]?.text ?? "")) {
    if (must(body[--from]).gap !== "") {
      lines.length -= body.length - from;
      return body.splice(from);
    }
  }
  return [];
}

/** Whether each row goes on with a code block, front matter or a long string, where nothing is a heading. */
function verbatimRows(texts: string[], syntax: Syntax): boolean[] {
  let end: string | undefined;
  return texts.map((text, at) => {
    const isInside = end !== undefined;
    if (syntax === "toml" && (isInside || !COMMENT.test(text))) {
      for (const quotes of text.match(/"""|'''/g) ?? []) end = end === quotes ? undefined : end ?? quotes;
    } else if (syntax === "prose" && text.length <= LONGEST_MARKUP) {
      const isFrontMatter = at === 0 && text === "---" && /^[\w-]+:/.test(texts[1] ?? "");
      if (end === undefined) end = isFrontMatter ? text : FENCE.exec(text)?.[1];
      else if (text.trimStart().startsWith(end) && !isWordy(text)) end = undefined;
    }
    return isInside;
  });
}

type HeadingFinder = (at: number, isAfterGap: boolean) => Heading | undefined;

function proseHeadings(texts: string[], isRst: boolean, hasLabels: boolean): HeadingFinder {
  // reStructuredText ranks its styles by their first use.
  const styles: string[] = [];
  const isUnderline = (text = ""): boolean =>
    (isRst ? /^([=\-~^"'`#*+_:.])\1{2,}$/ : /^(={2,}|-{2,})$/).test(text);
  const underlined = (name: string, style: string, rows: number): Heading => {
    if (!styles.includes(style)) styles.push(style);
    const level = isRst ? Math.min(styles.indexOf(style) + 1, DEEPEST_LEVEL) : style === "=" ? 1 : 2;
    return { name: plainName(name), level, rows };
  };
  return (at, isAfterGap) => {
    const [text = "", next = "", third] = texts.slice(at, at + 3);
    const [marked, marks = ""] = isRst ? [] : /^ {0,3}(#{1,6}|={1,6})[ \t]+(?=\S)/.exec(text) ?? [];
    if (marked) return { name: plainName(text.slice(marked.length)), level: marks.length, rows: 1 };
    if (isRst && isUnderline(text) && third === text && isWordy(next) && next.length <= LONGEST_MARKUP) {
      return underlined(next, text.slice(0, 2), 3);
    }
    if (!/^\S/.test(text) || !isWordy(text) || ITEM.test(text) || FENCE.test(text)) return undefined;
    if (isUnderline(next)) return underlined(text, next.charAt(0), 2);
    const rank = hasLabels && isAfterGap ? LABELS.findIndex((label) => label.test(text)) : -1;
    const isOverList = ITEM.test(next || third || "");
    return rank < 0 || (rank > 0 && !isOverList)
      ? undefined
      : { name: plainName(text), level: DEEPEST_LEVEL + 1 + rank, rows: 1, isLabel: true };
  };
}

/** A heading stays the same where only its case, its link or its emphasis changes. */
function plainName(text: string): string {
  return text.replace(/\]\([^()]*\)|[[\]*_`#]|:$/g, "").replace(/\s+/g, " ").trim().toLowerCase();
}

function tableHeadings(texts: string[], syntax: Syntax): HeadingFinder {
  let array: string | undefined;
  return (at) => {
    const text = must(texts[at]);
    const [, brackets, inner] = TABLE.exec(syntax === "toml" ? text.trimStart() : text) ?? [];
    // In TOML, an indented `["a"]` is the last item of an array.
    if (inner === undefined || /^\s+\[\s*["'\d]/.test(text)) return undefined;
    const name = inner.trim();
    const isInArray = array !== undefined && name.startsWith(`${array}.`);
    if (!isInArray) array = brackets === "[[" ? name : undefined;
    return { name: brackets + name, level: isInArray ? 2 : 1, rows: 1 };
  };
}
