// The team's family of sequences: two clones and a remote, with pushes, pull requests, detached landings and refusals.
//
//   world        the lanes and landings, and what each clone has seen of the remote
//   user_steps   what people, the forge and an admin do with plain git
//   commands     holdfast's steps
//   generator    chooses the steps of a seed
//   shell        runs a step, and reads the repositories
//   invariants   what holds after any command
//   judges, reasons   what each command must have done, and why it may refuse
//   remedies, preparation   follow each printed remedy, after what its message asks for
//
// A new kind of step needs its script, a weight in the generator, and a judge if it is holdfast's.
import fs from "node:fs";
import { exits, Sandbox } from "../../support/sandbox.ts";
import { expect, expectNone, Fault, scriptHead } from "../fault.ts";
import { cloneOfStep, commandScript, lanesOf } from "./commands.ts";
import { generate } from "./generator.ts";
import { expectInvariants, movedBranches } from "./invariants.ts";
import { JUDGES } from "./judges.ts";
import { followRemedies } from "./remedies.ts";
import { FUNCTIONS, jsonOf, Shell } from "./shell.ts";
import { SETUP, USER_STEPS } from "./user_steps.ts";
import { cloneOf, CLONES, World } from "./world.ts";

const scriptOf = (world, step) =>
  step.kind in USER_STEPS ? USER_STEPS[step.kind].script(world, step) : commandScript(world, step);

async function playUser(shell, world, step, script) {
  const { code, after } = await shell.run(script, step.clone ?? (step.lane && cloneOf(step.lane)));
  USER_STEPS[step.kind].note?.(world, step, after);
  world.moveTo(after);
  return [`user ${[step.kind, step.how].join(" ").trim()}${code === 0 ? "" : ": no effect"}`];
}

/** The calls of a step. Only `detach` has several, and leaves their answers in files. */
function callsOf(shell, world, step, script, result) {
  const lanes = lanesOf(step);
  const answerIn = (name) => ({
    code: Number(shell.box.read(`exit-${name}`)),
    json: jsonOf(shell.box.read(`answer-${name}`)),
  });
  const calls = step.kind !== "detach" ? [{ ...result, lanes, file: "out" }] : lanes.map((lane) => ({
    ...answerIn(lane),
    lanes: [lane],
    file: `answer-${lane}`,
    others: lanes.filter((other) => other !== lane).map((other) => world.tipOf(other)),
    aborted: step.aborts === lane && answerIn("abort").code === 0,
  }));
  const allowsRewound = step.flags?.includes("--allow-rewound") ||
    lanes.some((lane) => world.openLandingOf(lane)?.allowsRewound);
  return calls.map((call) => {
    const variable = call.json?.id &&
      shell.variableFor(call.json.id, `landing${step.number}${call.lanes[0]}`, call.file);
    // Exit 4 is judged as exit 0, for the work that the landing claimed.
    const exit = call.code === 4 ? { code: 0, hasLeftOut: true } : {};
    return {
      ...call,
      ...exit,
      step,
      script,
      name: step.kind,
      clone: cloneOfStep(step),
      allowsRewound,
      variable,
    };
  });
}

async function playCommand(shell, world, step, script) {
  const clone = cloneOfStep(step);
  const files = step.unconfirmed && shell.files(clone);
  const { after, ...result } = await shell.run(script, clone);
  const calls = callsOf(shell, world, step, script, result);
  const [first] = calls;
  for (const { code, json } of calls) {
    expect(json && [0, 1, 3].includes(code), `${step.kind} crashed`, `exit ${code}: ${result.stderr}`);
  }
  const moved = [clone, "origin"].flatMap((at) => movedBranches(world.now[at], after[at]));

  // An abort before the target has moved has nothing to ask.
  if (step.unconfirmed && (first.code !== 0 || moved.length > 0 && step.kind !== "abort")) {
    expectNone(shell.changedSince(files, clone), `${step.kind} wrote before the confirmation`);
  }
  // A `land` finishes its lanes' merged request before it turns to their later work, and must then say so.
  const hasFinishedFirst = first.lanes.flatMap((lane) => world.openLandingOf(lane) ?? []).some((landing) =>
    world.isMerged(landing) &&
    first.json.error?.message.startsWith(`Landing ${landing.id} was finished first`)
  );
  if (calls.every(({ code }) => code === 1) && step.kind !== "stack" && !hasFinishedFirst) {
    expectNone(moved, `${step.kind} refused, and moved a branch`);
  }
  expectInvariants(world, first, after);
  const hasAsked = ({ json }) => step.unconfirmed && json.error?.code === "needs-confirmation";
  for (const call of calls) if (!hasAsked(call)) JUDGES[step.kind](world, call, after);
  world.moveTo(after);

  const label = `holdfast ${step.kind}${step.unconfirmed ? " without --yes" : ""}`;
  const outcomes = calls.map(({ code, json }) =>
    `${label}: ${json.error?.code ?? `exit ${code}`}${
      code === 0 && json.pushed ? json.pullRequest ? ", merged" : ", pushed" : ""
    }`
  );
  // Another caller's landing may have outdated a remedy, and so may all that came since an old refusal.
  const isCurrent = calls.length === 1 && !first.aborted && !(step.kind === "wait" && first.code === 1);
  return first.json.error && isCurrent && !step.ignoresRemedies
    ? [...outcomes, ...await followRemedies(shell, world, first)]
    : outcomes;
}

/** The first repositories, made once and copied for each sequence. */
export class TeamTemplate {
  constructor(binary) {
    this.binary = binary;
    this.box = new Sandbox();
    exits(0, this.box.run("/bin/sh", ["-ec", `${FUNCTIONS}\n${SETUP}`], { env: { ROOT: this.box.path } }));
  }

  playSeed(seed) {
    return this.#play((world) => generate(seed, world, (step) => scriptOf(world, step)));
  }

  playSteps(steps) {
    return this.#play(() => steps);
  }

  /** Plays the steps that make sense, up to the first fault. */
  async #play(stepsIn) {
    const shell = new Shell(this.binary);
    const record = { steps: [], script: shell.script, outcomes: [], fault: null };
    try {
      for (const name of [...CLONES, "forge", "origin.git"]) {
        fs.cpSync(this.box.file(name), shell.box.file(name), { recursive: true });
      }
      const world = new World((await shell.run(":")).after);
      shell.script.pop();
      for (const step of stepsIn(world)) {
        const script = scriptOf(world, step);
        if (!script) continue;
        record.steps.push(step);
        record.outcomes.push(
          ...await (step.kind in USER_STEPS ? playUser : playCommand)(shell, world, step, script),
        );
      }
    } catch (error) {
      record.fault = error instanceof Fault ? error : new Fault("the model failed", error.stack);
    } finally {
      shell.box.dispose();
    }
    return record;
  }

  /** A shell script that repeats a record in a new temporary folder. Its last lines show the fault. */
  scriptFor({ script, fault }) {
    return `${scriptHead(fault)}
export ROOT
holdfast() {
  output=$(command "\${HOLDFAST_BINARY:-holdfast}" "$@"); code=$?
  echo "$output" | tee "$ROOT/out"; echo "holdfast $*: exit $code" >&2; return $code
}
${FUNCTIONS}
${SETUP}

${script.join("\n")}
`;
  }

  [Symbol.dispose]() {
    this.box.dispose();
  }
}
