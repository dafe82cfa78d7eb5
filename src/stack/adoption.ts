// What `update --adopt` remembers: the commits of a former parent that a lane has made its own.
import { isOid } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { isOld, stateFormat } from "../store/format.ts";
import { fields, isText, listOf } from "../store/shape.ts";

const isAdoption = fields({ lane: isText, commits: listOf(isOid) });

export const ADOPTION = stateFormat({
  place: "adopted/HASH.json",
  version: 1,
  shape: isAdoption,
  holds: "The commits that a lane has adopted from its parent.",
  until: "`gc`, once the lane is gone",
  isExpired: (gc, file) => isOld(gc, file) && !gc.hasLane(file.read()?.lane ?? ""),
});

export function adoptedBy(repo: Repository, lane: string): string[] {
  return ADOPTION.file(repo, lane).read()?.commits ?? [];
}

export function setAdopted(repo: Repository, lane: string, commits: string[]): void {
  const file = ADOPTION.file(repo, lane);
  if (commits.length > 0) file.write({ lane, commits });
  else file.remove();
}
