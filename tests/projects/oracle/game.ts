// One project with the config that `init` wrote, and the judge of each landing and undo in it: a fresh clone.
import fs from "node:fs";
import { parseConfig } from "../../../src/repo/config.ts";
import { exits } from "../../support/sandbox.ts";
import { useToolchains } from "../support.ts";
import { cmake, make } from "./c_projects.ts";
import { cargo } from "./cargo_project.ts";
import { commonEdits, unitFiles } from "./edits.ts";
import { go } from "./go_project.ts";
import { npm, npmPackages, pnpm, pnpmPackages, tsc } from "./node_projects.ts";
import { poetry, uv } from "./python_projects.ts";

/** Each takes the number of a variant, and gives files, edits, and the `recipe` that tests a fresh clone. */
export const KINDS = {
  make,
  cmake,
  tsc,
  npm,
  pnpm,
  "npm-packages": npmPackages,
  "pnpm-packages": pnpmPackages,
  cargo,
  go,
  uv,
  poetry,
};

export class Fault extends Error {
  constructor(kind, detail = "") {
    super(`${kind}${detail && `: ${detail}`}`);
    this.kind = kind;
  }
}

export class Game {
  /** What was done and what came of it, a line each. */
  story = [];
  /** The landings that have not been undone. */
  landings = [];
  /** How many named checks were skipped. */
  skipped = 0;
  #verdicts = new Map();
  #names = 0;
  #starts = 0;

  /** The project lies in the folder `under` of its repository. */
  constructor(sandbox, kind, variant, under = ".") {
    useToolchains(sandbox);
    Object.assign(sandbox.env, {
      UV_OFFLINE: "1",
      GOPROXY: "off",
      GOTOOLCHAIN: "local",
      GOFLAGS: "-buildvcs=false",
    });
    const project = KINDS[kind](variant);
    const repo = sandbox.repo();
    Object.assign(this, {
      sandbox,
      project,
      repo,
      under,
      edits: { ...commonEdits(project), ...project.edits },
    });
    const folder = repo.at(under).write(project.files);
    for (const value of [200, 300]) folder.write(unitFiles(project, this.#newName(), value));
    project.prepare?.(folder);
    if (project.lock) folder.sh(project.lock);
    repo.commit({}, "the project");
    sandbox.git("clone", "--quiet", "--shared", "--no-checkout", repo.path, "merges");
    if (!this.passes("main")) throw new Error(`The ${kind} project fails by its own recipe:\n${this.output}`);
  }

  #newName() {
    const at = this.#names++;
    return `x${String.fromCharCode(97 + Math.floor(at / 26), 97 + at % 26)}`;
  }

  init({ checkJobs } = {}) {
    const { code, json } = this.repo.json("init");
    if (code !== 0) throw new Fault("init's check fails", json.error.message);
    if (json.trial === null) throw new Fault("init sets no check");
    if (this.project.hasPaths && !json.text.includes('"paths"')) throw new Fault("init sets no paths");
    if (checkJobs) {
      this.repo.write({ "holdfast.jsonc": json.text.replace(/^\{/m, `{ "checkJobs": ${checkJobs},`) });
    }
    this.repo.sh(json.next[0]);
    this.first = this.repo.tip("main");
  }

  /** Whether the recipe passes in a new clone of `commit`, at a path that no tool has seen. */
  passes(revision, from = this.repo) {
    const tree = from.tip(`${revision}^{tree}`);
    if (!this.#verdicts.has(tree)) {
      const clone = this.sandbox.at(`fresh/${tree}`);
      this.sandbox.git("clone", "--quiet", "--shared", "--no-checkout", from.path, clone.path);
      clone.git("checkout", "--quiet", "--detach", from.tip(revision));
      const { code, stdout, stderr } = clone.at(this.under).run("/bin/sh", ["-c", this.project.recipe]);
      this.#verdicts.set(tree, code === 0);
      this.output = stdout + stderr;
      fs.rmSync(clone.path, { recursive: true });
    }
    return this.#verdicts.get(tree);
  }

  /** Makes a branch with one edit. Returns its name, or null if the edit does not apply. */
  lane(edit, { base = "main", pick = (items) => items[0] } = {}) {
    const name = this.#newName();
    const lane = this.repo.lane(name, null, base);
    const applies = this.edits[edit](lane.at(this.under), { name, pick }) !== false && lane.status() !== "";
    if (applies) lane.commit({}, edit);
    this.repo.git("worktree", "remove", "--force", lane.path);
    if (applies) this.story.push(`${name}, from ${base}: ${edit}`);
    return applies ? name : null;
  }

  /** What plain git makes of `commands` on `base`, in a clone of its own. Null for a conflict. */
  #made(base, commands) {
    const merges = this.sandbox.at("merges");
    merges.git("checkout", "--quiet", "--force", "--detach", this.repo.tip(base));
    const isClean = commands.every((command) => merges.tryGit(...command).code === 0);
    const commit = isClean ? merges.tip("HEAD") : null;
    merges.tryGit("revert", "--quit");
    merges.git("reset", "--quiet", "--hard");
    return commit && { tree: merges.tip(`${commit}^{tree}`), passes: () => this.passes(commit, merges) };
  }

  merged(base, tips) {
    return this.#made(base, tips.map((tip) => ["merge", "--quiet", "--no-edit", this.repo.tip(tip)]));
  }

  /** Lands lanes that merge cleanly, several with --skip-failing. Returns those that landed. */
  land(...names) {
    const { repo } = this;
    const before = repo.tip("main");
    const tips = new Map(names.map((name) => [name, repo.tip(name)]));
    const { code, json } = this.#run("land", ...names, ...names.length > 1 ? ["--skip-failing"] : []);
    // The target may have had a lane's change already, and then gets no commit of the lane.
    const tree = repo.tip("main^{tree}");
    const landed = names.filter((name) => this.merged("main", [tips.get(name)])?.tree === tree);
    this.story.push(`  landed: ${landed.join(" ") || "none"}`);
    if (repo.tip("main") !== before) this.landings.push({ id: json.id, before, after: repo.tip("main") });
    this.#judgeTarget("a broken lane landed", json);
    for (const name of names.filter((name) => !landed.includes(name))) {
      // A lane that fails with the lanes before it, or with all that landed, was rightly refused.
      const earlier = names.slice(0, names.indexOf(name)).filter((other) => landed.includes(other));
      const bases = [[before, earlier.map((other) => tips.get(other))], ["main", []]];
      if (bases.every(([base, others]) => this.merged(base, [...others, tips.get(name)])?.passes())) {
        throw new Fault(
          "a sound lane was refused",
          `${name}: ${json.error?.message ?? JSON.stringify(json.lanes)}`,
        );
      }
    }
    if (code !== 0 && code !== 4 && !["check-failed", "nothing-to-land"].includes(json.error?.code)) {
      throw new Fault("an unexpected refusal", JSON.stringify(json.error));
    }
    return landed;
  }

  /** Queues a landing for each lane, so that they can share a batch. Returns the lanes that landed. */
  landAtOnce(...names) {
    const { repo } = this;
    const before = repo.tip("main");
    const tips = names.map((name) => repo.tip(name));
    const ids = names.map((name) => repo.json("land", name, "--detach").json.id);
    const ends = ids.map((id) => this.#run("wait", id));
    for (const { json } of ends) this.#judgeTarget("a broken lane landed", json);
    const bases = [
      before,
      ...repo.git("rev-list", "--first-parent", `${before}..main`).split("\n").filter(Boolean),
    ];
    return names.filter((name, at) => {
      const { code, json } = ends[at];
      if (code === 0 && json.after !== json.before) this.landings.push(json);
      if (code === 0 || json.error.code === "nothing-to-land") return true;
      if (json.error.code !== "check-failed") {
        throw new Fault("an unexpected refusal", JSON.stringify(json.error));
      }
      if (bases.some((base) => !this.merged(base, [tips[at]])?.passes())) return false;
      throw new Fault("a sound lane was refused", `${name}: ${json.error.message}`);
    });
  }

  /**
   * Starts a lane from `base`, which must pass the check just if a fresh clone does. Then it ruins what `setup` made
   * there, which no later checkout may notice. Returns whether the lane got a copy of an earlier setup.
   */
  start(base) {
    const { repo, sandbox } = this;
    const name = `started-${this.#starts++}`;
    const { check } = parseConfig(new TextEncoder().encode(repo.show("main", "holdfast.jsonc")), "main");
    const commands = typeof check === "string" ? [check] : Object.values(check).map((one) => one.run ?? one);
    const { code, stderr } = repo.json("start", name, "--base", base, "--path", sandbox.file(name));
    const isCopy = stderr.includes("from an earlier setup");
    this.story.push(`holdfast start ${name} --base ${base}: exit ${code}${isCopy ? ", with a copy" : ""}`);
    const lane = sandbox.at(name);
    const made = lane.git("ls-files", "--others", "-z").split("\0").slice(0, -1);
    const passes = code === 0 && commands.every((command) => lane.run("/bin/sh", ["-c", command]).code === 0);
    if (passes !== this.passes(base)) {
      throw new Fault(`a new lane ${passes ? "passes" : "fails"}, unlike a fresh clone`, stderr);
    }
    for (const path of made) {
      const stats = fs.lstatSync(lane.file(path), { throwIfNoEntry: false });
      // The package manager's own hard links lead into its store.
      if (stats?.isFile() && (isCopy || stats.nlink === 1)) fs.writeFileSync(lane.file(path), "ruined (");
    }
    return isCopy;
  }

  /** Undoes a landing, if git can revert it cleanly. Returns whether it was undone, or null if it was not tried. */
  undo(landing) {
    const commits = this.repo.git("rev-list", "--first-parent", `${landing.before}..${landing.after}`).split(
      "\n",
    );
    const reverted = this.#made(
      "main",
      commits.map((commit) => ["revert", "--no-edit", "--mainline=1", commit]),
    );
    if (!reverted) return null;
    const { code, json } = this.#run("undo", landing.id);
    this.#judgeTarget("an undo broke the target", json);
    if (code !== 0 && reverted.passes()) throw new Fault("a sound undo was refused", json.error?.message);
    if (code === 0) this.landings = this.landings.filter((other) => other !== landing);
    return code === 0;
  }

  #run(...words) {
    const result = this.repo.json(...words);
    this.story.push(`holdfast ${words.join(" ")}: exit ${result.code}`);
    this.skipped += result.json.checks?.filter(({ state }) => state === "skipped").length ?? 0;
    if (result.code === 2 || result.code === 3) exits(0, result);
    return result;
  }

  #judgeTarget(fault, json) {
    if (!this.passes("main")) throw new Fault(fault);
    if (json.check?.targetWasFailing) throw new Fault("a sound target was blamed", json.error?.message);
  }
}
