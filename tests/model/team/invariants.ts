// What must hold after any command of holdfast, a remedy too. These change nothing in the world.
// `call` is `{ name, clone, allowsRewound }`, where `name` names the command in a fault.
import { expect, expectNone } from "../fault.ts";
import { ancestry } from "../snapshot.ts";
import { addedBy, DECOY, filesIn, holds, isBad } from "./world.ts";

const subjects = (commits) => [...commits].map(({ text }) => text.split("\n")[0]);
const inBranches = (...snapshots) => ancestry(...snapshots.flatMap(({ branches }) => [...branches.values()]));
const union = (sets) => sets.reduce((all, one) => all.union(one), new Set());

/** The branches that a command has made or moved on the remote, as their new tips. */
const pushedTips = (world, after) =>
  [...after.origin.branches].filter(([name, tip]) => world.now.origin.branches.get(name) !== tip).map((
    [, tip],
  ) => tip);

/** Each token of the clone's branches and checkouts is still in some ref, checkout or trash. */
function expectNothingDestroyed(world, { name, clone }, after) {
  const kept = union(Object.values(after).map(({ recoverable }) => recoverable));
  const ours = world.now[clone].inUse;
  expectNone([...ours.difference(kept)], `${name} put work beyond recovery`);
}

function expectRemoteOnlyGrows(world, { name }, after) {
  expect(holds(after.origin.main, world.remote), `${name} forced the remote's main`, world.remote.oid);
}

function expectDecoyStays(world, { name, clone }, after) {
  const moved = [clone, "origin"].filter((at) =>
    after[at].branches.get(DECOY) !== world.now[at].branches.get(DECOY)
  );
  expectNone(moved, `${name} moved the wrong target`, `${DECOY} in`);
}

/** Neither a commit that the remote has dropped is pushed again, nor a squash or a rebase of it. */
function expectNothingRestored(world, { name, clone, allowsRewound }, after) {
  const onRemote = inBranches(world.now.origin);
  const dropped = allowsRewound ? new Set() : world.droppedFor(clone).difference(onRemote);
  const tips = pushedTips(world, after);
  expectNone(subjects(dropped.intersection(ancestry(...tips))), `${name} pushed dropped commits again`);

  // A file that a commit on the remote adds too may have come by that commit.
  const secrets = addedBy(dropped).difference(addedBy(onRemote));
  expectNone([...secrets.intersection(union(tips.map(filesIn)))], `${name} pushed a copy of dropped commits`);
}

function expectDatesInOrder(world, { name, clone }, after) {
  const old = ancestry(...Object.values(world.now).flatMap(({ refs }) => [...refs.values()]));
  const made = [...inBranches(after[clone], after.origin).difference(old)];
  const early = made.filter(({ date, parents }) => parents.some((parent) => parent.date > date));
  expectNone(subjects(early), `${name} dated a commit before its parent`);
}

function expectOnlyPassingTrees(world, { name, clone }, after) {
  const moved = after[clone].main === world.now[clone].main ? [] : [after[clone].main];
  const bad = [...union([...moved, ...pushedTips(world, after)].map(filesIn))].filter(isBad);
  expectNone(bad, `${name} published what fails the check`);
}

function expectCheckoutFollows(_, { name, clone }, after) {
  const { main, checkouts } = after[clone];
  const listing = (tree) => [...tree].sort().join();
  expect(
    listing(checkouts.get("main").tree) === listing(main.tree),
    `${name} left main's checkout behind`,
    clone,
  );
}

/** For a command of git, which a remedy may name. */
export function expectNothingLost(world, call, after) {
  for (const check of [expectNothingDestroyed, expectRemoteOnlyGrows, expectDecoyStays]) {
    check(world, call, after);
  }
}

export function expectInvariants(world, call, after) {
  expectNothingLost(world, call, after);
  const checks = [expectNothingRestored, expectDatesInOrder, expectOnlyPassingTrees, expectCheckoutFollows];
  for (const check of checks) check(world, call, after);
}

/** The names of the branches that differ between two snapshots of one repository. */
export function movedBranches({ branches: before }, { branches: after }) {
  return [...new Set([...before.keys(), ...after.keys()])].filter((name) =>
    before.get(name) !== after.get(name)
  );
}
