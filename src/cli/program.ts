// Starts the command line when mod.ts is run as a program.
import fs from "node:fs";
import process from "node:process";
import { VERSION_LINE } from "../version.ts";
import type { Groups } from "./command.ts";

/** Whether a module was run, and not imported. */
export function isProgram({ main, url }: { main?: boolean; url: string }): boolean {
  if (main !== undefined) return main;
  // Node 20 has no import.meta.main. npm starts a program through a link, and Node lets `.js` be left off.
  const script = process.argv[1];
  if (script === undefined || !url.startsWith("file:")) return false;
  return [script, `${script}.js`].some((path) =>
    fs.existsSync(path) && fs.realpathSync(path) === fs.realpathSync(new URL(url))
  );
}

export async function runAsProgram(load: () => Promise<{ GROUPS: Groups }>): Promise<never> {
  const argv = process.argv.slice(2);
  // A fast path that loads no parser, because tools ask for the version before each use.
  if (argv.length === 1 && argv[0] === "--version") {
    (await import("./terminal.ts")).write(1, `${VERSION_LINE}\n`);
    process.exit(0);
  }
  process.exit(await (await import("./main.ts")).main(argv, (await load()).GROUPS));
}
