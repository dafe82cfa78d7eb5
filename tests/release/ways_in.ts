// Each way to get holdfast, tried from outside the checkout, and each ending in a real landing.
// `deno task ways-in` runs this. It builds a release, which is too slow for the everyday suite.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { HOST } from "../../scripts/compile.ts";
import { deno, dependencyFlags } from "../../scripts/toolchain.ts";
import { BINARY, exits, Folder, ROOT, test } from "../support/sandbox.ts";
import { serving, testWith, withDownloads } from "../support/tools.ts";

const RELEASE = join(ROOT, "dist/release");
const DENO = Deno.execPath();
const LAND = ["land", "a", "b", "--yes"];
const CHECKED = [...LAND, "--check", "test -f a.txt && test -f b.txt"];

/** Runs the release task, whose install script must know the URL that it was made for. */
function build(url) {
  return deno(["run", "-A", "scripts/release.ts", HOST], { env: { HOLDFAST_RELEASE_URL: url } });
}

/** Asserts that `land`, run in a repository with the lanes a and b, lands both. */
async function lands(sandbox, land) {
  const repo = sandbox.repo(`repo-${crypto.randomUUID().slice(0, 8)}`);
  const lanes = ["a", "b"].map((name) => repo.lane(name, { [`${name}.txt`]: `${name}\n` }));
  assertStringIncludes(exits(0, await land(repo)).stdout, "Landed 2 lanes on main");
  assertEquals(repo.files("main"), ["README.md", "a.txt", "b.txt"]);
  assertEquals([repo.status(), repo.branches()], ["", ["main"]]);
  assert(lanes.every((lane) => !lane.has()));
}

const landsWith = (sandbox, [program, ...args], env) =>
  lands(sandbox, (repo) => repo.spawn(program, [...args, ...CHECKED], { env }).done);

let built;
const released = () => built ??= build("");

testWith(
  ["curl"],
  "the install script, piped from a server, gives holdfast and git holdfast",
  async (sandbox) => {
    await serving(RELEASE, async (url) => {
      await (built = build(`${url}/moved`));
      exits(0, await sandbox.spawn("/bin/sh", ["-c", `curl -fsSL ${url}/install.sh | sh`]).done);
    });
    const env = { PATH: `${sandbox.file("home/.local/bin")}:${sandbox.env.PATH}` };
    await landsWith(sandbox, [sandbox.file("home/.local/bin/holdfast")], env);
    await landsWith(sandbox, ["git", "holdfast"], env);
    new Folder(sandbox, RELEASE).sh("sha256sum -c SHA256SUMS || shasum -a 256 -c SHA256SUMS");
  },
);

test("deno run of the bundle's URL, with no other flag and an empty cache", async (sandbox) => {
  await released();
  await serving(RELEASE, async (url) => {
    await landsWith(sandbox, [DENO, "run", "-A", `${url}/holdfast.js`]);
    await landsWith(sandbox, [DENO, "run", "-A", `${url}/moved/holdfast.js`]);
  });
});

test("deno run of mod.ts from a URL", async (sandbox) => {
  await serving(ROOT, async (url) => {
    const usesAdapters = dependencyFlags().length > 0;
    const flags = usesAdapters ? ["--import-map", `${url}/scripts/offline/import_map.json`] : [];
    const run = [DENO, "run", "-A", `--reload=${url}`, ...flags, `${url}/mod.ts`];
    await landsWith(sandbox, run, withDownloads(sandbox));
  });
});

test("deno install -g of the bundle's URL", async (sandbox) => {
  await released();
  const env = { PATH: `${dirname(DENO)}:${sandbox.env.PATH}` };
  await serving(RELEASE, async (url) => {
    const args = ["install", "-g", "-A", "-n", "holdfast", `${url}/holdfast.js`];
    exits(0, await sandbox.spawn(DENO, args, { env }).done);
  });
  await landsWith(sandbox, [sandbox.file("home/.deno/bin/holdfast")], env);
});

test("a clone from a git URL compiles", async (sandbox) => {
  sandbox.git("config", "--global", "safe.directory", "*");
  sandbox.git("clone", "--quiet", pathToFileURL(ROOT).href, "clone");
  exits(0, sandbox.at("clone").run(DENO, ["task", "compile"], { env: withDownloads(sandbox) }));
  await landsWith(sandbox, [sandbox.file("clone/dist/holdfast")]);
});

testWith(
  ["node", "npm"],
  "the npm package, from its tarball, is a command and a library",
  async (sandbox) => {
    await released();
    const npm = (folder, ...args) => {
      const quiet = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier"];
      exits(0, folder.run("npm", ["install", ...quiet, ...args, join(RELEASE, "holdfast.tgz")]));
    };
    npm(sandbox, "--global", "--prefix", sandbox.file("global"));
    await landsWith(sandbox, [sandbox.file("global/bin/holdfast")]);
    await landsWith(sandbox, ["git", "holdfast"], {
      PATH: `${sandbox.file("global/bin")}:${sandbox.env.PATH}`,
    });

    const project = sandbox.at("project").write({
      "package.json": "{}",
      "land.mjs": 'import { land } from "holdfast";\nconst { lanes, target } = await land({ all: true });\n' +
        "console.log(`Landed ${lanes.length} lanes on ${target}`);\n",
    });
    npm(project);
    project.write({
      "typed.mts": 'import { land } from "holdfast";\n(await land({ dryRun: true })).conflicts.pop();\n' +
        "// @ts-expect-error: only a forecast has conflicts\n(await land()).conflicts;\n",
    });
    exits(0, project.run(DENO, ["check", "typed.mts"], { env: withDownloads(sandbox) }));
    assertEquals(project.run("grep", ["-rlF", ROOT, "node_modules/holdfast"]).stdout, "");
    await lands(sandbox, (repo) => repo.run("node", [project.file("land.mjs")]));
  },
);

const NOBODY = "65534";

/** bubblewrap's flags to enter a read-only root as a user with no home and no network. */
function entrance(sandbox, root, repo) {
  const shared = ["--bind", sandbox.path, sandbox.path];
  return [
    ...["--unshare-all", "--uid", NOBODY, "--gid", NOBODY, "--clearenv", "--setenv", "PATH", "/usr/bin"],
    ...["--bind", root, "/", "--proc", "/proc", "--dev", "/dev", ...shared, "--remount-ro", "/"],
    ...["--chdir", repo.path],
  ];
}

testWith(["bwrap"], "the minimal root lands with no home, no shell and no network", async (sandbox) => {
  exits(0, sandbox.run("/bin/sh", [join(ROOT, "scripts/container_root.sh"), BINARY, "root"]));
  const programs = sandbox.sh("cd root; find . ! -type d ! -name '*.so*' | sort").split("\n");
  assertEquals(programs, ["git", "git-holdfast", "holdfast"].map((name) => `./usr/bin/${name}`));
  await lands(sandbox, (repo) => {
    repo.git("config", "user.name", "Test");
    repo.git("config", "user.email", "test@example.com");
    const enter = entrance(sandbox, sandbox.file("root"), repo);
    const inside = (...words) => sandbox.run("bwrap", [...enter, "holdfast", ...words]);
    assertEquals(exits(1, inside("--json", ...CHECKED)).json.error.code, "no-shell");
    return inside(...LAND);
  });
});
