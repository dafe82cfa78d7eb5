// Runs the tests' commands without --yes too. Whatever is refused then must have changed nothing.
import { assertEquals } from "@std/assert";

/** With HOLDFAST_ASK_FIRST, every command is first run without --yes, also one that then succeeds. */
const ASKS_FIRST = Deno.env.has("HOLDFAST_ASK_FIRST");

/** The commands that show a plan and ask. Any other does the same work with and without --yes. */
const ASKING =
  /^(land|resume|abort|undo|update|clean|drop|gc|init|derive|run|doctor .*--fix|mission (drop|close))\b/;

const isYes = (word) => word === "--yes" || word === "-y";

/** The arguments less --yes, or null for a command that has no --yes or would not ask. */
function withoutYes(args) {
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  const rest = own.filter((word) => !isYes(word));
  const command = rest.join(" ").replace(/^((-C|--directory) \S+ |-\S+ )*/, "");
  if (rest.length === own.length || !ASKING.test(command) || rest.includes("--dry-run")) return null;
  return [...rest, ...args.slice(own.length)];
}

const isRefusal = ({ code }) => code === 1 || code === 3;
export const hasAsked = ({ stdout = "", stderr }) =>
  stdout.includes('"needs-confirmation"') || stderr.includes("no terminal to ask");

/** A command may fetch in order to show its plan. */
const FETCHED = /\/refs\/remotes\/|\/FETCH_HEAD$/;

/** The paths in which two snapshots differ, but for those that a fetch writes. */
export const changedPaths = (before, after) =>
  Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path] && !FETCHED.test(path));

/** Runs the command without --yes. Unless it is refused, it may update holdfast's own records, and nothing else. */
function runUnconfirmed(box, args, run, isJudged = () => true) {
  const before = box.snapshot();
  const result = run(args);
  if (!isJudged(result)) return result;
  const changed = changedPaths(before, box.snapshot()).filter((path) =>
    result.code !== 0 || !/\/holdfast\b/.test(path)
  );
  assertEquals(
    changed,
    [],
    `Without --yes, holdfast ${args.join(" ")}: exit ${result.code}\n${result.stderr}`,
  );
  return result;
}

/** Returns `run(args)`. A refusal or a stop is run again without --yes, between two snapshots of the sandbox. */
export function alsoUnconfirmed(box, args, run) {
  const unconfirmed = withoutYes(args);
  if (ASKS_FIRST && unconfirmed && box.isAtRest()) {
    const result = runUnconfirmed(box, unconfirmed, run, hasAsked);
    // A command that had nothing to ask has given its answer.
    if (!hasAsked(result)) return result;
  }
  const result = run(args);
  if (unconfirmed && isRefusal(result) && box.isAtRest()) runUnconfirmed(box, unconfirmed, run);
  return result;
}
