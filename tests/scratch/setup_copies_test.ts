// New lanes, conflicts and checks get a copy of an earlier setup, where that is as good as running it.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, test, until, untilExists } from "../support/sandbox.ts";
import { clash, configured, landNew, resolveIn, stopAtConflict } from "../support/scratch.ts";

const INSTALL =
  "mkdir -p deps/bin deps/empty && cp manifest deps/lib && ln -sf ../lib deps/bin/tool && chmod +x deps/lib";
const STORE = ".git/holdfast/setups";

/** A project whose setup makes `deps`, and then does `more`. `runs()` counts the setups since it was last called. */
function project(box, more = "true", config = {}, files = {}, name = "repo") {
  const setup = `printf x >>"$TMPDIR/runs"; ${INSTALL} && ${more}`;
  const keys = {
    setup,
    setupInputs: ["manifest"],
    setupOutputs: ["deps"],
    check: "cmp manifest deps/bin/tool",
  };
  const tracked = { manifest: "1\n", ".gitignore": "deps\nout\n.env\n", ...files };
  const repo = configured(box, { ...keys, ...config }, tracked, name);
  const runs = () => {
    const amount = box.has("tmp/runs") ? box.read("tmp/runs").length : 0;
    box.write({ "tmp/runs": "" });
    return amount;
  };
  const lane = (branch) => box.at(`${name}.worktrees/${branch}`);
  const start = (...words) => exits(0, repo.holdfast("start", ...words));
  const runsFor = (...words) => (start(...words), runs());
  const copies = () => repo.sh(`ls -d ${STORE}/*/* 2>/dev/null || true`).split("\n").filter(Boolean);
  return { repo, runs, lane, start, runsFor, copies };
}

const listing = (lane) => lane.sh("find deps -exec ls -ld {} + | awk '{ print $1, $NF }'; cat deps/lib");

test.quick("a second lane gets a copy, which no edit in another lane reaches", (box) => {
  const more = 'chmod 700 deps/empty && echo shared >"$HOME/store" && ln "$HOME/store" deps/linked';
  const { runs, lane, start, runsFor } = project(box, more);
  assertEquals(runsFor("a"), 1);
  const expected = listing(lane("a"));
  lane("a").sh("echo edit >>deps/lib; echo edit >>deps/linked; touch deps/new");
  assertStringIncludes(start("b").stderr, "Copied deps from an earlier setup");
  lane("b").sh("echo edit >>deps/lib; rmdir deps/empty");
  start("c");
  assertEquals([runs(), listing(lane("c")), lane("c").read("deps/linked")], [0, expected, "shared\n"]);
  assertEquals([lane("c").sh("find deps -type f -links +1"), lane("c").sh("git status --short --ignored")], [
    "",
    "!! deps/",
  ]);
});

test("lanes, checks and conflicts take each other's copies", (box) => {
  const { repo, runs, runsFor } = project(box, "true", { copy: [".env"] });
  repo.write({ ".env": "key\n" });
  assertEquals(runsFor("one", "two", "three"), 1);
  landNew(repo, "first");
  const { checkout } = stopAtConflict(clash(repo), "land", "a");
  assertEquals([runs(), checkout.read("deps/lib"), checkout.read(".env")], [0, "1\n", "key\n"]);
  resolveIn(checkout);
  assertEquals(exits(0, repo.json("resume")).json.warnings, []);
  landNew(repo, "bump", { manifest: "2\n" });
  assertEquals([runs(), runsFor("four"), box.read("repo.worktrees/four/deps/lib")], [1, 0, "2\n"]);
});

test("a conflict gets the setup of its merged files, and not that of either side", (box) => {
  const { repo, runsFor } = project(box);
  runsFor("one");
  repo.branch("a", { f: "lane\n", manifest: "2\n" });
  repo.branch("b", { manifest: "3\n" });
  repo.commit({ f: "main\n" });
  assertEquals(stopAtConflict(repo, "land", "a").checkout.read("deps/lib"), "2\n");
  exits(0, repo.json("abort"));
  repo.commit({ manifest: "4\n" });
  runsFor("two");
  assertMatch(stopAtConflict(repo, "land", "b").checkout.read("deps/lib"), /^<<<<<<< /);
});

test("setup runs for other inputs, scripts, programs, variables and with --fresh", (box) => {
  const { repo, runs, lane, runsFor } = project(box, "sh ./more.sh && tool", {
    copy: [".env"],
    setupInputs: ["manifest", ".env"],
  }, { "more.sh": "true\n" });
  box.script("tools/bin/tool", 'cp "$HOME/registry" deps/fetched');
  box.write({ "home/registry": "old\n" });
  let lanes = 0;
  const after = (_change) => [runsFor(`l${++lanes}`), runsFor(`l${++lanes}`)].join();
  assertEquals(after(), "1,0");
  assertEquals(after(repo.commit({ f: "unrelated\n" })), "0,0");
  assertEquals(after(repo.commit({ manifest: "2\n" })), "1,0");
  assertEquals([runsFor("old", "--base", "main~1"), lane("old").read("deps/lib")], [0, "1\n"]);
  assertEquals(after(repo.commit({ "more.sh": ":\n" })), "1,0");
  assertEquals(after(repo.commit({ ".nvmrc": "22\n" })), "1,0");
  assertEquals(after(repo.write({ ".env": "key\n" })), "1,0");
  assertEquals(after(box.sh("echo >>tools/bin/tool")), "1,0");
  const { stderr } = exits(0, repo.run(BINARY, ["start", "other"], { env: { NODE_ENV: "production" } }));
  assertEquals([runs(), stderr.includes("its environment differs in NODE_ENV")], [1, true]);

  box.write({ "home/registry": "new\n" });
  assertEquals([runsFor("fresh", "--fresh"), runsFor("last"), lane("last").read("deps/fetched")], [
    1,
    0,
    "new\n",
  ]);
});

const HERE = '"$(git rev-parse --show-toplevel)"';
for (
  const [what, [more, reason, config, files]] of Object.entries({
    "makes a file outside its outputs": ["touch out", /Setup made out/],
    "fills a cache": ["mkdir deps/.cache", /filled "caches"/, { caches: [".cache"] }],
    "changes a tracked file": ["echo BASE >f", /it changed f/],
    "hides that it changes a tracked file": [
      "git update-index --skip-worktree f; echo BASE >f",
      /it changed f/,
    ],
    "writes its path": [`echo ${HERE} >deps/shim`, /deps\/shim names this checkout's path/],
    "writes its path into a large binary file": [
      `{ head -c 1048570 /dev/zero; echo ${HERE}; } >deps/addon`,
      /deps\/addon names/,
    ],
    "links to its path": [`ln -s ${HERE}/f deps/link`, /deps\/link names/],
    "links out of the checkout": ["ln -s ../../sibling deps/link", /deps\/link is a link that leads out/],
    "makes a pipe": ["mkfifo deps/pipe", /deps\/pipe is no file/],
    "reads the port": ['echo "$HOLDFAST_PORT" >deps/port', /may read the lane's name or port/],
    "asks git for the branch": ["git branch --show-current >deps/name", /may read the lane's name or port/],
    "runs a script that runs one that reads the lane": ["sh one.sh", /may run two\.sh/, {}, {
      "one.sh": "sh two.sh\n",
      "two.sh": 'echo "$HOLDFAST_LANE" >deps/name\n',
    }],
    "runs the user's own script that reads the lane": ["sh ~/own.sh", /may run .*own\.sh/],
    "sets a worktree's own settings": [
      "git config extensions.worktreeConfig true; git config --worktree core.hooksPath deps",
      /this worktree's git settings/,
    ],
    "installs a hook that names its path": [
      `d=$(git rev-parse --git-common-dir)/hooks; mkdir -p $d; echo ${HERE} >$d/pre-commit`,
      /a git hook names/,
    ],
    "has an install script that its inputs do not cover": ["true", /has a postinstall script/, {}, {
      "package.json": '{"scripts": {"postinstall": "node build.js"}}',
    }],
  })
) {
  test(`a setup that ${what} runs in each lane`, (box) => {
    const { runs, start, copies } = project(box, more, config, files);
    box.write({ "home/own.sh": 'echo "$HOLDFAST_LANE" >deps/name\n' });
    assertMatch(start("a").stderr, reason);
    start("b");
    assertEquals([runs(), copies()], [2, []]);
  });
}

test("a path is found also where it is spelled as a URL", (box) => {
  const { runsFor } = project(box, `echo ${HERE} | sed 's/ /%20/g' >deps/url`, {}, {}, "my repo");
  assertEquals([runsFor("a"), runsFor("b")], [1, 1]);
});

test("a setup that makes nothing in the lane always runs, and one that rewrites a file as it was need not", (box) => {
  const nothing = project(box, "rm -r deps");
  assertEquals(nothing.runsFor("a", "b"), 2);
  assertEquals(project(box, "cp f deps/f && cp deps/f f", {}, {}, "other").runsFor("a", "b"), 1);
});

test("a lane that got a copy has working hooks, also after the repository has lost them", (box) => {
  const husky = "mkdir -p .husky/_ && echo '*' >.husky/_/.gitignore && cp hook .husky/_/pre-commit && " +
    "chmod +x .husky/_/pre-commit && git config core.hooksPath .husky/_";
  const { repo, lane, runsFor } = project(box, husky, { setupOutputs: ["deps", "/.husky/_"] }, {
    hook: "#!/bin/sh\necho refused by the hook; exit 1\n",
  });
  const isHooked = (name) =>
    lane(name).tryGit("commit", "--allow-empty", "-m", "x").stderr.includes("refused by");
  assertEquals([runsFor("a"), runsFor("b"), isHooked("b")], [1, 0, true]);
  repo.git("config", "--unset", "core.hooksPath");
  assertEquals([runsFor("c"), isHooked("c")], [1, true]);
});

test("a lane in use neither gives a copy, nor has its files replaced by one", (box) => {
  const { repo, runs, lane, runsFor } = project(box);
  runsFor("a");
  lane("a").write({ "deps/patched": "mine\n" });
  repo.commit({ manifest: "2\n" });
  exits(0, repo.json("update", "a"));
  assertEquals([runs(), runsFor("b"), lane("b").has("deps/patched")], [1, 1, false]);
  runsFor("c", "--no-setup");
  lane("c").write({ "deps/patched": "mine\n" });
  assertEquals([runsFor("c", "--recover"), lane("c").read("deps/patched")], [1, "mine\n"]);
});

test("a sparse lane gives no copy", (box) => {
  const { repo, runsFor, copies } = project(box, "true", {}, { "member/manifest": "1\n" });
  repo.git("sparse-checkout", "set", "elsewhere");
  assertEquals([runsFor("a"), copies()], [1, []]);
});

test("a check takes no copy from a setup that could use a worktree's programs", (box) => {
  const { repo, runs, runsFor } = project(box, "{ local-tool || true; }", {
    check: "test ! -e deps/tainted",
  });
  repo.script("out/local-tool", "touch deps/tainted");
  box.env.PATH = `${repo.file("out")}:${box.env.PATH}`;
  assertEquals(runsFor("one", "two"), 1);
  landNew(repo, "a");
  assertEquals(runs(), 1);
});

test("a copy that has been tampered with is dropped, and one that cannot be kept stops no lane", (box) => {
  const { repo, lane, start, runsFor, copies } = project(box);
  runsFor("a");
  for (
    const [at, harm] of ["rm -r files/deps", "echo 22 >files/deps/lib", ": >listing", "echo >setup.json"]
      .entries()
  ) {
    repo.sh(`cd ${copies()[0]}; ${harm}`);
    assertEquals(
      [runsFor(`l${at}`), listing(lane(`l${at}`)), copies().length],
      [1, listing(lane("a")), 1],
      harm,
    );
  }
  repo.write({ [STORE]: null }).write({ [STORE]: "a file" });
  assertStringIncludes(start("b").stderr, "A setup could not be copied");
  assertEquals(listing(lane("b")), listing(lane("a")));
});

test("only four copies are kept, and gc deletes old ones and what a kill left", (box) => {
  const { repo, runsFor, copies } = project(box);
  for (let at = 2; at <= 6; at++) (repo.commit({ manifest: `${at}\n` }), runsFor(`l${at}`));
  assertEquals([copies().length, runsFor("kept", "--base", "l3")], [4, 0]);
  const newest = copies().find((folder) => repo.read(`${folder}/files/deps/lib`) === "6\n");
  const record = JSON.parse(repo.read(`${newest}/setup.json`));
  repo.write({
    [`${newest}/setup.json`]: JSON.stringify({ ...record, madeAt: record.madeAt - 8 * 86_400_000 }),
  });
  repo.write({ [`${newest}.tmp/files/half`]: "" });
  assertStringIncludes(exits(0, repo.holdfast("gc", "--yes")).stderr, "2 copies of what setup made");
  assert(copies().length === 3 && !copies().includes(newest));
  exits(0, repo.json("gc", "--all"));
  assertEquals([copies(), runsFor("last", "--base", "l3")], [[], 1]);
});

test("callers that set up at once keep one copy, and gc beside them harms no lane", async (box) => {
  const many = "(cd deps && seq 1500 | xargs touch)";
  const { repo, lane, copies } = project(box, `${many} && ${untilExists(box.file("go"))}`);
  const startAll = (...names) => names.map((name) => repo.spawn(BINARY, ["start", name]).done);
  const first = startAll("a", "b", "c");
  await until(() => box.has("tmp/runs") && box.read("tmp/runs").length === 3);
  box.write({ go: "" });
  for (const result of await Promise.all(first)) exits(0, result);
  assertEquals(copies().length, 1);
  const second = startAll("d", "e", "f");
  await until(() =>
    ["d", "e", "f"].some((name) => lane(name).has(".holdfast-setup-draft") || lane(name).has("deps"))
  );
  exits(0, repo.json("gc", "--all"));
  for (const result of await Promise.all(second)) exits(0, result);
  for (const name of "def") assertEquals(fs.readdirSync(lane(name).file("deps")).length, 1503);
});
