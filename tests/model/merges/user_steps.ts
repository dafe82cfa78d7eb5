// What the user does with an editor and plain git. Each kind has `script(world, step)`, which gives nothing where the
// step makes no sense, and `note(world, step, after)`, which tells the world.
import { fileOf } from "../cells.ts";
import { FUNCTIONS as EDITING } from "../steps.ts";
import {
  cellsOf,
  contentOf,
  DEPS,
  differing,
  FIRST_CONTENT,
  FUNCTIONS as WRITING,
  hasRule,
  LINE_FILES,
  LOG,
  UNRELEASED,
  writeCommand,
} from "./content.ts";
import { CONTESTED, Merge, mergedValue, newEdit, Version } from "./version.ts";
import { BeyondTheModel } from "./world.ts";

export const FUNCTIONS = `${EDITING}\n${WRITING}`;

export const SETUP = `git init -q --template= -b main repo && cd repo
echo '${JSON.stringify({ conflicts: { [LOG]: "union", [DEPS]: "json" } })}' >holdfast.jsonc
${[...LINE_FILES, LOG, DEPS].map((path) => writeCommand(path, FIRST_CONTENT)).join("\n")}
commit -m first`;

export const inLane = (name, script) => name === "main" ? script : `(cd ../${name} && { ${script}; })`;
const versionOf = (world, name) => name === "main" ? world.target : world.lane(name)?.version;
const subject = ({ on, lane, number }) => `-m '${on ?? lane}: step ${number}'`;

/** The lane, if no conflict is open and the lane has no markers. */
export function laneAtEase(world, name) {
  const lane = !world.conflict && world.lane(name);
  return lane && !lane.version.hasMarkers ? lane : undefined;
}

/** Whether the lane builds on the target alone, and none of its own work has landed. */
function standsAlone(world, { version }) {
  return world.chainOf(version).length === 0 && world.unlanded(version).size === version.own.size;
}

/** Those of a step's edits that change a version. A file with a mistake is left alone. */
function editsFor({ meant, mistakes }, { edits }) {
  return edits.filter(({ cell, value }) =>
    meant.get(cell) !== value && !mistakes.some((mistake) => fileOf(mistake) === fileOf(cell))
  );
}

function writeCommands(content, cells) {
  return [...new Set(cells.map(fileOf))].map((path) => writeCommand(path, content));
}

/** Commits edits on top of a version. `also` are more cells to write. */
function commitScript(version, edits, flags, also = []) {
  const content = new Map([...contentOf(version.commit), ...edits.map(({ cell, value }) => [cell, value])]);
  return [...writeCommands(content, [...also, ...edits.map(({ cell }) => cell)]), `commit ${flags}`].join(
    "; ",
  );
}

function noteCommit(world, version, edits, commit) {
  const made = edits.map(({ cell, value }) => newEdit(cell, value));
  world.moveTo(version.plus(commit, made).with({ before: version }));
  // A choice in the open conflict settles no later change of the target, unless that choice was the target's value.
  const chosen = !version.lane && world.conflict?.chosen;
  for (const { cell, value } of chosen ? edits : []) {
    const isTargets = chosen.has(`${cell} ${version.meant.get(cell)}`);
    for (const choice of chosen) if (choice.startsWith(`${cell} `)) chosen.delete(choice);
    if (isTargets) chosen.add(`${cell} ${value}`);
  }
}

function hasHadByMistake(version, cell, value) {
  return version !== undefined &&
    (version.mistakes.includes(cell) && contentOf(version.commit).get(cell) === value ||
      hasHadByMistake(version.before, cell, value));
}

function releaseEdits({ target }, { number }) {
  return [...target.meant].filter(([cell, place]) => fileOf(cell) === LOG && place?.startsWith(UNRELEASED))
    .map(([cell, place]) => ({ cell, value: place.replace(UNRELEASED, `1.${number}.0`) }));
}

export function addLane(world, name, base, commit) {
  const lane = {
    name,
    fate: "living",
    adopted: new Set(),
    startedOn: base.lane ? [base.lane, ...base.lane.startedOn] : [],
  };
  world.lanes.set(name, lane);
  const { edits, hasErred } = base;
  lane.version = new Version({ lane, commit, edits, hasErred, below: base.lane && base });
}

/** Whether a new lane can start from `base`, which is "main" or a lane with work of its own. */
export function canStart(world, { lane, base }) {
  return !world.conflict && !world.lanes.has(lane) &&
    (base === "main" || laneAtEase(world, base) && world.unlanded(world.lane(base).version).size > 0);
}

/** An unmerged file, with each cell merged, and a new token in each cell that is contested. */
function resolvedWell({ path, stages }, number) {
  const [, ours, theirs] = stages;
  return new Map(
    cellsOf(ours, theirs).map((cell) => {
      const value = mergedValue(cell, ...stages);
      return [
        cell,
        value !== CONTESTED ? value : path === LOG ? ours.get(cell) ?? theirs.get(cell) : `r${number}`,
      ];
    }),
  );
}

/** The cells that the user gives an unmerged file. `how` is "well", "markers", or the side to take whole. */
function resolved(file, { how, number }) {
  const side = !hasRule(file.path) || file.path === LOG ? { ours: 1, theirs: 2 }[how] : undefined;
  return side ? { side, content: file.stages[side] } : { content: resolvedWell(file, number) };
}

export const USER_STEPS = {
  branch: {
    script: (world, step) =>
      canStart(world, step) && `git worktree add -q -b ${step.lane} ../${step.lane} ${step.base}`,
    note: (world, { lane, base }, after) =>
      addLane(world, lane, versionOf(world, base), after.branches.get(lane)),
  },
  commit: {
    script(world, step) {
      const version = versionOf(world, step.on);
      const isFree = step.on === "main" ? world.conflict?.kind !== "merge" : laneAtEase(world, step.on);
      const edits = version && isFree ? editsFor(version, step) : [];
      return edits.length > 0 && inLane(step.on, commitScript(version, edits, subject(step)));
    },
    note(world, step, after) {
      const version = versionOf(world, step.on);
      noteCommit(world, version, editsFor(version, step), after.branches.get(step.on));
    },
  },
  /** Puts a version's heading over the target's unreleased entries. */
  release: {
    script(world, step) {
      const edits = world.conflict ? [] : releaseEdits(world, step);
      return edits.length > 0 && commitScript(world.target, edits, subject({ ...step, on: "main" }));
    },
    note: (world, step, after) => noteCommit(world, world.target, releaseEdits(world, step), after.main),
  },
  /** Puts other edits in the place of those of the lane's last commit. */
  amend: {
    script(world, step) {
      const version = laneAtEase(world, step.on)?.version;
      const before = version?.before;
      if (!before || version.commit.parents.length > 1 || version.commit.parents[0] !== before.commit) {
        return null;
      }
      const old = version.own.difference(before.own);
      const edits = editsFor(before, step);
      if (edits.length === 0 || old.size === 0 || !old.isDisjointFrom(world.target.edits)) return null;
      const cells = differing(contentOf(before.commit), contentOf(version.commit));
      return inLane(step.on, commitScript(before, edits, `--amend ${subject(step)}`, cells));
    },
    note(world, step, after) {
      const { before } = world.lane(step.on).version;
      noteCommit(world, before, editsFor(before, step), after.branches.get(step.on));
    },
  },
  /** Merges the target into the lane. The sequence reads any conflict. */
  merge: {
    script(world, { lane }) {
      const version = laneAtEase(world, lane)?.version;
      // git knows nothing of a copy on the target.
      const hasCopy = version &&
        [version, ...world.chainOf(version)].some((one) =>
          world.unlanded(one).size < one.own.size && !world.target.holds(one)
        );
      return version && !hasCopy && !version.holds(world.target) &&
        inLane(lane, "git merge -q --no-edit main");
    },
    note(world, { lane }, after) {
      const commit = after.branches.get(lane);
      if (commit !== world.lane(lane).version.commit) world.takeIn(world.lane(lane), world.target, commit);
    },
  },
  rebase: {
    script(world, { lane: name }) {
      const lane = laneAtEase(world, name);
      return lane && standsAlone(world, lane) && !lane.version.holds(world.target) &&
        !world.hasMerge(lane.version) &&
        !lane.version.hasErred && inLane(name, "git rebase -q main || git rebase --abort");
    },
    note: (...args) => USER_STEPS.merge.note(...args),
  },
  /** Squashes the lane on a target that has moved on, which keeps the lane's old files. */
  "soft-reset": {
    script(world, step) {
      const lane = laneAtEase(world, step.lane);
      // A lane that is rewritten is free to drop its own work, which makes a mistake in that work a choice.
      const hasOwnMistake = lane &&
        [...lane.version.own].some(({ cell }) => lane.version.mistakes.includes(cell));
      return lane && standsAlone(world, lane) && !hasOwnMistake && !lane.version.holds(world.target) &&
        inLane(step.lane, `git reset -q --soft main && commit ${subject(step)}`);
    },
    note(world, { lane: name, number }, after) {
      const [lane, commit] = [world.lane(name), after.branches.get(name)];
      const { cells, contents } = world.mergeOf(lane.version, world.target);
      // A reset shows nobody a conflict, so each one is still to be resolved.
      const contested = cells.filter((cell) =>
        fileOf(cell) !== LOG && mergedValue(cell, ...contents) === CONTESTED
      );
      const wrong = world.takeIn(lane, world.target, commit, { isChosen: () => false });
      if (wrong.some(({ cell, merged }) => hasHadByMistake(lane.version.before, cell, merged))) {
        throw new BeyondTheModel("the lane has made the target's change by mistake, and taken it back");
      }
      world.moveTo(lane.version.plus(commit, contested.map((cell) => newEdit(cell, `r${number}`))));
    },
  },
  /** Discards the lane's last merge, with its resolution. */
  "reset-merge": {
    script(world, { lane }) {
      const version = !world.conflict && world.lane(lane)?.version;
      const isMerge = version?.commit?.parents.length > 1 &&
        version.commit.parents[0] === version.before?.commit;
      return isMerge && version.own.difference(version.before.own).isDisjointFrom(world.target.edits) &&
        !world.target.holds(version) && inLane(lane, "git reset -q --hard HEAD^");
    },
    note: (world, { lane }) => world.moveTo(world.lane(lane).version.before),
  },
  /** Mends the lane's mistakes and markers by hand. */
  mend: {
    script(world, step) {
      const version = !world.conflict && world.lane(step.lane)?.version;
      return version?.mistakes?.length > 0 &&
        inLane(
          step.lane,
          [...writeCommands(version.meant, version.mistakes), `commit ${subject(step)}`].join("; "),
        );
    },
    note: (world, { lane }, after) =>
      noteCommit(world, world.lane(lane).version, [], after.branches.get(lane)),
  },
  /** Another tool squashes a lane onto the target. */
  squash: {
    script(world, step) {
      const lane = laneAtEase(world, step.lane);
      return lane && standsAlone(world, lane) && lane.version.own.size > 0 && !lane.version.hasErred &&
        `git merge -q --squash ${step.lane} && git commit -q ${subject(step)} || git reset -q --hard`;
    },
    note(world, { lane }, { main }) {
      if (main === world.target.commit) return;
      const merge = new Merge(world.lane(lane).version.edits, world.target.edits);
      const { wrong, edits } = merge.compare(main, () => false);
      if (wrong.length > 0) throw new BeyondTheModel("git misplaced an entry");
      world.moveTo(world.target.with({ edits: merge.edits }).plus(main, edits));
    },
  },
  /** Stages a resolution of the open conflict, or another in the place of one that was refused. */
  resolve: {
    script({ conflict }, step) {
      if (!conflict?.folder || conflict.staged && (conflict.staged === "well" || step.how !== "well")) {
        return null;
      }
      const commands = conflict.files.map((file) => {
        const { side, content } = resolved(file, step);
        if (side) return `git checkout -q --${step.how} ${file.path}`;
        return step.how === "markers" ? ":" : writeCommand(file.path, content);
      });
      return `(cd "${conflict.folder}" && { ${commands.join("; ")}; git add -A; })`;
    },
    note({ conflict }, step) {
      conflict.staged = step.how === "markers" ? "markers" : "well";
      conflict.meant = new Map();
      conflict.chosen = new Set(conflict.chosenEarlier);
      for (const file of conflict.files) {
        const [{ content }, well] = [resolved(file, step), resolvedWell(file, step.number)];
        // The union rule leaves no choice: each entry must stay.
        const isOpen = (cell) => file.path !== LOG && file.region.has(cell);
        for (const cell of cellsOf(...file.stages)) {
          if (isOpen(cell)) {
            conflict.chosen.add(`${cell} ${content.get(cell)}`);
            conflict.meant.set(cell, content.get(cell));
          } else if (content.get(cell) !== well.get(cell)) conflict.staged = "mistake";
        }
      }
    },
  },
  /** Concludes a merge in a lane with `git commit`, whatever is staged. */
  "commit-merge": {
    script: ({ conflict }) =>
      conflict?.staged && conflict.merged && `(cd "${conflict.folder}" && git commit -q --no-edit)`,
    note(world, _step, after) {
      const { lane, merged, meant, staged } = world.conflict;
      const commit = after.branches.get(lane.name);
      world.takeIn(lane, merged, commit);
      if (staged === "markers") {
        const edits = Array.from(meant, ([cell, value]) => newEdit(cell, value));
        world.moveTo(lane.version.plus(commit, edits));
      }
      world.conflict = undefined;
    },
  },
  "abort-merge": {
    script: ({ conflict }) =>
      conflict && conflict.kind !== "land" && `(cd "${conflict.folder}" && git merge --abort)`,
    note: (world) => world.conflict = undefined,
  },
};
