// Runs `setup` again in lanes whose packages are out of date, or went when the lane was removed.
import { type LaneRecord, laneRecords } from "../audit/lane_record.ts";
import { isDetachedLane, worktreesByBranch } from "../audit/lanes.ts";
import { join } from "../deps.ts";
import { changesBetween } from "../git/diff.ts";
import { matchPatterns } from "../git/ignore.ts";
import { isSubmodule } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktree_links.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { isSetupDue, markSetupDue } from "../lane/setup_due.ts";
import { type Config, CONFIG_FILE, configAt } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { logsFolder } from "../repo/logs.ts";
import { portVariable, reservePorts } from "../repo/ports.ts";
import type { Target } from "../repo/target.ts";
import { prepareLane } from "../scratch/setup.ts";
import { EXIT, explained, hasCode, HoldfastError, sentence } from "../system/errors.ts";
import { removeFile } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { randomId } from "../system/text.ts";
import { recoverRemedy } from "./lane_path.ts";

/** Marks the lane's checkouts, if the merge that takes them from `from` to `to` changes what `setup` reads. */
export async function markIfInputsChange(
  repo: Repository,
  config: Config,
  checkouts: readonly Checkout[],
  { from, to }: { from: string; to: string },
): Promise<void> {
  const { setup, setupInputs } = config;
  if (setup === undefined || checkouts.length === 0) return;
  const changes = await changesBetween(repo, from, to);
  const paths = changes.map(({ path }) => path);
  const hasChanged = setupInputs === undefined
    ? paths.length > 0
    : changes.some(({ to }) => to !== null && isSubmodule(to)) ||
      (await matchPatterns(repo, setupInputs, paths)).size > 0 ||
      (paths.includes(CONFIG_FILE) && (await configAt(repo, from, "").catch(() => null))?.setup !== setup);
  if (hasChanged) { for (const { gitDir } of checkouts) markSetupDue(gitDir); }
}

/** The lanes have moved already, so a failure is only a warning. The caller holds no lock. */
export async function runDueSetups(
  context: Context,
  target: Target,
  lanes: readonly string[],
): Promise<void> {
  const { repo } = context;
  if (target.config.setup === undefined || lanes.length === 0) return;
  const worktreesOf = worktreesByBranch(await listWorktrees(repo));
  const records = laneRecords(repo);
  for (const name of lanes.filter((lane) => !records.get(lane)?.hasSkippedSetup)) {
    for (const { path, gitDir, isMissing } of worktreesOf(name)) {
      if (isMissing || !isSetupDue(gitDir)) continue;
      context.note(`Running setup in ${name}, whose packages are out of date.`);
      const port = await reservePorts(context, { lane: name });
      await setUpLane(context, randomId(), target, { name, path }, port).catch((error: unknown) => {
        if (!hasCode(error, "setup-failed")) throw error;
        const { message } = explained(error);
        context.warn(
          isDetachedLane(name) ? message : sentence(`${message}\nTo run it again: `, recoverRemedy(name)),
        );
      });
    }
  }
}

/** Runs `copy` and `setup` in a lane. */
export async function setUpLane(
  context: Context,
  id: string,
  target: Target,
  { name, path }: Pick<LaneRecord, "name" | "path">,
  port: number | null,
  fresh?: boolean,
): Promise<void> {
  const log = join(logsFolder(context.repo), `${id}-setup.log`);
  const { passed, outcome } = await prepareLane(context, target, path, {
    env: { HOLDFAST_LANE: name, HOLDFAST_TARGET: target.name, ...portVariable(port) },
    log,
    fresh,
  });
  if (passed) return removeFile(log);
  throw new HoldfastError(
    "setup-failed",
    `${name} is in ${path}, but its setup ${outcome}.\n${tailOf(log)}\nThe whole log is ${log}`,
    {
      exitCode: EXIT.stopped,
      remedies: [
        recoverRemedy(name, "runs the setup again; add --no-setup to go without"),
      ],
    },
  );
}
