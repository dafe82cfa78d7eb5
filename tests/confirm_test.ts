// The plan and the question, on a real pseudo-terminal.
import { assert, assertEquals, assertMatch, assertRejects, assertStringIncludes } from "@std/assert";
import { confirmPlan } from "../src/confirm.ts";
import { Context } from "../src/repo/context.ts";
import { HoldfastError } from "../src/system/errors.ts";
import { BINARY, exits, test, untilExists } from "./support/sandbox.ts";
import { terminal } from "./support/terminal.ts";
import { needs } from "./support/tools.ts";

const QUESTION = "Continue? [y/N]";
const onTerminal = needs("script");

test.quick("with no terminal and no --yes it shows the plan and exits 1", (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  const { stdout, stderr } = box.unchangedBy(() => exits(1, repo.holdfast("land", "a")));
  assertEquals(stdout, "");
  assertMatch(stderr, /Land 1 lane on main[^]*--yes/);
  assert(!stderr.includes("\x1b"));
});

for (
  const [what, keys] of Object.entries({
    "n": "n\n",
    "Enter": "\n",
    "yep": "yep\n",
    "Ctrl-D": "\x04",
    "Ctrl-C": "\x03",
  })
) {
  test(`${what} declines, and changes nothing`, async (box) => {
    const repo = box.repo();
    repo.lane("a", { a: "a\n" });
    const before = box.snapshot();
    const tty = terminal(repo, `exec '${BINARY}' land a`);
    await tty.shows(QUESTION);
    await tty.type(keys);
    exits(1, await tty.end());
    assertEquals(box.snapshot(), before);
  }, onTerminal);
}

test("y lands; the plan is on stderr, and no lock is held over the question", async (box) => {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.lane(name, { [name]: "x\n" });
  const tty = terminal(repo, `exec '${BINARY}' land a --json > ../answer`);
  await tty.shows(QUESTION);
  exits(0, repo.json("land", "b", "--wait", "0"));
  await tty.type("y\n");
  assertMatch(exits(0, await tty.end()).stdout, /Land 1 lane on main[^]*a +\w+ +unlanded/);
  assertEquals([JSON.parse(box.read("answer")).ok, repo.files("main")], [true, ["README.md", "a", "b"]]);
}, onTerminal);

test("colour and progress show on a terminal, and NO_COLOR turns colour off", async (box) => {
  const repo = box.repo();
  repo.lane("a", { a: "a\n" });
  const check = box.script("tools/check", `test ! -f a || { ${untilExists(box.file("go"))}; false; }`);
  const command = `exec '${BINARY}' land a --yes --check '${check}'`;
  const tty = terminal(repo, command);
  await tty.shows("Checking main with 1 lane");
  box.write({ go: "" });
  assertStringIncludes(exits(1, await tty.end()).stdout, "\x1b[31m");
  assert(!exits(1, await terminal(repo, command, { NO_COLOR: "1" }).end()).stdout.includes("\x1b[31m"));
}, onTerminal);

test("--quiet prints only the answer, and --verbose the git calls", (box) => {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.branch(name, { [name]: "x\n" });
  assertEquals(exits(0, repo.holdfast("land", "a", "-qy")).stderr, "");
  assertMatch(
    exits(0, repo.holdfast("land", "b", "-y", "--verbose")).stderr,
    /^\+ git update-ref refs\/heads\/main \w{40} \w{40}/m,
  );
});

test("confirmPlan shows the plan, and throws unless the caller agrees", async (box) => {
  const heard = [];
  const options = {
    cwd: box.repo().path,
    onProgress: ({ kind, message }) => kind === "plan" && heard.push(message),
  };
  await confirmPlan(await Context.open(options), ["one", "two"]);
  await assertRejects(
    async () => confirmPlan(await Context.open({ ...options, confirm: () => false }), ["three"]),
    HoldfastError,
    "Declined",
  );
  assertEquals(heard, ["one\ntwo", "three"]);
});
