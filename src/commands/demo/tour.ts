// The steps of `holdfast demo`.
import fs from "node:fs";
import os from "node:os";
import { parseCommandLine } from "../../cli/arguments.ts";
import type { Call, Outcome } from "../../cli/command.ts";
import { plainly } from "../../cli/remedies.ts";
import { Terminal } from "../../cli/terminal.ts";
import { join } from "../../deps.ts";
import { Git } from "../../git/process.ts";
import { queueRows } from "../../records/queue_rows.ts";
import { type CommonOptions, Context } from "../../repo/context.ts";
import { lockEntries } from "../../repo/lock.ts";
import { sleep } from "../../system/async.ts";
import { EXIT, explained, holdfast, interruption, must, refusal } from "../../system/errors.ts";
import { removeFile, writeFile } from "../../system/files.ts";
import { quote, table } from "../../system/text.ts";
import { BUSY_SHOP, makeShop, NIGHT_SHOP, sealEnvironment, SHOP, SLOW_MARK } from "./repository.ts";

/** The keys of a command's JSON that later steps of the tour need. */
interface Facts {
  id?: string;
  conflict?: { worktree: string };
}

class Tour {
  readonly steps: { command: string; exitCode: number; result: object }[] = [];
  private readonly terminal: Terminal;

  constructor(public cwd: string, private readonly call: Call, private readonly signal?: AbortSignal) {
    this.terminal = new Terminal(call);
  }

  show(...lines: string[]): void {
    if (!this.call.json) this.terminal.answer(lines);
  }

  async git(cwd: string, ...args: string[]): Promise<void> {
    this.show(`$ git ${[...cwd === this.cwd ? [] : ["-C", cwd], ...args].map(quote).join(" ")}`);
    const output = await Git.at(cwd).line(args);
    if (output) this.show(output);
  }

  /** Runs a holdfast command, and ends the tour unless its exit code is `expected`. */
  async holdfast(expected: number, ...words: string[]): Promise<Facts> {
    const command = `holdfast ${words.map(quote).join(" ")}`;
    this.show(`$ ${command}`);
    const { json, lines = [], summary = [], error, exitCode = error?.exitCode ?? EXIT.done } = await this
      .outcomeOf(words);
    if (this.signal?.aborted) throw interruption();
    this.terminal.endStep();
    this.show(...lines);
    if (error) this.terminal.error(error);
    else this.terminal.summary(summary.map(plainly));
    this.show(`[exit ${exitCode}]`);
    const result = { ...json, ...error?.details };
    this.steps.push({ command, exitCode, result });
    if (exitCode === expected) return result;
    throw refusal(
      "demo-failed",
      `The demo stopped: ${command} exited with ${exitCode}, not ${expected}.`,
      holdfast(["demo", "--keep", "--verbose"], "shows the git calls, and keeps the repository"),
    );
  }

  private async outcomeOf(words: string[]): Promise<Outcome> {
    const { command, options } = parseCommandLine(words, this.call.commands);
    const common = { cwd: this.cwd, signal: this.signal, onProgress: this.terminal.onProgress };
    return await must(command).run({ ...common, ...options }, {
      ...this.call,
      spell: plainly,
      showBoard: () => false,
    }).catch((
      error,
    ) => ({
      json: {},
      error: explained(error),
    }));
  }
}

async function walkThrough(tour: Tour, cwd: string): Promise<void> {
  tour.show(`# Four lanes, each in a worktree of ${cwd}:`);
  tour.show(...table(SHOP.lanes.map(({ name, subject }) => [name, subject]), "#   "));

  tour.show("", "# 1. A dry run says who conflicts with whom, and writes nothing.");
  await tour.holdfast(EXIT.refused, "land", "--all", "--dry-run");

  tour.show("", "# 2. A landing takes what merges and passes the check, and names the rest.");
  await tour.holdfast(EXIT.leftOut, "land", "--all", "--check", "sh check.sh", "--skip-failing", "--yes");

  tour.show("", "# 3. A conflict waits in a worktree of its own. main and your checkout are untouched.");
  const { id, conflict } = await tour.holdfast(EXIT.stopped, "land", "title", "--yes");

  tour.show("", "# 4. Resolve it there, and go on.");
  const { worktree } = must(conflict);
  const [file, line] = [join(worktree, "shop.conf"), "title = Corner Book Shop"];
  tour.show(`$ echo ${quote(line)} > ${quote(file)}`);
  writeFile(file, `${line}\n`);
  await tour.git(worktree, "add", "shop.conf");
  await tour.holdfast(EXIT.done, "resume", must(id), "--yes");
  await tour.git(cwd, "log", "--oneline", "--first-parent");

  tour.show("", "# 5. undo moves main back, and restores the lane with its worktree.");
  await tour.holdfast(EXIT.done, "undo", must(id), "--yes");
  await tour.git(cwd, "worktree", "list");
}

/** Four callers at once, each in a real process of its own. */
async function walkThroughQueue(tour: Tour, cwd: string): Promise<void> {
  tour.cwd = cwd;
  const mark = join(cwd, SLOW_MARK);
  const ids: string[] = [];
  writeFile(mark, "");
  try {
    tour.show("", `# 6. In ${cwd} the check is slow. Four agents land there, and none stays to watch.`);
    for (const { name } of BUSY_SHOP.lanes) {
      ids.push(must((await tour.holdfast(EXIT.stopped, "land", name, "--detach", "--yes")).id));
      await untilChecking(cwd);
    }
    await tour.holdfast(EXIT.done, "status");

    tour.show("", "# 7. The three that waited share one run of the check. Each still has its own result.");
    removeFile(mark);
    for (const id of ids) await tour.holdfast(EXIT.done, "wait", id);
    await tour.holdfast(EXIT.done, "log", must(ids.at(-1)));
  } finally {
    // No process may be left at work in a folder that is about to be deleted.
    removeFile(mark);
    const { repo } = await Context.open({ cwd });
    while (lockEntries(repo).some(({ liveness }) => liveness === "alive")) await sleep(20);
  }
}

/** A script plays the agent: it reads the task, and mends its work when told that the check has failed. */
async function walkThroughRun(tour: Tour, cwd: string): Promise<void> {
  tour.cwd = cwd;
  tour.show("", `# 8. In ${cwd}, run gives two task files to an agent, which a script plays here.`);
  tour.show("#    One fails the check at first, and goes back to its agent.");
  await tour.holdfast(EXIT.done, "run", "tasks/prices.md", "tasks/hours.md", "--yes");
  await tour.git(cwd, "log", "--oneline", "--first-parent");
}

/** Waits until a check runs, or the queue is empty. */
async function untilChecking(cwd: string): Promise<void> {
  const { repo } = await Context.open({ cwd });
  while (["waiting", "preparing"].includes(queueRows(repo)[0]?.state ?? "")) await sleep(20);
}

export async function runTour(
  { keep: isKept, ...options }: CommonOptions & { keep?: boolean },
  call: Call,
): Promise<Outcome> {
  const folder = fs.realpathSync(fs.mkdtempSync(join(os.tmpdir(), "holdfast-demo-")));
  const cwd = join(folder, "shop");
  try {
    sealEnvironment(folder);
    await makeShop(cwd, SHOP, options);
    const tour = new Tour(cwd, call, options.signal);
    await walkThrough(tour, cwd);
    const busy = join(folder, "busy-shop");
    await makeShop(busy, BUSY_SHOP, options);
    await walkThroughQueue(tour, busy);
    const unattended = join(folder, "night-shop");
    await makeShop(unattended, NIGHT_SHOP, options);
    await walkThroughRun(tour, unattended);
    const last = isKept
      ? `# The repository is yours to try things in: cd ${quote(cwd)}`
      : "# The repository is gone again. To try things in it: holdfast demo --keep";
    return { json: { repository: isKept ? cwd : null, steps: tour.steps }, lines: ["", last] };
  } finally {
    if (!isKept) fs.rmSync(folder, { recursive: true, force: true });
  }
}
