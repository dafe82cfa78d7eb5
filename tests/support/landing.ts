// What the tests of landings share.
import { assert, assertEquals } from "@std/assert";

/** Twenty lines, some of them replaced: edits far enough apart merge cleanly. */
export function numbered(replaced = {}) {
  return Array.from({ length: 20 }, (_, at) => `${replaced[at + 1] ?? `line ${at + 1}`}\n`).join("");
}

export function states({ lanes }) {
  return Object.fromEntries(lanes.map(({ name, state }) => [name, state]));
}

/** The git call that is a landing's commit point. */
export const PUBLISH = '*"update-ref refs/heads/"*';
/** The same for main alone, where other branches are written too. */
export const PUBLISH_MAIN = '*"update-ref refs/heads/main "*';
/** The git call that writes the target's checkout. */
export const SYNC = '*"read-tree -m -u"*';

/** The tree that a `git merge` of each lane gives on main, or "conflict". The repository is left as it was. */
export function treeByGitMerge(repo, lanes) {
  const before = repo.tip("main");
  const isClean = lanes.every((lane) => repo.tryGit("merge", "--no-ff", "--no-edit", lane).code === 0);
  const outcome = isClean ? repo.tip("main^{tree}") : "conflict";
  repo.git("reset", "--quiet", "--hard", before);
  return outcome;
}

/** The tree that landing the lanes gives on main, or the error's code. */
export function treeByLanding(repo, lanes, ...flags) {
  const { code, json } = repo.json("land", ...lanes, ...flags);
  return code === 0 ? repo.tip("main^{tree}") : json.error.code;
}

/** Runs `land` and kills it just after the target has moved. Returns the landing's id. */
export function killedAfterPublish(repo, ...args) {
  return killedAt(repo, PUBLISH, "after", "land", ...args);
}

export function killedAt(repo, pattern, when, ...args) {
  const fired = repo.sandbox.killAtGitCall(pattern, when);
  assertEquals(repo.json(...args).signal, "SIGKILL");
  assert(fired());
  return repo.json("log").json.landings[0]?.id;
}

export function assertNoAdviceToCommitOrDiscard({ json: { error } }) {
  const advice = [error.message, ...error.remedies].join("\n");
  assert(!/\b(commit|stash|discard|reset|restore|git checkout|git clean)\b/i.test(advice), advice);
}
