// The commands that `init` proposes, under the real package managers, with a lockfile and without.
import { assertEquals, assertStringIncludes } from "@std/assert";
import fs from "node:fs";
import { exits } from "../support/sandbox.ts";
import { testWith } from "../support/tools.ts";
import {
  assertDroppedDependencyFails,
  assertSetupIsSkipped,
  DEPENDENCY,
  initialise,
  installManager,
  packageJson,
  startLane,
  useToolchains,
} from "./support.ts";

/** `from` is the tool's own npm package, `files` tell `init` of it, and `lock` writes its lockfile. */
const MANAGERS = {
  pnpm: { from: "pnpm@9.15.9", packageManager: "pnpm@9.15.9", lock: "pnpm install --lockfile-only" },
  "yarn classic": { from: "yarn@1.22.22", packageManager: "yarn@1.22.22", lock: "yarn install" },
  yarn: {
    from: "@yarnpkg/cli-dist@4.9.2",
    packageManager: "yarn@4.9.2",
    lock: "yarn install",
    // It always writes a lockfile, so a project that commits none has to ignore it.
    unlocked: { ".gitignore": ".pnp.*\n.yarn/\nyarn.lock\n" },
  },
  bun: { from: "bun@1.5.0", files: { "bunfig.toml": "" }, lock: "bun install --lockfile-only" },
  deno: { files: { "deno.json": "{}\n" }, test: "deno run --no-lock -A check.cjs", lock: "deno install" },
};

for (const [name, manager] of Object.entries(MANAGERS)) {
  testWith(["npm"], `${name} leaves a new lane clean, and stops one that drops a dependency`, (sandbox) => {
    useToolchains(sandbox);
    installManager(sandbox, manager.from);

    for (const lock of [manager.lock, undefined]) {
      const { packageManager, test = "node check.cjs" } = manager;
      const repo = sandbox.repo(lock ? "locked" : "unlocked", {
        ".gitignore": "node_modules/\n.pnp.*\n.yarn/\n",
        "package.json": packageJson({ packageManager, scripts: { test }, dependencies: DEPENDENCY }),
        "check.cjs": 'require("left-pad");\n',
        ...manager.files,
        ...!lock && manager.unlocked,
      });
      if (lock) repo.sh(`${lock}; git add --all; git commit --quiet --message lock`);
      assertEquals(exits(0, repo.json("init", "--dry-run")).json.kinds, [name]);
      initialise(repo);
      assertSetupIsSkipped(repo);
      assertDroppedDependencyFails(repo, startLane(repo, "drop"), lock);
    }
  });
  if (name === "deno") continue;

  testWith(
    ["npm"],
    `${name} builds and tests each member of a workspace, also one that a lane adds`,
    (sandbox) => {
      useToolchains(sandbox);
      installManager(sandbox, manager.from);
      const { packageManager, lock } = manager;
      const member = (name, scripts, dependencies) => ({
        [`p/${name}/package.json`]: packageJson({ name, version: "1.0.0", scripts, dependencies }),
      });
      const onLib = { lib: name === "yarn classic" ? "1.0.0" : "workspace:*" };
      const repo = sandbox.repo("repo", {
        ".gitignore": "node_modules/\n.pnp.*\n.yarn/\nbuilt\n",
        "package.json": packageJson({ packageManager, workspaces: ["p/*"] }),
        ...name === "pnpm" ? { "pnpm-workspace.yaml": "packages: [p/*]\n" } : manager.files,
        ...member("app", { build: "cp ../lib/built built", test: "test -e built" }, onLib),
        ...member("lib", { build: "touch built" }),
      });
      repo.sh(`${lock}; git add --all; git commit --quiet --message lock`);
      initialise(repo);
      const lane = repo.lane("new", member("new", { test: "echo the new test ran && exit 1" }));
      lane.sh(lock);
      lane.commit({});
      assertStringIncludes(
        fs.readFileSync(exits(1, repo.json("land", "new")).json.check.log, "utf8"),
        "the new test ran",
      );
    },
  );
  if (name === "bun") continue;

  testWith(["npm"], `${name} gets a check for each package, and one for those that lanes add`, (sandbox) => {
    useToolchains(sandbox);
    installManager(sandbox, manager.from);
    const { packageManager, lock } = manager;
    const isBuilt = name !== "yarn classic";
    const member = (name, scripts, dependencies) => ({
      [`p/${name}/package.json`]: packageJson({ name, version: "1.0.0", scripts, dependencies }),
    });
    const test = "node -e \"process.exit(require('fs').existsSync('bad') ? 1 : 0)\"";
    const repo = sandbox.repo("repo", {
      ".gitignore": "node_modules/\n.pnp.*\n.yarn/\nbuilt\n",
      "package.json": packageJson({ packageManager, workspaces: ["p/*"] }),
      ...name === "pnpm" && { "pnpm-workspace.yaml": "packages: [p/*]\n" },
      ...member(
        "app",
        isBuilt ? { build: "cp ../lib/built built", test: `cat built && ${test}` } : { test },
        {
          lib: isBuilt ? "workspace:*" : "1.0.0",
        },
      ),
      ...member("lib", { ...isBuilt && { build: "touch built" }, test }),
      ...member("solo", { test }),
    });
    repo.sh(`${lock}; git add --all; git commit --quiet --message lock`);
    initialise(repo);
    exits(0, repo.json("check"));
    let lanes = 0;
    const land = (code, files) => {
      const lane = repo.lane(`lane${++lanes}`, files);
      lane.sh(lock);
      lane.commit({});
      const { checks } = exits(code, repo.json("land", `lane${lanes}`)).json;
      return checks.filter(({ state }) => state === "passed" || state === "failed").map((check) =>
        check.name
      );
    };
    assertEquals(land(0, { "p/solo/more": "" }), ["solo"]);
    assertEquals(land(0, { "p/lib/more": "" }), ["app", "lib"]);
    assertEquals(land(1, { "p/app/bad": "" }), ["app"]);
    land(0, member("new", { test }));
    assertEquals(land(1, { "p/new/bad": "" }).at(-1), "other packages");
  });
}
