// Today's holdfast keeps the names that the last release published. Each list is read from the release.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { dependencyFlags } from "../../scripts/toolchain.ts";
import { parseConfig } from "../../src/repo/config.ts";
import { asRelease, releaseTest } from "../support/release.ts";
import { exits, ROOT } from "../support/sandbox.ts";
import { BUNDLE, codeBlocks, readPage } from "../support/tools.ts";

const urlOf = (folder, path) => pathToFileURL(join(folder, path)).href;
const textOf = (folder, path) => fs.readFileSync(join(folder, path), "utf8");

releaseTest(
  "every error code of the release is still documented, and still in the program",
  (_, { folder }) => {
    const codesOf = (page) =>
      Array.from(page.split("## Error codes")[1].matchAll(/`([a-z-]+)`/g), ([, code]) => code);
    const released = codesOf(textOf(folder, "docs/json.md"));
    assert(released.length > 80);
    const documented = codesOf(readPage("docs/json.md"));
    assertEquals(released.filter((code) => !documented.includes(code)), []);
    const bundle = fs.readFileSync(BUNDLE, "utf8");
    assertEquals(released.filter((code) => !bundle.includes(`"${code}"`)), []);
  },
);

releaseTest("every config key of the release keeps its meaning and its default", async (box, { folder }) => {
  const released = await import(urlOf(folder, "src/config.ts"));
  const parse = (parser, text) => parser(new TextEncoder().encode(text), "holdfast.jsonc");
  const example = parse(released.parseConfig, codeBlocks(textOf(folder, "docs/config.md"))[0].code);
  const full = { ...example, worktrees: "../lanes" };
  const repo = box.repo("repo", { "holdfast.jsonc": '{"?": 1}' });
  const { message } = asRelease(box, () => exits(1, repo.json("clean")).json.error);
  assertEquals(Object.keys(full).sort(), /The keys are (.*)\./.exec(message)[1].split(", ").sort());

  for (const text of ["{}", JSON.stringify(full), '{"strategy": "squash"}', '{"strategy": "rebase"}']) {
    const [before, today] = [released.parseConfig, parseConfig].map((parser) => parse(parser, text));
    for (const key of Object.keys(full)) assertEquals(today[key], before[key], `${key} of ${text}`);
  }
  // The default of `worktrees` depends on the repository, so it is not in the parsed config.
  repo.commit({ "holdfast.jsonc": null });
  assertEquals(exits(0, repo.json("start", "a")).json.path, repo.file(".worktrees/a"));
});

/** Each way to write a flag: long and short, with each value that it lists, and twice if it repeats. */
function spellings({ name, short, value, completes, repeats }) {
  const names = short ? [`--${name}`, `-${short}`] : [`--${name}`];
  if (!value) return names.map((word) => [word]);
  const values = Array.isArray(completes) ? completes : ["1"];
  return [
    ...names.flatMap((word) => values.map((one) => [word, one])),
    [`--${name}=${values[0]}`],
    ...repeats ? [[names[0], "1", names[0], "2"]] : [],
  ];
}

releaseTest("every command takes the release's flags and operands", async (box, { folder }) => {
  const { COMMANDS } = await import(urlOf(folder, "src/commands/catalog.ts"));
  const { GLOBAL_FLAGS } = await import(urlOf(folder, "src/commands/spec.ts"));
  const needed = { derive: ["--branch", "out"], "mission move": ["--to", "planned"] };
  // Outside a repository, a command stops right after it has accepted its arguments. Exit code 2 rejects them.
  let accepted = 0;
  for (const { name, flags, operands = { least: 0, most: 0 }, trailing } of COMMANDS) {
    const operand = Array.isArray(operands.completes) ? operands.completes[0] : "1";
    const line = (flag, amount = operands.least) => [
      ...name.split(" "),
      ...flag[0]?.startsWith(needed[name]?.[0]) ? [] : needed[name] ?? [],
      ...flag,
      ...Array(amount).fill(operand),
      ...trailing ? ["--", "true"] : [],
    ];
    const lines = [
      ...[...flags, ...name === "log" ? GLOBAL_FLAGS : []].flatMap(spellings).map((flag) => line(flag)),
      ...name === "demo" ? [] : [line(["--json"], Math.min(operands.most, 3))],
    ];
    for (const args of lines) {
      const today = box.holdfast(...args);
      if (today.code !== 2) accepted++;
      else {assert(
          asRelease(box, () => box.holdfast(...args)).code === 2,
          `${args.join(" ")}: ${today.stderr}`,
        );}
    }
  }
  assert(accepted > 150, `only ${accepted} command lines were accepted`);
});

releaseTest(
  "mod.ts exports the release's values and types, and code written for them compiles",
  async (box, { folder }) => {
    const [before, today] = [urlOf(folder, "mod.ts"), urlOf(ROOT, "mod.ts")];
    const [released, current] = await Promise.all([import(before), import(today)]);
    const values = Object.keys(released);
    assertEquals(values.map((name) => typeof current[name]), values.map((name) => typeof released[name]));

    const types = Array.from(textOf(folder, "src/library_types.ts").matchAll(/\{(.*?)\}/gs))
      .flatMap(([, names]) => names.match(/\w+/g));
    assert(types.includes("LandOptions") && types.length > 60);
    const functions = values.filter((name) => /^[a-z]/.test(name));
    box.write({
      "user.ts": [
        `import type * as Before from "${before}";`,
        `import type * as Today from "${today}";`,
        // A result may gain keys, and a list of names such as the lane states may gain names.
        "type Open<T> = T extends string ? string : T extends (...args: never[]) => unknown ? T",
        "  : T extends object ? { [K in keyof T]: Open<T[K]> } : T;",
        "type Fits<Given extends Wanted, Wanted> = [Given, Wanted];",
        "export type Error = Fits<Today.HoldfastError, Before.HoldfastError>;",
        ...types.flatMap((name) => [
          `export type Keys${name} = Fits<keyof Before.${name}, keyof Today.${name}>;`,
          name.endsWith("Options")
            ? `export type ${name} = Fits<Before.${name}, Today.${name}>;`
            : `export type ${name} = Fits<Today.${name}, Open<Before.${name}>>;`,
        ]),
        ...functions.flatMap((name) => [
          `export type ${name}Takes = Fits<Parameters<typeof Before.${name}>, Parameters<typeof Today.${name}>>;`,
          `export type ${name}Gives = Fits<Awaited<ReturnType<typeof Today.${name}>>, ` +
          `Open<Awaited<ReturnType<typeof Before.${name}>>>>;`,
        ]),
      ].join("\n"),
    });
    const args = [
      "check",
      "--quiet",
      "--config",
      join(ROOT, "deno.json"),
      ...dependencyFlags(),
      box.file("user.ts"),
    ];
    const { success, stderr } = new Deno.Command(Deno.execPath(), { args }).outputSync();
    assert(success, new TextDecoder().decode(stderr));
  },
);
