// Ends each agent file with a checksum of its text, so that any clone can tell whether a user has edited it.
import { sha256 } from "../system/text.ts";

const FORMAT = 1;
const MARK = "Written by holdfast";
const SEAL = new RegExp(`\\n(<!--|#) ${MARK} \\(format (\\d+)\\b.*\\n`);

/** Appends the checksum as a comment that starts with `comment`. New wording needs a new format number. */
export function sealed(text: string, comment: string): string {
  const note = `${MARK} (format ${FORMAT}, sha256 ${sha256(text)}). Its upgrade keeps your edits.`;
  return `${text}\n${comment} ${note}${comment === "<!--" ? " -->" : ""}\n`;
}

/** Converts CRLF to LF. git may check a file out with CRLF, and that is not an edit. */
export function normalised(content: string): string {
  return content.replaceAll("\r\n", "\n");
}

export function authorship(content: string): "ours" | "edited" | "newer" | "foreign" {
  const text = normalised(content);
  const seal = SEAL.exec(text);
  if (!seal) return text.includes(MARK) ? "edited" : "foreign";
  if (Number(seal[2]) > FORMAT) return "newer";
  return text === sealed(text.slice(0, seal.index), seal[1] ?? "") ? "ours" : "edited";
}
