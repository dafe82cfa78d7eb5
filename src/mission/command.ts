// The commands that are suggested for a mission.
import { holdfast, type Remedy } from "../system/errors.ts";

/** A holdfast command as a remedy, with `--mission` added. */
export function missionCommand(slug: string, args: string[], effect?: string): Remedy {
  return holdfast([...args, "--mission", slug], effect);
}
