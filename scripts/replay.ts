// Lands a repository's real history again with holdfast, and compares each result with `git merge`.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { binaryToMeasure, readArguments, typedPath, wrongUsage } from "./bench_setup.ts";
import { branchBatches, type Case, commitBatches, singleMerges } from "./replay_cases.ts";
import { Clone, type Landing, type Outcome } from "./replay_clone.ts";
import { replayRules } from "./replay_rules.ts";
import { dependencyFlags, ROOT } from "./toolchain.ts";

const USAGE = `Usage: deno task replay REPO [--merges N] [--batches N] [--rules | --slips]

REPO is a folder or a URL. It is only read: the work is done in scratch clones, on the history of its HEAD.

  --merges N    Replay N of its merges, spread evenly over the history. Default: all.
  --batches N   Land N batches of its branches and N of its commits, under each strategy. Default: 20.
  --rules       Instead, land each merge that conflicts under the rules that init proposes, less regenerate,
                and compare what they settle with what was committed. It exits 1 if an entry of a changelog
                lies under another heading than its author's.
  --slips       Instead, list the merges whose lane, or whose resolution, takes back a change that was not in
                conflict or leaves conflict markers. This runs the source, not a binary.

It exits 1 if holdfast and git differ. HOLDFAST_BINARY names a binary to use instead of compiling one.`;

const VERDICTS = {
  tree: "the same tree",
  conflict: "the same conflict",
  unrelated: "unrelated histories, refused by both",
  arrived: "by design: the target had a lane's changes already",
  copied: "by design: merged from the commit that the target had cherry-picked",
  lost: "by design: refused, as the target lost merged content",
  slip: "by design: refused, as a merge in the lane took a hunk back",
  rebase: "by design: a rebase refused, where a merge agrees",
  unusable: "not compared: git could not run the merge",
  different: "DIFFERENT",
};
type Verdict = keyof typeof VERDICTS;

interface Comparison {
  binary: string;
  /** The clone in which git merges. */
  reference: Clone;
  /** The clone in which holdfast lands. */
  subject: Clone;
}

const shown = ({ kind, detail }: Outcome): string => `${kind} ${detail}`;
const agree = (one: Outcome, other: Outcome): boolean => shown(one) === shown(other);

/** The tips that `verify` finds in a commit of the target, where merging the tip into that commit changes nothing. */
function arrivedTips({ binary, reference, subject }: Comparison, landing: Landing): string[] {
  return (subject.holdfast(binary, landing, ["verify"]).lanes ?? []).filter(({ tip, state, reason }) => {
    const commit = state === "landed" && /arrived by (\w+)/.exec(reason)?.[1];
    return commit && agree(reference.merge({ target: commit, tips: [tip] }), reference.tree(commit));
  }).map(({ tip }) => tip);
}

/** The same landing, on a target that counts as merged each lane's first commits where git finds copies of them. */
function withCopiesMerged(reference: Clone, { target, tips }: Landing): Landing {
  const copied = tips.flatMap((tip) => {
    const marks = reference.git(
      "rev-list",
      "--cherry-mark",
      "--right-only",
      "--reverse",
      `${target}...${tip}`,
    )
      .split("\n");
    const last = marks[marks.findIndex((mark) => !mark.startsWith("=")) - 1];
    return last ? ["-p", last.slice(1)] : [];
  });
  return {
    target: reference.git("commit-tree", `${target}^{tree}`, "-m", "Copies", "-p", target, ...copied),
    tips,
  };
}

/** Classifies an outcome. A difference from git is by design only if a retry without its cause agrees with git. */
function explain(
  comparison: Comparison,
  landing: Landing,
  flags: string[],
  expected: Outcome,
  found: Outcome,
): Verdict {
  const { binary, reference, subject } = comparison;
  if (agree(expected, found)) return expected.kind === "refused" ? "unrelated" : expected.kind;
  const retry = (verdict: Verdict, ...others: string[]): Verdict => {
    const again = explain(comparison, landing, others, expected, subject.land(binary, landing, ...others));
    return again === "different" ? again : verdict;
  };
  if (found.detail === "rebase-differs" && flags.includes("--strategy=rebase")) {
    return retry("rebase", ...flags.filter((flag) => flag !== "--strategy=rebase"));
  }
  if (found.detail === "content-lost" && !flags.includes("--accept-loss")) {
    return retry("lost", ...flags, "--accept-loss");
  }
  // `--slips` lists these. `gc` has dropped the hunks that the refusal named, so `--accept-loss` cannot be tried.
  if (found.detail === "taken-back") return "slip";
  const arrived = arrivedTips(comparison, landing);
  const rest = { ...landing, tips: landing.tips.filter((tip) => !arrived.includes(tip)) };
  if (arrived.length > 0 && agree(reference.merge(rest), found)) return "arrived";
  return agree(reference.merge(withCopiesMerged(reference, landing)), found) ? "copied" : "different";
}

/** Prints every case that is not plain agreement, then the counts. Returns how many differ. */
function replay(comparison: Comparison, title: string, cases: Case[], strategies: string[]): number {
  const lanes = cases.reduce((sum, { tips }) => sum + tips.length, 0);
  console.log(`\n${title}: ${cases.length}, with ${lanes} lanes, by ${strategies.join(", ")}`);
  const verdicts: Verdict[] = [];
  for (const one of cases) {
    const expected = comparison.reference.merge(one);
    if (expected.kind === "refused" && expected.detail !== "unrelated-histories") {
      console.log(`  ${one.name}: ${VERDICTS.unusable}: ${expected.detail}`);
      verdicts.push(...strategies.map((): Verdict => "unusable"));
      continue;
    }
    for (const strategy of strategies) {
      const flags = [`--strategy=${strategy}`];
      const found = comparison.subject.land(comparison.binary, one, ...flags);
      const verdict = explain(comparison, one, flags, expected, found);
      verdicts.push(verdict);
      if (verdict === "tree" || verdict === "conflict") continue;
      console.log(`  ${one.name}, by ${strategy}: ${VERDICTS[verdict]}`);
      console.log(`      git:      ${shown(expected)}\n      holdfast: ${shown(found)}`);
    }
  }
  const countOf = (wanted: string): number => verdicts.filter((verdict) => verdict === wanted).length;
  for (const [verdict, words] of Object.entries(VERDICTS)) {
    const count = countOf(verdict);
    if (count > 0 || verdict === "different") console.log(`${String(count).padStart(6)}  ${words}`);
  }
  return countOf("different");
}

/** In a process of its own, as the source needs the flags that choose its dependencies. */
function replaySlips(clone: Clone, cases: Case[], home: string): void {
  const file = join(home, "cases.json");
  Deno.writeTextFileSync(file, JSON.stringify(cases));
  const args = ["run", "-A", ...dependencyFlags(), join(ROOT, "scripts/replay_slips.ts"), clone.path, file];
  const env = { GIT_CONFIG_GLOBAL: join(home, ".gitconfig"), GIT_CONFIG_NOSYSTEM: "1" };
  const options = { args, env, stdout: "inherit", stderr: "inherit" } as const;
  if (!new Deno.Command(Deno.execPath(), options).outputSync().success) throw new Error("The rule failed.");
}

function limitOf(flag: string, value: string | undefined, fallback: number): number {
  if (value !== undefined && !/^\d+$/.test(value)) wrongUsage(`--${flag} takes a number.`, USAGE);
  return value === undefined ? fallback : Number(value);
}

const { values, positionals: [repo, surplus] } = readArguments(USAGE, () =>
  parseArgs({
    args: Deno.args,
    allowPositionals: true,
    options: {
      merges: { type: "string" },
      batches: { type: "string" },
      rules: { type: "boolean" },
      slips: { type: "boolean" },
    },
  }));
if (repo === undefined || surplus !== undefined) wrongUsage("Name one repository.", USAGE);
if (values.rules && values.slips) wrongUsage("Give --rules or --slips, not both.", USAGE);
const merges = limitOf("merges", values.merges, Infinity);
const batches = limitOf("batches", values.batches, 20);

const binary = await binaryToMeasure();
const home = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "holdfast-replay-" }));
try {
  const reference = new Clone(/^[^/]+:/.test(repo) ? repo : typedPath(repo), home, "reference");
  const comparison = { binary, reference, subject: new Clone(reference.path, home, "subject") };
  const head = reference.git("rev-parse", "--verify", "HEAD");
  const versions = ["git", binary].map((program) => reference.run(program, "--version").stdout.trim());
  console.log(`${repo} at ${head}; ${versions.join("; ")}`);
  if (values.rules) {
    const misfiled = replayRules(comparison.subject, binary, singleMerges(reference, head, merges));
    Deno.exitCode = misfiled > 0 ? 1 : 0;
  } else if (values.slips) replaySlips(reference, singleMerges(reference, head, merges), home);
  else {
    const all = ["merge", "squash", "rebase"];
    const differences = replay(comparison, "Merges", singleMerges(reference, head, merges), ["merge"]) +
      replay(comparison, "Batches of branches", branchBatches(reference, head, batches), all) +
      replay(comparison, "Batches of commits", commitBatches(reference, head, batches), all);
    console.log(`\nDifferences: ${differences}`);
    Deno.exitCode = differences > 0 ? 1 : 0;
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  Deno.exitCode = 1;
} finally {
  Deno.removeSync(home, { recursive: true });
}
