// Runs the oracle of fresh clones against HOLDFAST_BINARY, or against a fresh build. Arguments go to its runner.
import { compile } from "./compile.ts";
import { deno, dependencyFlags } from "./toolchain.ts";

if (!Deno.env.has("HOLDFAST_BINARY")) await compile();
await deno(["run", "-A", ...dependencyFlags(), "tests/projects/oracle/runner.ts", ...Deno.args]);
