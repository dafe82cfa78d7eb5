// What a landing says while its pull request is open, and when the request needs someone to act.
import { HOW_RESOLVED } from "../../conflicts/words.ts";
import type { PushResult } from "../../git/push.ts";
import { landForReview, resumeRemedy } from "../../records/commands.ts";
import { claimedLanes, type Journal, type SavedPullRequest } from "../../records/journal.ts";
import { describeFailure } from "../../repo/remote.ts";
import {
  holdfast,
  type HoldfastError,
  must,
  refusal,
  type Remedy,
  remedy,
  sentence,
} from "../../system/errors.ts";
import { tailOf } from "../../system/shell.ts";
import { listed, quote, short, withoutCredentials } from "../../system/text.ts";
import { hasBranch } from "./dialects.ts";
import type { Remote } from "./remote.ts";

const laneNames = (journal: Journal): string[] => claimedLanes(journal).map(({ name }) => name);

const indented = (lines: string[]): string => lines.slice(0, 20).map((line) => `\n  ${line}`).join("");

export function inReview(remote: Remote, journal: Journal): HoldfastError {
  const { id, target, lanes } = journal;
  const review = must(journal.review);
  const { branch, url } = review;
  // A page that opens a request names the branch, which is named after the landing.
  const isKnownOpen = !url?.includes(id);
  const where = url === null
    ? `If no pull request from ${branch} into ${remote.base} is open on ${remote.shown}, open one.`
    : `${isKnownOpen ? "Its pull request is" : "If its pull request is not open yet, open it at"} ${url}`;
  const leftOut = lanes.filter(({ hasWork }) => hasWork).map(({ name, reason }) =>
    `Left out ${name}: ${reason}`
  );
  const resolved = lanes.flatMap(({ name, resolved = [] }) =>
    resolved.map(({ path, by }) => `Resolved in ${name}: ${path}, ${HOW_RESOLVED[by]}`)
  );
  const effect = hasBranch(review) ? "delete its branch" : "give it up";
  return refusal(
    "in-review",
    `Landing ${id} (${
      listed(laneNames(journal), 3)
    }) waits for review. ${target} has not moved, and the lanes stay.` +
      `${indented([...leftOut, ...resolved])}\n${where}`,
    holdfast(["wait", id], "wait until it is merged, then finish"),
    resumeRemedy(id, "look once, and finish if it is merged"),
    holdfast(["abort", id], `${effect}; the lanes stay as they are`),
  );
}

export function pushFailed(
  remote: Remote,
  { branch }: SavedPullRequest,
  result: PushResult,
  ...more: Remedy[]
): HoldfastError {
  if (result.fault) return refusal("push-failed", ...describeFailure(remote.name, result));
  return refusal(
    "push-failed",
    `The push of ${branch} to ${remote.shown} failed:\n${result.output}`,
    remedy("Fix what it reports, then run the same command again."),
    ...more,
  );
}

export function proposeFailed(remote: Remote, journal: Journal, outcome: string, log: string): HoldfastError {
  const { branch, url } = must(journal.review);
  const tail = withoutCredentials(tailOf(log));
  return refusal(
    "propose-failed",
    `${branch} is on ${remote.shown}, but the propose command ${outcome}. Its log is ${log}\n${tail}`
      .trimEnd(),
    resumeRemedy(journal.id, "run it again, once that is fixed"),
    remedy(`Or open the request yourself${url ? `, at ${url}` : ""}, and resume.`),
  );
}

export function lostInReview(remote: Remote, journal: Journal, findings: string[]): HoldfastError {
  return refusal(
    "content-lost",
    `The pull request was merged, but ${remote.base} on ${remote.shown} lacks some of its content:` +
      `${indented(findings)}\nEvery lane is kept.`,
    holdfast(
      ["abort", journal.id],
      "open a new request for what is missing",
      landForReview(journal, "--reapply"),
    ),
    resumeRemedy(journal.id, "finish, if that content was meant to go", "--accept-loss"),
  );
}

export function branchGone(remote: Remote, journal: Journal, findings: string[]): HoldfastError {
  const { branch } = must(journal.review);
  return refusal(
    "request-closed",
    `The branch ${branch} is gone from ${remote.shown}, and ${remote.base} there does not hold the lanes. ` +
      `The request was closed, or changed before it was merged. Every lane is kept.${indented(findings)}`,
    holdfast(landForReview(journal), "open a new request"),
    holdfast(["abort", journal.id], "give it up; the lanes stay as they are"),
  );
}

export function othersCommits(journal: Journal, head: string): HoldfastError {
  return refusal(
    "request-changed",
    `Someone else has pushed to the pull request, which is at ${short(head)}. ` +
      "An update would drop that work, so the request was left as it is.",
    remedy(
      `In a checkout of ${laneNames(journal).at(-1)}, run git merge ${head}, then the same command again.`,
    ),
  );
}

export function requestConflicts(
  remote: Remote,
  journal: Journal,
  head: string,
  paths: string[],
): HoldfastError {
  const update = holdfast(landForReview(journal), "build the request again on the new tip");
  return refusal(
    "request-conflicts",
    `The pull request conflicts with ${remote.base} on ${remote.shown}, which has moved, in ${
      listed(paths, 10)
    }.`,
    must(journal.review).sent.includes(head) ? update : sentence(
      `Someone else has pushed to it. In a checkout of ${
        laneNames(journal).at(-1)
      }, run git merge ${head}, then `,
      update,
    ),
  );
}

export function requestHasDropped(journal: Journal, description: string): HoldfastError {
  return refusal(
    "remote-rewound",
    `${description} Its merge would bring them back.`,
    holdfast(landForReview(journal), "build the request again, or name the branches here that have them"),
  );
}

export function cannotUndo({ id, target, ending, lanes }: Journal): HoldfastError {
  const removed = claimedLanes({ lanes }).filter(({ hasBranch, kept }) => hasBranch && !kept).slice(0, 10);
  return refusal(
    "merged-by-forge",
    `Landing ${id} was merged into ${target} by a pull request, so it cannot be taken back from here.`,
    ending === null
      ? resumeRemedy(id, "finish it")
      : remedy("Revert it on the forge, with another pull request."),
    ...removed.map(({ name, tip }) => remedy(`git branch -- ${quote(name)} ${tip}`, "brings that lane back")),
  );
}
