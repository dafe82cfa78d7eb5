// `exec`: runs a command in lanes, one after another, with the caller's terminal and each lane's ports.
import { isLaneGlob, lanesInWorktrees, unknownLane } from "../audit/lanes.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { portVariable, reservePorts } from "../repo/ports.ts";
import { resolveTarget } from "../repo/target.ts";
import { runAttached } from "../system/attached.ts";
import { hasCode, holdfast, sentence, usageError } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { globPattern } from "../system/glob.ts";
import { quote } from "../system/text.ts";
import { type LanePath, recoverRemedy, worktreeOf } from "./lane_path.ts";

/** As in a shell. */
const NOT_RUNNABLE = 126;
const NOT_FOUND = 127;

/** What to run, and where. `signal` lets the running command finish, and starts no other. */
export interface ExecOptions extends CommonOptions {
  /** The program and its arguments. No shell reads them. */
  command: string[];
  /** Names, folders or globs. Default: the lane in which the caller stands. */
  lanes?: string[];
  /** Takes every branch with a linked worktree, as `updateAll` does. */
  all?: boolean;
  /** The branch that `all` and globs leave out. Default: as for `land`. */
  target?: string;
  /** Where the command's standard output goes. Default: to that of this process. */
  stdout?: "stdout" | "stderr";
  /** Sends SIGTERM to the running command, and starts no other. */
  abandon?: AbortSignal;
  /** Is called just before the command starts in one of `total` lanes. */
  onLane?: (lane: LanePath, total: number) => void;
}

/** One run of the command. */
export interface ExecRun extends LanePath {
  /** As a shell gives it: 127 for a program that is not there, and 128 more than a signal that ended it. */
  exitCode: number;
}

/** How the runs ended. */
export interface ExecResult {
  /** In the order in which they ran. */
  lanes: ExecRun[];
  /** That of the first run that failed, or 0. The command line exits with it. */
  exitCode: number;
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function exec(options: ExecOptions): Promise<ExecResult> {
  const { command: [program, ...args], stdout = "stdout", abandon } = options;
  const help = holdfast(["exec", "--help"]);
  if (!program) throw usageError("exec needs a command, after --.", help);
  if (options.all && options.lanes?.length) throw usageError("--all takes no lane.", help);
  const signals = [options.signal, abandon].flatMap((signal) => signal ?? []);
  const context = await Context.open({ ...options, signal: AbortSignal.any(signals) });
  const survey = await readSurvey(context.repo);
  const places = (await namesOf(context, survey, options)).map((name) => worktreeOf(survey, name));
  const lanes: ExecRun[] = [];
  for (const { name, path } of places) {
    const port = await reservePorts(context, { lane: name });
    context.safePoint();
    options.onLane?.({ name, path, port }, places.length);
    const env = { HOLDFAST_LANE: name, ...portVariable(port) };
    const exitCode = await runAttached(program, args, { cwd: path, env, stdout, signal: abandon }).catch(
      (error: unknown) => notStarted(context, error, program, { name, path }),
    );
    lanes.push({ name, path, port, exitCode });
  }
  const exitCode = lanes.find((run) => run.exitCode !== 0)?.exitCode ?? 0;
  return { lanes, exitCode, warnings: context.warnings };
}

async function namesOf(context: Context, survey: Survey, options: ExecOptions): Promise<string[]> {
  const { refs, worktrees } = survey;
  const advice = "Name the lanes, or add --all.";
  const words = options.all ? [] : await namedOrCurrent(context, survey, options.lanes, advice);
  if (!options.all && !words.some(isLaneGlob)) return [...new Set(words)];

  const target = await resolveTarget(context.repo, refs, options.target);
  const present = worktrees.filter(({ isMissing }) => !isMissing);
  const names = lanesInWorktrees(refs, target, present).map(({ name }) => name);
  if (options.all) {
    for (const { name } of lanesInWorktrees(refs, target, worktrees)) {
      if (!names.includes(name)) context.warn(sentence(`${name} has lost its folder: `, recoverRemedy(name)));
    }
    return names;
  }
  const matchesOf = (glob: string): string[] => {
    const pattern = globPattern(glob, "branch");
    const matches = names.filter((name) => pattern.test(name));
    if (matches.length > 0) return matches;
    throw unknownLane(refs, glob).with({ message: `No lane with a worktree matches ${glob}.` });
  };
  return [...new Set(words.flatMap((word) => isLaneGlob(word) ? matchesOf(word) : word))];
}

/** Warns of a program that could not start, and gives the exit code for it. */
function notStarted(
  context: Context,
  error: unknown,
  program: string,
  { name, path }: Pick<LanePath, "name" | "path">,
): number {
  if (!hasCode(error, "ENOENT", "ENOTDIR", "EACCES", "ENOEXEC")) throw error;
  if (hasCode(error, "EACCES", "ENOEXEC")) {
    context.warn(`${quote(program)} cannot be run in ${name}: it is not an executable file.`);
    return NOT_RUNNABLE;
  }
  const hint = /[\s=]/.test(program)
    ? ` No shell reads the command. For one, use: -- sh -c ${quote(program)}`
    : "";
  context.warn(
    exists(path)
      ? `There is no program ${quote(program)} to run in ${name}.${hint}`
      : `${name} was removed before its turn.`,
  );
  return NOT_FOUND;
}
