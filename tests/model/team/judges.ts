// Judges what one of holdfast's steps did, and tells the world. It imports nothing of the product.
// A call is `{ step, name, clone, lanes, code, json }`. Each judge gets the world before the step.
import { expect, expectNone } from "../fault.ts";
import { movedBranches } from "./invariants.ts";
import { reasonsToRefuseUndo, reasonsToStopLanding, reasonsToStopUpdate } from "./reasons.ts";
import { filesIn, holds, isResolution, lineIn, routeIn } from "./world.ts";

const ROUTE_FLAGS = { "--push": "push", "--pr": "pr", "--no-push": "local" };

/** The routes that the config may give. It is in doubt while the clone's main and the remote's disagree. */
function configuredRoutes(world, clone) {
  const { main, upstream } = world.now[clone];
  const [here, fetched, there] = [main, upstream, world.remote].map(routeIn);
  return [here, fetched, there].filter((route) => route !== "push" || fetched !== "pr" || there !== "pr");
}

function expectReason({ name, json: { error } }, reasons) {
  expect(reasons.includes(error.code), `${name} refused honest work (${error.code})`, error.message);
}

/** A line that a resolution has replaced is not due, now or later. */
function expectWorkIn(world, tip, { files, lines }, kind) {
  for (const token of isResolution(lineIn(tip)) ? lines : []) world.shown.add(token);
  const isLineDue = (token) => !world.shown.has(token) && lineIn(tip) !== token;
  expectNone([...files.filter((file) => !filesIn(tip).has(file)), ...lines.filter(isLineDue)], kind);
}

/** A main gains only files that its inputs have, and loses only those that were taken back or dropped. */
function expectNoStrayChange(world, { name, clone }, tips, after) {
  const inputs = [world.now[clone].main, world.remote, ...tips];
  for (const at of [clone, "origin"]) {
    const [was, is] = [world.now[at].main, after[at].main].map(filesIn);
    const gained = [...is.difference(was)].filter((file) => !inputs.some((tip) => filesIn(tip).has(file)));
    expectNone(gained, `${name} brought files from nowhere`, `in ${at}:`);
    expectNone(
      [...was.difference(is).difference(world.takenBack)],
      `${name} took files off main`,
      `in ${at}:`,
    );
  }
}

/** Notes a landing's result. The variable is the shell's name for its id. */
function note(world, { clone, lanes, code, json, variable }, fields) {
  if (!json.id) return {};
  const landing = world.landings.get(json.id) ?? { id: json.id, variable, clone };
  const state = code === 0 ? "landed" : json.error.code;
  Object.assign(landing, { lanes, state, branch: json.pullRequest?.branch }, fields);
  if (state === "in-review") landing.workInRequest = landing.work;
  if (state === "conflict") Object.assign(landing, { conflict: json.conflict, isResolved: false });
  world.landings.set(json.id, landing);
  return landing;
}

/** For a command that runs a landing, whose `claim` is `{ work, routes, strategy, allowsRewound }`. */
function judgeLanding(world, call, claim, after) {
  const { name, clone, lanes, code, json, others = [] } = call;
  const { work, routes } = claim;
  const pushed = others.length > 0 ? [] : movedBranches(world.now.origin, after.origin);
  expect(
    !pushed.includes("main") || routes.includes("push"),
    `${name} pushed to main unasked`,
    routes.join(" or "),
  );
  expectNoStrayChange(world, call, [...work.tips, ...others], after);
  if (code !== 0) {
    expectReason(call, reasonsToStopLanding(world, { ...call, ...claim }));
    const request = after.origin.branches.get(json.pullRequest?.branch);
    if (json.error.code === "in-review") {
      expect(request, `${name} is in review with no request`, json.error.message);
      if (pushed.length > 0) expectWorkIn(world, request, work, `${name} opened a request with work missing`);
    }
    // A `land` first finishes its lanes' merged request, which removes those that have not gone on.
    const isFinished = (lane) =>
      world.isMerged(world.openLandingOf(lane)) && !world.hasMovedSinceStop(lane) &&
      !world.tipOf(lane, after);
    expectNone(
      lanes.filter((lane) => world.tipOf(lane) !== world.tipOf(lane, after) && !isFinished(lane)),
      `${name} stopped, and moved a lane`,
    );
    return void note(world, call, json.error.code === "landing-open" ? {} : claim);
  }
  const { main } = after[clone];
  expectWorkIn(world, main, work, `${name} exited 0 with work missing`);
  // For a landing that had finished before, `pushed` tells what happened then.
  if (!routes.includes("local") || json.pushed && world.landings.get(json.id)?.state !== "landed") {
    expectWorkIn(world, after.origin.main, work, `${name} exited 0 with work missing on the remote`);
  }
  const isDue = (lane) => work.tips.includes(world.tipOf(lane)) && !world.isDirty(lane);
  for (const lane of lanes.filter((lane) => world.tipOf(lane) && !world.tipOf(lane, after))) {
    expect(isDue(lane), `${name} removed a lane with more work`, lane);
  }
  // The same `land` again answers with the landing that has finished.
  if (world.landings.get(json.id)?.state === "landed") return;
  const old = filesIn(world.now[clone].main).union(filesIn(world.remote));
  note(world, call, {
    ...claim,
    tip: main,
    route: json.pullRequest ? "pr" : json.pushed ? "push" : "local",
    added: work.files.filter((file) => !old.has(file)),
    // With --allow-rewound, a lane may also bring the files of dropped commits.
    brought: work.tips.flatMap((tip) => [...filesIn(tip).difference(old)]),
    changedLine: lineIn(main) !== lineIn(world.now[clone].main) || lineIn(main) !== lineIn(world.remote),
  });
}

function judgeOpenLanding(world, call, landing, after) {
  const { lanes, routes, strategy, allowsRewound } = landing;
  // Work that stopped on its way into a request, which the forge has then merged, is left out with exit 4.
  const work = call.hasLeftOut && world.isMerged(landing) && landing.workInRequest || landing.work;
  judgeLanding(world, { ...call, lanes }, { work, routes, strategy, allowsRewound }, after);
}

export const JUDGES = {
  land(world, call, after) {
    const { step: { flags, strategy }, clone, lanes, json } = call;
    const open = lanes.flatMap((lane) => world.openLandingOf(lane) ?? []);
    const chosen = flags.flatMap((flag) => ROUTE_FLAGS[flag] ?? []);
    const routes = [
      ...chosen.length > 0 ? chosen : configuredRoutes(world, clone),
      ...open.flatMap((one) => one.routes),
    ];
    if (call.hasLeftOut) {
      const isLate = open.some((one) => world.isMerged(one)) &&
        lanes.some((lane) => world.hasMovedSinceStop(lane));
      expect(isLate, `${call.name} left a lane out`, json.leftOut.join(", "));
      return judgeOpenLanding(world, call, open[0], after);
    }
    if (json.error?.code === "landing-open") return expectReason(call, [open.length > 0 && "landing-open"]);
    const isRebase = open.some((one) => one.strategy === "rebase");
    const claim = { work: world.workOf(lanes), routes, strategy: isRebase ? "rebase" : strategy };
    judgeLanding(world, call, { ...claim, allowsRewound: call.allowsRewound }, after);
  },

  resume(world, call, after) {
    judgeOpenLanding(world, call, world.openLandingOf(call.step.lane), after);
  },

  wait(world, call, after) {
    const { step: { lane, by }, code, json } = call;
    const landing = world.landingOf(lane);
    // In a lane that has been a target, the landing onto it may be meant.
    if (json.target === lane && !world.openLandingOf(lane)) return;
    const answered = json.lanes?.map(({ name }) => name) ?? [lane];
    expect(answered.includes(lane), "wait gave another lane's result", `${answered.join(", ")}, for ${lane}`);
    if (landing && world.isOpen(landing)) {
      expect(json.id === landing.id, "wait passed over the lane's open landing", json.error?.message);
      if (json.error?.code !== landing.state) judgeOpenLanding(world, call, landing, after);
    } else if (code === 0) {
      const state = world.landings.get(json.id)?.state;
      expect(
        state === "landed" && json.id === landing.id,
        "wait exited 0 for work that has not landed",
        state,
      );
    } else if (json.error.code === "target-moved") {
      expect(
        !holds(after[call.clone].main, landing.tip),
        "wait called a landing lost that main has",
        json.error.message,
      );
    } else if (by === "id") {
      expectReason(call, [landing.state, !world.isOpen(landing) && landing.state !== "landed" && "aborted"]);
    } else {expect(
        landing?.state !== "landed" || world.tipOf(lane),
        "wait did not find the lane's landing",
        json.error.message,
      );}
  },

  abort(world, call, after) {
    const { step, clone, code } = call;
    const landing = world.openLandingOf(step.lane);
    if (code !== 0) return expectReason(call, [landing.merge && "merged-by-forge"]);
    expect(!world.isOpen(landing, after), "abort left the landing open", landing.id);
    expectNone(movedBranches(world.now[clone], after[clone]), "abort moved a branch");
    expect(after.origin.main === world.remote, "abort pushed to main", landing.id);
    expect(!after.origin.branches.has(landing.branch), "abort left the request's branch", landing.branch);
    landing.state = "aborted";
  },

  undo(world, call, after) {
    const { step, clone, code } = call;
    const landing = world.landingOf(step.lane);
    if (code !== 0) return expectReason(call, reasonsToRefuseUndo(world, landing));
    const { main, upstream } = world.now[clone];
    const remaining = (tip) => landing.added.filter((file) => filesIn(tip).has(file));
    if (holds(main, landing.tip)) {
      expectNone(remaining(after[clone].main), "undo exited 0 with the content still there");
    }
    for (const file of [...landing.work.files, ...landing.brought]) world.takenBack.add(file);
    expectNoStrayChange(world, call, [upstream], after);
    // A lane that a later landing removed comes back with that one's undo.
    expectNone(
      landing.lanes.filter((lane) => world.landingOf(lane) === landing && !after[clone].branches.has(lane)),
      "undo did not restore a lane",
    );

    const routes = step.flags.includes("--push") ? ["push"] : configuredRoutes(world, clone);
    expect(
      after.origin.main === world.remote || routes.includes("push"),
      "undo pushed unasked",
      routes.join(" or "),
    );
    const hasContent = landing.added.length + landing.work.lines.length > 0;
    if (landing.route === "push" && hasContent && holds(world.remote, landing.tip)) {
      const isBehind = holds(upstream, main) && holds(world.remote, upstream);
      expect(
        !isBehind || holds(after[clone].main, upstream),
        "undo did not build on the remote's tip",
        upstream.oid,
      );
      if (routes.every((route) => route === "push")) {
        expectNone(remaining(after.origin.main), "undo did not push");
      }
    }
    landing.state = "undone";
  },

  update(world, call, after) {
    const { step: { lane }, clone, code, json } = call;
    if (code !== 0) expectReason(call, reasonsToStopUpdate(world, clone, lane));
    const files = { files: world.workOf([lane]).files, lines: [] };
    expectWorkIn(world, world.tipOf(lane, after), files, "update took the lane's work out of it");
    const moved = [clone, "origin"].flatMap((at) => movedBranches(world.now[at], after[at]));
    expectNone(moved.filter((name) => name !== lane), "update moved another branch");
    if (code === 0 || json.error.code === "conflict") {
      world.lanes.get(lane).merge = code === 0 ? undefined : "open";
    }
  },

  stack(world, call, after) {
    const { step: { lane, number }, code } = call;
    if (code !== 0) return expectReason(call, []);
    world.lanes.get(lane).files.add(`new${number}`);
    expectWorkIn(
      world,
      world.tipOf(lane, after),
      { files: [`new${number}`], lines: [] },
      "land exited 0 with work missing",
    );
  },

  /** One caller of a `detach` step. `aborted` says that an `abort` of it exited 0. */
  detach(world, call, after) {
    const { clone, lanes, code, json, aborted } = call;
    expect(!aborted || code === 1, "wait did not tell of the abort", json.error?.message ?? "exit 0");
    // A refusal may be quicker than the abort. So may a landing that needs no check, which the abort then undoes.
    if (!aborted || !["aborted", "undone"].includes(json.error.code)) return JUDGES.land(world, call, after);
    for (const file of json.error.code === "undone" ? world.workOf(lanes).files : []) {
      world.takenBack.add(file);
    }
    const arrived = world.workOf(lanes).files.filter((file) =>
      !world.shown.has(file) && filesIn(after[clone].main).has(file)
    );
    expectNone(arrived, "a landing that was aborted has landed");
    expect(world.tipOf(lanes[0], after) === world.tipOf(lanes[0]), "abort moved a branch", lanes[0]);
    note(world, call);
  },
};
