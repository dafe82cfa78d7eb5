// The family of sequences in which conflicts are resolved and lanes are stacked, in one repository.
//
//   content      the files, two of which have rules
//   version      what a branch is meant to hold, and what a merge must give
//   world        the lanes, their parents, and the open conflict
//   user_steps   what the user does with an editor and plain git
//   commands     holdfast's steps
//   generator    chooses the steps of a seed
//   judges       what each command must have done, and why it may refuse
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { join } from "node:path";
import { Sandbox } from "../../support/sandbox.ts";
import { expect, Fault, scriptHead } from "../fault.ts";
import { ancestry, EXPORT, takeSnapshot } from "../snapshot.ts";
import { RepositoryTemplate } from "../template.ts";
import { COMMANDS } from "./commands.ts";
import { cellsIn, cellsInConflict } from "./content.ts";
import { generate } from "./generator.ts";
import { expectIntact, JUDGES } from "./judges.ts";
import { FUNCTIONS, inLane, SETUP, USER_STEPS } from "./user_steps.ts";
import { BeyondTheModel, LANE_NAMES, World } from "./world.ts";

const FOLDERS = [["main", "."], ...LANE_NAMES.map((name) => [name, `../${name}`])];
/** A command that loops for ever ends at this limit, and counts as a crash. */
const MOST_CPU_SECONDS = 20;

export class MergesTemplate extends RepositoryTemplate {
  constructor(binary) {
    super(binary, { setup: `${FUNCTIONS}\n${SETUP}`, Sequence, generate });
  }

  /** A shell script that repeats a record in a new temporary folder. Its last lines show the fault. */
  scriptFor({ script, fault }) {
    return `${scriptHead(fault)}
holdfast() {
  output=$(command "\${HOLDFAST_BINARY:-holdfast}" --yes --json "$@"); code=$?
  echo "$output" | tee "$ROOT/out"; echo "holdfast $*: exit $code" >&2; return $code
}
answer() { grep -o "\\"$1\\": *\\"[^\\"]*" "$ROOT/out" | head -n 1 | cut -d'"' -f4; }
${FUNCTIONS}
${SETUP}

${script.join("\n")}
`;
  }
}

class Sequence {
  box = new Sandbox();
  commits = new Map();
  /** The ids and folders that commands have answered with, by the names that the script gives them. */
  variables = {};
  /** The steps that ran, their shell commands, and a label for each outcome. */
  record = { steps: [], script: [], outcomes: [], fault: null };

  constructor(template) {
    this.binary = template.binary;
    fs.cpSync(template.box.file("repo"), this.box.file("repo"), { recursive: true });
    this.world = new World(takeSnapshot(this.box.file("repo"), FOLDERS, template.exported, this.commits));
  }

  scriptOf(step) {
    if (step.kind in USER_STEPS) return USER_STEPS[step.kind].script(this.world, step);
    const args = COMMANDS[step.kind](this.world, step);
    return args && (step.inLane ? inLane(step.lane, `holdfast ${args}`) : `holdfast ${args}`);
  }

  /** Runs shell commands in the repository, and then takes a snapshot. One shell does both, to save time. */
  async #run(commands) {
    const { box } = this;
    const env = { ...this.variables, ROOT: box.path, HOLDFAST: this.binary };
    const script =
      `ulimit -St ${MOST_CPU_SECONDS}\n${FUNCTIONS}\nholdfast() { "$HOLDFAST" --yes --json "$@"; }
      { ${commands}\n} >"$ROOT/out" 2>"$ROOT/err"; code=$?; ${EXPORT}; exit $code`;
    this.record.script.push(commands);
    const { code, stdout } = await box.at("repo").command("/bin/sh", ["-c", script], { env }).output();
    const after = takeSnapshot(box.file("repo"), FOLDERS, Buffer.from(stdout), this.commits);
    // A replay leaves the old commits in the lane's reflog, where `undo` finds them.
    const logs = LANE_NAMES.map((name) => `repo/.git/logs/refs/heads/${name}`).filter((log) => box.has(log));
    const logged = logs.flatMap((log) => box.read(log).match(/\b\w{40}\b/g)).flatMap((oid) =>
      this.commits.get(oid) ?? []
    );
    const tokens = [...ancestry(...logged)].flatMap((commit) => commit.tokens ?? []);
    return { code, after: { ...after, recoverable: after.recoverable.union(new Set(tokens)) } };
  }

  /** Gives a value of the last answer a name in the script. */
  #name(variable, key, value) {
    this.variables[variable] = value;
    this.record.script.push(`${variable}=$(answer ${key})`);
    return variable;
  }

  /** Each unmerged file of a checkout, with its three `stages` and the `region` between its markers. */
  #unmergedIn(folder) {
    const { box } = this;
    const listed = box.git("-C", folder, "checkout-index", "--stage=all", "--temp", "--all");
    return listed.split("\n").filter(Boolean).map((line) => {
      const [names, path] = line.split("\t");
      const stages = names.split(" ").map((name) => {
        if (name === ".") throw new BeyondTheModel("a conflict is about a whole file");
        const text = fs.readFileSync(join(folder, name), "utf8");
        fs.rmSync(join(folder, name));
        return cellsIn(path, text);
      });
      if (stages.slice(1).some((cells) => cells.has(`${path} markers`))) {
        throw new BeyondTheModel("a side of a conflict has markers");
      }
      return { path, stages, region: cellsInConflict(path, fs.readFileSync(join(folder, path), "utf8")) };
    });
  }

  async #playUser(step, script) {
    const { world, record } = this;
    const { code, after } = await this.#run(script);
    const staged = world.conflict?.staged;
    USER_STEPS[step.kind].note(world, step, after);
    if (step.kind === "merge" && code !== 0) {
      const files = this.#unmergedIn(this.box.file(step.lane));
      const where = { lane: world.lane(step.lane), folder: `../${step.lane}`, merged: world.target };
      world.conflict = { kind: "merge", ...where, files, chosen: new Set() };
    }
    const isIdle = ["rebase", "squash"].includes(step.kind) &&
      [...after.branches].every(([name, tip]) => world.now.branches.get(name) === tip);
    const detail = step.how ?? (isIdle ? "no effect" : step.kind.endsWith("-merge") && staged);
    record.outcomes.push(`user ${step.kind}${detail ? `: ${detail}` : ""}`);
    world.now = after;
  }

  async #playHoldfast(step, script, undoable) {
    const { box, world, record } = this;
    const { code, after } = await this.#run(script);
    const output = box.read("out");
    const json = output.startsWith("{") && JSON.parse(output);
    expect(json && [0, 1, 3, 4].includes(code), `${step.kind} crashed`, `exit ${code}: ${box.read("err")}`);
    const variable = json.id && this.#name(`id${step.number}`, "id", json.id);
    const path = json.error?.code === "conflict" && json.conflict?.worktree;
    const unmerged = path
      ? { folder: `$${this.#name(`folder${step.number}`, "worktree", path)}`, files: this.#unmergedIn(path) }
      : { files: [] };

    const depth = step.kind === "land" ? world.parentsOf(world.lane(step.lane).version).length : 0;
    const { conflict } = world;
    record.outcomes.push(
      `holdfast ${step.kind}${conflict?.staged ? ` (${conflict.staged})` : ""}: ${
        json.error?.code ?? `exit ${code}`
      }`,
      ...new Set(code === 0 ? json.resolutions?.map(({ by }) => `resolved by ${by}`) : []),
      ...code === 0 && depth > 0 ? [`landed a stack of ${depth + 1}`] : [],
      ...code === 0 && json.mode === "rebase" ? ["replayed a lane"] : [],
    );
    const call = { step, code, json, variable, unmerged };
    JUDGES[step.kind](world, call, after, undoable);
    if (conflict && world.conflict === conflict) conflict.wasRefused = true;
    expectIntact(world, call, after);
    world.now = after;
  }

  /** Plays the steps that make sense, up to the first fault. */
  async play(steps) {
    const { world, record } = this;
    try {
      for (const step of steps) {
        const script = this.scriptOf(step);
        if (!script) continue;
        record.steps.push(step);
        const { undoable } = world;
        world.undoable = undefined;
        await (step.kind in USER_STEPS
          ? this.#playUser(step, script)
          : this.#playHoldfast(step, script, undoable));
      }
    } catch (error) {
      if (error instanceof BeyondTheModel) record.outcomes.push(`ended early: ${error.message}`);
      else record.fault = error instanceof Fault ? error : new Fault("the model failed", error.stack);
    } finally {
      this.box.dispose();
    }
    return record;
  }
}
