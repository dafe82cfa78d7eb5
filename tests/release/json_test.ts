// Both binaries go through the same scenes. Today's must give the release's exit codes and error codes, and
// each key of the release's JSON that its manual names, with the same type.
import { assertEquals } from "@std/assert";
import { relative } from "node:path";
import { LAST_RELEASE } from "../../scripts/last_release.ts";
import { history, line, notesStep } from "../support/derive.ts";
import { addForge } from "../support/forge.ts";
import { killedAfterPublish } from "../support/landing.ts";
import { packageText } from "../support/missions.ts";
import { manualOf, releaseTest } from "../support/release.ts";
import { Sandbox } from "../support/sandbox.ts";
import { codeBlocks } from "../support/tools.ts";

/** Every key at every depth, alone and with its type: `.lanes[].name` and `.lanes[].name: string`. */
function keysOf(value, path = "") {
  if (value === null) return [path];
  if (Array.isArray(value)) {
    return [
      path,
      `${path}: array`,
      ...value.flatMap((item) => keysOf(item, `${path}[]`)),
    ];
  }
  const inner = typeof value === "object" ? Object.entries(value) : [];
  return [
    path,
    `${path}: ${typeof value}`,
    ...inner.flatMap(([key, item]) => keysOf(item, `${path}.${key}`)),
  ];
}

/** The mission and the packages of the scenes, whose names are keys too. */
const SCENE_NAMES = new Set(["m", "WP01", "WP02"]);

/** The words that the manual sets as code, in a span or in a block of JSON. */
function namesIn(manual) {
  const code = Object.values(manual).flatMap((page) => [
    ...codeBlocks(page).filter(({ language }) => language === "json").map(({ code }) => code),
    ...page.replace(/^```.*?^```$/gms, "").match(/`[^`]+`/g) ?? [],
  ]);
  return new Set(code.join(" ").match(/\w+/g));
}

/** The answer to each call of the scene. The scene's `run(folder, words)` returns the JSON. */
function play(box, scene) {
  const answers = [];
  scene(box, (folder, words, ...more) => {
    const { code, json } = folder.holdfast("--json", ...words.split(" "), ...more);
    const outcome = { words, code, schema: json.schema, ok: json.ok, error: json.error?.code };
    answers.push({ outcome, keys: new Set(keysOf(json)) });
    return json;
  });
  return answers;
}

/** `exitCodes` are those that the release must give, which shows that the scene does what it is meant to. */
function compare(name, exitCodes, scene) {
  releaseTest(`exit codes, error codes and JSON keys: ${name}`, (box, { binary, folder }) => {
    const names = namesIn(manualOf(folder)).union(SCENE_NAMES);
    const isInManual = (key) => key.split(":")[0].match(/\w+/g)?.every((name) => names.has(name));
    const other = Object.assign(new Sandbox(), { binary });
    try {
      const [released, today] = [play(other, scene), play(box, scene)];
      assertEquals(released.map(({ outcome }) => outcome.code).join(""), exitCodes.replaceAll(" ", ""));
      for (const [at, { outcome, keys }] of released.entries()) {
        assertEquals(today[at].outcome, outcome);
        const missing = [...keys.difference(today[at].keys)].filter(isInManual);
        assertEquals(missing, [], `missing from: holdfast ${outcome.words}`);
      }
    } finally {
      other.dispose();
    }
  }, { only: LAST_RELEASE });
}

compare("a lane's life", "00 001010 00000 0001 000", (box, run) => {
  const repo = box.repo();
  run(repo, "start a --path .worktrees/a");
  repo.at(".worktrees/a").commit({ a: "a\n" });
  repo.lane("b", { b: "b\n" });
  repo.commit({ later: "x\n" });
  run(repo, "update a -y");

  for (const words of ["status", "land a b --dry-run", "verify a", "land a b -y", "land -y", "log"]) {
    run(repo, words);
  }
  for (const words of ["undo -y", "land a --keep -y", "verify a", "clean --dry-run", "clean -y"]) {
    run(repo, words);
  }
  repo.commit({ last: "x\n" });
  repo.lane("c", { c: "c\n" });
  for (const words of ["status", "undo -y", "doctor", "resume -y"]) run(repo, words);
  box.write({ "lanes/b": null });
  for (const words of ["status", "start --recover", "gc --all -y"]) run(repo, words);
});

compare("conflicts and checks", "0130 30 34 30 1 4 3", (box, run) => {
  const repo = box.repo("repo", { f: "0\n" });
  for (const name of ["a", "b", "c", "d"]) repo.lane(name, { f: `${name}\n` });
  for (const name of ["good", "bad", "fine"]) repo.branch(name, { [name]: "x\n" });
  for (const words of ["status", "land a b --dry-run", "land a b -y", "status"]) run(repo, words);
  const { conflict } = run(repo, "resume -y");
  box.at(relative(box.path, conflict.worktree)).write({ f: "both\n" }).git("add", "f");
  run(repo, "resume -y");

  for (const words of ["land c fine -y", "resume --skip -y", "land c -y", "abort -y"]) run(repo, words);
  run(repo, "land good bad -y --check", "test ! -f bad");
  run(repo, "land good bad -y --skip-failing --check", "test ! -f bad");
  run(repo, "update d -y");
});

compare("refusals", "00 2211 1111111 111 111", (box, run) => {
  for (const words of ["--version", "land --help"]) run(box, words);
  for (const words of ["lend", "land --strategy=octopus", "log", "-C nowhere log"]) run(box, words);
  const repo = box.repo();
  repo.lane("dirty", { dirty: "x\n" }).write({ dirty: "y\n" });
  repo.branch("a", { a: "x\n" });
  repo.branch("on-a", { more: "x\n" }, "a");
  const refused = [
    "a",
    "nothing -y",
    "main -y",
    "dirty -y",
    "on-a --exclude a -y",
    "a --target no -y",
    "a --push -y",
  ];
  for (const words of refused) run(repo, `land ${words}`);
  for (const words of ["start a", "undo abcdefgh -y", "mission board"]) run(repo, words);
  run(repo.write({ a: "mine\n" }), "land a -y");
  repo.write({ a: null }).sh("git merge -q --no-ff --no-edit a; git rm -q a; git commit -qm lost");
  run(repo, "land a -y");
  repo.commit({ "holdfast.jsonc": "{" });
  run(repo, "land on-a -y");
});

compare("a crash, and a push", "010300 01", (box, run) => {
  box.repo("seed");
  box.sh("git clone -q --bare seed origin.git; git clone -q origin.git repo");
  const repo = box.at("repo");
  for (const name of ["a", "b", "c"]) repo.lane(name, { [name]: "x\n" });
  killedAfterPublish(repo, "a");
  for (const words of ["status", "doctor", "log", "resume", "doctor --fix -y", "resume -y"]) run(repo, words);
  run(repo, "land b --push -y");
  run(repo.write({ b: "mine\n" }), "undo -y");
});

compare("the queue, and a check alone", "30 000 3110 001", (box, run) => {
  const repo = box.repo("repo", { "holdfast.jsonc": '{"check": "test ! -f bad"}' });
  for (const name of ["a", "bad", "c"]) repo.branch(name, { [name]: "x\n" });
  for (const words of ["land a -y --detach", "wait a"]) run(repo, words);
  for (const words of ["log a", "wait", "log"]) run(repo, words);
  for (const words of ["land bad -y --detach", "wait bad", "check bad", "log bad"]) run(repo, words);
  for (const words of ["status", "check c", "wait nothing"]) run(repo, words);
});

compare("lanes through the day", "0004 00 000 00 00", (box, run) => {
  const repo = box.repo("repo", { f: "0\n", Makefile: "test:\n" });
  for (const name of ["a", "b", "c"]) repo.lane(name, { [name]: "x\n" });
  repo.lane("clash", { f: "lane\n" });
  repo.commit({ f: "main\n" });
  for (const words of ["path a", "diff a", "diff clash", "update --all -y"]) run(repo, words);
  for (const words of ["clean --stale 0", "drop c --dry-run"]) run(repo, words);
  for (const words of ["drop c -y", "gc --all -y", "undo -y"]) run(repo, words);
  for (const words of ["land a b -y", "undo --lane a -y"]) run(repo, words);
  for (const words of ["log", "init --check true -y"]) run(repo, words);
});

compare("a pull request", "3003 01 30", (box, run) => {
  const repo = box.repo();
  const { merge } = addForge(repo);
  for (const name of ["a", "b"]) repo.lane(name, { [name]: "x\n" });
  const { pullRequest } = run(repo, "land a --pr -y");
  for (const words of ["status", "log", "wait --timeout 0"]) run(repo, words);
  merge(pullRequest.branch, "squash");
  for (const words of ["wait", "undo -y"]) run(repo, words);
  for (const words of ["land b --pr -y", "abort -y"]) run(repo, words);
});

compare("a mission", "0 01 0 100 000 1 000 0 000", (box, run) => {
  const repo = box.repo();
  run(box.repo("scaffold"), "mission new shop --coord");
  repo.commit({
    "kitty-specs/m/meta.json": '{"mission_slug": "m", "target_branch": "main"}',
    "kitty-specs/m/tasks/WP01.md": packageText("WP01"),
    "kitty-specs/m/tasks/WP02.md": packageText("WP02", { deps: ["WP01"] }),
  });
  for (const words of ["plan", "start WP02"]) run(repo, `mission ${words}`);
  const { path } = run(repo, "mission start WP01");
  box.at(relative(box.path, path)).commit({ "src/WP01/code": "x\n" });
  for (const words of ["move WP01 --to done", "move WP01 --to for_review", "move WP01 --to in_review"]) {
    run(repo, `mission ${words}`);
  }
  for (const words of ["mission board", "mission board --all", "status"]) run(repo, words);
  run(repo, "mission accept");
  for (
    const words of [
      "move WP01 --to approved --review-ref r",
      "move WP02 --to canceled",
      "verdict 7 fixed --evidence WP01",
    ]
  ) {
    run(repo, `mission ${words}`);
  }
  run(repo, "mission accept");
  for (const words of ["land --mission m --dry-run", "land --mission m -y", "mission board --mission m"]) {
    run(repo, words);
  }
});

compare("derive", "0330 00 1", (box, run) => {
  const repo = history(box, line(4));
  const step = notesStep(box);
  run(repo, "derive --branch out --dry-run");
  run(repo, "derive --branch out -y -- false");
  run(repo, "derive --branch out -y --jobs 1 --budget 0.5 --", step);
  run(repo, "status");
  for (const flag of ["--dry-run", "-y"]) run(repo, `derive --branch out ${flag} --`, step);
  run(repo, "derive --branch main -y --", step);
});

compare("a staged change, agent files and completions", "0 1000 00", (box, run) => {
  const repo = box.repo("repo", {
    ".agent/.automaton/state/current.json": JSON.stringify({
      active_change: "c",
      stage: "execute",
      canonical_spec: "SPEC.md",
      canonical_plan: "PLAN.md",
    }),
    ".agent/steering/ROADMAP.md": "## Phase 1: First\n\n- status: active\n",
    "SPEC.md": "# Spec\n",
    "PLAN.md": "### Slice 1: One\n\n**Status:** complete\n\n### Slice 2: Two\n\n" +
      "## Review: Engineering\n\n- Verdict: approved\n",
  });
  repo.commit({ code: "x\n" }, "slice 2: done");
  repo.git("worktree", "add", "--quiet", "--detach", box.file("detached"));
  run(repo, "status");
  const plain = box.repo("plain");
  for (
    const words of ["agents install", "agents install claude --dry-run", "agents install claude", "upgrade"]
  ) {
    run(plain, words);
  }
  for (const words of ["completions fish", "completions fish -- la"]) run(plain, words);
});
