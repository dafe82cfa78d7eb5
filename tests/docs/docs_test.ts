import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { flagNamed } from "../../src/cli/command.ts";
import { reference } from "../../src/cli/reference.ts";
import { referenceTables } from "../../src/cli/reference_tables.ts";
import { GROUPS } from "../../src/commands/commands.ts";
import { parseConfig } from "../../src/repo/config.ts";
import { COMMANDS } from "../support/commands.ts";
import { ROOT } from "../support/sandbox.ts";
import { SOURCES } from "../support/sources.ts";
import { codeBlocks, readPage } from "../support/tools.ts";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...fs.readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`),
]
  .filter((name) => name.endsWith(".md") && fs.existsSync(join(ROOT, name)));

const withoutCode = (page) => readPage(page).replace(/^```.*?^```$/gms, "");

const WRITTEN = PAGES.filter((page) => !readPage(page).includes("Made by `deno task reference`"));
const spansOf = (page) => Array.from(withoutCode(page).matchAll(/`([^`]+)`/g), ([, span]) => span);
const blocksIn = (page, wanted) => codeBlocks(readPage(page)).filter(({ language }) => language === wanted);

function anchorsOf(page) {
  return Array.from(
    withoutCode(page).matchAll(/^#+ (.*)/gm),
    ([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"),
  );
}

Deno.test("the generated pages are current", () => {
  const pages = { "docs/commands.md": reference(GROUPS), "docs/reference.md": referenceTables() };
  for (const [page, text] of Object.entries(pages)) {
    assert(readPage(page) === text, `Write ${page} anew with: deno task reference`);
  }
});

Deno.test("every link in the manual leads to a file and a heading that exist", () => {
  const broken = PAGES.flatMap((page) =>
    Array.from(withoutCode(page).replace(/`[^`\n]*`/g, "").matchAll(/\]\(([^):\s]+)\)/g), ([, link]) => link)
      .filter((link) => {
        const [path, anchor] = link.split("#");
        const file = path ? join(dirname(page), path) : page;
        return !fs.existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor));
      }).map((link) => `${page}: ${link}`)
  );
  assertEquals(broken, []);
});

Deno.test("every task that the manual names exists", () => {
  const { tasks } = JSON.parse(readPage("deno.json"));
  const named = PAGES.flatMap((page) =>
    Array.from(readPage(page).matchAll(/\bdeno\S* task ([a-z:-]+)/g), (m) => m[1])
  );
  assert(named.length > 0);
  assertEquals(named.filter((name) => !(name in tasks)), []);
});

Deno.test("every command that the manual shows exists, and takes the flags that it is given", () => {
  const commandOf = (line) => COMMANDS.find(({ name }) => `${line} `.startsWith(`${name} `));
  const lines = WRITTEN.flatMap((page) => [
    ...spansOf(page).map((span) => commandOf(span) ? `holdfast ${span}` : span),
    ...blocksIn(page, "sh").flatMap(({ code }) => code.split("\n")),
  ]).flatMap((text) => {
    const unquoted = text.replace(/'[^']*'|"[^"]*"| # .*| -- .*/g, "").replace(/\s+/g, " ");
    return Array.from(unquoted.matchAll(/(?:^|\(|&& )holdfast ([a-z][^)&|;]*)/g), ([, line]) => line.trim());
  });
  assert(lines.length > 200);
  const isWrong = (line) =>
    !commandOf(line) ||
    line.match(/(?<= )--?[a-z][a-z-]*/g)?.some((flag) => !flagNamed(commandOf(line), flag));
  assertEquals(lines.filter(isWrong), []);
});

Deno.test("every config that the manual shows is valid", () => {
  const configs = WRITTEN.flatMap((page) => blocksIn(page, "jsonc").map(({ code }) => [page, code]));
  assert(configs.length > 0);
  for (const [page, code] of configs) parseConfig(new TextEncoder().encode(code), page);
});

Deno.test("every variable and trailer that the manual names is in the code", () => {
  const scripts = ["scripts", "tests/support", "tests/crash"].flatMap((folder) =>
    fs.readdirSync(join(ROOT, folder)).filter((name) => name.endsWith(".ts")).map((name) =>
      `${folder}/${name}`
    )
  );
  const code = [...Object.values(SOURCES), ...[...scripts, "install.sh"].map(readPage)].join("\n");
  const names = new Set(
    WRITTEN.flatMap((page) => readPage(page).match(/HOLDFAST_\w+|Holdfast-[\w-]+/g) ?? []),
  );
  assert(names.size > 20);
  assertEquals([...names].filter((name) => !code.includes(name)), []);
});

Deno.test("every JSON key that the manual lists is a name in the code", () => {
  const lists = [["docs/json.md", "## Keys"], ["docs/missions.md", "## JSON"]]
    .flatMap(([page, heading]) => readPage(page).split(heading)[1].match(/`[^`]+`/g));
  const inCode = new Set(Object.values(SOURCES).join("\n").replace(/^\s*(\/\/|\/?\*).*/gm, "").match(/\w+/g));
  assert(lists.length > 200);
  assertEquals(lists.join().match(/\w+/g).filter((name) => !inCode.has(name)), []);
});

Deno.test("the architecture page names every folder of src/, and no file that is gone", () => {
  const paths = spansOf("docs/architecture.md").filter((span) => /^[\w/]+(\/|\.ts)$/.test(span));
  const folders = fs.readdirSync(join(ROOT, "src")).filter((name) => !name.includes("."));
  assertEquals(folders.filter((name) => !paths.includes(`${name}/`)), []);
  const exists = (path) => ["", "src"].some((root) => fs.existsSync(join(ROOT, root, path)));
  assertEquals(paths.filter((path) => !exists(path)), []);
});
