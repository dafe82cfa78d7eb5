// Finds packages that are marked `done` but whose code is not on the target, and reverts that state.
import { auditLanes } from "../../audit/audit.ts";
import type { Audit } from "../../audit/audit_result.ts";
import { missingObjects } from "../../git/objects.ts";
import type { Refs } from "../../git/refs.ts";
import type { Finding } from "../../landing/claim_source.ts";
import { listLandings } from "../../records/journal_store.ts";
import type { Context } from "../../repo/context.ts";
import { nullIfCode } from "../../system/errors.ts";
import { isRecord, listed } from "../../system/text.ts";
import { describeProblem, textOrNull } from "../files/source_file.ts";
import { type NewEvent, withEvents } from "../ledger/append.ts";
import { actorOf, withWriter } from "../ledger/writer.ts";
import { lostLedger, type Mission } from "../mission.ts";
import { MissionReader } from "../reader.ts";
import { reviewedCommit } from "../review/lane_commits.ts";
import { laneFields } from "../work/move.ts";

export interface DoneWork {
  wp: string;
  audit: Audit;
}

/** Audits each done package's commit against the target. Skips a package whose commit is unknown or missing. */
export async function auditDone(mission: Mission, target: string): Promise<DoneWork[]> {
  const done = mission.codeLanes().flatMap((lane) =>
    lane.packages.filter((wp) => mission.log.stateOf(wp) === "done").flatMap((wp) => {
      const [name, tip] = [mission.laneBranch(lane.id), reviewedCommit(mission, wp)];
      return tip === null ? [] : { wp, ...mission.laneAt(name, tip) };
    })
  );
  if (done.length === 0) return [];
  const missing = await missingObjects(mission.repo, done.map(({ tip }) => tip));
  const known = done.filter(({ tip }) => !missing.includes(tip));
  const { audits } = await auditLanes(mission.repo, target, known);
  return known.flatMap(({ wp }, at) => audits[at] ? { wp, audit: audits[at] } : []);
}

/** An event that puts a done package back in its previous state. Rows are never deleted from the log. */
export function revertDoneEvent(mission: Mission, wp: string, actor: string, reason: string): NewEvent {
  const before = mission.log.historyOf(wp).findLast(({ to }) => to !== "done");
  return {
    ...laneFields(mission, wp, before?.laneHead ?? mission.log.lastEvent(wp)?.laneHead ?? null),
    to: before?.to ?? "planned",
    actor,
    force: true,
    reason,
    review: before?.to === "approved" ? approvalOf(mission, wp) : undefined,
  };
}

/** The review that approved the package, to copy into a later event. */
export function approvalOf(mission: Mission, wp: string): NewEvent["review"] {
  const approval = mission.log.lastApproval(wp);
  const { evidence, review_result: result, review_ref: reference } = approval?.row ?? {};
  const review = [result, isRecord(evidence) && evidence.review].find(isRecord);
  return {
    reviewer: textOrNull(review?.reviewer) ?? textOrNull(approval?.actor) ?? "unknown",
    verdict: "approved",
    reference: textOrNull(review?.reference) ?? textOrNull(reference) ?? `event ${approval?.id}`,
  };
}

async function doneWithoutCode(mission: Mission): Promise<string[]> {
  const { branch, tip } = mission.home.place;
  if (tip === null || branch !== mission.target) return [];
  const done = await auditDone(mission, tip);
  return done.filter(({ audit }) => audit.state === "ready" || audit.state === "reverted").map(({ wp }) =>
    wp
  );
}

/** The findings of `doctor` about missions. */
export async function examineMissions(context: Context, refs: Refs): Promise<Finding[]> {
  const reader = await MissionReader.open(context).catch(nullIfCode("bad-config"));
  if (!reader || reader.slugs.length === 0) return [];
  const landing = new Set((await listLandings(context, refs, "open")).map(({ request }) => request.mission));
  const findings: Finding[] = [];
  for (const mission of await reader.readAll("committed")) {
    const { slug, problems: [problem] } = mission;
    if (problem) {
      const message = `The mission ${slug} cannot be read: ${describeProblem(problem)}`;
      const remedy = "Fix that line, and commit the file on that branch.";
      findings.push({ code: "broken-mission", message, remedy });
    } else if (mission.ledger === null) {
      findings.push({ code: "no-ledger", message: lostLedger(mission), isNote: true });
    } else if (!landing.has(slug)) {
      const packages = await doneWithoutCode(mission);
      if (packages.length === 0) continue;
      const message = `In ${slug}, done is recorded for ${listed(packages)}, ` +
        `but that code is not on ${mission.target}.`;
      findings.push({ code: "done-without-code", message, fix: () => takeBackDone(reader, slug) });
    }
  }
  return findings;
}

async function takeBackDone(first: MissionReader, slug: string): Promise<void> {
  const actor = await actorOf(first.repo);
  await withWriter({ reader: first, slug }, "ledger", async ({ mission, commit }) => {
    const packages = await doneWithoutCode(mission);
    if (packages.length === 0) return;
    const reason = `Its code is not on ${mission.target}`;
    const files = withEvents(mission, packages.map((wp) => revertDoneEvent(mission, wp, actor, reason)));
    await commit({ message: `Take back done for ${listed(packages)} of ${slug}`, files });
  });
}
