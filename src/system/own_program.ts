// The command that starts this same holdfast again, whether it runs as the binary, as the bundle or from source.
import process from "node:process";
import { fileURLToPath } from "node:url";

/** The program and its first arguments. holdfast's own arguments follow them. */
export function ownProgram(): [program: string, ...args: string[]] {
  const { execPath, versions, argv } = process;
  // In the binary, the script lies in a file system that Bun keeps inside the executable.
  if (argv[1]?.startsWith("/$bunfs/")) return [execPath];
  const here = new URL(import.meta.url);
  if (!versions.deno) return [execPath, fileURLToPath(here)];

  // The user's project may have a deno.json and a lock file of its own, which do not apply to holdfast.
  const deno = ["run", "--allow-all", "--no-config", "--no-lock"];
  if (!here.pathname.endsWith("/own_program.ts")) return [execPath, ...deno, here.href];
  // An import map may have replaced the dependencies. The new process must get the same ones.
  const imports = { [new URL("../deps.ts", here).href]: import.meta.resolve("../deps.ts") };
  const importMap = `data:application/json,${encodeURIComponent(JSON.stringify({ imports }))}`;
  return [execPath, ...deno, `--import-map=${importMap}`, new URL("../../mod.ts", here).href];
}
