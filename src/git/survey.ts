// Reads the refs and the worktrees together, as most jobs do first.
import { readRefs, Refs } from "./refs.ts";
import type { Repository } from "./repository.ts";
import { listWorktrees, type Worktree } from "./worktrees.ts";

/** The refs and the worktrees, as they were at one moment. */
export interface Survey {
  refs: Refs;
  worktrees: Worktree[];
}

export async function readSurvey(repo: Repository): Promise<Survey> {
  const [refs, worktrees] = await Promise.all([readRefs(repo), listWorktrees(repo)]);
  const detached = new Map(worktrees.flatMap(({ path, ref, head }) => !ref && head ? [[path, head]] : []));
  return { refs: new Refs(refs.tips, refs.links, detached), worktrees };
}
