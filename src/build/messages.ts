// The messages of the commits that a landing makes for a lane.
import { isDetachedLane, publicName } from "../audit/lanes.ts";
import { addTrailers, isTrailer, type WaiverTrailers } from "../audit/trailers.ts";
import type { Claim } from "../claim/claim.ts";
import { type Commit, subjectOf } from "../git/commits.ts";
import { branchName } from "../git/refs.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { short, wrapped } from "../system/text.ts";
import { impliedFooters, isBreaking, LINE_WIDTH, type Message, readMessage } from "./footers.ts";
import type { Step } from "./steps.ts";

/** The lane's commits without its merges, oldest first. A lane of merges alone gives those. */
export function workOf({ commits }: Step): Commit[] {
  const nonMerges = commits.filter(({ parents }) => parents.length < 2);
  return nonMerges.length > 0 ? nonMerges : commits;
}

/** Fills a template in one pass, so that braces in a subject stay text. Other words in braces stay too. */
export function fillTemplate(
  template: string,
  values: Record<"lane" | "subject" | "target", string>,
): string {
  return template.replace(/\{(lane|subject|target)\}/g, (_, name: keyof typeof values) => values[name]);
}

/** A subject that `git commit --fixup` or `--squash` writes. */
const AMENDING = /^(fixup|squash|amend)! /;
const UNFINISHED = /^\W*wip\b(?![-_]\w)|^\w+(\([^()]*\))?: *wip\W*$/i;

/** The commit whose subject stands for the lane: the first that is neither unfinished nor amends another. */
export function leadingCommit<One extends Pick<Commit, "message">>(commits: readonly One[]): One | undefined {
  const own = commits.filter((commit) => subjectOf(commit) !== "" && !AMENDING.test(subjectOf(commit)));
  return own.find((commit) => !UNFINISHED.test(subjectOf(commit))) ?? own[0] ?? commits[0];
}

function filled(template: string, { ref }: Claim, step: Step): string {
  const subject = subjectOf(must(leadingCommit(workOf(step))));
  return fillTemplate(template, { lane: publicName(step.lane.name), subject, target: branchName(ref) });
}

export function mergeMessage(claim: Claim, step: Step, template?: string): string {
  const { name, tip, restoration, unreviewed } = step.lane;
  if (step.kind === "restore") {
    return addTrailers(`Reapply '${publicName(name)}'`, {
      landing: claim.id,
      restores: [must(restoration).of],
      unreviewed,
    });
  }
  // commitlint passes a merge of a commit only if the subject says what it was merged into.
  const asGitDoes = isDetachedLane(name)
    ? `Merge commit '${short(tip)}' into ${branchName(claim.ref)}`
    : `Merge branch '${name}'`;
  const text = template === undefined ? asGitDoes : filled(template, claim, step);
  return addTrailers(text, { landing: claim.id, original: [tip], ...laneTrailers(step.lane) });
}

/** What each commit that merges or copies a lane says of that lane. */
export function laneTrailers(
  { name, isAdopted, unreviewed, hasNewGate, hasGuardedChange }: Step["lane"],
): { lane?: string } & WaiverTrailers {
  return { lane: isAdopted ? name : undefined, unreviewed, hasNewGate, hasGuardedChange };
}

/**
 * The leading commit's message, then the subjects of the others, then the footers of all. A template with `{subject}`
 * replaces only the subject, and any other also the body and the credits. The other authors are credited either way.
 */
export function squashMessage(claim: Claim, step: Step, template = "{subject}"): string {
  const work = workOf(step);
  const leading = must(leadingCommit(work));
  const head = readMessage(filled(template, claim, step));
  const keepsBody = template.includes("{subject}");
  const list = work.filter((commit) => commit !== leading).map(subjectOf)
    .filter((subject) => subject !== "" && !AMENDING.test(subject))
    .flatMap((subject) => wrapped(`* ${subject}`.split(" "), LINE_WIDTH, "  ")).join("\n");
  const withBody = (text: string, { body }: Message): string => body === "" ? text : `${text}\n${body}`;
  const start = withBody(head.subject, head);
  const text = keepsBody ? [withBody(start, readMessage(leading.message)), list] : [start];

  const shown = text.join("\n");
  const ofCommits = step.commits.flatMap((commit) => {
    const message = readMessage(commit.message);
    // Gerrit takes only one Change-Id.
    const isKept = (footer: string): boolean =>
      !OURS.test(footer) && (keepsBody || !CREDIT.test(footer)) &&
      (commit === leading || !/^change-id:/i.test(footer));
    return [...impliedFooters(message, shown), ...message.footers.filter(isKept)];
  });
  const authors = new Set(work.map(({ author }) => author.slice(0, author.lastIndexOf(">") + 1)));
  const all = [
    ...head.footers,
    ...ofCommits,
    ...[...authors].slice(1).map((author) => `Co-authored-by: ${author}`),
  ];
  const footers = [...new Map(all.map((footer) => [footer.toLowerCase(), footer])).values()];
  // git reads only a last paragraph of `Key: value` lines as trailers.
  const kinds = groupBy(
    footers,
    (footer) => isBreaking(footer) ? "breaking" : isTrailer(footer) ? "trailer" : "other",
  );
  const paragraphs = [
    ...text,
    ...kinds.get("breaking") ?? [],
    kinds.get("other")?.join("\n"),
    kinds.get("trailer")?.join("\n"),
  ];
  return addTrailers(paragraphs.filter(Boolean).join("\n\n"), {
    landing: claim.id,
    original: [step.lane.tip],
    ...laneTrailers(step.lane),
  });
}

const CREDIT = /^(co-authored|signed-off)-by: /i;

/** What holdfast has written into a commit of the lane. It is not true of the squash. */
const OURS = /^(Holdfast-[\w-]+:|Original: [0-9a-f]{40})/;
