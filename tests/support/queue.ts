// A repository whose check waits until the test lets it go, so that a test decides who is in the queue.
import { assertEquals } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, until } from "./sandbox.ts";

export class QueueScene {
  /** The check fails on a file whose name starts with `bad`, and once for each file in the folder `flakes`. */
  constructor(box, config = {}, files = {}) {
    this.box = box;
    box.write({ "tools/runs": "", "tools/flakes/.keep": "" });
    const check = box.script(
      "tools/check",
      `tools='${box.file("tools")}'
      echo $HOLDFAST_LANES >>"$tools/runs"; run=$(($(wc -l <"$tools/runs"))); echo "run $run"; echo $$ >"$tools/pid"
      while [ -e "$tools/hold-$run" ]; do sleep 0.02; done
      if [ -e "$tools/flakes/$run" ]; then echo flaked; exit 1; fi
      ! ls bad* 2>/dev/null`,
    );
    this.repo = box.repo("repo", { ...files, "holdfast.jsonc": JSON.stringify({ check, ...config }) });
  }

  /** One branch for each name, with a file of that name. */
  branches(...names) {
    this.repo.sh(
      names.map((name) =>
        `git switch -qc ${name} main; echo ${name} >${name}; git add ${name}; git commit -qm 'Add ${name}'`
      ).join("; ") + "; git switch -q main",
    );
    return names;
  }

  /** The lanes of each run of the check so far. */
  runs() {
    return this.box.read("tools/runs").split("\n").slice(0, -1);
  }

  /** Runs of the check are counted from 1. */
  hold(run) {
    this.box.write({ [`tools/hold-${run}`]: "" });
  }

  release(run) {
    this.box.write({ [`tools/hold-${run}`]: null });
  }

  flake(run) {
    this.box.write({ [`tools/flakes/${run}`]: "" });
  }

  reached(run) {
    return until(() => this.runs().length >= run, `run ${run} of the check`);
  }

  /** The ids of the callers that hold or await the lock of main. */
  callers() {
    const folder = this.repo.file(".git/holdfast/locks");
    return (fs.existsSync(folder) ? fs.readdirSync(folder) : []).filter((file) =>
      /\.[1-9]\d*\.\w+\.lock$/.test(file)
    )
      .flatMap((file) => {
        try {
          const { name, id } = JSON.parse(fs.readFileSync(`${folder}/${file}`, "utf8"));
          return name === "target main" ? [id] : [];
        } catch {
          return [];
        }
      });
  }

  /** Starts `land`, and returns once it is in the queue: `{ id, child, done }`. */
  async join(args, options) {
    const before = this.callers();
    const caller = this.repo.spawn(BINARY, ["land", ...[args].flat(), "--yes", "--json"], options);
    let id;
    await until(() => id = this.callers().find((one) => !before.includes(one)), `${args} to join the queue`);
    return { ...caller, id };
  }

  /** Queues the callers behind a landing of `first`, which is run 1 of the check. Then it lets that run end. */
  async queueUp(callers) {
    this.branches("first");
    this.hold(1);
    const first = await this.join("first");
    await this.reached(1);
    const joined = [];
    for (const caller of callers) joined.push(await this.join(caller.args ?? caller, caller.options));
    this.release(1);
    assertEquals((await first.done).code, 0);
    return joined;
  }

  /** The files on main that lanes have added. */
  landed() {
    return this.repo.files("main").filter((path) => path !== "holdfast.jsonc" && path !== "first");
  }
}

/** Queues a landing in a process of its own. Returns its id. */
export const detach = (folder, ...args) => exits(3, folder.json("land", ...args, "--detach")).json.id;

/** The process that runs the landing, as its lock names it. */
export function pidOf(repo, id) {
  const folder = repo.at(".git/holdfast/locks");
  return fs.readdirSync(folder.path).filter((file) => file.endsWith(".lock"))
    .map((file) => JSON.parse(folder.read(file))).find(({ name }) => name === `landing ${id}`).owner.pid;
}

export const resultsOf = (callers) => Promise.all(callers.map(({ done }) => done));
export const codesOf = async (callers) => (await resultsOf(callers)).map(({ code }) => code);
