// Only the publish seam and the teardown gate may move a user's ref, write a checkout or remove a worktree.
import { assert, assertEquals } from "@std/assert";
import { SOURCES } from "./support/sources.ts";

const gitCommand = (...names) => new RegExp(`(?<!holdfast\\()[\\[,]\\s*"(${names.join("|")})"\\s*[,\\]]`);

const callOf = (...names) => new RegExp(`(?<!function )\\b(${names.join("|")})\\(`);

/** Each power, and the only files that have it, with the reason for any outside the seam and the gate. */
const POWERS = {
  "moves a ref": [gitCommand("update-ref"), {
    "git/write_refs.ts": "for the callers below",
    "git/write_checkout.ts": "the detached HEAD of a scratch checkout",
  }],
  "swaps a ref": [callOf("swapRef", "setOrigHead"), { "publish/publish.ts": "the seam" }],
  "updates refs": [callOf("updateRefs"), {
    "publish/publish.ts": "the seam",
    "lane/teardown.ts": "the gate",
    "records/journal_store.ts": "its pins, under refs/holdfast/",
    "derive/side_refs.ts": "its pins, under refs/holdfast/",
    "tasks/pins.ts": "its pins, under refs/holdfast/",
  }],
  "syncs a checkout": [callOf("updateCheckout", "stageEntries"), { "publish/sync.ts": "the seam" }],
  "fills a checkout": [callOf("checkOutFromIndex"), {
    "publish/sync.ts": "the seam",
    "lane/lane_worktree.ts": "a new folder",
    "scratch/scratch.ts": "a scratch checkout",
  }],
  "discards a checkout's changes": [callOf("resetHard"), { "scratch/scratch.ts": "a scratch checkout" }],
  "deletes untracked files": [callOf("prepareCheckCheckout", "cleanCheckout"), {
    "checks/run.ts": "the check's checkout",
    "checks/checks.ts": "the same, for a hook",
    "scratch/regenerate.ts": "its own checkout",
  }],
  "acts as a user": [callOf("initRepository", "commitAll"), {}],
  "imports commits": [gitCommand("fast-import"), { "git/write_commits.ts": "it writes no ref" }],
  "runs porcelain that moves refs": [
    /\(\s*(\w+,\s*)?\[\s*"(branch|commit|rebase|pull|stash|cherry-pick|revert|am|tag|symbolic-ref|switch)"/,
    {},
  ],
  "resets a checkout": [
    /(?<!holdfast)\(\s*(\w+,\s*)?\[\s*"(reset|checkout|restore|rm|clean)"|"--hard"|"--force"/,
    {
      "git/write_checkout.ts": "resetHard",
    },
  ],
  "writes a checkout": [gitCommand("read-tree", "checkout-index"), {
    "git/write_checkout.ts": "for the callers above",
    "git/trees.ts": "a temporary folder, for merge drivers or a derive step",
  }],
  "removes a worktree": [/"worktree",\s*"(remove|prune|move)"/, {}],
  "renames a folder or an index": [/\brename(Sync)?\(/, {
    "lane/teardown.ts": "the gate",
    "publish/sync.ts": "the seam",
    "lane/restore.ts": "out of the trash",
    "lane/lane_worktree.ts": "a new folder",
    "scratch/scratch.ts": "a scratch checkout",
    "scratch/setup_copies.ts": "a copy of a setup, to where nothing is",
    "records/journal_store.ts": "a journal",
    "records/queue_entry.ts": "an entry of the queue",
    "git/locks.ts": "git's config file, under its lock",
    "derive/recorder.ts": "an unreadable state file",
    "system/atomic_write.ts": "a file that it has just written",
    "git/durability.ts": "its empty mark",
    "system/lifeline.ts": "its named pipe",
  }],
  "deletes a folder with what is in it": [/\brm(Sync)?\(/, {
    "system/files.ts": "deleteOwnFolder",
  }],
  "starts git": [/\b(spawn|spawnSync|runToEnd)\(\s*"git"/, { "git/process.ts": "the gateway" }],
};

const BUILDS_ARGUMENTS = /\brunLocking\(|\.(attempt|bytes|text|line|fields|answer|start)\(\s*(\[|args\b)/;

const isVerifier = (file) => /(^claim\/proof|^reconciliation|_proof)\.ts$/.test(file);
/** It plays a user, in a throw-away repository of its own. */
const isDemo = (file) => file.startsWith("commands/demo") || file === "git/as_user.ts";

function trespasses(sources) {
  return Object.entries(sources).filter(([file]) => !isDemo(file)).flatMap(([file, text]) => [
    ...Object.entries(POWERS).filter(([, [pattern, allowed]]) => pattern.test(text) && !(file in allowed))
      .map(([power]) => `${file} ${power}`),
    ...BUILDS_ARGUMENTS.test(text) && !file.startsWith("git/") ? [`${file} builds git's arguments`] : [],
    ...text.includes("issueProof") && !isVerifier(file) ? [`${file} issues a proof`] : [],
  ]);
}

Deno.test("nothing outside the seam and the gate moves a ref, resets a checkout or removes a worktree", () => {
  assertEquals(trespasses(SOURCES), []);
});

Deno.test("the seam test fails for each kind of trespass that is planted in the source", () => {
  const planted = {
    'await git.bytes(["update-ref", ref, tip]);': "moves a ref",
    'await git.bytes([\n  "branch",\n  "-D",\n  name,\n]);': "runs porcelain that moves refs",
    'await runLocking(repo, ["reset", "-q", "HEAD"], call);': "resets a checkout",
    'const args = ["read-tree", "-u", "--reset", tip];': "writes a checkout",
    'await git.bytes(["worktree", "remove", path]);': "removes a worktree",
    "fs.renameSync(worktree.path, elsewhere);": "renames a folder or an index",
    "fs.rmSync(worktree.path, { recursive: true });": "deletes a folder with what is in it",
    "await swapRef(repo, proof, reason);": "swaps a ref",
    "await updateRefs(repo, updates);": "updates refs",
    "await updateCheckout(repo, checkout, move, call, {});": "syncs a checkout",
    'await checkOutFromIndex(repo, checkout, "all");': "fills a checkout",
    "await resetHard(repo, checkout, tip);": "discards a checkout's changes",
    "await commitAll(cwd, subject);": "acts as a user",
    'spawn("git", args);': "starts git",
    "await publish(context, issueProof(ref, from, to), options);": "issues a proof",
  };
  const plantedIn = (file, code) => trespasses({ ...SOURCES, [file]: `${SOURCES[file]}\n${code}` });
  for (const [code, power] of Object.entries(planted)) {
    assertEquals(plantedIn("git/refs.ts", code), [`git/refs.ts ${power}`]);
  }
  assertEquals(plantedIn("cleanup/clean.ts", 'await repo.git.text(["status"]);'), [
    "cleanup/clean.ts builds git's arguments",
  ]);
});

Deno.test("no file is allowed a power that it does not use", () => {
  for (const [power, [pattern, allowed]] of Object.entries(POWERS)) {
    for (const file of Object.keys(allowed)) {
      assert(pattern.test(SOURCES[file] ?? ""), `${file} no longer ${power}`);
    }
  }
});
