// Runs docs/getting-started.md from top to bottom in one shell.
import { assert, assertStringIncludes } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";
import { codeBlocks, install, readPage } from "../support/tools.ts";

const END_OF_BLOCK = "--- end of block ---";

/** A line that must exit with 0, or with the code that its comment gives. */
function checked(line) {
  const code = /# exits (\d)$/.exec(line)?.[1] ?? 0;
  return `${line}\n[ $? = ${code} ] || { cat <<'END'\nThis did not exit ${code}: ${line}\nEND\nexit 1; }`;
}

/** Commits and landings have other ids in each run, and a slow check has its time given. */
const masked = (text) =>
  text.replace(/\b[0-9a-f]{7}\b/g, "OID").replace(/, in [\d.]+ s\b/g, "").replace(
    /(?<=undo |Undid landing )\w{8}\b/g,
    "ID",
  );

test("the commands of the getting-started page exit and print as it says", (sandbox) => {
  install(sandbox);
  const blocks = codeBlocks(readPage("docs/getting-started.md"));
  const script = blocks.filter(({ language }) => language === "sh")
    .flatMap(({ code }) => [...code.trimEnd().split("\n").map(checked), `echo '${END_OF_BLOCK}'`]);
  const { stdout } = exits(0, sandbox.run("/bin/sh", ["-c", ["exec 2>&1", ...script].join("\n")]));
  const outputs = masked(stdout).split(END_OF_BLOCK);
  assert(blocks.some(({ language }) => language === "text"));
  let output;
  for (const { language, code } of blocks) {
    if (language === "sh") output = `\n${outputs.shift()}`;
    else for (const line of masked(code).trimEnd().split("\n")) assertStringIncludes(output, `\n${line}\n`);
  }
});
