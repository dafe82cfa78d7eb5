// The commands that are suggested for a mission.
import { quote } from "../system/text.ts";

/** Spells a holdfast command for a remedy, with `--mission` added. */
export function missionCommand({ slug }: { slug: string }, ...words: string[]): string {
  return ["holdfast", ...[...words, "--mission", slug].map(quote)].join(" ");
}
