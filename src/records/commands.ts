// The commands that go on with a landing, or begin the same one again.
import { branchRef } from "../git/refs.ts";
import { holdfast, type Remedy } from "../system/errors.ts";
import { askedLanes, goesToRemote, isOnlyQueued, type Journal } from "./journal.ts";

export function resumeRemedy(id: string, effect: string, flag?: string): Remedy {
  return holdfast(["resume", id, ...flag ? [flag] : []], effect);
}

export function abortRemedy({ id, kind, phase, mayBePushed }: Journal): Remedy {
  const mayHaveLanded = kind === "land" && ["publishing", "pushing", "teardown"].includes(phase);
  const effect = !mayHaveLanded
    ? "give the landing up; the lanes stay as they are"
    : `take the landing back, as undo does${mayBePushed ? "; that may push a revert" : ""}`;
  return holdfast(["abort", id], effect);
}

/** The command that updates the landing's pull request, or opens another for the same work. */
export function landForReview(journal: Journal, ...flags: string[]): string[] {
  const { mission, approved } = journal.request;
  const what = mission === undefined
    ? askedLanes(journal).map(({ name }) => name)
    : ["--mission", mission, ...approved ? ["--approved"] : []];
  return ["land", "--pr", ...flags, ...what, "--target", journal.target];
}

/** The `update` that brings into `lane` what the landing merges it with: the target as its route sees it, or a lane. */
export function updateArguments({ target, request }: Journal, lane: string, other = target): string[] {
  return ["update", lane, "--target", other, ...other === target && goesToRemote(request) ? ["--fetch"] : []];
}

/** The arguments of the `land` that asked for this landing. */
export function landArguments({ request, target, strategy }: Journal): string[] {
  const { selection, mission, message, check, resolve, exclude, allowPatches, loss, isRouteByConfig } =
    request;
  const valued = (flag: string, value: string | undefined): string[] =>
    value === undefined ? [] : [`--${flag}=${value}`];
  const switches = {
    all: request.all,
    approved: request.approved,
    "no-check": check === false,
    fresh: request.fresh,
    "new-gate": request.newGate,
    "allow-guarded": request.allowGuarded,
    "no-verify": request.noVerify,
    "forget-resolutions": request.forgetResolutions,
    "skip-failing": request.skipFailing,
    "allow-dirty": request.allowDirty,
    "allow-rewound": request.allowRewound,
    unreviewed: request.unreviewed,
    reapply: loss === "reapply",
    "accept-loss": loss === "accept",
    keep: request.keep,
    first: request.first,
    "delete-remote": request.deleteRemote,
    ...!isRouteByConfig && { push: request.push, "no-push": request.push === false, pr: request.pr },
  };
  return [
    "land",
    ...selection.map((word) => word.startsWith("-") ? branchRef(word) : word),
    ...valued("mission", mission),
    ...["--target", target, "--strategy", strategy],
    ...valued("message", message),
    ...valued("check", check || undefined),
    ...valued("resolve", resolve),
    ...exclude.flatMap(({ name }) => valued("exclude", name)),
    ...allowPatches.flatMap((oid) => valued("allow-patch", oid)),
    ...Object.entries(switches).flatMap(([flag, isOn]) => isOn ? `--${flag}` : []),
  ];
}

/** Spells out "the same command again" for a landing. The caller may be a `wait` or a `resume`, and not its `land`. */
export function forLanding(journal: Journal, isOpen: boolean, way: Remedy): Remedy {
  const { addedFlags, effect } = way;
  if (!addedFlags || addedFlags.includes("--yes")) return way;
  const command = isOpen && !isOnlyQueued(journal) ? ["resume", journal.id] : landArguments(journal);
  return holdfast([...command, ...addedFlags], effect);
}
