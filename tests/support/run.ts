// Scripted agents for `run`. A task file's lines that start with `$ ` are what its agent does.
import fs from "node:fs";
import process from "node:process";
import { BINARY, until } from "./sandbox.ts";

/** Fails on a file whose name starts with `bad`, and runs each file in `tests/`. */
export const CHECK =
  'if ls bad* 2>/dev/null; then exit 1; fi; for t in tests/*; do [ ! -e "$t" ] || sh "$t" || exit 1; done';

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // A container's first process may reap no orphans.
    return !/\) Z /.test(
      fs.existsSync(`/proc/${pid}/stat`) ? fs.readFileSync(`/proc/${pid}/stat`, "utf8") : "",
    );
  } catch {
    return false;
  }
}

export class RunScene {
  constructor(box, config = {}, files = {}) {
    this.box = box;
    box.write({ "tools/turns": "", "tools/begun": "", "tools/prompts/.keep": "" });
    this.agent = this.command("agent", `eval "$(sed -n 's/^\\$ //p' "$prompt")"`);
    this.repo = box.repo("repo", {
      ...files,
      "holdfast.jsonc": JSON.stringify({ check: CHECK, agent: this.agent, ...config }),
    });
  }

  /** A command that keeps its prompt, runs `body`, and notes that its turn has finished. `first` may set its `id`. */
  command(role, body, first = ":") {
    return this.box.script(
      `tools/${role}`,
      `tools='${this.box.file("tools")}'; turn="${role} \${HOLDFAST_LANE##*/} $HOLDFAST_ATTEMPT"
      prompt="$tools/prompts/$turn"; cat >"$prompt"; echo $$ >>"$tools/begun"
      ${first}
      (${body}); code=$?
      while [ -e "$tools/freeze" ]; do sleep 0.02; done
      echo "$turn \${id:-}|$PPID" >>"$tools/turns"; exit $code`,
    );
  }

  /** Writes one task file for each key. Returns their paths. */
  tasks(scripts) {
    return Object.entries(scripts).map(([name, script]) => {
      this.box.write({ [`tools/tasks/${name}.md`]: `# Do ${name}\n\n$ ${script}\n` });
      return this.box.file(`tools/tasks/${name}.md`);
    });
  }

  lines(file) {
    return this.box.read(`tools/${file}`).split("\n").slice(0, -1);
  }

  /** The finished turns, each as "agent NAME ATTEMPT". */
  turns() {
    return this.lines("turns").map((line) => line.split("|")[0].trim());
  }

  prompt(name, attempt, role = "agent") {
    return this.box.read(`tools/prompts/${role} ${name} ${attempt}`);
  }

  spawn(...args) {
    return this.repo.spawn(BINARY, ["run", ...args, "--yes", "--json"]);
  }

  untilNoAgentRuns() {
    return until(() => !this.lines("begun").map(Number).some(isAlive), "the agents to end");
  }

  /** Kills a run at an instant when no agent has said that it is finished, and has yet to exit. False if it has ended. */
  async kill({ child, done }) {
    this.box.write({ "tools/freeze": "" });
    const shells = () => this.lines("turns").map((line) => Number(line.split("|")[1]));
    await until(() => !shells().some(isAlive), "the finished agents to exit");
    try {
      child.kill("SIGKILL");
    } catch (error) {
      if (!/already terminated/.test(error.message)) throw error;
    }
    const { signal } = await done;
    await this.untilNoAgentRuns();
    this.box.write({ "tools/freeze": null });
    return signal === "SIGKILL";
  }
}

/** By task: its state and attempts, such as "landed 2". */
export const outcomes = ({ tasks }) =>
  Object.fromEntries(tasks.map(({ name, state, attempts }) => [name, `${state} ${attempts}`]));
