// `copy` and `setup`: making a new lane or a scratch checkout fit to work in.
import fs from "node:fs";
import { dirname, join } from "../deps.ts";
import { listIgnored } from "../git/checkout.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { checkoutsOf } from "../preflight.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Environment } from "../system/environment.ts";
import { exists, isWithin, makeFolder } from "../system/files.ts";
import { pathMatcher } from "../system/glob.ts";
import { type ProgramResult, runShell } from "../system/shell.ts";

export interface Preparation {
  folder: string;
  /** The target's ref: its checkout is where `copy` takes from. */
  ref: string;
  config: Config;
  /** Replaces files that are there already. Only for a scratch checkout. */
  overwrite: boolean;
  env: Environment;
  log: string;
  timeoutSeconds?: number;
}

export async function prepareCheckout(context: Context, job: Preparation): Promise<ProgramResult> {
  await copyIgnored(context, job);
  const { folder: cwd, env, log, timeoutSeconds, config: { setup } } = job;
  if (setup === undefined) return { passed: true, outcome: "" };
  context.step("Running setup");
  return await runShell(setup, { cwd, env, log, timeoutSeconds, signal: context.options.signal });
}

async function copyIgnored(
  { repo }: Context,
  { folder, ref, config, overwrite }: Preparation,
): Promise<void> {
  if (config.copy.length === 0) return;
  const worktrees = (await listWorktrees(repo)).filter(({ isMissing, path }) =>
    !isMissing && path !== folder
  );
  const sources = new Set([...checkoutsOf(worktrees, ref), ...worktrees.filter(({ isMain }) => isMain)]);
  const isWanted = pathMatcher(config.copy);
  const copied = new Set<string>();
  for (const source of sources) {
    const ignored = (await listIgnored(repo, source)).map((path) => path.replace(/\/$/, ""));
    // git names an ignored folder as a whole, and the config may name one file in it.
    const inner = config.copy.map((path) => path.replace(/^\.?\/|\/$/g, ""))
      .filter((path) => ignored.some((parent) => isWithin(path, parent)) && exists(join(source.path, path)));
    for (const path of [...ignored.filter(isWanted), ...inner]) {
      if (copied.has(path) || isWithin(folder, join(source.path, path))) continue;
      copied.add(path);
      makeFolder(dirname(join(folder, path)));
      if (overwrite) fs.rmSync(join(folder, path), { recursive: true, force: true });
      fs.cpSync(join(source.path, path), join(folder, path), {
        recursive: true,
        force: false,
        verbatimSymlinks: true,
      });
    }
  }
}
