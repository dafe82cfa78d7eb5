// The gate that `init` proposes, under real tools: lanes that it must refuse, and lanes that it must let land.
// The projects are the oracle's, so a fresh clone confirms each verdict.
import { assert, assertEquals, assertMatch } from "@std/assert";
import fs from "node:fs";
import { exits } from "../support/sandbox.ts";
import { testWith } from "../support/tools.ts";
import { Game, KINDS } from "./oracle/game.ts";
import { assertSetupIsSkipped, initialise, packageJson, useToolchains } from "./support.ts";

const [LANDS, REFUSED] = [true, false];

/** Each row has a test's name, the kind, its variant, and its lanes in order. */
const ROWS = [
  ["make builds the program too, and keeps no old object", "make", 0, {
    "break the program that no test needs": REFUSED,
    "delete a source": REFUSED,
    "add a unit": LANDS,
  }],
  ["ctest runs in place of a Makefile's demo, and finding no test is no pass", "cmake", 1, {
    "change a source": REFUSED,
    "turn the tests off": REFUSED,
    "add a unit": LANDS,
  }],
  ["the build script runs before tests that need it", "tsc", 1, {
    "add a type error": REFUSED,
    "rename a test and change its source": LANDS,
  }],
  ["a workspace that is built on install is built again", "npm", 0, { "change a source": REFUSED }],
  ["pnpm copies a file: dependency again, and empties node_modules without a terminal", "pnpm", 2, {
    "change the file: dependency": REFUSED,
    "change the layout of node_modules": LANDS,
    "add a package whose test fails": REFUSED,
  }],
  ...["npm-packages", "pnpm-packages"].flatMap((kind) => [
    ...["depend on solo", "import solo by its path", "add a package that tests solo"].map((edit) => [
      `${kind}: after the lane "${edit}", a change of solo is tested there`,
      kind,
      0,
      { [edit]: LANDS, "change solo and its test": REFUSED },
    ]),
    [`${kind}: a package that is moved, or gets its first test, is tested`, kind, 1, {
      "move solo": LANDS,
      "break the moved solo": REFUSED,
      "give the untested package a test": LANDS,
      "change the untested package": REFUSED,
    }],
  ]),
  ["cargo keeps no old output of a build script, and no old program", "cargo", 0, {
    "rename what build.rs writes": REFUSED,
    "change what a path dependency's build.rs reads": REFUSED,
    "delete the program that a test runs": REFUSED,
    "add a unit": LANDS,
  }],
  ["nested Go modules are tested, also one that a lane adds", "go", 0, {
    "add a module whose test fails": REFUSED,
    "change a file that a test reads outside its module": REFUSED,
  }],
  ["each module of a go.work is tested", "go", 1, {
    "break a source's syntax": REFUSED,
    "add a module": LANDS,
  }],
  ["uv finds pytest in a group, and builds local packages again", "uv", 1, {
    "change the path dependency": REFUSED,
    "delete the readme that the manifest names": REFUSED,
    "change the path dependency and its test": LANDS,
  }],
];

function started(sandbox, kind, variant, under) {
  const game = new Game(sandbox, kind, variant, under);
  game.init();
  return game;
}

for (const [name, kind, variant, lanes] of ROWS) {
  testWith(KINDS[kind](variant).tools, name, (sandbox) => {
    const game = started(sandbox, kind, variant);
    for (const [edit, lands] of Object.entries(lanes)) {
      assertEquals(game.land(game.lane(edit)).length === 1, lands, edit);
    }
  });
}

testWith(["cargo"], "cargo compiles another's crate only once, in a subfolder too", (sandbox) => {
  const game = started(sandbox, "cargo", 0, "sub folder");
  game.land(game.lane("add a unit"));
  game.repo.branch("next", { "a.txt": "" });
  const built = () =>
    sandbox.sh("find repo.holdfast -name 'liboutside-*.rlib'").split("\n")
      .map((path) => fs.statSync(sandbox.file(path)).mtimeMs);
  const before = built();
  exits(0, game.repo.json("land", "next"));
  assertEquals(built(), before);
});

testWith(
  ["poetry", "python3"],
  "Poetry installs into the checkout, and leaves an active environment alone",
  (sandbox) => {
    const game = new Game(sandbox, "poetry", 0);
    sandbox.sh("python3 -m venv --without-pip active");
    const inActive = () => sandbox.sh("find active | sort");
    const before = inActive();
    sandbox.env.VIRTUAL_ENV = sandbox.file("active");
    game.init();
    assertEquals(inActive(), before);
    delete sandbox.env.VIRTUAL_ENV;
    assertMatch(game.repo.read("holdfast.jsonc"), /"check": ".*poetry run/);
    assertEquals(game.land(game.lane("drop a dependency")), []);
    assert(game.land(game.lane("add a unit")).length === 1);
  },
);

for (const [kind, variant] of [["npm", 1], ["pnpm", 1], ["uv", 1], ["poetry", 0]]) {
  testWith(
    KINDS[kind](variant).tools,
    `${kind} installs once for lanes that change none of its inputs`,
    (sandbox) => {
      assertSetupIsSkipped(started(sandbox, kind, variant).repo);
    },
  );
}

testWith(["npm"], "husky's folder does not make setup run again", (sandbox) => {
  useToolchains(sandbox);
  const repo = sandbox.repo("repo", {
    ".gitignore": "node_modules/\n",
    "package.json": packageJson({
      scripts: { prepare: "husky", test: "test -d .husky/_" },
      devDependencies: { husky: "9.1.7" },
    }),
  });
  repo.git("config", "core.hooksPath", ".husky/_");
  initialise(repo);
  assertSetupIsSkipped(repo);
});

testWith(
  ["cmake", "make"],
  "ctest finds the tests that only a subfolder enables, behind an option",
  (sandbox) => {
    const tests = (command) => ({
      "tests/CMakeLists.txt": `enable_testing()\nadd_test(NAME one COMMAND ${command})\n`,
    });
    const repo = sandbox.repo("repo", {
      ".gitignore": "/build/\n",
      "CMakeLists.txt": 'cmake_minimum_required(VERSION 3.17)\nproject(a NONE)\noption(A_TESTS "" FALSE)\n' +
        "if(A_TESTS)\nadd_subdirectory(tests)\nendif()\n",
      ...tests("true"),
    });
    initialise(repo);
    repo.branch("red", tests("false"));
    assertEquals(exits(1, repo.json("land", "red")).json.error.code, "check-failed");
  },
);
