// Runs the examples of the manual as a reader would.
import { assert } from "@std/assert";
import { exits } from "./sandbox.ts";
import { codeBlocks, readPage } from "./tools.ts";

const END_OF_BLOCK = "--- end of block ---";

/** The code blocks under a page's `##` heading. Without a heading, those before the first one. */
export function blocksOf(page, heading) {
  const text = readPage(page);
  return codeBlocks((heading ? text.split(`\n## ${heading}\n`)[1] : text).split("\n## ")[0]);
}

/** A line that must exit with 0, or with the code that its comment gives. */
function checked(line) {
  const code = /# exits (\d)/.exec(line)?.[1] ?? 0;
  return `${line}\n[ $? = ${code} ] || { cat <<'END'\nThis did not exit ${code}: ${line}\nEND\nexit 1; }`;
}

function scriptOf({ language, code }) {
  if (language === "sh") return [...code.trimEnd().split("\n").map(checked), `echo '${END_OF_BLOCK}'`];
  if (language !== "jsonc") return [];
  const commit = "git add holdfast.jsonc && git commit -qm 'chore: set holdfast up'";
  return [`cat >holdfast.jsonc <<'END'\n${code}END`, checked(commit)];
}

/** Commits have other ids in each run, and jobs take other times. */
const masked = (text) =>
  text.replace(/\b[0-9a-f]{7}\b/g, "OID").replace(/,? +(in )?[\d.]+ s\b/g, "").replace(/ +/g, " ").replace(
    /^ /gm,
    "",
  );

/**
 * Runs the `sh` blocks in one shell, and commits each `jsonc` block as the config. Each line of a `text` block must
 * be a line of what the `sh` block before it has printed.
 */
export function followExamples(folder, blocks) {
  assert(blocks.some(({ language }) => language === "sh"));
  const script = ["exec 2>&1", ...blocks.flatMap(scriptOf)].join("\n");
  const outputs = exits(0, folder.run("/bin/sh", ["-c", script])).stdout.split(END_OF_BLOCK);
  let output;
  for (const { language, code } of blocks) {
    if (language === "sh") output = outputs.shift();
    for (const line of language === "text" ? code.trimEnd().split("\n") : []) {
      assert(masked(output).split("\n").includes(masked(line)), `No line "${line}" in:\n${output}`);
    }
  }
}
