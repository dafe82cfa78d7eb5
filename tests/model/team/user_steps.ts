// What people do with plain git: in a clone or a lane, and in the folder `forge` as a colleague, a forge or an admin.
// Each kind has `script(world, step)`, which gives nothing where the step makes no sense, and may have `note`.
import { FUNCTIONS as EDITING } from "../steps.ts";
import { cloneOf, CLONES, configIn, DECOY, filesIn, isBad, SHARED_LINE } from "./world.ts";

/** Once the file `clock` exists, people commit with the time in it, which is ahead of holdfast's clock. */
export const FUNCTIONS = `${EDITING}
git() {
  if [ -e "$ROOT/clock" ]; then read now <"$ROOT/clock"; GIT_COMMITTER_DATE="@$now +0000" command git "$@"
  else command git "$@"; fi
}
set_line() { sed -i.old "s/^${SHARED_LINE} .*/${SHARED_LINE} $1/" f && rm f.old; }
resolve() { git checkout -q --ours . && set_line $1 && git add -A; }
on_forge() { cd "$ROOT/forge" && git fetch -qp && git reset -q --hard origin/main; }`;

export const SETUP = `git init -q --template= -b main forge && cd forge
new_file f t0 && echo {} >holdfast.jsonc && commit -m first && git branch ${DECOY} && cd ..
git clone -q --template= --bare forge origin.git && git -C forge remote add origin ../origin.git
for clone in ${CLONES.join(" ")}; do
  git clone -q --template= origin.git $clone/repo && git -C $clone/repo branch -q ${DECOY} origin/${DECOY}
  git -C $clone/repo remote set-url origin ../../origin.git
done`;

/** The check waits while the file `hold` exists, and fails on a bad file. */
const CHECK = 'while [ -e "$ROOT/hold" ]; do sleep 0.02; done; ! ls bad* 2>/dev/null';

export const laneFolder = (lane) => `${cloneOf(lane)}/${lane}`;
export const cloneFolder = (clone) => `${clone}/repo`;

const fileName = ({ edit, number }) => `${edit}${number}`;

/** `edit` is "new" or "bad" for a file, or "line". */
function commitScript(step) {
  const token = `t${step.number}`;
  const edit = step.edit === "line" ? `set_line ${token}` : `new_file ${fileName(step)} ${token}`;
  return `${edit} && commit -m 'Step ${step.number}'`;
}

function noteCommit(world, step) {
  if (!world.lanes.has(step.lane)) {
    world.lanes.set(step.lane, { name: step.lane, files: new Set(), lines: new Set() });
  }
  const { files, lines } = world.lanes.get(step.lane);
  if (step.edit === "line") lines.add(`t${step.number}`);
  else files.add(fileName(step));
}

const canEdit = (world, { edit }) => edit !== "bad" || world.config.check !== undefined;
const isAtEase = (world, lane) => world.tipOf(lane) && !world.lanes.get(lane).merge;
export const badFilesOf = (world, lane) => [...filesIn(world.tipOf(lane))].filter(isBad);

const MERGE_STYLES = {
  merge: (head) => `git merge -q --no-ff -m 'Merge the request' ${head}`,
  squash: (head) => `git merge -q --squash ${head} && git commit -qm 'The request, squashed'`,
  rebase: (head) => `git checkout -q --detach ${head} && git rebase -q --force-rebase origin/main`,
};

/** The forge merges the landing's request. Where that conflicts, it does nothing, and the script fails. */
export function mergeScript({ variable }, style) {
  return `(on_forge && ${
    MERGE_STYLES[style](`origin/holdfast/$${variable}`)
  } && git push -q origin HEAD:main ||
  { git rebase --abort 2>/dev/null; false; })`;
}

function firstParent(commit, back) {
  return back === 0 || !commit ? commit : firstParent(commit.parents[0], back - 1);
}

const SYNCS = {
  fetch: "git fetch -q",
  pull: "git pull -q --no-rebase --no-edit || git merge --abort",
  push: "git pull -q --no-rebase --no-edit && git push -q || git merge --abort",
  reset: "git fetch -q && git reset -q --hard origin/main",
};

export const USER_STEPS = {
  /** A colleague commits the config. The first one is pulled by both clones. */
  configure: {
    script(world, { number, push, hasCheck, hasDecoy }) {
      const first = { target: hasDecoy ? DECOY : undefined, check: hasCheck ? CHECK : undefined };
      const config = JSON.stringify({ ...number === 1 ? first : world.config, push });
      const pulls = number === 1
        ? CLONES.map((clone) => `\ngit -C ${cloneFolder(clone)} pull -q --ff-only`)
        : [];
      return config !== JSON.stringify(world.config) &&
        `(on_forge && echo '${config}' >holdfast.jsonc && commit -m 'Step ${number}' && git push -q origin HEAD:main)${
          pulls.join("")
        }`;
    },
  },
  lane: {
    script: (world, step) =>
      !world.lanes.has(step.lane) && canEdit(world, step) &&
      `(cd ${
        cloneFolder(cloneOf(step.lane))
      } && git worktree add -q --no-track -b ${step.lane} ../${step.lane} ${step.base} && cd ../${step.lane} && ${
        commitScript(step)
      })`,
    note: noteCommit,
  },
  commit: {
    script: (world, step) =>
      isAtEase(world, step.lane) && canEdit(world, step) &&
      `(cd ${laneFolder(step.lane)} && ${commitScript(step)})`,
    note: noteCommit,
  },
  /** Leaves a file uncommitted. The lane's next commit takes it along. */
  edit: {
    script: (world, { lane, number }) =>
      isAtEase(world, lane) && `(cd ${laneFolder(lane)} && new_file new${number} t${number})`,
    note: (world, step) => noteCommit(world, { ...step, edit: "new" }),
  },
  mend: {
    script: (world, { lane, number }) =>
      isAtEase(world, lane) && badFilesOf(world, lane).length > 0 &&
      `(cd ${laneFolder(lane)} && rm bad* && commit -m 'Step ${number}')`,
  },
  /** Resolves the merge that is open in the lane, or else the conflict of the lane's landing. */
  resolve: {
    script(world, { lane, number }) {
      const landing = world.openLandingOf(lane);
      if (world.lanes.get(lane)?.merge === "open") return `(cd ${laneFolder(lane)} && resolve r${number})`;
      return landing?.state === "conflict" && !landing.isResolved &&
        `(cd "${landing.conflict.worktree}" && resolve r${number})`;
    },
    note(world, { lane, number }) {
      world.lanes.get(lane).lines.add(`r${number}`);
      if (world.lanes.get(lane).merge === "open") world.lanes.get(lane).merge = "resolved";
      else world.openLandingOf(lane).isResolved = true;
    },
  },
  sync: {
    script: (_, { clone, how }) => `(cd ${cloneFolder(clone)} && { ${SYNCS[how]}; })`,
  },
  colleague: {
    script: (_, step) => `(on_forge && ${commitScript(step)} && git push -q origin HEAD:main)`,
  },
  merge: {
    script(world, { lane, how }) {
      const landing = world.openLandingOf(lane);
      return world.requestOf(landing) && !world.isMerged(landing) && mergeScript(landing, how);
    },
    note(world, { lane }, after) {
      const landing = world.openLandingOf(lane);
      if (after.origin.main !== world.remote) {
        landing.merge = { of: world.requestOf(landing), at: after.origin.main };
      }
    },
  },
  /** An admin takes the last commits off the remote's main, but never a change of the config. */
  rewind: {
    script(world, { back }) {
      const tips = Array.from({ length: back + 1 }, (_, at) => firstParent(world.remote, at));
      const keepsConfig = (tip) => tip && JSON.stringify(configIn(tip)) === JSON.stringify(world.config);
      return tips.every(keepsConfig) && `git -C origin.git update-ref refs/heads/main main~${back}`;
    },
  },
  clock: {
    script: () => "[ -e clock ] || echo $(($(date +%s) + 3600)) >clock",
  },
};
