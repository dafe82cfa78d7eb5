// The source of a run with a mission: each package is built, reviewed and landed. The mission's ledger has their states.
import { failedCheckOf } from "../checks/blames.ts";
import { EXTENSIONS } from "../extensions.ts";
import { land } from "../landing/land.ts";
import { type Board, type BoardPackage, missionBoard } from "../mission/board/board.ts";
import { hasPassed, isClosed } from "../mission/files/states.ts";
import { acceptMission } from "../mission/landing/accept.ts";
import { movePackage } from "../mission/work/move_command.ts";
import { nextPackage } from "../mission/work/next.ts";
import { type ShownPackage, showPackage } from "../mission/work/show.ts";
import type { CommonOptions } from "../repo/context.ts";
import { explained, hasCode, must } from "../system/errors.ts";
import { tailOf } from "../system/shell.ts";
import { count, isRecord, listed, short } from "../system/text.ts";
import { type Problem, TASK, type TaskRecord } from "../tasks/record.ts";
import { LOG_LINES, problemOf } from "./problems.ts";
import { review } from "./review.ts";
import type { Run } from "./shared.ts";
import { type Delivery, newRecord, type ReadyLane, type Source, Task } from "./task.ts";
import { subjectFrom } from "./task_files.ts";

const BUILDER = "holdfast-run";
const REVIEWER = "holdfast-run-reviewer";

export class PackageSource implements Source {
  readonly title: string;
  readonly tasks: Task[];
  private lastInLine: Promise<unknown> = Promise.resolve();

  constructor(private readonly run: Run, private board: Board) {
    const open = Object.entries(board.packages).filter(([, { state }]) => state !== "canceled");
    this.title = `${count(open.length, "package")} of ${board.mission}`;
    this.tasks = open.map(([wp, found]) => {
      const name = `${board.mission}/${wp}`;
      const saved = TASK.file(run.context.repo, name).read();
      const origin = saved ? "state-file" : found.state === "planned" ? "fresh" : "refs";
      return new Task(run, this.byLedger(saved ?? newRecord(name, wp), found), origin);
    });
  }

  /** People and other agents move packages too. */
  private byLedger(record: TaskRecord, { state }: BoardPackage): TaskRecord {
    if (state === "done") return { ...record, step: "done", state: "landed", reason: "" };
    const isHandedIn = state === "for_review" || state === "in_review" || state === "approved";
    if (isHandedIn) return record.step === "send-back" ? record : { ...record, step: "deliver" };
    return record.step === "deliver" && state === "planned" ? { ...record, step: "turn" } : record;
  }

  /** A mission has a target of its own. */
  private optionsFor({ name }: Pick<Task, "name">): CommonOptions & { mission: string; package: string } {
    const { target: _, ...options } = this.run.optionsFor(name);
    return { ...options, mission: this.board.mission, package: name.slice(this.board.mission.length + 1) };
  }

  private packageOf(task: Task): BoardPackage {
    return must(this.board.packages[this.optionsFor(task).package]);
  }

  /** A landing takes all that is approved, and is refused if that changes. So landings and approvals take turns. */
  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.lastInLine.then(work);
    this.lastInLine = result.catch(() => {});
    return result;
  }

  begin(): Promise<void> {
    return Promise.resolve();
  }

  /** Why the run cannot take the package now. Null if it can. */
  private obstacle(task: Task): string | null {
    const { state, lane, holder, dependencies, waitsFor, reason } = this.packageOf(task);
    if (isClosed(state)) return null;
    if (state === "blocked") return `it is blocked${reason ? `: ${reason}` : ""}`;
    if (holder !== null && holder !== BUILDER && holder !== REVIEWER) return `${holder} holds it`;
    if (lane === null) return "it has no lane yet; see holdfast mission plan";
    if (!this.board.lanes.find(({ id }) => id === lane)?.branch && !hasPassed(state)) {
      return "a planning package is built on the target itself, which run does not do";
    }
    // Building only on what has landed keeps a package that is sent back out of the others' lanes.
    const unmet = [
      ...waitsFor,
      ...this.run.settings.noLand ? [] : dependencies.filter((wp) => this.isUnlanded(wp)),
    ];
    return unmet.length > 0 ? `it waits for ${listed(new Set(unmet))}` : null;
  }

  /** A planning package's work is on the target from the start. */
  private isUnlanded(wp: string): boolean {
    const found = this.board.packages[wp];
    const isOnTarget = this.board.lanes.find(({ id }) => id === found?.lane)?.branch === null;
    return !!found && !isClosed(found.state) && !(isOnTarget && hasPassed(found.state));
  }

  async ready(waiting: Task[], active: Task[]): Promise<Task[]> {
    if (waiting.length === 0) return [];
    this.board = await missionBoard(this.optionsFor({ name: "run" }));
    const { ready } = this.board;
    const rank = (task: Task): number => ready.indexOf(this.optionsFor(task).package);
    const inUse = new Set(active.map((task) => this.packageOf(task).lane));
    return waiting.toSorted((a, b) => rank(a) - rank(b)).filter((task) => {
      const { lane, state } = this.packageOf(task);
      if (this.obstacle(task) !== null || (inUse.has(lane) && !isClosed(state))) return false;
      if (!isClosed(state)) inUse.add(lane);
      return true;
    });
  }

  async enter(task: Task): Promise<ReadyLane> {
    const options = this.optionsFor(task);
    const describe = (
      brief: Pick<ShownPackage, "prompt" | "title" | "branch" | "path" | "ownedFiles">,
    ): ReadyLane => ({
      lane: must(brief.branch),
      path: must(brief.path),
      prompt: `${brief.prompt.trimEnd()}\n${
        brief.ownedFiles.length > 0 ? `\nChange only these files: ${brief.ownedFiles.join(", ")}\n` : ""
      }`,
      subject: subjectFrom(brief.title || options.package),
    });
    const wasPlanned = this.packageOf(task).state === "planned";
    try {
      const taken = await nextPackage({ ...options, actor: BUILDER });
      // A package that was sent back before this run has its reason only in the ledger.
      const reason = task.record.problem ? undefined : taken.rejection?.reason;
      if (reason) task.save({ problem: { state: "rejected", text: reason } });
      return {
        ...describe(taken),
        isNew: task.record.leftBySetup === undefined && wasPlanned && !taken.rejection,
      };
    } catch (error) {
      if (!hasCode(error, "conflict")) throw error;
      return { ...describe(await showPackage(options)), conflict: explained(error).message };
    }
  }

  async deliver(task: Task): Promise<Delivery> {
    const options = this.optionsFor(task);
    let shown = await showPackage(options);
    task.save({ lane: shown.branch ?? undefined });
    if (shown.state === "done") return { ending: { state: "landed" } };
    if (shown.state === "planned" || shown.state === "claimed" || shown.state === "in_progress") {
      try {
        if (shown.state !== "in_progress") await nextPackage({ ...options, actor: BUILDER });
        await movePackage({ ...options, to: "for_review", actor: BUILDER }, EXTENSIONS);
      } catch (error) {
        if (!hasCode(error, "no-commits")) return { problem: problemOf(error) };
        return { ending: { state: "unchanged", reason: "the agent changed nothing" } };
      }
    }
    if (shown.state !== "approved") {
      const taken = await nextPackage({ ...options, review: true, actor: REVIEWER });
      const head = must(taken.head);
      const verdict = await review(this.run, task, taken);
      if (verdict.approve === null) return { ending: { state: "unreviewed", reason: verdict.reason } };
      if (!verdict.approve) {
        return { problem: { state: "rejected", text: `The review says: ${verdict.reason}` } };
      }
      const approval = { to: "approved", actor: REVIEWER, head, reviewRef: `run ${short(head)}` } as const;
      await this.inTurn(() => movePackage({ ...options, ...approval, reason: verdict.reason }, EXTENSIONS));
      shown = { ...shown, head };
    }
    if (this.run.settings.noLand) return { ending: { state: "approved" } };
    task.save({ state: "landing", reason: "" });
    return await this.inTurn(async () => {
      const delivery = await this.land(task, shown);
      if ("ending" in delivery) return delivery;
      // The next landing must not take the package again.
      task.save({ ...delivery, step: "send-back" });
      await this.sendBack(task, delivery.problem);
      return delivery;
    });
  }

  private async land(task: Task, { head, branch }: ShownPackage): Promise<Delivery> {
    const { context: { repo }, target } = this.run;
    const approval = { to: "approved", actor: REVIEWER, head: head ?? undefined, land: true } as const;
    try {
      const { landing } = await movePackage({ ...this.optionsFor(task), ...approval }, EXTENSIONS);
      return { ending: { state: "landed", landing: landing?.id ?? undefined } };
    } catch (thrown) {
      const { message, details: { lanes } } = explained(thrown);
      const row: unknown = Array.isArray(lanes) &&
        lanes.find((lane) => isRecord(lane) && lane.name === branch);
      if (isRecord(row) && row.state === "skipped") return { problem: { state: "refused", text: message } };
      const problem = problemOf(thrown);
      const failed = failedCheckOf(repo, target.name, { name: must(branch), tip: must(head) });
      return {
        problem: failed ? { ...problem, text: `${problem.text}\n${tailOf(failed.log, LOG_LINES)}` } : problem,
      };
    }
  }

  async sendBack(task: Task, { state, text }: Problem): Promise<void> {
    const options = this.optionsFor(task);
    const { state: from } = await showPackage(options);
    if (from !== "in_review" && from !== "approved") return;
    const reviewRef = state === "rejected" ? "run" : "landing";
    const reason = state === "rejected" ? text : must(text.split("\n")[0]);
    await movePackage({ ...options, to: "planned", actor: REVIEWER, reviewRef, reason }, EXTENSIONS);
  }

  async end(): Promise<void> {
    const options = this.optionsFor({ name: this.board.mission });
    this.board = await missionBoard(options);
    for (const task of this.tasks.filter(({ record }) => record.state === "waiting")) {
      task.save({ state: "blocked", reason: this.obstacle(task) ?? "" });
    }
    const isFinished = Object.values(this.board.packages).every(({ state }) => isClosed(state));
    if (!isFinished || this.run.settings.noLand) return;
    const { isLanded, commit } = await acceptMission({ ...options, actor: REVIEWER });
    // A landing also pushes the commit that records the acceptance.
    if (!isLanded || (commit !== null && this.run.target.config.push === true)) {
      await land(options, EXTENSIONS);
    }
  }
}
