// `agents install --hooks` adds to the agents' settings, and keeps all else in them.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { exits, test } from "../support/sandbox.ts";

const CLAUDE = ".claude/settings.json";
const install = (repo, ...args) => repo.json("agents", "install", "--hooks", ...args);
const commandsOf = (entries) =>
  entries.flatMap((entry) => entry.hooks ?? entry).map(({ command, bash }) =>
    (command ?? bash).split("; ").at(-1)
  );

test("each agent gets its hooks once, and only when asked", (sandbox) => {
  const repo = sandbox.repo();
  const places = {
    claude: [CLAUDE, "SessionStart", "WorktreeCreate", "WorktreeRemove"],
    codex: [".codex/hooks.json", "SessionStart"],
    cursor: [".cursor/hooks.json", "sessionStart"],
    gemini: [".gemini/settings.json", "SessionStart"],
    copilot: [".github/hooks/holdfast.json", "sessionStart"],
  };
  const agents = Object.keys(places);
  exits(0, repo.json("agents", "install", ...agents));
  exits(0, sandbox.unchangedBy(() => install(repo, "--dry-run", ...agents)));
  assert(!repo.has(CLAUDE));
  exits(0, install(repo, ...agents));
  for (const [agent, [file, ...events]] of Object.entries(places)) {
    const { hooks, version } = JSON.parse(repo.read(file));
    assertEquals(Object.keys(hooks), events);
    for (const event of events) assertEquals(commandsOf(hooks[event]), [`holdfast hook ${agent}`]);
    assertEquals(version, ["cursor", "copilot"].includes(agent) ? 1 : undefined);
  }
  const { files } = exits(0, sandbox.unchangedBy(() => install(repo, ...agents))).json;
  assert(files.every(({ action }) => action === "unchanged"));
});

test("the user's settings keep every line, their encoding, their permissions and their link", (sandbox) => {
  const lines = [
    "\ufeff{",
    "\t// Ours.",
    '\t"permissions": { "allow": ["Bash(npm test)"] },',
    '\t"hooks": {',
    '\t\t"SessionStart": [{ "hooks": [{ "type": "command", "command": "./hello" }] }],',
    '\t\t"Stop": [{ "hooks": [{ "type": "command", "command": "./bye", "timeout": 1.50 }] }]',
    "\t},",
    '\t"9": "caf\\u00e9"',
    "}",
  ];
  const repo = sandbox.repo("repo", { "shared.json": lines.join("\r\n"), ".claude/keep": "" });
  fs.chmodSync(repo.file("shared.json"), 0o600);
  fs.symlinkSync("../shared.json", repo.file(CLAUDE));
  exits(0, install(repo, "claude"));
  const text = repo.read("shared.json");
  const after = text.split("\r\n").map((line) => line.replace(/,$/, ""));
  const kept = lines.filter((line) => !line.includes("SessionStart")).map((line) => line.replace(/,$/, ""));
  assertEquals(kept.filter((line) => !after.includes(line)), []);
  assert(!/[^\r]\n|\n /.test(text), text);
  const { hooks } = JSON.parse(text.slice(1).replace("// Ours.", ""));
  assertEquals(commandsOf(hooks.SessionStart), ["./hello", "holdfast hook claude"]);
  assertEquals(commandsOf(hooks.WorktreeRemove), ["holdfast hook claude"]);
  assertEquals(fs.statSync(repo.file("shared.json")).mode & 0o777, 0o600);
});

test("a list may end in a comment or a comma, and its items keep their spelling", (sandbox) => {
  const repo = sandbox.repo();
  const file = ".cursor/hooks.json";
  const own = '{ "command": "./hello // $&", "timeout": 5.0 }';
  for (const list of [`${own} // last\n`, `${own}, `, "/* none */"]) {
    exits(0, install(repo.write({ [file]: `{"hooks": {"sessionStart": [${list}]}}` }), "cursor"));
    assertStringIncludes(repo.read(file), list.trim());
    const { version, hooks } = JSON.parse(repo.read(file).replace(/\/\/ last.*|\/\* none \*\//, ""));
    assertEquals([version, commandsOf(hooks.sessionStart).at(-1)], [1, "holdfast hook cursor"]);
  }
});

test("another tool's WorktreeCreate gets no rival, and holdfast by another path counts as there", (sandbox) => {
  const entry = (command) => [{ hooks: [{ type: "command", command }] }];
  const hooks = {
    WorktreeCreate: entry("./make-worktree"),
    SessionStart: entry('"$HOME/bin/holdfast" hook claude'),
  };
  const repo = sandbox.repo("repo", { [CLAUDE]: JSON.stringify({ hooks }) });
  const { action, reason } = exits(0, install(repo, "claude")).json.files.at(-1);
  assertEquals([action, JSON.parse(repo.read(CLAUDE))], ["kept", { hooks }]);
  assertStringIncludes(reason, "another WorktreeCreate");
});

test("settings that cannot be read are refused, and no file is written", (sandbox) => {
  const repo = sandbox.repo();
  const refused = () =>
    exits(1, sandbox.unchangedBy(() => install(repo, "gemini", "claude"))).json.error.message;
  for (
    const [content, cause] of [
      ['{"a": ', "not valid JSON"],
      ["[]", "one object"],
      ['{"hooks": []}', '"hooks" must be an object'],
      ['{"hooks": {"SessionStart": {}}}', "must be a list"],
      ['{"a": 1, "a": 2}', "twice"],
      [Buffer.from("{}", "utf16le"), "not UTF-8"],
    ]
  ) {
    repo.write({ [CLAUDE]: content });
    assertStringIncludes(refused(), cause);
  }
  fs.symlinkSync(
    sandbox.write({ outside: "{}" }).file("outside"),
    repo.write({ [CLAUDE]: null }).file(CLAUDE),
  );
  assertStringIncludes(refused(), "not a file of this project");
});
