// Plays one sequence in a sandbox. Each step runs as the shell text that a failure's script shows.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { Sandbox } from "../support/sandbox.ts";
import { batchScript, judgeBatch, QUEUE } from "./batch.ts";
import { Fault, scriptHead } from "./fault.ts";
import { generate } from "./generator.ts";
import { judge, verdictOn } from "./oracle.ts";
import { EXPORT, takeSnapshot } from "./snapshot.ts";
import { RepositoryTemplate } from "./template.ts";
import {
  FUNCTIONS,
  HOLDFAST_STEPS,
  invocation,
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
/** A command that loops for ever ends at this limit, and counts as a crash. */
const MOST_CPU_SECONDS = 20;

const jsonOf = (output) => output.startsWith("{") ? JSON.parse(output) : null;
const outcomeOf = ({ code, json }) => json?.error?.code ?? `exit ${code}`;

class BeyondTheModel extends Error {}

export class Template extends RepositoryTemplate {
  constructor(binary) {
    super(binary, { setup: `${FUNCTIONS}\n${SETUP}`, Sequence, generate });
  }

  scriptFor(record) {
    return scriptFor(record);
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
    if (step.kind === "together") return batchScript(this.world, step);
    return HOLDFAST_STEPS[step.kind](this.world, step);
  }

  /** Runs shell commands in the repository, and then takes a snapshot. One shell does both, to save time. */
  async #run(commands, { folderAfter = this.world.repository, variables } = {}) {
    const { box, world } = this;
    const ids = [...world.landings].map(([number, { id }]) => [`landing${number}`, id]);
    const env = { ...Object.fromEntries(ids), ...variables, ROOT: box.path, HOLDFAST: this.binary };
    const script =
      `ulimit -St ${MOST_CPU_SECONDS}\n${FUNCTIONS}\n${KILLED}\n${QUEUE}\nholdfast() { "$HOLDFAST" --yes --json "$@"; }
      { ${commands}\n} >"$ROOT/out" 2>"$ROOT/err"; code=$?; ${EXPORT}; exit $code`;
    const { code, stdout } = await box.at(world.repository).command("/bin/sh", ["-c", script], { env })
      .output();
    const output = box.read("out");
    this.record.script.push(commands);
    world.repository = folderAfter;
    const after = takeSnapshot(box.file(folderAfter), FOLDERS, Buffer.from(stdout), this.commits);
    if (world.hasDoubledByMerge(after)) throw new BeyondTheModel();
    return { code, output, after };
  }

  async #playUser(step, commands) {
    const { world } = this;
    const { after } = await this.#run(
      commands,
      step.kind === "move" ? { folderAfter: `repo${step.number}` } : {},
    );
    const isMoved = [...after.branches].some(([name, tip]) => world.now.branches.get(name) !== tip);
    USER_STEPS[step.kind].note?.(world, step, after);
    noteDiscarded(world, after);
    const mayConflict = ["revert", "rebase", "other-tool", "pull-rebase"].includes(step.kind);
    this.record.outcomes.push(`user ${step.how ?? step.kind}${mayConflict && !isMoved ? ": no effect" : ""}`);
    world.now = after;
  }

  async #playHoldfast(step, args) {
    const { world, record } = this;
    let run = await this.#run(invocation(step, args));
    const atKill = run.code === KILLED_EXIT ? run.after : null;
    if (atKill) {
      record.outcomes.push(`killed ${step.kind}`);
      run = await this.#run(`holdfast ${args}`);
      // The manual's way on after a killed `start`.
      if (run.output.includes('"needs-recovery"')) run = await this.#run(`holdfast ${args} --recover`);
    }
    const json = jsonOf(run.output);
    if (json?.id) record.script.push(`landing${step.number}=$(id_in out)`);
    const { after } = json?.error?.code === "conflict" && run.code === 3
      ? await this.#run(wayOut(step))
      : run;
    record.outcomes.push(`holdfast ${step.kind}: ${outcomeOf({ code: run.code, json })}`);
    if (step.kind === "land" && run.code === 0) {
      record.outcomes.push(...[step.strategy, ...step.flags].map((word) => `landed with ${word}`));
    }
    if (step.kind === "undo" && step.lane && run.code === 0) record.outcomes.push("undid one lane");
    if (step.kind === "verify" || step.kind === "clean") {
      record.outcomes.push(
        ...[...world.lanes.values()].map((lane) => `lane judged: ${describe(lane, world.target)}`),
      );
    }
    judge(world, step, { code: run.code, json, atKill }, after);
    world.now = after;
  }

  async #playBatch(step, commands) {
    const { box, world, record } = this;
    let { after } = await this.#run(commands);
    const results = step.callers.map(({ lanes: [name] }) => ({
      code: Number(box.read(`queue/${name}.exit`)),
      json: jsonOf(box.read(`queue/${name}.out`)),
    }));
    for (const [at, result] of results.entries()) {
      const [name] = step.callers[at].lanes;
      const id = result.json?.id;
      record.outcomes.push(`holdfast land, at once: ${outcomeOf(result)}`);
      if (id) record.script.push(`landing${step.number}${name}=$(id_in queue/${name}.out)`);
      const journal = `${world.repository}/.git/holdfast/landings/closed/${id}.json`;
      if (box.has(journal) && JSON.parse(box.read(journal)).batch) record.outcomes.push("landed in a batch");
      if (outcomeOf(result) !== "conflict") continue;
      const variable = `landing${step.number}${name}`;
      ({ after } = await this.#run(`holdfast abort $${variable}`, { variables: { [variable]: id } }));
    }
    judgeBatch(world, step, results, after);
    world.now = after;
  }

  /** Plays the steps that make sense, up to the first fault. */
  async play(steps) {
    try {
      for (const step of steps) {
        const script = this.scriptOf(step);
        if (!script) continue;
        this.record.steps.push(step);
        if (step.kind in USER_STEPS) await this.#playUser(step, script);
        else if (step.kind === "together") await this.#playBatch(step, script);
        else await this.#playHoldfast(step, script);
      }
    } catch (error) {
      if (error instanceof BeyondTheModel) this.record.outcomes.push("ended early: git doubled a file");
      else this.record.fault = error instanceof Fault ? error : new Fault("the model failed", error.stack);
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

/** A shell script that repeats a record in a new temporary folder. Its last lines show the fault. */
function scriptFor({ script, fault }) {
  const isNeeded = (line) =>
    !line.includes("=$(id_in ") || script.some((other) => other.endsWith(`$${line.split("=")[0]}`));
  const uses = (command) => script.some((line) => line.includes(command));
  return `${scriptHead(fault)}
holdfast() {
  output=$(command "\${HOLDFAST_BINARY:-holdfast}" --yes --json "$@"); code=$?
  echo "$output" | tee "$ROOT/out"; echo "holdfast $*: exit $code" >&2; return $code
}
id_in() { sed -n 's/.*"id": *"\\([^"]*\\)".*/\\1/p' "$ROOT/$1"; }
${[FUNCTIONS, uses("killed ") && KILLED, uses("hold_queue") && QUEUE].filter(Boolean).join("\n")}
${SETUP}

${script.filter(isNeeded).join("\n")}
`;
}
