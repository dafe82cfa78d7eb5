// Builds the last release from this repository's history, for the tests and the benchmark that compare with it.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { ROOT } from "./toolchain.ts";

const COMMIT = "c344379776cc4a42ad351b937ce8f44a4f233dc7";
const FOLDER = join(ROOT, "dist", `release-${COMMIT.slice(0, 7)}`);

export const NO_HISTORY: string =
  `This copy of holdfast lacks commit ${COMMIT.slice(0, 7)}, the last release. ` +
  'In a shallow clone, run "git fetch --unshallow". In place of a source archive, use a clone.';

export function hasLastRelease(): boolean {
  return spawnSync("git", ["cat-file", "-e", `${COMMIT}^{commit}`], { cwd: ROOT }).status === 0;
}

/** The release's source and its binary. The first caller builds them, and parallel callers wait for it. */
export function lastRelease(): { folder: string; binary: string } {
  if (!hasLastRelease()) throw new Error(NO_HISTORY);
  const binary = join(FOLDER, "dist/holdfast");
  const marker = join(FOLDER, "built");
  fs.mkdirSync(join(ROOT, "dist"), { recursive: true });
  using lock = Deno.openSync(`${FOLDER}.lock`, { create: true, write: true });
  lock.lockSync(true);
  if (!fs.existsSync(marker)) {
    fs.rmSync(FOLDER, { recursive: true, force: true });
    fs.mkdirSync(FOLDER);
    output("git", ["archive", `--output=${join(FOLDER, "source.tar")}`, COMMIT], ROOT);
    output("tar", ["-xf", "source.tar"]);
    output(Deno.execPath(), ["run", "-A", "scripts/compile.ts"]);
    // Tests import the release's source under our import map, which swaps only our own src/deps.ts.
    if (JSON.parse(output(binary, ["--version", "--json"])).offlineAdapters) {
      fs.writeFileSync(join(FOLDER, "src/deps.ts"), 'export * from "../scripts/offline/deps.ts";\n');
    }
    fs.writeFileSync(marker, "");
  }
  return { folder: FOLDER, binary };
}

function output(program: string, args: string[], cwd: string = FOLDER): string {
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd, encoding: "utf8" });
  if (status !== 0) throw new Error(`Building the last release, ${program} failed:\n${error ?? stderr}`);
  return stdout;
}
