// Refuses a landing that would go wrong because the target lacks commits of its upstream.
import { auditLanes } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import { isAncestor } from "../git/commits.ts";
import type { Repository } from "../git/repository.ts";
import type { Request } from "../records/journal.ts";
import { configAt, type Strategy } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { count, listed, quote } from "../system/text.ts";

/**
 * For a landing that would copy work which the upstream has already, and which a pull would bring again.
 * `history` must have been read with the upstream's tip. It asks git nothing unless the target is behind.
 */
export async function staleTargetProblem(
  history: History,
  { name, upstream }: Target,
  strategy: Strategy,
  audits: readonly Audit[],
): Promise<HoldfastError | null> {
  const lanes = audits.filter(({ ahead }) => ahead > 0);
  if (!upstream || !history.isBeyondTarget(upstream.tip) || lanes.length === 0) return null;
  const ofUpstream = new Set(history.beyondTarget(upstream.tip).commits.map(({ oid }) => oid));
  const { audits: there } = await auditLanes(history.repo, upstream.tip, lanes);
  const doubled = lanes.filter(({ tip, copied }, at) => {
    const toLand = history.beyondTarget(tip, history.ancestors(copied ? [copied] : [])).commits;
    // A merge keeps the ids of upstream's commits, so only a squash or a rebase copies them.
    return toLand.some(({ oid }) =>
      oid === there[at]?.copied || (strategy !== "merge" && ofUpstream.has(oid))
    );
  });
  return doubled.length === 0 ? null : refusal(
    "remote-ahead",
    `${name} lacks ${count(ofUpstream.size, "commit")} of ${upstream.name}. Landing ${
      listed(doubled.map((lane) => lane.name))
    } now would make a second copy of work that is there.`,
    remedy(`In a checkout of ${name}, run git merge ${quote(upstream.name)}, then the same command again.`),
    remedy("Or land with --push, which builds on the remote's tip and pushes the result."),
  );
}

/** A team has set `push`, and this clone has fetched that but not pulled it. Landing here would make the target diverge. */
export async function refuseUnpulledPush(
  repo: Repository,
  { name, tip, config, upstream }: Target,
  { push, pr }: Request,
): Promise<void> {
  if (push !== undefined || pr || !upstream?.name.endsWith(`/${name}`) || upstream.tip === tip) return;
  const theirs = await configAt(repo, upstream.tip, upstream.name).catch(() => config);
  if (!theirs.push || await isAncestor(repo, upstream.tip, tip)) return;
  throw refusal(
    "remote-ahead",
    `${upstream.name} sets "push": ${JSON.stringify(theirs.push)}, and ${name} does not have that yet.`,
    remedy(`Add ${theirs.push === "pr" ? "--pr" : "--push"}, to land as it says.`),
    remedy("Or add --no-push, to land only here."),
  );
}
