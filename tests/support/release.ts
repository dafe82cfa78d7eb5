// Tests that compare today's holdfast with its releases.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import { builtRelease, hasReleases, NO_HISTORY, RELEASES } from "../../scripts/last_release.ts";
import { BINARY, exits, test } from "./sandbox.ts";

const IS_SKIPPED = !Deno.env.get("HOLDFAST_NEEDS_TOOLS") && !hasReleases();
if (IS_SKIPPED) console.warn(`${NO_HISTORY} The tests that need them are skipped.`);

/**
 * One test for each release, or for those `since` one, or for `only` one. The body also gets the release, as
 * `{ name, folder, binary }`. Without the repository's history the test is ignored. With HOLDFAST_NEEDS_TOOLS it
 * fails there.
 */
export function releaseTest(title, body, { since = RELEASES[0], only, ...options } = {}) {
  assert(RELEASES.includes(only ?? since));
  for (const name of only ? [only] : RELEASES.slice(RELEASES.indexOf(since))) {
    const run = (box) => body(box, box.release = { name, ...builtRelease(name) });
    test(`${name}: ${title}`, run, { ...options, ignore: IS_SKIPPED });
  }
}

/** Runs `action` with the test's release as the sandbox's holdfast, and returns its result. */
export function asRelease(box, action) {
  box.binary = box.release.binary;
  try {
    return action();
  } finally {
    box.binary = BINARY;
  }
}

/** The pages of a source folder's manual, by name: `{ json: "# JSON…" }`. The architecture is no part of it. */
export function manualOf(folder) {
  const names = fs.readdirSync(join(folder, "docs")).filter((name) => /(?<!^architecture)\.md$/.test(name));
  return Object.fromEntries(
    names.map((name) => [name.slice(0, -3), fs.readFileSync(join(folder, "docs", name), "utf8")]),
  );
}

/** Asserts that the release has left a file for each of these patterns, which start in the git folder. */
export function assertStored(repo, ...patterns) {
  const isAbsent = (pattern) => repo.sh(`find .git -type f -path '.git/${pattern}'`) === "";
  assertEquals(patterns.filter(isAbsent), [], "the release has not stored what the test is about");
}

/** Asserts that today's binary can read every state file, and finds no fault. */
export function assertHealthy(repo) {
  assertEquals(exits(0, repo.json("upgrade", "--dry-run")).json.state.unreadable, []);
  assertEquals(exits(0, repo.json("doctor")).json.findings.filter(({ state }) => state !== "note"), []);
}
