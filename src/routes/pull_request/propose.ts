// Runs the user's `propose` command, which opens the pull request for a branch that has been pushed.
import { join } from "../../deps.ts";
import { withTemporaryFolder } from "../../git/repository.ts";
import type { Journal, SavedPullRequest } from "../../records/journal.ts";
import { saveJournalFile } from "../../records/journal_store.ts";
import { logsFolder } from "../../repo/logs.ts";
import { runCommand } from "../../scratch/command.ts";
import { must } from "../../system/errors.ts";
import { exists, removeFile, writeFile } from "../../system/files.ts";
import { type ProgramResult, tailOf } from "../../system/shell.ts";
import { withoutCredentials } from "../../system/text.ts";
import { describe } from "./description.ts";
import { linksIn, refOfPage, repositoryForGh } from "./dialects.ts";
import type { Remote } from "./remote.ts";
import { proposeFailed } from "./stops.ts";

const TIMEOUT_SECONDS = 120;

/** A command that was killed may have opened the request, so only one that has failed is run again. */
export async function proposeOnce(remote: Remote, journal: Journal, command: string): Promise<Journal> {
  const { context } = remote;
  const review = must(journal.review);
  const log = join(logsFolder(context.repo), `${journal.id}-propose.log`);
  const save = (changes: Partial<SavedPullRequest>): Journal => {
    const next = { ...journal, review: { ...review, ...changes } };
    saveJournalFile(context.repo, next);
    return next;
  };
  // The log is made just before the command starts.
  const hasStarted = review.proposal === "begun" && exists(log);
  if (!hasStarted) {
    context.safePoint();
    removeFile(log);
    save({ proposal: "begun" });
  }
  const result = hasStarted ? null : await run(remote, journal, command, log);
  const hasFailed = result !== null && !result.passed && !result.timedOut;
  const url = hasFailed ? undefined : linksIn(withoutCredentials(tailOf(log, 1))).at(-1);
  // It also fails where someone has opened the request already.
  const found = url === undefined
    ? await remote.findRequest(review)
    : { ...review, url, ref: refOfPage(url) };
  const isKnownOpen = url !== undefined || found.ref !== undefined;
  if (hasFailed && !isKnownOpen) {
    throw proposeFailed(remote, save({ proposal: undefined }), result.outcome, log);
  }
  if (!result?.passed && !isKnownOpen) {
    context.warn("The propose command was cut short, and is not run again. See whether the request is open.");
  }
  return save({ ...found, proposal: "ended" });
}

/** It runs in the target's checkout, where a forge's own tool finds the repository. */
async function run(remote: Remote, journal: Journal, command: string, log: string): Promise<ProgramResult> {
  const { title, body } = await describe(remote.repo, journal);
  const repository = repositoryForGh(must(journal.review), remote);
  return await withTemporaryFolder(remote.repo, (folder) => {
    const bodyFile = join(folder, "body.md");
    writeFile(bodyFile, `${body}\n`);
    return runCommand(remote.context, "Opening the pull request", command, {
      cwd: remote.repo.cwd,
      log,
      timeoutSeconds: TIMEOUT_SECONDS,
      env: {
        HOLDFAST_ID: journal.id,
        HOLDFAST_BRANCH: must(journal.review).branch,
        HOLDFAST_TARGET: remote.base,
        HOLDFAST_TITLE: title,
        HOLDFAST_BODY_FILE: bodyFile,
        // Unless told, gh takes a remote named upstream before the one that has the branch.
        ...repository && { GH_REPO: repository },
      },
    });
  });
}
