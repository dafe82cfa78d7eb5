// Writes dist/holdfast.js (one bundle for Deno, Node and Bun) and packs it as the binary dist/holdfast.
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { deno, dependencyFlags, ROOT, run } from "./toolchain.ts";

export const BUNDLE: string = join(ROOT, "dist/holdfast.js");
export const BINARY: string = join(ROOT, "dist/holdfast");

const BUN_VERSION = "1.5.0";

export const PLATFORMS = [
  "linux-x64",
  "linux-arm64",
  "linux-x64-musl",
  "linux-arm64-musl",
  "darwin-x64",
  "darwin-arm64",
] as const;

export type Platform = typeof PLATFORMS[number];

export const HOST: Platform = `${Deno.build.os === "darwin" ? "darwin" : "linux"}-${
  Deno.build.arch === "x86_64" ? "x64" : "arm64"
}`;

/** Bun's own npm package for a platform, fetched into Deno's cache on first use. */
async function bunPath(platform: Platform): Promise<string> {
  const name = `npm:@oven/bun-${platform.replace("arm64", "aarch64")}@${BUN_VERSION}`;
  const script = `console.log(import.meta.resolve(${JSON.stringify(`${name}/bin/bun`)}))`;
  await deno(["cache", "--quiet", "--no-config", name]);
  const found = await new Deno.Command(Deno.execPath(), {
    args: ["eval", "--no-config", `import(${JSON.stringify(name)}).catch(() => {}).then(() => ${script})`],
    stderr: "inherit",
  }).output();
  const path = fileURLToPath(new TextDecoder().decode(found.stdout).trim());
  Deno.chmodSync(path, 0o755);
  return path;
}

/** The bundler labels each module with its path or URL, in a comment and in a key. */
const MODULE_LABEL = /(?<=^\/\/ )\S+\.[cm]?[jt]s$|(?<=^ {2}(?:async )?")[^"\n]+(?="\([\w, ]*\) \{$)/gm;

/** A dependency's label without the cache folder and the registry that it came through. */
function portableLabel(label: string): string {
  if (!label.startsWith("../") && !label.startsWith("/") && !label.includes("://")) return label;
  const parts = label.split("/");
  const version = parts.findLastIndex((part) => /^\d+\.\d+\.\d+/.test(part));
  return parts.slice(version > 0 ? version - 1 : -2).join("/");
}

/** Bundles mod.ts and its dependencies into one file that also runs as a program. */
export async function bundle(): Promise<void> {
  await deno(["bundle", "--quiet", ...dependencyFlags(), "--output", BUNDLE, "mod.ts"]);
  const code = Deno.readTextFileSync(BUNDLE)
    .replace(MODULE_LABEL, portableLabel)
    // createRequire refuses a web address, and the bundle requires nothing but built-in modules.
    .replace("createRequire(import.meta.url)", 'createRequire("/holdfast.js")');
  Deno.writeTextFileSync(BUNDLE, `#!/usr/bin/env node\n${code}`);
  Deno.chmodSync(BUNDLE, 0o755);
}

/** Packs the bundle and Bun's runtime into one executable. */
export async function pack(platform: Platform, outfile: string): Promise<void> {
  const cross = async (): Promise<string[]> => [
    `--target=bun-${platform}`,
    `--compile-executable-path=${await bunPath(platform)}`,
  ];
  await run(await bunPath(HOST), [
    "build",
    "--compile",
    "--bytecode",
    "--format=esm",
    // Drops the APIs and the locales that holdfast never uses: nearly half of the size.
    "--trim-locales=en",
    // Delays the JIT compiler. A command is too short to gain from it, and it would take a core from git.
    "--compile-jit-policy=40",
    "--minify-whitespace",
    "--minify-syntax",
    // Without these two, the binary would read a project's .env and run its bunfig.toml preloads.
    "--no-compile-autoload-dotenv",
    "--no-compile-autoload-bunfig",
    ...platform === HOST ? [] : await cross(),
    `--outfile=${outfile}`,
    BUNDLE,
  ], { stdout: "null", cwd: dirname(BUNDLE) });
}

export async function compile(): Promise<void> {
  await bundle();
  await pack(HOST, BINARY);
}

if (import.meta.main) {
  await compile();
  console.error("Wrote dist/holdfast");
}
