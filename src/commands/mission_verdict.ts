// `holdfast mission verdict`: records an issue's verdict.
import { recordVerdict } from "../mission/work/verdict.ts";
import type { Run } from "./spec.ts";

export const run: Run = async ({ operands: [issue = "", verdict = ""], text, common }) => {
  const result = await recordVerdict({
    ...common,
    mission: text("mission"),
    issue,
    verdict,
    evidence: text("evidence"),
  });
  return {
    json: result,
    summary: [
      `${result.issue} is ${verdict}${result.commit ? `, recorded on ${result.ledger}` : " already"}.`,
    ],
  };
};
