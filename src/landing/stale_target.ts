// Refuses a landing that would go wrong because the target lacks commits of its upstream.
import { auditLanes } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import type { Strategy } from "../repo/config.ts";
import { type Target, tracks } from "../repo/target.ts";
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { count, listed, quote } from "../system/text.ts";

/**
 * For a landing that would copy work which the upstream has already, and which a pull would bring again.
 * `history` must have been read with the upstream's tip. It asks git nothing unless the target is behind.
 */
export async function staleTargetProblem(
  history: History,
  target: Target,
  strategy: Strategy,
  audits: readonly Audit[],
): Promise<HoldfastError | null> {
  const { name, upstream, pushTo } = target;
  // A landing that pushes has just asked the remote, which is newer than the last fetch.
  if (pushTo && tracks(target, pushTo)) return null;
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
