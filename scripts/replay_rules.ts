// Measures the conflict rules on a history's merges: how many they settle, and how often as the maintainers did.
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
  rule: string;
  likeness: Likeness;
}

/** The paths on which git's own merge conflicts. */
function conflictsOf(clone: Clone, { target, tips }: Case): string[] {
  const flags = ["--write-tree", "--name-only", "--no-messages", "-z"];
  const { code, stdout } = clone.run("git", "merge-tree", ...flags, target, ...tips);
  return code === 1 ? stdout.split("\0").slice(1, -1) : [];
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

/** Lands one merge. Where it stops, the files that rules did settle are read from the conflict's checkout. */
function settle(clone: Clone, binary: string, one: Case): { isWhole: boolean; files: Settled[] } {
  const landing = { ...one, target: withRules(clone, binary, one.target) };
  const flags = ["--no-check", "--accept-loss"];
  const { resolutions = [] } = clone.holdfast(binary, landing, ["land", "--dry-run", ...flags]);
  const files: Settled[] = [];
  const { error } = clone.holdfast(binary, landing, ["land", ...flags], ({ error, conflict }) => {
    if (error && !conflict) return console.log(`  ${one.name}: refused: ${error.code}`);
    for (const { path, by: rule } of resolutions) {
      const made = conflict
        ? ["-C", conflict.worktree, "show", `:0:${path}`]
        : ["show", `replay-target:${path}`];
      const committed = clone.run("git", "show", `${one.merge}:${path}`).stdout;
      const likeness = likenessOf(clone.run("git", ...made).stdout, committed);
      files.push({ rule, likeness });
      if (likeness === "other content") console.log(`  ${one.name}: ${rule} gives ${path} other content`);
    }
  });
  return { isWhole: !error, files };
}

export function replayRules(clone: Clone, binary: string, merges: Case[]): void {
  console.log(`\nRules, on ${merges.length} merges:`);
  const results = merges.flatMap((one) => {
    const conflicts = conflictsOf(clone, one);
    return conflicts.length > 0 && clone.checkOut(one.target)
      ? [{ conflicts, ...settle(clone, binary, one) }]
      : [];
  });
  const row = ({ length }: unknown[], words: string): void =>
    console.log(`${String(length).padStart(6)}  ${words}`);
  const whole = results.filter(({ isWhole }) => isWhole);
  row(results, "merges conflict");
  row(whole, "  land unattended");
  row(
    whole.filter(({ files }) => files.every(({ likeness }) => likeness === "the same bytes")),
    "    as committed",
  );
  row(results.flatMap(({ conflicts }) => conflicts), "files conflict");
  for (const rule of ["union", "json"]) {
    const files = results.flatMap(({ files }) => files).filter((file) => file.rule === rule);
    row(files, `  are settled by ${rule}`);
    for (const kind of LIKENESSES) {
      row(files.filter(({ likeness }) => likeness === kind), `    ${kind}`);
    }
  }
}
