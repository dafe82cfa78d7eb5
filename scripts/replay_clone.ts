// A scratch clone in which either git or holdfast lands a set of commits, and what came of it.
import { join } from "node:path";

export interface Landing {
  target: string;
  /** The lanes' tips, in landing order. */
  tips: string[];
}

/** `detail` is the tree's id, the tip and the paths of a conflict, or the reason for a refusal. */
export interface Outcome {
  kind: "tree" | "conflict" | "refused";
  detail: string;
}

interface Answer {
  id?: string | null;
  lanes?: { name: string; tip: string; state: string; reason: string }[];
  conflict?: { lane: string; paths: string[]; worktree: string };
  resolutions?: { path: string; by: string }[];
  error?: { code: string; message: string };
}

/** In a conflict between a file and a folder, git renames the file by adding `~` and its side's name. */
const SIDE_LABEL = /~(HEAD|[0-9a-f]{40,64})$/;

function conflictAt(tip: string | undefined, paths: string[]): Outcome {
  const names = [...new Set(paths.map((path) => path.replace(SIDE_LABEL, "")))].sort();
  return { kind: "conflict", detail: `${tip?.slice(0, 10)} on ${names.join(", ")}` };
}

export class Clone {
  readonly path: string;
  private readonly env: Record<string, string>;

  /** `home` is a scratch folder. The source is only read. */
  constructor(source: string, home: string, name: string) {
    this.path = join(home, name);
    this.env = { PATH: Deno.env.get("PATH") ?? "", HOME: home, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C" };
    Deno.writeTextFileSync(
      join(home, ".gitconfig"),
      "[user]\nname = Replay\nemail = replay@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n" +
        "[safe]\ndirectory = *\n",
    );
    Deno.mkdirSync(this.path);
    this.git("clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", source, ".");
  }

  run(program: string, ...args: string[]): { code: number; stdout: string; stderr: string } {
    const options = { args, cwd: this.path, clearEnv: true, env: this.env };
    const { code, stdout, stderr } = new Deno.Command(program, options).outputSync();
    return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  git(...args: string[]): string {
    const { code, stdout, stderr } = this.run("git", ...args);
    if (code !== 0) throw new Error(`git ${args.join(" ")}: ${stderr.trim()}`);
    return stdout.trimEnd();
  }

  tree(commit: string): Outcome {
    return { kind: "tree", detail: this.git("rev-parse", `${commit}^{tree}`) };
  }

  /** Checks out a commit as the target. False where the source lacks one of the commit's files. */
  checkOut(commit: string): boolean {
    const { code, stderr } = this.run("git", "checkout", "--quiet", "--force", "-B", "replay-target", commit);
    this.git("clean", "--quiet", "-ffdx");
    return code === 0 && !stderr.includes("error: ");
  }

  /** The reference: a real `git merge` of each tip, in a checkout. */
  merge({ target, tips }: Landing): Outcome {
    if (!this.checkOut(target)) return { kind: "refused", detail: "its target cannot be checked out" };
    for (const tip of tips) {
      const { code, stderr } = this.run("git", "merge", "--quiet", "--no-ff", "--no-edit", tip);
      if (code === 0) continue;
      if (stderr.includes("unrelated histories")) return { kind: "refused", detail: "unrelated-histories" };
      if (this.run("git", "rev-parse", "--verify", "MERGE_HEAD").code !== 0) {
        return { kind: "refused", detail: stderr.trim().replaceAll("\n", " ") };
      }
      const unmerged = this.git("ls-files", "--unmerged", "-z").split("\0").slice(0, -1);
      return conflictAt(tip, unmerged.map((entry) => entry.slice(entry.indexOf("\t") + 1)));
    }
    return this.tree("HEAD");
  }

  /** Runs holdfast on a branch for each tip, then removes the branches and what holdfast stored. `look` comes between. */
  holdfast(
    binary: string,
    { target, tips }: Landing,
    args: string[],
    look?: (answer: Answer) => void,
  ): Answer {
    this.checkOut(target);
    const lanes = tips.map((_, at) => `replay-lane-${at}`);
    for (const [at, tip] of tips.entries()) this.git("branch", "--force", `replay-lane-${at}`, tip);
    const common = ["--json", "--yes"];
    const { code, stdout, stderr } = this.run(binary, ...args, ...lanes, "--target=replay-target", ...common);
    if (!stdout) return { error: { code: `exit ${code}`, message: stderr } };
    const answer: Answer = JSON.parse(stdout);
    look?.(answer);
    if (code === 3) this.run(binary, "abort", ...common);
    this.run("git", "branch", "--delete", "--force", ...lanes);
    this.run(binary, "gc", "--all", ...common);
    return answer;
  }

  land(binary: string, landing: Landing, ...flags: string[]): Outcome {
    const { error, conflict, lanes } = this.holdfast(binary, landing, ["land", "--no-check", ...flags]);
    if (conflict) return conflictAt(lanes?.find(({ name }) => name === conflict.lane)?.tip, conflict.paths);
    if (!error) return this.tree("replay-target");
    const isExpected = ["unrelated-histories", "rebase-differs", "content-lost", "taken-back"].includes(
      error.code,
    );
    return { kind: "refused", detail: isExpected ? error.code : `${error.code}: ${error.message}` };
  }
}
