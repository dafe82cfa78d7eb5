// `.worktreeinclude`, and what `copy` leaves out.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { Buffer } from "node:buffer";
import { exits, test } from "../support/sandbox.ts";

const IGNORED = ".env*\n*.pem\n.venv/\nprivate/\n.claude/\n*.local\nlisted\n";
const RULES = "# For new worktrees\n.env*\n!.env.production\n*.pem\nprivate/**/*.json\nconfig/\ndraft\n";

function project(sandbox) {
  const config = JSON.stringify({ copy: ["listed"], worktrees: "../lanes" });
  return sandbox.repo("repo", { ".gitignore": IGNORED, "holdfast.jsonc": config, "sub/tracked": "\n" }).write(
    Object.fromEntries([
      ...[".env", "sub/.env.test", "new/key.pem", "private/deep/a.json", "config/b.local", "listed"],
      ...[
        ".env.production",
        ".venv/lib/ca.pem",
        ".venv/lib/code.py",
        "private/c.txt",
        "config/untracked",
        "draft",
        "other.local",
      ],
    ].map((path) => [path, `${path}\n`])),
  );
}
const COPIED = [".env", "config/b.local", "listed", "new/key.pem", "private/deep/a.json", "sub/.env.test"];

function copiedInto(repo, name) {
  const { path } = exits(0, repo.json("start", name)).json;
  return repo.git("-C", path, "ls-files", "--others").split("\n");
}

test("it adds the ignored files that it names to those of copy, however it was saved", (sandbox) => {
  const repo = project(sandbox);
  assertEquals(copiedInto(repo.write({ ".worktreeinclude": RULES }), "plain"), COPIED);
  const fromWindows = `\ufeff${RULES.slice(RULES.indexOf("\n") + 1).replaceAll("\n", "\r\n")}`;
  assertEquals(copiedInto(repo.write({ ".worktreeinclude": fromWindows }), "windows"), COPIED);
  repo.write({ ".worktreeinclude": Buffer.from(fromWindows, "utf16le") });
  assertStringIncludes(exits(0, repo.holdfast("start", "wide")).stderr, ".worktreeinclude is not UTF-8");
});

test("the check and a conflict get the files too, and a lane's own list does not count", (sandbox) => {
  const repo = sandbox.repo("repo", { ".gitignore": IGNORED, ".worktreeinclude": ".env\n" })
    .write({ ".env": "A=1\n", "key.pem": "\n" });
  repo.lane("a", { ".worktreeinclude": "*.pem\n" });
  exits(0, sandbox.at("lanes/a").json("check", "--check", "test -f .env && test ! -e key.pem"));
  repo.lane("b", { f: "b\n" });
  repo.commit({ f: "main\n" });
  const { worktree } = exits(3, repo.json("land", "b")).json.conflict;
  assertEquals(repo.git("-C", worktree, "ls-files", "--others"), ".env");
});

test("a folder is copied without the worktrees in it", (sandbox) => {
  const repo = sandbox.repo("repo", { ".gitignore": IGNORED, ".worktreeinclude": ".claude/\n.worktrees\n" });
  repo.write({ ".claude/settings.local.json": "{}" });
  repo.git("worktree", "add", "--quiet", ".claude/worktrees/other");
  for (const name of ["a", "b"]) assertEquals(copiedInto(repo, name), [".claude/settings.local.json"]);
});
