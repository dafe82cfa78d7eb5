// The code for macOS, run on Node with `process.platform` set to darwin, and the shell code that must run there.
import { assert, assertEquals, assertMatch } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import { exits, REAL_GIT, ROOT, test } from "../support/sandbox.ts";
import { BUNDLE, testWith } from "../support/tools.ts";

function asOnMacos(repo, ...args) {
  const { sandbox } = repo;
  sandbox.write({ "mac.cjs": 'Object.defineProperty(process, "platform", { value: "darwin" });' });
  return exits(0, repo.run("node", ["-r", sandbox.file("mac.cjs"), BUNDLE, ...args, "--yes", "--json"])).json;
}

testWith(
  ["node", "lsof"],
  "a lane is kept for a process under a folder whose name lsof escapes",
  async (box) => {
    const repo = box.repo();
    const standers = ["josé", "a\\x41 😀", "idle"].flatMap((folder, at) => {
      repo.git("worktree", "add", "-q", "-b", `lane-${at}`, box.file(folder));
      box.at(folder).commit({ [at]: "" });
      return folder === "idle" ? [] : box.at(folder).spawn("sleep", ["280"]);
    });
    try {
      assertEquals(asOnMacos(repo, "land", "lane-*").lanes.map(({ kept }) => kept), [true, true, false]);
    } finally {
      for (const { child } of standers) child.kill();
      await Promise.all(standers.map(({ done }) => done));
    }
  },
);

testWith(["node"], "git empties the drive's cache before the target moves, and before a lane goes", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "a\n" });
  const note = `echo "$* $(test -e '${lane.path}' && echo with the lane)" >>'${box.file("calls")}'`;
  box.script(
    "tools/bin/git",
    `case "$*" in *core.fsyncMethod=fsync*) ${note};; esac\nexec '${REAL_GIT}' "$@"`,
  );
  asOnMacos(repo, "land", "a");
  assertMatch(
    box.read("calls"),
    /hash-object.*\n.*update-ref refs\/heads\/main [^]*hash-object.* with the lane\n/,
  );
  assertEquals([lane.has(), repo.sh("find .git/holdfast -name 'flush-*'")], [false, ""]);
});

/** Uses that BSD's tools refuse, or read in another way. */
const GNU_ONLY = new RegExp(
  [
    /\bsed (-\w+ )*-(i|r|z)\s/,
    /\bsed [^|;]*['"](\d+|\$|\/[^/]*\/)[aic] /,
    /\bfind [^|;]* -printf/,
    /\b(stat -c|date -d|touch -d|grep -\w*P|xargs -d|head -n ?-\d|du -\w*b|cp -\w*T|mv -T|base64 -w)/,
    /=\$\(wc -[lc]/,
  ].map(({ source }) => source).join("|"),
);

test.quick("no test, script or source runs a command that only GNU's tools take", () => {
  const files = ["src", "tests", "scripts", ".ci"].flatMap((folder) =>
    fs.readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(ROOT, folder, name))
  ).filter((path) => fs.statSync(path).isFile() && path !== import.meta.filename);
  assert(GNU_ONLY.test("sed -i 's/a/b/' f") && !GNU_ONLY.test("sed -i.old 's/a/b/' f"));
  const uses = [...files, join(ROOT, "install.sh")].flatMap((path) =>
    fs.readFileSync(path, "utf8").split("\n").filter((line) => GNU_ONLY.test(line)).map((line) =>
      `${path}: ${line}`
    )
  );
  assertEquals(uses, []);
});
