// The user's hooks that can refuse a landing: `commit-msg` and `pre-push`.
import fs from "node:fs";
import { join } from "../deps.ts";
import { subjectOf } from "../git/commits.ts";
import { hooksFolderOf, installedHooks, runHook } from "../git/hooks.ts";
import type { PrePush } from "../git/pre_push.ts";
import type { PushResult } from "../git/push.ts";
import { type Repository, withTemporaryFolder } from "../git/repository.ts";
import { listWorktrees } from "../git/worktrees.ts";
import type { Context } from "../repo/context.ts";
import { seenFromBranch } from "../repo/target.ts";
import { must, refusal, type Remedy, remedy } from "../system/errors.ts";
import { writeFile } from "../system/files.ts";
import { decode, encode, printable } from "../system/text.ts";

const NO_VERIFY: Remedy = remedy(
  "Or, if the project allows that, add --no-verify. It skips the commit-msg and pre-push hooks.",
);

/**
 * The repository as seen from the checkout that has the hook `name`: that of `ref`, else the main worktree. A hook in
 * an ignored folder, as husky's are, may be in only one of them. Null where there is no such hook.
 */
async function withHook(repo: Repository, ref: string, name: string): Promise<Repository | null> {
  const { settings } = repo;
  const isSameEverywhere = settings.get("core.hookspath") === undefined && !settings.mayDifferByWorktree;
  if (isSameEverywhere && (await installedHooks(repo, [name])).length === 0) return null;
  const worktrees = await listWorktrees(repo);
  for (const from of [ref, ""]) {
    const view = await seenFromBranch(repo, from, worktrees);
    if ((await installedHooks(view, [name])).length > 0) return view;
  }
  return null;
}

/** Runs the hook on one message, and returns the message as the hook has left it. `subject` is what it is for. */
export type MessageHook = (message: string, subject: string) => Promise<string>;

/** The `commit-msg` hook for commits on `ref`, if there is one. It is asked once for each message. */
export async function commitMessageHook(context: Context, ref: string): Promise<MessageHook | undefined> {
  const repo = await withHook(context.repo, ref, "commit-msg");
  if (repo === null) return undefined;
  const answers = new Map<string, string>();
  return (message, subject) =>
    withTemporaryFolder(repo, async (folder) => {
      const known = answers.get(message);
      if (known !== undefined) return known;
      context.safePoint();
      const file = join(folder, "COMMIT_EDITMSG");
      writeFile(file, encode(message));
      const { isOk, output } = await runHook(repo, "commit-msg", [file]);
      if (!isOk) {
        throw refusal(
          "hook-failed",
          `The commit-msg hook refuses the message for ${subject}, "${
            printable(subjectOf({ message }))
          }".\n${output}`
            .trimEnd(),
          remedy(
            "Give a message that the hook takes: land has -m TEXT, and a squash takes it from the commits.",
          ),
          NO_VERIFY,
        );
      }
      answers.set(message, decode(fs.readFileSync(file)));
      return must(answers.get(message));
    });
}

/** For a push that failed. Where neither the server nor the connection was the cause, the hook was. */
export function hookRemedies(prePush: PrePush | undefined, { isRejected, fault }: PushResult): Remedy[] {
  return typeof prePush === "object" && !isRejected && !fault ? [NO_VERIFY] : [];
}

/**
 * How a push of `ref` is to run its `pre-push` hook: in the folder that `checkOut` gives, which holds the pushed
 * commit. `checkOut` is called only if there is such a hook.
 */
export async function prePushHook(
  { repo }: Context,
  ref: string,
  checkOut: () => Promise<string>,
): Promise<PrePush | undefined> {
  const view = await withHook(repo, ref, "pre-push");
  return view ? { hooksFolder: await hooksFolderOf(view), runsIn: await checkOut() } : undefined;
}
