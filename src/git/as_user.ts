// Runs `git init` and `git commit` as a user would, for the demo's throw-away repository.
import { Git } from "./process.ts";

export async function initRepository(cwd: string, settings: Record<string, string>): Promise<void> {
  await Git.at(cwd).bytes(["init", "--quiet", "--template=", "--initial-branch=main"]);
  for (const setting of Object.entries(settings)) await Git.at(cwd).bytes(["config", ...setting]);
}

export async function commitAll(cwd: string, subject: string): Promise<void> {
  await Git.at(cwd).bytes(["add", "--all"]);
  await Git.at(cwd).bytes(["commit", "--quiet", "--message", subject]);
}
