// Draws docs/terminal.svg from what the binary really prints. It adds the colours, and shortens paths.
import fs from "node:fs";
import { dirname, join } from "node:path";
import { BINARY, compile } from "./compile.ts";
import { ROOT } from "./toolchain.ts";

/** Four agents' lanes: two are good, one conflicts, and one breaks the tests. */
const SCENE = `
git init -q -b main . && git config user.name holdfast && git config user.email demo@example.com
echo 'title = Shop' > shop.conf
printf '#!/bin/sh\\n! grep -rq TODO pages\\n' > test.sh && chmod +x test.sh
git add . && git commit -qm 'Open the shop'
lane() (
  lane=$(holdfast start "agent/$1") && cd "$lane" && mkdir pages && echo "$2" > "pages/$1"
  if [ -n "$3" ]; then echo "title = $3" > shop.conf; fi
  git add . && git commit -qm "Add $1"
)
lane cart Cart 'Corner Shop'; lane help TODO; lane search Search; lane title Title 'Book Shop'`;

const COMMAND = "holdfast land 'agent/*' --check ./test.sh --skip-failing --yes";

const COLUMNS = 112;
const [CELL, LINE, MARGIN] = [8.43, 20, 18];
const STATE_COLOURS: Record<string, string> = {
  ready: "#79c0ff",
  landed: "#7ee787",
  failed: "#ff7b72",
  conflict: "#e3b341",
};

function shell(cwd: string, script: string): string {
  const env = { PATH: `${dirname(BINARY)}:${Deno.env.get("PATH")}`, GIT_CONFIG_NOSYSTEM: "1" };
  const args = ["-c", `exec 2>&1; ${script}`];
  return new TextDecoder().decode(
    new Deno.Command("/bin/sh", { args, cwd, env, clearEnv: true }).outputSync().stdout,
  );
}

function record(): string[] {
  const folder = fs.realpathSync(Deno.makeTempDirSync());
  try {
    shell(folder, `set -e${SCENE}`);
    const output = shell(folder, COMMAND);
    if (!output.includes("Landed 2 lanes")) throw new Error(`The landing did not go as expected:\n${output}`);
    // Paths are shown from the repository's root, as the temporary folder would only be noise.
    return [`$ ${COMMAND}`, ...output.replaceAll(`${folder}/`, "").trimEnd().split("\n")];
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

function painted(line: string): string {
  const text = line.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  if (line.startsWith("$ ")) return `<tspan fill="#ffffff" font-weight="bold">${text}</tspan>`;
  return text.replace(
    /(?<= {2})(ready|landed|failed|conflict)(?= {2})/,
    (state) => `<tspan fill="${STATE_COLOURS[state]}">${state}</tspan>`,
  );
}

function drawing(output: string[]): string {
  const lines = output.flatMap((line) => line.match(new RegExp(`.{1,${COLUMNS}}`, "g")) ?? [""]);
  const width = Math.ceil(Math.max(...lines.map(({ length }) => length)) * CELL) + 2 * MARGIN;
  const height = lines.length * LINE + 2 * MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">`,
    "<title>holdfast lands two good lanes, and names the one that conflicts and the one that fails</title>",
    `<rect width="${width}" height="${height}" rx="8" fill="#161b22"/>`,
    `<g font-family="Menlo, 'DejaVu Sans Mono', Consolas, monospace" font-size="14" fill="#c9d1d9">`,
    ...lines.map((line, at) =>
      `<text xml:space="preserve" x="${MARGIN}" y="${MARGIN + 15 + at * LINE}">${painted(line)}</text>`
    ),
    "</g>",
    "</svg>\n",
  ].join("\n");
}

await compile();
fs.writeFileSync(join(ROOT, "docs/terminal.svg"), drawing(record()));
console.error("Wrote docs/terminal.svg");
