// Writes docs/commands.md anew.
import { join } from "node:path";
import { deno, dependencyFlags, ROOT } from "./toolchain.ts";

const page = JSON.stringify(join(ROOT, "docs/commands.md"));
const script = `import { reference } from "./src/cli/reference.ts";
  import { GROUPS } from "./src/commands/commands.ts";
  Deno.writeTextFileSync(${page}, reference(GROUPS));`;
await deno(["eval", ...dependencyFlags(), script]);
console.error("Wrote docs/commands.md");
