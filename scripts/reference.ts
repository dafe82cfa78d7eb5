// Writes docs/commands.md and docs/reference.md anew.
import { deno, dependencyFlags } from "./toolchain.ts";

const script = `import { reference } from "./src/cli/reference.ts";
  import { referenceTables } from "./src/cli/reference_tables.ts";
  import { GROUPS } from "./src/commands/commands.ts";
  Deno.writeTextFileSync("docs/commands.md", reference(GROUPS));
  Deno.writeTextFileSync("docs/reference.md", referenceTables());`;
await deno(["eval", ...dependencyFlags(), script]);
console.error("Wrote docs/commands.md and docs/reference.md");
