import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, Folder, test } from "../support/sandbox.ts";

test("the demo shows its commands with their output, asks nothing and leaves nothing", (sandbox) => {
  const { stdout } = exits(0, sandbox.run("/bin/sh", ["-c", '"$0" demo 2>&1', BINARY]));
  assertMatch(
    stdout,
    /--dry-run\n.*cart and title: shop.conf.*--skip-failing.*Landed 2 lanes.*Stopped: title.*\$ holdfast resume.*Undid/s,
  );
  assertEquals(fs.readdirSync(sandbox.file("tmp")), [".keep"]);
});

test("the demo's landings are real, and --keep leaves the repository", (sandbox) => {
  const { repository, steps } = exits(0, sandbox.holdfast("demo", "--keep", "--json")).json;
  assertEquals(steps.map(({ exitCode }) => exitCode), [1, 4, 3, 0, 0, 3, 3, 3, 3, 0, 0, 0, 0, 0, 0, 0]);
  assertEquals(steps.at(-1).result.tasks.map(({ state, attempts }) => [state, attempts]), [["landed", 1], [
    "landed",
    2,
  ]]);
  assertEquals(steps[9].result.queue.map(({ state }) => state), [
    "checking",
    "waiting",
    "waiting",
    "waiting",
  ]);
  assertEquals(steps.at(-2).result.landings[0].batch, { leader: steps[6].result.id, size: 3 });
  const shop = new Folder(sandbox, repository);
  assertEquals(shop.tip("main"), steps[1].result.after);
  assertEquals(shop.branches(), ["help", "main", "title"]);
  assert(shop.has("pages/cart.txt") && shop.has("pages/search.txt") && !shop.has("pages/help.txt"));
  assertEquals(shop.show(steps[3].result.after, "shop.conf"), "title = Corner Book Shop\n");
  exits(0, shop.json("land", "help"));
});

test("the demo uses none of the user's git settings, and leaves the user's repository alone", (sandbox) => {
  const repo = sandbox.repo();
  sandbox.script("hooks/pre-commit", "exit 1");
  sandbox.write({
    "home/.gitconfig": `[commit]\ngpgSign = true\n[core]\nhooksPath = ${sandbox.file("hooks")}\n`,
    "home/.config/git/ignore": "*\n",
  });
  const env = {
    GIT_DIR: repo.file(".git"),
    GIT_AUTHOR_NAME: "",
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "core.hooksPath",
    GIT_CONFIG_VALUE_0: sandbox.file("hooks"),
  };
  exits(0, sandbox.unchangedBy(() => repo.run(BINARY, ["demo"], { env })));
});

test("a demo that goes otherwise than it tells fails", (sandbox) => {
  sandbox.script("tools/bin/sh", "exit 1");
  const { stderr } = exits(1, sandbox.holdfast("demo"));
  assertStringIncludes(stderr, "The demo stopped");
  assertEquals(fs.readdirSync(sandbox.file("tmp")), [".keep"]);
});

test("an interrupted demo clears its folder away", (sandbox) => {
  sandbox.onGitCall("*merge-tree*", "kill -INT $PPID");
  assertStringIncludes(exits(1, sandbox.holdfast("demo")).stderr, "Interrupted");
  assertEquals(fs.readdirSync(sandbox.file("tmp")), [".keep"]);
});
