// Whether a lock's owner lives, as seen from its own container and from another.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { killedAt } from "../support/landing.ts";
import { BINARY, exits, findTool, GIVE_UP_SECONDS, test, until } from "../support/sandbox.ts";

const NAMESPACES = ["--user", "--map-root-user", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"];
const hasContainers = findTool("unshare") !== undefined &&
  new Deno.Command("unshare", { args: [...NAMESPACES, "true"] }).outputSync().success;

function testInContainers(name, body) {
  test(hasContainers ? name : `${name} (skipped: needs user namespaces)`, body, { ignore: !hasContainers });
}

/** Runs a script in new pid and host-name namespaces, with `holdfast` as a shell function. */
function contained(repo, script, host = "container") {
  const prelude = `hostname ${host}; holdfast() { '${BINARY}' "$@" --yes --json; }`;
  return repo.spawn("unshare", [...NAMESPACES, "sh", "-c", `${prelude}\n${script}`]);
}

/** Shell that says that it has got there, and waits to be let go. */
const pause = (box) =>
  `touch ${box.file("tools/in")}; until [ -e ${box.file("tools/go")} ]; do sleep 0.05; done`;

function withLanes(box) {
  const repo = box.repo();
  for (const name of ["a", "b"]) repo.lane(name, { [name]: "x\n" });
  box.write({ "tools/.keep": "" });
  return repo;
}

/** Kills a landing. Returns its ticket for the target's lock, and a way to rewrite the owner in it. */
function deadOwner(repo) {
  killedAt(repo, "*fast-import*", "before", "land", "a");
  const ticket = repo.sh("grep -l 'target main' .git/holdfast/locks/*.lock");
  const caller = JSON.parse(repo.read(ticket));
  const rewrite = (owner) =>
    repo.write({ [ticket]: JSON.stringify({ ...caller, owner: { ...caller.owner, ...owner } }) });
  return { ticket, rewrite, owner: caller.owner };
}

const isLinux = Deno.build.os === "linux";

for (
  const [what, change] of [["process id was reused", { pid: Deno.pid }], ["host was renamed", {
    host: "former",
  }]]
) {
  test(`a killed owner whose ${what} is dead`, (box) => {
    const repo = withLanes(box);
    deadOwner(repo).rewrite(change);
    exits(0, repo.json("land", "b", "--wait", "0"));
  });
}

test("an owner from before a restart is dead if the disk is local, whatever the host was called", (box) => {
  const repo = withLanes(box);
  const { rewrite, owner } = deadOwner(repo);
  rewrite({ boot: "earlier", host: "former", machine: "" });
  exits(owner.isOnLocalDisk ? 0 : 1, repo.json("land", "b", "--wait", "0"));
}, { ignore: !isLinux });

test("an owner of which nothing can be proven keeps its lock", (box) => {
  const repo = withLanes(box);
  const { ticket, rewrite, owner } = deadOwner(repo);
  const unprovable = [
    { boot: "another kernel", host: "elsewhere", isOnLocalDisk: false },
    // As release c344379 wrote it, in another container.
    { namespace: "pid:[1]", lifeline: undefined, isOnLocalDisk: undefined },
    { namespace: "pid:[1]", lifeline: { file: owner.lifeline?.file ?? "", inode: "another mount's" } },
  ];
  for (const change of unprovable) {
    rewrite(change);
    const { error } = exits(1, repo.json("land", "b", "--wait", "0")).json;
    assertMatch(error.message, /another host or container/);
    assertStringIncludes(error.remedies.at(-1), repo.file(ticket));
    exits(1, repo.json("doctor", "--fix"));
    assert(repo.has(ticket));
  }
});

for (const host of ["container", Deno.hostname()]) {
  const named = host === "container" ? "another name" : "our host's name";
  testInContainers(`an owner in a container of ${named} holds its lock until it is killed`, async (box) => {
    const repo = withLanes(box);
    const owner = contained(repo, `holdfast land a --check '${pause(box)}'`, host);
    await until(() => box.has("tools/in"));
    const waited = repo.json("land", "b", "--wait", "0");
    owner.child.kill("SIGKILL");
    await owner.done;
    assertMatch(exits(1, waited).json.error.message, /holds it\.$/);
    exits(0, repo.json("land", "b", "--wait", String(GIVE_UP_SECONDS)));
    assertEquals(repo.sh("find .git/holdfast/locks -type p -o -name '*.lock'"), "");
  });
}

testInContainers("from a container, an owner on the host is alive, and then dead", async (box) => {
  const repo = withLanes(box);
  const owner = repo.spawn(BINARY, ["land", "a", "--yes", "--check", pause(box)]);
  await until(() => box.has("tools/in"));
  const waited = await contained(repo, "holdfast land b --wait 0").done;
  owner.child.kill("SIGKILL");
  await owner.done;
  assertMatch(exits(1, waited).json.error.message, /holds it\.$/);
  exits(0, await contained(repo, "holdfast land b --wait 0").done);
});

testInContainers("a git write that outlives its owner in another container is waited for", async (box) => {
  const repo = withLanes(box);
  const order = box.file("tools/order");
  box.onGitCall('*"read-tree -m -u"*', `kill -9 $PPID; ${pause(box)}; echo orphan >>${order}`);
  const container = contained(repo, "holdfast land a; sleep 600");
  await until(() => box.has("tools/in"));
  repo.script(".git/hooks/post-merge", `echo recovered >>${order}`);
  const recovery = repo.spawn(BINARY, ["land", "a", "--yes"]);
  // The recovery has drawn a ticket beside the dead owner's.
  await until(() => box.has("tools/order") || repo.sh("ls .git/holdfast/locks/*.fifo").includes("\n"));
  const early = await Promise.race([recovery.done, new Promise((done) => setTimeout(done, 1000, "waiting"))]);
  box.write({ "tools/go": "" });
  const result = await recovery.done;
  container.child.kill("SIGKILL");
  await container.done;
  assertEquals([early, box.read("tools/order").split("\n")[0]], ["waiting", "orphan"]);
  exits(0, result);
  assertEquals([repo.files("main"), repo.status()], [["README.md", "a"], ""]);
});

test("a landing needs no mkfifo", (box) => {
  const repo = withLanes(box);
  box.script("tools/bin/mkfifo", "exit 1");
  exits(0, repo.json("land", "a"));
});
