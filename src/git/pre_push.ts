// Has `git push` run its pre-push hook in another checkout. git itself stays where it is, because a remote's URL may
// be relative and a checkout may have settings of its own.
import fs from "node:fs";
import process from "node:process";
import { join } from "../deps.ts";
import { deleteOwnFolder, writeFile } from "../system/files.ts";
import { quote, randomId } from "../system/text.ts";
import { hasExecuteBit } from "./hooks.ts";
import type { Repository } from "./repository.ts";

/** `skip` is for `--no-verify`. */
export type PrePush = "skip" | { hooksFolder: string; runsIn: string };

/** Calls `push` with the flags and settings that it needs for `how`. */
export async function withPrePush<T>(
  repo: Repository,
  how: PrePush | undefined,
  push: (flags: string[], config: Record<string, string>) => Promise<T>,
): Promise<T> {
  if (typeof how !== "object") return await push(how === "skip" ? ["--no-verify"] : [], {});
  // A hook's own git calls must see neither the settings below nor the checkout that git runs in.
  const callers = process.env.GIT_CONFIG_PARAMETERS;
  const restore = callers ? `GIT_CONFIG_PARAMETERS=${quote(callers)}` : "unset GIT_CONFIG_PARAMETERS";
  const enter = `${restore}; unset GIT_DIR GIT_WORK_TREE; cd ${quote(how.runsIn)} || exit 1`;

  // git passes over a hook that it may not execute, as any in a temporary folder that is mounted noexec.
  const folder = join(repo.stateDir, "tmp", `hooks-${randomId()}`);
  const config: Record<string, string> = { "core.hooksPath": folder };
  for (const [name, event] of repo.settings.entries.filter(([key]) => /^hook\..+\.event$/.test(key))) {
    const key = name.replace(/event$/, "command");
    const command = repo.settings.get(key);
    if (event === "pre-push" && command !== undefined) config[key] = `${enter}; ${command}`;
  }
  try {
    for (const [name, prelude] of [["pre-push", enter], ["reference-transaction", restore]] as const) {
      const hook = join(how.hooksFolder, name);
      if (!hasExecuteBit(hook)) continue;
      writeFile(join(folder, name), `#!/bin/sh\n${prelude}\nexec ${quote(hook)} "$@"\n`);
      fs.chmodSync(join(folder, name), 0o755);
    }
    return await push([], config);
  } finally {
    deleteOwnFolder(folder);
  }
}
