// Writes a release to dist/release: an archive for each platform, the bundle, its npm package, the install
// script and their sums. Arguments name the platforms to build (default: all).
import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { BUNDLE, bundle, pack, type Platform, PLATFORMS } from "./compile.ts";
import { deno, dependencyFlags, ROOT, run } from "./toolchain.ts";

const RELEASE = join(ROOT, "dist/release");
const STAGING = join(ROOT, "dist/stage");

const NPM_PACKAGE = {
  description: "Land parallel git branches as one verified transaction.",
  license: "MIT",
  type: "module",
  bin: { holdfast: "holdfast.js", "git-holdfast": "holdfast.js" },
  exports: { types: "./types/mod.d.ts", default: "./holdfast.js" },
  engines: { node: ">=20" },
};

function chosenPlatforms(): readonly Platform[] {
  const unknown = Deno.args.find((name) => !PLATFORMS.some((platform) => platform === name));
  if (unknown === undefined) return PLATFORMS.filter((name) => !Deno.args.length || Deno.args.includes(name));
  console.error(`There is no platform "${unknown}". Choose from: ${PLATFORMS.join(", ")}.`);
  Deno.exit(2);
}

function emptied(folder: string): string {
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  return folder;
}

/** Packs the staging folder into an archive, without the builder's user and group. */
function archive(name: string): Promise<void> {
  const owner = Deno.build.os === "darwin" ? ["--uid=0", "--gid=0"] : ["--owner=0", "--group=0"];
  const flags = [...owner, "--numeric-owner", "-czf", join(RELEASE, name)];
  return run("tar", [...flags, ...fs.readdirSync(STAGING).sort()], {
    cwd: STAGING,
    env: { COPYFILE_DISABLE: "1" },
  });
}

async function writeBinaryArchive(platform: Platform): Promise<void> {
  console.error(`Building ${platform}`);
  await pack(platform, join(emptied(STAGING), "holdfast"));
  fs.copyFileSync(join(ROOT, "LICENSE"), join(STAGING, "LICENSE"));
  await archive(`holdfast-${platform}.tar.gz`);
}

async function writeDeclarations(folder: string): Promise<void> {
  await deno(["transpile", "--quiet", ...dependencyFlags(), "--declaration", "--outdir", folder, "mod.ts"]);
  for (const name of fs.readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    const path = join(folder, name);
    if (name.endsWith(".js")) fs.rmSync(path);
    if (!name.endsWith(".d.ts")) continue;
    // Deno writes the source's absolute path in the first line, and in the imports of inferred types.
    const text = fs.readFileSync(path, "utf8").replace(/^\/\/\/ <amd-module .*\n/m, "");
    const toRoot = `./${relative(dirname(path), folder)}/`;
    fs.writeFileSync(path, text.replaceAll(pathToFileURL(join(ROOT, "/")).href, toRoot));
  }
}

async function writeNpmPackage(): Promise<void> {
  const folder = emptied(join(emptied(STAGING), "package"));
  fs.copyFileSync(BUNDLE, join(folder, "holdfast.js"));
  fs.copyFileSync(join(ROOT, "LICENSE"), join(folder, "LICENSE"));
  await writeDeclarations(join(folder, "types"));
  const { VERSION }: { VERSION: string } = await import(pathToFileURL(BUNDLE).href);
  const manifest = { name: "holdfast", version: VERSION, ...NPM_PACKAGE };
  fs.writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  await archive("holdfast.tgz");
}

function writeInstallScript(url: string): void {
  const script = fs.readFileSync(join(ROOT, "install.sh"), "utf8");
  const stamped = script.replace(/^RELEASED_AT=''$/m, () => `RELEASED_AT='${url.replaceAll("'", "%27")}'`);
  fs.writeFileSync(join(RELEASE, "install.sh"), stamped, { mode: 0o755 });
}

function writeSums(): void {
  const sumOf = (name: string): string =>
    createHash("sha256").update(fs.readFileSync(join(RELEASE, name))).digest("hex");
  const lines = fs.readdirSync(RELEASE).sort().map((name) => `${sumOf(name)}  ${name}\n`);
  fs.writeFileSync(join(RELEASE, "SHA256SUMS"), lines.join(""));
}

const platforms = chosenPlatforms();
await bundle();
emptied(RELEASE);
for (const platform of platforms) await writeBinaryArchive(platform);
await writeNpmPackage();
fs.copyFileSync(BUNDLE, join(RELEASE, "holdfast.js"));
writeInstallScript(Deno.env.get("HOLDFAST_RELEASE_URL") ?? "");
writeSums();
fs.rmSync(STAGING, { recursive: true });
console.error("Wrote dist/release");
