// Today's holdfast keeps the names that the last release's manual shows. Each list is read from that manual.
import { assert, assertEquals, assertNotEquals } from "@std/assert";
import fs from "node:fs";
import { LAST_RELEASE } from "../../scripts/last_release.ts";
import { parseConfig } from "../../src/repo/config.ts";
import { assertExamplesOnDeno, examplesIn, SOURCE } from "../support/library.ts";
import { asRelease, manualOf, releaseTest } from "../support/release.ts";
import { exits, ROOT } from "../support/sandbox.ts";
import { team } from "../support/team.ts";
import { BUNDLE, codeBlocks } from "../support/tools.ts";

function manualTest(title, body) {
  releaseTest(title, (box, { folder }) => body(box, manualOf(folder)), { only: LAST_RELEASE });
}

const spansIn = (text) => Array.from(text.matchAll(/`([^`]+)`/g), ([, span]) => span);
const section = (page, heading) => page.split(`\n## ${heading}\n`)[1].split("\n## ")[0];

/** The cells of each table row that starts with code. */
const rowsIn = (text) =>
  (text.match(/^\| `.*/gm) ?? []).map((row) => row.split("|").slice(1, -1).map((cell) => cell.trim()));

manualTest("every error code is still documented, and still in the program", (_, manual) => {
  const codesOf = (page) => spansIn(section(page, "Error codes"));
  const released = codesOf(manual.json);
  assert(released.length > 80);
  const documented = codesOf(manualOf(ROOT).reference);
  assertEquals(released.filter((code) => !documented.includes(code)), []);
  const bundle = fs.readFileSync(BUNDLE, "utf8");
  assertEquals(released.filter((code) => !bundle.includes(`"${code}"`)), []);
});

/** For each key of the config, values other than its default. */
const OTHER_VALUES = {
  target: ["develop"],
  strategy: ["squash", "rebase"],
  message: ["{subject} ({lane} on {target})"],
  remote: ["upstream"],
  push: [true, "pr"],
  forge: ["gitea", "github", "gitlab"],
  propose: ["true"],
  remoteTimeout: [5],
  protect: [["stable/*"]],
  check: ["npm test"],
  checkTimeout: [900],
  checkRetries: [0],
  batch: [1],
  conflicts: [{ a: "union" }, { a: "json" }, { a: { regenerate: "true" } }],
  resolve: ["true"],
  setup: ["npm ci"],
  setupInputs: [["package.json"]],
  copy: [[".env"]],
  worktrees: ["../{repo}-lanes"],
  scratch: ["../{repo}-scratch"],
  missions: ["specs"],
  keepTrashDays: [1],
  disposable: [["dist"]],
};

manualTest("every config key is still read, and keeps its default", (box, { config }) => {
  const parse = (text) => parseConfig(new TextEncoder().encode(text), "holdfast.jsonc");
  const defaultsIn = (page) =>
    new Map(rowsIn(page).map(([key, value]) => [spansIn(key)[0], spansIn(value)[0]?.replaceAll(" ", "")]));
  const [defaults, documented] = [config, section(manualOf(ROOT).reference, "Config keys")].map(defaultsIn);
  assertEquals([...defaults.keys()], Object.keys(OTHER_VALUES));
  // The changelog has the upgrade step.
  defaults.set("worktrees", '"../{repo}.worktrees"');
  assertNotEquals(parse(codeBlocks(config)[0].code), parse("{}"));
  for (const [key, value] of defaults) {
    const parsed = ["{}", ...OTHER_VALUES[key].map((other) => JSON.stringify({ [key]: other }))].map(parse);
    for (const [at, one] of parsed.entries()) {
      for (const other of parsed.slice(0, at)) {
        assertNotEquals(one, other, `two values of ${key} mean the same`);
      }
    }
    assertEquals([documented.has(key), documented.get(key)], [true, value], `the manual's default of ${key}`);
    // The parser leaves some defaults to the code that reads the key.
    if (parsed[0][key] !== undefined) assertEquals(parse(`{"${key}": ${value}}`)[key], parsed[0][key], key);
  }

  const { origin, repo } = team(box);
  repo.sh("git push -q origin merged:a");
  const { path, tip } = exits(0, repo.json("start", "a")).json;
  assertEquals([path, tip], [repo.file("../repo.worktrees/a"), origin.tip("a")]);
  const pushed = origin.tip("main");
  assertEquals([exits(0, repo.json("land", "a")).json.pushed, origin.tip("main")], [false, pushed]);
  exits(0, repo.json("check", "--check", `pwd -P | grep -q '^${box.file("repo.holdfast")}/'`));
});

/** Each way to write a flag, from its row: long and short, with each value that it lists, and twice if it repeats. */
function spellings([flag, meaning]) {
  const [, short, long, value, repeats] = /^`(?:(-\w), )?(--[\w-]+)(?: ([A-Z]+)(\.\.\.)?)?`$/.exec(flag);
  const names = short ? [long, short] : [long];
  if (!value) return names.map((name) => [name]);
  const listed = long === "--strategy" ? "merge, squash, rebase" : /One of: (.*)\./.exec(meaning)?.[1];
  const values = listed?.split(", ") ?? ["1"];
  return [
    ...names.flatMap((name) => values.map((one) => [name, one])),
    [`${long}=${values[0]}`],
    ...repeats ? [[long, "1", long, "2"]] : [],
  ];
}

/** The command lines that one command's section of the reference allows. */
function linesOf(text, globalFlags) {
  const name = text.split("\n")[0];
  const [usage, trailing] = codeBlocks(text)[0].code.trim().slice(`holdfast ${name}`.length).split(" -- ");
  const operands = usage.replace("[flags]", "").match(/\S+/g) ?? [];
  const sample = (operand) =>
    ({ AGENT: "claude", SHELL: "bash", VERDICT: "fixed" })[/\w+/.exec(operand)] ?? "1";
  const least = operands.filter((operand) => !operand.startsWith("[")).map(sample);
  const most = operands.flatMap((operand) => Array(operand.includes("...") ? 3 : 1).fill(sample(operand)));
  const needed = { derive: ["--branch", "out"], "mission move": ["--to", "planned"] }[name] ?? [];
  const line = (flag, words) => [
    ...name.split(" "),
    ...flag[0].startsWith(needed[0]) ? [] : needed,
    ...flag,
    ...words,
    ...trailing ? ["--", "true"] : [],
  ];
  const flags = [...rowsIn(text), ...name === "log" ? globalFlags : []];
  return [
    ...flags.flatMap(spellings).map((flag) => line(flag, least)),
    ...name === "demo" ? [] : [line(["--json"], most)],
  ];
}

manualTest("every command takes its flags and operands", (box, { commands }) => {
  const globalFlags = rowsIn(section(commands, "Flags for every command"));
  const lines = commands.split("\n### ").slice(1).flatMap((text) => linesOf(text, globalFlags));
  // Outside a repository, a command stops right after it has accepted its arguments. Exit code 2 rejects them.
  const rejected = lines.filter((args) => box.holdfast(...args).code === 2);
  assertEquals(rejected.filter((args) => asRelease(box, () => box.holdfast(...args)).code !== 2), []);
  assert(lines.length - rejected.length > 250, `${rejected.length} of ${lines.length} lines were rejected`);
});

manualTest(
  "mod.ts exports every function, and the library's examples compile and run",
  async (box, { library }) => {
    const named = rowsIn(section(library, "Functions").split("\nEach takes")[0]).flatMap(([, names]) =>
      spansIn(names)
    );
    const functions = [...named.filter((name) => !name.startsWith("--")), "HoldfastError"];
    assert(functions.length > 30);
    const today = await import(SOURCE);
    assertEquals(functions.filter((name) => typeof today[name] !== "function"), []);

    const common = rowsIn(section(library, "Functions").split("\nEach takes")[1]).map(([key]) =>
      spansIn(key)[0]
    );
    const properties = rowsIn(section(library, "Errors")).map(([key]) => spansIn(key)[0]);
    const tables = `import type { HoldfastError, land } from "holdfast";
    export type Options = Pick<NonNullable<Parameters<typeof land>[0]>, "${common.join('" | "')}">;
    export type Error = Pick<HoldfastError, "${properties.join('" | "')}">;
    export type Remedy = Pick<HoldfastError["remedies"][number], "action" | "effect">;`;
    assertExamplesOnDeno(box, [...examplesIn(library), tables]);
  },
);
