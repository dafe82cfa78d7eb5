// A waiver, such as `--no-check`, covers only the commits for which it was given.
import type { Journal, SavedOptions, Waiver } from "./journal.ts";

const WAIVERS: readonly Waiver[] = [
  "check",
  "noVerify",
  "newGate",
  "allowGuarded",
  "unreviewed",
  "allowRewound",
  "loss",
];

function waiversIn(request: Partial<SavedOptions>): Waiver[] {
  const { check, loss } = request;
  return WAIVERS.filter((name) =>
    name === "check" ? check !== undefined : name === "loss" ? loss === "accept" : request[name]
  );
}

/** The waivers that a landing has from earlier commands, once a command with `changes` goes on with it. */
export function inheritedWaivers(
  { request, lanes }: Journal,
  changes: Partial<SavedOptions>,
): SavedOptions["inherited"] {
  const given = waiversIn(changes);
  const waivers = waiversIn(request).filter((name) => !given.includes(name));
  // A mission has no lanes before its first plan.
  if (waivers.length === 0 || lanes.length === 0) return undefined;
  return { waivers, tips: request.inherited?.tips ?? lanes.map(({ tip }) => tip) };
}

/** Drops the inherited waivers if `lanes` have other commits. A command from `--check` then runs beside the config's. */
export function requestFor(request: SavedOptions, lanes: readonly { tip: string }[]): SavedOptions {
  const { inherited, check, alsoCheck } = request;
  const covered = new Set(inherited?.tips);
  if (!inherited || lanes.every(({ tip }) => covered.has(tip))) return request;
  return {
    ...request,
    ...Object.fromEntries(inherited.waivers.map((name) => [name, undefined])),
    alsoCheck: inherited.waivers.includes("check") && check ? check : alsoCheck,
    inherited: undefined,
  };
}
