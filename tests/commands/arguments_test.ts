// The words that an argument parser is most likely to misread.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { parseCommandLine } from "../../src/commands/arguments.ts";
import { COMMANDS } from "../../src/commands/catalog.ts";
import { truncated, wrapped } from "../../src/system/text.ts";
import { exits, test } from "../support/sandbox.ts";

const parse = (...words) => parseCommandLine(words, COMMANDS);

Deno.test("operands stay text, whatever they look like", () => {
  const line = parse("land", "007", "--yes", "true", "--no-check", "false", "1e3", "-", "--", "--json");
  assertEquals(line.operands, ["007", "true", "false", "1e3", "-", "--json"]);
  assertEquals(["yes", "no-check", "json"].map(line.isOn), [true, true, false]);
  assertEquals(line.text("check"), undefined);
});

Deno.test("a flag's value is taken as it is, in every spelling", () => {
  for (const value of ["-x", "007", "false", "a=b", "two\nlines"]) {
    for (const words of [["-C", value], [`-C${value}`], [`-qC${value}`], [`--directory=${value}`]]) {
      assertEquals(parse(...words, "status").text("directory"), value);
    }
  }
  assertEquals(parse("land", "--exclude", "1", "--exclude=02").list("exclude"), ["1", "02"]);
  assertEquals(["yes", "quiet"].map(parse("-yq", "land").isOn), [true, true]);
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
