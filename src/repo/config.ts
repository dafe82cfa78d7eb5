// Reads and validates holdfast.jsonc.
import fs from "node:fs";
import { join, parseJsonc } from "../deps.ts";
import { readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { messageOf, refusal, remedy } from "../system/errors.ts";
import { lstat, realPath, refuseOversized } from "../system/files.ts";
import { globPattern } from "../system/glob.ts";
import { closest, isRecord } from "../system/text.ts";
import { type CheckSetting, namedCheckProblem } from "./check_config.ts";

export const CONFIG_FILE = "holdfast.jsonc";

export const STRATEGIES: readonly Strategy[] = ["merge", "squash", "rebase"];

/** One merge commit a lane, one plain commit a lane, or a copy of each of its commits. */
export type Strategy = "merge" | "squash" | "rebase";

/** What settles a conflict on a path: the lines of both sides, a merge by key, or a command that writes the file. */
export type ConflictRule = "union" | "json" | { regenerate: string };
const FORGES = ["gitea", "github", "gitlab"] as const;

export type Forge = typeof FORGES[number];

export interface Config {
  target?: string;
  strategy: Strategy;
  /** The template for the message of each merge or squash. */
  message?: string;
  remote: string;
  /** Whether the file names the remote. If it does not, a push goes where `git push` would. */
  isRemoteSet?: true;
  /** What `land` does unless a flag says otherwise: push the target, or ask for a pull request. */
  push?: boolean | "pr";
  /** The seconds for which a fetch or a push may stand still. */
  remoteTimeout?: number;
  /** How a pull request is asked for. */
  forge?: Forge;
  /** A shell command that opens the pull request for a pushed branch. */
  propose?: string;
  protect: string[];
  check?: CheckSetting;
  /** The most runs of checks at once. */
  checkJobs?: number;
  /** Patterns for the files that define the gate, such as tests. */
  guard?: string[];
  checkTimeout?: number;
  /** How often a failed check is run again before a lane is blamed. */
  checkRetries: number;
  /** The most callers that share one run of the check. */
  batch?: number;
  /** By patterns as in an ignore file. */
  conflicts?: Record<string, ConflictRule>;
  /** As `--resolve`. */
  resolve?: string;
  /** As `run --agent`. */
  agent?: string;
  /** As `run --reviewer`. */
  reviewer?: string;
  setup?: string;
  /** The files that `setup` reads. Where this is unset, it runs before every check. */
  setupInputs?: string[];
  /** What `setup` makes from `setupInputs` alone. */
  setupOutputs?: string[];
  /** The paths that stay in the check's checkout from one run to the next. */
  caches?: string[];
  /** Patterns for the variables in which callers may differ and still share a run of the check. */
  ignoreEnv?: string[];
  copy: string[];
  worktrees?: string;
  scratch?: string;
  missions: string;
  keepTrashDays: number;
  disposable: string[];
}

export type ConfigKey = Exclude<keyof Config, "isRemoteSet">;

export const DEFAULT_CONFIG: Config = {
  strategy: "merge",
  remote: "origin",
  protect: ["main", "master", "trunk", "develop", "release/*"],
  checkRetries: 1,
  copy: [],
  missions: "kitty-specs",
  keepTrashDays: 14,
  disposable: [],
};

type Rule = readonly [expected: string, accepts: (value: unknown) => boolean];

const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";
const staysInside = (value: unknown): boolean => isText(value) && !value.split("/").includes("..");
const TEXT: Rule = ["a string that is not empty", isText];
const SECONDS: Rule = ["a number of seconds above 0", (value) => typeof value === "number" && value > 0];
const PATHS: Rule = [
  "a list of paths inside the repository",
  (value) => Array.isArray(value) && value.every(staysInside),
];

const RULES: Record<ConfigKey, Rule> = {
  target: TEXT,
  strategy: ['"merge", "squash" or "rebase"', (value) => STRATEGIES.some((strategy) => strategy === value)],
  message: [
    "a string with no placeholder but {lane}, {subject} and {target}",
    (value) => isText(value) && !/\{(?!(lane|subject|target)\})\w+\}/.test(value),
  ],
  remote: ["the name of a remote", (value) => isText(value) && !value.startsWith("-")],
  push: ['true, false or "pr"', (value) => typeof value === "boolean" || value === "pr"],
  remoteTimeout: SECONDS,
  forge: [
    '"gitea" (also for Forgejo), "github" or "gitlab"',
    (value) => FORGES.some((forge) => forge === value),
  ],
  propose: TEXT,
  protect: ["a list of branch names or patterns", (value) => Array.isArray(value) && value.every(isText)],
  check: [
    "a string that is not empty, or an object of named checks",
    (value) => isText(value) || (isRecord(value) && Object.keys(value).length > 0),
  ],
  checkJobs: [
    "a whole number from 1 to 64",
    (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= 64,
  ],
  guard: PATHS,
  checkTimeout: SECONDS,
  checkRetries: ["a whole number, 0 or more", (value) => Number.isInteger(value) && Number(value) >= 0],
  batch: ["a whole number, 1 or more", (value) => Number.isInteger(value) && Number(value) >= 1],
  conflicts: ["an object that gives each pattern its rule", isRecord],
  resolve: TEXT,
  agent: TEXT,
  reviewer: TEXT,
  setup: TEXT,
  setupInputs: PATHS,
  setupOutputs: PATHS,
  caches: PATHS,
  ignoreEnv: [
    "a list of variables' names or patterns",
    (value) => Array.isArray(value) && value.every(isText),
  ],
  copy: PATHS,
  worktrees: TEXT,
  scratch: TEXT,
  missions: ["a folder inside the repository", staysInside],
  keepTrashDays: ["a number of days, 0 or more", (value) => typeof value === "number" && value >= 0],
  disposable: PATHS,
};

/** What is wrong with one entry of "conflicts", if anything. */
function ruleProblem(pattern: string, rule: unknown): string | null {
  const where = `"conflicts": ${JSON.stringify(pattern)}`;
  if (!staysInside(pattern) || /^#|[\r\n]/.test(pattern)) {
    return `${where} must be a pattern for paths inside the repository, as one line of an ignore file.`;
  }
  const isCommand = isRecord(rule) && Object.keys(rule).length === 1 && isText(rule.regenerate);
  if (rule === "union" || rule === "json" || isCommand) return null;
  return `${where} must have "union", "json" or { "regenerate": "COMMAND" }, not ${JSON.stringify(rule)}.`;
}

export function parseConfig(bytes: Uint8Array, source: string): Config {
  refuseOversized(source, bytes.length);
  const broken = (problem: string): Error =>
    refusal(
      "bad-config",
      `${source}: ${problem}`,
      remedy(`Correct ${CONFIG_FILE}, and commit it on the target.`),
    );
  if (bytes.includes(0)) throw broken("it is not UTF-8 text. Save it as UTF-8.");
  const text = new TextDecoder().decode(bytes);
  // A file with nothing but comments sets nothing.
  if (text.replace(/\/\/.*|\/\*[^]*?\*\//g, "").trim() === "") return DEFAULT_CONFIG;
  let value: unknown;
  try {
    value = parseJsonc(text);
  } catch (error) {
    const lineAt = (_: string, offset: string): string =>
      `on line ${text.slice(0, Number(offset)).split("\n").length}`;
    throw broken(
      `it is not valid JSON with comments (${messageOf(error).replace(/at position (\d+)$/, lineAt)}).`,
    );
  }
  if (!isRecord(value)) throw broken("it must hold one object, in braces.");
  const { $schema: _forEditors, ...settings } = value;
  for (const [key, setting] of Object.entries(settings)) {
    if (!Object.hasOwn(RULES, key)) {
      const meant = closest(key, Object.keys(RULES));
      const hint = meant ? `Did you mean "${meant}"?` : `The keys are ${Object.keys(RULES).join(", ")}.`;
      throw broken(`unknown key ${JSON.stringify(key)}. ${hint}`);
    }
    const [expected, accepts] = RULES[key as keyof typeof RULES];
    if (!accepts(setting)) throw broken(`"${key}" must be ${expected}, not ${JSON.stringify(setting)}.`);
  }
  for (const [pattern, rule] of Object.entries(settings.conflicts ?? {})) {
    const problem = ruleProblem(pattern, rule);
    if (problem) throw broken(problem);
  }
  for (const [name, check] of isRecord(settings.check) ? Object.entries(settings.check) : []) {
    const problem = namedCheckProblem(name, check, PATHS[1]);
    if (problem) throw broken(problem);
  }
  return { ...DEFAULT_CONFIG, ...settings, ..."remote" in settings && { isRemoteSet: true } };
}

/** The config in a commit. Jobs use the one at the target's tip. */
export async function configAt(repo: Repository, commit: string, label: string): Promise<Config> {
  const [file] = await readObjects(repo, [`${commit}:${CONFIG_FILE}`]);
  return file ? parseConfig(file.content, `${CONFIG_FILE} on ${label}`) : DEFAULT_CONFIG;
}

/** The config in the caller's checkout. It is used only to find the target. */
export async function callersConfig(repo: Repository): Promise<Config> {
  // In a conflict's checkout the file may have markers.
  if (repo.top === null || repo.scratch !== null) return await configAt(repo, "HEAD", "HEAD");
  const path = realPath(join(repo.top, CONFIG_FILE));
  const stats = lstat(path);
  if (!stats?.isFile()) return DEFAULT_CONFIG;
  refuseOversized(path, stats.size);
  return parseConfig(fs.readFileSync(path), path);
}

export function protectedBy(config: Pick<Config, "protect">): (branch: string) => boolean {
  const patterns = config.protect.map((glob) => globPattern(glob, "branch"));
  return (branch) => patterns.some((pattern) => pattern.test(branch));
}
