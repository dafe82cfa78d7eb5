// Cuts the power, in the model of support/disk_model.ts, before each flush of a landing or a clean and after its end.
import { assert, assertEquals } from "@std/assert";
import { createHash } from "node:crypto";
import { seeded, TORTURE } from "../support/crash.ts";
import { DiskModel, readTree, straceArguments, writeTree } from "../support/disk_model.ts";
import { BINARY, exits, STRATEGIES } from "../support/sandbox.ts";
import { testWith } from "../support/tools.ts";

const FOLDERS = ["repo", "lanes"];
/** After how many of a scene's power cuts holdfast has to recover. With HOLDFAST_TORTURE, after each. */
const RECOVERIES = 5;

const touching = (pattern) => ({ paths }) => paths.some((path) => pattern.test(path));
const isRemovalOfLane = touching(
  /^lanes\/[^/]+$|\.git\/(worktrees\/[^/]+|refs\/heads\/(?!main)[^/.]+|packed-refs)$/,
);

/** Which of the unflushed changes to folders reach the disk. */
const mixes = (random) => ({
  "no change": () => false,
  "every change": () => true,
  "only the removal of lanes": isRemovalOfLane,
  "only refs": touching(/\.git\/refs\b/),
  "all but refs and objects": (change) => !touching(/\.git\/(refs|objects)\b/)(change),
  "all but new folders": ({ call }) => call !== "mkdir",
  "a seeded half": () => random() < 0.5,
});

const digest = (tree, pattern = /^/) => {
  const hash = createHash("sha1");
  for (const path of [...tree.keys()].filter((one) => pattern.test(one)).sort()) {
    hash.update(`${path}\0`).update(tree.get(path) ?? "folder");
  }
  return hash.digest("hex");
};

/** The lane `a` has a worktree, an ignored file and settings. `b` and the `extra` lanes are only branches. */
function scene(box, extra) {
  const repo = box.repo("repo", { edited: "old\n", doomed: "old\n", notes: "old\n", ".gitignore": ".env\n" });
  repo.lane("a", { edited: "a\n", doomed: null, "new/a": "a\n", ".env": "secret\n" });
  repo.git("config", "branch.a.description", "mine");
  const others = ["b", ...Array.from({ length: extra }, (_, at) => `c${at}`)];
  const commits = others.map((name) =>
    `commit refs/heads/${name}\ncommitter T <t@example.com> 1700000000 +0000\ndata 0\nfrom refs/heads/main\n` +
    `M 100644 inline ${name}\ndata 2\nx\n\n`
  );
  box.write({ "tmp/stream": commits.join("") });
  repo.sh("git fast-import --quiet <../tmp/stream; git repack -adq");
  if (extra > 0) repo.git("pack-refs", "--all");
  repo.write({ notes: "an unrelated edit\n" });
  return { repo, lanes: ["a", ...others], files: ["new/a", ...others] };
}

/** Runs `before`, a user's own git commands, and then holdfast, and cuts the power at each step. */
function cutPower(box, { repo, lanes, files }, before, args) {
  const disk = new DiskModel(box.path, FOLDERS);
  const script = `${before}\nexec "$0" --yes "$@"`;
  exits(
    0,
    repo.run("strace", [...straceArguments(box.file("tmp/trace")), "sh", "-ec", script, BINARY, ...args]),
  );
  const real = readTree(box.path, FOLDERS);
  const packs = [...real.keys()].filter((path) => path.endsWith(".pack"));
  assertEquals(packs.length > 1, lanes.length > 2, "only a landing of many lanes is meant to write a pack");
  const landedTree = repo.tip("main^{tree}");
  assert(files.every((file) => repo.files("main").includes(file)) && repo.branches().join() === "main");

  const random = seeded(args.join());
  const states = new Map();
  let isUserFlushed = before === "";
  for (const when of disk.replay(box.read("tmp/trace"), repo.path)) {
    // Until holdfast has flushed what the user's git wrote, a power cut can break that by itself.
    isUserFlushed ||= disk.changes.some(touching(/refs\/holdfast/));
    for (const [mix, survives] of Object.entries(mixes(random))) {
      const tree = disk.afterPowerCut(survives);
      const isLaneGone = !tree.has("lanes/a/.env") || !tree.has("repo/.git/worktrees/a") ||
        lanes.some((name) =>
          !tree.has(`repo/.git/refs/heads/${name}`) &&
          !tree.get("repo/.git/packed-refs")?.includes(`heads/${name}\n`)
        );
      const label = `${when}, with ${mix} on disk`;
      const hasEnded = when.startsWith("after");
      if (isUserFlushed || isLaneGone) {
        states.set(digest(tree) + hasEnded, { tree, label, mustHold: isLaneGone || hasEnded });
      }
    }
  }
  assertEquals([...disk.live().keys()].sort(), [...real.keys()].sort(), "the model missed a call");
  assertEquals(digest(disk.live()), digest(real), "the model missed a write");

  const inState = ({ tree, label }, check) => {
    writeTree(box.path, tree);
    try {
      check();
    } catch (cause) {
      throw new Error(`The power failed ${label}: ${cause.message}`, { cause });
    }
  };
  const checked = new Set();
  for (const state of states.values()) {
    const secrets = [...state.tree].filter(([path]) => path.endsWith("/.env")).map(([, data]) => `${data}`);
    assertEquals(secrets, ["secret\n"], `The power failed ${state.label}: the ignored file is gone`);
    const key =
      digest(state.tree, /\.git\/(refs\/.*(?<!\.lock)|packed-refs|config|objects\/(..|pack)\/(?!tmp).*)$/) +
      state.mustHold;
    if (checked.has(key)) continue;
    checked.add(key);
    inState(state, () => {
      // This reads every object of every ref, and checks its hash.
      repo.git("rev-list", "--quiet", "--verify-objects", "--branches", "--glob=refs/holdfast");
      if (state.mustHold) {
        assertEquals(repo.tip("main^{tree}"), landedTree, "a lane is gone, and main lacks it");
      }
    });
  }

  const all = [...states.values()];
  const sample = Array.from(
    { length: RECOVERIES },
    (_, at) => all[Math.floor((at + random()) * all.length / RECOVERIES)],
  );
  // git deletes a branch from packed-refs, and then its file. If only the second reaches the disk, `b` is back
  // at its packed tip, which is older if `before` has committed on it.
  const isBackAtOldTip = ({ tree }) =>
    before.includes("refs/heads/b ") && !tree.has("repo/.git/refs/heads/b") &&
    tree.get("repo/.git/packed-refs")?.includes("heads/b\n");
  const withoutNewFolders = all.filter(({ label }) => /^after.*new folders/.test(label));
  const always = [...all.filter(isBackAtOldTip).slice(0, 1), ...withoutNewFolders];
  for (const state of TORTURE ? all : [...sample, ...always]) {
    inState(state, () => assertRecovers(box, repo, args, landedTree, isBackAtOldTip(state)));
  }
  if (TORTURE) console.log(`power cuts: ${all.length}`);
}

function assertRecovers(box, repo, args, landedTree, hasLaneMoved) {
  exits(0, repo.json("doctor", "--fix"));
  if (hasLaneMoved) {
    const { id, error } = exits(1, repo.json(...args)).json;
    assertEquals(error.remedies[0], `holdfast resume ${id} --yes`);
    exits(0, repo.json("resume", id));
    assertEquals(repo.branches(), ["b", "main"]);
    exits(0, repo.json("drop", "b"));
  } else exits(0, repo.json(...args));
  assertEquals([repo.tip("main^{tree}"), repo.branches(), box.has("lanes/a")], [landedTree, ["main"], false]);
  assertEquals([repo.status(), repo.git("config", "core.bare")], [" M notes", "false"]);
  const { landings } = exits(0, repo.json("log")).json;
  exits(0, repo.json("undo", landings.findLast(({ outcome }) => outcome === "landed").id));
  assertEquals([box.at("lanes/a").status(), box.read("lanes/a/.env")], ["", "secret\n"]);
}

/** A commit on `branch` with one more file, in objects and a ref that git does not flush. */
const unflushedCommit = (branch, tree) =>
  `tree=$( (git ls-tree ${tree}; printf '100644 blob %s\\tlate\\n' $(echo late | git hash-object -w --stdin)) | git mktree)
  git update-ref refs/heads/${branch} $(git commit-tree -m late -p ${branch} $tree)`;

for (const strategy of STRATEGIES) {
  for (const [objects, extra] of [["loose objects", 0], ["a pack", 15]]) {
    testWith(
      ["strace"],
      `a power cut at any step of a landing by ${strategy} that writes ${objects}`,
      (box) => {
        const lanes = scene(box, extra);
        const before = strategy === "merge" ? "" : unflushedCommit("b", "b");
        cutPower(box, lanes, before, ["land", ...lanes.lanes, "--strategy", strategy]);
      },
    );
  }
}

testWith(["strace"], "a power cut at any step of a clean, after a merge that git did not flush", (box) => {
  const lanes = scene(box, 0);
  lanes.repo.git("switch", "--quiet", "--detach");
  const merge =
    "git update-ref refs/heads/main $(git commit-tree -m merge -p main -p a -p b $(git merge-tree --write-tree a b))";
  cutPower(box, lanes, merge, ["clean"]);
});
