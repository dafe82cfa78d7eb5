// What the benchmark and the replay do first: read their arguments, and get the binary.
import { resolve } from "node:path";
import { BINARY, compile } from "./compile.ts";

export function wrongUsage(problem: string, usage: string): never {
  console.error(`${problem}\n\n${usage}`);
  Deno.exit(2);
}

export function readArguments<T>(usage: string, parse: () => T): T {
  if (Deno.args.includes("--help")) {
    console.log(usage);
    Deno.exit(0);
  }
  try {
    return parse();
  } catch (error) {
    wrongUsage(error instanceof Error ? error.message : String(error), usage);
  }
}

/** Resolves a path from the folder where the user typed it. `deno task` itself runs in the project's root. */
export function typedPath(path: string): string {
  return resolve(Deno.env.get("INIT_CWD") ?? ".", path);
}

/** The binary that HOLDFAST_BINARY names, else one that is compiled here. */
export async function binaryToMeasure(): Promise<string> {
  const named = Deno.env.get("HOLDFAST_BINARY");
  if (named) return typedPath(named);
  await compile();
  return BINARY;
}
