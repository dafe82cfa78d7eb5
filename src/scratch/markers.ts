// Finding conflict markers that were left in a file.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import { join } from "../deps.ts";
import { checkedOutBytes } from "../git/checkout.ts";
import type { Change } from "../git/diff.ts";
import { isRegularFile, nullOid, oidOf, readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktrees.ts";
import { MARKERS } from "../losses/markers.ts";
import { must } from "../system/errors.ts";
import { FILE_SIZE_LIMIT, lstat, native } from "../system/files.ts";

function markerLines(content: Uint8Array | null | undefined): string[] {
  const text = Buffer.from(content ?? []).toString("latin1");
  return text.match(MARKERS) ?? [];
}

/** A filter such as git-lfs stores something else than the file's text, so the file in a checkout is read too. */
function markersOnDisk(checkout: Checkout, file: string): string[] {
  const path = join(checkout.path, file);
  const stats = lstat(path);
  return stats?.isFile() && stats.size <= FILE_SIZE_LIMIT ? markerLines(fs.readFileSync(native(path))) : [];
}

/** The changed files with marker lines that neither `from` nor the commit `theirs` had. A document may quote some. */
export async function pathsWithMarkers(
  repo: Repository,
  checkout: Checkout | null,
  changes: Change[],
  theirs: string,
): Promise<string[]> {
  const files = changes.filter(({ to }) => isRegularFile(to));
  const sidesOf = ({ path, from }: Change): string[] => [oidOf(from ?? nullOid(repo)), `${theirs}:${path}`];
  const blobs = await readObjects(repo, files.flatMap((file) => [oidOf(must(file.to)), ...sidesOf(file)]));
  const marked: string[] = [];
  for (const [at, file] of files.entries()) {
    const [staged, ...sides] = blobs.slice(3 * at, 3 * at + 3).map((blob) => markerLines(blob?.content));
    const found = [...must(staged), ...checkout ? markersOnDisk(checkout, file.path) : []];
    const known = new Set(sides.flat());
    const hasNew = (): boolean => found.some((line) => !known.has(line));
    if (checkout && hasNew()) {
      for (const side of sidesOf(file)) {
        for (const line of markerLines(await checkedOutBytes(repo, checkout, file.path, side))) {
          known.add(line);
        }
      }
    }
    if (hasNew()) marked.push(file.path);
  }
  return marked;
}
