// The next step for the lanes of a pull request that is in review.
import { BRANCH_PREFIX } from "../mission/lanes_file.ts";
import { quote } from "../system/text.ts";
import type { OpenLanding } from "./landings.ts";
import type { LaneStatus } from "./lanes.ts";
import type { NextStep } from "./next_step.ts";

/** By lane name. The step waits for the merge, unless a lane of that request has gone on. */
export function stepsInReview(
  landings: OpenLanding[],
  now: LaneStatus[],
  targetFlag: string,
): Map<string, NextStep> {
  // A mission's newer commits need an approval first.
  const tips = new Map(
    now.filter(({ name }) => !name.startsWith(BRANCH_PREFIX)).map(({ name, tip }) => [name, tip]),
  );
  return new Map(
    landings.filter(({ phase }) => phase === "review").flatMap(({ id, lanes, notTaken }) => {
      const offered = lanes.filter(({ name }) => !notTaken.includes(name));
      const goneOn = offered.find(({ name, tip }) => (tips.get(name) ?? tip) !== tip);
      const step = goneOn
        ? {
          action: `holdfast land --pr ${offered.map(({ name }) => quote(name)).join(" ")}${targetFlag}`,
          reason: `if its work is finished: ${goneOn.name} has commits that its pull request lacks`,
        }
        : { action: `holdfast wait ${id}`, reason: "its pull request waits for review" };
      return offered.map(({ name }) => [name, step]);
    }),
  );
}
