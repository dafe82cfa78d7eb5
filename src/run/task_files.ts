// Reads task files, and finds where each task stands: by its record, else by its pins, else it is new.
import fs from "node:fs";
import { auditLanes } from "../audit/audit.ts";
import { basename, resolve } from "../deps.ts";
import { missingObjects } from "../git/objects.ts";
import type { Refs } from "../git/refs.ts";
import { withoutKeepingObjects } from "../git/repository.ts";
import { claimedLanes } from "../records/journal.ts";
import { listLandings } from "../records/journal_store.ts";
import { resolveState } from "../resolver.ts";
import { must, refusal, remedy, usageError } from "../system/errors.ts";
import { refuseOversized } from "../system/files.ts";
import { fileKey, isWordy, listed, truncated } from "../system/text.ts";
import { taskPins } from "../tasks/pins.ts";
import { TASK, type TaskRecord, type TaskState } from "../tasks/record.ts";
import type { Run } from "./shared.ts";
import { newRecord, Task } from "./task.ts";

const LONGEST_SUBJECT = 72;
/** With no attempt left, such a lane is still tried again: a person may have mended it, or the target. */
const MAY_HAVE_CHANGED: readonly TaskState[] = ["check-failed", "conflict", "guarded", "refused"];

export interface TaskFile {
  path: string;
  /** The lane's name. */
  name: string;
  prompt: string;
  promptKey: string;
  subject: string;
}

export function readTaskFiles(files: readonly string[], cwd: string): TaskFile[] {
  const found = [...new Set(files.map((file) => resolve(cwd, file)))].map(readTaskFile);
  const byName = new Map<string, TaskFile>();
  for (const one of found) {
    // Some file systems keep no two branches that differ only in letter case.
    const other = byName.get(one.name.toLowerCase());
    if (other) {
      throw usageError(
        `${other.path} and ${one.path} would both be the lane ${one.name}.`,
        remedy("Rename one."),
      );
    }
    byName.set(one.name.toLowerCase(), one);
  }
  return found;
}

function readTaskFile(path: string): TaskFile {
  const unfit = (problem: string, advice: string): Error =>
    refusal("bad-task", `The task file ${path} ${problem}.`, remedy(advice));
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats) throw unfit("does not exist", "Write the agent's prompt into a file, and name that file.");
  if (!stats.isFile()) throw unfit("is no file", "Name the files, such as tasks/*.md.");
  refuseOversized(path, stats.size);
  const prompt = new TextDecoder().decode(fs.readFileSync(path));
  if (/[\0\ufffd]/.test(prompt)) throw unfit("is not UTF-8 text", "Save it as UTF-8.");
  if (!prompt.trim()) throw unfit("is empty", "Write the agent's prompt into it.");
  const name = basename(path).normalize("NFC").replace(/(?<=.)\.[^.]*$/, "")
    .replace(/[^\p{L}\p{M}\p{N}_.-]+|\.{2,}|\.(?=lock$)/gu, "-").replace(/^[.-]+|[.-]+$/g, "");
  if (name === "" || name === "HEAD") throw unfit("gives no name for a lane", "Rename it.");
  const lines = prompt.trim().split(/\r\n?|\n/).map((line) => line.trimEnd());
  const body = lines[0] === "---" ? lines.slice(lines.indexOf("---", 1) + 1) : lines;
  const title = body.map((line) => line.replace(/^#+(\s|$)/, "").trim()).find(isWordy);
  return { path, name, prompt, promptKey: fileKey(lines.join("\n")), subject: subjectFrom(title ?? name) };
}

/** A long first line is cut at a word. Colour codes, as in pasted output, would act in each reader's `git log`. */
export function subjectFrom(line: string): string {
  const title = line.replace(/\p{Cc}\[[\d;]*m/gu, "").replace(/\p{Cc}+/gu, " ").trim();
  const start = truncated(title, LONGEST_SUBJECT);
  return start === title ? title : start.replace(/\s+\S*$/, "");
}

export async function findTasks(run: Run, refs: Refs, files: readonly TaskFile[]): Promise<Task[]> {
  const { context } = run;
  const pins = taskPins(refs);
  const found = await Promise.all(files.map(async ({ name, promptKey }) => {
    const fresh = newRecord(name, promptKey);
    const { source, state } = await resolveState(context, {
      file: TASK.file(context.repo, name),
      fromFile: (saved) => saved,
      fromRefs: () => {
        const pin = pins.find((one) => one.name === name && one.promptKey === promptKey);
        if (!pin) return Promise.resolve(null);
        const { attempts, tip } = pin;
        const begun = attempts > 0 ? { attempts, tip, step: "deliver" as const } : {};
        return Promise.resolve({ ...fresh, ...begun, lane: name, leftBySetup: {}, createdAt: 0 });
      },
    });
    // A task whose file was edited begins again, in the lane that it has.
    const { lane, leftBySetup } = state?.state !== "landed" && refs.branch(name) && state || {};
    return state?.promptKey === promptKey
      ? new Task(run, state, source)
      : new Task(run, { ...fresh, lane, leftBySetup }, "fresh");
  }));
  refuseOthersLanes(run, refs, found.filter(({ record }) => record.lane === undefined));
  return await withWhatHappenedSince(run, refs, found);
}

/** A branch of the same name that no run has made would land with the task's work. */
function refuseOthersLanes({ target }: Run, refs: Refs, tasks: Task[]): void {
  const taken = tasks.map(({ name }) => name)
    .filter((name) => refs.branch(name) ?? refs.tips.get(`refs/remotes/${target.config.remote}/${name}`));
  if (taken.length === 0) return;
  throw refusal(
    "lane-exists",
    `A task's lane is named after its file, and there is a branch of that name already: ${listed(taken)}.`,
    remedy("Rename the task file."),
  );
}

/** Between runs, people land, drop, mend and undo lanes. */
async function withWhatHappenedSince(run: Run, refs: Refs, tasks: Task[]): Promise<Task[]> {
  const { context, target, settings } = run;
  const isGone = ({ record }: Task): boolean => record.lane !== undefined && !refs.branch(record.name);
  const journals = tasks.some((task) => isGone(task) && task.record.state !== "landed")
    ? await listLandings(context, refs, "all")
    : [];
  const handedIn = tasks.filter((task) => task.record.tip && (isGone(task) || task.record.step === "done"));
  const { audits } = await withoutKeepingObjects(context.repo, async (repo) => {
    const tips = handedIn.map(({ name, record }) => ({ name, tip: must(record.tip), hasBranch: false }));
    const pruned = new Set(await missingObjects(repo, tips.map(({ tip }) => tip)));
    return await auditLanes(repo, target.tip, tips.filter(({ tip }) => !pruned.has(tip)));
  });

  return tasks.map((task) => {
    const { name, promptKey, state, step, attempts, problem, createdAt } = task.record;
    const is = (changes: Partial<TaskRecord>): Task =>
      new Task(run, { ...task.record, ...changes }, task.origin);
    const audit = audits.find((one) => one.name === name);
    const isOnTarget = audit !== undefined && audit.ahead === 0 && audit.state !== "reverted";
    if (state === "landed" || state === "undone") {
      return audit && !isOnTarget
        ? is({ state: "undone", reason: `it had landed, and ${target.name} no longer has it` })
        : is({ state: "landed", reason: "" });
    }
    if (isGone(task)) {
      const last = journals.find((journal) =>
        Date.parse(journal.startedAt) >= createdAt && claimedLanes(journal).some((lane) => lane.name === name)
      );
      // The same `land` finishes a landing that was killed after it had removed the lane.
      if (last?.ending === null) return is({ step: "deliver" });
      const tip = last?.lanes.find((lane) => lane.name === name)?.tip ?? task.record.tip;
      return last?.ending === "landed" || (isOnTarget && !last)
        ? is({ state: "landed", step: "done", reason: "", landing: last?.id, tip })
        : new Task(run, newRecord(name, promptKey), "fresh");
    }
    const isSpent = step === "turn" && attempts >= settings.attempts;
    return isSpent && MAY_HAVE_CHANGED.includes(must(problem).state) ? is({ step: "deliver" }) : task;
  });
}
