// The settings of `git merge` and `git push` that holdfast has to act on itself: it verifies signatures, and it
// names each setting that it does not obey. git applies all others. docs/reference.md lists those that it names.
import { join } from "../deps.ts";
import { installedHooks } from "../git/hooks.ts";
import { pushesSubmodules } from "../git/push.ts";
import type { Repository } from "../git/repository.ts";
import { type GitSettings, isTrue } from "../git/settings.ts";
import { signatureFaults, verifiesSignatures } from "../git/verify_signatures.ts";
import type { Strategy } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { short } from "../system/text.ts";

/** What a job is about to do. */
export interface MergeJob {
  /** The repository as seen from the checkout of `branch`. */
  repo: Repository;
  /** The branch that is merged into. */
  branch: string;
  /** A landing's strategy. An update either merges or fast-forwards. */
  how: Strategy | "fast-forward";
  /** Whether the user has given the message. */
  hasOwnMessage?: boolean;
  /** Where the branch is then pushed, if anywhere. */
  remote?: string;
}

interface Notice {
  text: string;
  /** Whether the commits, or the remote, may end up otherwise than the user has asked of git. */
  isWarning: boolean;
}

interface UnobeyedSetting {
  /** As git's manual spells it. BRANCH and REMOTE stand for the job's. */
  key: string;
  /** Whether this value makes a difference to this job. */
  matters(value: string, job: MergeJob): boolean;
  /** What holdfast does instead. */
  instead: string;
  isWarning?: true;
}

const writesMessage = (value: string, { how }: MergeJob): boolean => isTrue(value) && how === "merge";
const skipsSubmodules = (value: string, { repo, remote }: MergeJob): boolean =>
  remote !== undefined && isTrue(value) && pushesSubmodules(repo.settings) &&
  repo.settings.subsections("submodule", "url").size > 0;
const SUBMODULES = "Submodules are not pushed. The push fails until their commits are on a remote.";
const ONLY_THE_TARGET = "Only the target is pushed, and never by force.";

/** Each setting that holdfast does not obey. */
export const UNOBEYED_SETTINGS: readonly UnobeyedSetting[] = [
  {
    key: "merge.ff",
    matters: (value, { how }) =>
      value === "only" ? how === "merge" : !isTrue(value) && how === "fast-forward",
    instead:
      "A landing's strategy decides, and `rebase` makes no merge commit. An update fast-forwards if it can.",
    isWarning: true,
  },
  {
    key: "branch.BRANCH.mergeOptions",
    matters: (value) => value.split(/\s+/).some((option) => !/^(--(no-)?verify-signatures|)$/.test(option)),
    instead: "Of these options, only `--verify-signatures` and its opposite count.",
    isWarning: true,
  },
  {
    key: "pull.twohead",
    matters: (value, { how }) => value !== "ort" && how !== "fast-forward",
    instead: "Every merge is made by `ort`, git's default strategy.",
    isWarning: true,
  },
  { key: "merge.log", matters: writesMessage, instead: "A merge's message lists no commits." },
  {
    key: "merge.branchdesc",
    matters: writesMessage,
    instead: "A merge's message holds no branch description.",
  },
  {
    key: "merge.suppressDest",
    matters: (_, { how }) => how === "merge",
    instead: "A landing's merges never name the target, and an update's always name the lane.",
  },
  {
    key: "commit.cleanup",
    matters: (value, { hasOwnMessage }) => value === "strip" && hasOwnMessage === true,
    instead: "A message is used as it is given.",
  },
  {
    key: "i18n.commitEncoding",
    matters: (value, { how }) => !/^utf-?8$/i.test(value) && how !== "fast-forward",
    instead: "Messages and names are written in UTF-8.",
  },
  {
    key: "merge.autoStash",
    matters: (value) => isTrue(value),
    instead: "Nothing is stashed. Edits stay where they are, and one that is in the way is refused.",
  },
  {
    key: "rerere.enabled",
    matters: (value, { how }) => isTrue(value) && how !== "fast-forward",
    instead: "Recorded resolutions are not reused.",
  },
  { key: "push.recurseSubmodules", matters: skipsSubmodules, instead: SUBMODULES, isWarning: true },
  { key: "submodule.recurse", matters: skipsSubmodules, instead: SUBMODULES, isWarning: true },
  {
    key: "push.default",
    matters: (value, { remote }) => remote !== undefined && (value === "matching" || value === "nothing"),
    instead: ONLY_THE_TARGET,
  },
  { key: "remote.REMOTE.push", matters: () => true, instead: ONLY_THE_TARGET },
  {
    key: "remote.REMOTE.mirror",
    matters: (value) => isTrue(value),
    instead: ONLY_THE_TARGET,
    isWarning: true,
  },
];

const COMMIT_HOOKS = ["pre-commit", "pre-merge-commit", "prepare-commit-msg"];

/**
 * The settings that git reads as it merges and signs. git reads these in the caller's checkout, and not in the
 * target's.
 */
const READ_BY_THE_CALLER =
  /^(merge\.(.+\.(driver|recursive)|default|renames|renamelimit|directoryrenames|renormalize)|diff\.(algorithm|renames|renamelimit)|core\.attributesfile|attr\.tree|commit\.gpgsign|user\.signingkey)$/;

/** The plan's lines on the settings and hooks that `job` does not obey. Those that are warnings go into the result too. */
export async function settingsNotObeyed(context: Context, job: MergeJob): Promise<string[]> {
  const notices = [
    ...unobeyedIn(job),
    ...differencesFrom(context.repo.settings, job),
    ...await skippedHooks(job),
  ];
  const { warnings } = context;
  // `context.warn` would print them a second time.
  for (const { text, isWarning } of notices) if (isWarning && !warnings.includes(text)) warnings.push(text);
  return notices.map(({ text }) => text);
}

function unobeyedIn(job: MergeJob): Notice[] {
  const { repo, branch, remote } = job;
  return UNOBEYED_SETTINGS.flatMap(({ key, matters, instead, isWarning = false }): Notice[] => {
    if (key.includes("REMOTE") && remote === undefined) return [];
    const [section, ...rest] = key.split(".");
    const subsection = rest.length > 1 ? `${section === "branch" ? branch : remote}.` : "";
    const name = rest.at(-1) ?? "";
    const value = repo.settings.get(`${section}.${subsection}${name.toLowerCase()}`) ?? defaultOf(key, repo);
    if (value === undefined || !matters(value, job)) return [];
    return [{
      text: `git's ${section}.${subsection}${name}=${value} is not obeyed. ${instead.replaceAll("`", "")}`,
      isWarning,
    }];
  });
}

function differencesFrom(callers: GitSettings, { repo, branch }: MergeJob): Notice[] {
  const keys = new Set([...callers.entries, ...repo.settings.entries].map(([key]) => key));
  return [...keys].filter((key) =>
    READ_BY_THE_CALLER.test(key) && callers.get(key) !== repo.settings.get(key)
  )
    .map((key) => ({
      text: `git's ${key} differs between here and the checkout of ${branch}. The value here is used.`,
      isWarning: true,
    }));
}

async function skippedHooks({ repo, how }: MergeJob): Promise<Notice[]> {
  const hooks = how === "fast-forward" ? [] : await installedHooks(repo, COMMIT_HOOKS);
  if (hooks.length === 0) return [];
  const advice = 'To gate a landing, use --check, or "check" in holdfast.jsonc.';
  return [{ text: `Commit hooks (${hooks.join(", ")}) do not run. ${advice}`, isWarning: false }];
}

/** rerere is on, unless set otherwise, in a repository that has used it. */
function defaultOf(key: string, { commonDir }: Repository): string | undefined {
  return key === "rerere.enabled" && exists(join(commonDir, "rr-cache")) ? "true" : undefined;
}

/** The refusal that `git merge` would give for the signature of one of `incoming`, if any. `tip` is the branch's. */
export async function signatureProblem(
  { repo, branch }: MergeJob,
  tip: string,
  incoming: readonly { name: string; tip: string }[],
): Promise<HoldfastError | null> {
  if (!verifiesSignatures(repo.settings, branch)) return null;
  const faults = await signatureFaults(repo, incoming.map(({ tip }) => tip), tip);
  const rows = incoming.flatMap(({ name, tip }, at) =>
    faults[at] ? `\n  ${name} (at ${short(tip)}): ${faults[at]}` : []
  );
  if (rows.length === 0) return null;
  return refusal(
    "bad-signature",
    `git is set to verify signatures when it merges into ${branch} (merge.verifySignatures), and these fail:` +
      rows.slice(0, 20).join(""),
    remedy(
      "Give each such branch a last commit that is signed with a key that git trusts, then run the same command again.",
    ),
  );
}
