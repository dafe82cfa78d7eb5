// All checkouts of a repository share its hooks and its git config. husky, pre-commit and lefthook write to them
// from `setup`, so a command in one checkout can change how git behaves in all the others.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { join } from "../deps.ts";
import { readConfigFile } from "../git/config.ts";
import type { Repository } from "../git/repository.ts";
import type { Context } from "../repo/context.ts";
import { lockEntries, withTicket } from "../repo/lock.ts";
import { sleep } from "../system/async.ts";
import { fileStamp, isWithin, listFolder, lstat, removeFile } from "../system/files.ts";
import { listed, quote } from "../system/text.ts";

/** Everyday work in other worktrees changes these, and so does fetching submodules or LFS files. */
const EVERYDAY_KEYS = /^(branch|remote|submodule|lfs)\./;
const HOOKS_PATH = "core.hookspath";
/** The name of the ticket that a command in a scratch checkout holds. Its id is that checkout's folder. */
const PUTS_HOOKS_BACK = "the hooks";
const LOOK_EVERY_MS = 100;

interface Hook {
  isLink: boolean;
  /** For a link, the path that it leads to. */
  content: Buffer;
  mode: number;
}

type Settings = Map<string, string>;

export interface Watched {
  /** For the warnings: "setup" or "the check". */
  what: string;
  /** The checkout that it runs in. */
  folder: string;
  /** In a scratch checkout, a hook that comes to name `folder` is put back. In a lane it is the user's wish. */
  isScratch: boolean;
}

/** Runs `work`, and warns of each hook and git setting that changed meanwhile. */
export async function watchingSharedGit<T>(
  context: Context,
  watched: Watched,
  work: () => Promise<T>,
): Promise<T> {
  const { repo } = context;
  const configFile = join(repo.commonDir, "config");
  const hooksFolder = sharedHooksFolder(repo, repo.settings.get(HOOKS_PATH));
  const hooks = await hooksAtRest(context, watched, hooksFolder);
  const stamp = fileStamp(configFile);
  const settings = new Map(await readConfigFile(repo, configFile));
  const reviewed = (): Promise<T> => work().finally(() => reviewHooks(context, watched, hooksFolder, hooks));
  try {
    return await (watched.isScratch
      ? withTicket(repo, PUTS_HOOKS_BACK, watched.folder, reviewed)
      : reviewed());
  } finally {
    if (fileStamp(configFile) !== stamp) {
      const after = new Map(await readConfigFile(repo, configFile));
      const [former, current] = [settings.get(HOOKS_PATH), after.get(HOOKS_PATH)];
      reviewSettings(context, watched, settings, after);
      if (current !== former) {
        const formerHooks = former ??
          (hooks.size > 0 ? `${hooksFolder} (${listed(hooks.keys())})` : undefined);
        reviewHooksPath(context, watched, { former, current, formerHooks });
      }
    }
  }
}

function sharedHooksFolder(repo: Repository, configured: string | undefined): string {
  // A relative core.hooksPath names another folder in each checkout.
  return configured?.startsWith("/") ? configured : join(repo.commonDir, "hooks");
}

/** The hooks that all worktrees share, and the repository's settings for hooks, as one text. */
export async function readSharedHooks(repo: Repository): Promise<string> {
  const settings = (await readConfigFile(repo, join(repo.commonDir, "config")))
    .filter(([key]) => key === HOOKS_PATH || key.startsWith("hook."));
  const folder = sharedHooksFolder(repo, new Map(settings).get(HOOKS_PATH));
  const hooks = Array.from(readHooks(folder), ([name, { content, mode }]) => `${name} ${mode} ${content}`);
  return [...settings.flat(), ...hooks.sort()].join("\0");
}

/** A hook that names another checkout in which a command runs will be put back. It must not pass for the user's. */
async function hooksAtRest(
  context: Context,
  { isScratch }: Watched,
  folder: string,
): Promise<Map<string, Hook>> {
  for (;; await sleep(LOOK_EVERY_MS)) {
    const hooks = readHooks(folder);
    const others = isScratch && hooks.size > 0 ? lockEntries(context.repo, PUTS_HOOKS_BACK) : [];
    const isInUse = others.some(({ caller, liveness }) =>
      caller && liveness === "alive" && [...hooks.values()].some(({ content }) => content.includes(caller.id))
    );
    if (!isInUse) return hooks;
    context.safePoint();
  }
}

function readHooks(folder: string): Map<string, Hook> {
  const hooks = new Map<string, Hook>();
  for (const name of listFolder(folder).filter((file) => !file.endsWith(".sample"))) {
    const path = join(folder, name);
    const stats = lstat(path);
    const isLink = stats?.isSymbolicLink() === true;
    if (!stats || !(isLink || stats.isFile())) continue;
    const content = isLink ? Buffer.from(fs.readlinkSync(path)) : fs.readFileSync(path);
    hooks.set(name, { isLink, content, mode: stats.mode });
  }
  return hooks;
}

function reviewHooks(context: Context, watched: Watched, folder: string, before: Map<string, Hook>): void {
  const after = readHooks(folder);
  const changed = changedKeys(before, after, (one, other) => one.content.equals(other.content));
  const tied = changed.filter((name) => after.get(name)?.content.includes(watched.folder));
  const others = changed.filter((name) => !tied.includes(name));
  if (others.length > 0) {
    context.warn(
      `While ${watched.what} ran, hooks that all worktrees share changed in ${folder}: ${listed(others)}.`,
    );
  }
  if (tied.length === 0) return;
  if (watched.isScratch) tied.forEach((name) => restoreHook(join(folder, name), before.get(name)));
  const outcome = watched.isScratch
    ? "They were put back as they were."
    : "Install them again from the main checkout, or they will break when this lane is removed.";
  context.warn(
    `While ${watched.what} ran, hooks that all worktrees share were made to point into ${watched.folder}: ` +
      `${listed(tied)}. ${outcome}`,
  );
}

function restoreHook(path: string, hook: Hook | undefined): void {
  removeFile(path);
  if (hook?.isLink) fs.symlinkSync(hook.content.toString(), path);
  else if (hook) {
    fs.writeFileSync(path, hook.content);
    fs.chmodSync(path, hook.mode);
  }
}

/** Names keys only, as a value may be a secret. Nothing is put back: the user may have made the change. */
function reviewSettings(context: Context, { what }: Watched, before: Settings, after: Settings): void {
  const keys = changedKeys(before, after, Object.is).filter((key) =>
    !EVERYDAY_KEYS.test(key) && key !== HOOKS_PATH
  );
  if (keys.length > 0) {
    context.warn(`While ${what} ran, git settings that all worktrees share changed: ${listed(keys)}.`);
  }
}

/** husky sets core.hooksPath by design. That is worth a warning only if it turns hooks off, or will not last. */
function reviewHooksPath(
  context: Context,
  { what, folder }: Watched,
  { former, current, formerHooks }: { former?: string; current?: string; formerHooks?: string },
): void {
  const change = `While ${what} ran, core.hooksPath was ${
    current === undefined ? "unset" : `set to ${current}`
  } for all worktrees.`;
  const putBack = `git config ${
    former === undefined ? "--unset core.hooksPath" : `core.hooksPath ${quote(former)}`
  }`;
  if (current?.startsWith("/") && isWithin(current, folder)) {
    context.warn(`${change} The hooks will break when that checkout is removed. To put it back: ${putBack}`);
  } else if (formerHooks !== undefined) {
    context.warn(
      `${change} git no longer runs the hooks in ${formerHooks}. ` +
        `If a tool such as husky needs the setting, call those hooks from its own. Only if none does: ${putBack}`,
    );
  }
}

function changedKeys<T>(
  before: Map<string, T>,
  after: Map<string, T>,
  isSame: (a: T, b: T) => boolean,
): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((key) => {
    const [old, current] = [before.get(key), after.get(key)];
    return old === undefined || current === undefined || !isSame(old, current);
  });
}
