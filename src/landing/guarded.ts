// What a landing says when `guard` refuses it.
import type { Candidate } from "../checks/candidate.ts";
import type { Blame } from "../checks/checks.ts";
import type { Check } from "../checks/gate.ts";
import { checkWords } from "../checks/words.ts";
import type { Repository } from "../git/repository.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import { type HoldfastError, must, refusal, remedy } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { chainOf } from "./candidates.ts";
import type { Verified } from "./states.ts";

type Finding = Pick<Blame, "check" | "lane" | "outcome">;

/** Why `guard` keeps a lane out. */
export function guardedReason({ check, outcome }: Finding): string {
  if (check.refusal === "config") return `it changes ${CONFIG_FILE}, which "guard" protects`;
  if (check.refusal === "no-check") return "it changes guarded files, and the check is waived";
  return `with the guarded files as the target has them, the ${checkWords(check)} ${outcome}`;
}

/** `top` has all of the landing's lanes. */
export function guardedError(target: string, top: Candidate, finding: Finding): HoldfastError {
  const { lane, check } = finding;
  const { paths } = must(top.guarded);
  const lines = [
    `${lane?.name ?? "The work"} needs a person's approval: ${
      guardedReason(finding)
    }. ${target} has not moved.`,
    `These guarded files are changed or deleted: ${listed(paths)}`,
    ...lane ? [] : [`${target} fails that check without any lane.`],
  ];
  const ownWay = {
    config: `Take the change of ${CONFIG_FILE} out of the lane, then run the same command again.`,
    "no-check": "Run the same command again without --no-check.",
    failed:
      `Fix the code so that it passes with those files as ${target} has them, then run the same command again.`,
  }[check.refusal ?? "failed"];
  return refusal(
    "guarded",
    lines.join("\n"),
    ...lane ? [remedy(ownWay)] : [],
    remedy(
      "Only if a person has reviewed those changes and accepts them, add --allow-guarded. That is recorded.",
    ),
  ).withDetails({ guarded: paths });
}

/** For a dry run: the refusal that takes no run of a check, if there is one. */
export async function guardRefusal(repo: Repository, verified: Verified): Promise<HoldfastError | undefined> {
  const { journal, planned: { checks, plan: { target } } } = verified;
  if (target.config.guard === undefined || journal.request.skipFailing) return undefined;
  const chain = await chainOf(repo, verified);
  const refusalOf = (candidate: Candidate): Check | undefined =>
    checks.checksOf(candidate).find(({ refusal }) => refusal);
  const top = must(chain.at(-1));
  const check = refusalOf(top);
  const lane = chain.find(refusalOf)?.adds?.lane ?? null;
  return check && guardedError(target.name, top, { check, lane, outcome: "" });
}
