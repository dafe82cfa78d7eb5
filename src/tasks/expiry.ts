// For `gc`: deletes what is kept of old tasks whose lanes are gone.
import { dirname } from "../deps.ts";
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { removeIfEmpty } from "../system/files.ts";
import { taskPins, updatePins } from "./pins.ts";
import { removeTurnFiles, TASK } from "./record.ts";
import { liveRuns } from "./rows.ts";

/** The record of a landed task stays, so that its file never starts an agent again. */
export async function expireTasks(
  repo: Repository,
  refs: Refs,
  isOld: (time: number) => boolean,
): Promise<void> {
  const isLive = liveRuns(repo);
  const kept = new Set<string>();
  for (const { name, lane, run, state, savedAt } of TASK.readAll(repo)) {
    if (isLive(run) || !isOld(savedAt) || (lane !== undefined && refs.branch(lane))) kept.add(name);
    else {
      const file = TASK.file(repo, name);
      removeTurnFiles(repo, name);
      if (state !== "landed") file.remove();
      removeIfEmpty(dirname(file.path));
    }
  }
  await updatePins(
    repo,
    taskPins(refs).filter(({ name }) => !kept.has(name) && !refs.branch(name)),
    "delete",
  );
}
