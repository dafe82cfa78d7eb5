// `refs/holdfast/tasks/NAME/PROMPT-N` is a task's lane after N turns. With its record gone, a task goes on from there.
import type { Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { updateRefs } from "../git/write_refs.ts";
import type { TaskRecord } from "./record.ts";

const PINS = "refs/holdfast/tasks/";

export interface TaskPin extends Pick<TaskRecord, "name" | "promptKey" | "attempts"> {
  tip: string;
}

const refOf = ({ name, promptKey, attempts }: TaskPin): string => `${PINS}${name}/${promptKey}-${attempts}`;

/** Those with the most turns first. */
export function taskPins(refs: Refs): TaskPin[] {
  return [...refs.under(PINS)].flatMap(([path, tip]) => {
    const [, name, promptKey, attempts] = /^(.+)\/(\w+)-(\d+)$/.exec(path) ?? [];
    return name && promptKey ? [{ name, promptKey, attempts: Number(attempts), tip }] : [];
  }).sort((a, b) => b.attempts - a.attempts);
}

export function updatePins(
  repo: Repository,
  pins: readonly TaskPin[],
  verb: "update" | "delete",
): Promise<void> {
  return updateRefs(repo, pins.map((pin) => ({ verb, ref: refOf(pin), oid: pin.tip })));
}
