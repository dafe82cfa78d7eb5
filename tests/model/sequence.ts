// Plays one sequence in a sandbox. Each step runs as the shell text that a failure's script shows.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { exits, Sandbox } from "../support/sandbox.ts";
import { generate } from "./generator.ts";
import { Fault, judge, verdictOn } from "./oracle.ts";
import { EXPORT, takeSnapshot } from "./snapshot.ts";
import {
  FUNCTIONS,
  HOLDFAST_STEPS,
  KILLED,
  LANE_FOLDERS,
  noteDiscarded,
  SETUP,
  USER_STEPS,
  wayOut,
} from "./steps.ts";
import { World } from "./world.ts";

const FOLDERS = new Map([["main", "."], ...Object.entries(LANE_FOLDERS)]);
const KILLED_EXIT = 137;

/** The first repository, made once and copied for each sequence. */
export class Template {
  constructor(binary) {
    this.binary = binary;
    this.box = new Sandbox();
    exits(0, this.box.run("/bin/sh", ["-ec", `${FUNCTIONS}\n${SETUP}\n${EXPORT} >../export`]));
    this.exported = fs.readFileSync(this.box.file("export"));
  }

  [Symbol.dispose]() {
    this.box.dispose();
  }
}

class Sequence {
  box = new Sandbox();
  commits = new Map();
  /** The steps that ran, their shell commands, and a label for each outcome. */
  record = { steps: [], script: [], outcomes: [], fault: null };

  constructor(template) {
    this.binary = template.binary;
    fs.cpSync(template.box.file("repo"), this.box.file("repo"), { recursive: true });
    this.world = new World(takeSnapshot(this.box.file("repo"), FOLDERS, template.exported, this.commits));
  }

  scriptOf(step) {
    if (step.kind in USER_STEPS) return USER_STEPS[step.kind].script(this.world, step);
    return HOLDFAST_STEPS[step.kind](this.world, step);
  }

  /** Runs shell commands in the repository, and then takes a snapshot. One shell does both, to save time. */
  async #run(commands, folderAfter = this.world.repository) {
    const { box, world } = this;
    const ids = [...world.landings].map(([number, { id }]) => [`landing${number}`, id]);
    const env = { ...Object.fromEntries(ids), ROOT: box.path, HOLDFAST: this.binary };
    const script = `${FUNCTIONS}\n${KILLED}\nholdfast() { "$HOLDFAST" --yes --json "$@"; }
      { ${commands}\n} >"$ROOT/out" 2>"$ROOT/err"; code=$?; ${EXPORT}; exit $code`;
    const { code, stdout } = await box.at(world.repository).command("/bin/sh", ["-c", script], { env })
      .output();
    const output = box.read("out");
    this.record.script.push(commands);
    world.repository = folderAfter;
    const after = takeSnapshot(box.file(folderAfter), FOLDERS, Buffer.from(stdout), this.commits);
    return { code, output, after };
  }

  async #playUser(step, commands) {
    const { world } = this;
    const { after } = await this.#run(commands, step.kind === "move" ? `repo${step.number}` : undefined);
    const isMoved = [...after.branches].some(([name, tip]) => world.now.branches.get(name) !== tip);
    USER_STEPS[step.kind].note?.(world, step, after);
    noteDiscarded(world, after);
    const mayConflict = ["revert", "rebase", "other-tool", "pull-rebase"].includes(step.kind);
    this.record.outcomes.push(`user ${step.how ?? step.kind}${mayConflict && !isMoved ? ": no effect" : ""}`);
    world.now = after;
  }

  async #playHoldfast(step, args) {
    const { world, record } = this;
    const { kill } = step;
    let run = await this.#run(
      kill ? `killed ${kill.when} ${kill.call} '${kill.pattern}' ${args}` : `holdfast ${args}`,
    );
    const atKill = run.code === KILLED_EXIT ? run.after : null;
    if (atKill) {
      record.outcomes.push(`killed ${step.kind}`);
      run = await this.#run(`holdfast ${args}`);
      // The manual's way on after a killed `start`.
      if (run.output.includes('"needs-recovery"')) run = await this.#run(`holdfast ${args} --recover`);
    }
    const json = run.output.startsWith("{") ? JSON.parse(run.output) : null;
    if (json?.id) record.script.push(`landing${step.number}=$(last_id)`);
    const { after } = json?.error?.code === "conflict" && run.code === 3
      ? await this.#run(wayOut(step))
      : run;
    record.outcomes.push(`holdfast ${step.kind}: ${json?.error?.code ?? `exit ${run.code}`}`);
    if (step.kind === "land" && run.code === 0) {
      record.outcomes.push(...[step.strategy, ...step.flags].map((word) => `landed with ${word}`));
    }
    if (step.kind === "verify" || step.kind === "clean") {
      record.outcomes.push(
        ...[...world.lanes.values()].map((lane) => `lane judged: ${describe(lane, world.target)}`),
      );
    }
    judge(world, step, { code: run.code, json, atKill }, after);
    world.now = after;
  }

  /** Plays the steps that make sense, up to the first fault. */
  async play(steps) {
    try {
      for (const step of steps) {
        const script = this.scriptOf(step);
        if (!script) continue;
        this.record.steps.push(step);
        await (step.kind in USER_STEPS ? this.#playUser(step, script) : this.#playHoldfast(step, script));
      }
    } catch (error) {
      this.record.fault = error instanceof Fault ? error : new Fault("the model failed", error.stack);
    } finally {
      this.box.dispose();
    }
    return this.record;
  }
}

function describe(lane, target) {
  const verdict = verdictOn(lane, target);
  if (verdict === "missing") return lane.standing(target).lost.length > 0 ? "lost" : "not landed";
  return lane.touched.size === 0 ? "no work" : verdict;
}

export function playSeed(template, seed) {
  const sequence = new Sequence(template);
  return sequence.play(generate(seed, sequence.world, (step) => sequence.scriptOf(step)));
}

export function playSteps(template, steps) {
  return new Sequence(template).play(steps);
}

/** A shell script that repeats a record in a new temporary folder. Its last lines show the fault. */
export function scriptFor({ script, fault }) {
  const isNeeded = (line) =>
    !line.endsWith("=$(last_id)") || script.some((other) => other.endsWith(`$${line.split("=")[0]}`));
  return `#!/bin/sh
# ${fault.message.replaceAll("\n", "\n# ")}
ROOT=$(mktemp -d) && cd "$ROOT" || exit
export HOME="$ROOT" GIT_CONFIG_NOSYSTEM=1
git config --global user.name Test && git config --global user.email test@example.com
holdfast() { "\${HOLDFAST_BINARY:-holdfast}" --yes --json "$@" >"$ROOT/out"; echo "holdfast $*: exit $?"; cat "$ROOT/out"; }
last_id() { sed -n 's/.*"id": *"\\([^"]*\\)".*/\\1/p' "$ROOT/out"; }
${FUNCTIONS}${script.some((line) => line.startsWith("killed")) ? `\n${KILLED}` : ""}
${SETUP}

${script.filter(isNeeded).join("\n")}
`;
}
