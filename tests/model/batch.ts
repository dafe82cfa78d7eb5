// The step `together`: several `land` calls wait in the queue at once, and so share a run of the check.
// The step is `{ callers, forbidden }`. Each caller is a `land` step of one lane, and may be killed and run again.
// The check fails on the token `forbidden`.
import { expect } from "./fault.ts";
import { expectIntact, expectNothingDestroyed, JUDGES, reasonsToRefuseLanding } from "./oracle.ts";
import { HOLDFAST_STEPS, invocation } from "./steps.ts";

/**
 * `hold_queue` takes the target's lock with a landing whose check waits, and then fails. `join_queue LANE COMMANDS`
 * starts a caller, and returns once it waits or has ended. `open_queue` lets them all run to their end.
 */
export const QUEUE = `hold_queue() {
  rm -rf "$ROOT/queue" && mkdir "$ROOT/queue"
  git branch hold $(git commit-tree -p main -m hold $(git mktree </dev/null))
  wait_then_fail="touch '$ROOT/queue/held'; until [ -e '$ROOT/queue/go' ]; do sleep 0.05; done; false"
  { holdfast land hold --check "$wait_then_fail"; touch "$ROOT/queue/held"; } >/dev/null 2>&1 &
  until [ -e "$ROOT/queue/held" ]; do sleep 0.05; done
}
waiting() { grep -ls 'target main' .git/holdfast/locks/*.[1-9]*.*.lock | wc -l; }
join_queue() {
  before=$(waiting)
  { eval "$2"; echo $? >"$ROOT/queue/$1.exit"; } >"$ROOT/queue/$1.out" &
  until [ -e "$ROOT/queue/$1.exit" ] || [ $(waiting) -gt $before ]; do sleep 0.05; done
}
open_queue() { touch "$ROOT/queue/go"; wait; git branch -qD hold; cat "$ROOT"/queue/*.out; }`;

const holds = (tree, token) => [...tree].some(([cell, value]) => `${cell} ${value}` === token);

export function batchScript(world, { callers, forbidden = "nothing" }) {
  const hasWork = ({ lanes: [name] }) => world.lanes.get(name)?.standing(world.target).pending.length > 0;
  if (!callers.every(hasWork) || world.isDirty("main") || world.target.size === 0) return null;
  if (holds(world.target, forbidden)) return null;
  const joins = callers.map((caller) => {
    const args = `${HOLDFAST_STEPS.land(world, caller)} --check \\"\\$check\\"`;
    const again = caller.kill
      ? `; code=\\$?; if [ \\$code = 137 ]; then holdfast ${args}; else (exit \\$code); fi`
      : "";
    return `join_queue ${caller.lanes[0]} "${invocation(caller, args)}${again}"`;
  });
  return [`check="! grep -rqx '${forbidden}' ."`, "hold_queue", ...joins, "open_queue"].join("\n");
}

/** The world's snapshot as if only this caller had run, and had left the target at `main`. */
function afterOne(now, name, main, after) {
  const branches = new Map(now.branches).set("main", main);
  if (!after.branches.has(name)) branches.delete(name);
  const checkouts = new Map(now.checkouts).set("main", { ...now.checkouts.get("main"), tree: main.tree });
  return { ...now, main, branches, checkouts };
}

/**
 * Judges the callers that landed one by one, in the order of their commits on the target. A refusal must have
 * its reason at some point of that order.
 */
export function judgeBatch(world, step, results, after) {
  const before = world.now;
  const calls = step.callers.map((caller, at) => ({
    ...caller,
    number: `${step.number}${caller.lanes[0]}`,
    ...results[at],
  }));
  for (const { code, json } of calls) {
    expect(json && [0, 1, 3].includes(code), "a caller crashed", `exit ${code}`);
  }
  expectIntact(world, { kind: "land" }, { code: 0 }, after);
  expectNothingDestroyed(world, step, after);
  expect(!holds(after.main.tree, step.forbidden), "a batch published what fails the check", step.forbidden);

  const added = [];
  for (let commit = after.main; commit && commit !== before.main; commit = commit.parents[0]) {
    added.unshift(commit);
  }
  const placeOf = ({ json }) => added.findIndex(({ oid }) => oid === json.after);
  const refused = calls.filter(({ code }) => code !== 0).map((call) => ({ ...call, reasons: [] }));
  const noteReasons = () => {
    for (const call of refused) {
      const lane = world.lanes.get(call.lanes[0]);
      call.reasons.push(
        ...reasonsToRefuseLanding(world, [lane], call),
        holds(lane.tip.tree, step.forbidden) && "check-failed",
      );
    }
  };
  noteReasons();
  for (const call of calls.filter(({ code }) => code === 0).sort((a, b) => placeOf(a) - placeOf(b))) {
    const next = afterOne(world.now, call.lanes[0], added[placeOf(call)] ?? world.now.main, after);
    JUDGES.land(world, call, call, next);
    world.now = next;
    noteReasons();
  }
  expect(world.now.main === after.main, "a batch published what no caller claims", after.main.oid);
  for (const { lanes: [name], reasons, json: { error } } of refused) {
    expect(after.branches.has(name), "a batch removed a lane that it refused", name);
    expect(
      reasons.includes(error.code) || world.hasBrokenLinks(),
      `a batch refused honest work (${error.code})`,
      error.message,
    );
  }
}
