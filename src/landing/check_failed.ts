// What a landing says when its check has failed.
import { isDetachedLane } from "../audit/lanes.ts";
import { readLandingTrailers } from "../audit/trailers.ts";
import type { Blame } from "../checks/checks.ts";
import { checkError } from "../checks/failure.ts";
import { checkWords } from "../checks/words.ts";
import { readCommits, subjectOf } from "../git/commits.ts";
import { diffCommits } from "../git/diff.ts";
import { updateArguments } from "../records/commands.ts";
import { claimedLanes } from "../records/journal.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import { again, holdfast, type HoldfastError, must, type Remedy, remedy } from "../system/errors.ts";
import { listed, printable, short } from "../system/text.ts";
import { chainOf } from "./candidates.ts";
import { guardedError } from "./guarded.ts";
import type { Plan } from "./make_plan.ts";
import type { Landing, Verified } from "./states.ts";

/** How many of the target's newest commits are searched for those that touched a lane's files. */
const MOST_COMMITS = 200;

export async function checkFailed(
  { context, isResumed, purpose }: Landing,
  verified: Verified,
  blame: Blame,
): Promise<HoldfastError> {
  const { journal, planned: { plan } } = verified;
  const { target, conflict, request } = journal;
  const { lane, outcome, check } = blame;
  const chain = await chainOf(context.repo, verified);
  const hasNewGate = verified.planned.checks.checksOf(must(chain.at(-1))).some(({ variant }) =>
    variant === "new"
  );
  const hasOthers = purpose !== "check" && claimedLanes(journal).length > 1 && !request.skipFailing;
  const skip = (effect: string): Remedy[] => hasOthers ? [again(["--skip-failing"], effect)] : [];
  if (check.variant === "guarded") {
    const others = lane ? skip(`land the other lanes without ${lane.name}`) : [];
    const { message, remedies, details } = guardedError(target, must(chain.at(-1)), blame);
    return checkError(message, { ...blame, ownLog: undefined }, ...remedies, ...others).withDetails(details);
  }
  const isNew = check.variant === "new";
  const needsOwnBuild =
    blame.hasRun && (lane === null || isNew) && blame.checks[0] && blame.checks[0].name !== check.name
      ? [
        remedy(
          "Each named check starts clean. If this one needs what an earlier one builds, give it that build too.",
        ),
      ]
      : [];
  const newGate = !hasNewGate || isNew ? [] : [
    remedy(
      `If the new ${CONFIG_FILE} is to replace that check, add --new-gate. Only the new check counts then.`,
    ),
  ];

  if (lane === null) {
    return checkError(
      `${target} was already failing, without any lane: the ${
        checkWords(check)
      } ${outcome}. ${target} has not moved.`,
      blame,
      ...newGate,
      remedy(`Land a lane that fixes ${target}, then run the same command again.`),
      ...skip(`look for a lane that fixes ${target}`),
      remedy(`If the cause was outside the repository and is gone, add --fresh, to check ${target} again.`),
      ...needsOwnBuild,
    );
  }
  const behind = isNew || !blame.hasRun ? null : await landedSince(plan, lane);
  const which = checkWords(check) + (isNew ? ` of the new ${CONFIG_FILE}` : "");
  return checkError(
    [`${lane.name} fails the ${which}: it ${outcome}. ${target} has not moved.`, ...behind ?? []].join("\n"),
    blame,
    ...conflict?.worktree && isResumed
      ? [remedy(`If the resolution is at fault, fix it in ${conflict.worktree}, git add it, and resume.`)]
      : [
        ...behind && !isResumed && !isDetachedLane(lane.name)
          ? [
            holdfast(
              updateArguments(journal, lane.name),
              `merges ${target} into the lane, to see the failure there`,
            ),
          ]
          : [],
        remedy(`Fix ${lane.name}, then run the same command again.`),
      ],
    ...newGate,
    ...skip(`land the other lanes without ${lane.name}`),
    ...needsOwnBuild,
  );
}

/** For a lane that is behind: says so, and names what has since changed the same files. Otherwise null. */
async function landedSince(
  { history, target }: Plan,
  lane: { name: string; tip: string },
): Promise<string[] | null> {
  const base = history.isBeyondTarget(lane.tip) ? history.baseOf(lane.tip) : undefined;
  if (base === undefined || base === target.tip) return null;
  const options = ["--first-parent", `--max-count=${MOST_COMMITS}`];
  const since = (await readCommits(history.repo, [target.tip, `^${base}`], options)).filter((one) =>
    one.parents[0]
  );
  const [ofLane = [], ...ofCommits] = await diffCommits(history.repo, [
    [base, lane.tip],
    ...since.map(({ oid, parents }): [string, string] => [must(parents[0]), oid]),
  ]);
  const own = new Set(ofLane.map(({ path }) => path));
  const rows = since.flatMap((commit, at) => {
    const shared = must(ofCommits[at]).map(({ path }) => path).filter((path) => own.has(path));
    const landing = readLandingTrailers(commit.message)?.landing;
    const name = landing ? `landing ${landing}` : short(commit.oid);
    return shared.length > 0 ? [`  ${name} "${printable(subjectOf(commit))}": ${listed(shared, 3)}`] : [];
  });
  const fact =
    `${lane.name} is behind ${target.name}. If it passes in its own folder, look at what has landed since.`;
  return rows.length > 0 ? [`${fact} These changed the same files:`, ...rows.slice(0, 5)] : [fact];
}
