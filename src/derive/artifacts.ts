// Moves a step's artifacts between its derived commit and the folder that it runs in.
import fs from "node:fs";
import { dirname } from "../deps.ts";
import type { ObjectStore } from "../git/object_store.ts";
import { isRegularFile, isSubmodule, oidOf } from "../git/objects.ts";
import { type EntriesByPath, filesAt } from "../git/trees.ts";
import { mapLimited } from "../system/async.ts";
import { refusal, remedy } from "../system/errors.ts";
import { makeFolder, native } from "../system/files.ts";
import { decode, printable } from "../system/text.ts";
import { namedArtifacts, originalOf } from "./message.ts";

const LINK_MODE = "120000";

/** git refuses to check these names out. */
const UNSAFE_NAME = /^(\.{0,2}|\.git)$/i;

/**
 * The artifacts of a derived commit, or of a manual commit on top of one: the files that differ from the
 * original, and those that the step's message names.
 */
export async function readArtifacts(store: ObjectStore, oid: string): Promise<EntriesByPath> {
  const commit = await store.readCommit(oid);
  let step = commit;
  let original: string | null;
  while ((original = originalOf(step.message)) === null) {
    if (step.parents[0] === undefined) throw new Error(`${oid} does not come from a step.`);
    step = await store.readCommit(step.parents[0]);
  }
  const artifacts = await filesAt(store, commit.tree, namedArtifacts(step.message));
  for (const { path, to } of await store.diff((await store.readCommit(original)).tree, commit.tree)) {
    if (to !== null && !isSubmodule(to)) artifacts.set(path, to);
  }
  return artifacts;
}

export async function unpackArtifacts(
  store: ObjectStore,
  artifacts: EntriesByPath,
  folder: string,
): Promise<void> {
  makeFolder(folder);
  // Make all folders before any file, so that no path can lead through a symbolic link.
  for (const path of artifacts.keys()) {
    if (path.split("/").some((name) => UNSAFE_NAME.test(name))) {
      throw refusal(
        "unsafe-artifact",
        `The derived branch holds the path ${printable(path)}, which cannot be written safely.`,
        remedy("Commit its removal on the derived branch, then run the same command again."),
      );
    }
    if (path.includes("/")) makeFolder(`${folder}/${dirname(path)}`);
  }
  await mapLimited([...artifacts], async ([path, entry]) => {
    const content = await store.read(oidOf(entry));
    const file = native(`${folder}/${path}`);
    if (!isRegularFile(entry)) fs.symlinkSync(content, file);
    else fs.writeFileSync(file, content, { flag: "wx", mode: entry.startsWith("100755") ? 0o777 : 0o666 });
  });
}

/** Stores the files that a step left in `folder`. Calls `onSkipped` for each path that git cannot store. */
export async function packArtifacts(
  store: ObjectStore,
  folder: string,
  onSkipped: (path: string) => void,
): Promise<EntriesByPath> {
  const artifacts: EntriesByPath = new Map();
  await mapLimited([...filesIn(folder, "", onSkipped)], async ([path, stats]) => {
    const file = `${folder}/${path}`;
    const entry = stats.isSymbolicLink()
      ? `${LINK_MODE} ${await store.write("blob", fs.readlinkSync(native(file), { encoding: "buffer" }))}`
      : `${stats.mode & 0o100 ? "100755" : "100644"} ${await store.writeFile(file)}`;
    artifacts.set(path, entry);
  });
  return artifacts;
}

function* filesIn(
  root: string,
  prefix: string,
  onSkipped: (path: string) => void,
): Generator<[string, fs.Stats]> {
  for (const name of fs.readdirSync(native(`${root}/${prefix}`), { encoding: "buffer" }).map(decode)) {
    const path = prefix + name;
    const file = native(`${root}/${path}`);
    const stats = fs.lstatSync(file);
    if (UNSAFE_NAME.test(name)) onSkipped(path);
    else if (stats.isDirectory()) yield* filesIn(root, `${path}/`, onSkipped);
    else if (stats.isSymbolicLink()) yield [path, stats];
    else if (!stats.isFile()) onSkipped(path);
    else {
      // Fail here: an unreadable file would end the `hash-object` process that all running steps share.
      fs.accessSync(file, fs.constants.R_OK);
      yield [path, stats];
    }
  }
}
