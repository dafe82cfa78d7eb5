// A temp folder with a sealed environment, real git, and the compiled binary.
import { assert, assertEquals } from "@std/assert";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { alsoUnconfirmed } from "./unconfirmed.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = Deno.env.get("HOLDFAST_BINARY") ?? join(ROOT, "dist/holdfast");
const PATH = Deno.env.get("PATH");
export const REAL_GIT = findTool("git");
export const STRATEGIES = ["merge", "squash", "rebase"];

/** Set by `deno task test:quick`, which ignores each test with a sandbox that is not a `test.quick`. */
export const IS_QUICK = Deno.env.has("HOLDFAST_QUICK");
/** A wait ends at an event. This limit only keeps a test that has already failed from hanging. */
export const GIVE_UP_SECONDS = 300;

export function findTool(name) {
  return PATH.split(":").map((folder) => join(folder, name)).find(fs.existsSync);
}

const text = (bytes) => new TextDecoder().decode(bytes);

function resultOf({ code, signal, stdout, stderr }) {
  return {
    code,
    signal,
    stdout: text(stdout),
    stderr: text(stderr),
    get json() {
      return JSON.parse(this.stdout);
    },
  };
}

/** Asserts the exit code, showing the output if it is another. Returns the result. */
export function exits(code, result) {
  assertEquals(result.code, code, `exit ${result.code}, not ${code}:\n${result.stderr}${result.stdout}`);
  return result;
}

export async function until(condition, what = "the condition") {
  for (const deadline = Date.now() + GIVE_UP_SECONDS * 1000; !condition();) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
    await new Promise((done) => setTimeout(done, 10));
  }
}

/** Shell code that waits until a file exists. */
export const untilExists = (path) => `until [ -e '${path}' ]; do sleep 0.02; done`;

/** A folder in a sandbox: a repository, a worktree, or just a folder. */
export class Folder {
  constructor(sandbox, path) {
    this.sandbox = sandbox;
    this.path = path;
  }

  at(relative) {
    return new Folder(this.sandbox, this.file(relative));
  }

  file(relative) {
    return join(this.path, relative);
  }

  command(program, args, { env, ...options } = {}) {
    const piped = { stdin: "null", stdout: "piped", stderr: "piped" };
    const sealed = { clearEnv: true, env: { ...this.sandbox.env, ...env } };
    if (args.includes("--detach")) this.sandbox.hasDetached ||= program !== REAL_GIT;
    return new Deno.Command(program, { args, cwd: this.path, ...piped, ...sealed, ...options });
  }

  run(program, args, options) {
    const run = (words) => resultOf(this.command(program, words, options).outputSync());
    return program === BINARY ? alsoUnconfirmed(this.sandbox, args, run) : run(args);
  }

  /** Starts a program without waiting: `{ child, done }`. */
  spawn(program, args, options) {
    const child = this.command(program, args, options).spawn();
    this.sandbox.spawned++;
    return { child, done: child.output().then(resultOf).finally(() => this.sandbox.spawned--) };
  }

  holdfast(...args) {
    return this.run(this.sandbox.binary, args);
  }

  /** holdfast with `--yes --json`. */
  json(...args) {
    return this.holdfast("--yes", "--json", ...args);
  }

  tryGit(...args) {
    return this.run(REAL_GIT, args);
  }

  git(...args) {
    return exits(0, this.tryGit(...args)).stdout.replace(/\n$/, "");
  }

  sh(script) {
    return exits(0, this.run("/bin/sh", ["-ec", script])).stdout.replace(/\n$/, "");
  }

  /** Writes files; null deletes one. */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      if (content === null) fs.rmSync(this.file(name), { recursive: true });
      else {
        fs.mkdirSync(dirname(this.file(name)), { recursive: true });
        fs.writeFileSync(this.file(name), content);
      }
    }
    return this;
  }

  script(name, body) {
    this.write({ [name]: `#!/bin/sh\n${body}\n` });
    fs.chmodSync(this.file(name), 0o755);
    return this.file(name);
  }

  read(name) {
    return fs.readFileSync(this.file(name), "utf8");
  }

  has(name = "") {
    return fs.lstatSync(this.file(name), { throwIfNoEntry: false }) !== undefined;
  }

  commit(files, message = `change ${Object.keys(files).join(", ")}`) {
    this.write(files);
    this.git("add", "--all");
    this.git("commit", "--quiet", "--allow-empty", "--message", message);
    return this.tip("HEAD");
  }

  tip(revision) {
    return this.git("rev-parse", "--verify", "--end-of-options", revision);
  }

  show(revision, path) {
    return exits(0, this.tryGit("cat-file", "blob", `${revision}:${path}`)).stdout;
  }

  files(revision) {
    return this.git("ls-tree", "-r", "-z", "--name-only", revision).split("\0").slice(0, -1);
  }

  branches() {
    return this.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n").filter(Boolean);
  }

  status() {
    return this.git("--no-optional-locks", "status", "--porcelain", "--untracked-files=all");
  }

  /** A branch in a worktree of its own, with one commit if `files` are given. */
  lane(name, files, from = "main") {
    const lane = this.sandbox.at(`lanes/${name.replaceAll("/", "-")}`);
    this.git("worktree", "add", "--quiet", "-b", name, lane.path, from);
    if (files) lane.commit(files, `work of ${name}`);
    return lane;
  }

  /** A branch without a worktree, with one commit for each set of files. Returns its tip. */
  branch(name, commits, from = "main") {
    const lane = this.lane(name, null, from);
    for (const files of [commits].flat()) lane.commit(files, `work of ${name}`);
    const tip = lane.tip("HEAD");
    this.git("worktree", "remove", "--force", lane.path);
    return tip;
  }
}

/** What a refusal may leave behind. */
const EXCEPTED =
  /(^|\/)objects(\/|$)|\/holdfast\/(locks|logs|checks|setups|ports\.json)(\/|$)|\.holdfast\/check-|^(tools|tmp)(\/|$)/;

export class Sandbox extends Folder {
  /** How many programs that `spawn` started are still running. */
  spawned = 0;
  hasDetached = false;
  /** The git shim that the test has set last: `{ pattern, mayMiss, hasFired }`. */
  #shim = null;

  constructor() {
    super(null, fs.realpathSync(Deno.makeTempDirSync({ prefix: "holdfast-test-" })));
    this.sandbox = this;
    /** The program that `holdfast` and `json` run. */
    this.binary = BINARY;
    this.env = {
      PATH: `${this.file("tools/bin")}:${PATH}`,
      HOME: this.file("home"),
      TMPDIR: this.file("tmp"),
      GIT_CONFIG_NOSYSTEM: "1",
      LC_ALL: "C",
    };
    this.write({
      "home/.gitconfig": "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n" +
        '[gc]\nauto = 0\n[maintenance]\nauto = false\n[protocol "file"]\nallow = always\n',
      "tmp/.keep": "",
    });
  }

  /** A repository whose main has one commit. */
  repo(name = "repo", files = { "README.md": "read me\n" }, ...initFlags) {
    this.git("init", "--quiet", "--template=", ...initFlags, name);
    const repo = this.at(name);
    repo.commit(files, "first");
    return repo;
  }

  /**
   * Runs a shell snippet once, before or after the first of holdfast's git calls whose arguments match the
   * shell pattern. Real git still does all the work. In the snippet, `$PPID` is holdfast.
   * The test fails if no call has matched by its end, or by the next shim, unless the shim `mayMiss`.
   * Returns a function that says whether a call has matched.
   */
  onGitCall(pattern, snippet, when = "before", { mayMiss = false } = {}) {
    this.assertShimFired();
    const fired = this.file("tools/fired");
    fs.rmSync(fired, { force: true, recursive: true });
    this.#shim = { pattern, mayMiss, hasFired: () => fs.existsSync(fired) };
    const act = `(export PATH='${PATH}'; unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_TRACE2_EVENT\n` +
      `${snippet}\n) </dev/null >&2`;
    const run = when === "before" ? act : `'${REAL_GIT}' "$@"; code=$?\n${act}\nexit $code`;
    const hit = `if mkdir '${fired}' 2>/dev/null; then\n${run}\nfi`;
    this.script("tools/bin/git", `case "$*" in ${pattern})\n${hit}\n;; esac\nexec '${REAL_GIT}' "$@"`);
    return this.#shim.hasFired;
  }

  assertShimFired() {
    const shim = this.#shim;
    assert(
      !shim || shim.mayMiss || shim.hasFired(),
      `No git call matched the shim's pattern ${shim?.pattern}.`,
    );
  }

  /** Whether a command can be run once more: no other process may be at work, and no git shim lies in wait. */
  isAtRest() {
    const isShimSet = this.has("tools/bin/git") && !this.#shim?.hasFired();
    return this.spawned === 0 && !this.hasDetached && !isShimSet;
  }

  /** Kills holdfast at a git call: `before` it, so that it never runs, or `after` it. */
  killAtGitCall(pattern, when = "after", options = {}) {
    return this.onGitCall(pattern, `kill -9 $PPID${when === "before" ? " $$" : ""}`, when, options);
  }

  /** Every ref, index, file and journal in the sandbox, or in one of its folders, by content. */
  snapshot(root = "") {
    const found = {};
    const visit = (folder) => {
      for (const entry of fs.readdirSync(this.file(folder), { withFileTypes: true })) {
        const name = join(folder, entry.name);
        const path = this.file(name);
        if (EXCEPTED.test(name)) continue;
        if (name.includes("\ufffd")) found[name] = "a name that is not UTF-8, which Deno cannot open";
        else if (entry.isDirectory()) visit(name);
        else if (entry.isSymbolicLink()) found[name] = `-> ${fs.readlinkSync(path)}`;
        else if (entry.isFile()) found[name] = createHash("sha1").update(fs.readFileSync(path)).digest("hex");
      }
    };
    visit(root);
    return found;
  }

  /** Runs `action`, asserts that it changed nothing, and returns its result. */
  unchangedBy(action) {
    const before = this.snapshot();
    const result = action();
    assertEquals(this.snapshot(), before, `something changed:\n${result?.stderr ?? ""}`);
    return result;
  }

  dispose() {
    fs.rmSync(this.path, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** A test with a sandbox of its own. */
export function test(name, body, { quick = false, ...options } = {}) {
  Deno.test({ name, ...options, ignore: options.ignore || IS_QUICK && !quick }, async () => {
    const sandbox = new Sandbox();
    try {
      await body(sandbox);
      sandbox.assertShimFired();
    } finally {
      sandbox.dispose();
    }
  });
}

/** A test that `deno task test:quick` runs too. It is short, and covers a main path of its file's subject. */
test.quick = (name, body, options) => test(name, body, { ...options, quick: true });
