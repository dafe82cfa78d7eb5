// A place is the path of a format's files, with blanks in it: `lanes/HASH.json`, `landings/{open,closed}/ID.json`.
// A blank is a word in capitals, or a choice in braces. `HASH` is filled with the hash of a name, so that any name
// gives a short and safe file name. `BRANCH` may hold slashes.
import { join } from "../deps.ts";
import { must } from "../system/errors.ts";
import { listFolder, walk } from "../system/files.ts";
import { fileKey } from "../system/text.ts";

const BLANK = /\{[^}]*\}|[A-Z]{2,}/g;

/** The place with `names` in its blanks, in order. */
export function fillPlace(place: string, names: readonly string[]): string {
  let at = 0;
  return place.replace(BLANK, (blank) => {
    const name = must(names[at++], `${blank} of ${place}`);
    return blank === "HASH" ? fileKey(name) : name;
  });
}

/** The folder that holds all the files of a place. */
export function folderOfPlace(place: string): string {
  return place.slice(0, place.lastIndexOf("/", place.search(BLANK)) + 1).replace(/\/$/, "");
}

export interface FoundPath {
  path: string;
  /** What stands in the blanks that were searched. */
  blanks: string[];
}

/**
 * The paths under `root` that fit the place. `names` fill the blanks of its first folders, which are then not listed.
 * A file name without a blank is not looked up, so that file may be absent.
 */
export function searchPlace(root: string, place: string, names: readonly string[]): FoundPath[] {
  const unused = [...names];
  return place.split("/").reduce((found: FoundPath[], part) => {
    const count = part.match(BLANK)?.length ?? 0;
    if (count <= unused.length) {
      const name = fillPlace(part, unused.splice(0, count));
      return found.map(({ path, blanks }) => ({ path: join(path, name), blanks }));
    }
    const source = part.replaceAll(".", "\\.").replace(
      BLANK,
      (blank) => blank.startsWith("{") ? `(${blank.slice(1, -1).replaceAll(",", "|")})` : "(.+?)",
    );
    const pattern = new RegExp(`^${source}$`);
    return found.flatMap(({ path, blanks }) =>
      (part.includes("BRANCH") ? filesUnder(path) : listFolder(path)).flatMap((name) => {
        const match = pattern.exec(name);
        return match ? { path: join(path, name), blanks: [...blanks, ...match.slice(1)] } : [];
      })
    );
  }, [{ path: root, blanks: [] }]);
}

function filesUnder(folder: string): string[] {
  return [...walk(folder)].flatMap(({ path, isFolder }) => isFolder ? [] : path);
}
