// `mission verdict`: records an issue's verdict in the issue matrix, on the ledger.
import { usageError } from "../../system/errors.ts";
import { MATRIX, OLD_MATRIX } from "../files/file_names.ts";
import { issueKey, withVerdict } from "../files/matrix.ts";
import { parsedOrRefused } from "../files/source_file.ts";
import { VERDICTS } from "../files/states.ts";
import { refuseUncommitted, withWriter } from "../ledger/writer.ts";
import { chooseMission, type MissionOptions } from "../reader.ts";

/** What {@linkcode recordVerdict} takes. */
export interface VerdictOptions extends MissionOptions {
  /** `123`, `#123`, or any other name. */
  issue: string;
  /** `fixed`, `verified-already-fixed`, `deferred-with-followup` or `in-mission`. */
  verdict: string;
  /** Evidence for the verdict. Default: the row's earlier evidence. */
  evidence?: string;
}

/** What {@linkcode recordVerdict} did. */
export interface VerdictResult {
  /** The mission's slug. */
  mission: string;
  /** The issue, as the matrix names it. */
  issue: string;
  /** Its verdict now. */
  verdict: string;
  /** The branch that holds the matrix. */
  ledger: string;
  /** The commit that holds the row. Null if the row was already the same. */
  commit: string | null;
}

/** Writes an issue's verdict into the mission's issue matrix. */
export async function recordVerdict(options: VerdictOptions): Promise<VerdictResult> {
  const { verdict } = options;
  const issue = issueKey(options.issue);
  if (!VERDICTS.some((known) => known === verdict)) {
    throw usageError(`The verdict is one of ${VERDICTS.join(", ")}, not "${verdict}".`);
  }
  if (!/^[^|\p{Cc}]+$/u.test(issue)) {
    throw usageError("An issue is a number or a one-line name, such as 123.");
  }
  const chosen = await chooseMission(options);

  return await withWriter(chosen, "ledger", async ({ mission, working, commit }) => {
    const ledger = mission.ledgerBranch().branch;
    const result = { mission: mission.slug, issue, verdict, ledger };
    // A new JSON matrix would hide a table that is not committed yet.
    refuseUncommitted(working, ledger, mission.files.has(MATRIX) ? [MATRIX] : [MATRIX, OLD_MATRIX]);
    const rows = mission.issues.filter((row) => row.issue === issue);
    const evidence = withFollowUpMark(verdict, options.evidence?.trim() || (rows[0]?.evidence ?? ""));
    if (evidence === "") {
      mission.context.warn(`${issue} has no evidence, so it holds up acceptance. Give some with --evidence.`);
    }
    if (rows.length > 0 && rows.every((row) => row.verdict === verdict && row.evidence === evidence)) {
      return { ...result, commit: null };
    }
    const files = parsedOrRefused(
      mission.slug,
      () => withVerdict(mission.files, { issue, verdict, evidence }),
    );
    const message = `Record ${issue} of ${mission.slug} as ${verdict}`;
    return { ...result, commit: await commit({ message, files, issues: [issue] }) };
  });
}

/** spec-kitty wants the evidence of a deferred issue to name its follow-up: by number, or after this mark. */
function withFollowUpMark(verdict: string, evidence: string): string {
  const needsMark = verdict === "deferred-with-followup" && evidence !== "" &&
    !/#\d|Follow-up:/.test(evidence);
  return needsMark ? `Follow-up: ${evidence}` : evidence;
}
