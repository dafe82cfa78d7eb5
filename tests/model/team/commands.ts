// holdfast's steps. Each kind gives its arguments, or nothing where the step makes no sense.
// Any step may be `unconfirmed`, which leaves out --yes, and may stand `inLane` and not in the clone's checkout.
// The remedies of its error are followed, unless it `ignoresRemedies`.
import { badFilesOf, cloneFolder, laneFolder } from "./user_steps.ts";
import { cloneOf } from "./world.ts";

/** `await ID` gives the result of a detached landing once its process has ended, and does not wait for a merge. */
export const FUNCTIONS = `id_in() { grep -o '"id": *"[a-z0-9]*"' "$ROOT/$1" | head -n 1 | cut -d'"' -f4; }
await() { holdfast log $1 --follow >/dev/null 2>&1; holdfast wait $1 --timeout 0 --json; }`;

export const lanesOf = (step) => step.lanes ?? [step.lane];
export const cloneOfStep = (step) => cloneOf(lanesOf(step)[0]);
export const folderOf = (step) => step.inLane ? laneFolder(lanesOf(step)[0]) : cloneFolder(cloneOfStep(step));

const targetFlag = (world) => world.config.target ? ["--target", "main"] : [];
const canLand = (world, lane) => world.tipOf(lane) && !world.lanes.get(lane).merge;

function landArgs(world, { lanes, strategy, flags, omitsTarget }) {
  // A landing that is open lends its target to the same `land`.
  const isRepeat = omitsTarget && world.openLandingOf(lanes[0])?.lanes.join() === lanes.join();
  const style = strategy === "merge" ? [] : ["--strategy", strategy];
  return lanes.every((lane) => canLand(world, lane)) &&
    ["land", ...lanes, ...isRepeat ? [] : targetFlag(world), ...style, ...flags];
}

/** How a step names its landing: `by` is "id", "name" for the lane's name, or "place" for standing in the lane. */
function naming(world, { lane, by, inLane }) {
  const landing = world.landingOf(lane);
  if (by === "place") return inLane && [];
  return by === "name" ? world.lanes.has(lane) && [lane] : landing && [`$${landing.variable}`];
}

const ofOpenLanding = (world, step) =>
  world.openLandingOf(step.lane) && naming(world, step) && [step.kind, ...naming(world, step)];

const ARGUMENTS = {
  land: landArgs,
  resume: ofOpenLanding,
  abort: ofOpenLanding,
  wait: (world, step) => naming(world, step) && ["wait", ...naming(world, step), "--timeout", "0"],
  undo(world, { lane, flags }) {
    const landing = world.landingOf(lane);
    return landing?.state === "landed" && ["undo", `$${landing.variable}`, ...flags];
  },
  update: (world, { lane, flags }) => world.tipOf(lane) && ["update", lane, ...targetFlag(world), ...flags],
};

const invocation = (step, args) =>
  ["holdfast", ...args, ...step.unconfirmed ? [] : ["--yes"], "--json"].join(" ");

/** Steps of several commands. `detach` leaves its answers in files, named after its lanes. */
const EPISODES = {
  /** Detaches one landing for each lane. With a check, they are held until all are queued and `aborts` is aborted. */
  detach(world, step) {
    const calls = step.lanes.map((lane) => landArgs(world, { ...step, lanes: [lane] }));
    const isHeld = step.lanes.length > 1 || step.aborts !== undefined;
    if (
      !calls.every(Boolean) ||
      isHeld && (!world.config.check || step.lanes.some((one) => world.openLandingOf(one)))
    ) {
      return null;
    }
    const answer = (lane) => `"$ROOT/answer-${lane}"`;
    const keep = (lane, command) => `${command} >${answer(lane)}; echo $? >"$ROOT/exit-${lane}"`;
    return [
      ...isHeld ? ['touch "$ROOT/hold"'] : [],
      ...step.lanes.map((lane, at) =>
        `${keep(lane, invocation(step, [...calls[at], "--detach"]))}; id_${lane}=$(id_in answer-${lane})`
      ),
      ...step.lanes.includes(step.aborts)
        ? [keep("abort", invocation(step, ["abort", `$id_${step.aborts}`]))]
        : [],
      ...isHeld ? ['rm "$ROOT/hold"'] : [],
      // The first lane may be removed meanwhile.
      `cd "$ROOT/${cloneFolder(cloneOfStep(step))}"`,
      ...step.lanes.map((lane) =>
        `if grep -q '"running"' ${answer(lane)}; then ${keep(lane, `await $id_${lane}`)}; fi`
      ),
    ].join("\n  ");
  },
  /** Lands a branch that is stacked on the lane into that lane, which makes the lane a target for once. */
  stack(world, step) {
    const { lane, number } = step;
    const top = `top${number}`;
    return canLand(world, lane) && !world.isDirty(lane) && !world.openLandingOf(lane) &&
      badFilesOf(world, lane).length === 0 &&
      `git worktree add -q -b ${top} ../${top} ${lane} && (cd ../${top} && new_file new${number} t${number} && commit -m ${top})
  ${invocation(step, ["land", top, "--target", lane, "--no-push"])}`;
  },
};

/** The shell commands of one of holdfast's steps, or nothing. */
export function commandScript(world, step) {
  if (step.inLane && !world.tipOf(lanesOf(step)[0])) return null;
  const args = ARGUMENTS[step.kind]?.(world, step);
  const commands = args ? invocation(step, args) : EPISODES[step.kind]?.(world, step);
  return commands && `(cd ${folderOf(step)} || exit; ${commands})`;
}
