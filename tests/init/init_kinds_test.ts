// What `init` proposes for each kind of project. No tool runs here; `deno task test:projects` runs real ones.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { KINDS } from "../../src/project/kinds.ts";
import { parseConfig } from "../../src/repo/config.ts";
import { exits, test } from "../support/sandbox.ts";

const IGNORED = "node_modules/\n.pnp.*\n.yarn/\n.venv/\n__pycache__/\n/target\n";
const manifest = (fields) => ({ "package.json": JSON.stringify({ scripts: { test: "mocha" }, ...fields }) });
const scripts = (table) => manifest({ scripts: table });
const NODE = manifest();
const UV = { "pyproject.toml": '[dependency-groups]\ndev = ["pytest>=8"]\n\n[tool.uv]\n' };
const AFRESH = "rm -rf node_modules &&";
const NPM_INSTALL = `${AFRESH} npm install --no-package-lock`;
const PNPM_INSTALL = "pnpm install --config.confirmModulesPurge=false";
const UV_SYNC = "git ls-files -z '*pyproject.toml' '*/setup.py' | xargs -0 touch -c && uv sync";
const POETRY =
  "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry";
const CTEST =
  "--parallel $(getconf _NPROCESSORS_ONLN) && (cd build && ctest --output-on-failure --no-tests=error)";

let made = 0;

/** The config that `init` proposes for a repository of these files, with `kinds` and `warnings`. */
function proposed(sandbox, files, untracked = {}) {
  const repo = sandbox.repo(`repo${made++}`, { ".gitignore": IGNORED, ...files }).write(untracked);
  const { text, kinds, warnings } = exits(0, repo.json("init", "--dry-run")).json;
  return { ...parseConfig(new TextEncoder().encode(text), "the proposal"), kinds, warnings };
}

/** The kind, the project's files, and the setup and check that it should get. */
const ROWS = [
  ["npm", { ...NODE, "package-lock.json": "{}" }, "npm ci", "npm test"],
  ["npm", { ...NODE, "npm-shrinkwrap.json": "{}", "deno.json": "{}" }, "npm ci", "npm test"],
  ["npm", NODE, NPM_INSTALL, "npm test"],
  ["npm", { ...manifest({ packageManager: "npm@10.0.0" }), "yarn.lock": "" }, NPM_INSTALL, "npm test"],
  ["pnpm", { ...NODE, "pnpm-lock.yaml": "" }, `${PNPM_INSTALL} --frozen-lockfile`, "pnpm test"],
  ["pnpm", manifest({ packageManager: "pnpm@9.1.0" }), `${PNPM_INSTALL} --no-lockfile`, "pnpm test"],
  ["yarn", { ...NODE, "yarn.lock": "__metadata:\r\n" }, "yarn install --immutable", "yarn test"],
  ["yarn", manifest({ packageManager: "yarn@4.1.0" }), "yarn install --no-immutable", "yarn test"],
  [
    "yarn classic",
    { ...NODE, "yarn.lock": "# v1\n" },
    `${AFRESH} yarn install --frozen-lockfile`,
    "yarn test",
  ],
  [
    "yarn classic",
    manifest({ packageManager: "yarn@1.22.22" }),
    `${AFRESH} yarn install --no-lockfile`,
    "yarn test",
  ],
  [
    "bun",
    { ...NODE, "bun.lock": "" },
    `${AFRESH} bun install --frozen-lockfile`,
    "bun run test",
  ],
  ["bun", { ...scripts({}), "bunfig.toml": "" }, `${AFRESH} bun install --no-save`, "bun test"],
  ["deno", { "deno.json": "{}", "deno.lock": "{}" }, "deno install --frozen", "deno test -A --frozen"],
  ["deno", { "deno.json": "{}" }, "deno install --no-lock", "deno test -A --no-lock"],
  ["deno", { "deno.jsonc": '// x\n{"tasks": {"test": "x"},}' }, "deno install --no-lock", "deno task test"],
  ["uv", { ...UV, "uv.lock": "" }, `${UV_SYNC} --locked`, "uv run --locked python -B -m pytest"],
  ["uv", UV, `${UV_SYNC} && git clean -fq uv.lock`, "uv run python -B -m pytest"],
  [
    "uv",
    { "pyproject.toml": "[project]\n", "uv.lock": "" },
    `${UV_SYNC} --locked`,
    "uv run --locked --with pytest python -B -m pytest",
  ],
  [
    "uv",
    { "pyproject.toml": '[project.optional-dependencies]\r\ntest = [\r\n"pytest"]\r\n', "uv.lock": "" },
    `${UV_SYNC} --locked --all-extras`,
    "uv run --locked --all-extras python -B -m pytest",
  ],
  [
    "uv",
    {
      "pyproject.toml":
        '[dependency-groups]\nlint = ["ruff"]\ntest = [\n"a[b]",\n"pytest"]\n[tool.uv.workspace]\n',
      "uv.lock": "",
    },
    `${UV_SYNC} --locked --all-packages --group test`,
    "uv run --locked --all-packages --group test python -B -m pytest",
  ],
  [
    "poetry",
    {
      "poetry.lock": "",
      "pyproject.toml":
        '[tool.poetry.group.qa]\noptional = true\n[tool.poetry.group.qa.dependencies]\npytest = "*"\n',
    },
    `rm -rf .venv && ${POETRY} install --no-interaction --with qa`,
    `${POETRY} run python -B -m pytest`,
  ],
  [
    "cmake",
    {
      "CMakeLists.txt":
        'option(A_BUILD_TESTS "Tests" OFF)\r\noption(SKIP_TESTS "" OFF)\r\ninclude(CTest)\r\n',
    },
    undefined,
    `cmake -S . -B build -DA_BUILD_TESTS=ON && cmake --build build ${CTEST}`,
  ],
  ["pytest", { "pytest.ini": "" }, undefined, "python3 -B -m pytest"],
  ["pytest", { "tox.ini": "[pytest]\n", "src/a.py": "" }, undefined, "PYTHONPATH=src python3 -B -m pytest"],
  [
    "cargo",
    { "Cargo.toml": "", "Cargo.lock": "" },
    undefined,
    /^cargo clean .* && cargo test --workspace --locked$/,
  ],
  ["cargo", { "Cargo.toml": "" }, undefined, /^cargo clean .* && cargo test --workspace$/],
  ["go", { "go.mod": "module a\n" }, undefined, /^test -f go.mod .* go test -count=1 \.\/\.\.\.;/],
  ["make", { Makefile: "\ufeffall test: a.c\r\n\tcc a.c\r\ncheck:\r\n" }, undefined, "make all && make test"],
  ["make", { GNUmakefile: "test := 1\ncheck::\n", Makefile: "test:\n" }, undefined, "make check"],
];

for (const { name } of KINDS) {
  test(`init proposes the commands of ${name}`, (sandbox) => {
    const rows = ROWS.filter(([kind]) => kind === name);
    assert(rows.length > 0);
    for (const [kind, files, setup, check] of rows) {
      const config = proposed(sandbox, files);
      assertEquals([config.kinds, config.setup], [[kind], setup]);
      (check instanceof RegExp ? assertMatch : assertEquals)(config.check, check);
    }
  });
}

test("a test script that cannot pass or never ends is not made the check", (sandbox) => {
  const checkOf = (table) => proposed(sandbox, scripts(table)).check;
  assertEquals(checkOf({ test: "vitest" }), "CI=true npm test");
  assertEquals(checkOf({ test: "react-scripts test" }), "CI=true npm test");
  assertEquals(checkOf({ test: "vitest run" }), "npm test");
  assertEquals(checkOf({ test: "jest --watchAll=false" }), "npm test");
  assertEquals(checkOf({ test: "jest --watch", "test:ci": "jest" }), "npm run test:ci");
  const others = { "test:watch": "jest --watchAll", "test:ci": "jest" };
  const watching = [
    "mocha -w",
    "npm run test:watch",
    "run-s lint test:w*",
    "nodemon --exec mocha",
    "node --test --watch-path=src",
  ];
  for (const test of watching) assertEquals(checkOf({ test, ...others }), "npm run test:ci", test);
  for (const test of ["jest -w 2", "npm test -w a", "mocha && grep -w a b", "ng test --watch false"]) {
    assertEquals(checkOf({ test, ...others }), "npm test", test);
  }
  assertEquals(checkOf({ test: "pnpm unit", unit: "vitest" }), "CI=true npm test");
  for (
    const [files, reason] of [
      [scripts({ test: 'echo "Error: no test specified" && exit 1' }), 'has no "test" script'],
      [scripts({ test: "jest --watchAll" }), "waits for changes"],
      [{ Makefile: ".PHONY: test\nunittest:\n" }, 'has no target "test" or "check"'],
      [{ "CMakeLists.txt": "# enable_testing()\n" }, "no tests for ctest"],
      [{ "pyproject.toml": "[tool.poetry]\n" }, "does not list pytest"],
      [{ "pyproject.toml": "[tool.black]\n" }, "no kind that holdfast knows"],
    ]
  ) {
    const { check, warnings } = proposed(sandbox, files);
    assertEquals(check, undefined);
    assertMatch(warnings.join(), new RegExp(`${reason}.*lanes land untested`));
  }
});

test("a project of several kinds runs the tests of each, and make only if there are no others", (sandbox) => {
  const several = proposed(sandbox, { ...NODE, ...UV, "uv.lock": "", "go.mod": "", Makefile: "test:\n" });
  assertEquals(several.kinds, ["npm", "uv", "go", "make"]);
  assertEquals(several.setup, `${NPM_INSTALL} && ${UV_SYNC} --locked`);
  assertMatch(
    several.check,
    /^npm test && uv run --locked python -B -m pytest && test -f go.mod .* go test /,
  );
  assertStringIncludes(several.warnings.join(), 'does not run "make test"');
  const wrapped = proposed(sandbox, { ...scripts({}), Makefile: "test:\n" });
  assertEquals([wrapped.setup, wrapped.check, wrapped.warnings], [NPM_INSTALL, "make test", []]);
  const demo = proposed(sandbox, { "CMakeLists.txt": "enable_testing()\n", Makefile: "test:\n" });
  assertEquals(demo.check, `cmake -S . -B build && cmake --build build ${CTEST}`);
});

test("the build script runs before the tests, unless they run it themselves or it watches", (sandbox) => {
  const checkOf = (table) => proposed(sandbox, scripts({ test: "mocha", ...table })).check;
  assertEquals(checkOf({ build: "tsc" }), "npm run build && npm test");
  assertEquals(checkOf({ build: "tsc", pretest: "npm run build" }), "npm test");
  assertEquals(checkOf({ build: "tsc -w" }), "npm test");
});

test("a workspace with no scripts of its own builds and tests its members", (sandbox) => {
  const member = (name, scripts, dependencies) => ({
    [`p/${name}/package.json`]: JSON.stringify({ name, scripts, dependencies }),
  });
  const files = {
    ...manifest({ workspaces: ["p/*"], scripts: {} }),
    ...member("app", { build: "tsc", test: "mocha" }, { lib: "*" }),
    ...member("lib", { build: "tsc" }),
  };
  assertEquals(
    proposed(sandbox, files).check,
    "(cd p/lib && npm run build) && npm run build --workspaces --if-present && npm run test --workspaces --if-present",
  );
  const pnpm = { ...files, "pnpm-lock.yaml": "" };
  assertEquals(proposed(sandbox, pnpm).check, "pnpm --recursive run build && pnpm --recursive run test");
  const { check, warnings } = proposed(sandbox, {
    ...pnpm,
    ...member("new", { test: "echo no test specified" }),
  });
  assertEquals(check, "pnpm --recursive run build && (cd p/app && pnpm test)");
  assertStringIncludes(warnings.join(), "Add new packages to the check");
});

test("a workspace whose packages have tests gets a check for each, unless one check is better", (sandbox) => {
  const member = (name, scripts = { test: "mocha" }, dependencies) => ({
    [`p/${name}/package.json`]: JSON.stringify({ name, scripts, dependencies }),
  });
  const top = (scripts, workspaces = ["p/*"]) => manifest({ workspaces, scripts });
  const files = {
    ...top({ test: "npm test --workspaces" }),
    ...member("app", { test: "vitest" }, { lib: "*" }),
    ...member("lib"),
    ...member("docs", {}),
  };
  const { check } = proposed(sandbox, files);
  const leftOut = Object.entries(check).map(([name, { paths }]) => [name, paths.slice(3).join(" ")]);
  assertEquals(leftOut, [["app", "!/p/docs/"], ["lib", "!/p/app/ !/p/docs/"], [
    "other packages",
    "!/p/app/ !/p/lib/",
  ]]);
  assertEquals(check.app.run, "test ! -f p/app/package.json || (cd p/app && CI=true npm test --if-present)");
  const withGo = proposed(sandbox, { ...files, "go.mod": "module a\n" }).check;
  assertMatch(withGo["other projects"], /go test/);

  const built = member("lib", { build: "tsc", test: "mocha" });
  const pnpm = { ...files, ...built, ...top({ build: "pnpm -r build" }), "pnpm-lock.yaml": "" };
  assertStringIncludes(
    proposed(sandbox, pnpm).check.app.run,
    "pnpm --filter '{p/app}...' run --if-present build",
  );
  for (
    const test of ["pnpm -r --workspace-concurrency 1 test", "pnpm --color -r --reporter=silent run test"]
  ) {
    assertEquals(Object.keys(proposed(sandbox, { ...pnpm, ...top({ test }) }).check), Object.keys(check));
  }
  for (
    const other of [
      { ...files, ...top({ test: "eslint . && npm test --workspaces" }) },
      { ...files, ...top({}, ["p/**"]) },
      { ...files, ...top({}, ["p/*", "./p/{lib,other}/examples/*/"]) },
      { ...files, ...built },
      { ...files, ...member("lib", { prepare: "tsc", test: "mocha" }), "p/lib/a.ts": "" },
      { ...pnpm, ...top({ build: "node generate.js && pnpm -r build" }) },
    ]
  ) assertEquals(typeof proposed(sandbox, other).check, "string", JSON.stringify(other));
});

test("init proposes guard as a comment, with the patterns that match the project's tests", (sandbox) => {
  const repo = sandbox.repo("repo", { ...NODE, "test/a.js": "", "src/b.spec.ts": "", "jest.config.js": "" });
  const { text } = exits(0, repo.json("init", "--dry-run")).json;
  assertStringIncludes(text, '\n  // "guard": ["test/", "*.spec.*", "jest.config.*"],\n');
});

test("projects in subfolders are installed and tested there, but not samples or a project's own folders", (sandbox) => {
  const under = (folder, files) =>
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
  const locked = { ...NODE, "package-lock.json": "{}" };
  const config = proposed(sandbox, {
    ".gitignore": "",
    ...under("my [web]", { ...locked, ".gitignore": "node_modules\n" }),
    ...under("my [web]/lib", NODE),
    ...under("api", { ...UV, "uv.lock": "", "test_a.py": "", ".gitignore": ".venv\n__pycache__\n" }),
    ...under("tools", UV),
    ...under("docs", scripts({ build: "site" })),
    ...under("examples/one", locked),
    "broken/package.json": "{",
  });
  assertEquals(
    config.check,
    "(cd api && uv run --locked python -B -m pytest) && (cd 'my [web]' && npm test)",
  );
  assertEquals(config.setup, `(cd api && ${UV_SYNC} --locked) && (cd 'my [web]' && npm ci)`);
  assertEquals(config.setupOutputs, ["/api/.venv", "*.egg-info", "node_modules"]);
  assertEquals(config.conflicts["/my \\[web]/package-lock.json"], {
    regenerate: "(cd 'my [web]' && npm install --package-lock-only --ignore-scripts)",
  });
  assertEquals(config.warnings.map((warning) => warning.split(":")[0]), [
    "broken/package.json on main cannot be read",
  ]);

  const beside = proposed(sandbox, {
    Makefile: "test:\n",
    "a/Makefile": "test:\n",
    "b/go.mod": "",
    "c/go.mod": "",
  });
  assertMatch(beside.check, /^make test && modules=(?!.*(modules=|make))/);
});

test("setupInputs has the folders that an install copies, and setupOutputs what husky makes", (sandbox) => {
  const withPrepare = (prepare) => proposed(sandbox, scripts({ test: "mocha", prepare }));
  const { setupInputs, setupOutputs } = withPrepare("husky");
  assertEquals(setupInputs, ["package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"]);
  assertEquals(setupOutputs, ["node_modules", "/.husky/_"]);
  assertEquals(withPrepare("husky install .config/hooks || true").setupOutputs[1], "/.config/hooks/_");
  const copying = {
    ...manifest({ dependencies: { lib: "file:lib" } }),
    "lib/a.js": "",
    "pnpm-lock.yaml": "",
  };
  assertEquals(proposed(sandbox, copying).setupInputs.at(-1), "/lib");

  const built = sandbox.repo("built", { ...scripts({ prepare: "tsc" }), "a.ts": "" });
  assertStringIncludes(
    built.holdfast("init", "--dry-run").stderr,
    "before every check, as package.json has a prepare",
  );
});

test("caches keeps only what cargo compiled from other people's crates", (sandbox) => {
  const cargo = { "Cargo.toml": "" };
  assert(proposed(sandbox, cargo).caches.includes("/target/debug/deps"));
  for (
    const files of [NODE, UV, { "CMakeLists.txt": "enable_testing()" }, {
      ...cargo,
      "vendor/a/.cargo-checksum.json": "",
    }]
  ) {
    assertEquals(proposed(sandbox, files).caches, undefined);
  }
  assert(
    !sandbox.repo("given", cargo).holdfast("init", "--dry-run", "--check", "cargo test").stdout.includes(
      "caches",
    ),
  );
});

test("init names what the CI runs on a pull request and the check does not", (sandbox) => {
  const workflow = (on, ...runs) =>
    `on: ${on}\r\njobs:\r\n  a:\r\n    steps:\r\n    - uses: x\r\n${
      runs.map((run) => `    - run: ${run}\r\n`).join("")
    }`;
  const warningsOf = (files) =>
    proposed(sandbox, { ...NODE, ...files }).warnings.map((one) => one.split(". Add")[0]);
  const release = {
    ".github/workflows/release.yml": workflow("push", "npm publish"),
    ".github/workflows/b.yml": "[",
  };
  const ci = (...runs) => ({
    ...release,
    ".github/workflows/ci.yml": workflow("{ pull_request: }", ...runs),
  });
  assertEquals(warningsOf(ci("npm ci", "npm run test", "echo done")), []);
  assertEquals(warningsOf(ci("npm test && npm run lint", "./e2e.sh")), [
    '.github/workflows/ci.yml also runs "npm run lint", "./e2e.sh"',
  ]);
  assertEquals(warningsOf({ ".gitlab-ci.yml": "lint:\n  script: [make lint]\n" }), [
    '.gitlab-ci.yml also runs "make lint"',
  ]);
});

test("only ignored outputs are disposable, and the others are warned of", (sandbox) => {
  const files = { ...NODE, "Cargo.toml": "" };
  const tidy = proposed(sandbox, { ...files, "Cargo.lock": "" });
  assertEquals([tidy.disposable, tidy.warnings], [["node_modules", "/target"], []]);
  const untidy = proposed(sandbox, { ...files, ".gitignore": "" }, { ".gitignore": IGNORED });
  assertEquals(untidy.disposable, []);
  assertEquals(
    untidy.warnings.map((warning) => warning.split(" is not ignored")[0]),
    ["node_modules/", "target/", "Cargo.lock"],
  );
});

test("conflicts has a rule for the changelog, and for each JSON manifest and lockfile that is committed", (sandbox) => {
  const files = { ...NODE, "pnpm-lock.yaml": "", "Cargo.toml": "", "History.md": "", "news/a.md": "" };
  assertEquals(proposed(sandbox, files).conflicts, {
    "History.md": "union",
    "package.json": "json",
    "pnpm-lock.yaml": { regenerate: "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts" },
  });
  assertEquals(proposed(sandbox, { "go.mod": "" }).conflicts, undefined);
});

test("copy names the ignored local settings that exist, and no others", (sandbox) => {
  const { copy } = proposed(sandbox, { ".gitignore": ".env*\n*.db\n", ".npmrc": "", "api/a": "" }, {
    ".env.local": "",
    "api/.env.test": "",
    ".env.production": "",
    ".env/bin/python": "",
    "data.db": "",
    ".dev.vars": "",
  });
  assertEquals(copy, [".env.local", ".env.test"]);
  const virtualenv = { ".env/bin/python": "", ".venv/bin/python": "", "api/.env": "" };
  assertEquals(proposed(sandbox, { ".gitignore": ".env\n.venv\n", "api/a": "" }, virtualenv).copy, [
    ".env",
    "!.env/",
  ]);
});

test("a manifest is read as committed, with a BOM and CRLF too, and a broken one is named", (sandbox) => {
  const windows = { "package.json": '\ufeff{\r\n"scripts": { "test": "mocha" }\r\n}\r\n' };
  assertEquals(proposed(sandbox, windows, { "package.json": "{" }).check, "npm test");
  const { check, warnings } = proposed(sandbox, {}, NODE);
  assertEquals([check, warnings[0]], [undefined, "Not committed on main, and so not read: package.json."]);
  for (const [file, text] of [["package.json", "{"], ["package.json", "[]"], ["deno.json", "{,}"]]) {
    const repo = sandbox.repo(`repo${made++}`, { [file]: text });
    const { error } = exits(1, sandbox.unchangedBy(() => repo.json("init"))).json;
    assertEquals(error.code, "bad-manifest");
    assertStringIncludes(error.message, `${file} on main`);
  }
});
