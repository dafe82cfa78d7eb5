// `init`: proposes a holdfast.jsonc for the project, writes it, and tries its check on the target.
import fs from "node:fs";
import { confirmPlan } from "../confirm.ts";
import { join } from "../deps.ts";
import { ignoredAt } from "../git/ignore.ts";
import { readObjects } from "../git/objects.ts";
import { branchName, HEADS, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey } from "../git/survey.ts";
import { currentWorktree, type Worktree } from "../git/worktrees.ts";
import { checkoutsOf } from "../preflight.ts";
import { configText } from "../project/config_text.ts";
import { type Proposal, propose } from "../project/proposal.ts";
import {
  callersConfig,
  type Config,
  CONFIG_FILE,
  DEFAULT_CONFIG,
  parseConfig,
  protectedBy,
} from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { resolveTarget, type Target, targetName } from "../repo/target.ts";
import { holdfast, must, nullIfCode, refusal, type Remedy, remedy, usageError } from "../system/errors.ts";
import { exists, lstat, readText, refuseOversized } from "../system/files.ts";
import { encode, listed, printable, quote } from "../system/text.ts";
import { type InitTrial, tryCheck } from "./trial.ts";

/** What to put in the config, beyond what is found in the project. */
export interface InitOptions extends CommonOptions {
  /** The check. Default: the project's tests. */
  check?: string;
  /** Default: as for `land`. It is written to the config if it would not be found otherwise. */
  target?: string;
  /** Returns the config that would be written today, also where one exists. Nothing is written or tried. */
  dryRun?: boolean;
}

/** The config, and what became of it. */
export interface InitResult {
  /** The branch that lanes land on. */
  target: string;
  /** The config file. */
  path: string;
  /** False for a dry run, and where an uncommitted config was there already. */
  written: boolean;
  /** The kinds of project that were found, such as `npm` and `cargo`. Empty for a config that was kept. */
  kinds: string[];
  /** The text of the file. */
  text: string;
  /** Null for a dry run, and for a config with no check. */
  trial: InitTrial | null;
  /** What makes the config count. */
  next: Remedy[];
  /** What the user should know, such as a folder that is not ignored. */
  warnings: string[];
}

export async function init(options: InitOptions = {}): Promise<InitResult> {
  if (options.check?.trim() === "") throw usageError("The check is empty.", holdfast(["init", "--help"]));
  const context = await Context.open(options);
  const { repo, warnings } = context;
  const { refs, worktrees } = await readSurvey(repo);
  const { target, isDefault } = await chooseTarget(repo, refs, worktrees, options.target);
  const checkout = chooseCheckout(repo, target, worktrees);
  const path = join(checkout.path, CONFIG_FILE);
  const [committed] = await readObjects(repo, [`${target.tip}:${CONFIG_FILE}`]);
  if (!options.dryRun) refuseOtherConfig(repo, target, path, committed !== null);

  // A config that is not on the target yet is kept and tried. So `init` can follow an edit, or a kill.
  const kept = !committed && lstat(path)?.isFile() ? readKept(path, options) : null;
  const proposeNow = (): Promise<Proposal> => propose(repo, target, checkout, options.check);
  const textOf = ({ settings, guard }: Proposal, check = settings.check): string =>
    configText({ ...settings, check, target: isDefault ? undefined : target.name }, { guard });
  const proposal = kept === null || options.dryRun ? await proposeNow() : null;
  proposal?.warnings.forEach(context.warn);
  if (proposal?.unlistedInput) {
    context.note(`Setup will run before every check, as ${printable(proposal.unlistedInput)}.`);
  }
  const text = proposal ? textOf(proposal) : must(kept);
  const kinds = proposal?.kinds ?? [];
  const next = committed ? [] : await nextSteps(repo, target, checkout);
  const result = { target: target.name, path, written: false, kinds, text, trial: null, next, warnings };
  if (options.dryRun) {
    if (committed || kept !== null) {
      context.note(`${CONFIG_FILE} exists. This is what init would write today.`);
    }
    return result;
  }

  const configIn = (text: string): Config => parseConfig(encode(text), path);
  const config = configIn(text);
  await confirmPlan(context, [
    ...kinds.length > 0 ? [`Found: ${listed(kinds)}.`] : [],
    proposal ? `This will be written to ${path}:` : `${path} exists, and stays as it is:`,
    "",
    text,
    ...config.check === undefined ? [] : [`Then its check is tried on ${target.name}, in another checkout.`],
    ...proposal?.testsAlone
      ? ["If the build fails there and the tests pass without it, it is left out."]
      : [],
  ]);
  // "wx" fails if anything, even a dangling link, has appeared there since.
  if (proposal) fs.writeFileSync(path, text, { flag: "wx" });
  const tried = { ...result, written: proposal !== null, trial: await tryCheck(context, target, config) };
  if (!proposal || tried.trial?.passed) return tried;

  const { oneCheck, testsAlone } = proposal;
  const fallbacks = [{
    // A package's tests may need the build of one that its manifest does not name.
    check: oneCheck,
    what: "all packages in one check",
    finding: `A package fails on ${target.name} in a check of its own, so all packages are one check.`,
  }, {
    // A build may need what only a release has, such as a key. With it in the check, nothing would land.
    check: testsAlone,
    what: "the tests without the build",
    finding:
      `"${
        oneCheck ?? config.check
      }" fails on ${target.name}, and the tests pass without the build. The check ` +
      "leaves the build out, so a lane that breaks only the build will land.",
  }];
  for (const { check, what, finding } of fallbacks.filter(({ check }) => check !== undefined)) {
    const other = textOf(proposal, check);
    context.note(`The check ${tried.trial?.outcome}. Trying ${what}.`);
    const trial = await tryCheck(context, target, configIn(other));
    if (!trial?.passed || readText(path) !== text) continue;
    fs.writeFileSync(path, other);
    context.warn(`${finding} The log is ${tried.trial?.log}`);
    return { ...tried, text: other, trial };
  }
  return tried;
}

/** The text of a config that is not committed yet. It must be valid, and agree with `--check`. */
function readKept(path: string, { check, dryRun }: InitOptions): string {
  refuseOversized(path, must(lstat(path)).size);
  const bytes = fs.readFileSync(path);
  const config = parseConfig(bytes, path);
  if (!dryRun && check !== undefined && check !== config.check) {
    throw configExists(`${path} exists, with another check.`, remedy(`Set "check" in that file.`));
  }
  return new TextDecoder().decode(bytes);
}

/**
 * The target that `land` would take. Where that is not clear, the main worktree's branch is taken if it is the
 * only branch, or has a name that is protected by default.
 */
async function chooseTarget(
  repo: Repository,
  refs: Refs,
  worktrees: Worktree[],
  given?: string,
): Promise<{ target: Target; isDefault: boolean }> {
  const branches = refs.under(HEADS);
  if (branches.size === 0) {
    throw refusal(
      "no-target",
      "The repository has no branch with a commit, so there is no project to look at yet.",
      remedy("Commit the project's files on a branch, then run the same command again."),
    );
  }
  const usual = await targetName(repo, refs).catch(nullIfCode("no-target"));
  const current = branchName(worktrees.find(({ isMain }) => isMain)?.ref ?? "");
  const isLikely = branches.has(current) && (branches.size === 1 || protectedBy(DEFAULT_CONFIG)(current));
  const target = await resolveTarget(repo, refs, given ?? usual ?? (isLikely ? current : undefined));
  const isNamedInConfig = (target.config.target ?? (await callersConfig(repo)).target) !== undefined;
  return { target, isDefault: target.name === usual && !isNamedInConfig };
}

/** The target's checkout, where a commit makes the config count. If it has none, the caller's. */
function chooseCheckout(repo: Repository, target: Target, worktrees: Worktree[]): Worktree {
  const checkout = checkoutsOf(worktrees, target.ref)[0] ?? currentWorktree(repo, worktrees);
  if (checkout) return checkout;
  throw refusal(
    "no-worktree",
    `${CONFIG_FILE} belongs in a worktree. This folder is not in one, and ${target.name} is not checked out.`,
    remedy(`Check ${target.name} out with git worktree add, then run the same command again.`),
  );
}

/** Refuses if the target or the caller's lane has a config, or if something other than a file is at `path`. */
function refuseOtherConfig(repo: Repository, target: Target, path: string, isCommitted: boolean): void {
  if (isCommitted) {
    throw configExists(
      `${target.name} has a ${CONFIG_FILE} already.`,
      target.config.check === undefined
        ? remedy(`Set "check" in that file, and commit it on ${target.name}.`)
        : holdfast(["check"], "runs its check"),
      holdfast(["init", "--dry-run"], "shows what init would write today"),
    );
  }
  if (lstat(path)?.isFile() === false) {
    throw configExists(
      `${path} exists, but is a link or a folder.`,
      remedy("Move it away, then run the same command again."),
    );
  }
  const callers = repo.top === null ? path : join(repo.top, CONFIG_FILE);
  if (callers !== path && exists(callers)) {
    throw configExists(`${callers} exists already.`, remedy("Commit it in this lane, and land the lane."));
  }
}

function configExists(finding: string, ...waysOn: Remedy[]): Error {
  return refusal("config-exists", `${finding} Nothing changed.`, ...waysOn);
}

async function nextSteps(repo: Repository, target: Target, checkout: Worktree): Promise<Remedy[]> {
  const git = repo.cwd === checkout.path ? "git" : `git -C ${quote(checkout.path)}`;
  const force = (await ignoredAt(repo, target.tip, [CONFIG_FILE])).size > 0 ? " --force" : "";
  const commit =
    `${git} add${force} ${CONFIG_FILE} && ${git} commit -m 'chore: add ${CONFIG_FILE}' ${CONFIG_FILE}`;
  return checkout.ref === target.ref ? [remedy(commit, "makes it take effect")] : [
    remedy(commit, "commits it"),
    remedy(`Then land that commit on ${target.name}, where it takes effect.`),
  ];
}
