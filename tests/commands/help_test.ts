import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { parseCommandLine } from "../../src/cli/arguments.ts";
import { COMMANDS } from "../support/commands.ts";
import { BINARY, exits, ROOT, test } from "../support/sandbox.ts";
import { BUNDLE, install } from "../support/tools.ts";

test.quick("each command has help with its flags and examples, outside a repository too", (sandbox) => {
  const overview = exits(0, sandbox.holdfast("--help", "--verbose")).stdout.replace(/\s+/g, " ");
  for (const { name, summary, flags, examples } of COMMANDS) {
    assertStringIncludes(overview, summary);
    const { stdout } = exits(0, sandbox.holdfast(...name.split(" "), "--help"));
    assert(examples.length > 0, `${name} has no example`);
    for (const text of [...flags.map((flag) => `--${flag.name}`), ...examples.map(([line]) => line)]) {
      assertStringIncludes(stdout, text);
    }
  }
  assertEquals(sandbox.holdfast("help", "land").stdout, sandbox.holdfast("land", "-h").stdout);
  assertStringIncludes(exits(0, sandbox.holdfast("help", "mission")).stdout, "mission move");
  assertStringIncludes(sandbox.holdfast("mission", "move", "-h").stdout, "One of: planned,");
});

test("the overview fits one screen, says what a lane is, and names every command", (sandbox) => {
  const { stdout } = exits(0, sandbox.holdfast("--help"));
  const lines = stdout.trimEnd().split("\n");
  assert(lines.length <= 24, `${lines.length} lines`);
  assertEquals(lines.filter((line) => line.length > 80), []);
  assertStringIncludes(stdout, "A lane is a branch");
  for (const { name } of COMMANDS) assertMatch(stdout, new RegExp(` ${name.split(" ")[0]}\\b`));
  for (const word of ["mission", "derive"]) {
    assertEquals(lines.filter((line) => line.includes(word)).length, 1);
  }
});

test("the words of git and worktrunk are answered with a command that does the job", (sandbox) => {
  const repo = sandbox.repo();
  const remediesOf = (words) => exits(2, repo.json(...words.split(" "))).json.error.remedies;
  for (
    const [words, ...remedies] of [
      ["ls", "status"],
      ["rm -f a b", "drop a b", "clean a b"],
      ["sync", "update", "update --all"],
      ["push origin main", "land --push", "land --pr"],
      ["merge a", "land a", "update a"],
      ["switch", "path NAME", "start NAME"],
      ["switch -c a --base main", "path a", "start a"],
      ["-C sub remove a", "-C sub drop a", "-C sub clean a"],
    ]
  ) assertEquals(remediesOf(words), remedies.map((line) => `holdfast ${line}`));
  exits(0, repo.holdfast(...remediesOf("switch -c a")[1].split(" ").slice(1)));
  exits(0, repo.json(...remediesOf("rm a")[0].split(" ").slice(1)));
  assertEquals(repo.branches(), ["main"]);
});

test.quick("the parser takes every example as the command that it is an example of", (sandbox) => {
  sandbox.script("tools/bin/holdfast", `printf '%s\\0' "$@" >"$HOME/words"`);
  for (const { name, examples } of COMMANDS) {
    for (const [line] of examples) {
      sandbox.write({ "home/words": "" }).run("/bin/sh", ["-c", line]);
      assertEquals(
        parseCommandLine(sandbox.read("home/words").split("\0").slice(0, -1), COMMANDS).command?.name,
        name,
        line,
      );
    }
  }
});

test("a near miss is answered with what was meant", (sandbox) => {
  for (
    const [words, hint] of [
      ["lnad", 'Did you mean "land"?'],
      ["merge", 'Did you mean "land"?'],
      ["comp", 'Did you mean "completions"?'],
      ["board", 'Did you mean "mission board"?'],
      ["mission mvoe", 'Did you mean "mission move"?'],
      ["mission xyzzy", "holdfast mission --help"],
      ["version", "holdfast --version\n"],
      ["land --dry", "Did you mean --dry-run?"],
      ["land --chekc x", "Did you mean --check?"],
      ["land -check x", "Did you mean --check?"],
      ["land --strategy sqash", 'Did you mean "squash"?'],
      ["land --fix", "It belongs to doctor"],
      ["--dry-run land", "--dry-run goes after the command"],
      ["completions bsh", 'Did you mean "bash"?'],
    ]
  ) {
    const { stdout, stderr } = exits(2, sandbox.holdfast(...words.split(" ")));
    assertStringIncludes(stderr, hint);
    assertEquals(stdout, "");
  }
  assert(!exits(2, sandbox.holdfast("xyzzy")).stderr.includes("Did you mean"));
});

test("a closed pipe ends the output quietly, and a landing still finishes", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("a", { "a.txt": "a\n" });
  // The pipe has lost its only reader before holdfast starts.
  const closed = (redirect, ...words) =>
    repo.run("/bin/sh", [
      "-c",
      `p=$TMPDIR/$$; mkfifo "$p"; exec 3<>"$p" 4>"$p" 3<&-; exec "$@" ${redirect}`,
      "sh",
      BINARY,
      ...words,
    ]);
  for (const words of [["--help"], ["--version"], ["completions", "bash"], ["log", "--json", "-q"]]) {
    assertEquals(exits(0, closed(">&4", ...words)).stderr, "");
  }
  exits(0, closed(">&4 2>&4", "land", "a", "--yes"));
  assertEquals([repo.read("a.txt"), repo.branches()], ["a\n", ["main"]]);
});

test("the version is the same however it is asked for", (sandbox) => {
  install(sandbox);
  const { stdout } = exits(0, sandbox.holdfast("--version"));
  assertMatch(stdout, /^holdfast \d+\.\d+\.\d+( \(offline adapters\))?\n$/);
  assertEquals(sandbox.holdfast("-V").stdout, stdout);
  assertEquals(`${sandbox.git("holdfast", "--version")}\n`, stdout);
});

test("the binary ignores a project's .env and bunfig.toml", (sandbox) => {
  const repo = sandbox.repo("repo", {
    ".env": "FROM_DOTENV=yes\n",
    "bunfig.toml": 'preload = ["./preload.js"]\n',
    "preload.js": `require("node:fs").writeFileSync(${JSON.stringify(sandbox.file("preloaded"))}, "");\n`,
  });
  repo.lane("a", { "a.txt": "a\n" });
  exits(0, repo.json("land", "a", "--check", 'test -z "$FROM_DOTENV"'));
  assert(!sandbox.has("preloaded"));
});

test("the bundle names no folder of the machine that built it, and no registry", () => {
  const bundle = Deno.readTextFileSync(BUNDLE);
  assert(!bundle.includes(ROOT));
  assertEquals(
    bundle.match(/^(\/\/ | {2}(async )?")(\.\.\/|\/\w|\S*https?:\/\/|\S*\/npm\/).*\.[cm]?[jt]s\b.*/m)?.[0],
    undefined,
  );
});
