/**
 * holdfast lands parallel git branches as one verified transaction.
 *
 * Imported, this module is the library: its functions never print, exit or install a signal handler, and
 * every refusal is a {@linkcode HoldfastError}. Run, it is the command line.
 *
 * @example Land two lanes if the tests pass on the combined result
 * ```ts
 * import { land } from "./mod.ts";
 *
 * const { target, lanes } = await land({ lanes: ["api", "docs"], check: "test -f api.txt" });
 * console.log(`${lanes.length} lanes are on ${target}`); // 2 lanes are on main
 * ```
 *
 * @module
 */
import { isProgram, runAsProgram } from "./src/cli/program.ts";

export * from "./src/library.ts";

if (isProgram(import.meta)) await runAsProgram(() => import("./src/commands/commands.ts"));
