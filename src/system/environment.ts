// The environment that git and users' commands run in.
import process from "node:process";
import { randomId } from "./text.ts";

export type Environment = Record<string, string | undefined>;

/** A git in its own process group gets this `-c` setting, so that it can be found if holdfast is killed. */
export const OWNER_MARK = "holdfast.owner";
export const OWNER_TOKEN: string = randomId(12);

/** Tells a holdfast that runs in a hook or a check which holdfast started it. */
export const STARTED_BY = "HOLDFAST_STARTED_BY";

/** Variables that would point git at another repository, or change its output. git sets some for hooks. */
const SCRUBBED = [
  "GIT_DIR",
  "GIT_WORK_TREE",
  "GIT_IMPLICIT_WORK_TREE",
  "GIT_COMMON_DIR",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_QUARANTINE_PATH",
  "GIT_NAMESPACE",
  "GIT_PREFIX",
  "GIT_SHALLOW_FILE",
  "GIT_CONFIG",
  "GIT_ATTR_SOURCE",
  "GIT_FLUSH",
  "GIT_DIFF_OPTS",
  "GIT_EXTERNAL_DIFF",
  "GIT_REFLOG_ACTION",
  "GIT_LITERAL_PATHSPECS",
  "GIT_GLOB_PATHSPECS",
  "GIT_NOGLOB_PATHSPECS",
  "GIT_ICASE_PATHSPECS",
];

/** This process's environment without `SCRUBBED`, for git and for users' commands. */
export function scrubbedEnvironment(): Environment {
  const kept = Object.entries(process.env).filter(([name]) => !SCRUBBED.includes(name));
  return { ...Object.fromEntries(kept), [STARTED_BY]: OWNER_TOKEN };
}
