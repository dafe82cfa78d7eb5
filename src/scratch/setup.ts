// `setup`: the user's command that makes a checkout fit to work in, for example by installing packages.
import { listUntrackedEntries } from "../git/checkout.ts";
import { recordSetupLinks } from "../git/setup_links.ts";
import { gitDirNamedBy } from "../git/worktree_links.ts";
import { clearSetupDue } from "../lane/setup_due.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import type { ProgramResult } from "../system/shell.ts";
import { listed } from "../system/text.ts";
import { type CommandOptions, runCommand } from "./command.ts";
import { copyInto, findCopies } from "./copy.ts";
import { type Watched, watchingSharedGit } from "./shared_git.ts";

export const PASSED: ProgramResult = { passed: true, outcome: "" };

export async function runSetup(
  context: Context,
  { config: { setup } }: Target,
  place: Omit<Watched, "what">,
  options: CommandOptions,
): Promise<ProgramResult> {
  if (setup === undefined) return PASSED;
  const run = (): Promise<ProgramResult> =>
    runCommand(context, "Running setup", setup, { ...options, cwd: place.folder });
  return await watchingSharedGit(context, { ...place, what: "setup" }, run);
}

/** Runs `copy` and `setup` in a new lane. Nothing that is there already is replaced. */
export async function prepareLane(
  context: Context,
  target: Target,
  folder: string,
  options: CommandOptions,
): Promise<ProgramResult> {
  const { repo } = context;
  copyInto(context, folder, await findCopies(context, target, folder), "keep");
  const result = await runSetup(context, target, { folder, isScratch: false }, options);
  const gitDir = target.config.setup === undefined ? null : gitDirNamedBy(folder);
  if (gitDir === null) return result;
  if (result.passed) clearSetupDue(gitDir);
  const lane = { path: folder, gitDir };
  const links = recordSetupLinks(lane, await listUntrackedEntries(repo, lane));
  if (links.length > 0) {
    context.note(
      `Setup made links that git does not ignore, and that git add -A would commit: ${listed(links)}. ` +
        "An ignore pattern matches a link only without a slash at its end.",
    );
  }
  return result;
}
