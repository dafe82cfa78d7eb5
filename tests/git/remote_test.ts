// A remote that is down, stalls, is slow, or wants a password. Every server here is the test's own, on loopback.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import net from "node:net";
import { killedAt } from "../support/landing.ts";
import { BINARY, exits, findTool, REAL_GIT, test } from "../support/sandbox.ts";
import { needs } from "../support/tools.ts";

function withOrigin(box, remoteTimeout = 60) {
  const repo = box.repo("repo", { "holdfast.jsonc": JSON.stringify({ remoteTimeout }) });
  repo.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
  repo.branch("a", { a: "x\n" });
  return repo;
}

/** Runs `work(port)` while a server hands each connection to `serve`. */
async function withServer(serve, work) {
  const sockets = [];
  const server = net.createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    serve(socket);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  try {
    return await work(server.address().port);
  } finally {
    for (const socket of sockets) socket.destroy();
    await new Promise((done) => server.close(done));
  }
}

const land = (repo, env) =>
  repo.spawn(BINARY, ["land", "a", "--push", "--yes", "--json", "--verbose"], { env }).done;

const wantsPassword = (socket) =>
  socket.once("data", () =>
    socket.end(
      'HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm="x"\r\n' +
        "Content-Length: 0\r\nConnection: close\r\n\r\n",
    ));

test.quick("a refused login is named, nothing prompts, and a URL's credentials are shown nowhere", async (box) => {
  const repo = withOrigin(box);
  const askpass = box.script("tools/askpass", `touch '${box.file("asked")}'`);
  await withServer(wantsPassword, async (port) => {
    for (const login of ["", "s3cret@", "me:s3cret@"]) {
      repo.git("config", "branch.main.pushRemote", `http://${login}127.0.0.1:${port}/r.git`);
      const result = exits(1, await land(repo, { SSH_ASKPASS: askpass }));
      assertEquals(result.json.error.code, "fetch-failed");
      assertStringIncludes(
        result.json.error.message,
        `The login to the remote http://127.0.0.1:${port}/r.git`,
      );
      assert(!(result.stdout + result.stderr).includes("s3cret"), result.stderr);
    }
  });
  assert(!box.has("asked"));
});

test("a login that a script gives by GIT_ASKPASS reaches the server", async (box) => {
  const repo = withOrigin(box);
  let requests = "";
  const record = (socket) => wantsPassword(socket.on("data", (chunk) => requests += chunk));
  await withServer(record, async (port) => {
    repo.git("config", "branch.main.pushRemote", `http://127.0.0.1:${port}/r.git`);
    exits(1, await land(repo, { GIT_ASKPASS: box.script("tools/askpass", "echo robot") }));
  });
  assertStringIncludes(requests, `Authorization: Basic ${btoa("robot:robot")}`);
});

test("nothing prompts either where git fetches a partial clone's missing files on its own", async (box) => {
  withOrigin(box).git("push", "--quiet", "origin", "a");
  box.at("origin.git").git("config", "uploadpack.allowFilter", "true");
  box.git("clone", "--quiet", "--filter=blob:none", `file://${box.file("origin.git")}`, "partial");
  const repo = box.at("partial");
  const env = { SSH_ASKPASS: box.script("tools/askpass", `touch '${box.file("asked")}'`) };
  await withServer(wantsPassword, async (port) => {
    repo.git("remote", "set-url", "origin", `http://127.0.0.1:${port}/r.git`);
    const { stderr } = await repo.spawn(BINARY, ["land", "a", "--yes"], { env }).done;
    assertEquals([box.has("asked"), /could not read Username/.test(stderr)], [false, true], stderr);
  });
});

test("git's own fetch of a partial clone's missing files is given up when it stalls", async (box) => {
  withOrigin(box, 1).git("push", "--quiet", "origin", "a");
  box.at("origin.git").git("config", "uploadpack.allowFilter", "true");
  box.git("clone", "--quiet", "--filter=blob:none", `file://${box.file("origin.git")}`, "partial");
  const repo = box.at("partial");
  await withServer((socket) => socket.resume(), async (port) => {
    for (const scheme of ["http", "git"]) {
      repo.git("remote", "set-url", "origin", `${scheme}://127.0.0.1:${port}/r.git`);
      const { json } = await repo.spawn(BINARY, ["land", "a", "--yes", "--json"]).done;
      assertMatch(json.error.message, /has stalled.*partial clone.* 1 s/);
    }
  });
  repo.git("remote", "set-url", "origin", `file://${box.file("origin.git")}`);
  exits(0, repo.json("land", "a"));
  assertEquals([repo.read("a"), repo.status()], ["x\n", ""]);
}, { ignore: Deno.build.os !== "linux" });

test("the next landing deletes the trace of a push that was killed, with its credentials", (box) => {
  const repo = withOrigin(box);
  const url = "http://me:s3cret@127.0.0.1/r.git";
  repo.git("config", "branch.main.pushRemote", url);
  repo.git("config", `url.${box.file("origin.git")}.insteadOf`, url);
  killedAt(repo, '*"ls-remote"*', "after", "land", "a", "--push");
  assertEquals(box.sh("grep -rl s3cret tmp || true"), "");
  killedAt(repo, '*"push --porcelain"*', "after", "land", "a", "--push");
  exits(0, repo.json("resume"));
  assertEquals(box.sh("grep -rl s3cret tmp || true"), "");
});

test("a password with a slash, which makes the URL invalid, is not shown either", async (box) => {
  const repo = withOrigin(box);
  repo.git("config", "branch.main.pushRemote", "http://127.0.0.1:s3c/ret@127.0.0.1/r.git");
  const { stdout, stderr } = exits(1, await land(repo));
  assert(!/s3c|ret@/.test(stdout + stderr), stderr);
});

test("credentials reach neither a hook's shown output nor any file, during a push or after it", (box) => {
  const repo = withOrigin(box);
  const url = "http://me:s3cret@127.0.0.1/r.git";
  repo.git("config", "branch.main.pushRemote", url);
  repo.git("config", `url.${box.file("origin.git")}.insteadOf`, url);
  repo.git("push", "--quiet", "--set-upstream", url, "a");
  repo.script(".git/hooks/pre-push", 'echo "to $1"; ! grep -r "s3c[r]et" .git/holdfast');
  const { stdout, stderr } = exits(0, repo.json("land", "a", "--push", "--delete-remote", "--verbose"));
  assertEquals(box.at("origin.git").branches(), ["main"]);
  assertStringIncludes(stderr, "to http://127.0.0.1/r.git");
  assert(!(stdout + stderr).includes("s3cret"));
  assertEquals(
    repo.sh("grep -rl s3cret .git; git log --all --format=%B | grep s3cret || true"),
    ".git/config",
  );
});

test("a server that is down is named", async (box) => {
  const repo = withOrigin(box);
  // The port stays this test's own for as long as a connection to it is open.
  const server = net.createServer();
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const { port } = server.address();
  const accepted = new Promise((done) => server.once("connection", done));
  const client = net.connect(port, "127.0.0.1");
  const socket = await accepted;
  const closed = new Promise((done) => server.close(done));
  repo.git("remote", "set-url", "origin", `http://127.0.0.1:${port}/r.git`);
  const result = await land(repo);
  for (const end of [client, socket]) end.destroy();
  await closed;
  assertMatch(exits(1, result).json.error.message, /origin could not be reached:\n.*connect/);
});

for (const scheme of ["http", "git", "ssh"]) {
  test(`a server that never answers is given up, over ${scheme}`, async (box) => {
    const repo = withOrigin(box, 1);
    const hangUps = [];
    const listen = (socket) => hangUps.push(new Promise((done) => socket.resume().on("close", done)));
    await withServer(listen, async (port) => {
      repo.git("remote", "set-url", "origin", `${scheme}://127.0.0.1:${port}/r.git`);
      const { error } = exits(1, await land(repo, { GIT_SSH_COMMAND: "ssh -F /dev/null" })).json;
      assertMatch(error.message, /origin has stalled.* 1 s/);
      // git's helper, or ssh, was ended too.
      await Promise.all(hangUps);
    });
  }, scheme === "ssh" ? needs("ssh") : {});
}

test("ssh gets no terminal and no askpass, although holdfast's session has a terminal", (box) => {
  const repo = withOrigin(box);
  const seen = box.file("seen");
  const ssh = box.script(
    "tools/ssh",
    `(: </dev/tty) && t=tty; echo "$t $SSH_ASKPASS_REQUIRE" >'${seen}'; exit 255`,
  );
  repo.git("config", "core.sshCommand", ssh);
  repo.git("remote", "set-url", "origin", "ssh://127.0.0.1/r.git");
  const onTerminal = (redirect) => {
    repo.run(findTool("script"), ["-qec", `'${BINARY}' land a --push --yes ${redirect}`, "/dev/null"]);
    return box.read("seen");
  };
  assertEquals([onTerminal("</dev/null"), onTerminal("")], [" never\n", "tty \n"]);
}, { ignore: Deno.build.os !== "linux" || !findTool("script") });

/** Lands over git://, after a colleague has pushed a large file. `send` passes on what git's daemon answers. */
async function landThrough(box, repo, send) {
  repo.git("push", "--quiet", "origin", "main");
  box.git("clone", "--quiet", "origin.git", "other");
  box.at("other").commit({ large: randomBytes(700_000) });
  box.at("other").git("push", "--quiet");
  const daemon = ["daemon", "--inetd", "--export-all", "--enable=receive-pack", `--base-path=${box.path}`];
  const served = [];
  const serve = (socket) =>
    served.push((async () => {
      const git = spawn(REAL_GIT, daemon, { env: box.env, stdio: ["pipe", "pipe", "ignore"] });
      const exited = new Promise((done) => git.on("close", done));
      socket.pipe(git.stdin.on("error", () => {}));
      for await (const chunk of git.stdout) await send(socket, chunk);
      socket.end();
      await exited;
    })());
  return await withServer(serve, async (port) => {
    repo.git("remote", "set-url", "origin", `git://127.0.0.1:${port}/origin.git`);
    const result = await land(repo);
    await Promise.all(served);
    return result;
  });
}

test("a transfer that is slow but moves, and a silent pre-push hook, are no stall", async (box) => {
  const repo = withOrigin(box, 3);
  repo.git("config", "core.hooksPath", box.file("hooks"));
  box.script("hooks/pre-push", 'case "$2" in git:*) sleep 4; esac');
  const trickle = (socket, chunk) => {
    socket.write(chunk);
    return new Promise((done) => setTimeout(done, chunk.length / 160));
  };
  exits(0, await landThrough(box, repo, trickle));
  assertEquals(box.at("origin.git").files("main"), ["a", "holdfast.jsonc", "large"]);
});

test("a fetch that was cut off after the commit and before its files is made again", async (box) => {
  const repo = withOrigin(box);
  let sent = 0;
  const cutOff = (socket, chunk) => {
    sent += chunk.length;
    if (sent < 300_000) socket.write(chunk);
    else socket.end();
  };
  assertEquals(exits(1, await landThrough(box, repo, cutOff)).json.error.code, "fetch-failed");
  repo.git("cat-file", "-e", box.at("origin.git").tip("main"));
  repo.git("remote", "set-url", "origin", "../origin.git");
  exits(0, await land(repo));
});

test("a push at which the server's hook hangs is given up, and stays open until the remote is asked", async (box) => {
  const repo = withOrigin(box, 3);
  const origin = box.at("origin.git");
  origin.git("config", "receive.keepAlive", "1");
  origin.script("hooks/pre-receive", 'rm "$0"; exec sleep 300');
  assertMatch(exits(3, await land(repo)).json.error.message, /may have arrived.*has stalled/);
  exits(0, repo.json("resume"));
  assertEquals([origin.files("main"), repo.branches()], [["a", "holdfast.jsonc"], ["main"]]);
});
