// The text of every source file, by its path under src/, for the tests of how the code is arranged.
import fs from "node:fs";
import { join } from "node:path";
import { ROOT } from "./sandbox.ts";

export const SOURCES = Object.fromEntries(
  fs.readdirSync(join(ROOT, "src"), { recursive: true }).filter((file) => file.endsWith(".ts"))
    .map((file) => [file, fs.readFileSync(join(ROOT, "src", file), "utf8")]),
);
