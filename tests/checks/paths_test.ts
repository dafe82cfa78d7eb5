// A check with `paths` is skipped only where its earlier pass is still true.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { PackagesScene } from "../support/packages.ts";
import { codesOf, detach } from "../support/queue.ts";
import { BINARY, exits, test } from "../support/sandbox.ts";
import { warned } from "../support/scratch.ts";

const BOTH = ["api", "web"];

test.quick("a check runs again for any change of its files, and for no other", (box) => {
  const scene = new PackagesScene(box, BOTH, {}, { "api/old": "x\n", "api/moves": "y\n" });
  assertEquals(scene.ranFor({ notes: "x\n" }), BOTH);
  assertEquals({
    outside: scene.ranFor({ notes: "y\n" }),
    edited: scene.ranFor({ "api/index": "y\n" }),
    added: scene.ranFor({ "web/deep/new": "y\n" }),
    deleted: scene.ranFor({ "api/old": null }),
    mode: scene.ranFor("chmod +x web/index"),
    renamed: scene.ranFor("git mv api/moves api/moved"),
    attributes: scene.ranFor({ ".gitattributes": "* eol=crlf\n" }),
    fresh: scene.ranFor({ notes: "z\n" }, { flags: ["--fresh"] }),
    environment: scene.ranFor({ notes: "zz\n" }, { env: { SKIP_SLOW: "1" } }),
  }, {
    outside: [],
    edited: ["api"],
    added: ["web"],
    deleted: ["api"],
    mode: ["web"],
    renamed: ["api"],
    attributes: BOTH,
    fresh: BOTH,
    environment: BOTH,
  });
});

test("a changed command, copied file or setup input runs the check again, and so does a day", (box) => {
  const config = { copy: [".env"], setup: "cp lock deps", setupInputs: ["/lock"], setupOutputs: ["/deps"] };
  const scene = new PackagesScene(box, BOTH, config, { lock: "1\n", ".gitignore": ".env\ndeps\n" });
  const { repo } = scene;
  repo.write({ ".env": "A=1\n" });
  scene.warm();
  let notes = 0;
  const after = (action) => (action(), scene.ranFor({ notes: `${notes++}\n` }));
  const age = (hours) => () => {
    const logs = repo.at(".git/holdfast/logs");
    for (const file of fs.readdirSync(logs.path).filter((name) => name.startsWith("result-"))) {
      logs.write({
        [file]: JSON.stringify({ ...JSON.parse(logs.read(file)), endedAt: Date.now() - hours * 3.6e6 }),
      });
    }
  };
  const { api, web } = scene.check;
  assertEquals({
    nothing: after(() => {}),
    input: scene.ranFor({ lock: "2\n" }),
    copy: after(() => repo.write({ ".env": "A=2\n" })),
    setup: after(() => scene.configure({ setup: "cat lock >deps" })),
    command: after(() => scene.configure({ check: { api, web: { ...web, run: `${web.run} again` } } })),
    program: after(() => box.sh("echo >>tools/check")),
    hours: after(age(23)),
    day: after(age(25)),
  }, {
    nothing: [],
    input: BOTH,
    copy: BOTH,
    setup: BOTH,
    command: ["web"],
    program: BOTH,
    hours: [],
    day: BOTH,
  });
});

test("what a link leads to counts, and so does a submodule's commit", (box) => {
  const scene = new PackagesScene(box, BOTH, {}, { "shared/a": "x\n", "far/b": "x\n", "far/c": "x\n" });
  const { repo } = scene;
  const gitlink = (digit) =>
    `mkdir -p vendor; git update-index --add --cacheinfo 160000,${digit.repeat(40)},vendor`;
  repo.sh(`ln -s ../shared/ api/lib; ln -s far hop; ln -s ../hop/b shared/b; ${gitlink("1")}`);
  repo.commit({});
  scene.warm();
  assertEquals({
    linked: scene.ranFor({ "shared/a": "y\n" }),
    twice: scene.ranFor({ "far/b": "y\n" }),
    hop: scene.ranFor("ln -sfn web hop"),
    unlinked: scene.ranFor({ "far/b": "z\n" }),
    submodule: scene.ranFor(gitlink("2")),
  }, { linked: ["api"], twice: ["api"], hop: ["api"], unlinked: [], submodule: BOTH });
});

test("in a JavaScript workspace, the packages that a check's files use count, however they are named", (box) => {
  const manifest = (name, fields) => ({
    [`${name}/package.json`]: JSON.stringify({ name: `@x/${name}`, ...fields }),
  });
  const others = ["declared", "aliased", "imported", "relative", "deep", "unused"];
  const scene = new PackagesScene(box, ["api"], {}, {
    "package.json": JSON.stringify({ workspaces: ["*"] }),
    ...Object.assign({}, ...others.map((name) => manifest(name))),
    ...manifest("api", { devDependencies: { "@x/declared": "*", other: "workspace:@x/aliased@*" } }),
    ...manifest("declared", { peerDependencies: { "@x/deep": "*" } }),
    "api/a.ts": 'import { a } from "@x/imported/lib";\r\nread("../relative/data.txt");\r\n',
  }).warm();
  const runs = others.map((name) => scene.ranFor({ [`${name}/more`]: "x\n" }).length);
  assertEquals(runs, [1, 1, 1, 1, 1, 0]);
});

test("a package that an alias at the top leads to counts, unless the alias is its own name", (box) => {
  const others = ["typed", "bundled", "mapped", "starred/one", "based", "named", "listed", "same/two"];
  const paths = {
    "~typed/*": ["./typed/src/*"],
    "#/*": ["starred/*/src"],
    "@x/named": ["named/src/index.ts"],
    "@x/*": ["same/*/src"],
  };
  const manifestOf = (folder) => JSON.stringify({ name: `@x/${folder.split("/").at(-1)}` });
  const scene = new PackagesScene(box, ["api"], {}, {
    "package.json": JSON.stringify({ workspaces: ["*", "*/*"] }),
    ...Object.fromEntries(["api", ...others].map((folder) => [`${folder}/package.json`, manifestOf(folder)])),
    "tsconfig.json": JSON.stringify(
      { compilerOptions: { baseUrl: ".", paths }, references: [{ path: "listed" }] },
      null,
      2,
    ),
    "vite.config.js":
      "export default { resolve: { alias: { ui: path.resolve(__dirname, 'bundled/src') } } };",
    "jest.config.js": "module.exports = { moduleNameMapper: { '^lib/(.*)$': '<rootDir>/mapped/$1' } };",
    "package-lock.json": JSON.stringify({
      packages: { "node_modules/tsconfig-paths": {}, "node_modules/@x/listed": { resolved: "listed" } },
    }),
    "api/a.ts": 'import { a } from "based/src/a";\n',
  });
  scene.configure({ check: { api: scene.checkOf("api", ["/*", "!/*/", "/api/"]) } }).warm();
  const runs = others.map((name) => scene.ranFor({ [`${name}/more`]: "x\n" }).length);
  assertEquals(runs, [1, 1, 1, 1, 1, 0, 0, 0]);
});

const READS_ALL = {
  "has no inputs": [{ setup: "true" }],
  "makes more than its outputs": [{ setup: "cp notes built", setupInputs: ["/lock"] }],
  "runs an install script": [
    { setup: "true || npm ci", setupInputs: ["package.json"] },
    { "package.json": '{"scripts": {"postinstall": "node build.js"}}' },
  ],
};

for (const [why, [config, files]] of Object.entries(READS_ALL)) {
  test(`no check is skipped where setup ${why}`, (box) => {
    const scene = new PackagesScene(box, BOTH, config, { lock: "x\n", notes: "x\n", ...files }).warm();
    assertEquals(scene.ranFor({ notes: "y\n" }), BOTH);
    assertStringIncludes(scene.last.stderr, 'No check is skipped by its "paths"');
  });
}

test("a lane that breaks setup outside every check's paths is blamed, and not the target", (box) => {
  const scene = new PackagesScene(box, BOTH, { setup: "test ! -e broken", setupInputs: ["/api/index"] });
  scene.ranFor({ broken: "x\n" }, { code: 1 });
  assertEquals(scene.last.json.check.lane, "lane1");
});

test("a flaky pass lands, and is not remembered", (box) => {
  const scene = new PackagesScene(box).warm();
  box.write({ "tools/flake-api": "" });
  assertEquals(scene.ranFor({ "api/more": "x\n" }), ["api", "api"]);
  assertStringIncludes(warned(scene.last.json), '"api" is flaky');
  assertEquals([scene.ranFor({ a: "x\n" }), scene.ranFor({ b: "x\n" })], [["api"], []]);
});

test("a remembered base proves nothing: a service that is down blames no lane, and the pass is forgotten", (box) => {
  const scene = new PackagesScene(box);
  const down = box.file("tools/down");
  scene.configure({ check: { api: { run: `${scene.script} api && test ! -e ${down}`, paths: ["/api/"] } } })
    .warm();
  box.write({ "tools/down": "" });
  scene.ranFor({ "api/more": "x\n" }, { code: 1 });
  assertEquals(scene.last.json.check.lane, null);
  scene.ranFor({ notes: "x\n" }, { code: 1 });
  box.write({ "tools/down": null });
  assertEquals(scene.ranFor({ notes: "x\n" }, { flags: ["--fresh"] }), ["api"]);
});

test("a failure is not explained away by a pass on another tree, where the paths are too narrow", (box) => {
  const scene = new PackagesScene(box);
  scene.configure({ check: { api: scene.checkOf("api", ["/api/index"]) } });
  for (const lane of ["lane1", "lane2"]) {
    scene.ranFor({ "api/bad": "x\n" }, { code: 1 });
    assertEquals(scene.last.json.check.lane, lane);
    assertStringIncludes(warned(scene.last.json), 'reads files outside its "paths"');
  }
});

test("the search runs a check only where its paths differ", (box) => {
  const scene = new PackagesScene(box).warm();
  const lanes = ["w1", "w2", "w3", "bad", "w4", "w5", "w6"];
  for (const name of lanes) scene.repo.branch(name, { [`${name === "bad" ? "api" : "web"}/${name}`]: "x\n" });
  assertEquals(exits(4, scene.repo.json("land", ...lanes, "--skip-failing")).json.leftOut, ["bad"]);
  assertEquals(scene.runs().map((run) => run.replace(/ .* /, " ")), [
    "api: w6",
    "api: bad",
    "api: w3",
    "web: w6",
  ]);
});

test("a batch goes on without the caller that fails, so the other checks run once", async (box) => {
  const scene = new PackagesScene(box, ["first", "a", "b", "c"]).warm();
  const { repo } = scene;
  const lanes = ["first/1", "a/1", "c/1", "b/bad", "a/2", "c/2"];
  for (const name of lanes) repo.branch(name, { [name]: "x\n" });
  box.write({ "tools/hold-first": "" });
  const ids = [];
  for (const name of lanes) {
    ids.push(detach(repo, name));
    await scene.reached(1);
  }
  box.write({ "tools/hold-first": null });
  assertEquals(await codesOf(ids.map((id) => repo.spawn(BINARY, ["wait", id]))), [0, 0, 0, 1, 0, 0]);
  assertEquals(scene.runs().map((run) => run.split(":")[0]), ["first", "a", "b", "c", "b", "b"]);
  assert(!repo.has("b/bad") && repo.has("c/2"));
});
