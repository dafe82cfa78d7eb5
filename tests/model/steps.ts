// The steps of a sequence. A step is plain data, `{ number, kind, … }`, and each kind has:
//   script(world, step)   its shell commands, or nothing if the step makes no sense in this state
//   note(world, step, after)   for the user's steps: tells the ledgers what the user did
// holdfast's steps are judged, and noted, by the oracle.
import { areNear, changesBetween, editCommand, isLine, NEW_FILE } from "./cells.ts";
import { Lane } from "./ledger.ts";

/** Shell functions that the scripts use. */
export const FUNCTIONS = `${NEW_FILE}
commit() { git add -A && git commit -q "$@"; }`;

export const SETUP = `git init -q --template= -b main repo && cd repo
mkdir .git/info && echo '*.env' >.git/info/exclude && echo .worktrees >>.git/info/exclude
for file in f g bin; do new_file $file t0; done
commit -m first`;

/** Lanes `a` and `c` lie inside the repository and move with it; `b` lies beside it. */
export const LANE_FOLDERS = { a: ".worktrees/a", b: "../b", c: ".worktrees/c" };

const inFolder = (name, script) => name === "main" ? script : `(cd ${LANE_FOLDERS[name]} && ${script})`;
const isClean = (world, name) => world.isUsable(name) && !world.isDirty(name);
const isFree = (world, name) => !world.now.branches.has(name) && !world.now.checkouts.has(name);
const allExist = (world, names) => names.length > 0 && names.every((name) => world.lanes.has(name));

/** The commands for those of a step's edits that can be made. */
function editCommands(world, { on, edits }) {
  return edits.map((edit) => editCommand(world.now.checkouts.get(on).tree, edit)).filter(Boolean);
}

function noteCommit(world, { on }, after) {
  const tip = after.branches.get(on);
  if (on !== "main" && tip !== world.now.branches.get(on)) world.lanes.get(on).committed(tip);
  world.followTarget(after.main, { copied: true });
}

function firstParent(commit, back) {
  return back === 0 || !commit ? commit : firstParent(commit.parents[0], back - 1);
}

const OTHER_TOOLS = {
  squash: (lane) => `git merge -q --squash ${lane} && git commit -qm 'Squash ${lane}' || git reset -q --hard`,
  merge: (lane) => `git merge -q --no-ff --no-edit ${lane} || git merge --abort`,
  "fast-forward": (lane) => `git merge -q --ff-only ${lane}`,
  ours: (lane) => `git merge -q --no-edit -s ours ${lane}`,
  pick: (lane) => `git cherry-pick -x main..${lane} || git cherry-pick --abort`,
};

export const USER_STEPS = {
  branch: {
    script: (world, { lane }) =>
      isFree(world, lane) && !world.hasBrokenLinks() &&
      `git worktree add -q -b ${lane} ${LANE_FOLDERS[lane]} main`,
    note: (world, { lane }, after) => world.add(new Lane(lane, LANE_FOLDERS[lane], after.branches.get(lane))),
  },
  commit: {
    script(world, step) {
      const commands = world.isUsable(step.on) ? editCommands(world, step) : [];
      return commands.length > 0 &&
        inFolder(step.on, [...commands, `commit -m 'Step ${step.number}'`].join("; "));
    },
    note: noteCommit,
  },
  amend: {
    script(world, step) {
      const { main, upstream } = world.now;
      const isOwn = step.on === "main"
        ? main.parents.length > 0 && main !== upstream
        : world.lanes.get(step.on)?.ownsTip;
      if (!isOwn || !world.isUsable(step.on)) return null;
      const amend = `commit --amend --allow-empty -m 'Step ${step.number}'`;
      return inFolder(step.on, [...editCommands(world, step), amend].join("; "));
    },
    note(world, step, after) {
      // If the commit that took a lane in is changed at or beside the lane's work, it may never have held it.
      const { main } = world.now;
      for (const { cell } of changesBetween(main.tree, after.main.tree)) {
        for (const arrival of world.allLanes.flatMap((lane) => lane.arrivals)) {
          const isChanged = arrival.at === main && areNear(arrival.cell, cell, [main.tree, after.main.tree]);
          if (isChanged && after.main.tree.get(arrival.cell) !== arrival.from) arrival.isUnsure = true;
        }
      }
      noteCommit(world, step, after);
    },
  },
  revert: {
    script(world, { on, back }) {
      const commit = firstParent(world.now.branches.get(on), back);
      if (!isClean(world, on) || !commit?.parents.length) return null;
      if (on !== "main" && !world.lanes.get(on).ownsTip) return null;
      const side = commit.parents.length > 1 ? " -m1" : "";
      return inFolder(on, `git revert --no-edit${side} HEAD~${back} || git reset -q --hard`);
    },
    note: noteCommit,
  },
  rebase: {
    script: (world, { lane }) =>
      isClean(world, lane) && inFolder(lane, "git rebase -q main || git rebase --abort"),
    note(world, { lane }, after) {
      const tip = after.branches.get(lane);
      if (tip !== world.lanes.get(lane).tip) world.lanes.get(lane).rebased(tip, after.main);
      world.followTarget(after.main);
    },
  },
  "other-tool": {
    script: (world, { lane, how }) =>
      world.lanes.has(lane) && isClean(world, "main") && OTHER_TOOLS[how](lane),
    note(world, { lane: name, how }, after) {
      if (after.main === world.now.main) return;
      const lane = world.lanes.get(name);
      const isCopy = how === "squash" || how === "pick";
      // git knows nothing of an earlier copy, so it may take too much or too little.
      if (lane.arrivals.length > 0) lane.isTangled = true;
      lane.wasCopiedIn ||= isCopy;
      world.followTarget(after.main, { taken: [lane], how: isCopy ? "delivered" : "merged" });
    },
  },
  "pull-rebase": {
    script: (world, { number }) =>
      isClean(world, "main") &&
      `[ -d ../origin ] || { git clone -q . ../origin; git remote add origin ../origin
  git -C ../origin reset -q --hard $(git rev-list --max-parents=0 main); }
(cd ../origin && new_file up${number} t${number} && commit -m 'Step ${number}')
git pull -q --rebase origin main || { git rebase --abort; git update-ref -d refs/remotes/origin/main; }`,
    note: (world, _step, after) => world.followTarget(after.main, { copied: true }),
  },
  edit: {
    script(world, step) {
      const commands = world.isUsable(step.on) ? editCommands(world, step) : [];
      return commands.length > 0 &&
        inFolder(step.on, [...commands, ...step.staged ? ["git add -A"] : []].join("; "));
    },
  },
  ignored: {
    script: (world, { on, number }) =>
      world.isUsable(on) && inFolder(on, `echo 'ignored 1a t${number}' >t${number}.env`),
  },
  discard: {
    script: (world, { lane }) =>
      world.isUsable(lane) && `git worktree remove --force ${LANE_FOLDERS[lane]} && git branch -qD ${lane}`,
    note: (world, { lane }) => world.lanes.delete(lane),
  },
  move: {
    script: (world, { number }) => `cd .. && mv ${world.repository} repo${number} && cd repo${number}`,
  },
  repair: {
    script: (world) =>
      world.hasBrokenLinks() &&
      `git worktree repair ${[...world.lanes.values()].map((lane) => lane.folder).join(" ")}`,
  },
};

/** Notes the tokens that a user's step overwrote, or took out of the user's last branch or checkout. */
export function noteDiscarded(world, after) {
  for (const token of world.now.inUse.difference(after.inUse)) world.discarded.add(token);
  for (const [name, { tree }] of world.now.checkouts) {
    for (const [cell, value] of tree) {
      if (isLine(cell) && after.checkouts.get(name)?.tree.get(cell) !== value) {
        world.discarded.add(`${cell} ${value}`);
      }
    }
  }
}

/** The arguments of each of holdfast's steps, or nothing if the step makes no sense in this state. */
export const HOLDFAST_STEPS = {
  start: (world, { lane }) => isFree(world, lane) && `start ${lane} --path ${LANE_FOLDERS[lane]}`,
  land: (world, { lanes, strategy, flags }) =>
    allExist(world, lanes) && ["land", ...lanes, "--strategy", strategy, ...flags].join(" "),
  update: (world, { lane }) => world.lanes.has(lane) && `update ${lane}`,
  undo: (world, { landing, lane }) =>
    world.landings.has(landing) && (!lane || world.landings.get(landing).shares.has(lane)) &&
    `undo $landing${landing}${lane ? ` --lane ${lane}` : ""}`,
  drop: (world, { lane, flags }) => world.lanes.has(lane) && ["drop", lane, ...flags].join(" "),
  verify: (world, { lanes }) => {
    const existing = lanes.filter((name) => world.lanes.has(name));
    return existing.length > 0 && `verify ${existing.join(" ")}`;
  },
  clean: (world, { lanes }) =>
    (lanes.length === 0 || allExist(world, lanes)) && ["clean", ...lanes].join(" "),
  gc: () => "gc --all",
  doctor: (world) => world.hasBrokenLinks() && "doctor --fix",
};

/** The shell command that runs holdfast with these arguments, and kills it if the step says so. */
export function invocation({ kill }, args) {
  return kill ? `killed ${kill.when} ${kill.call} '${kill.pattern}' ${args}` : `holdfast ${args}`;
}

/** What the user does about a command that stopped at a conflict. */
export function wayOut({ kind, lane }) {
  return kind === "update" ? inFolder(lane, "git merge --abort") : "holdfast abort";
}

/**
 * `killed WHEN N PATTERN ARGS…` runs holdfast, and kills it before or after the Nth git call that matches the
 * pattern. A script in front of the real git counts the calls. Only its own parent, holdfast, is killed.
 */
export const KILLED = `killed() (
  rm -rf "$ROOT/shim" && mkdir "$ROOT/shim" && git=$(command -v git)
  cat >"$ROOT/shim/git" <<END
#!/bin/sh
PATH='$PATH'
case "\\$*" in $3)
  set -C; n=1; until { true >"$ROOT/shim/\\$n"; } 2>/dev/null; do n=\\$((n + 1)); done
  if [ \\$n = $2 ]; then [ $1 = before ] || "$git" "\\$@"; kill -9 \\$PPID; exit 1; fi
esac
exec "$git" "\\$@"
END
  chmod +x "$ROOT/shim/git" && shift 3 && PATH="$ROOT/shim:$PATH" holdfast "$@"
)`;
