// Judges what one of holdfast's steps did, and tells the world. It imports nothing of the product.
// A call is `{ step, code, json, variable, unmerged }`. `unmerged` is the conflict that the command left, if any.
import { fileOf } from "../cells.ts";
import { expect, expectNone } from "../fault.ts";
import { ancestry } from "../snapshot.ts";
import { contentOf, differing, LOG } from "./content.ts";
import { addLane } from "./user_steps.ts";
import { Merge, showWrong, valuesOf } from "./version.ts";
import { BeyondTheModel } from "./world.ts";

function expectReason({ step, json: { error } }, reasons) {
  expect(reasons.includes(error.code), `${step.kind} refused honest work (${error.code})`, error.message);
}

/** Each kind of wrong cell is a fault of its own. */
function expectRight(world, { step }, wrong, withdrawn = new Set()) {
  const isIn = (edits, { cell, value }) =>
    [...edits].some((edit) => edit.cell === cell && edit.value === value);
  const kindOf = (one) =>
    one.cell.endsWith(" markers")
      ? "let conflict markers through"
      : isIn(withdrawn, one)
      ? "brought withdrawn work"
      : /^r\d/.test(one.value) && !isIn(world.target.edits, one)
      ? "used a resolution that nobody stands by"
      : fileOf(one.cell) === LOG && one.value !== undefined && one.merged !== undefined
      ? "misplaced an entry"
      : "exited 0 with work missing or taken back";
  const first = wrong.find(({ cell }) => cell.endsWith(" markers")) ?? wrong[0];
  if (first) expectNone(wrong.map(showWrong), `${step.kind} ${kindOf(first)}`);
}

/** Whether a resolution or a deletion on the target has taken back one of the version's own edits. */
function isOverruled({ target }, { own }) {
  return [...own.intersection(target.edits)].some(({ cell, value, serial }) =>
    [...target.edits].some((one) =>
      (one.isResolution || one.value === undefined) && one.cell === cell && one.value !== value &&
      one.serial > serial
    )
  );
}

/** The reasons that lie in a lane's own history, or in the lanes below it. */
function reasonsIn(world, version) {
  const chain = world.chainOf(version);
  const stale = chain.filter((one) => world.isStale(one));
  return [
    version.hasErred && "taken-back",
    [version.lane, ...version.lane.startedOn].some((lane) => isOverruled(world, lane.version)) &&
    "content-lost",
    [version, ...chain].some((one) => one.hasMarkers) && "conflict-markers",
    stale.some(({ lane }) => lane.fate === "dropped") && "parent-dropped",
    stale.length > 0 && "parent-rewritten",
  ];
}

/** Whether one of the merges may conflict in the file. A mistake is a change too. */
function mayConflictIn(path, merges, versions) {
  return versions.some(({ mistakes }) => mistakes.some((cell) => fileOf(cell) === path)) ||
    merges.some((merge) => merge.cells.some((cell) => fileOf(cell) === path && merge.mayConflict(cell)));
}

/**
 * A stacked lane that has merged the target has two merge bases, which git merges first. They conflict where one has a
 * copy of a lower lane, and the other has changed the same lines again.
 */
function mergesOfBases(world, version) {
  const chain = world.hasMerge(version) ? world.chainOf(version) : [];
  const copies = chain.filter((one) => !world.target.holds(one)).map(({ own }) =>
    own.intersection(world.target.edits)
  );
  return chain.flatMap(({ own }) =>
    copies.map((copied) => new Merge(own.difference(copied), copied.difference(own)))
  );
}

/** A conflict is either a new one, or the open one whose resolution was refused. */
function noteConflict(world, call, fields, merges, versions) {
  const { step, json, unmerged } = call;
  const open = world.conflict;
  if (open && unmerged.files.length === 0) {
    return expect(open.staged !== "well", `${step.kind} refused a sound resolution`, json.error.message);
  }
  expectNone(
    json.conflict.paths.filter((path) => !mayConflictIn(path, merges, versions)),
    `${step.kind} found a conflict where there is none`,
  );
  const chosenEarlier = open?.chosen ?? new Set();
  if (!unmerged.folder) world.stop = fields;
  else world.conflict = { ...fields, ...unmerged, chosenEarlier, chosen: chosenEarlier };
}

/** Each parent with work of its own is named, and under squash has a commit with its own subject. */
function expectLanesOfTheirOwn(world, { step, json }, versions, after) {
  // A branch with no commit of its own is a mere copy, and lands under its own name.
  if (world.unlanded(versions[0]).size === 0 || versions[0].commit === versions[1]?.commit) return;
  const added = [...ancestry(after.main).difference(ancestry(world.target.commit))];
  for (const version of versions) {
    const { name } = version.lane;
    const without = valuesOf(version.edits.difference(world.unlanded(version)));
    const isNews = (cell) => contentOf(after.main).get(cell) !== world.target.meant.get(cell);
    const hasCome = (cell) => isNews(cell) && contentOf(after.main).get(cell) === version.meant.get(cell);
    if (!differing(without, version.meant).some(hasCome) || versions.length === 1) continue;
    expect(json.lanes.some((row) => row.name === name), `${step.kind} did not name a parent`, name);
    const hasCommit = added.some(({ text }) => text.startsWith(`${name}: `));
    expect(hasCommit || version.lane.adopted.size > 0, `${step.kind} gave a lane no commit of its own`, name);
  }
}

function judgeLanding(world, call, { lane, strategy }, after) {
  const { step, code, json, variable } = call;
  const { version } = lane;
  const parents = world.parentsOf(version);
  const versions = [version, ...parents];
  const withdrawn = world.withdrawnIn(version);
  const merge = new Merge(version.edits, world.target.edits, withdrawn);
  if (code !== 0) {
    expect(after.main === world.target.commit, `${step.kind} refused, and moved the target`, json.error.code);
    // Each parent lands by itself, and so meets conflicts that the lane above it has resolved.
    const merges = [
      merge,
      ...parents.map((parent) => world.mergeOf(parent, world.target)),
      ...mergesOfBases(world, version),
    ];
    if (json.error.code === "conflict") {
      return noteConflict(world, call, { kind: "land", lane, strategy, variable }, merges, versions);
    }
    const mayDiffer = world.hasMerge(version) ||
      merges.some((one) => one.cells.some((cell) => one.mayConflict(cell)));
    const isEmpty = world.unlanded(version).size === 0 ||
      differing(...merge.contents.slice(0, 2)).length === 0;
    expectReason(call, [
      ...reasonsIn(world, version),
      strategy === "rebase" && mayDiffer && "rebase-differs",
      isEmpty && "nothing-to-land",
      world.stop && "landing-open",
    ]);
    if (json.error.remedies[0]?.includes(`update ${lane.name} --restore`)) lane.offeredAt = version;
    if (![...after.refs.keys()].some((ref) => ref.startsWith("refs/holdfast/open/"))) {
      world.conflict = world.stop = undefined;
    }
    return;
  }
  const isByChild = (cell, value) =>
    // The lane's own change goes on top of its parent's, where the user chose the parent's.
    parents.length > 0 && value === version.meant.get(cell) &&
    parents.some(({ meant }) => world.isChosen(merge, cell, meant.get(cell)));
  // The user chose against the lane's value, and the target has changed the cell again since.
  const isByTarget = (cell, value) =>
    value === world.target.meant.get(cell) &&
    [...world.conflict?.chosen ?? []].some((one) =>
      one.startsWith(`${cell} `) && one !== `${cell} ${version.meant.get(cell)}` &&
      [undefined, ...[...world.target.edits].filter((edit) => edit.cell === cell).map((edit) => edit.value)]
        .some((earlier) => one === `${cell} ${earlier}`)
    );
  const { wrong, edits } = merge.compare(
    after.main,
    (cell, value) => world.isChosen(merge, cell, value) || isByChild(cell, value) || isByTarget(cell, value),
  );
  expectRight(world, call, wrong, withdrawn);
  expectNone(
    parents.filter((one) => one.lane.fate !== "landed" && world.isStale(one) && world.hasWork(one)).map((
      { lane },
    ) => lane.name),
    `${step.kind} went on over a parent that was dropped or rewritten`,
  );
  expectLanesOfTheirOwn(world, call, versions, after);
  const before = world.save();
  if (after.main !== world.target.commit) world.undoable = { variable, before };
  world.moveTo(world.target.with({ edits: merge.edits }).plus(after.main, edits));
  if (!after.branches.has(lane.name)) lane.fate = "landed";
  world.conflict = world.stop = undefined;
}

/** Follows a lane to its new tip, one merge or replay at a time. */
function followLane(world, call, lane, tip) {
  const { version } = lane;
  if (tip === version.commit) return;
  const withdrawn = world.withdrawnIn(version);
  // Within one second, the same merge gives the same commit as one that the lane has discarded.
  const ofAnother = (commit) => world.versionAt(commit)?.lane === lane ? undefined : world.versionAt(commit);
  const known = ofAnother(tip);
  const isMerge = !known && tip.parents.length > 1;
  if (isMerge) followLane(world, call, lane, tip.parents[0]);
  let onto = isMerge ? tip.parents[1] : tip;
  while (!isMerge && !ofAnother(onto)) onto = onto.parents[0];
  const other = world.versionAt(onto);
  expect(other, `${call.step.kind} merged a commit that no branch has had`, onto.oid);
  const isReplay = !ancestry(tip).has(lane.version.commit) || !isMerge && !known;
  expectRight(world, call, world.takeIn(lane, other, tip, { isReplay }), withdrawn);
}

/** The parent that `update` follows, if the lane has one that lives and has work to land. */
function parentOf(world, { version }) {
  // A lane that has landed ends the stack.
  const chain = world.chainOf(version);
  const landed = chain.findIndex((one) => one.own.size > 0 && world.unlanded(one).size === 0);
  const parent = world.parentsOf(version).find((one) =>
    one.lane.fate !== "dropped" && (landed < 0 || chain.indexOf(one) < landed)
  )?.lane;
  return parent?.fate === "living" && world.hasWork(parent.version) ? parent : undefined;
}

function expectUpToDate(world, { step }, lane, parent, { flags, target }) {
  const { version } = lane;
  const due = [...parent ? [parent.version] : [], ...parent && flags.includes("--rebase") ? [] : [target]];
  for (const other of due) {
    expect(version.holds(other), `${step.kind} exited 0 with the lane behind`, other.lane?.name ?? "main");
  }
  if (parent) world.moveTo(version.with({ below: parent.version }));
  const left = [...world.withdrawnIn(lane.version).difference(parent?.version.edits ?? new Set())].filter((
    { cell, value },
  ) => contentOf(version.commit).get(cell) === value && /^[tr]\d|there|\//.test(value));
  expectNone(left.map(({ cell }) => cell), `${step.kind} left withdrawn work in the lane`);
}

/** The merges that an update of the lane may make. */
function mergesOf(world, lane) {
  const { version } = lane;
  const others = [world.target, ...world.chainOf(version).map(({ lane }) => lane.version)];
  const merges = others.flatMap((other) =>
    [true, false].map((isReplay) => world.mergeOf(version, other, { isReplay }))
  );
  return { merges: [...merges, ...mergesOfBases(world, version)], versions: [version, ...others] };
}

function judgeUpdate(world, call, { lane, flags, target = world.target, before = world.save() }, after) {
  const { code, json, variable } = call;
  const parents = world.parentsOf(lane.version);
  const living = parents.findIndex(({ lane }) => lane.fate !== "dropped");
  const dropped = living < 0 ? parents : parents.slice(0, living);
  const isConflict = json.error?.code === "conflict";
  if (code !== 0 && !isConflict) expectReason(call, reasonsIn(world, lane.version));
  else if (flags.includes("--adopt") && dropped.length > 0) {
    for (const { own } of dropped) lane.adopted = lane.adopted.union(own);
    // The version before lacks the adopted edits, so no amend may go back to it.
    world.moveTo(lane.version.with({ own: lane.version.own.union(lane.adopted), before: undefined }));
  }
  const parent = parentOf(world, lane);
  const old = lane.version.commit;
  followLane(world, call, lane, after.branches.get(lane.name));
  const hasMoved = lane.version.commit !== old;
  if (isConflict) {
    const { merges, versions } = mergesOf(world, lane);
    const isPlain = !lane.version.below && !flags.includes("--rebase") && !world.conflict;
    const fields = { kind: "update", lane, flags: flags.filter((flag) => flag === "--rebase"), target };
    if (hasMoved) world.conflict = undefined;
    return noteConflict(world, call, { ...fields, merged: isPlain && world.target }, merges, versions);
  }
  if (code === 0) expectUpToDate(world, call, lane, parent, { flags, target });
  if (code === 0 && hasMoved && variable && !world.conflict && !flags.includes("--adopt")) {
    world.undoable = { variable, before };
  }
  if (code === 0 || hasMoved) world.conflict = undefined;
}

export const JUDGES = {
  start(world, call, after) {
    const { step: { lane, base }, code } = call;
    if (code !== 0) return expectReason(call, []);
    const from = world.lane(base)?.version ?? world.target;
    expect(after.branches.get(lane) === from.commit, "start made no lane at its base", lane);
    addLane(world, lane, from, from.commit);
  },

  land: (world, call, after) =>
    judgeLanding(world, call, { lane: world.lane(call.step.lane), strategy: call.step.strategy }, after),

  resume: (world, call, after) => judgeLanding(world, call, world.conflict, after),

  abort(world, call) {
    if (call.code !== 0) expectReason(call, []);
    world.conflict = world.stop = undefined;
  },

  update: (world, call, after) =>
    judgeUpdate(world, call, { lane: world.lane(call.step.lane), flags: call.step.flags }, after),

  conclude: (world, call, after) => judgeUpdate(world, call, world.conflict, after),

  "update-all"(world, call, after) {
    const { step: { flags }, code, json, variable } = call;
    if (code !== 0 && code !== 4) return expectReason(call, []);
    const before = world.save();
    // A parent's name comes before its child's.
    for (const lane of world.living) {
      const parent = parentOf(world, lane);
      const isBelowLeftOut = world.chainOf(lane.version).some((one) => json.leftOut.includes(one.lane.name));
      const mayRefuse = reasonsIn(world, lane.version).some((code) => code && code !== "parent-rewritten");
      followLane(world, call, lane, after.branches.get(lane.name));
      if (json.leftOut.includes(lane.name)) {
        const { merges, versions } = mergesOf(world, lane);
        const { conflicts = [], reason } = json.lanes.find(({ name }) => name === lane.name);
        const conflictsRightly = conflicts.length > 0 &&
          conflicts.every((path) => mayConflictIn(path, merges, versions));
        expect(mayRefuse || isBelowLeftOut || conflictsRightly, "update-all left out honest work", reason);
      } else if (world.hasWork(lane.version)) {
        expectUpToDate(world, call, lane, parent, { flags, target: world.target });
      }
    }
    if (variable) world.undoable = { variable, before };
  },

  restore(world, call, after) {
    const lane = world.lane(call.step.lane);
    const { version } = lane;
    if (call.code !== 0) return expectReason(call, ["taken-back"]);
    const commit = after.branches.get(lane.name);
    const changed = differing(contentOf(version.commit), contentOf(commit));
    expect(changed.length > 0, "restore did nothing", lane.name);
    // A line that is still to be resolved may get either side's token.
    const isMeant = (cell, value) =>
      value === version.meant.get(cell) ||
      /^[tr][1-9]/.test(value) && [...version.edits].some((one) => one.cell === cell && one.value === value);
    const stray = changed.filter((cell) => !isMeant(cell, contentOf(commit).get(cell)));
    expectNone(stray, "restore wrote what nobody meant");
    world.moveTo(version.with({ commit, before: version }));
  },

  drop(world, call, after) {
    if (call.code !== 0) return expectReason(call, []);
    const lane = world.lane(call.step.lane);
    expect(!after.branches.has(lane.name), "drop exited 0 with the lane still there", lane.name);
    lane.fate = world.unlanded(lane.version).size > 0 ? "dropped" : "landed";
  },

  undo(world, call, after, { before }) {
    if (call.code !== 0) return expectReason(call, []);
    expectNone(
      differing(contentOf(before.target.commit), contentOf(after.main)),
      "undo exited 0 with the content still there",
    );
    for (const saved of before.lanes) {
      expect(
        after.branches.get(saved.name) === saved.version.commit,
        "undo did not restore a lane",
        saved.name,
      );
      Object.assign(saved.version.lane, saved);
    }
    if (after.main !== before.target.commit) throw new BeyondTheModel("undo made a revert");
    world.undone = world.undone.union(world.target.edits);
    world.moveTo(before.target);
  },
};

/** After any command, each branch is where the world has it, its checkout has followed, and no token is lost. */
export function expectIntact(world, { step }, after) {
  for (
    const [name, { commit }] of [
      ["main", world.target],
      ...world.living.map((one) => [one.name, one.version]),
    ]
  ) {
    expect(after.branches.get(name) === commit, `${step.kind} moved another branch`, name);
    if (world.conflict?.kind !== "land" && world.conflict?.lane.name === name) continue;
    expectNone(
      differing(after.checkouts.get(name).tree, commit.tree),
      `${step.kind} left a checkout behind`,
      name,
    );
  }
  expectNone([...world.now.inUse.difference(after.recoverable)], `${step.kind} put work beyond recovery`);
}
