// Runs the examples of a page about the library.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { dependencyFlags } from "../../scripts/toolchain.ts";
import { exits, ROOT } from "./sandbox.ts";
import { codeBlocks, withDownloads } from "./tools.ts";

export const SOURCE = pathToFileURL(join(ROOT, "mod.ts")).href;

export const examplesIn = (page) =>
  codeBlocks(page).filter(({ language }) => language === "ts").map(({ code }) => code);

export const importing = (code, url) => code.replace(/from "(holdfast|\.\/mod\.ts)"/, `from "${url}"`);

export function repoWithLanes(sandbox, name = "repo") {
  const repo = sandbox.repo(name);
  for (const lane of ["api", "docs"]) repo.branch(lane, { [`${lane}.txt`]: `${lane}\n` });
  for (const lane of ["api", "docs"]) repo.git("worktree", "add", "--quiet", `../${name}-${lane}`, lane);
  return repo;
}

/** An example prints what the comments after its `console.log` calls say, and the library prints nothing. */
export function assertExamples(sandbox, examples, run) {
  assert(examples.length > 1);
  for (const [at, code] of examples.entries()) {
    const { stdout, stderr } = exits(0, run(repoWithLanes(sandbox, `repo${at}`), code));
    const expected = Array.from(code.matchAll(/console\.log.*; \/\/ (.*)/g), ([, line]) => `${line}\n`);
    assertEquals([stdout, stderr], [expected.join(""), ""], code);
  }
}

/** The examples pass the type check against mod.ts, and run. */
export function assertExamplesOnDeno(sandbox, examples) {
  const env = { ...withDownloads(sandbox), NO_COLOR: "1" };
  const deno = (folder, command, ...args) =>
    folder.run(Deno.execPath(), [command, "--quiet", ...dependencyFlags(), ...args], { env });
  const files = new Map(examples.map((code, at) => [code, sandbox.file(`example${at}.ts`)]));
  for (const [code, file] of files) fs.writeFileSync(file, importing(code, SOURCE));
  exits(0, deno(sandbox, "check", "--config", join(ROOT, "deno.json"), ...files.values()));
  assertExamples(sandbox, examples, (repo, code) => deno(repo, "run", "-A", files.get(code)));
}
