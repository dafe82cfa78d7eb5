// Imports point one way: from the commands down to git and the system, with no circle.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { SOURCES } from "./support/sources.ts";

const BASE = ["deps.ts", "version.ts", "system", "store", "git", "repo"];
const EVERY_EARLIER_LAYER = null;

/** Each folder or flat file, from the bottom up, with what it may import. Above `repo`, BASE goes without saying. */
const LAYERS = {
  "deps.ts": [],
  "version.ts": ["deps.ts"],
  system: ["deps.ts"],
  store: ["deps.ts", "system"],
  git: ["deps.ts", "system", "store"],
  repo: ["deps.ts", "system", "store", "git"],
  "resolver.ts": [],
  "confirm.ts": [],
  checkout: [],
  trash: ["checkout"],
  "preflight.ts": ["checkout"],
  rules: [],
  audit: ["rules"],
  claim: ["rules", "audit"],
  losses: ["rules", "audit"],
  "reconciliation.ts": ["rules", "audit", "claim"],
  publish: ["checkout", "trash", "preflight.ts", "claim"],
  records: ["resolver.ts", "checkout", "trash", "audit", "claim", "losses"],
  lane: ["checkout", "trash", "audit", "claim", "publish"],
  stack: ["audit", "records", "lane"],
  build: ["audit", "claim", "stack"],
  project: [],
  scratch: ["checkout", "preflight.ts", "rules", "claim", "losses", "build", "records", "lane", "project"],
  checks: ["audit", "records", "project", "scratch"],
  conflicts: ["rules", "audit", "claim", "build", "losses", "records", "scratch"],
  cost: [],
  tasks: ["cost"],
  queue: EVERY_EARLIER_LAYER,
  routes: EVERY_EARLIER_LAYER,
  landing: EVERY_EARLIER_LAYER,
  work: EVERY_EARLIER_LAYER,
  derive: EVERY_EARLIER_LAYER,
  cleanup: EVERY_EARLIER_LAYER,
  undo: EVERY_EARLIER_LAYER,
  resume: EVERY_EARLIER_LAYER,
  init: EVERY_EARLIER_LAYER,
  mission: EVERY_EARLIER_LAYER,
  status: EVERY_EARLIER_LAYER,
  agents: EVERY_EARLIER_LAYER,
  "extensions.ts": EVERY_EARLIER_LAYER,
  run: EVERY_EARLIER_LAYER,
  "library_types.ts": EVERY_EARLIER_LAYER,
  "library.ts": EVERY_EARLIER_LAYER,
  cli: EVERY_EARLIER_LAYER,
  commands: EVERY_EARLIER_LAYER,
};
const ORDER = Object.keys(LAYERS);

const layerOf = (file) => file.split("/")[0];

/** Static, dynamic and type imports alike. */
function importsOf(sources, file) {
  const found = sources[file].matchAll(/(?:from |import\()"(\.[^"]+)"/g);
  return Array.from(found, ([, path]) => join(dirname(file), path));
}

function mayImport(layer, other) {
  if (layer === other) return true;
  if (!(ORDER.indexOf(other) < ORDER.indexOf(layer))) return false;
  return LAYERS[layer]?.includes(other) !== false || (!BASE.includes(layer) && BASE.includes(other));
}

function wrongImports(sources) {
  return Object.keys(sources).flatMap((file) =>
    importsOf(sources, file).filter((other) => !mayImport(layerOf(file), layerOf(other)))
      .map((other) => `${file} imports ${other}`)
  );
}

/** The first circle of files, or null. */
function findCircle(sources) {
  const cleared = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file];
    if (cleared.has(file)) return null;
    const circle = importsOf(sources, file).reduce(
      (found, next) => found ?? visit(next, [...path, file]),
      null,
    );
    cleared.add(file);
    return circle;
  };
  return Object.keys(sources).reduce((found, file) => found ?? visit(file, []), null);
}

const withLine = (file, line) => ({ ...SOURCES, [file]: `${line}\n${SOURCES[file]}` });

Deno.test("each layer imports only the layers that it may", () => {
  assertEquals(wrongImports(SOURCES), []);
  assertEquals(wrongImports(withLine("reconciliation.ts", 'import { build } from "./build/build.ts";')), [
    "reconciliation.ts imports build/build.ts",
  ]);
});

Deno.test("no files import each other in a circle", () => {
  assertEquals(findCircle(SOURCES), null);
  assert(
    findCircle(withLine("git/process.ts", 'import type { Refs } from "./refs.ts";')).includes("git/refs.ts"),
  );
});

Deno.test("the definitions of the commands load no job, since every start pays for what they import", () => {
  const loadedWith = (sources) => {
    const loaded = new Set(["cli/main.ts", "commands/commands.ts"]);
    for (const file of loaded) {
      for (const [, path] of sources[file].matchAll(/^import (?!type )[^;]*"(\.[^"]+)";/gm)) {
        loaded.add(join(dirname(file), path));
      }
    }
    return [...loaded].filter((file) => ["git", "repo"].includes(layerOf(file)));
  };
  assertEquals(loadedWith(SOURCES), []);
  assert(loadedWith(withLine("commands/gc.ts", 'import { gc } from "../cleanup/gc.ts";')).length > 0);
});

Deno.test("every file lies in a known layer, at most two folders deep, and at most 12 are flat", () => {
  const files = Object.keys(SOURCES);
  assertEquals(files.filter((file) => !(layerOf(file) in LAYERS) || file.split("/").length > 3), []);
  assert(files.filter((file) => !file.includes("/")).length <= 12);
});

Deno.test("a folder of tests has the name of the source folder that it tests", () => {
  const ofNoLayer = ["crash", "docs", "model", "projects", "release", "scripts", "support"];
  const folders = fs.readdirSync(import.meta.dirname).filter((name) => !name.includes("."));
  assertEquals(folders.filter((name) => !(name in LAYERS) && !ofNoLayer.includes(name)), []);
});
