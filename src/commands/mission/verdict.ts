// `holdfast mission verdict`: records an issue's verdict.
import { command } from "../../cli/command.ts";
import { recordVerdict } from "../../library.ts";
import { VERDICTS } from "../../mission/files/states.ts";
import type { VerdictOptions } from "../../mission/work/verdict.ts";
import { shared } from "../shared.ts";

export const MISSION_VERDICT = command({
  name: "mission verdict",
  summary: "Record what became of an issue.",
  description: [
    `VERDICT is one of ${VERDICTS.join(", ")}. The last holds up acceptance, as does one without evidence.`,
  ],
  operands: { issue: { usage: "ISSUE" }, verdict: { usage: "VERDICT", completes: VERDICTS } },
  flags: {
    evidence: { value: "TEXT", help: "The evidence, such as a package or a commit." },
    ...shared("mission", "wait"),
  },
  examples: [["holdfast mission verdict 123 fixed --evidence WP02", "close #123 in the issue matrix"]],
  async run(options: VerdictOptions) {
    const result = await recordVerdict(options);
    return {
      json: result,
      summary: [
        `${result.issue} is ${options.verdict}${
          result.commit ? `, recorded on ${result.ledger}` : " already"
        }.`,
      ],
    };
  },
});
