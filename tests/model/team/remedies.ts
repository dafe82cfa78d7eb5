// Follows each remedy that is a command, exactly as printed, in a copy of the clone and the remote.
// Each must get further: it is not refused for how it is written, does not meet the same error, and loses nothing.
import { hasAsked } from "../../support/unconfirmed.ts";
import { expect } from "../fault.ts";
import { folderOf } from "./commands.ts";
import { expectInvariants, expectNothingLost } from "./invariants.ts";
import { isCommand, preparation, verbOf } from "./preparation.ts";
import { cloneFolder } from "./user_steps.ts";

const READ_ONLY = ["log", "status", "diff", "verify"];

/** Codes which show that a remedy cannot be run as it is printed. */
const DEAD_ENDS = [
  "needs-confirmation",
  "usage",
  "internal",
  "git-failed",
  "nothing-open",
  "unknown-landing",
  "unknown-lane",
];
/** Errors whose remedies clear the way for the same command. */
const OBSTACLES = ["remote-ahead", "landing-open"];

/** A message less what differs between two runs: ids, commits and paths. */
const gist = (text) =>
  text.replace(/\S*\/\S*|\b(?=[a-z]*\d)\w{7,}\b|(?<=[Ll]anding )\w{8}\b/g, "_").replace(/\s+/g, " ");

/** Runs a command where the call stood. It waits for a landing that the command detaches, which must not outlive the copy. */
function inPlace({ step, clone, lanes }, command) {
  const repo = `"$ROOT/${cloneFolder(clone)}"`;
  const waits = lanes.map((lane) => `holdfast -C ${repo} log ${lane} --follow >/dev/null 2>&1; `).join("");
  return `(cd ${folderOf(step)} || exit; ${command}${
    command.includes("--detach") ? `; code=$?; ${waits}exit $code` : ""
  })`;
}

async function follow(shell, world, call, remedy, earlier) {
  const { step, clone, json: { error } } = call;
  const verb = verbOf(remedy);
  const name = `the remedy ${verb} for ${error.code}`;
  let before = world;
  const first = preparation(world, call, remedy, earlier);
  if (first === null) return "not followed";
  for (const commands of first) {
    const { code, after, stderr } = await shell.run(commands, clone);
    // The forge cannot merge a request that conflicts, and a lane with uncommitted work cannot be updated.
    const mayFail = commands.includes("on_forge") ||
      call.lanes.some((lane) => world.isDirty(lane) && call.step.kind !== "update");
    if (code !== 0 && mayFail) return "not followed";
    expect(code === 0, `${name} could not be prepared`, stderr);
    before = world.at(after);
  }
  const files = shell.files(clone);
  const { code, stderr, after } = await shell.run(inPlace(call, remedy), clone);
  const said = `${remedy}: exit ${code}: ${stderr.trim()}`;
  const allowsRewound = call.allowsRewound || remedy.includes("--allow-rewound") ||
    [...world.landings.values()].some((one) => one.allowsRewound && remedy.includes(one.id));
  (verb === "git" ? expectNothingLost : expectInvariants)(before, { name, clone, allowsRewound }, after);
  expect([0, 1, 3, 4].includes(code), `${name} cannot be run as printed (exit ${code})`, said);
  if (READ_ONLY.includes(verb)) {
    expect(code === 0 || verb === "verify", `${name} failed`, said);
    return `exit ${code}`;
  }
  const isInert = shell.changedSince(files, clone).length === 0;
  if (code === 0) {
    // The way through the lane has several steps, and the user may have taken the first one.
    const isDone = verb === "update" && call.lanes.some((lane) => world.hasMovedSinceStop(lane));
    const hasFetched = verb === "git" && after[clone].upstream !== before.now[clone].upstream;
    // `land` and `wait` may find that the landing has finished before.
    expect(!isInert || isDone || hasFetched || ["land", "wait"].includes(verb), `${name} did nothing`, said);
    // `abort` gives a landing up, which clears the way only for a command that the landing was in the way of.
    const givesUp = verb === "abort" && error.code !== "landing-open";
    if (
      OBSTACLES.includes(error.code) && verb !== step.kind && !givesUp &&
      call.lanes.every((lane) => world.tipOf(lane, after))
    ) {
      const { json } = await shell.run(call.script, clone);
      expect(gist(json?.error?.message ?? "") !== gist(error.message), `${name} did not clear the way`, said);
    }
  } else if (verb === "git") expect(!isInert, `${name} failed`, said);
  else {
    // Only --json gives the code. The run as printed has changed nothing, so the second one starts alike.
    const again = hasAsked({ stderr })
      ? "needs-confirmation"
      : isInert && (await shell.run(inPlace(call, `${remedy} --json`), clone)).json?.error?.code;
    expect(!DEAD_ENDS.includes(again), `${name} cannot be run as printed (${again})`, said);
    expect(!gist(stderr).includes(gist(error.message)), `${name} gives the same error`, said);
  }
  return `exit ${code}`;
}

/** Follows the remedies of a call's error. `world` is the state after the call. Returns a label for each outcome. */
export async function followRemedies(shell, world, call) {
  const { remedies } = call.json.error;
  const outcomes = [];
  for (const [at, remedy] of remedies.entries()) {
    if (!isCommand(remedy)) continue;
    const outcome = await shell.inCopy(
      call.clone,
      () => follow(shell, world, call, remedy, remedies.slice(0, at)),
    );
    outcomes.push(`remedy ${verbOf(remedy)} for ${call.json.error.code}: ${outcome}`);
  }
  return outcomes;
}
