// The messages of the commits that a landing makes for a lane.
import { isDetachedLane, publicName } from "../audit/lanes.ts";
import { addTrailers, splitTrailers, type WaiverTrailers } from "../audit/trailers.ts";
import type { Claim } from "../claim/claim.ts";
import { type Commit, subjectOf } from "../git/commits.ts";
import { branchName } from "../git/refs.ts";
import { must } from "../system/errors.ts";
import { short } from "../system/text.ts";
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

function filled(template: string, { ref }: Claim, step: Step): string {
  const subject = subjectOf(must(workOf(step)[0]));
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
  { name, isAdopted, unreviewed, hasNewGate }: Step["lane"],
): { lane?: string } & WaiverTrailers {
  return { lane: isAdopted ? name : undefined, unreviewed, hasNewGate };
}

/**
 * The first commit's message, then the subjects of the others. A template with `{subject}` replaces only the subject,
 * and any other the whole text. The other authors are credited either way.
 */
export function squashMessage(claim: Claim, step: Step, template = "{subject}"): string {
  const work = workOf(step);
  const [first, ...others] = work.map(({ message }) => splitTrailers(message.trim()));
  const { text, trailers } = must(first);
  const keepsBody = template.includes("{subject}");
  const list = work.slice(1).map((commit) => `* ${subjectOf(commit)}`).join("\n");
  const head = splitTrailers(filled(template, claim, step));
  const authors = new Set(work.map(({ author }) => author.slice(0, author.lastIndexOf(">") + 1)));
  const credits = [
    ...head.trailers,
    ...keepsBody ? [...trailers, ...others.flatMap((other) => other.trailers).filter(isCredit)] : [],
    ...[...authors].slice(1).map((author) => `Co-authored-by: ${author}`),
  ];
  const distinct = new Map(credits.map((line) => [line.toLowerCase(), line]));
  const body = keepsBody ? [head.text + text.replace(/^[^\n]*/, ""), list] : [head.text];
  const paragraphs = [...body, [...distinct.values()].join("\n")];
  return addTrailers(paragraphs.filter(Boolean).join("\n\n"), {
    landing: claim.id,
    original: [step.lane.tip],
    ...laneTrailers(step.lane),
  });
}

const isCredit = (trailer: string): boolean => /^(co-authored|signed-off)-by: /i.test(trailer);
