// What every task shares: running Deno, and choosing between @std and its offline adapters.
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT: string = fileURLToPath(new URL("..", import.meta.url));

/** Runs a program that shares our stdout and stderr. If it fails, the task ends with its exit code. */
export async function run(program: string, args: string[], options: Deno.CommandOptions = {}): Promise<void> {
  const { code } = await new Deno.Command(program, { args, cwd: ROOT, ...options }).spawn().status;
  if (code !== 0) Deno.exit(code);
}

export function deno(args: string[], options: Deno.CommandOptions = {}): Promise<void> {
  return run(Deno.execPath(), args, options);
}

let chosenFlags: string[] | undefined;

/**
 * The Deno flags that select the dependencies: none for the real @std modules, else an import map.
 * HOLDFAST_IMPORT_MAP names another map, such as one that points at a checkout of @std.
 */
export function dependencyFlags(): string[] {
  return chosenFlags ??= chooseDependencies();
}

function chooseDependencies(): string[] {
  const override = Deno.env.get("HOLDFAST_IMPORT_MAP");
  if (override) {
    console.error(`Dependencies: as ${override} maps them.`);
    return ["--import-map", override];
  }
  const probe = new Deno.Command(Deno.execPath(), { args: ["cache", "--quiet", "src/deps.ts"], cwd: ROOT });
  if (probe.outputSync().success) {
    console.error("Dependencies: @std from JSR.");
    return [];
  }
  console.error("Dependencies: JSR is out of reach, so the adapters in scripts/offline stand in for @std.");
  return ["--import-map", join(ROOT, "scripts/offline/import_map.json")];
}
