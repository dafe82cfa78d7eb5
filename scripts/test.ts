// Compiles the binary that ships, then runs the tests against it. Arguments go to `deno test`.
// With HOLDFAST_QUICK it leaves out the long files, and tests/support/sandbox.ts shortens the others.
import { compile } from "./compile.ts";
import { deno, dependencyFlags } from "./toolchain.ts";

const LONG_FILES = ["crash", "property", "model", "swarm"].map((word) => `tests/**/*${word}*_test.ts`);

await compile();
const ignored = Deno.env.has("HOLDFAST_QUICK") ? [`--ignore=${LONG_FILES.join()}`] : [];
await deno(["test", "-A", "--no-check", "--parallel", ...ignored, ...dependencyFlags(), ...Deno.args]);
