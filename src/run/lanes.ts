// The source of a run with task files: each task has a lane of its own, which is on hold until its work is handed in.
import { auditBranch } from "../audit/audit.ts";
import { holdOn } from "../audit/holds.ts";
import { laneRecords } from "../audit/lane_record.ts";
import { EXTENSIONS } from "../extensions.ts";
import { commonAncestor, lookUpCommits } from "../git/commits.ts";
import { branchRef, readRef, readRefs, type Refs } from "../git/refs.ts";
import { check } from "../landing/check_command.ts";
import { land } from "../landing/land.ts";
import { EXIT, explained, hasCode, must } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { taskPins, updatePins } from "../tasks/pins.ts";
import { undo } from "../undo/undo.ts";
import { hold } from "../work/hold.ts";
import { lanePath } from "../work/lane_path.ts";
import { orphans, start } from "../work/start.ts";
import { uncommittedStamps, worktreeOfLane } from "./leftovers.ts";
import { problemOf } from "./problems.ts";
import type { Run } from "./shared.ts";
import type { Delivery, ReadyLane, Source, Task } from "./task.ts";
import { findTasks, readTaskFiles, type TaskFile } from "./task_files.ts";

const HOLD_REASON = "holdfast run has not finished its task";

export class LaneSource implements Source {
  readonly title: string;
  /** The first lane is made alone, so that the others can get a copy of its setup. */
  private firstStart: Promise<unknown> | undefined;

  private constructor(
    private readonly run: Run,
    private readonly files: Map<string, TaskFile>,
    readonly tasks: Task[],
  ) {
    this.title = count(tasks.length, "task");
  }

  static async open(run: Run, refs: Refs): Promise<LaneSource> {
    const files = readTaskFiles(run.settings.files ?? [], run.context.repo.cwd);
    return new LaneSource(
      run,
      new Map(files.map((file) => [file.name, file])),
      await findTasks(run, refs, files),
    );
  }

  /** Recovers the lanes whose start was killed, which cannot be done while others are being made. */
  async begin(): Promise<void> {
    const { context } = this.run;
    const refs = await readRefs(context.repo);
    const anew = new Set(this.tasks.filter(({ origin }) => origin === "fresh").map(({ name }) => name));
    await updatePins(context.repo, taskPins(refs).filter(({ name }) => anew.has(name)), "delete");
    const halfMade = new Set(await orphans(context, refs));
    const tasks = this.tasks.filter(({ name, record }) => halfMade.has(name) && record.step === "turn");
    for (const task of tasks) task.save({ lane: task.name });
    const names = tasks.map(({ name }) => name);
    if (names.length > 0) await start({ ...this.run.optionsFor("run"), names, recover: true });
  }

  ready(waiting: Task[]): Promise<Task[]> {
    return Promise.resolve(waiting);
  }

  async enter(task: Task): Promise<ReadyLane> {
    const { run, run: { context: { repo }, target } } = this;
    const { name, prompt, subject, promptKey } = must(this.files.get(task.name));
    const options = run.optionsFor(name);
    if (await readRef(repo, branchRef(name)) === null) {
      task.save({ lane: name });
      await updatePins(repo, [{ name, promptKey, attempts: 0, tip: target.tip }], "update");
      const starting = Promise.resolve(this.firstStart).then(() => start({ ...options, name }));
      this.firstStart ??= starting.catch(() => {});
      await starting;
    }
    if (holdOn(repo, name) === null) await hold({ ...options, lanes: [name], reason: HOLD_REASON });
    // The agent may have left the lane's folder on another branch.
    const path = (await worktreeOfLane(repo, name))?.path ?? laneRecords(repo).get(name)?.path ??
      (await lanePath({ ...options, lane: name })).path;
    return { lane: name, path, prompt, subject, isNew: task.record.leftBySetup === undefined };
  }

  async deliver(task: Task): Promise<Delivery> {
    const { run, run: { context: { repo }, target, settings } } = this;
    const { name, promptKey, attempts, leftBySetup = {} } = task.record;
    const options = run.optionsFor(name);
    const refs = await readRefs(repo);
    const tip = refs.branch(name);
    if (tip !== undefined) {
      await updatePins(repo, [{ name, promptKey, attempts, tip }], "update");
      if (holdOn(repo, name)?.reason === HOLD_REASON) {
        await hold({ ...options, lanes: [name], release: true });
      }
      task.save({ tip, state: settings.noLand ? "checking" : "landing", reason: "" });
      if (await this.changesNothing(tip, must(refs.branch(target.name)), task)) {
        return { ending: { state: "unchanged", reason: "the agent changed nothing" } };
      }
    }
    const request = {
      ...options,
      lanes: [name],
      allowDirty: await this.hasOnlyWhatSetupLeft(name, leftBySetup),
    };
    try {
      if (settings.noLand) {
        await check(request, EXTENSIONS);
        return { ending: { state: "passed" } };
      }
      const { id } = await land({ ...request, inLane: name }, EXTENSIONS);
      return { ending: { state: "landed", landing: id ?? undefined } };
    } catch (thrown) {
      const error = explained(thrown);
      const reason = must(error.message.split("\n")[0]);
      const id = typeof error.details.id === "string" ? error.details.id : undefined;
      if (hasCode(error, "no-check")) return { ending: { state: "passed", reason: "no check is set" } };
      if (hasCode(error, "in-review")) return { ending: { state: "in-review", reason, landing: id } };
      if (hasCode(error, "on-hold", "content-lost")) return { ending: { state: "refused", reason } };
      const problem = problemOf(error);
      if (error.details.after) throw error;
      if (error.exitCode === EXIT.stopped) await undo({ ...options, id }, EXTENSIONS, "abort");
      return { problem };
    }
  }

  private async hasOnlyWhatSetupLeft(lane: string, leftBySetup: Record<string, string>): Promise<boolean> {
    if (Object.keys(leftBySetup).length === 0) return false;
    const now = await uncommittedStamps(this.run.context.repo, lane);
    return Object.keys(now).every((path) => path in leftBySetup);
  }

  /** Whether the lane's files are those of the target's commit that it builds on. A lane that has landed is not judged. */
  private async changesNothing(tip: string, onTarget: string, { name }: Task): Promise<boolean> {
    const { repo } = this.run.context;
    const base = await commonAncestor(repo, [tip, onTarget]);
    if (base === null) return false;
    if (base === tip) return (await auditBranch(repo, onTarget, name, tip)).audit.state === "empty";
    const commits = await lookUpCommits(repo, [tip, base]);
    return commits.get(tip)?.tree === commits.get(base)?.tree;
  }
}
