// Seeded landings against a plain `git merge` loop. HOLDFAST_SEEDS is the number of seeds for each theme,
// and HOLDFAST_FIRST_SEED replays from the one that a failure names.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { randomLanes, THEMES } from "../support/random_lanes.ts";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

const SEEDS = Number(Deno.env.get("HOLDFAST_SEEDS") ?? 2);
const FIRST_SEED = Number(Deno.env.get("HOLDFAST_FIRST_SEED") ?? 1);

/** Where a file is in a folder's way, git sets it aside under a name that ends in its side's label. */
const plainNames = (paths) => [...new Set(paths.map((path) => path.replace(/~[^/]*$/, "")))].sort();

function copyOf(repo, name) {
  const copy = repo.sandbox.at(name);
  fs.rmSync(copy.path, { recursive: true, force: true });
  copy.sandbox.sh(`cp -Rp '${repo.path}' '${copy.path}'; git -C '${copy.path}' update-index -q --refresh`);
  return copy;
}

/** Merges each lane in turn, but for those that conflict and those that hold the tip of one that does. */
function mergeLoop(repo, lanes) {
  const conflicts = [];
  const leftOut = [];
  const merges = {};
  for (const { name, below } of lanes) {
    if (leftOut.includes(below?.name)) {
      leftOut.push(name);
      continue;
    }
    const merge = repo.tryGit("merge", "--no-ff", "--no-edit", name);
    if (merge.code === 0) {
      merges[name] = repo.tip("main");
      continue;
    }
    assert(repo.has(".git/MERGE_HEAD"), `git could not merge ${name}: ${merge.stderr}`);
    const unmerged = repo.git("ls-files", "--unmerged", "-z").split("\0").slice(0, -1);
    conflicts.push({ lane: name, paths: plainNames(unmerged.map((entry) => entry.split("\t")[1])) });
    leftOut.push(name);
    repo.sh("git reset --quiet --hard; git clean --quiet -ffd");
  }
  return { tree: repo.tip("main^{tree}"), conflicts, leftOut, merges, repo };
}

/** Whether git's own picks of the lane's commits, one by one, miss the tree of its merge too. */
function picksDiffer({ repo, merges }, lane) {
  const merge = merges[lane];
  repo.git("reset", "--quiet", "--hard", `${merge}^1`);
  const picks = repo.git("rev-list", "--reverse", "--topo-order", "--no-merges", `HEAD..${lane}`).split("\n");
  return picks.some((pick) => repo.tryGit("cherry-pick", "--keep-redundant-commits", pick).code !== 0) ||
    repo.tip("HEAD^{tree}") !== repo.tip(`${merge}^{tree}`);
}

function landsAsTheLoopDoes(repo, names, strategy, expected, where) {
  const before = repo.tip("main");
  const result = repo.json("land", ...names, "--strategy", strategy, "--skip-failing");
  const { error, lane, lanes } = result.json;
  const said = `${where}, by ${strategy}: ${result.stdout}`;
  const isRefused =
    (strategy === "rebase" && error?.code === "rebase-differs" && picksDiffer(expected, lane)) ||
    (expected.leftOut.length === names.length && result.code === 1);
  if (isRefused) return assertEquals([result.code, repo.tip("main")], [1, before], said);
  assertEquals({
    code: result.code,
    tree: repo.tip("main^{tree}"),
    conflicts: lanes?.filter(({ state }) => state === "conflict").map(({ name }) => name).sort(),
    status: repo.status(),
  }, {
    code: expected.leftOut.length > 0 ? 4 : 0,
    tree: expected.tree,
    conflicts: expected.conflicts.map(({ lane }) => lane),
    status: "",
  }, said);
}

function stopsAsTheLoopDoes(repo, names, { lane, paths }, where) {
  const { conflict } = exits(3, repo.json("land", ...names)).json;
  // Where git leaves no path unmerged, holdfast names those that git's message does.
  const named = paths.length > 0 ? plainNames(conflict.paths) : [];
  assertEquals([conflict.lane, named], [lane, paths], where);
}

function tellsLetterCaseApart() {
  const folder = Deno.makeTempDirSync({ suffix: "-a" });
  const hasTwin = fs.existsSync(folder.replace(/a$/, "A"));
  fs.rmdirSync(folder);
  return !hasTwin;
}

for (const [at, [name, theme]] of Object.entries(THEMES).entries()) {
  test(`a landing gives what a git merge loop gives: ${name}`, (sandbox) => {
    for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      const { repo, lanes } = randomLanes(sandbox, `seed-${seed}`, theme, seed * 100 + at);
      const names = lanes.map(({ name }) => name);
      const expected = mergeLoop(copyOf(repo, "loop"), lanes);
      for (const strategy of STRATEGIES) {
        landsAsTheLoopDoes(copyOf(repo, "landing"), names, strategy, expected, `seed ${seed}`);
      }
      if (expected.conflicts[0]) stopsAsTheLoopDoes(repo, names, expected.conflicts[0], `seed ${seed}`);
    }
  }, { ignore: name.startsWith("letter case") && !tellsLetterCaseApart() });
}
