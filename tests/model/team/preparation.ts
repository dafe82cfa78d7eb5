// What an error's message tells the user to do before one of its remedies, as shell commands.
import { folderOf } from "./commands.ts";
import { cloneFolder, laneFolder, mergeScript } from "./user_steps.ts";

export const isCommand = (remedy) => /^(holdfast|git|cd) /.test(remedy);

/** holdfast's command in a remedy, or else "git". */
export const verbOf = (remedy) => /(?:^|&& )holdfast (?:-C \S+ |-\S+ )*(\w+)/.exec(remedy)?.[1] ?? "git";

const inFolder = (folder, commands) => `(cd "${folder}" && { ${commands}; })`;
const RESOLVE = "git diff --quiet --diff-filter=U || resolve r0";
const PULL = "git pull -q --no-rebase --no-edit || { resolve r0 && commit --no-edit; }";

function forConflict({ step, json: { conflict } }, verb, earlier) {
  if (step.kind === "update") return [inFolder(laneFolder(step.lane), RESOLVE)];
  if (verb === "resume") return [inFolder(conflict.worktree, RESOLVE)];
  // The way through the lane: each update opens its merge, and concludes the merge once it is resolved.
  const updates = earlier.filter((one) => verb === "land" && isCommand(one) && verbOf(one) === "update");
  const resolve = inFolder(`$ROOT/${laneFolder(conflict.lane)}`, RESOLVE);
  return updates.map((update) => inFolder(folderOf(step), `${update} || { ${resolve} && ${update}; }`));
}

/** `earlier` are the remedies that were printed before this one, advice too. Null where the model cannot do it. */
export function preparation(world, call, remedy, earlier) {
  const { clone, json: { error: { code } } } = call;
  const verb = verbOf(remedy);
  if (verb === "wait" || verb === "resume" && code === "in-review") {
    const landing = [...world.landings.values()].find(({ id }) => remedy.includes(id));
    return world.requestOf(landing) && !world.isMerged(landing) ? [mergeScript(landing, "merge")] : [];
  }
  if (code === "conflict" && !/abort|--skip/.test(remedy)) return forConflict(call, verb, earlier);
  // git takes each file of a copy for changed until the index is refreshed.
  if (verb === "git") {
    return [`for one in ${clone}/*/; do git -C $one update-index -q --unmerged --refresh || :; done`];
  }
  const isAfterPull = code === "remote-ahead" && verb !== "abort" &&
    earlier.some((one) => /git (pull|merge) /.test(one));
  if (isAfterPull) return [inFolder(cloneFolder(clone), PULL)];
  // Such a `resume` is for after the advice, such as to commit some work or to mend what fails.
  return verb === "resume" && code !== "needs-confirmation" && !earlier.every(isCommand) ? null : [];
}
