// `upgrade`: updates the agent files that an earlier holdfast wrote, and checks its state files.
import { stateFiles, warnIfUnreadable } from "../cleanup/formats.ts";
import { readRefs } from "../git/refs.ts";
import { listLandings } from "../records/journal_store.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { holdfast, refusal } from "../system/errors.ts";
import { listed } from "../system/text.ts";
import { type AgentFile, applyPlan, planFiles } from "./files.ts";
import { planHookUpgrade } from "./hook_settings.ts";
import { AGENT_NAMES } from "./names.ts";

/** What {@linkcode upgrade} takes. */
export interface UpgradeOptions extends CommonOptions {
  /** Writes nothing. */
  dryRun?: boolean;
}

/** What was refreshed and checked. */
export interface UpgradeResult {
  /** The agent files that the caller's worktree has. One that was deleted is not brought back. */
  files: AgentFile[];
  /** How many state files were read, and the paths of those that are broken. */
  state: { checked: number; unreadable: string[] };
  /** Whether this was a dry run. */
  dryRun: boolean;
  /** The command's warnings. */
  warnings: string[];
}

/**
 * Refreshes the agent files that are as holdfast wrote them, and checks the version of every state file.
 * Every earlier version of a stored format is read as it is, so there is none to convert. A newer one is refused.
 */
export async function upgrade(options: UpgradeOptions = {}): Promise<UpgradeResult> {
  const context = await Context.open(options);
  const { repo } = context;
  const files = stateFiles(repo);
  // Listing "all" also finds a landing whose journal file is gone, from its copy under refs/holdfast/.
  const open = (await listLandings(context, await readRefs(repo), "all")).filter(({ ending, phase }) =>
    // A review may take days, and nothing of its landing is half done.
    ending === null && phase !== "review"
  );
  const broken = files.filter((file) => warnIfUnreadable(context, file));
  if (open.length > 0) {
    throw refusal(
      "landing-open",
      `Nothing is upgraded while a landing is open: ${listed(open.map(({ id }) => id))}.`,
      ...open.map(({ id }) => holdfast(["resume", id], "finish it, then upgrade")),
    );
  }

  const dryRun = options.dryRun ?? false;
  const { top } = repo;
  const present = top === null ? [] : [
    ...planFiles(top, AGENT_NAMES, "present"),
    ...AGENT_NAMES.flatMap((agent) => planHookUpgrade(top, agent)),
  ];
  return {
    files: top === null ? [] : applyPlan(top, present, dryRun),
    state: { checked: files.length, unreadable: broken.map(({ path }) => path) },
    dryRun,
    warnings: context.warnings,
  };
}
