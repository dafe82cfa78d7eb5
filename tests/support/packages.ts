// A repository of several packages with a named check each. Every run is written down, and can be held.
import fs from "node:fs";
import { exits, until } from "./sandbox.ts";

export class PackagesScene {
  /** A package's check fails on a file in it whose name starts with `bad`. */
  constructor(box, names = ["api", "web"], config = {}, files = {}) {
    this.box = box;
    box.write({ "tools/runs": "" });
    this.script = box.script(
      "tools/check",
      `tools='${box.file("tools")}'
      echo "$1:" $HOLDFAST_LANES >>"$tools/runs"; echo "checking $1"
      while [ -e "$tools/hold-$1" ]; do sleep 0.02; done
      if rm "$tools/flake-$1" 2>/dev/null; then exit 1; fi
      ! ls "$1"/bad* 2>/dev/null`,
    );
    this.check = Object.fromEntries(names.map((name) => [name, this.checkOf(name)]));
    this.repo = box.repo("repo", {
      ...Object.fromEntries(names.map((name) => [`${name}/index`, "x\n"])),
      "holdfast.jsonc": JSON.stringify({ check: this.check, ...config }),
      ...files,
    });
  }

  checkOf(name, paths = [`/${name}/`]) {
    return { run: `${this.script} ${name}`, paths };
  }

  /** Commits other keys on main. */
  configure(keys) {
    const old = JSON.parse(this.repo.read("holdfast.jsonc"));
    this.repo.commit({ "holdfast.jsonc": JSON.stringify({ ...old, ...keys }) });
    return this;
  }

  /** Has every check pass once on main. */
  warm() {
    exits(0, this.repo.json("check"));
    this.takeRuns();
    return this;
  }

  runs() {
    return this.box.read("tools/runs").split("\n").slice(0, -1);
  }

  /** The runs since the last call, each as "check: lanes". */
  takeRuns() {
    const runs = this.runs();
    fs.truncateSync(this.box.file("tools/runs"));
    return runs;
  }

  /** Lands a new lane of `files`, or of what a script does in it. Returns the names of the checks that ran. */
  ranFor(change, { code = 0, flags = [], env } = {}) {
    const name = `lane${this.lanes = (this.lanes ?? 0) + 1}`;
    const lane = this.repo.lane(name);
    if (typeof change === "string") lane.sh(change);
    lane.commit(typeof change === "string" ? {} : change, name);
    const args = ["land", name, "--yes", "--json", ...flags];
    this.last = exits(code, this.repo.run(this.box.binary, args, { env }));
    return this.takeRuns().map((run) => run.split(":")[0]);
  }

  reached(amount) {
    return until(() => this.runs().length >= amount, `${amount} runs`);
  }
}

export const statesOf = ({ checks }) => checks.map(({ name, state }) => `${name} ${state}`);
