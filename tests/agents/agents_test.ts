// The files that `agents install` writes, and every command line in them.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { parse } from "npm:yaml@2.9.1";
import { packageText } from "../support/missions.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";

const AGENTS = ["claude", "codex", "cursor", "gemini", "copilot"];
const SKILLS = ["status", "start", "plan", "next", "move", "review", "accept", "land", "resume"];

const install = (repo, ...args) => exits(0, repo.holdfast("agents", "install", "--json", ...args)).json;
const commandsIn = (text) =>
  [...text.matchAll(/^```sh\n([^`]*)\n```$/gm)].flatMap(([, block]) => block.split("\n"));

test.quick("each agent gets a file for each skill, in its own place and format", (sandbox) => {
  const repo = sandbox.repo();
  const { files } = install(repo, ...AGENTS);
  const skillsIn = (folder) => SKILLS.map((name) => `${folder}/skills/holdfast-${name}/SKILL.md`);
  assertEquals(files.map(({ path }) => path), [
    ...[".claude", ".agents", ".cursor", ".github"].flatMap(skillsIn),
  ]);
  for (const { path } of files) {
    const text = repo.read(path);
    const { name, description, ...others } = parse(/^---\n([^]*?)\n---\n/.exec(text)[1]);
    assertEquals([name, others], [path.split("/").at(-2), {}]);
    assert(description.length > 0 && description.length <= 1024);
    assert(!/\$[A-Z\d]|!`/.test(text), "Claude Code would expand this");
  }
  const again = sandbox.unchangedBy(() => install(repo, ...AGENTS));
  assert(again.files.every(({ action }) => action === "unchanged"));
});

test("every command line in the files works without a terminal", (sandbox) => {
  const source = sandbox.repo("source");
  const { files } = install(source, ...AGENTS);
  const linesOf = (agent) =>
    files.filter((file) => file.agent === agent).map(({ path }) => commandsIn(source.read(path)));
  for (const agent of ["codex", "cursor", "copilot"]) assertEquals(linesOf(agent), linesOf("claude"));
  const lines = Object.fromEntries(linesOf("claude").map((commands, at) => [SKILLS[at], commands]));

  const repo = sandbox.repo();
  fs.mkdirSync(sandbox.file("tools/bin"), { recursive: true });
  fs.symlinkSync(BINARY, sandbox.file("tools/bin/holdfast"));
  const words = {
    package: "WP01",
    lane: "solo",
    "your-name": "agent",
    issue: "7",
    verdict: "fixed",
  };
  const unused = new Set(
    Object.entries(lines).flatMap(([skill, own]) => own.map((_, at) => `${skill} ${at}`)),
  );
  let here = repo;
  const run = (skill, at, more = {}, code = 0) => {
    unused.delete(`${skill} ${at}`);
    assertMatch(lines[skill][at], /^holdfast /);
    const line = lines[skill][at].replace(
      /<([\w-]+)>/g,
      (_, key) => `'${more[key] ?? words[key] ?? "some text"}'`,
    );
    return exits(code, here.run("/bin/sh", ["-c", line])).json;
  };
  const folderAt = (path) => sandbox.at(path.slice(sandbox.path.length));

  const { mission, folder, example } = run("plan", 0);
  words.slug = mission;
  const [, sample] = /^```markdown\n([^]*?)^```$/m.exec(source.read(".claude/skills/holdfast-plan/SKILL.md"));
  const tasks = `${folder}/tasks`;
  repo.write({
    [example]: null,
    [`${tasks}/WP01-a.md`]: packageText("WP01"),
    [`${tasks}/WP02-b.md`]: sample,
  });
  assertEquals([run("plan", 1).warnings, run("plan", 2).ready], [[], ["WP01"]]);
  run("move", 1, { package: "WP02", state: "canceled" });

  folderAt(run("start", 0).path).commit({ "src/WP01/a": "a\n" });
  run("move", 1, { state: "planned" });
  const reviewer = { "your-name": "reviewer" };
  for (const [at, skill] of ["next", "review"].entries()) {
    const verdicts = skill === "next" ? [2, 3, 4] : [1, 2, 3];
    for (const verdict of verdicts.slice(0, 2)) {
      const { package: wp, rejections } = run("next", 0);
      assertEquals([wp, rejections.length], ["WP01", 2 * at + verdict - verdicts[0]]);
      run(...skill === "next" ? ["next", 1] : ["move", 0]);
      const { head, changes } = run(skill, 0, reviewer);
      assertEquals(changes.length, 1);
      words.head = head;
      assertEquals(run(skill, verdict, reviewer).to, verdict === verdicts[0] ? "in_progress" : "approved");
    }
    if (skill === "next") run(skill, verdicts[0], reviewer);
  }
  assertEquals(run("next", 4, reviewer).landing.id, run("review", 3, reviewer).landing.id);
  run("accept", 1);
  run("accept", 0);
  run("land", 2, { id: run("land", 3, {}, 3).id });
  assertEquals(repo.read("src/WP01/a"), "a\n");

  fs.rmSync(run("start", 1).path, { recursive: true });
  const { port } = run("start", 2);
  const lane = here = folderAt(run("start", 3).path);
  assertEquals(run("start", 3).port, port);
  repo.commit({ "holdfast.jsonc": '{"check": "test ! -e bad"}' });
  lane.commit({ f: "solo\n", bad: "" });
  assertEquals(run("status", 0).next.action, "holdfast land solo --yes");
  run("land", 0);
  const land = (code) => run("land", 2, { id: run("land", 1, {}, 3).id }, code);
  assert(fs.existsSync(land(1).check.log));
  lane.commit({ bad: null });

  for (const [skill, update] of [["land", 4], ["resume", 2]]) {
    lane.commit({ f: `lane for ${skill}\n` });
    repo.commit({ f: `main for ${skill}\n` });
    assertEquals(land(3).error.code, "conflict");
    const { paths } = run(skill, update, {}, 3).conflict;
    lane.write({ f: `${skill}\n` }).git("add", ...paths);
    run(skill, update);
    land(0);
    assertEquals([repo.read("f"), run("resume", 0).landings], [`${skill}\n`, []]);
  }

  here = repo;
  exits(0, repo.json("start", "other"));
  words.lane = "other";
  folderAt(run("start", 3).path).commit({ f: "other\n" });
  repo.commit({ f: "main\n" });
  run("resume", 3, { id: land(3).id });
  land(3);
  const [{ id, conflict }] = run("resume", 0).landings;
  folderAt(conflict.worktree).write({ f: "both\n" }).git("add", ...conflict.paths);
  run("resume", 1, { id });
  repo.branch("unwanted", { u: "u\n" });
  run("start", 4, { lane: "unwanted" });
  assertEquals([repo.read("f"), repo.branches().includes("unwanted"), [...unused]], ["both\n", false, []]);
});

test("with no name it takes the agents that the project uses, from any subfolder", (sandbox) => {
  const repo = sandbox.repo("repo", { "sub/f": "f\n", ".github/workflows/ci.yml": "" });
  assertEquals(
    exits(1, sandbox.unchangedBy(() => repo.json("agents", "install"))).json.error.code,
    "no-agent",
  );
  repo.write({ "CLAUDE.md": "", ".gemini/settings.json": "{}" });
  assertEquals(sandbox.unchangedBy(() => install(repo, "--dry-run")).files.length, 2 * SKILLS.length);
  assertEquals(install(repo.at("sub")).agents, ["claude", "gemini"]);
  assert([".claude", ".agents"].every((folder) => repo.has(`${folder}/skills/holdfast-land/SKILL.md`)));
  assertStringIncludes(exits(2, repo.holdfast("agents", "install", "cursr")).stderr, "Did you mean cursor?");
});

test("a user's own file is kept, and nothing is written outside the project", (sandbox) => {
  const own = ".claude/skills/holdfast-land/SKILL.md";
  const repo = sandbox.repo("repo", { [own]: "mine\n" });
  sandbox.write({ "elsewhere/.keep": "" });
  fs.symlinkSync(sandbox.file("elsewhere"), repo.file(".cursor"));
  const refused = exits(1, sandbox.unchangedBy(() => repo.holdfast("agents", "install", "claude", "cursor")));
  assertStringIncludes(refused.stderr, "leads out of the project");

  fs.symlinkSync(".claude", repo.file(".agents"));
  const kept = install(repo, "claude", "codex").files.filter(({ action }) => action === "kept");
  assertEquals([kept.length, repo.read(own)], [2, "mine\n"]);
});
