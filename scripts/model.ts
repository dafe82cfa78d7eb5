// Runs the model-based test against HOLDFAST_BINARY, or against a fresh build. Arguments go to its runner.
import { compile } from "./compile.ts";
import { deno, dependencyFlags } from "./toolchain.ts";

if (!Deno.env.has("HOLDFAST_BINARY")) await compile();
await deno(["run", "-A", ...dependencyFlags(), "tests/model/runner.ts", ...Deno.args]);
