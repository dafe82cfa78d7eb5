// `upgrade` refreshes what is ours, keeps what is the user's, and reads every state file.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createHash } from "node:crypto";
import { exits, test } from "../support/sandbox.ts";

const skill = (name) => `.claude/skills/holdfast-${name}/SKILL.md`;
const GEMINI = ".agents/skills/holdfast-land/SKILL.md";

/** The file as a holdfast with other words would have written it. */
function older(content) {
  const at = content.lastIndexOf("\n", content.length - 2);
  const text = content.slice(0, at).replace("--json", "--old");
  return text + content.slice(at).replace(/[0-9a-f]{64}/, createHash("sha256").update(text).digest("hex"));
}

function outdated(sandbox) {
  const repo = sandbox.repo();
  exits(0, repo.holdfast("agents", "install", "claude", "gemini"));
  const fresh = repo.read(skill("land"));
  repo.commit({ [skill("land")]: older(fresh) });
  return { repo, fresh };
}

test("it refreshes the files that are as holdfast wrote them, and no other", (sandbox) => {
  const { repo, fresh } = outdated(sandbox);
  const gemini = repo.read(GEMINI);
  const theirs = {
    [skill("move")]: older(repo.read(skill("move"))).replace("--old", "--mine"),
    [skill("start")]: `${older(repo.read(skill("start")))}A note below.\n`,
    [skill("review")]: older(repo.read(skill("review"))).replace("format 1", "format 2"),
    [skill("accept")]: older(repo.read(skill("accept"))).replace(" -->", " Mine. -->"),
  };
  repo.write({ ...theirs, [skill("resume")]: null, [GEMINI]: older(gemini).replaceAll("\n", "\r\n") });

  const forecast = exits(0, sandbox.unchangedBy(() => repo.holdfast("upgrade", "--dry-run"))).stdout;
  assertEquals([forecast.match(/^would update/gm).length, forecast.match(/^kept/gm).length], [2, 4]);
  assertEquals(exits(0, repo.holdfast("upgrade")).stdout.match(/^holdfast agents install.*/gm), [
    "holdfast agents install claude adds the skills that are not here: resume.",
  ]);
  assertEquals([repo.read(skill("land")), repo.read(GEMINI)], [fresh, gemini]);
  for (const [path, content] of Object.entries(theirs)) assertEquals(repo.read(path), content);
  assert(!repo.has(skill("resume")) && !repo.has(".cursor"));
  exits(0, sandbox.unchangedBy(() => repo.holdfast("upgrade")));
});

/** A command file for Gemini CLI, as an earlier holdfast wrote it. */
function commandFile(name) {
  const text = `description = "${name}"\nprompt = '''\nRun it.\n'''\n`;
  const sum = createHash("sha256").update(text).digest("hex");
  return `${text}\n# Written by holdfast (format 1, sha256 ${sum}). Its upgrade keeps your edits.\n`;
}

for (const words of [["upgrade"], ["agents", "install", "gemini"]]) {
  test(`${words.join(" ")} replaces Gemini's command files with skills, but none that is the user's`, (sandbox) => {
    const former = (name) => `.gemini/commands/holdfast/${name}.toml`;
    const theirs = {
      [former("move")]: commandFile("move").replace("Run", "Skip"),
      [former("mine")]: "mine\n",
    };
    const repo = sandbox.repo("repo", {
      [former("land")]: commandFile("land"),
      [former("plan")]: commandFile("plan").replaceAll("\n", "\r\n"),
      ...theirs,
    });
    const forecast = exits(0, sandbox.unchangedBy(() => repo.holdfast(...words, "--dry-run"))).stdout;
    assertEquals(forecast.match(/^would remove/gm).length, 2);
    exits(0, repo.json(...words));
    assertEquals(repo.sh("ls .gemini/commands/holdfast"), "mine.toml\nmove.toml");
    for (const [path, content] of Object.entries(theirs)) assertEquals(repo.read(path), content);
    assertEquals(repo.sh("ls .agents/skills").split("\n").length, words.length === 1 ? 2 : 9);

    repo.write({ [former("mine")]: null, [former("move")]: commandFile("move") });
    exits(0, repo.json(...words));
    assertEquals(repo.sh("ls -A .gemini"), "");
  });
}

test("it gives an earlier hook its fallback, and leaves the user's own commands and broken settings", (sandbox) => {
  const settings = (command) =>
    `{ // Ours.\r\n"hooks": {"WorktreeCreate": [{"hooks": [{"command": ${JSON.stringify(command)}}]}]}}`;
  const theirs = {
    ".codex/hooks.json": settings("~/bin/holdfast hook codex"),
    ".gemini/settings.json": "{\0",
  };
  const repo = sandbox.repo("repo", { ".claude/settings.json": settings("holdfast hook claude"), ...theirs });
  const { files } = exits(0, repo.json("upgrade")).json;
  assertEquals(files.map(({ path, action }) => `${action} ${path}`), [
    "created .claude/hooks/without-holdfast.sh",
    "updated .claude/settings.json",
  ]);
  const fresh = sandbox.repo("fresh");
  exits(0, fresh.json("agents", "install", "claude", "--hooks"));
  const [{ hooks: [{ command }] }] = JSON.parse(fresh.read(".claude/settings.json")).hooks.WorktreeCreate;
  assertEquals(repo.read(".claude/settings.json"), settings(command));
  exits(0, sandbox.unchangedBy(() => repo.json("upgrade")));
});

test("it refuses while a landing is open", (sandbox) => {
  const { repo, fresh } = outdated(sandbox);
  repo.lane("a", { f: "a\n" });
  repo.commit({ f: "main\n" });
  const { id } = exits(3, repo.json("land", "a")).json;
  const { error } = exits(1, sandbox.unchangedBy(() => repo.json("upgrade"))).json;
  assertEquals([error.code, error.remedies], ["landing-open", [`holdfast resume ${id} --yes`]]);
  exits(0, repo.json("abort", id));
  exits(0, repo.json("upgrade"));
  assertEquals(repo.read(skill("land")), fresh);
});

test.quick("it reads every state file, refuses a newer one untouched, and names a broken one", (sandbox) => {
  const { repo } = outdated(sandbox);
  exits(0, repo.json("start", "kept"));
  exits(0, repo.json("derive", "--branch", "notes/out", "--", "true"));
  repo.lane("a", { "data.json": '{"format":9}' });
  exits(0, repo.json("land", "a"));
  const real = repo.sh("find .git/holdfast -name '*.json' ! -name data.json").split("\n");
  const { state, warnings } = exits(0, repo.json("upgrade", "--dry-run")).json;
  assertEquals([state, warnings], [{ checked: real.length, unreadable: [] }, []]);
  assert(real.length >= 5, real.join());

  for (const path of [...real, ".git/holdfast/moves/m.json", ".git/holdfast/locks/writes/w.json"]) {
    const content = repo.has(path) ? repo.read(path) : null;
    const format = path.includes("/landings/") ? 3 : 2;
    repo.write({ [path]: JSON.stringify({ format }) });
    const { error } = exits(1, sandbox.unchangedBy(() => repo.json("upgrade"))).json;
    assertStringIncludes(error.message, `${path} has format ${format}`);
    repo.write({ [path]: content });
  }
  const broken = exits(0, repo.write({ [real[0]]: "{" }).json("upgrade")).json;
  assertEquals([broken.state.unreadable, broken.warnings.length], [[repo.file(real[0])], 1]);
  assertEquals(repo.read(real[0]), "{");
});
