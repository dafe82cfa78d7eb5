// What the person or program that resolves a conflict is told: each path, with the commits on both sides.
import type { Conflict } from "../claim/claim.ts";
import { join } from "../deps.ts";
import { type CommitLine, commitsByPath } from "../git/path_history.ts";
import type { Repository } from "../git/repository.ts";
import type { Context } from "../repo/context.ts";
import { logsFolder } from "../repo/logs.ts";
import { runCommand } from "../scratch/command.ts";
import { hasCode, messageOf } from "../system/errors.ts";
import { writeFile } from "../system/files.ts";
import { tailOf } from "../system/shell.ts";
import { count, encode, listed, printable, short } from "../system/text.ts";
import { HOW_RESOLVED } from "./words.ts";

/** How much a message shows. The file for the `resolve` command has all. */
const IN_MESSAGE = { paths: 8, commits: 3 };
const IN_FILE = { paths: Infinity, commits: Infinity };

interface Branch {
  name: string;
  tip: string;
}

/** One branch's commits that changed the conflicting paths, by path. */
export interface Side {
  name: string;
  commits: Map<string, CommitLine[]>;
}

/** Reads the commits of those `others` that changed any of the paths, and last those of the lane. */
export async function readSides(
  repo: Repository,
  paths: string[],
  lane: Branch,
  others: readonly Branch[],
): Promise<Side[]> {
  const sideOf = async (branches: readonly Branch[], without: readonly Branch[]): Promise<Side> => {
    const revisions = [...branches.map(({ tip }) => tip), ...without.map(({ tip }) => `^${tip}`)];
    return { name: branches[0]?.name ?? "", commits: await commitsByPath(repo, revisions, paths) };
  };
  // A landing may have a thousand earlier lanes, so they are halved, and a half that changed nothing is passed over.
  const search = async (branches: readonly Branch[], without: readonly Branch[]): Promise<Side[]> => {
    const side = await sideOf(branches, without);
    if ([...side.commits.values()].every(({ length }) => length === 0)) return [];
    if (branches.length === 1) return [side];
    const [first, second] = [branches.slice(0, branches.length >> 1), branches.slice(branches.length >> 1)];
    return [...await search(first, without), ...await search(second, [...without, ...first])];
  };
  return [...await search(others, [lane]), await sideOf([lane], others)];
}

/** The paths with their commits, then what the rules have done and why they did no more. */
export function describeConflict({ paths, ruling }: Conflict, sides: Side[], most = IN_MESSAGE): string {
  const linesOf = (path: string, { name, commits }: Side): string[] => {
    const all = commits.get(path) ?? [];
    const shown = all.slice(0, most.commits).map(({ oid, subject }) => `${short(oid)} ${subject}`);
    const more = all.length > most.commits ? [`and ${count(all.length - most.commits, "older commit")}`] : [];
    return [...shown, ...more].map((line) => printable(`    ${name}: ${line}`));
  };
  const { files = [], toRegenerate = [], reasons = [] } = ruling ?? {};
  return [
    ...paths.slice(0, most.paths).flatMap((path) => [
      `  ${printable(path)}`,
      ...sides.flatMap((side) => linesOf(path, side)),
    ]),
    ...reasons,
    ...files.length > 0
      ? [
        `Resolved already: ${
          listed(files.map(({ path, by }) => `${path} (${HOW_RESOLVED[by]})`), most.paths)
        }.`,
      ]
      : [],
    ...toRegenerate.length > 0
      ? [
        `Leave ${listed(toRegenerate, most.paths)} alone: holdfast regenerates it once the rest is resolved.`,
      ]
      : [],
  ].join("\n");
}

export interface Handover {
  id: string;
  target: string;
  /** The sentence that says who conflicts. */
  headline: string;
  conflict: Conflict;
  sides: Side[];
  worktree: string;
}

/** Runs the `resolve` command in the conflict's worktree. Returns what went wrong, if anything. */
export async function runResolver(
  context: Context,
  command: string,
  handover: Handover,
): Promise<string | null> {
  const { id, target, headline, conflict, sides, worktree } = handover;
  const { lane, paths } = conflict;
  context.note(`${lane} conflicts: handing ${worktree} to the --resolve command.`);
  const log = join(logsFolder(context.repo), `${id}-resolve.log`);
  const report = join(logsFolder(context.repo), `${id}-conflict.txt`);
  const env = {
    HOLDFAST_ID: id,
    HOLDFAST_TARGET: target,
    HOLDFAST_LANE: lane,
    HOLDFAST_CONFLICTS: paths.join("\n"),
    HOLDFAST_CONTEXT: report,
  };
  try {
    writeFile(report, encode(`${headline}\n${describeConflict(conflict, sides, IN_FILE)}\n`));
    const { passed, outcome } = await runCommand(context, `Resolving ${lane}`, command, {
      cwd: worktree,
      env,
      log,
    });
    return passed ? null : `The --resolve command ${outcome}. Its log is ${log}\n${tailOf(log)}`.trimEnd();
  } catch (error) {
    if (hasCode(error, "interrupted")) throw error;
    return `The --resolve command could not be run: ${messageOf(error)}`;
  }
}
