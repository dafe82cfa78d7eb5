// Keeps git from asking for a login where nobody is there to answer.
import process from "node:process";
import type { Environment } from "../system/environment.ts";
import type { GitSettings } from "./settings.ts";

/** An empty GIT_ASKPASS also turns off core.askPass and SSH_ASKPASS for git. The last is Git Credential Manager's. */
export const NO_PROMPTS: Environment = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
};

export function hasTerminal(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}

/** The variables for every git call. In a partial clone, or with Git LFS, any call may fetch the files that it lacks. */
export function promptVariables({ entries }: GitSettings): Environment {
  const fetchesOnDemand = entries.some(([key]) =>
    key.endsWith(".promisor") || key === "extensions.partialclone" || key.startsWith("filter.lfs.")
  );
  return fetchesOnDemand && !hasTerminal() ? NO_PROMPTS : {};
}
