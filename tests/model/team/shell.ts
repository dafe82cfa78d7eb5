// Runs a sequence's shell commands in its sandbox, keeps them as a script, and reads the repositories after each.
import fs from "node:fs";
import { Sandbox } from "../../support/sandbox.ts";
import { changedPaths } from "../../support/unconfirmed.ts";
import { EXPORT, takeSnapshot } from "../snapshot.ts";
import { FUNCTIONS as COMMAND_FUNCTIONS } from "./commands.ts";
import { cloneFolder, FUNCTIONS as USER_FUNCTIONS } from "./user_steps.ts";
import { CLONES, LANE_NAMES } from "./world.ts";

export const FUNCTIONS = `${USER_FUNCTIONS}\n${COMMAND_FUNCTIONS}`;

/** A command that hangs is ended after this long, and counts as a crash. */
const MOST_SECONDS = 60;

const gitFolder = (at) => at === "origin" ? "origin.git" : cloneFolder(at);
export const jsonOf = (text) => text.startsWith("{") ? JSON.parse(text) : null;

export class Shell {
  box = new Sandbox();
  /** The commands so far. An id stands as its variable, and the sandbox as $ROOT, so that they can be run again. */
  script = [];
  #variables = new Map();
  #commits = new Map();
  #snapshots = {};

  constructor(binary) {
    this.binary = binary;
  }

  /** Gives a landing's id a variable, unless it has one. `file` holds the answer that names the id. */
  variableFor(id, name, file) {
    if (!this.#variables.has(id)) {
      this.#variables.set(id, name);
      this.script.push(`${name}=$(id_in ${file})`);
    }
    return this.#variables.get(id);
  }

  /** Runs commands in the sandbox's root. They may change the remote, and `clone` or else any clone. */
  async run(commands, clone) {
    const { box } = this;
    const variables = [...this.#variables];
    this.script.push(
      variables.reduce((text, [id, name]) => text.replaceAll(id, `\${${name}}`), commands).replaceAll(
        box.path,
        "$ROOT",
      ),
    );
    const read = ["origin", ...clone ? [clone] : CLONES];
    const script = [
      FUNCTIONS,
      `holdfast() { timeout ${MOST_SECONDS} "$HOLDFAST" "$@"; }`,
      ...variables.map(([id, name]) => `${name}=${id}`),
      `{ ${commands}\n} >out 2>err; code=$?`,
      ...read.map((at) => `${EXPORT.replace("git", `git -C ${gitFolder(at)}`)} >tmp/${at}.export`),
      "exit $code",
    ].join("\n");
    const { code } = await box.command("/bin/sh", ["-c", script], {
      env: { ROOT: box.path, HOLDFAST: this.binary },
    }).output();
    this.#snapshots = { ...this.#snapshots, ...Object.fromEntries(read.map((at) => [at, this.#read(at)])) };
    return { code, json: jsonOf(box.read("out")), stderr: box.read("err"), after: this.#snapshots };
  }

  #read(at) {
    const folders = at === "origin"
      ? []
      : [["main", "."], ...LANE_NAMES[at].map((lane) => [lane, `../${lane}`])];
    const exported = fs.readFileSync(this.box.file(`tmp/${at}.export`));
    return takeSnapshot(this.box.file(gitFolder(at)), folders, exported, this.#commits);
  }

  /** The files of the clone, its lanes and the remote, by content. */
  files(clone) {
    return { ...this.box.snapshot(clone), ...this.box.snapshot("origin.git") };
  }

  changedSince(before, clone) {
    return changedPaths(before, this.files(clone));
  }

  /** Runs `action` on copies of the clone and the remote, and then puts the originals back. A fault keeps its script. */
  async inCopy(clone, action) {
    const { box } = this;
    const [length, snapshots] = [this.script.length, this.#snapshots];
    await box.command("/bin/sh", ["-ec", `mv ${clone} origin.git tmp; cp -a tmp/${clone} tmp/origin.git .`])
      .output();
    const result = await action();
    for (const name of [clone, "origin.git"]) {
      fs.rmSync(box.file(name), { recursive: true, maxRetries: 3 });
      fs.renameSync(box.file(`tmp/${name}`), box.file(name));
    }
    this.script.length = length;
    this.#snapshots = snapshots;
    return result;
  }
}
