// A stack three deep, in which each lane changes or deletes what the one below it has added.
import { assertEquals } from "@std/assert";
import { numbered } from "./landing.ts";
import { exits } from "./sandbox.ts";

export const LANES = ["a", "b", "c"];

const CHANGES = {
  a: { a: "a\n", scratch: "x\n", shared: numbered({ 2: "a", 10: "debug" }) },
  b: { b: "b\n", scratch: null, shared: numbered({ 2: "a" }) },
  c: { c: "c\n", a: "a, then c\n", shared: numbered({ 2: "c" }) },
};

/** The files once the whole stack has landed. */
export const WHOLE = { a: "a, then c\n", b: "b\n", c: "c\n", other: "x\n", shared: numbered({ 2: "c" }) };

/** Adds the lanes a, b and c, made by plain git or by `start`. The target then gets a commit. */
export function stackIn(repo, maker = "git") {
  const lanes = {};
  for (const [at, name] of LANES.entries()) {
    const base = LANES[at - 1] ?? "main";
    lanes[name] = maker === "git" ? repo.lane(name, null, base) : repo.sandbox.at(`lanes/${name}`);
    if (maker === "start") exits(0, repo.json("start", name, "--base", base, "--path", lanes[name].path));
    lanes[name].commit(CHANGES[name], `work of ${name}`);
  }
  repo.commit({ other: "x\n" }, "other");
  return { repo, ...lanes };
}

export const stackScene = (box, maker) => stackIn(box.repo("repo", { shared: numbered() }), maker);

export function filesAt(repo, revision = "main") {
  const paths = repo.files(revision).filter((path) => path !== "holdfast.jsonc");
  return Object.fromEntries(paths.map((path) => [path, repo.show(revision, path)]));
}

/** Oldest first. */
export const subjectsOf = (repo, ...range) =>
  repo.git("log", "--reverse", "--format=%s", ...range).split("\n").filter(Boolean);

export const tipsOf = (repo) => repo.git("rev-parse", ...LANES).split("\n");

export const modesOf = ({ json }) => json.lanes.map(({ name, mode }) => `${name} ${mode}`);

export function amend(lane, files) {
  lane.write(files).sh("git add --all; git commit -q --amend --no-edit");
}

/** Runs a command that must be refused with this code, and change nothing. Returns the error. */
export function refused(code, folder, ...args) {
  const { error } = folder.sandbox.unchangedBy(() => exits(1, folder.json(...args))).json;
  assertEquals(error.code, code, error.message);
  return error;
}

/** Runs the holdfast commands of a remedy as a shell would. */
export function followRemedy(folder, remedy) {
  folder.sh(`holdfast() { '${folder.sandbox.binary}' --yes "$@"; }\n${remedy}`);
}
