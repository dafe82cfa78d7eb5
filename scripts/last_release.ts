// Builds releases from this repository's history, for the tests and the benchmark that compare with them.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { ROOT } from "./toolchain.ts";

/** The commit of each release, oldest first. */
const COMMITS = ["c344379776cc4a42ad351b937ce8f44a4f233dc7", "f710df01815e61bfa552014c37bf3a545124b672"];
export const RELEASES: string[] = COMMITS.map((commit) => commit.slice(0, 7));
export const LAST_RELEASE: string = RELEASES.at(-1)!;

export const NO_HISTORY: string = `This copy of holdfast lacks its releases, ${RELEASES.join(" and ")}. ` +
  'In a shallow clone, run "git fetch --unshallow". In place of a source archive, use a clone.';

export function hasReleases(): boolean {
  const commits = COMMITS.map((commit) => `${commit}^{commit}`);
  return spawnSync("git", ["rev-parse", ...commits, "--"], { cwd: ROOT }).status === 0;
}

/** A release's source and its binary. The first caller builds them, and parallel callers wait for the build. */
export function builtRelease(release: string): { folder: string; binary: string } {
  if (!hasReleases()) throw new Error(NO_HISTORY);
  const folder = join(ROOT, "dist", `release-${release}`);
  const marker = join(folder, "built");
  fs.mkdirSync(join(ROOT, "dist"), { recursive: true });
  using lock = Deno.openSync(`${folder}.lock`, { create: true, write: true });
  lock.lockSync(true);
  if (!fs.existsSync(marker)) {
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder);
    run(
      "git",
      ["archive", `--output=${join(folder, "source.tar")}`, COMMITS[RELEASES.indexOf(release)]!],
      ROOT,
    );
    run("tar", ["-xf", "source.tar"], folder);
    run(Deno.execPath(), ["run", "-A", "scripts/compile.ts"], folder);
    fs.writeFileSync(marker, "");
  }
  return { folder, binary: join(folder, "dist/holdfast") };
}

function run(program: string, args: string[], cwd: string): void {
  const { status, stderr, error } = spawnSync(program, args, { cwd, encoding: "utf8" });
  if (status !== 0) throw new Error(`Building a release, ${program} failed:\n${error ?? stderr}`);
}
