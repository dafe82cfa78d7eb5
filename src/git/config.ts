// Changing the repository's own git config.
import { runLocking } from "./locks.ts";
import type { Repository } from "./repository.ts";
import { parseSettings } from "./settings.ts";

async function editConfig(repo: Repository, args: string[]): Promise<void> {
  await runLocking(repo, ["config", "--local", ...args], { writes: ["config"] });
}

export function setSetting(repo: Repository, key: string, value: string): Promise<void> {
  return editConfig(repo, [key, value]);
}

/** Adds a value, and keeps any others that the key has. */
export function addSetting(repo: Repository, key: string, value: string): Promise<void> {
  return editConfig(repo, ["--add", key, value]);
}

export function removeSection(repo: Repository, section: string): Promise<void> {
  return editConfig(repo, ["--remove-section", section]);
}

export async function readConfigFile(
  repo: Repository,
  file: string,
): Promise<[key: string, value: string][]> {
  return parseSettings(await repo.git.fields(["config", "--file", file, "--list", "-z"]));
}
