// Only the publish seam and the teardown gate may move a user's ref, write a checkout or remove a worktree.
import { assert, assertEquals } from "@std/assert";
import { SOURCES } from "./support/sources.ts";

const gitCommand = (...names) => new RegExp(`[\\[,]\\s*"(${names.join("|")})"\\s*[,\\]]`);

/** Each power, and the only files that have it, with the reason for any outside the seam and the gate. */
const POWERS = {
  "moves a ref": [gitCommand("update-ref"), {
    "publish/publish.ts": "the seam",
    "lane/teardown.ts": "the gate",
    "journal/journal_store.ts": "its pins, under refs/holdfast/",
    "derive/side_refs.ts": "its pins, under refs/holdfast/",
    "scratch/scratch.ts": "the detached HEAD of a scratch checkout",
  }],
  "imports commits": [gitCommand("fast-import"), { "git/write_commits.ts": "it writes no ref" }],
  "runs porcelain that moves refs": [
    /\(\s*(\w+,\s*)?\[\s*"(branch|commit|rebase|pull|stash|cherry-pick|revert|am|tag|symbolic-ref|switch)"/,
    {},
  ],
  "resets a checkout": [/\(\s*(\w+,\s*)?\[\s*"(reset|checkout|restore|rm|clean)"|"--hard"|"--force"/, {
    "scratch/scratch.ts": "a scratch checkout",
  }],
  "writes a checkout": [gitCommand("read-tree", "checkout-index"), {
    "publish/sync.ts": "the seam",
    "scratch/scratch.ts": "a scratch checkout",
    "git/merge.ts": "a temporary folder, for merge drivers",
    "git/trees.ts": "the folder of a derive step",
    "lane/lane_worktree.ts": "a new folder",
  }],
  "removes a worktree": [/"worktree",\s*"(remove|prune|move)"/, {}],
  "renames a folder or an index": [/\brename(Sync)?\(/, {
    "lane/teardown.ts": "the gate",
    "publish/sync.ts": "the seam",
    "lane/restore.ts": "out of the trash",
    "lane/lane_worktree.ts": "a new folder",
    "scratch/scratch.ts": "a scratch checkout",
    "journal/journal_store.ts": "a journal",
    "git/locks.ts": "git's config file, under its lock",
    "derive/keeper.ts": "an unreadable state file",
    "system/state_file.ts": "a state file",
  }],
  "deletes a folder with what is in it": [/\brm(Sync)?\(/, {
    "system/files.ts": "deleteOwnFolder",
    "scratch/setup.ts": "an earlier copy, in a scratch checkout",
  }],
  "starts git": [/\b(spawn|spawnSync|runToEnd)\(\s*"git"/, { "git/process.ts": "the gateway" }],
};

const isVerifier = (file) => /(^claim\/proof|^reconciliation|_proof)\.ts$/.test(file);
/** It plays a user, in a throw-away repository of its own. */
const isDemo = (file) => file.startsWith("commands/demo");

function trespasses(sources) {
  return Object.entries(sources).filter(([file]) => !isDemo(file)).flatMap(([file, text]) => [
    ...Object.entries(POWERS).filter(([, [pattern, allowed]]) => pattern.test(text) && !(file in allowed))
      .map(([power]) => `${file} ${power}`),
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
    'spawn("git", args);': "starts git",
    "await publish(context, issueProof(ref, from, to), options);": "issues a proof",
  };
  for (const [code, power] of Object.entries(planted)) {
    assertEquals(trespasses({ ...SOURCES, "jobs/clean.ts": `${SOURCES["jobs/clean.ts"]}\n${code}` }), [
      `jobs/clean.ts ${power}`,
    ]);
  }
});

Deno.test("no file is allowed a power that it does not use", () => {
  for (const [power, [pattern, allowed]] of Object.entries(POWERS)) {
    for (const file of Object.keys(allowed)) {
      assert(pattern.test(SOURCES[file] ?? ""), `${file} no longer ${power}`);
    }
  }
});
