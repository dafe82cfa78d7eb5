import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import {
  assertExamples,
  assertExamplesOnDeno,
  examplesIn,
  importing,
  repoWithLanes,
  SOURCE,
} from "./support/library.ts";
import { COMMANDS } from "./support/commands.ts";
import { exits, test } from "./support/sandbox.ts";
import { BUNDLE, readPage, testWith } from "./support/tools.ts";

const jsdoc = readPage("mod.ts").replace(/^ \* ?/gm, "");
const EXAMPLES = [readPage("docs/library.md"), jsdoc].flatMap(examplesIn);

testWith(["node"], "the library's examples run on Node, from the bundle", (sandbox) => {
  assertExamples(sandbox, EXAMPLES, (repo, code) => onNode(sandbox, repo, code));
});

test("the library's examples pass the type check, and run on Deno", (sandbox) => {
  assertExamplesOnDeno(sandbox, EXAMPLES);
});

function onNode(sandbox, folder, code) {
  fs.copyFileSync(BUNDLE, sandbox.file("holdfast.mjs"));
  sandbox.write({ "script.mjs": importing(code, "./holdfast.mjs") });
  return folder.run("node", [sandbox.file("script.mjs"), "--version"]);
}

testWith(["node"], "the library prints nothing, exits nothing and listens to no signal", (sandbox) => {
  const repo = repoWithLanes(sandbox);
  repo.commit({ "docs.txt": "another\n" });
  const code = `import * as holdfast from "holdfast";
    import fs from "node:fs";
    const { abort, clean, doctor, gc, land, log, resume, start, update, HoldfastError } = holdfast;
    const failure = (promise) => promise.then(() => "none", (error) => error instanceof HoldfastError && error);
    const seen = [(await failure(land({ all: true, confirm: () => false }))).code];
    seen.push((await failure(land({ all: true }))).details.conflict.lane, (await abort()).outcome);
    await failure(land({ all: true }));
    seen.push((await resume({ skip: true })).leftOut, (await log()).landings.length);
    seen.push((await start({ name: "new" }))[0].name, (await update({ lane: "new" })).mode);
    seen.push((await clean({ dryRun: true })).dryRun, (await doctor()).healthy);
    seen.push((await gc({ all: true })).removed.length, (await failure(log({ cwd: "/dev/null/x" }))).exitCode);
    await holdfast.installAgents({ agents: ["claude"] });
    seen.push([...new Set((await holdfast.upgrade()).files.map(({ action }) => action))]);
    seen.push(process.eventNames().filter((name) => String(name).startsWith("SIG")));
    fs.writeFileSync("../seen.json", JSON.stringify(seen));`;
  const { stdout, stderr } = exits(0, onNode(sandbox, repo, code));
  assertEquals([stdout, stderr], ["", ""]);
  assertEquals(
    JSON.parse(sandbox.read("seen.json")),
    ["declined", "docs", "aborted", ["docs"], 2, "new", "up-to-date", true, true, 2, 1, ["unchanged"], []],
  );
});

testWith(["node"], "on Node the bundle is the command line, also through a link", (sandbox) => {
  sandbox.write({ "package/package.json": '{ "type": "module" }' });
  fs.copyFileSync(BUNDLE, sandbox.file("package/holdfast.js"));
  fs.symlinkSync("package/holdfast.js", sandbox.file("link"));
  const version = sandbox.holdfast("--version").stdout;
  for (const script of ["package/holdfast.js", "package/holdfast", "link"]) {
    assertEquals(exits(0, sandbox.run("node", [script, "--version"])).stdout, version);
  }
  exits(2, sandbox.run(sandbox.file("link"), ["lnad"]));
});

test.quick("the library page names every function that mod.ts exports", async () => {
  const page = readPage("docs/library.md");
  const names = Object.keys(await import(SOURCE)).filter((name) => /^[a-z]/.test(name));
  assert(names.includes("land"));
  assertEquals(names.filter((name) => !page.includes(`\`${name}\``)), []);
});

test.quick("the library page gives a function for every command that works on a repository", () => {
  const functions = /^## Functions\n(.*?)^Each takes/ms.exec(readPage("docs/library.md"))[1];
  const lacking = COMMANDS.map(({ name }) => name).filter((name) => !functions.includes(`\`${name}\``));
  assertEquals(lacking, ["completions", "demo"]);
});

testWith(["node"], "a check and a landing report their phases as data", (sandbox) => {
  const code = `import { check, land } from "holdfast";
    for (const job of [check, land]) {
      const events = [];
      await job({ all: true, check: "true", onProgress: ({ event }) => event && events.push(event) });
      console.log(events.map((event) => event.phase ?? event.kind + " " + (event.total ?? typeof event.log)).join(", "));
    }`;
  assertEquals(exits(0, onNode(sandbox, repoWithLanes(sandbox), code)).stdout.trim().split("\n"), [
    "plan, prepare, merged 2, check string",
    "recover, plan, prepare, merged 2, check, publish, finish",
  ]);
});
