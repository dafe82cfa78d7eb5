// install.sh against a loopback server. Its archives are tiny here; tests/ways_in.ts installs the real one.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { PLATFORMS } from "../../scripts/compile.ts";
import { exits, findTool, ROOT } from "../support/sandbox.ts";
import { serving, testWith } from "../support/tools.ts";

function release(sandbox, body = (platform) => `echo holdfast for ${platform}`) {
  const sums = PLATFORMS.map((platform) => {
    const name = `holdfast-${platform}.tar.gz`;
    sandbox.script("stage/holdfast", body(platform));
    sandbox.sh(`mkdir -p release; tar -czf release/${name} -C stage holdfast`);
    return `${
      createHash("sha256").update(fs.readFileSync(sandbox.file(`release/${name}`))).digest("hex")
    }  ${name}\n`;
  });
  return sandbox.at("release").write({ SHA256SUMS: sums.join("") });
}

function pretend(sandbox, system, machine, { libc = "GNU libc", isAppleSilicon = false } = {}) {
  sandbox.script("tools/bin/uname", `case $1 in -s) echo ${system} ;; -m) echo ${machine} ;; esac`);
  sandbox.script("tools/bin/ldd", `echo ${libc} >&2`);
  sandbox.script("tools/bin/sysctl", isAppleSilicon ? "echo 1" : "exit 1");
}

function installFrom(sandbox, url, env = {}) {
  return sandbox.spawn("/bin/sh", [join(ROOT, "install.sh")], { env: { HOLDFAST_RELEASE_URL: url, ...env } })
    .done;
}

const installed = (sandbox) => sandbox.sh("home/.local/bin/git-holdfast");

testWith(["curl", "tar"], "the install script picks each platform's archive", async (sandbox) => {
  await serving(release(sandbox).path, async (url) => {
    for (
      const [platform, ...machine] of [
        ["linux-x64", "Linux", "x86_64"],
        ["linux-arm64", "Linux", "aarch64"],
        ["linux-x64-musl", "Linux", "x86_64", { libc: "musl libc" }],
        ["linux-arm64-musl", "Linux", "aarch64", { libc: "musl libc" }],
        ["darwin-x64", "Darwin", "x86_64"],
        ["darwin-arm64", "Darwin", "arm64", { isAppleSilicon: true }],
        ["darwin-arm64", "Darwin", "x86_64", { isAppleSilicon: true }],
      ]
    ) {
      pretend(sandbox, ...machine);
      assertStringIncludes(exits(0, await installFrom(sandbox, `${url}/moved/`)).stdout, "not on your PATH");
      assertEquals(installed(sandbox), `holdfast for ${platform}`);
    }
    for (const machine of [["Linux", "riscv64"], ["MINGW64_NT", "x86_64"]]) {
      pretend(sandbox, ...machine);
      assertStringIncludes(exits(1, await installFrom(sandbox, url)).stderr, "There is no binary for");
    }
  });
});

testWith(["curl", "tar"], "a failed install leaves the old binary, and nothing else", async (sandbox) => {
  pretend(sandbox, "Linux", "x86_64");
  const files = release(sandbox);
  await serving(files.path, async (url) => {
    exits(0, await installFrom(sandbox, url));
    const refuses = async (from, message) => {
      assertStringIncludes(exits(1, await installFrom(sandbox, from)).stderr, message);
      assertEquals(installed(sandbox), "holdfast for linux-x64");
      assertEquals(fs.readdirSync(sandbox.file("home/.local/bin")).sort(), ["git-holdfast", "holdfast"]);
      assertEquals(fs.readdirSync(sandbox.file("tmp")), [".keep"]);
    };
    await refuses("", "Set HOLDFAST_RELEASE_URL");
    await refuses(`${url}/absent`, "Could not get");
    files.sh("cp holdfast-darwin-x64.tar.gz holdfast-linux-x64.tar.gz");
    await refuses(url, "does not have the sum");
    release(sandbox, () => "exit 1");
    await refuses(url, "does not run here");
    files.write({ SHA256SUMS: "" });
    await refuses(url, "does not have the sum");
  });
});

testWith(["wget", "tar"], "the install script works with wget alone, and from a folder", async (sandbox) => {
  const files = release(sandbox);
  const tools = "wget tar gzip sha256sum shasum uname grep mktemp rm cp mv ln mkdir chmod".split(" ");
  fs.mkdirSync(sandbox.file("few"));
  for (const tool of tools.filter(findTool)) fs.symlinkSync(findTool(tool), sandbox.file(`few/${tool}`));
  const env = { PATH: sandbox.file("few"), HOLDFAST_INSTALL_DIR: sandbox.file("my tools") };
  const { stdout } = exits(0, await serving(files.path, (url) => installFrom(sandbox, url, env)));
  assertStringIncludes(stdout, "needs git");
  assert(sandbox.has("my tools/holdfast"));
  exits(0, await installFrom(sandbox, "release"));
  assertStringIncludes(installed(sandbox), "holdfast for");
});
