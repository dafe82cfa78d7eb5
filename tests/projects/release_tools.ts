// The messages that holdfast writes, as the real commitlint and conventional-commits parser read them.
import { assert, assertEquals } from "@std/assert";
import { blocksOf, followExamples } from "../support/manual.ts";
import { exits } from "../support/sandbox.ts";
import { install, testWith } from "../support/tools.ts";
import { installManager, useToolchains } from "./support.ts";

const TOOLS =
  "@commitlint/cli@19.8.1 @commitlint/config-conventional@19.8.1 conventional-commits-parser@6.2.0";

const PARSE = `import fs from "node:fs";
import { CommitParser } from "conventional-commits-parser";
console.log(JSON.stringify(new CommitParser().parse(fs.readFileSync(0, "utf8"))));
`;

testWith(
  ["npm"],
  "a squash passes commitlint, and has each breaking change and closed issue of its lane",
  (sandbox) => {
    useToolchains(sandbox);
    installManager(sandbox, TOOLS);
    sandbox.write({ "tools/parse.mjs": PARSE });
    const repo = sandbox.repo();
    const lane = repo.lane("a");
    const note = "the old call is gone,\nand so is its flag.\n\nUse the new one.";
    const long = `refactor!: ${"rename a flag, ".repeat(5)}and then more`;
    for (
      const [at, message] of [
        "wip",
        "feat(api): add a call\n\nBecause.\n\nFixes #12",
        "fixup! feat(api): add a call\n\nCloses #13",
        `feat: drop the old call\n\nThis resolves #14 too.\n\nBREAKING CHANGE: ${note}\n\nSigned-off-by: A <a@example.com>`,
        long,
      ].entries()
    ) lane.commit({ [at]: "" }, message);
    exits(0, repo.json("land", "a", "--strategy", "squash"));

    const message = `git -C '${repo.path}' log -1 --format=%B`;
    sandbox.at("tools").sh(`${message} | commitlint --strict --extends @commitlint/config-conventional`);
    const { header, notes, references } = JSON.parse(sandbox.at("tools").sh(`${message} | node parse.mjs`));
    assertEquals(header, "feat(api): add a call");
    assertEquals([notes.length, notes[0].text, notes[1].text.replace("\n", " ")], [2, note, long.slice(11)]);
    assertEquals(references.map(({ action, issue }) => `${action} ${issue}`), [
      "Fixes 12",
      "Closes 13",
      "Resolves 14",
    ]);
  },
);

testWith(["npm"], "the manual's recipe passes commitlint's hook, as do a merge and a revert", (sandbox) => {
  useToolchains(sandbox);
  installManager(sandbox, TOOLS);
  install(sandbox);
  const repo = sandbox.repo();
  const lint = `commitlint --cwd '${sandbox.file("tools")}' --extends @commitlint/config-conventional`;
  repo.script(".git/hooks/commit-msg", `${lint} < "$1"`);
  followExamples(repo, blocksOf("docs/recipes.md", "commitlint"));

  repo.lane("a").commit({ a: "" }, "feat: add a");
  assertEquals(exits(1, repo.json("land", "a", "-m", "No type")).json.error.code, "hook-failed");
  exits(0, repo.json("land", "a", "--strategy", "merge"));
  assertEquals(exits(0, repo.json("undo", "retry")).json.mode, "reverted");
});

testWith(
  ["npm"],
  "with commitlint as the commit-msg hook, each message that holdfast writes passes",
  (sandbox) => {
    useToolchains(sandbox);
    installManager(sandbox, TOOLS);
    const lint = `cd '${
      sandbox.file("tools")
    }' && commitlint --strict --extends @commitlint/config-conventional`;
    const repo = sandbox.repo();
    const first = repo.tip("main");
    const [a, b, c] = ["a", "b", "c"].map((name) => repo.lane(name));
    for (const [name, lane] of Object.entries({ a, b, c })) lane.commit({ [name]: "" }, `feat: add ${name}`);
    repo.sh("git worktree add --quiet --detach ../detached");
    sandbox.at("detached").sh("touch d; git add d; git commit --quiet --message 'feat: add d'");
    sandbox.script("repo/.git/hooks/commit-msg", `exec <"$1"; ${lint}`);
    assertEquals(repo.run("git", ["commit", "--allow-empty", "--message", "No type"]).code, 1);

    const { id } = exits(0, repo.json("land", "a", "b", "../detached")).json;
    exits(0, repo.json("update", "c"));
    exits(0, repo.json("land", "c", "--strategy", "squash"));
    exits(0, repo.json("undo", id, "--lane", "a"));
    exits(0, repo.json("undo", "c"));
    sandbox.write({ "tools/Add a Page.md": "Write a page.\n" });
    exits(0, repo.json("run", sandbox.file("tools/Add a Page.md"), "--agent", "echo text >page"));

    const messages = repo.git("log", "-z", "--format=%B", "--branches", `^${first}`).split("\0").filter(
      Boolean,
    );
    assert(messages.length > 10);
    for (const message of messages) {
      sandbox.write({ "tools/message": message });
      exits(0, sandbox.run("sh", ["-c", `${lint} <message`]));
    }
  },
);
