// Measures the conflict rules on a history's merges: how many they settle, and how often as the maintainers did.
// It also looks for entries that lie under another heading than their author's, and uses none of holdfast's code for that.
import type { Case } from "./replay_cases.ts";
import type { Clone } from "./replay_clone.ts";

const LIKENESSES = [
  "the same bytes",
  "the same lines in another order",
  "the maintainers added more lines",
  "other content",
] as const;
type Likeness = typeof LIKENESSES[number];

interface Settled {
  path: string;
  rule: string;
  likeness: Likeness;
}

/** Files of prose whose name says that they list changes. */
const CHANGELOG = /(^|\/)(change|history|news)[^/]*$/i;

/** The paths on which git's own merge conflicts, and the changelogs that both sides changed. */
function meetingsOf(clone: Clone, { target, tips }: Case): { conflicts: string[]; changelogs: string[] } {
  const flags = ["--write-tree", "--name-only", "--messages", "-z"];
  const { code, stdout } = clone.run("git", "merge-tree", ...flags, target, ...tips);
  const fields = stdout.split("\0");
  return {
    conflicts: code === 1 ? fields.slice(1, fields.indexOf("")) : [],
    changelogs: fields.filter((field, at) => fields[at + 1] === "Auto-merging" && CHANGELOG.test(field)),
  };
}

/** For each line, the headings above each of its copies. A heading starts with `#`, or is underlined. */
function headingsOf(text: string): Map<string, string[]> {
  const lines = text.split("\n").map((line) => line.trimEnd());
  const places = new Map<string, string[]>();
  const open: { style: string; heading: string }[] = [];
  for (const [at, line] of lines.entries()) {
    const style = /^#+(?= )/.exec(line)?.[0] ??
      (/^\w/.test(line) ? /^([=~^-])\1{2,}$/.exec(lines[at + 1] ?? "")?.[1] : undefined);
    const level = open.findIndex((one) => one.style === style);
    if (style) open.splice(level < 0 ? open.length : level, Infinity, { style, heading: line });
    else if (/\w/.test(line)) {
      // The title is left out.
      const place = open.map(({ heading }) => heading).filter((heading, at) =>
        at > 0 || /\d|unreleased/i.test(heading)
      );
      places.set(line, [...places.get(line) ?? [], place.join(" > ")]);
    }
  }
  return places;
}

/** The lines that a side has added to `path`, and that `made` does not have under the same headings. */
function strayLines(clone: Clone, { target, tips }: Case, path: string, made: string): string[] {
  const read = (commit: string): Map<string, string[]> =>
    headingsOf(clone.run("git", "show", `${commit}:${path}`).stdout);
  const bases = clone.git("merge-base", "--all", target, ...tips).split("\n").map(read);
  const result = headingsOf(made);
  return [target, ...tips].map(read).flatMap((side) => {
    const gone = bases.flatMap((base) => [...base].filter(([line]) => !side.has(line)));
    return [...side].flatMap(([line, places]) => {
      const old = bases.map((base) => base.get(line) ?? []);
      if (old.some(({ length }) => length >= places.length)) return [];
      // An edit to an old line is no new entry, and follows that line to whatever heading it has got.
      const isEdit = (place: string): boolean =>
        result.has(line) &&
        gone.some(([before, was]) => was.includes(place) && differInOneWord(before, line));
      return places.filter((place) =>
        !old.flat().includes(place) && !result.get(line)?.includes(place) && !isEdit(place)
      )
        .map((place) =>
          `${JSON.stringify(line)} was under "${place}", and is under "${result.get(line)?.[0] ?? "none"}"`
        );
    });
  });
}

function differInOneWord(one: string, other: string): boolean {
  const [words = [], others = []] = [one, other].map((line) => line.trim().split(/\s+/));
  return words.length > 4 && words.length === others.length &&
    words.filter((word, at) => word !== others[at]).length === 1;
}

/** A commit on the target that adds the rules which `init` proposes for it. Old lockfiles cannot be written again. */
function withRules(clone: Clone, binary: string, target: string): string {
  const { stdout } = clone.run(binary, "init", "--dry-run", "--json", "--target=replay-target");
  const { text = "{}" }: { text?: string } = JSON.parse(stdout);
  const { conflicts = {} } = JSON.parse(text.replace(/^\s*\/\/.*$/gm, ""));
  const rules = Object.entries(conflicts).filter(([, rule]) => typeof rule === "string");
  Deno.writeTextFileSync(
    `${clone.path}/holdfast.jsonc`,
    JSON.stringify({ conflicts: Object.fromEntries(rules) }),
  );
  clone.git("add", "--force", "holdfast.jsonc");
  return clone.git("commit-tree", "-p", target, "-m", "Add the rules", clone.git("write-tree"));
}

function likenessOf(made: string, committed: string): Likeness {
  if (made === committed) return "the same bytes";
  const rest = committed.split("\n");
  for (const line of made.split("\n")) {
    if (!rest.includes(line)) return "other content";
    rest.splice(rest.indexOf(line), 1);
  }
  return rest.length > 0 ? "the maintainers added more lines" : "the same lines in another order";
}

interface Replayed {
  isWhole: boolean;
  files: Settled[];
  /** The paths that are left to a person. */
  left: string[];
  /** The changelogs in which an entry lies under another heading than its author's. */
  misfiled: string[];
}

/** Lands one merge. Where it stops, the files that were merged are read from the conflict's checkout. */
function settle(clone: Clone, binary: string, one: Case, changelogs: string[]): Replayed {
  const landing = { ...one, target: withRules(clone, binary, one.target) };
  const flags = ["--no-check", "--accept-loss"];
  const { resolutions = [] } = clone.holdfast(binary, landing, ["land", "--dry-run", ...flags]);
  const files: Settled[] = [];
  const misfiled: string[] = [];
  const { error, conflict } = clone.holdfast(binary, landing, ["land", ...flags], ({ error, conflict }) => {
    if (error && !conflict) return console.log(`  ${one.name}: refused: ${error.code}`);
    const made = (path: string): string =>
      clone.run(
        "git",
        ...conflict ? ["-C", conflict.worktree, "show", `:0:${path}`] : ["show", `replay-target:${path}`],
      ).stdout;
    for (const { path, by: rule } of resolutions) {
      const likeness = likenessOf(made(path), clone.run("git", "show", `${one.merge}:${path}`).stdout);
      files.push({ path, rule, likeness });
      if (likeness === "other content") console.log(`  ${one.name}: ${rule} gives ${path} other content`);
    }
    for (const path of changelogs.filter((path) => !conflict?.paths.includes(path))) {
      const [stray] = strayLines(clone, one, path, made(path));
      if (stray === undefined) continue;
      misfiled.push(path);
      console.log(`  ${one.name}: MISFILED in ${path}: ${stray}`);
    }
  });
  return { isWhole: !error, files, misfiled, left: conflict?.paths ?? [] };
}

/** Returns in how many files an entry lies under another heading than its author's. */
export function replayRules(clone: Clone, binary: string, merges: Case[]): number {
  console.log(`\nRules, on ${merges.length} merges:`);
  const all = merges.flatMap((one) => {
    const { conflicts, changelogs } = meetingsOf(clone, one);
    return conflicts.length + changelogs.length > 0 && clone.checkOut(one.target)
      ? [{ conflicts, changelogs, ...settle(clone, binary, one, changelogs) }]
      : [];
  });
  const row = ({ length }: unknown[], words: string): void =>
    console.log(`${String(length).padStart(6)}  ${words}`);
  const results = all.filter(({ conflicts }) => conflicts.length > 0);
  const whole = results.filter(({ isWhole }) => isWhole);
  row(results, "merges conflict");
  row(whole, "  land unattended");
  row(
    whole.filter(({ files }) => files.every(({ likeness }) => likeness === "the same bytes")),
    "    as committed",
  );
  row(results.flatMap(({ conflicts }) => conflicts), "files conflict");
  const settled = results.flatMap(({ files, conflicts }) =>
    files.filter(({ path }) => conflicts.includes(path))
  );
  for (const rule of ["union", "json"]) {
    const files = settled.filter((file) => file.rule === rule);
    row(files, `  are settled by ${rule}`);
    for (const kind of LIKENESSES) {
      row(files.filter(({ likeness }) => likeness === kind), `    ${kind}`);
    }
  }
  const clean = all.flatMap((one) =>
    one.changelogs.filter((path) => !one.conflicts.includes(path)).map((path) => ({ ...one, path }))
  );
  row(clean, "changelogs that both sides changed merge cleanly in git");
  row(
    clean.filter(({ path, files }) => files.some((file) => file.path === path)),
    "  are merged anew by union",
  );
  row(clean.filter(({ path, left }) => left.includes(path)), "  become a conflict");
  const misfiled = all.flatMap(({ misfiled }) => misfiled);
  row(misfiled, "changelogs have an entry under another heading than its author's");
  return misfiled.length;
}
