import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { reference } from "../../src/cli/reference.ts";
import { GROUPS } from "../../src/commands/commands.ts";
import { ERROR_CODES } from "../../src/system/error_codes.ts";
import { ROOT } from "../support/sandbox.ts";
import { readPage } from "../support/tools.ts";

const PAGES = ["README.md", ...fs.readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)]
  .filter((name) => name.endsWith(".md") && fs.existsSync(join(ROOT, name)));

const withoutCode = (page) => readPage(page).replace(/^```.*?^```$/gms, "");

function anchorsOf(page) {
  return Array.from(
    withoutCode(page).matchAll(/^#+ (.*)/gm),
    ([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"),
  );
}

Deno.test("docs/commands.md is current", () => {
  assert(readPage("docs/commands.md") === reference(GROUPS), "Write it anew with: deno task reference");
});

Deno.test("docs/json.md lists every error code, in its group", () => {
  const rows = readPage("docs/json.md").split("## Error codes")[1].matchAll(/^\| (\w.*?) +\| (`.*`) *\|$/gm);
  const listed = Array.from(rows, ([, group, codes]) => [group, codes.replaceAll("`", "").split(", ")]);
  assertEquals(listed, Object.entries(ERROR_CODES));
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
    Array.from(readPage(page).matchAll(/\bdeno\S* task ([a-z-]+)/g), (m) => m[1])
  );
  assert(named.length > 0);
  assertEquals(named.filter((name) => !(name in tasks)), []);
});
