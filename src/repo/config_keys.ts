// What each key of holdfast.jsonc means, for docs/reference.md.
import type { ConfigKey } from "./config.ts";

interface KeyHelp {
  meaning: string;
  /** The default, where the code that reads the key supplies it and DEFAULT_CONFIG has none. */
  unset?: unknown;
}

export const CONFIG_KEYS: Record<ConfigKey, KeyHelp> = {
  target: { meaning: "The branch that lanes land on. Unset, it is [found](landing.md)." },
  strategy: { meaning: '`"merge"`, `"squash"` or `"rebase"`.' },
  message: { meaning: "The message of each merge or squash, with `{lane}`, `{subject}` and `{target}`." },
  protect: { meaning: "Branches that globs, `--all` and `clean` never take, and nothing deletes." },
  check: { meaning: "A shell command that every landing must pass, or [several](checks.md#named-checks)." },
  checkJobs: { meaning: "The most runs of checks at once, up to 64.", unset: 1 },
  checkTimeout: { meaning: "Seconds for a check, for `regenerate`, and for `setup` outside a lane." },
  checkRetries: { meaning: "How often a failed check is run again before a lane is blamed." },
  guard: { meaning: "The files that [a lane cannot weaken](checks.md#a-gate-that-a-lane-cannot-weaken)." },
  batch: { meaning: "The most callers that share a run of the check. 1 turns batches off." },
  caches: { meaning: "Paths that stay between runs of the check.", unset: [] },
  ignoreEnv: { meaning: "Variables, or patterns, in which callers may differ and share a run.", unset: [] },
  setup: { meaning: "A shell command that prepares a lane, a check or a conflict." },
  setupInputs: { meaning: "The files that `setup` reads. Unset, it runs before every check." },
  setupOutputs: { meaning: "What `setup` makes from those files alone.", unset: [] },
  copy: { meaning: "Ignored files to copy into each checkout first." },
  conflicts: { meaning: "For each pattern, the [rule](conflicts.md#rules) for its conflicts.", unset: {} },
  resolve: { meaning: "A shell command that resolves the other conflicts." },
  agent: { meaning: "The shell command that `run` gives tasks to." },
  reviewer: { meaning: "The shell command that `run --mission` gives reviews to." },
  remote: { meaning: "For the default target, and lanes that exist only there. If set, also for pushes." },
  push: {
    meaning: 'With `true`, `land` acts as with `--push`, and with `"pr"` as with `--pr`.',
    unset: false,
  },
  forge: {
    meaning: '`"gitea"`, `"github"` or `"gitlab"`: how a [request](teams.md#pull-requests) is opened.',
  },
  propose: { meaning: "A shell command that opens the pull request for a pushed branch." },
  remoteTimeout: { meaning: "Seconds for which a fetch or a push may stand still.", unset: 60 },
  worktrees: { meaning: "Where lanes go. `{repo}` is the repository's name.", unset: "../{repo}.worktrees" },
  scratch: { meaning: "Where the checkouts for checks and conflicts go.", unset: "../{repo}.holdfast" },
  missions: { meaning: "The folder that holds missions." },
  keepTrashDays: { meaning: "The age at which `gc` takes a finished landing." },
  disposable: { meaning: "Ignored paths that are deleted when a lane or conflict goes to the trash." },
};
