// What the tests of scratch checkouts share.
import { relative } from "node:path";
import { exits } from "./sandbox.ts";

/** A repository whose main has this config, these files, and a file `f` for lanes to conflict on. */
export function configured(box, config, files = {}, name = "repo") {
  return box.repo(name, { "holdfast.jsonc": JSON.stringify(config), f: "base\n", ...files });
}

/** Makes a lane of these files, and lands it. Returns the JSON. */
export function landNew(repo, name, files = { [name]: "x\n" }, ...flags) {
  repo.branch(name, files);
  return exits(0, repo.json("land", name, ...flags)).json;
}

/** Lands a new lane, and returns the folder that its check ran in. */
export function checkFolder(repo, name, ...flags) {
  const where = repo.sandbox.file("tmp/where");
  landNew(repo, name, undefined, "--check", `pwd -P > '${where}'`, ...flags);
  return repo.sandbox.at(relative(repo.sandbox.path, repo.sandbox.read("tmp/where").trim()));
}

/** Makes a lane `a` that conflicts with main on `path`. */
export function clash(repo, path = "f") {
  repo.branch("a", { [path]: "lane\n" });
  repo.commit({ [path]: "main\n" });
  return repo;
}

/** Runs a command that stops at a conflict. Returns its JSON and the conflict's checkout. */
export function stopAtConflict(repo, ...args) {
  const { json } = exits(3, repo.json(...args));
  return { json, checkout: repo.sandbox.at(relative(repo.sandbox.path, json.conflict.worktree)) };
}

export function resolveIn(checkout, path = "f") {
  checkout.write({ [path]: "both\n" }).git("add", path);
}

/** The warnings of a command, as one text. */
export const warned = (json) => (json.warnings ?? []).join("\n");
