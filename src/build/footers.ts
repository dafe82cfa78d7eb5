// Finds the footers of a commit message, which release tools and forges read.
import { wrapped } from "../system/text.ts";

/** commitlint's usual limit for a line of the body or the footer. */
export const LINE_WIDTH = 100;

const BREAKING = /^BREAKING[ -]CHANGES?:/i;
const TOKEN = /^[A-Za-z][\w-]*(: +\S| +#\S)/;
const CLOSING = "close[sd]?|fix(?:e[sd])?|resolve[sd]?";
const ISSUE = String.raw`(?:[\w./-]*#\d+|https?://\S+/\d+|[A-Z][A-Z\d]+-\d+)\b`;
const REFERENCE = new RegExp(`^(${CLOSING}|refs?|references|see|related(?: to)?):? +${ISSUE}`, "i");
const CLOSING_IN_TEXT = new RegExp(
  String.raw`\b(${CLOSING}):?\s+((?:[\w./-]*#|https?://\S+/issues/)\d+)\b`,
  "gi",
);

export interface Message {
  subject: string;
  /** What stands between the subject and the footers. */
  body: string;
  /** Each may have several lines, and a breaking change several paragraphs. */
  footers: string[];
}

export const isBreaking = (footer: string): boolean => BREAKING.test(footer);

/** The footers start at a breaking change, or else with the last paragraphs that each start with a footer. */
export function readMessage(message: string): Message {
  const [subject = "", ...lines] = message.trim().split(/\r?\n/);
  const isFooter = (line: string): boolean => BREAKING.test(line) || TOKEN.test(line) || REFERENCE.test(line);
  let start = lines.length;
  for (let at = lines.length - 1; at >= 0; at--) {
    const [line = "", above = ""] = [lines[at], lines[at - 1]];
    if (line.trim() === "") continue;
    // A footer may stand right under the body, if its form leaves no doubt.
    if (
      above.trim() === "" ? isFooter(line) : isCertain(line) && lines.slice(at + 1, start).every(isFooter)
    ) start = at;
    else if (above.trim() === "") break;
  }
  const breaking = lines.findIndex(isBreaking);
  if (breaking >= 0) start = Math.min(start, breaking);

  const footers: string[][] = [];
  for (const line of lines.slice(start)) {
    const last = footers.at(-1);
    // The text of a breaking change may have lines such as `Before: x`.
    if (!last || (isBreaking(last[0] ?? "") ? isCertain(line) : isFooter(line))) footers.push([line]);
    else last.push(line);
  }
  return {
    subject,
    body: lines.slice(0, start).join("\n").trimEnd(),
    footers: footers.map((footer) => footer.join("\n").trimEnd()),
  };
}

function isCertain(line: string): boolean {
  return BREAKING.test(line) || REFERENCE.test(line) || /^[A-Za-z]+(-[A-Za-z]+)+: +\S/.test(line);
}

/** What release tools would have read in the parts of a message that a squash leaves out, as footers. */
export function impliedFooters({ subject, body, footers }: Message, kept: string): string[] {
  const [, change] = /^\w+(?:\([^()]*\))?!: *(.+)/.exec(subject) ?? [];
  const isLost = change !== undefined && !footers.some(isBreaking) && !kept.startsWith(subject);
  const closed = new Set(Array.from(kept.matchAll(CLOSING_IN_TEXT), ([, , issue]) => issue));
  return [
    ...isLost ? [wrapped(`BREAKING CHANGE: ${change}`.split(" "), LINE_WIDTH).join("\n")] : [],
    ...[...`${subject}\n${body}`.matchAll(CLOSING_IN_TEXT)].filter(([, , issue]) => !closed.has(issue))
      .map(([, verb = "", issue]) => `${verb.charAt(0).toUpperCase()}${verb.slice(1)} ${issue}`),
  ];
}
