// Runs every crash test at every kill point, and the property tests at length. Arguments go to `deno test`.
import { readdirSync, readFileSync } from "node:fs";
import { compile } from "./compile.ts";
import { dependencyFlags, ROOT } from "./toolchain.ts";

const LEAST_KILLS = 2000;

await compile();
// A test file takes part if it kills holdfast, or runs longer when TORTURE is set.
const files = readdirSync(`${ROOT}/tests`, { recursive: true }).map((name) => `tests/${name}`).filter((
  path,
) =>
  path.endsWith("_test.ts") &&
  (/crash|property/.test(path) || /TORTURE|crashTest/.test(readFileSync(`${ROOT}/${path}`, "utf8")))
);
const child = new Deno.Command(Deno.execPath(), {
  args: ["test", "-A", "--no-check", "--parallel", ...dependencyFlags(), ...Deno.args, ...files],
  cwd: ROOT,
  env: { HOLDFAST_TORTURE: Deno.env.get("HOLDFAST_TORTURE") ?? "1" },
  stdout: "piped",
}).spawn();

let output = "";
for await (const chunk of child.stdout) {
  output += new TextDecoder().decode(chunk);
  await Deno.stdout.write(chunk);
}
const kills = [...output.matchAll(/^kills: (\d+)$/gm)].reduce((sum, [, amount]) => sum + Number(amount), 0);
console.log(`${kills} kills in all`);
const isEnough = kills >= LEAST_KILLS || Deno.args.length > 0;
if (!isEnough) console.error(`That is fewer than ${LEAST_KILLS}. Is strace installed?`);
Deno.exit((await child.status).success && isEnough ? 0 : 1);
