// `doctor`: finds what a kill, a move or another tool left behind, and repairs what is proven safe to repair.
import { inspectWorktree, workInside } from "../checkout/lane_work.ts";
import { pendingMove, unfinishedMoves } from "../checkout/move_record.ts";
import { confirmPlan } from "../confirm.ts";
import { join } from "../deps.ts";
import { locksFromBeforeBoot } from "../git/durability.ts";
import { clearStaleGitLocks, staleGitLocks } from "../git/locks.ts";
import { branchName, readRefs, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { writeLinks } from "../git/worktree_links.ts";
import { listWorktrees, unlessRemoved, type Worktree } from "../git/worktrees.ts";
import type { Extensions, Finding } from "../landing/claim_source.ts";
import { clearHalfMade, halfMadeWorktrees } from "../lane/half_made.ts";
import { trashWorktree } from "../lane/teardown.ts";
import { classify, isLagging } from "../preflight.ts";
import { lagging, lockedIndex } from "../publish/checkout_refusals.ts";
import { finishInterruptedMove, moveLockName } from "../publish/publish.ts";
import { listLandings } from "../records/journal_store.ts";
import { callersConfig } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { lockEntries, type LockEntry, removeDeadEntry } from "../repo/lock.ts";
import { resolveTarget } from "../repo/target.ts";
import { mapLimited } from "../system/async.ts";
import { explained, hasCode, holdfast } from "../system/errors.ts";
import { listFolder, removeFile } from "../system/files.ts";
import { quote, randomId } from "../system/text.ts";
import { begunEntries, trashFolder } from "../trash/trash.ts";
import { recoverRemedy } from "../work/lane_path.ts";

/** Whether to repair. */
export interface DoctorOptions extends CommonOptions {
  /** Repairs what can be proven safe. */
  fix?: boolean;
  /** Carries edits that were made in a lagging checkout, where no incoming path touches them. */
  keepEdits?: boolean;
}

/** One thing that was found. */
export interface DoctorRow {
  /** A stable name for its kind. */
  code: string;
  /** What it is. */
  message: string;
  /** `note`: no fault. `fixable`: `--fix` repairs it. `manual`: it takes a person. */
  state: "note" | "fixable" | "fixed" | "manual";
  /** What to do about it, if anything remains. */
  remedy: string | null;
}

/** What was found. */
export interface DoctorResult {
  /** True where no fault remains. */
  healthy: boolean;
  /** Faults and notes. */
  findings: DoctorRow[];
  /** Whatever was warned of on the way. */
  warnings: string[];
}

export async function doctor(options: DoctorOptions, extensions: Extensions): Promise<DoctorResult> {
  const context = await Context.open(options);
  const examineAll = (): Promise<Finding[]> => examine(context, extensions, options.keepEdits);
  const repair = holdfast(["doctor", "--fix", ...options.keepEdits ? ["--keep-edits"] : []]);
  const rowOf = ({ code, message, fix, remedy, isNote }: Finding): DoctorRow => {
    const way = fix ? repair : remedy;
    return {
      code,
      message,
      state: isNote ? "note" : fix ? "fixable" : "manual",
      remedy: way ? context.spell(way) : null,
    };
  };
  const fixed: DoctorRow[] = [];
  const failed = new Map<string, DoctorRow>();
  let findings = await examineAll();
  // A repair can uncover more faults. For example, git lists no worktree while one is half-made.
  for (let round = 0; options.fix && round < 3; round++) {
    const fixable = findings.filter(({ fix, message }) => fix && !failed.has(message));
    if (fixable.length === 0) break;
    await confirmPlan(context, [
      "Repair:",
      ...fixable.map(({ message }) => `  ${message.split("\n", 1)[0]}`),
    ]);
    for (const { code, message, fix } of fixable) {
      try {
        await fix?.();
        fixed.push({ code, message, state: "fixed", remedy: null });
      } catch (thrown) {
        if (hasCode(thrown, "interrupted")) throw thrown;
        const error = explained(thrown);
        failed.set(message, rowOf({ code, message: error.message, remedy: error.remedies[0] }));
      }
    }
    findings = await examineAll();
  }
  const remaining = findings.map((finding) => failed.get(finding.message) ?? rowOf(finding));
  const healthy = remaining.every(({ state }) => state === "note");
  return { healthy, findings: [...fixed, ...remaining], warnings: context.warnings };
}

async function examine(context: Context, extensions: Extensions, keepEdits?: boolean): Promise<Finding[]> {
  const { repo } = context;
  const id = randomId();
  const halfMade = halfMadeWorktrees(repo);
  const early = [
    ...lockFindings(context),
    ...halfMade.map((one): Finding => ({
      code: "half-made-worktree",
      message: `The worktree ${one.path ?? one.gitDir} is half-made.`,
      fix: () => clearHalfMade(repo, id, one),
    })),
  ];
  const listed = await listWorktrees(repo).catch((error: unknown) => {
    if (halfMade.length === 0) throw error;
    return null;
  });
  if (listed === null) return early;

  const worktrees = listed.filter(({ gitDir }) => !halfMade.some((one) => one.gitDir === gitDir));
  const refs = await readRefs(repo);
  const open = await listLandings(context, refs, "open");
  // A landing that stopped between a worktree's files and its admin folder moves the rest when it is resumed.
  const halfRemoved = new Set(open.flatMap(({ id }) => [...begunEntries(repo, id).keys()]));
  return [
    ...early,
    ...await configFindings(repo, refs),
    ...await mapLimited(
      worktrees.filter(({ isMissing, isMain, gitDir }) => isMissing && !isMain && !halfRemoved.has(gitDir)),
      (one) => linkFinding(context, id, one),
    ),
    ...await checkoutFindings(context, id, worktrees, keepEdits),
    ...await extensions.examine?.(context, refs) ?? [],
    ...open.map(({ id, target, phase }): Finding => ({
      code: "open-landing",
      message: `Landing ${id} on ${target} is open (phase: ${phase}).`,
      remedy: holdfast(["resume", id]),
      isNote: true,
    })),
  ];
}

/**
 * Reports a config that a landing would refuse. A repository with no default target is no fault: callers can pass
 * `--target`.
 */
async function configFindings(repo: Repository, refs: Refs): Promise<Finding[]> {
  try {
    await resolveTarget(repo, refs);
    return [];
  } catch (thrown) {
    const { code, message, remedies } = explained(thrown);
    if (code === "no-target" && (await callersConfig(repo)).target === undefined) return [];
    return [{ code, message, remedy: remedies[0] }];
  }
}

function lockFindings({ repo, note }: Context): Finding[] {
  const ours = lockEntries(repo).filter(({ liveness }) => liveness !== "alive");
  const killed = staleGitLocks(repo);
  const ofPowerCut = locksFromBeforeBoot(repo).filter((path) => !killed.includes(path));
  const stale = (message: string, fix: Finding["fix"]): Finding => ({ code: "stale-git-lock", message, fix });
  return [
    ...ours.map((entry) => ownLockFinding(repo, entry)),
    ...killed.map((path) => stale(`${path} was left by a killed run.`, () => clearStaleGitLocks(repo, note))),
    ...ofPowerCut.map((path) =>
      stale(`${path} is older than the last start of this machine.`, () => removeFile(path))
    ),
  ];
}

/** One of holdfast's locks whose owner is dead, or cannot be seen. */
function ownLockFinding(repo: Repository, entry: LockEntry): Finding {
  const { caller, path } = entry;
  const holder = caller ? `${caller.id} (process ${caller.owner.pid})` : "nobody";
  const lock = `The lock on ${caller?.name ?? path} is held by ${holder}`;
  if (entry.liveness === "dead") {
    return { code: "dead-lock", message: `${lock}, which is dead.`, fix: () => removeDeadEntry(repo, entry) };
  }
  const message = caller
    ? `${lock} on ${caller.owner.host}, which cannot be seen from here.`
    : `${path} is another user's lock, and cannot be read.`;
  const remedy = caller
    ? `Run holdfast doctor --fix there. If that host or container is gone for good, delete ${quote(path)}.`
    : "Run holdfast doctor --fix as the user who owns that file.";
  return { code: "foreign-lock", message, remedy };
}

async function checkoutFindings(
  context: Context,
  id: string,
  worktrees: Worktree[],
  keepEdits?: boolean,
): Promise<Finding[]> {
  const { repo } = context;
  const busy = new Set(
    lockEntries(repo).filter(({ liveness }) => liveness !== "dead").map(({ caller }) => caller?.name),
  );
  const options = { keepEdits, refillAbsent: keepEdits };
  const reported = new Set<string>();
  const ofCheckouts = await mapLimited(worktrees, async (checkout): Promise<Finding[]> => {
    const { ref, head } = checkout;
    if (checkout.isMissing || ref === null || head === null || busy.has(moveLockName(ref))) return [];
    const move = pendingMove(repo, ref, [checkout]);
    const verdict = await unlessRemoved(checkout, classify(repo, checkout, head, move));
    if (verdict === null) return [];
    if (verdict.class === "locked") {
      const remedy = "Let that process finish. If there is none, delete that file.";
      return [{ code: "index-locked", message: lockedIndex(checkout).message, remedy }];
    }
    if (!isLagging(verdict)) return [];
    reported.add(ref);
    const { message, remedies } = lagging(verdict, move);
    const isSafe = verdict.class !== "unknown-base" && (verdict.class !== "new-edits" || keepEdits);
    const fallback = { id, isLanding: false, from: verdict.base, to: head };
    const fix = isSafe ? () => finishInterruptedMove(context, ref, id, { ...options, fallback }) : undefined;
    return [{ code: "lagging-checkout", message, remedy: remedies[0], fix }];
  });

  const moves = unfinishedMoves(repo, worktrees);
  const refs = [...new Set(moves.map(({ ref }) => ref))].filter((ref) =>
    !reported.has(ref) && !busy.has(moveLockName(ref))
  );
  const unfinished = refs.map((ref): Finding => ({
    code: "unfinished-move",
    message: `A move of ${branchName(ref)} was cut short, ` +
      "and may still hold the index.lock of its checkouts.",
    fix: () => finishInterruptedMove(context, ref, id, options),
  }));
  return [...ofCheckouts.flat(), ...unfinished];
}

/** A worktree whose folder is gone, has moved, or is another repository's. */
async function linkFinding(context: Context, id: string, worktree: Worktree): Promise<Finding> {
  const { repo } = context;
  const { path, gitDir, ref, locked, link } = worktree;
  const named = `The worktree ${path}${ref ? ` of ${branchName(ref)}` : ""}`;
  if (link === "broken") {
    const message = `${named} lost its link to git when a folder was moved or copied.`;
    return { code: "broken-link", message, fix: () => writeLinks(worktree) };
  }
  const isForeign = link === "foreign";
  const code = isForeign ? "foreign-worktree" : "missing-worktree";
  const fault = isForeign ? `${named} belongs to another repository` : `${named} is missing`;
  if (!isForeign && locked !== null) {
    return { code, message: `${fault}, and locked: its drive may be away.`, isNote: true };
  }
  if (!isForeign && listFolder(path).length > 0) {
    const relink = `echo ${quote(`gitdir: ${gitDir}`)} > ${quote(join(path, ".git"))}`;
    return { code, message: `${fault} its link to git.`, remedy: relink };
  }
  const work = await workInside(repo, await inspectWorktree(repo, worktree));
  if (work) {
    const remedy = ref ? recoverRemedy(branchName(ref)) : `git branch rescued ${worktree.head}`;
    return { code, message: `${fault}: ${work}.`, remedy };
  }
  const fix = (): void => {
    trashWorktree(repo, id, worktree);
    context.note(`What git knew of ${path} is now in ${trashFolder(repo, id)}.`);
  };
  const advice = isForeign
    ? "The repair makes git forget it here, and leaves the folder as it is."
    : "If it was only moved, run holdfast doctor --fix in its new place.";
  return { code, message: `${fault}. ${advice}`, fix };
}
