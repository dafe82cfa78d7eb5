// What the `regenerate` rule keeps of each side's lockfile.
import { assertEquals, assertMatch } from "@std/assert";
import { judgeByRule } from "../../src/rules/breach.ts";
import { exits, test } from "../support/sandbox.ts";
import { configured, stopAtConflict, warned } from "../support/scratch.ts";

/** Stands in for a package manager: it keeps the locked versions, and locks what is new at 1.0. */
const LOCK = `for d in $(cat deps); do grep "^$d " lock || echo "$d 1.0"; done > new; mv new lock`;

const files = (...pins) => ({
  deps: pins.map((pin) => `${pin.split(" ")[0]}\n`).join(""),
  lock: pins.map((pin) => `${pin}\n`).join(""),
});

function scene(box, target, lane, command = LOCK) {
  const regenerate = `echo >> '${box.file("tmp/runs")}'; ${command}`;
  const repo = configured(
    box,
    { conflicts: { deps: "union", lock: { regenerate } } },
    files("a 1.0", "b 1.0"),
  );
  repo.lane("x", files(...lane));
  repo.commit(files(...target));
  return repo;
}

const PLAIN = ["a 1.0", "b 1.0", "t 1.0"];

test.quick("a version that either side raised only in the lockfile is kept, and only the lane's costs a second run", (box) => {
  const repo = scene(box, ["a 1.0", "b 1.0", "t 1.0"], ["a 1.1", "b 1.0", "l 1.0"]);
  repo.branch("y", files("a 1.0", "b 1.0", "y 1.0"), "main~");
  exits(0, repo.json("land", "x"));
  assertEquals([repo.read("lock"), box.read("tmp/runs").length], [
    files("a 1.1", "b 1.0", "t 1.0", "l 1.0").lock,
    2,
  ]);
  exits(0, repo.json("land", "y"));
  assertEquals([repo.read("lock").split("\n")[0], box.read("tmp/runs").length], ["a 1.1", 3]);
});

test("update keeps the version at which the lane locked a new package, and a word that is no version", (box) => {
  const repo = scene(box, PLAIN, ["a 1.0 mirror", "b 1.0", "l 0.9"]);
  exits(0, repo.json("update", "x"));
  assertEquals(repo.show("x", "lock"), files("a 1.0 mirror", "b 1.0", "t 1.0", "l 0.9").lock);
});

test("undo takes a raised version back", (box) => {
  const repo = scene(box, ["a 1.0", "b 1.0"], ["a 1.1", "b 1.0", "l 1.0"]);
  exits(0, repo.json("land", "x"));
  repo.commit(files("a 1.1", "b 1.0", "l 1.0", "t 1.0"));
  exits(0, repo.json("undo"));
  assertEquals(repo.read("lock"), files(...PLAIN).lock);
});

test("where both sides have raised a version, the command has to read conflict markers", (box) => {
  const command = `sh '${box.file("tools/regenerate")}'; ${LOCK}`;
  const repo = scene(box, ["a 1.0", "b 1.2", "t 1.0"], ["a 1.1", "b 1.0", "l 1.0"], command);
  box.write({ "tools/regenerate": "if grep -q '<<<' lock; then : > lock; fi" });
  assertMatch(
    warned(exits(1, repo.json("land", "x", "--skip-failing")).json),
    /locked a at 1.1, and the result has 1.0/,
  );
  box.write({ "tools/regenerate": "sort -r lock | sort -suk1,1 > new; mv new lock" });
  exits(0, repo.json("land", "x"));
  assertEquals(repo.read("lock"), files("a 1.1", "b 1.2", "t 1.0", "l 1.0").lock);
});

test("a conflict stays where the command ignores the lockfile", (box) => {
  const repo = scene(box, PLAIN, ["a 1.1", "b 1.0", "l 1.0"], `: > lock; ${LOCK}`);
  assertMatch(stopAtConflict(repo, "land", "x").json.error.message, /one side locked a at 1.1/);
});

test("the checkout's path and name give way to the sides' own, or leave a conflict", (box) => {
  const script = box.file("tools/regenerate");
  const conflicts = { deps: "union", lock: { regenerate: `${LOCK}; sh '${script}' >> lock` } };
  const named = (...pins) => ({ deps: files(...pins).deps, lock: `${files(...pins).lock}name: app.\n` });
  const repo = configured(box, { conflicts }, named("a 1.0"));
  repo.branch("x", named("a 1.0", "l 1.0"));
  repo.commit(named("a 1.0", "t 1.0"));
  for (const name of ["$PWD", "${PWD##*/}", "$(basename $PWD | tr a-z- A-Z_)"]) {
    box.write({ "tools/regenerate": `echo "name: ${name}."` });
    exits(0, repo.json("land", "x"));
    assertEquals(repo.read("lock"), named("a 1.0", "t 1.0", "l 1.0").lock);
    exits(0, repo.json("undo"));
  }
  box.write({ "tools/regenerate": 'echo "root: $PWD"' });
  assertMatch(stopAtConflict(repo, "land", "x").json.error.message, /wrote the name of holdfast's checkout/);
});

/** How each tool writes one package. */
const FORMATS = {
  npm: (name, version) =>
    `    "node_modules/${name}": {\n      "version": "${version}",\n      "dev": true\n    },\n`,
  pnpm: (name, version) => `  '${name}@${version}':\n    resolution: {}\n\n`,
  "yarn 1": (name, version) => `"${name}@^1.0.0":\n  version "${version}"\n\n`,
  yarn: (name, version) => `"${name}@npm:^1.0.0":\n  version: ${version}\n\n`,
  bun: (name, version) => `    "${name}": ["${name}@${version}", "", {}],\n`,
  deno: (name, version) => `    "${name}@${version}": {\n    },\n`,
  "cargo, uv and poetry": (name, version) => `[[package]]\nname = "${name}"\nversion = "${version}"\n\n`,
  composer: (name, version) => `  {\n    "name": "${name}",\n    "version": "v${version}"\n  },\n`,
  bundler: (name, version) => `    ${name} (${version})\n`,
  pip: (name, version) => `${name}==${version}\r\n`,
  go: (name, version) => `${name} v${version} h1:x=\n`,
};

Deno.test("anyone's merge of a lockfile is judged by the versions that each side locked", () => {
  for (const [tool, format] of Object.entries(FORMATS)) {
    const lock = (pins) => Object.entries(pins).map(([name, version]) => format(name, version)).join("");
    const old = { "@s/a": "1.0.0", b: "1.1.0" };
    const [ours, theirs] = [{ ...old, t: "1.0.0" }, { ...old, "@s/a": "1.1.0", l: "1.0.0" }];
    const verdictOf = (result, target = ours) => {
      const file = { base: lock(old), ours: lock(target), theirs: lock(theirs), result: lock(result) };
      const verdict = judgeByRule({ regenerate: "x" }, "lock", file);
      return verdict.reason ?? verdict.is;
    };
    assertEquals(verdictOf({ ...ours, ...theirs }), "kept", tool);
    assertMatch(
      verdictOf({ ...ours, l: "1.0.0" }),
      /locked @s\/a at v?1.1.0, and the result has v?1.0.0/,
      tool,
    );
    assertMatch(verdictOf(theirs), /locked t at v?1.0.0, and the result lacks it/, tool);
    assertEquals(verdictOf({ ...theirs, "@s/a": "1.10.0" }, { ...old, "@s/a": "1.10.0" }), "kept", tool);
  }
});

test("a raised version is kept where the lockfile waits for another conflict", (box) => {
  const repo = scene(box, PLAIN, ["a 1.1", "b 1.0", "l 1.0"]);
  box.at("lanes/x").commit({ f: "x\n" });
  repo.commit({ f: "main\n" });
  stopAtConflict(repo, "land", "x").checkout.write({ f: "both\n" }).git("add", "f");
  exits(0, repo.json("resume"));
  assertEquals(repo.read("lock"), files("a 1.1", "b 1.0", "t 1.0", "l 1.0").lock);
});
