// Each run of the check starts clean: it sees nothing of an earlier run but `caches` and an untouched setup.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { configured, landNew, warned } from "../support/scratch.ts";

const lines = (box, name) => box.has(name) ? box.read(name).split("\n").slice(0, -1) : [];

/** A project whose setup installs `deps/lib`, and counts its runs. */
function installing(box, config = {}, files = {}) {
  const setup = `echo run >>${box.file("tmp/setups")}; mkdir -p deps && cp manifest deps/lib`;
  const keys = { setup, setupInputs: ["manifest"], setupOutputs: ["deps"], check: "true", ...config };
  const repo = configured(box, keys, { manifest: "1\n", ".gitignore": "deps\nout\n", ...files });
  return { repo, setups: () => lines(box, "tmp/setups").length };
}

test("a lane that deletes a source does not pass on the output of an earlier run", (box) => {
  const check = "mkdir -p out; cp src/* out/; sh out/test.sh";
  const files = { ".gitignore": "out\n", "src/lib.sh": "true\n", "src/test.sh": ". out/lib.sh\n" };
  const repo = configured(box, { check }, files);
  landNew(repo, "a");
  repo.branch("b", { "src/lib.sh": null });
  assertEquals(exits(1, repo.json("land", "b")).json.check.lane, "b");
});

test("a refused lane's output fails neither the target nor the next lane", (box) => {
  const check = "mkdir -p out; cp src/* out/; for t in out/*; do sh $t || exit 1; done";
  const repo = configured(box, { check }, { ".gitignore": "out\n", "src/ok.sh": "true\n" });
  repo.branch("bad", { "src/red.sh": "false\n" });
  assertEquals(exits(1, repo.json("land", "bad")).json.check.targetWasFailing, false);
  landNew(repo, "good");
});

test("a retry does not pass on what the failed run left, wherever that lies", (box) => {
  const marks = ["out", "deps/mark", "deps/new/mark", "src/.git", "sub/mark"];
  const check = `test ! -e bad || { for m in ${marks.join(" ")} src/pipe; do test ! -e $m || exit 0; done; ` +
    `mkdir deps/new; touch ${marks.join(" ")}; mkfifo src/pipe; exit 1; }`;
  const { repo, setups } = installing(box, { check }, { "src/a": "a\n" });
  repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.tip("HEAD")},sub`);
  repo.sh("mkdir sub; git commit -qm 'Add a submodule'");
  repo.branch("bad", { bad: "x\n" });
  assertEquals(exits(1, repo.json("land", "bad")).json.check.lane, "bad");
  assertEquals(setups(), 1);
});

for (
  const [what, harm] of Object.entries({
    "writes to": "echo 2 >deps/lib",
    "writes with the old time to": "cp -p deps/lib old; echo 2 >deps/lib; touch -r old deps/lib",
    "removes": "rm deps/lib",
    "changes the mode of": "chmod +x deps/lib",
    "puts a link in place of the folder of": "mv deps other; ln -s other deps",
  })
) {
  test(`a check that ${what} one of setup's files is followed by a copy, or else by setup`, (box) => {
    const sound = "test ! -L deps && test ! -x deps/lib && grep -q 1 deps/lib";
    const { repo, setups } = installing(box, { check: sound, checkRetries: 0 });
    landNew(repo, "a", undefined, "--check", harm);
    landNew(repo, "b", undefined, "--check", `${sound} && { ${harm}; }`);
    assertEquals(setups(), 1);
    repo.write({ ".git/holdfast/setups": null });
    landNew(repo, "c");
    landNew(repo, "d");
    assertEquals(setups(), 2);
  });
}

test("a setup that makes a file outside setupOutputs runs every time, and says why", (box) => {
  const { repo } = installing(box, { setup: "mkdir deps; cp source out", check: "grep -q good out" }, {
    source: "good\n",
  });
  repo.branch("a", { a: "a\n" });
  assertStringIncludes(
    exits(0, repo.holdfast("land", "a", "-y")).stderr,
    'Setup made out, which "setupOutputs"',
  );
  repo.branch("b", { source: "bad\n" });
  assertEquals(exits(1, repo.json("land", "b")).json.check.lane, "b");
});

test("setup runs again for a caller with another environment", (box) => {
  const { repo, setups } = installing(box);
  landNew(repo, "a");
  repo.branch("b", { b: "b\n" });
  exits(0, repo.run(BINARY, ["land", "b", "-y"], { env: { NODE_ENV: "production" } }));
  assertEquals(setups(), 2);
});

test("caches stay between runs, also inside setup's folders, but for what a ! names", (box) => {
  const check = `find . -name mark | sort | xargs >>${box.file("tmp/seen")}; ` +
    "for d in deps/.cache deps/other out/lib out/own; do mkdir -p $d; touch $d/mark; done";
  const { repo, setups } = installing(box, { check, caches: ["/deps/.cache/", "/out", "!/out/own"] });
  for (const name of ["a", "b"]) landNew(repo, name);
  assertEquals(setups(), 1);
  landNew(repo, "c", undefined, "--fresh");
  assertEquals(lines(box, "tmp/seen"), ["", "./deps/.cache/mark ./out/lib/mark", ""]);
  assertEquals(setups(), 2);
});

test("a stale cache blames nobody, also with no retries", (box) => {
  const repo = configured(box, { check: "test ! -e out && touch out", caches: ["out"], checkRetries: 0 });
  landNew(repo, "a");
  assertMatch(warned(landNew(repo, "b")), /"caches" were stale/);
});

test("--fresh takes no recorded pass", (box) => {
  const repo = configured(box, { check: `echo >>${box.file("tmp/runs")}` });
  repo.branch("a", { a: "a\n" });
  exits(0, repo.json("check", "a"));
  exits(0, repo.json("land", "a", "--fresh"));
  assertEquals(lines(box, "tmp/runs").length, 2);
});

test("a copy that is gone from the checkout is gone from the check", (box) => {
  const repo = configured(box, { copy: ["*.env"], check: "test -e old.env" }, { ".gitignore": "*.env\n" });
  landNew(repo.write({ "old.env": "x\n" }), "a");
  landNew(repo.write({ "old.env": null }), "b", undefined, "--check", "test ! -e old.env");
});

test("a copy that leads back into its checkout is refused, and one that only resembles it is not", (box) => {
  const repo = configured(box, { copy: [".venv", ".claude"], check: "true" }, {
    ".gitignore": ".venv\n.claude\n",
  });
  repo.branch("a", { a: "a\n" });
  repo.write({ ".venv/lib/app.pth": `${repo.path}/src\n` });
  const { error } = exits(1, repo.json("land", "a")).json;
  assertEquals(error.code, "copy-leads-back");
  assertStringIncludes(error.message, ".venv/lib/app.pth");

  repo.write({
    ".venv/lib/app.pth": `${repo.path}-other/src\n/srv${repo.path}\n`,
    ".claude/settings.json": repo.path,
  });
  fs.symlinkSync(repo.file("f"), repo.file(".venv/link"));
  assertEquals(exits(1, repo.json("land", "a")).json.error.code, "copy-leads-back");
  fs.rmSync(repo.file(".venv/link"));
  exits(0, repo.json("land", "a"));
});

test("copy takes a glob inside an ignored folder, and leaves what a ! names", (box) => {
  const repo = configured(box, { copy: ["local/*.json", "keys/", "!keys/prod"] }, {
    ".gitignore": "local\nkeys\n",
  });
  repo.write({ "local/a.json": "", "local/b.txt": "", "keys/dev": "", "keys/prod": "" });
  exits(0, repo.json("start", "a", "--path", box.file("a")));
  assertEquals(box.sh("cd a; find local keys -type f | sort | xargs"), "keys/dev local/a.json");
});

test("disposable spares what a ! names, also inside a folder that it names", (box) => {
  const disposable = ["*.log", "!audit.log", "out/", "!out/deep/keep"];
  const repo = configured(box, { disposable }, { ".gitignore": "*.log\nout\n" });
  const lane = repo.lane("a", { a: "a\n" });
  lane.write({ "x.log": "", "audit.log": "", "out/x": "", "out/deep/keep": "", "out/deep/y": "" });
  exits(0, repo.json("land", "a"));
  exits(0, repo.json("undo"));
  assertEquals(lane.sh("git ls-files --others | xargs"), "audit.log out/deep/keep");
});

test("update runs setup when its inputs have changed, and only then", (box) => {
  const { repo, setups } = installing(box);
  exits(0, repo.json("start", "a", "--path", box.file("a")));
  repo.commit({ other: "x\n" });
  exits(0, repo.json("update", "a"));
  assertEquals(setups(), 1);
  repo.commit({ manifest: "2\n" });
  exits(0, repo.json("update", "a", "--no-setup"));
  assertEquals(box.read("a/deps/lib"), "1\n");
  exits(0, repo.json("update", "--all"));
  assertEquals([box.read("a/deps/lib"), setups()], ["2\n", 2]);
});

test("undo sets a lane up again whose packages were deleted, and a failed setup can be run again", (box) => {
  const setup = `test ! -e ${box.file("tmp/offline")} && mkdir -p deps`;
  const { repo } = installing(box, { setup, disposable: ["deps"] });
  exits(0, repo.json("start", "a", "--path", box.file("a")));
  box.at("a").commit({ a: "a\n" });
  exits(0, repo.json("land", "a"));
  exits(0, repo.json("undo"));
  assert(box.has("a/deps"));

  exits(0, repo.json("land", "a"));
  box.write({ "tmp/offline": "", "repo/.git/holdfast/setups": null });
  assertStringIncludes(warned(exits(0, repo.json("undo")).json), "holdfast start a --recover");
  box.write({ "tmp/offline": null });
  exits(0, repo.json("start", "a", "--recover"));
  assert(box.has("a/deps"));
});
