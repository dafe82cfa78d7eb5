// What the tests with real tools share. `deno task test:projects` runs them; they download from npm.
import { assert, assertEquals, assertMatch } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import { exits } from "../support/sandbox.ts";
import { withDownloads } from "../support/tools.ts";

/** A small package that the JavaScript projects depend on, and that no test runner installs too. */
export const DEPENDENCY = { "left-pad": "1.3.0" };

export const packageJson = (fields) =>
  `${JSON.stringify({ name: "sums", private: true, ...fields }, null, 2)}\n`;

/** Lets the sandbox use the developer's toolchains, download caches and certificates. */
export function useToolchains(sandbox) {
  const inHome = (name, folder) => Deno.env.get(name) ?? join(Deno.env.get("HOME"), folder);
  const certificates = Deno.env.get("NODE_EXTRA_CA_CERTS");
  Object.assign(sandbox.env, withDownloads(sandbox), certificates && { NODE_EXTRA_CA_CERTS: certificates }, {
    npm_config_cache: inHome("npm_config_cache", ".npm"),
    npm_config_audit: "false",
    RUSTUP_HOME: inHome("RUSTUP_HOME", ".rustup"),
    PYTHONUSERBASE: inHome("PYTHONUSERBASE", ".local"),
    GOCACHE: inHome("GOCACHE", ".cache/go-build"),
    NO_COLOR: "1",
  });
}

/** Puts a package manager on the PATH, from its own npm package. Without one, it only names the registry. */
export function installManager(sandbox, from) {
  // yarn has a registry setting of its own.
  const registry = sandbox.sh("npm config get registry").replace(/\/$/, "");
  sandbox.write({
    "home/.yarnrc": `registry "${registry}"\n`,
    "home/.yarnrc.yml": `npmRegistryServer: "${registry}"\nenableTelemetry: false\n`,
  });
  if (from) sandbox.sh(`npm install --prefix tools ${from}`);
  sandbox.env.PATH = `${sandbox.file("tools/node_modules/.bin")}:${sandbox.env.PATH}`;
}

/** Runs `init`, which must pass with no warning, and commits the config as it advises. */
export function initialise(repo) {
  const { trial, warnings, next } = exits(0, repo.json("init")).json;
  assertEquals([trial.passed, warnings], [true, []]);
  repo.sh(next[0]);
}

/** Lands a lane that changes no input of `setup`, and asserts that the setup of the last check served. */
export function assertSetupIsSkipped(repo) {
  const installed = () =>
    repo.sh(`find '${repo.path}.holdfast' -type f | sort`).split("\n")
      .filter((path) => /\/(node_modules\/|\.venv\/|\.pnp\.cjs)/.test(path) && !path.endsWith(".pyc"))
      .map((path) => [path, fs.statSync(path).ctimeMs]);
  const before = installed();
  assert(before.length > 0);
  repo.branch("notes", { "notes.txt": "" });
  exits(0, repo.json("land", "notes"));
  assertEquals(installed(), before);
}

/** Starts a lane, which `setup` must leave with nothing to commit. */
export function startLane(repo, name) {
  const { path } = exits(0, repo.json("start", name)).json;
  const lane = repo.sandbox.at(path.slice(repo.sandbox.path.length));
  assertEquals(lane.status(), "");
  return lane;
}

/** Commits a lane that no longer lists the dependency but still imports it. Landing it must fail for that. */
export function assertDroppedDependencyFails(repo, lane, updateLockfile) {
  const { dependencies: _dropped, ...rest } = JSON.parse(lane.read("package.json"));
  lane.write({ "package.json": packageJson(rest) });
  if (updateLockfile) lane.sh(updateLockfile);
  lane.commit({}, "drop the dependency");
  const before = repo.tip("main");
  const { check } = exits(1, repo.json("land", lane.git("branch", "--show-current"))).json;
  assert(!check.targetWasFailing);
  assertMatch(
    fs.readFileSync(check.log, "utf8"),
    /(Cannot find (module|package)|access|Import) ['"]?left-pad\b/i,
  );
  assertEquals(repo.tip("main"), before);
}
