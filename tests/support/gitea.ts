// A real Gitea on the loopback address, with one user.
import { assert } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import { findTool, GIVE_UP_SECONDS } from "./sandbox.ts";

export const USER = "tester";
export const PASSWORD = "correct-horse-battery";
/** Gitea refuses to run as root. */
const NOBODY = Deno.uid() === 0 ? { uid: 65534, gid: 65534 } : {};

function run(program, args, options = {}) {
  const { success, stdout, stderr } = new Deno.Command(program, { args, ...options }).outputSync();
  assert(
    success,
    `${program} ${args.join(" ")}:\n${new TextDecoder().decode(stdout)}${new TextDecoder().decode(stderr)}`,
  );
}

function findOrInstall(folder) {
  const found = findTool("gitea");
  if (found) return found;
  assert(findTool("micromamba"), "Put gitea on the PATH, or micromamba to install it with.");
  const prefix = join(folder, "program");
  run("micromamba", [
    "create",
    "-y",
    "-q",
    "-p",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    "gitea>=1.25",
  ]);
  return join(prefix, "bin/gitea");
}

function freePort() {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  listener.close();
  return listener.addr.port;
}

const settings = (home, port) =>
  `WORK_PATH = ${home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
`;

/** Repeats `attempt` until it returns something true. Gitea starts, and examines requests, in the background. */
export async function eventually(what, attempt) {
  for (const deadline = Date.now() + GIVE_UP_SECONDS * 1000; !await attempt();) {
    assert(Date.now() < deadline, `Gave up waiting for ${what}.`);
    await new Promise((done) => setTimeout(done, 250));
  }
}

/** Runs `body` with `{ address, api }`. */
export async function withGitea(body) {
  // Not under TMPDIR, which another user may be unable to enter.
  const folder = Deno.makeTempDirSync({ dir: "/tmp", prefix: "holdfast-gitea-" });
  let server;
  try {
    const program = findOrInstall(folder);
    const home = join(folder, "home");
    const config = join(home, "app.ini");
    const port = freePort();
    fs.chmodSync(folder, 0o755);
    fs.mkdirSync(home);
    fs.writeFileSync(config, settings(home, port));
    if (NOBODY.uid) { for (const path of [home, config]) fs.chownSync(path, NOBODY.uid, NOBODY.gid); }
    const env = { PATH: Deno.env.get("PATH"), HOME: home, USER: "nobody" };
    const options = { ...NOBODY, cwd: home, clearEnv: true, env };
    const account = ["--username", USER, "--password", PASSWORD, "--email", "tester@example.com"];
    run(program, ["migrate", "-c", config], options);
    run(
      program,
      ["admin", "user", "create", "-c", config, ...account, "--must-change-password=false"],
      options,
    );
    server = new Deno.Command(program, { args: ["web", "-c", config], ...options, stdout: "null" }).spawn();

    const address = `http://127.0.0.1:${port}`;
    const api = async (method, path, data) => {
      const response = await fetch(`${address}/api/v1${path}`, {
        method,
        headers: {
          authorization: `Basic ${btoa(`${USER}:${PASSWORD}`)}`,
          "content-type": "application/json",
        },
        body: data && JSON.stringify(data),
      });
      const text = await response.text();
      return { ok: response.ok, text, json: text ? JSON.parse(text) : null };
    };
    let hasEnded = false;
    server.status.then(() => hasEnded = true);
    await eventually("Gitea to start", () => {
      assert(!hasEnded, "Gitea has ended.");
      return api("GET", "/version").then(({ ok }) => ok, () => false);
    });
    await body({ address, api });
  } finally {
    await server?.[Symbol.asyncDispose]();
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
