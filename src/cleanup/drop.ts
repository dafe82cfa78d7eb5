// `drop`: gives lanes up. This file selects them, and says what never landed. finish_drop.ts removes them.
import { auditLanes } from "../audit/audit.ts";
import type { Audit } from "../audit/audit_result.ts";
import type { History } from "../audit/history.ts";
import { holdOn, holdWords } from "../audit/holds.ts";
import {
  currentLane,
  type LaneRow,
  type LaneTip,
  refuseTooManyLanes,
  selectLanes,
  unknownLane,
  worktreesByBranch,
} from "../audit/lanes.ts";
import { inspectWorktree } from "../checkout/lane_work.ts";
import { confirmPlan } from "../confirm.ts";
import { subjectOf } from "../git/commits.ts";
import { withoutKeepingObjects } from "../git/repository.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import type { Extensions } from "../landing/claim_source.ts";
import { laneTable } from "../landing/plan_summary.ts";
import { touches } from "../landing/same_landing.ts";
import { reasonsToKeep, type Teardown, type Waivers } from "../lane/teardown.ts";
import { type Journal, newJournal } from "../records/journal.ts";
import { listLandings } from "../records/journal_store.ts";
import { Landings } from "../records/landings.ts";
import { namedOrCurrent } from "../records/lane_words.ts";
import { withClaimedLanes } from "../records/transitions.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { homeOf } from "../repo/home.ts";
import { newestTarget } from "../repo/newest_target.ts";
import type { Target } from "../repo/target.ts";
import { type Child, childrenOf } from "../stack/children.ts";
import { childWords } from "../stack/stale.ts";
import { mapLimited } from "../system/async.ts";
import { again, holdfast, must, refusal, remedy } from "../system/errors.ts";
import { callingProcesses } from "../system/processes.ts";
import { count, listed, quote, short } from "../system/text.ts";
import { type DropResult, removeLanes, resultOfDrop, resumeDrop } from "./finish_drop.ts";

/** Which lanes to give up. */
export interface DropOptions extends CommonOptions {
  /** Branch names, globs or worktrees' folders. Default: the current lane. */
  lanes?: string[];
  /** The branch that the lanes are compared with, to say what never landed. Default: as for `land`. */
  target?: string;
  /** Takes uncommitted work along into the trash. */
  allowDirty?: boolean;
  /** Also drops a lane whose worktree is locked. */
  unlock?: boolean;
  /** Only says what would be dropped. */
  dryRun?: boolean;
}

/** What each step of a drop reads. */
interface Job {
  context: Context;
  words: string[];
  options: DropOptions;
  waivers: Waivers;
  extensions: Pick<Extensions, "reserved">;
}

export async function drop(options: DropOptions, extensions: Job["extensions"]): Promise<DropResult> {
  const inside = await Context.open(options);
  const survey = await readSurvey(inside.repo);
  const words = await namedOrCurrent(inside, survey, options.lanes);
  const { allowDirty, unlock } = options;
  const here = currentLane(inside.repo, survey.worktrees);
  if (here === null || !words.includes(here) || inside.repo.gitDir === inside.repo.commonDir) {
    return await dropLanes({ context: inside, words, options, waivers: { allowDirty, unlock }, extensions });
  }
  // The caller gives up the worktree in which it stands, so git has to run elsewhere.
  const context = await Context.open({ ...options, cwd: inside.repo.commonDir });
  const waivers = { allowDirty, unlock, callers: callingProcesses() };
  const result = await dropLanes({ context, words, options, waivers, extensions });
  if (!result.dryRun && result.dropped.includes(here)) {
    context.warn(
      `The folder that you are in is gone. Leave it: cd ${
        quote(homeOf(context.repo, survey.worktrees).folder)
      }`,
    );
  }
  return result;
}

async function dropLanes(job: Job): Promise<DropResult> {
  const { context, words, options: { dryRun = false }, waivers } = job;
  const survey = await readSurvey(context.repo);
  const { target } = await newestTarget(context, survey.refs, { given: job.options.target });
  const landings = await Landings.read(context, survey.refs);
  const cutShort = landings.open.find((journal) =>
    journal.kind === "drop" && journal.phase !== "undoing" && touches(journal, { selection: words })
  );
  if (cutShort && !dryRun) {
    await resumeDrop(context, cutShort, waivers.callers);
    return await dropLanes(job);
  }

  const { lanes, earlier } = await selectPresent(job, survey, target);
  if (lanes.length === 0) return { ...resultOfDrop(context, must(earlier)), dryRun };
  landings.refuseHeld(lanes);
  await refuseKeptLanes(context, { config: target.config, lanes, survey, waivers });

  context.step("Looking at the lanes");
  const { rows, children } = await describe(context, survey, target, lanes);
  const request = {
    selection: words,
    exclude: [],
    allowPatches: [],
    allowDirty: waivers.allowDirty,
    unlock: waivers.unlock,
  };
  const fresh = newJournal(target, target.config.strategy, request, lanes);
  const journal = withClaimedLanes(
    { ...fresh, kind: "drop", phase: "teardown", candidate: target.tip },
    ({ name }) => ({ ...rows.get(name), kept: !dryRun }),
  );
  if (dryRun) return { ...resultOfDrop(context, journal), children, id: null, dryRun };
  await confirmPlan(context, [
    `Drop ${count(lanes.length, "lane")}:`,
    ...laneTable(journal.lanes),
    ...children.map(childWords),
    "holdfast undo brings them back.",
  ]);
  const result = resultOfDrop(context, await removeLanes(context, journal, waivers.callers, true));
  return { ...result, children: children.filter(({ parent }) => result.dropped.includes(parent)) };
}

/** The selected lanes that still exist. If some are gone, `earlier` is the drop that removed them. */
async function selectPresent(
  { context, words, extensions }: Job,
  { refs }: Survey,
  target: Target,
): Promise<{ lanes: LaneTip[]; earlier?: Journal }> {
  const selection = selectLanes(refs, target, words);
  const present = selection.lanes.filter(({ hasBranch }) => hasBranch);
  const absent = [
    ...selection.unmatched,
    ...selection.lanes.flatMap(({ name, hasBranch }) => hasBranch ? [] : name),
  ];
  const past = absent.length > 0 ? await listLandings(context, refs, "all") : [];
  const [earlier] = absent.map((word) => {
    const last = past.find((journal) => touches(journal, { selection: [word] }));
    if (last?.ending === "dropped") return last;
    if (selection.unmatched.includes(word)) throw unknownLane(refs, word);
    throw refusal(
      "unknown-lane",
      `${word} is only on the remote, and drop removes only what is here.`,
      holdfast(["status"], "shows the lanes that are here"),
    );
  });
  if (earlier) context.note(`${listed(absent)} had been dropped already, by ${earlier.id}.`);

  const matched = present.map(({ name }) => name).filter((name) => !words.includes(name));
  const reserved = new Map(matched.length > 0 ? await extensions.reserved?.(context, matched) : []);
  for (const name of matched) {
    const hold = holdOn(context.repo, name);
    if (hold) reserved.set(name, `it is ${holdWords(hold)}`);
  }
  const spared = matched.filter((name) => reserved.has(name));
  const lanes = present.filter(({ name }) => !spared.includes(name));
  const reasons = spared.map((name) => `${name} is skipped: ${reserved.get(name)}.`);
  if (lanes.length === 0 && !earlier) {
    throw refusal("lane-kept", reasons.join("\n"), remedy("To drop such a lane, give its whole name."));
  }
  reasons.forEach(context.warn);
  refuseTooManyLanes(lanes.length);
  return { lanes, earlier };
}

/** Refuses if the gate would keep any lane, and names the flags with which it would let more go. */
async function refuseKeptLanes(context: Context, teardown: Omit<Teardown, "id">): Promise<void> {
  const kept = await reasonsToKeep(context, teardown);
  if (kept.size === 0) return;
  const lanes = teardown.lanes.filter(({ name }) => kept.has(name));
  const keptWith = (more: Waivers): Promise<Map<string, string>> =>
    reasonsToKeep(context, { ...teardown, lanes, waivers: { ...teardown.waivers, ...more } });
  const [unlocked, stuck] = [
    await keptWith({ unlock: true }),
    await keptWith({ unlock: true, allowDirty: true }),
  ];
  const isDirty = unlocked.size > stuck.size;
  const isLocked = lanes.some(({ name }) => unlocked.get(name) !== kept.get(name));
  throw refusal(
    isDirty ? "dirty-lane" : "lane-kept",
    `Nothing was dropped, as these lanes must stay:${
      [...kept].map(([name, why]) => `\n  ${name}: ${why}`).join("")
    }`,
    ...isDirty
      ? [again(["--allow-dirty"], "takes that work along into the trash, from where undo restores it")]
      : [],
    ...isLocked ? [remedy("Add --unlock, if whoever locked the worktree is done with it.")] : [],
    ...stuck.size > 0
      ? [remedy(`Remove the cause that is given for ${listed(stuck.keys())}, or name only other lanes.`)]
      : [],
  );
}

/** Says of each lane what never landed, and finds the lanes that are stacked on it. */
function describe(
  context: Context,
  survey: Survey,
  target: Target,
  lanes: LaneTip[],
): Promise<{ rows: Map<string, Pick<LaneRow, "state" | "reason">>; children: Child[] }> {
  const { repo } = context;
  const worktreesOf = worktreesByBranch(survey.worktrees);
  return withoutKeepingObjects(repo, async (view) => {
    const audited = await auditLanes(view, target.tip, lanes);
    const { history, audits } = audited;
    const rows = await mapLimited(audits, async (audit) => {
      const states = await mapLimited(
        worktreesOf(audit.name),
        (worktree) => inspectWorktree(repo, worktree),
        1,
      );
      const reasons = [
        whatNeverLanded(history, audit),
        ...states.flatMap(({ uncommitted }) => uncommitted ?? []),
      ];
      return [audit.name, { state: audit.state, reason: reasons.join("; ") }] as const;
    });
    const viewing = new Context(view, context.options, context.warnings);
    return { rows: new Map(rows), children: await childrenOf(viewing, target, survey, audited) };
  });
}

function whatNeverLanded(history: History, { tip, ahead, state, evidence, copied }: Audit): string {
  if (ahead === 0) return state === "landed" ? `all of it has landed: ${evidence}` : evidence;
  const landed = history.ancestors(copied ? [copied] : []);
  const commits = history.beyondTarget(tip).commits.filter(({ oid }) => !landed.has(oid));
  const named = listed(commits.map((commit) => `${short(commit.oid)} "${subjectOf(commit)}"`), 5);
  return `${count(ahead, "commit")} never landed: ${named}${state === "ready" ? "" : `; ${evidence}`}`;
}
