// Stores a checkout's files as git would commit them, without touching its index.
import fs from "node:fs";
import { join } from "../deps.ts";
import { must } from "../system/errors.ts";
import { lstat, native } from "../system/files.ts";
import { lines } from "./process.ts";
import type { Repository } from "./repository.ts";
import { type Checkout, gitIn } from "./worktrees.ts";
import { type Edit, quotePath } from "./write_commits.ts";

/** The edits that give `paths` the content that they have on disk. Submodules and other folders are left out. */
export async function editsOnDisk(repo: Repository, checkout: Checkout, paths: string[]): Promise<Edit[]> {
  const edits: Edit[] = [];
  const files: { path: string; mode: string }[] = [];
  for (const path of paths) {
    const file = join(checkout.path, path);
    const stats = lstat(file);
    if (!stats) edits.push({ path, to: null });
    else if (stats.isFile()) files.push({ path, mode: stats.mode & 0o100 ? "100755" : "100644" });
    else if (stats.isSymbolicLink()) {
      edits.push({ path, to: { mode: "120000", text: fs.readlinkSync(native(file)) } });
    }
  }
  if (files.length === 0) return edits;
  const answer = await gitIn(repo, checkout).text(["hash-object", "-w", "--stdin-paths"], {
    input: lines(files.map(({ path }) => quotePath(path))),
    config: { "core.safecrlf": "false" },
  });
  const oids = answer.split("\n");
  return [...edits, ...files.map(({ path, mode }, at) => ({ path, to: `${mode} ${must(oids[at])}` }))];
}
