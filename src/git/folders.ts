// Reading single folders of many commits, in one git call.
import { decode } from "../system/text.ts";
import { type Entry, readObjects } from "./objects.ts";
import { nulTerminated, WITHOUT_INDEX } from "./process.ts";
import type { Repository } from "./repository.ts";

/** A folder's entries, by name. */
export type Listing = Map<string, Entry>;

export function isFolder(entry: Entry | undefined): entry is Entry {
  return entry?.startsWith("40000 ") ?? false;
}

/** The folders that `names` (ids, or `commit:path`) stand for; null where there is none. */
export async function readFolders(repo: Repository, names: string[]): Promise<(Listing | null)[]> {
  const width = repo.objectFormat === "sha256" ? 32 : 20;
  return (await readObjects(repo, names)).map((object) => {
    if (object?.type !== "tree") return null;
    const { content } = object;
    const listing: Listing = new Map();
    for (let at = 0; at < content.length;) {
      const space = content.indexOf(0x20, at);
      const end = content.indexOf(0, space);
      const oid = content.toString("hex", end + 1, end + 1 + width);
      listing.set(
        decode(content.subarray(space + 1, end)),
        `${content.toString("latin1", at, space)} ${oid}`,
      );
      at = end + 1 + width;
    }
    return listing;
  });
}

/** The id of the folder `path` in each commit; null where there is none. */
export async function folderIds(
  repo: Repository,
  commits: string[],
  path: string,
): Promise<(string | null)[]> {
  if (commits.length === 0) return [];
  const answers = await repo.git.text(["cat-file", "--batch-check=%(objecttype) %(objectname)", "-z"], {
    ...WITHOUT_INDEX,
    input: nulTerminated(commits.map((commit) => `${commit}:${path}`)),
  });
  const rows = answers.split("\n");
  return commits.map((_, at) => /^tree (\w+)$/.exec(rows[at] ?? "")?.[1] ?? null);
}
