// The changelog's upgrade steps, followed in repositories that the last release has set up.
import { assert, assertEquals, assertMatch, assertNotEquals } from "@std/assert";
import fs from "node:fs";
import { parseConfig } from "../../src/repo/config.ts";
import { asRelease, assertHealthy, releaseTest } from "../support/release.ts";
import { exits, Folder } from "../support/sandbox.ts";
import { configured } from "../support/scratch.ts";

const ONLY = { only: "f710df0" };
const codeOf = (result) => exits(1, result).json.error.code;
const started = (repo, name) => new Folder(repo.sandbox, exits(0, repo.json("start", name)).json.path);

function land(repo, name, files = { [name]: "x\n" }) {
  repo.branch(name, files);
  return repo.json("land", name);
}

/** Commits the config with these keys changed. */
function reconfigure(repo, keys) {
  const config = JSON.parse(repo.read("holdfast.jsonc"));
  repo.commit({ "holdfast.jsonc": JSON.stringify({ ...config, ...keys }) });
}

releaseTest("upgrade and init's new keys bring a project of its init up to date", (box) => {
  // This stands in for npm, which a test may not have. It notes each install.
  box.script(
    "tools/bin/npm",
    `[ "$1" = test ] || { echo >>'${box.file("tools/installs")}'; mkdir -p node_modules/x; }`,
  );
  const repo = box.repo("repo", {
    ".gitignore": "node_modules/\n",
    "package.json": '{ "scripts": { "test": "node test.js" }, "dependencies": { "x": "1.0.0" } }',
    "package-lock.json": '{ "lockfileVersion": 3, "packages": {} }',
  });
  const { id, waiting } = asRelease(box, () => {
    exits(0, repo.json("init"));
    exits(0, repo.json("agents", "install", "claude", "gemini"));
    repo.commit({});
    const [landed, waiting] = ["landed", "waiting"].map((name) => started(repo, name));
    landed.commit({ landed: "" });
    waiting.commit({ waiting: "" });
    return { id: exits(0, repo.json("land", "landed")).json.id, waiting };
  });
  const installsOf = (name) => {
    const before = box.read("tools/installs").length;
    exits(0, land(repo, name));
    return box.read("tools/installs").length - before;
  };
  assertEquals([installsOf("a"), installsOf("b")], [1, 1]);

  exits(0, repo.json("upgrade"));
  assert(
    !repo.has(".gemini/commands/holdfast/land.toml") && repo.has(".agents/skills/holdfast-land/SKILL.md"),
  );
  const { text } = exits(0, repo.json("init", "--dry-run")).json;
  const { setupInputs, setupOutputs, caches } = parseConfig(new TextEncoder().encode(text), "the proposal");
  const config = parseConfig(fs.readFileSync(repo.file("holdfast.jsonc")), "the config");
  repo.commit({ "holdfast.jsonc": JSON.stringify({ ...config, setupInputs, setupOutputs, caches }) });
  installsOf("c");
  assertEquals(installsOf("d"), 0);

  exits(0, waiting.json("land", "waiting"));
  exits(0, repo.json("undo", id));
  assertEquals([repo.has("waiting"), repo.has("landed"), repo.status()], [true, false, ""]);
  assertHealthy(repo);
}, ONLY);

releaseTest("lanes stay in .worktrees, and the key keeps new ones there", (box) => {
  const repo = configured(box, {});
  const old = asRelease(box, () => started(repo, "old"));
  assertEquals(
    [old.path, repo.holdfast("path", "old").stdout.trim()],
    Array(2).fill(repo.file(".worktrees/old")),
  );
  assertEquals(started(repo, "new").path, box.file("repo.worktrees/new"));
  reconfigure(repo, { worktrees: ".worktrees" });
  assertEquals(started(repo, "kept").path, repo.file(".worktrees/kept"));
}, ONLY);

releaseTest("a copied .venv is refused until setup makes it", (box) => {
  const repo = configured(box, { check: "test -f .venv/pyvenv.cfg", copy: [".venv"] }, {
    ".gitignore": ".venv\n",
  });
  repo.write({ ".venv/pyvenv.cfg": "", ".venv/lib/project.pth": `${repo.path}\n` });
  asRelease(box, () => exits(0, land(repo, "a")));
  assertMatch(exits(1, land(repo, "b")).json.error.message, /\.venv/);
  reconfigure(repo, { copy: undefined, setup: "mkdir .venv && touch .venv/pyvenv.cfg" });
  exits(0, repo.json("land", "b"));
}, ONLY);

releaseTest("a commit-msg hook that refuses merges takes the configured message", (box) => {
  const repo = configured(box, {});
  box.script("repo/.git/hooks/commit-msg", '! grep -q ^Merge "$1"');
  asRelease(box, () => exits(0, land(repo, "a")));
  assertEquals(codeOf(land(repo, "b")), "hook-failed");
  reconfigure(repo, { message: "land {lane}" });
  exits(0, repo.json("land", "b"));
  assertEquals(repo.git("log", "-1", "--format=%s"), "land b");
}, ONLY);

releaseTest("--no-check undoes its landing that others need, and --new-gate replaces its check", (box) => {
  const repo = configured(box, { check: "test ! -e user || test -e needed" });
  const { id } = asRelease(box, () => {
    const { json } = exits(0, land(repo, "needed"));
    exits(0, land(repo, "user"));
    return json;
  });
  assertEquals(codeOf(repo.json("undo", id)), "check-failed");
  exits(0, repo.json("undo", id, "--no-check"));
  assertEquals(codeOf(land(repo, "gate", { "holdfast.jsonc": '{ "check": "true" }' })), "check-failed");
  exits(0, repo.json("land", "gate", "--new-gate"));
}, ONLY);

releaseTest("with push set, --no-push undoes its landing only here", (box) => {
  const repo = configured(box, { push: true });
  box.git("init", "--quiet", "--bare", "origin.git");
  repo.sh("git remote add origin ../origin.git; git push --quiet --set-upstream origin main");
  const { id, after } = asRelease(box, () => exits(0, land(repo, "a")).json);
  exits(0, repo.json("undo", id, "--no-push"));
  assertNotEquals(repo.tip("main"), after);
  assertEquals(box.at("origin.git").tip("main"), after);
}, ONLY);
