// Keeps git from asking for a login where nobody is there to answer.
import type { Environment } from "../system/environment.ts";
import { isTerminal, STDERR, STDIN } from "../system/streams.ts";
import type { GitSettings } from "./settings.ts";

/**
 * Turns off git's own prompt, the desktop's dialog, and Git Credential Manager's. GIT_ASKPASS stays, because that is
 * how CI systems give git a login.
 */
export const NO_PROMPTS: Environment = {
  GIT_TERMINAL_PROMPT: "0",
  SSH_ASKPASS: "",
  GCM_INTERACTIVE: "never",
};

export function hasTerminal(): boolean {
  return isTerminal(STDIN) && isTerminal(STDERR);
}

export function isPartialClone({ entries }: GitSettings): boolean {
  return entries.some(([key]) => key.endsWith(".promisor") || key === "extensions.partialclone");
}

/** The variables for every git call. In a partial clone, or with Git LFS, any call may fetch the files that it lacks. */
export function promptVariables(settings: GitSettings): Environment {
  const fetchesOnDemand = isPartialClone(settings) ||
    settings.entries.some(([key]) => key.startsWith("filter.lfs."));
  return fetchesOnDemand && !hasTerminal() ? NO_PROMPTS : {};
}
