// holdfast's steps. Each kind gives its arguments, or nothing where the step makes no sense.
import { canStart, laneAtEase } from "./user_steps.ts";

/** While a landing waits for its lane to be updated, the user goes on with that lane. */
const isInTurn = ({ stop }, name) => !stop || stop.lane.name === name;

export const COMMANDS = {
  start: (world, step) =>
    canStart(world, step) &&
    `start ${step.lane} --path ../${step.lane}${step.base === "main" ? "" : ` --base ${step.base}`}`,
  land: (world, { lane, strategy }) =>
    !world.conflict && world.lane(lane) && isInTurn(world, lane) && `land ${lane} --strategy ${strategy}`,
  resume: ({ conflict }) => conflict?.kind === "land" && conflict.staged && `resume $${conflict.variable}`,
  abort({ conflict, stop }) {
    const landing = conflict ? conflict.kind === "land" && conflict : stop;
    return landing && `abort $${landing.variable}`;
  },
  update(world, { lane: name, flags }) {
    const lane = isInTurn(world, name) && laneAtEase(world, name);
    if (!lane || world.chainOf(lane.version).some(({ lane }) => lane.version.hasMarkers)) return null;
    const isOrphan = world.parentsOf(lane.version)[0]?.lane.fate === "dropped";
    const isForOrphan = flags.includes("--adopt") || flags.includes("--without-parent");
    return (isOrphan || !isForOrphan) && ["update", name, ...flags].join(" ");
  },
  /** The same `update` again, once its conflict is staged. */
  conclude: ({ conflict }) =>
    conflict?.kind === "update" && conflict.staged &&
    ["update", conflict.lane.name, ...conflict.flags].join(" "),
  "update-all": (world, { flags }) =>
    !world.stop && world.living.length > 1 && world.living.every(({ name }) => laneAtEase(world, name)) &&
    ["update --all", ...flags].join(" "),
  restore: (world, { lane }) =>
    isInTurn(world, lane) && laneAtEase(world, lane)?.offeredAt === world.lane(lane)?.version &&
    world.lane(lane) && `update ${lane} --restore`,
  drop: (world, { lane }) => !world.conflict && !world.stop && world.lane(lane) && `drop ${lane}`,
  undo: ({ conflict, stop, undoable }) => !conflict && !stop && undoable && `undo $${undoable.variable}`,
};
