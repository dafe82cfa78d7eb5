// A task in a run: its record, and what differs between a task file and a mission's package.
import type { Repository } from "../git/repository.ts";
import { isActive, type Problem, TASK, type TaskRecord } from "../tasks/record.ts";
import type { Run } from "./shared.ts";

/** A lane that is ready for the agent. */
export interface ReadyLane {
  lane: string;
  path: string;
  prompt: string;
  /** For the commit of what the agent leaves. */
  subject: string;
  /** No agent has worked there for this task, so what is uncommitted is `setup`'s. */
  isNew?: boolean;
  /** A merge that is open in the lane, in words for the agent. */
  conflict?: string;
}

/** How a task ends without another turn. */
export type Ending = Pick<TaskRecord, "state"> & Partial<Pick<TaskRecord, "reason" | "landing">>;

export type Delivery = { ending: Ending } | { problem: Problem };

/** Where a run's tasks come from, and how their work reaches the target. */
export interface Source {
  /** For the summary, such as "3 tasks". */
  title: string;
  tasks: Task[];
  /** Runs once, after the confirmation. */
  begin(): Promise<void>;
  /** Those of `waiting` that can start while `active` are under way, best first. */
  ready(waiting: Task[], active: Task[]): Promise<Task[]>;
  /** Readies the task's lane for a turn. */
  enter(task: Task): Promise<ReadyLane>;
  /** Brings the lane's committed work to the target. It throws where the task is not at fault. */
  deliver(task: Task): Promise<Delivery>;
  /** Records elsewhere that the work is handed back. */
  sendBack?(task: Task, problem: Problem): Promise<void>;
  /** Runs once no task can start. */
  end?(): Promise<void>;
}

export function newRecord(name: string, promptKey: string): TaskRecord {
  const now = Date.now();
  return {
    name,
    promptKey,
    run: "",
    command: [],
    position: 0,
    step: "turn",
    state: "waiting",
    reason: "",
    attempts: 0,
    costs: {},
    seconds: 0,
    createdAt: now,
    savedAt: now,
  };
}

export class Task {
  /** `origin` says where the record was found. */
  constructor(
    private readonly run: Run,
    public record: TaskRecord,
    readonly origin: "state-file" | "refs" | "fresh",
  ) {}

  get name(): string {
    return this.record.name;
  }

  private get repo(): Repository {
    return this.run.context.repo;
  }

  save(changes: Partial<TaskRecord>): void {
    const { state, seconds, savedAt, run } = this.record;
    const now = Date.now();
    const worked = isActive(state) && run === this.run.id ? (now - savedAt) / 1000 : 0;
    this.record = { ...this.record, ...changes, seconds: seconds + worked, savedAt: now };
    TASK.file(this.repo, this.name).write(this.record);
    if (this.record.state !== state) this.run.onChange(this.record);
  }
}
