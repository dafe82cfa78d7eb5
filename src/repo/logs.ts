// Where the output of users' commands goes.
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";

export function logsFolder(repo: Repository): string {
  return join(repo.stateDir, "logs");
}
