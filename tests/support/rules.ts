// What the tests of conflict rules share.
import { configured } from "./scratch.ts";

/** Stands in for a package manager: it writes the manifest's dependencies into the lockfile. */
export const WRITE_LOCK = `sed -n 's/^    "\\(.*\\)": .*/\\1/p' package.json > lock`;

export const RULES = { "CHANGELOG.md": "union", "package.json": "json", lock: { regenerate: WRITE_LOCK } };

/** The files of a project that has had these dependencies added, in this order. */
export function projectWith(...names) {
  const sorted = ["base", ...names].sort();
  const dependencies = Object.fromEntries(sorted.map((name) => [name, "1"]));
  return {
    "CHANGELOG.md": `# Changes\n\n${["base", ...names].map((name) => `- ${name}\n`).join("")}`,
    "package.json": `${JSON.stringify({ name: "app", dependencies }, null, 2)}\n`,
    lock: sorted.map((name) => `${name}\n`).join(""),
  };
}

/** A repository of that project, with a rule for each of its files. */
export function ruled(box, config = {}) {
  return configured(box, { conflicts: RULES, ...config }, projectWith());
}

export function projectIn(folder) {
  return Object.fromEntries(Object.keys(projectWith()).map((path) => [path, folder.read(path)]));
}

/** The resolutions of a result, as `lane path by`. */
export const resolutionsOf = ({ resolutions }) =>
  resolutions.map(({ lane, path, by }) => `${lane} ${path} ${by}`).sort();

export const byRules = (lane) =>
  ["CHANGELOG.md union", "lock regenerate", "package.json json"].map((how) => `${lane} ${how}`);
