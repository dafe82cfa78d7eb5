// Refuses a copy that leads back into the checkout that it comes from, as a `.venv` does. A check that used such a
// copy would test that checkout's files, and not the candidate's.
import fs from "node:fs";
import { join } from "../deps.ts";
import { refusal, remedy } from "../system/errors.ts";
import { isWithin, lstat, native, walk } from "../system/files.ts";
import { decode, printable } from "../system/text.ts";
import type { Copy } from "./copy.ts";

/** Scripts and settings are small. A larger file is data. */
const LARGEST_READ = 1024 * 1024;
/** These files often name the checkout, and no build or test follows them. */
const ONLY_NOTES = /(^|\/)\.(claude|codex|cursor|gemini|idea|vscode|zed)\/|\.(log|md|map)$/;

export function refuseLeadingBack(copies: readonly Copy[]): void {
  for (const { source, path: top } of copies) {
    const files = [top, ...[...walk(source, top)].map(({ path }) => path)];
    const file = files.find((path) => !ONLY_NOTES.test(path) && leadsBack(source, path));
    if (file === undefined) continue;
    throw refusal(
      "copy-leads-back",
      `${
        printable(file)
      } is copied for the check, but it names the checkout that it comes from, ${source}. ` +
        "The check would use that checkout's files in place of those that land.",
      remedy(`Take ${printable(top)} out of "copy" and .worktreeinclude, and have "setup" make it.`),
      remedy("Or, in a file of settings, make that path relative."),
    );
  }
}

function leadsBack(source: string, path: string): boolean {
  const file = native(join(source, path));
  const stats = lstat(join(source, path));
  // A relative link is copied as it is, and so leads into the new checkout.
  if (stats?.isSymbolicLink()) return isWithin(fs.readlinkSync(file), source);
  if (!stats?.isFile() || stats.size > LARGEST_READ) return false;
  const bytes = fs.readFileSync(file);
  if (!bytes.includes(source) || bytes.includes(0)) return false;
  // In /srv/app and /app.log, /app is a part of another path.
  const parts = decode(bytes).split(source);
  return parts.slice(1).some((after, at) => !/^[\w.-]/.test(after) && !/[\w.~-]$/.test(parts[at] ?? ""));
}
