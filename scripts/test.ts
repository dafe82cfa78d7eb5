// Compiles the binary that ships, then runs the tests against it. Arguments go to `deno test`.
import { compile } from "./compile.ts";
import { deno, dependencyFlags } from "./toolchain.ts";

await compile();
await deno(["test", "-A", "--no-check", "--parallel", ...dependencyFlags(), ...Deno.args]);
