// The words that an argument parser is most likely to misread.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { parseCommandLine } from "../../src/cli/arguments.ts";
import { truncated, wrapped } from "../../src/system/text.ts";
import { COMMANDS } from "../support/commands.ts";
import { exits, test } from "../support/sandbox.ts";

const parse = (...words) => parseCommandLine(words, COMMANDS);

Deno.test("operands stay text, whatever they look like", () => {
  const line = parse("land", "007", "--yes", "true", "--no-check", "false", "1e3", "-", "--", "--json");
  assertEquals(line.options.lanes, ["007", "true", "false", "1e3", "-", "--json"]);
  assertEquals(["yes", "no-check", "json"].map(line.isOn), [true, true, false]);
  assertEquals(line.options.check, false);
});

Deno.test("a flag's value is taken as it is, in every spelling", () => {
  for (const value of ["-x", "007", "false", "a=b", "two\nlines"]) {
    for (const words of [["-C", value], [`-C${value}`], [`-qC${value}`], [`--directory=${value}`]]) {
      assertEquals(parse(...words, "status").directory, value);
    }
  }
  assertEquals(parse("land", "--exclude", "1", "--exclude=02").options.exclude, ["1", "02"]);
  assertEquals(["yes", "quiet"].map(parse("-yq", "land").isOn), [true, true]);
});

Deno.test("flags and operands become the library's options, and a flag that is absent sets nothing", () => {
  assertEquals(parse("land", "a", "--dry-run", "--no-push", "--wait", "1.5", "--allow-patch", "x").options, {
    lanes: ["a"],
    dryRun: true,
    push: false,
    wait: 1.5,
    allowPatches: ["x"],
  });
  assertEquals(parse("diff", "--stat", "a", "--", "b").options, { lane: "a", paths: ["b"], format: "stat" });
  assertEquals(parse("mission", "verdict", "7", "fixed").options, { issue: "7", verdict: "fixed" });
});

test("two flags that set one option contradict each other", (sandbox) => {
  for (
    const [words, message] of [
      ["land --no-push --push", "--push and --no-push contradict"],
      ["land --check x --no-check", "--check and --no-check contradict"],
      ["diff --stat --name-only", "--stat and --name-only contradict"],
    ]
  ) assertStringIncludes(exits(2, sandbox.holdfast(...words.split(" "))).stderr, message);
});

test("a flag that only resembles a known one is wrong usage", (sandbox) => {
  for (
    const word of ["--no-target=main", "--no-yes", "--y", "--constructor", "--yes.x", "--=x", "--version"]
  ) {
    const { stderr } = exits(2, sandbox.holdfast("land", word));
    assertStringIncludes(stderr, `Unknown flag ${word.split("=")[0]}.`);
  }
  assertStringIncludes(exits(2, sandbox.holdfast("land", "--no-check=true")).stderr, "takes no value");
  assertStringIncludes(
    exits(2, sandbox.holdfast("--target", "main", "land")).stderr,
    "goes after the command",
  );
});

test("columns line up after a name in wide characters", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("検索画面", { "a.txt": "a\n" });
  repo.lane("plain-name", { "b.txt": "b\n" });
  const { stdout } = exits(0, repo.holdfast("status"));
  // The four characters take eight columns, two fewer than the other name.
  assert(/検索画面 {4}ready/.test(stdout) && /plain-name {2}ready/.test(stdout), stdout);
});

Deno.test("text is wrapped and cut by terminal columns", () => {
  assertEquals(wrapped(["検索", "画面", "ab", "c"], 7), ["検索", "画面 ab", "c"]);
  assertEquals(truncated("e\u0301検索画面a", 6), "e\u0301検索");
});
